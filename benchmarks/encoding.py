"""Encode a graph's descriptions once, and print the seconds: ENCODER FOLDER OUTPUT.npy

The clock covers loading the model, and for Tercet also importing transformers.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from tercet.data.reading import Reader
from tercet.language.checkpoint import SENTENCE_MODEL, Checkpoint
from tercet.language.frozen import FrozenEncoder

# What sentence-transformers reads of a text with this model.
TOKENS = 256


def main(encoder: str, folder: str, output: str) -> None:
    path = next(Path(folder).glob("entity_descriptions.*"))
    texts = Reader().cells(path).columns[1].text().to_pylist()
    if encoder == "tercet":
        start = time.perf_counter()
        frozen = FrozenEncoder(Checkpoint.find(SENTENCE_MODEL), TOKENS, torch.device("cpu"))
        vectors = frozen.encode(texts).numpy()
    else:
        from sentence_transformers import SentenceTransformer

        start = time.perf_counter()
        vectors = SentenceTransformer(SENTENCE_MODEL, device="cpu").encode(texts)
    print(time.perf_counter() - start)
    np.save(output, vectors)


if __name__ == "__main__":
    main(*sys.argv[1:])
