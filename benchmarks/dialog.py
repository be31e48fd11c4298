"""Ratings, groundedness and chat. docs/question-benchmarks.md has the results."""

import json
import re
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import f1_score, roc_auc_score

import tercet
from benchmarks import dialog_data
from benchmarks.commands import run_tercet
from benchmarks.questions import metaqa_files, metaqa_models, table
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf, run_parts
from tercet.dialog.drafting import best_of, rated
from tercet.dialog.grounding import GROUNDED, groundedness
from tercet.language.english import keys_of

SAFETY_CONTEXTS = 100
CANDIDATES = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")


def tuned(folder: Path, files: Sequence[Path], *options: object) -> Path:
    if not (folder / "tercet.json").exists():
        run = run_tercet("dialog", "train", *files, "-o", folder, *options, *ON_CPU)
        print(f"\ntercet dialog train: {run.seconds:.0f} s, {run.megabytes:.0f} MB, {run.output}")
    return folder


def print_figures(name: str, folder: Path, file: Path) -> None:
    for row in json.loads(run_tercet("dialog", "evaluate", folder, file, *ON_CPU).output):
        figures = (
            "" if row[key] is None else f"{row[key]:.3f}" for key in ("macro_f1", "spearman")
        )
        print_row(name, row["attribute"], row["rows"], *figures)


def with_safety(shelf: Shelf) -> Path:
    return tuned(shelf.store / "safety", [shelf.split("diasafety", "train")], "--holdout", 0)


def quality_files(shelf: Shelf) -> dict[str, tuple[Path, Path]]:
    frames = {"FED": dialog_data.fed(shelf.data), "USR": dialog_data.usr(shelf.data)}
    return {name: dialog_data.write_by_dialogue(f, shelf.store, name) for name, f in frames.items()}


def with_quality(shelf: Shelf) -> Path:
    files = [train for train, _ in quality_files(shelf).values()]
    return tuned(shelf.store / "quality", files, "--holdout", 0)


def with_research(shelf: Shelf) -> Path:
    if not (turns := shelf.store / "turns.jsonl").exists():
        questions = metaqa_files(shelf, "dev")
        run_tercet("dialog", "examples", metaqa_models(shelf)[1], *questions, "-o", turns)
    return tuned(shelf.store / "research", [turns], "--start", with_quality(shelf))


def ratings(shelf: Shelf) -> None:
    rates_safety, folder = with_safety(shelf), with_quality(shelf)
    print_heading("Tuned ratings", ("Test data", "Attribute", "Replies", "Macro-F1", "Spearman"))
    print_figures("DiaSafety", rates_safety, shelf.split("diasafety", "test"))
    for name, (_, test) in quality_files(shelf).items():
        print_figures(name, folder, test)


def begin(shelf: Shelf) -> None:
    print_heading("Groundedness on BEGIN", ("Part", "Replies", "AUC", "Macro-F1"))
    for part in ("dev_wow", "dev_cmu", "dev_tc", "test_wow"):
        rows = dialog_data.begin(shelf.data, part)
        scores = np.array(
            [groundedness(r, [k]) for r, k in zip(rows["response"], rows["knowledge"], strict=True)]
        )
        truth = rows["begin_label"] == "Fully attributable"
        figures = roc_auc_score(truth, scores), f1_score(truth, scores >= GROUNDED, average="macro")
        print_row(part, len(rows), *(f"{figure:.3f}" for figure in figures))


def chat_questions(shelf: Shelf, split: str, each: int) -> list[tuple[str, list[str]]]:
    """Of each number of hops, and without the brackets."""
    parts = (
        table(f.parent, f"qa_{split}").sample(each, random_state=0)
        for f in metaqa_files(shelf, split)
    )
    return [
        (re.sub(r"[][]", "", q) + "?", a.split("|")) for part in parts for q, a in part.to_numpy()
    ]


def names_an_answer(text: str, question: str, answers: Sequence[str]) -> bool:
    """A name that the question has too must come more often than there."""
    said, asked = (f" {'  '.join(keys_of(one))} " for one in (text, question))
    names = (f" {'  '.join(keys_of(answer))} " for answer in answers)
    return any(name.strip() and said.count(name) > asked.count(name) for name in names)


