"""Sentence embeddings, for finding text by meaning."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from socialsig import models
from socialsig.models.hardware import onnx_session

Vectors = NDArray[np.float32]

_LONGEST = 256  # Tokens. The model was trained on no more, so a longer text is read in pieces.
_BATCH = 32
_WIDTH = 384


def embed(texts: Sequence[str]) -> Vectors:
    """One unit vector a text, shape (texts, 384), so that `a @ b.T` is their cosine similarity."""
    tokenizer, session = _encoder()
    # Pieces of one length go together, so that no time goes on padding.
    by_length: dict[int, list[tuple[int, list[int]]]] = {}
    for row, encoded in enumerate(map(tokenizer.encode, texts)):
        for piece in (encoded, *encoded.overflowing):
            by_length.setdefault(len(piece.ids), []).append((row, piece.ids))
    sums = np.zeros((len(texts), _WIDTH), np.float32)
    for pieces in by_length.values():
        for first in range(0, len(pieces), _BATCH):
            rows, ids = map(np.array, zip(*pieces[first : first + _BATCH], strict=True))
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            np.add.at(sums, rows, session.run(None, inputs)[0].sum(axis=1))
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def similarities(query: str, texts: Sequence[str]) -> Vectors:
    """How near in meaning each text is to `query`: about 0 for unrelated texts, and 1 for equal ones."""
    vectors = embed([query, *texts])
    return vectors[1:] @ vectors[0]


@cache
def _encoder() -> tuple[Tokenizer, Any]:
    """In ONNX Runtime, because importing transformers takes longer than a whole answer."""
    folder = models.fetch("retrieval")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_LONGEST)
    return tokenizer, onnx_session(folder / "onnx" / "model.onnx", models.threads())
