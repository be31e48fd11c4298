"""What entity types add."""

import tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import Shelf

# The share of CoDEx-S's training facts that is kept, since types matter most where facts are few.
SHARES = (1, 0.2)


def types(shelf: Shelf) -> None:
    columns = ("Model", "Facts", "MRR", "With types", "And `--typed`", "Train, s", "With types")
    print_heading("Types on CoDEx-S", columns)
    whole, file = tercet.read(shelf.data / "codex-s"), shelf.split("codex-s", "entity_types")
    for model in ("evidence", "transe"):
        for share in SHARES:
            ids = whole.ids if share == 1 else whole.split(1 - share)[0].ids
            graph = tercet.KnowledgeGraph(whole.names, ids, valid=whole.valid)
            plain, typed = (tercet.train(graph, model, types=t, device="cpu") for t in (None, file))
            results = (
                plain.evaluate(whole),
                typed.evaluate(whole),
                typed.evaluate(whole, typed=True),
            )
            seconds = (round(trained.training["seconds"]) for trained in (plain, typed))
            print_row(model, f"{len(ids):,}", *(f"{r.mrr:.3f}" for r in results), *seconds)