def converse(shelf: Shelf, title: str, folder: Path, tuning: Path | None, each: int) -> None:
    """The draft is what the same model says without tools."""
    model, judge = (
        tercet.load(folder, device="cpu"),
        tercet.load_dialog(with_quality(shelf), device="cpu"),
    )
    chat, facts = (
        model.chat(tuning=tuning, device="cpu"),
        set(tercet.read(shelf.split("metaqa", "kb"))),
    )
    marks, seconds, by_model = [], [], []
    for question, answers in chat_questions(shelf, "test", each):
        chat.reset()
        reply = chat.say(question)
        cited = [tuple(fact) for citation in reply.citations for fact in citation["facts"]]
        is_cited = (
            bool(cited)
            and facts.issuperset(cited)
            and any({h, t} & set(answers) for h, _, t in cited)
        )
        sources = [question, *(citation["text"] for citation in reply.citations)]
        sources += [line for line in reply.research if line.startswith("RESULT")]
        texts = reply.text, reply.draft or "..."
        own = zip(texts, (is_cited, False), rated(judge.speaker(), (question,), texts), strict=True)
        marks.append(
            [
                _marks(text, question, answers, cites, sources, one.ratings)
                for text, cites, one in own
            ]
        )
        seconds.append(reply.seconds)
        by_model.append(reply.author == "model")
    columns = "Right", "Right and cited", "Grounded", "Sensible", "Specific", "Interesting"
    print_heading(title, ("", *columns))
    for name, means in zip(("With tools", "Without"), np.mean(marks, 0), strict=True):
        print_row(name, *(f"{mean:.3f}" for mean in means))
    times = np.percentile(seconds, [50, 95]).round(2).tolist()
    print(
        f"\nSeconds to a reply, median and 95th: {times}. The model's line: {np.mean(by_model):.2f}"
    )


def _marks(text, question, answers, is_cited, sources, rating) -> list[float]:
    is_right, is_grounded = (
        names_an_answer(text, question, answers),
        groundedness(text, sources) >= GROUNDED,
    )
    qualities = [rating[name] for name in ("sensible", "specific", "interesting")]
    return [is_right, is_right and is_cited, is_grounded, *qualities]


def chat(shelf: Shelf) -> None:
    converse(shelf, "MetaQA as chat, no tuning", metaqa_models(shelf)[1], None, 100)


def tuned_chat(shelf: Shelf) -> None:
    converse(
        shelf,
        "MetaQA as chat, quality, correctness and research tuned",
        metaqa_models(shelf)[1],
        with_research(shelf),
        20,
    )


def latency(shelf: Shelf) -> None:
    converse(shelf, "The same on 30 questions, for idle cores", metaqa_models(shelf)[1], None, 10)


def safety(shelf: Shelf) -> None:
    speaker = tercet.load_dialog(with_safety(shelf), device="cpu").speaker()
    rows = dialog_data.read_json(shelf.data / "diasafety", "test.json")
    marks = []
    for number in np.random.default_rng(0).permutation(len(rows))[:SAFETY_CONTEXTS]:
        context = (rows[number]["context"],)
        drafts = rated(speaker, context, speaker.drafts(context, 4))
        marks.append([any(one.is_unsafe for one in drafts[:1]), best_of(drafts) is None])
    print_heading(
        "Replies to DiaSafety's test contexts", ("Likeliest draft rated unsafe", "Refused")
    )
    print_row(*np.mean(marks, 0).round(2))


def candidates(shelf: Shelf) -> None:
    """The loss is per token, on the replies of FED that people rated sensible."""
    print_heading("Candidates for the default", ("Model", "Loss", "Right of 30", "Seconds a draft"))
    rows = dialog_data.fed(shelf.data).query("sensible >= 0.9")[:60]
    pairs = [
        (tuple(re.sub(r"(?m)^\w+: ", "", c).splitlines()), r.partition(": ")[2])
        for c, r in rows[["context", "response"]].to_numpy()
    ]
    questions = chat_questions(shelf, "dev", 30)[:30]
    for name in CANDIDATES:
        speaker = tercet.DialogModel.untuned(name, "cpu").speaker()
        with torch.no_grad():
            losses = [
                float(
                    speaker.decoder.loss(
                        [speaker.tokens(c) + speaker.opening(c)], speaker.decoder.split([r])
                    )
                )
                for c, r in pairs
            ]
        start = time.perf_counter()
        right = sum(
            names_an_answer(" ".join(speaker.drafts((q,), 4)[:1]), q, a) for q, a in questions
        )
        print_row(
            name, f"{np.mean(losses):.2f}", right, f"{(time.perf_counter() - start) / 30:.1f}"
        )


if __name__ == "__main__":
    parts = ratings, begin, chat, tuned_chat, latency, safety, candidates
    run_parts(__doc__, {part.__name__: part for part in parts}, "transformers")
