"""Whether a table's first row is a header or a fact."""

from collections.abc import Container, Sequence

from tercet.data.cells import Cells
from tercet.data.headers import find_roles, looks_like_header
from tercet.data.layout import by_usual_names, first_rows
from tercet.errors import DataError

_ROWS_TO_JUDGE_BY = 8
_ROWS_OF_TITLES = 10


def first_row_is_header(cells: Cells, wanted: Sequence[str], relations: Container[str]) -> bool:
    """`wanted` are the user's columns. `relations` are known names: a row with one is a fact."""
    if not all(part.isdecimal() for part in wanted):
        return True
    first = cells.row(0)
    if looks_like_header(first):
        return _words_are_no_labels(cells, first, relations)
    if cells.is_typed:
        _refuse_late_header(cells)
        chosen = [int(part) - 1 for part in wanted] or range(len(first))
        positions = [n for n, cell in enumerate(first) if cell and n in chosen]
        if not any(first[position] in relations for position in positions):
            _refuse_unusual_header(cells, first, positions)
    return False


def _words_are_no_labels(cells: Cells, first: list[str], relations: Container[str]) -> bool:
    """No name is reserved: header words that the other rows use as labels make a fact."""
    filled = [n for n, cell in enumerate(first) if cell]
    head, relation, tail = find_roles(first)
    is_whole = None not in (head, relation, tail)
    if len(filled) == 3:
        head, relation, tail = (filled[n] for n in by_usual_names([first[n] for n in filled]))
    copies = cells.rows_equal_to(first).sum()
    if relation is not None:
        if first[relation] in relations or cells.count(first[relation], [relation]) > copies:
            return False
        if is_whole:
            return len(cells) > 1 or len(first[relation]) > 1
    ends = [end for end in (head, tail) if end is not None]
    return cells.is_typed and max(cells.count(first[end], ends) for end in ends) == copies


def _refuse_late_header(cells: Cells) -> None:
    """Full rows above a header may be titles or facts, and only the user knows which."""
    for number in range(1, min(len(cells), _ROWS_OF_TITLES)):
        row = cells.row(number)
        relation = (roles := find_roles(row))[1]
        if relation is None or None in roles or len(row[relation]) == 1:
            continue
        if cells.count(row[relation], [relation]) == 1:
            raise DataError(
                f"{cells.place(number)}: {row} looks like a header, but the rows above it look "
                "like facts. Remove those rows, or pass --no-header if all of them are facts."
            )


def _refuse_unusual_header(cells: Cells, first: list[str], positions: Sequence[int]) -> None:
    """A header in unusual words shows by sharing no label with the rows below it."""
    if len(positions) < 2 or len(cells) < 2:
        return
    if any(cells.count(first[position], positions) > 1 for position in positions):
        return
    columns = [cells.columns[position] for position in positions]
    # Numbers above numbers are a row like the others, unless they count columns, as in pandas.
    is_counting = all(first[position] == str(position) for position in positions)
    if not is_counting and all((column[0] + column[1]).isdecimal() for column in columns):
        return
    fewest = min(len(column.labels) for column in columns)
    is_above_numbers = any(
        not any(map(str.isdigit, column[0])) and column[1].isdecimal() and column[-1].isdecimal()
        for column in columns[:2]
    )
    stands_out = len(cells) > _ROWS_TO_JUDGE_BY and (2 * fewest <= len(cells) or is_above_numbers)
    if stands_out or any(position is not None for position in find_roles(first)):
        raise DataError(
            f"{cells.place(0)}: is the first of {first_rows(cells)} a header? It shares no label "
            "with the other rows. Pass --header if it is, or --no-header if it is a fact."
        )
