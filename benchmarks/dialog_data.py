"""Published dialogue data, as files that `tercet dialog train` reads."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd

HELD_OUT_SHARE = 0.3


def read_json(folder: Path, name: str) -> list[dict]:
    path = next(folder.glob(f"{name}*"))
    return json.loads(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    )


def fed(data: Path) -> pd.DataFrame:
    """Sensible is the mean of Relevant and Semantically appropriate. Scores run from 0 to 2."""

    def mean(row: dict, *names: str) -> float:
        scores = [s for name in names for s in row["annotations"][name] if not isinstance(s, str)]
        return float(np.mean(scores)) / 2

    every = read_json(data / "fed", "fed_data.json")
    wholes = sorted((row["context"] for row in every), key=len, reverse=True)
    rows = [
        {
            # A context opens the longest one of its dialogue.
            "dialogue": next(
                f"fed-{n}" for n, whole in enumerate(wholes) if whole.startswith(row["context"])
            ),
            "context": row["context"],
            "response": row["response"],
            "sensible": mean(row, "Relevant", "Semantically appropriate"),
            "specific": mean(row, "Specific"),
            "interesting": mean(row, "Interesting"),
        }
        for row in every
        if "response" in row
    ]
    return pd.DataFrame(rows)


def usr(data: Path) -> pd.DataFrame:
    """Coherence serves as sensible, and engagingness as interesting. Scores run from 1 to 3."""
    rows = [
        {
            "dialogue": row["source"],
            "context": row["source"],
            "response": row["system_output"],
            "sensible": (row["scores"]["coherence"] - 1) / 2,
            "interesting": (row["scores"]["engagingness"] - 1) / 2,
        }
        for row in read_json(data / "usr-topicalchat", "topical_chat.json")
    ]
    return pd.DataFrame(rows)


def write_by_dialogue(frame: pd.DataFrame, folder: Path, name: str) -> tuple[Path, Path]:
    dialogues = np.random.default_rng(0).permutation(frame["dialogue"].unique().tolist())
    is_held = frame["dialogue"].isin(dialogues[: round(HELD_OUT_SHARE * len(dialogues))])
    paths = folder / f"{name}-train.jsonl", folder / f"{name}-test.jsonl"
    for path, part in zip(paths, (frame[~is_held], frame[is_held]), strict=True):
        part.to_json(path, orient="records", lines=True)
    return paths


def begin(data: Path, pattern: str) -> pd.DataFrame:
    """Generic replies claim nothing, and are left out."""
    paths = sorted((data / "begin").glob(f"begin_{pattern}*"))
    frame = pd.concat(
        pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False) for path in paths
    )
    return frame[frame["begin_label"] != "Generic"]
