"""SigLIP, which compares a face with eight expressions or the user's phrases. No result stores its vectors."""

import json
import os
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialsig.errors import UsageError
from socialsig.extractors.face.crops import Image
from socialsig.extractors.face.measurement import rgb
from socialsig.models.downloads import described, in_onnx
from socialsig.models.hardware import onnx_session, picture_threads
from socialsig.settings.extraction import EXPRESSIONS, check_phrases

SIDE = 160
"""Pixels of a crop. The model judges faces as well as at its own 224, in half the time."""
SCALE = 117.3
"""The model's own factor from cosines to log-odds."""
_TOKENS = 64
_PADDING_TOKEN = 1

Vectors = NDArray[np.float32]

_SENTENCES = (
    "a photo of {} face",
    "a person with {} facial expression",
    "close-up of {} man",
    "close-up of {} woman",
)
_RARE = ("disgust", "fear", "contempt")
_RARITY_LOG_ODDS = 2.0
"""Log-odds against the rare ones among the eight. Without it the model finds contempt in every third face."""
_MOST_ADJECTIVE_WORDS = 2


def prepare() -> Path:
    """The picture tower in int8, downloaded and converted if need be."""
    return in_onnx("expression", f"expression-pictures{SIDE}", (1, 3, SIDE, SIDE))


def _prepare_phrases() -> Path:
    """The text tower, which only a user's own phrases need."""
    return in_onnx("expression", "expression-phrases", (1, _TOKENS))


@cache
def _picture_tower(process: int) -> Any:
    """The picture tower of each process, because its threads do not survive a fork."""
    return onnx_session(prepare(), picture_threads())


def pixels(crop: Image) -> NDArray[np.float32]:
    """An RGB picture of any size as the tower takes it."""
    import cv2

    method = cv2.INTER_AREA if min(crop.shape[:2]) > SIDE else cv2.INTER_CUBIC
    square = cv2.resize(crop, (SIDE, SIDE), interpolation=method)
    return np.asarray(square.transpose(2, 0, 1)[None] / 127.5 - 1, np.float32)


def of_picture(crop: Image) -> Vectors:
    return unit(_picture_tower(os.getpid()).run(None, {"pixels": pixels(crop)})[0][0])


def tokens(phrases: Sequence[str]) -> NDArray[np.float32]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(described("expression") / "tokenizer.json"))
    tokenizer.enable_padding(pad_id=_PADDING_TOKEN, length=_TOKENS)
    encoded = [tokenizer.encode(phrase) for phrase in phrases]
    for phrase, encoding in zip(phrases, encoded, strict=True):
        if len(encoding.ids) > _TOKENS:
            raise UsageError(f"The expression model cannot read {phrase!r}. Describe the face in a few English words.")
    return np.array([encoding.ids for encoding in encoded], np.float32)


def of_phrases(phrases: Sequence[str]) -> Vectors:
    rows = tokens(phrases)
    tower = onnx_session(_prepare_phrases(), 1)
    # One at a time: the range of int8 is set by all that is in a batch.
    return unit(np.concatenate([tower.run(None, {"tokens": row[None]})[0] for row in rows]))


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def expression(rgb_crop: ArrayLike, labels: Sequence[str] | None = None) -> dict[str, float]:
    """How a face looks to an image-text model, as probabilities that sum to 1. It is no measure of feeling.

    `rgb_crop` is taken as it is, and should hold one face from forehead to chin. The labels are neutral, happiness,
    surprise, sadness, anger, disgust, fear and contempt, or two or more English phrases of your own.

    >>> x, y, width, height = map(round, measure(picture)[0].box)
    >>> list(expression(picture[y : y + height, x : x + width]))[:3]
    ['neutral', 'happiness', 'surprise']
    """
    pixels = rgb(rgb_crop)
    if labels is not None:
        check_phrases(labels, "labels")
        if len(labels) < 2:
            raise UsageError('labels takes two or more phrases to choose between, such as ["confused", "neutral"].')
    names = EXPRESSIONS if labels is None else tuple(labels)
    return dict(zip(names, probabilities(of_picture(pixels), names).tolist(), strict=True))


def probabilities(picture: Vectors, labels: tuple[str, ...]) -> NDArray[np.float64]:
    odds = SCALE * (vectors(labels) @ picture).astype(float)
    if set(labels) == set(EXPRESSIONS):
        odds[np.isin(labels, _RARE)] -= _RARITY_LOG_ODDS
    shares = np.exp(odds - odds.max())
    return np.asarray(shares / shares.sum())


@lru_cache(maxsize=32)
def vectors(labels: tuple[str, ...]) -> Vectors:
    """A vector for each label. Those of the eight expressions come with the package."""
    captions = {label: sentences(label) for label in labels if label not in EXPRESSIONS}
    said = [sentence for each in captions.values() for sentence in each]
    found = dict(zip(said, of_phrases(said), strict=True)) if said else {}
    means = {label: np.mean([found[sentence] for sentence in each], axis=0) for label, each in captions.items()}
    rows = [means[label] if label in means else _shipped()[label] for label in labels]
    return unit(np.array(rows, np.float32))


def sentences(phrase: str) -> list[str]:
    """A word or two, such as "very bored", is put into captions. A longer phrase is a caption already."""
    words = phrase.lower().split()
    if len(words) > _MOST_ADJECTIVE_WORDS or words[0] in ("a", "an", "the"):
        return [phrase]
    return [each.format(f"{'an' if words[0][0] in 'aeiou' else 'a'} {' '.join(words)}") for each in _SENTENCES]


@cache
def _shipped() -> dict[str, list[float]]:
    return dict(json.loads(files(__package__).joinpath("phrases.json").read_text(encoding="utf-8"))["vectors"])
