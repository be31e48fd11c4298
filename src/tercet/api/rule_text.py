"""Rules as text: `grandparent(X, Y) <- parent(X, A), parent(A, Y)`."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase

import pandas as pd

from tercet.data.vocabulary import Vocabulary
from tercet.errors import DataError, UnknownNameError
from tercet.links.evidence.rules import longest_path

Atom = tuple[str, str, str]

_PLAIN = r'[^\s(),"#<]+(?: +[^\s(),"#<]+)*'
_ATOM = re.compile(rf'\s*("(?:[^"\\]|\\.)*"|{_PLAIN})\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)\s*')
_ARROW = re.compile(r"<-|<=|:-|←")
_EXAMPLE = "grandparent(X, Y) <- parent(X, A), parent(A, Y)"


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def rule_text(conclusion: Atom, premises: Sequence[Atom]) -> str:
    """Each atom is a relation's name between two terms, which are written as they are."""

    def written(atom: Atom) -> str:
        head, relation, tail = atom
        return f"{relation if re.fullmatch(_PLAIN, relation) else quoted(relation)}({head}, {tail})"

    return f"{written(conclusion)} <- {', '.join(map(written, premises))}"


def path_rule_text(directed: int, steps: Sequence[int], relations: Sequence[str]) -> str:
    """The rule that a path of directed relations implies another, read from X to Y."""
    if directed & 1:
        steps = [step ^ 1 for step in reversed(steps)]
    terms = ["X", *ascii_uppercase[: len(steps) - 1], "Y"]
    premises = [
        (end, relations[step >> 1], start) if step & 1 else (start, relations[step >> 1], end)
        for start, step, end in zip(terms, steps, terms[1:], strict=False)
    ]
    return rule_text(("X", relations[directed >> 1], "Y"), premises)


def write_rules(path: str | os.PathLike[str], rules: pd.DataFrame) -> None:
    """An existing file may hold rules that the user has edited, so it is never replaced."""
    columns = (rules[name] for name in ("rule", "confidence", "support", "cases"))
    lines = map("{}  # confidence {:.3f}, {} of {}\n".format, *columns)
    try:
        with Path(path).expanduser().open("x", encoding="utf-8") as file:
            file.writelines(lines)
    except FileExistsError:
        raise DataError(f"{path} exists already. Delete it, or give another name.") from None
    except OSError as fault:
        raise DataError(f"{path} cannot be written: {fault}") from None


def read_rules(path: str | os.PathLike[str], relations: Vocabulary) -> list[tuple[int, list[int]]]:
    """Each rule of a file as a directed relation and its path's steps. `#` starts a comment."""
    try:
        lines = Path(path).expanduser().read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as fault:
        raise DataError(f"{path} cannot be read as UTF-8 text: {fault}") from None
    rules = []
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                rules.append(_chain(_atoms(line), relations))
            except (ValueError, UnknownNameError) as fault:
                raise DataError(f"{path}, line {number}: {fault}") from None
    if not rules:
        raise DataError(f"{path} holds no rules. Write one on each line, such as: {_EXAMPLE}")
    return rules


def _atoms(line: str) -> list[Atom]:
    atoms: list[Atom] = []
    while match := _ATOM.match(line):
        name, head, tail = match.groups()
        atoms.append((head, json.loads(name) if name.startswith('"') else name, tail))
        line = line[match.end() :]
        if len(atoms) > 1 and not line.removeprefix(".").partition("#")[0].strip():
            return atoms
        if not (joint := re.match(_ARROW if len(atoms) == 1 else "[,&]", line)):
            break
        line = line[joint.end() :]
    raise ValueError(f"This is not a rule. Write it like this: {_EXAMPLE}")


def _chain(atoms: list[Atom], relations: Vocabulary) -> tuple[int, list[int]]:
    (start, relation, goal), *premises = atoms
    directed, steps, visited = 2 * relations.id_of(relation), [], [start]
    while len(onward := [atom for atom in premises if visited[-1] in atom[::2]]) == 1:
        head, name, tail = premises.pop(premises.index(onward[0]))
        steps.append(2 * relations.id_of(name) + (head != visited[-1]))
        visited.append(tail if head == visited[-1] else head)
    if premises or visited[-1] != goal or len(set(visited)) < len(visited):
        raise ValueError(
            f"The premises must form one path from {start} to {goal}, as in {_EXAMPLE}"
        )
    if len(steps) > (longest := longest_path(2 * len(relations))):
        raise ValueError(f"A rule on this graph can have at most {longest} premises.")
    if steps == [directed]:
        raise ValueError("The rule's only premise is its own conclusion.")
    return directed, steps
