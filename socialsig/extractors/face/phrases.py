"""What a face looks like, among eight expressions or a user's own phrases."""

import json
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialsig.errors import UsageError
from socialsig.extractors.face import image_text
from socialsig.extractors.face.image_text import Vectors
from socialsig.extractors.face.measurement import rgb
from socialsig.settings.extraction import EXPRESSIONS, check_phrases

_SENTENCES = (
    "a photo of {} face",
    "a person with {} facial expression",
    "close-up of {} man",
    "close-up of {} woman",
)
_RARE, _RARITY = ("disgust", "fear", "contempt"), 2.0
"""Log-odds against the rare ones among the eight. Without it the model finds contempt in every third face."""
_MOST_IN_AN_ADJECTIVE = 2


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
    return dict(zip(names, probabilities(image_text.of_picture(pixels), names).tolist(), strict=True))


def probabilities(picture: Vectors, labels: tuple[str, ...]) -> NDArray[np.float64]:
    odds = image_text.SCALE * (vectors(labels) @ picture).astype(float)
    if set(labels) == set(EXPRESSIONS):
        odds -= _RARITY * np.isin(labels, _RARE)
    shares = np.exp(odds - odds.max())
    return np.asarray(shares / shares.sum())


@lru_cache(maxsize=32)
def vectors(labels: tuple[str, ...]) -> Vectors:
    """A row for each label. Those of the eight come with the package."""
    own = {label: sentences(label) for label in labels if label not in EXPRESSIONS}
    said = [sentence for each in own.values() for sentence in each]
    found = dict(zip(said, image_text.of_phrases(said), strict=True)) if said else {}
    rows = [np.mean([found[s] for s in own[label]], axis=0) if label in own else _shipped()[label] for label in labels]
    return image_text.unit(np.array(rows, np.float32))


def sentences(phrase: str) -> list[str]:
    """A word or two, such as "very bored", is put into captions. A longer phrase is a caption already."""
    words = phrase.lower().split()
    if len(words) > _MOST_IN_AN_ADJECTIVE or words[0] in ("a", "an", "the"):
        return [phrase]
    return [each.format(f"{'an' if words[0][0] in 'aeiou' else 'a'} {' '.join(words)}") for each in _SENTENCES]


@cache
def _shipped() -> dict[str, list[float]]:
    return dict(json.loads(files(__package__).joinpath("phrases.json").read_text(encoding="utf-8"))["vectors"])
