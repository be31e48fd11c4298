import pytest

from tests.graphs import tsv
from tests.townsfolk import PEOPLE, TOWNS, townsfolk_facts, townsfolk_prose


@pytest.fixture
def files(write):
    write(tsv(townsfolk_facts()[2:] + townsfolk_facts()[:1]), "facts.tsv")
    write("\n".join(townsfolk_prose()), "prose.txt")
    rows = [
        f"{p} lives in Lima,{m},{t}"
        for p in PEOPLE[:20]
        for m, t in ((p, "person"), ("Lima", "town"))
    ]
    write("\n".join(["text,mention,types", *rows]), "typed.csv")


def test_pretrain_then_finetune_and_use(run, as_json, pieces, files, write):
    write("first,second,label\ntea,green tea,yes\ntea,lima,no\n", "pairs.csv")
    given = "--text", "prose.txt", "--graph", "facts.tsv", "--backbone", pieces, "--seed", 1
    record = as_json(
        "lm",
        "pretrain",
        "--method",
        "ERNIE2",
        *given,
        "--pairs",
        "pairs.csv",
        "--steps",
        12,
        "-o",
        "lm",
    )
    assert (len(record["losses"]), record["tasks"]["pairs 1 pairs.csv"]) == (12, 2)
    assert len(as_json("lm", "fill", "lm", "Ada Moss lives in ___.", "--top", 3)) == 3
    assert as_json("lm", "probe", "lm", "facts.tsv")["candidates"] == len(TOWNS)
    assert "counting baseline" in run("lm", "probe", pieces, "facts.tsv", "--graph", "facts.tsv")[1]
    status, output, _ = run(
        "lm", "finetune", "typed.csv", "--start", "lm", "--epochs", 15, "-o", "typer"
    )
    assert (status, "micro-F1" in output) == (0, True)
    assert as_json("lm", "evaluate", "typer", "typed.csv")["micro_f1"] == 1
    assert [row["types"] for row in as_json("lm", "predict", "typer", "typed.csv")[:2]] == [
        "person",
        "town",
    ]
    for arguments, message in [
        (("predict", "lm", "--head", "a", "--relation", "b"), "holds a language model"),
        (("lm", "predict", "lm", "typed.csv"), "Run tercet lm finetune first"),
        (("lm", "fill", "lm", "no gap"), "Mark one gap"),
    ]:
        status, _, errors = run(*arguments)
        assert (status, message in errors) == (2, True)


def test_extract_writes_what_update_takes(run, as_json, pieces, files):
    as_json("train", "facts.tsv", "-o", "model", "--effort", "quick", "--holdout", 0.2)
    as_json(
        "lm",
        "reader",
        "model",
        "--text",
        "prose.txt",
        "--start",
        pieces,
        "--epochs",
        6,
        "-o",
        "reader",
    )
    (row,) = as_json("extract", "model", "prose.txt", "--reader", "reader")
    assert (row["head"], row["relation"], row["tail"]) == townsfolk_facts()[1]
    assert as_json("extract", "model", "prose.txt", "--reader", "reader", "-o", "new.csv") == {
        "rows": 1
    }
    assert as_json("update", "model", "new.csv", "-o", "newer")["added"] == 1
    assert as_json("extract", "newer", "prose.txt", "--reader", "reader") == []
