"""Writes the vectors of the eight expressions, and fits the weights that find a covered mouth or covered eyes.

python -m lab.fitting.expressions
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from lab.fitting.faces import picture as read_picture
from lab.validation import data_folder
from lab.validation.covers_drawn import COVERS, covered, worsened
from socialsig import models
from socialsig.extractors import face
from socialsig.extractors.face import siglip
from socialsig.extractors.face.crops import Image
from socialsig.extractors.face.expression_stream import tight
from socialsig.extractors.face.siglip import Vectors, sentences, unit
from socialsig.models.to_onnx import Phrases

WORDS = {
    "neutral": ("neutral", "calm", "serious", "expressionless"),
    "happiness": ("happy", "smiling", "joyful"),
    "surprise": ("surprised", "shocked", "astonished"),
    "sadness": ("sad", "tearful", "depressed", "crying"),
    "anger": ("angry", "furious", "enraged", "mad"),
    "disgust": ("disgusted",),
    "fear": ("scared", "frightened", "terrified"),
    "contempt": ("contemptuous", "smirking"),
}
CAPTIONS = (
    *("a photo of a face", "a close-up of a man", "a close-up of a woman", "a person talking", "a person smiling"),
    *("a man with a beard", "a person wearing eyeglasses", "a blurry photo of a face", "a face in profile"),
    *("a person speaking into a microphone", "a person with closed eyes", "a person resting their chin on their hand"),
    *("a person shouting", "a person crying", "a dark photo of a face", "a person wearing a face mask"),
    *("a person wearing a surgical mask", "a person wearing a black face mask", "a hand over the mouth"),
    *("a person covering their mouth with their hand", "a person hiding their face behind their hand"),
    *("a person drinking from a cup", "a person holding a cup in front of their face", "a face with the mouth covered"),
    *("a face with the mouth hidden behind an object", "a person with a scarf over their mouth"),
    *("a person hiding their face behind a sheet of paper", "a person wearing sunglasses"),
    *("a person wearing dark sunglasses", "a face with the eyes covered"),
    "a person covering their eyes with their hand",
)
"""Covers and what could pass for them. Weights on these carry over from drawn covers to real ones."""
SUNGLASSES = (71, 73, 75, 81, 93, 175, 208, 218, 227, 244, 281, 309, 387, 399, 406, 429, 435, 476, 478)
"""Places among the sorted photos of `smiles`, model-labelled."""
_DOUBTFUL = (253, 367, 411)
PACKAGE = Path(face.__file__).parent


def photos(data: Path, half: int) -> Iterator[tuple[Image, tuple[str, ...]]]:
    """Crops, each with its covers. Half 0 is for fitting, and half 1 shows other people."""
    smiles = sorted(data.glob("smiles/*.jpg"))
    portraits = [
        pair[n % 2] for n, pair in enumerate(np.reshape(sorted(map(str, data.glob("portraits/*.jpg"))), (-1, 2)))
    ]
    for place in SUNGLASSES[half::2]:
        yield from _crops(read_picture(smiles[place]), ("real sunglasses",), 0)
    bare = [path for place, path in enumerate(smiles) if place not in (*SUNGLASSES, *_DOUBTFUL)][half::8]
    for number, path in enumerate([*portraits[half::4], *bare]):
        picture = read_picture(Path(path))
        yield from _crops(picture, (), number)
        drawn = [(cover,) for cover in COVERS] + [("mask", "dark glasses")]
        for found in face.measure(picture)[:1]:
            for turn in range(3 if number < 11 else 1):
                changed, chosen = picture, drawn[(number + 2 * turn) % len(drawn)]
                for cover in chosen:
                    changed = covered(changed, found.landmarks, cover, number + turn)
                yield from _crops(changed, chosen, number + turn)


def hides(chosen: tuple[str, ...], part: str) -> bool:
    return any(COVERS.get(cover, "eyes") == part for cover in chosen)


def _crops(picture: Image, chosen: tuple[str, ...], variant: int) -> Iterator[tuple[Image, tuple[str, ...]]]:
    for found in face.measure(picture)[:1]:
        yield worsened(tight(picture, found), variant), chosen


def exact(captions: list[str]) -> Vectors:
    """By the text tower in float32."""
    with torch.no_grad():
        return unit(Phrases(models.fetch("expression"))(torch.from_numpy(siglip.tokens(captions))).numpy())


def fit_cover(pictures: Vectors, captions: Vectors, truth: list[bool]) -> dict[str, object]:
    """The mean of two logistic regressions: on the likeness to each caption, and on the vector itself."""
    scaled = siglip.SCALE * captions
    worded = LogisticRegression(C=0.1, max_iter=1000).fit(pictures @ scaled.T, truth)
    direct = LogisticRegression(C=100, max_iter=1000).fit(pictures, truth)
    weights, bias = worded.coef_[0] @ scaled + direct.coef_[0], worded.intercept_[0] + direct.intercept_[0]
    return {"bias": round(float(bias) / 2, 3), "weights": (weights.astype(float) / 2).round(2).tolist()}


def _write(name: str, source: str, content: dict[str, object]) -> None:
    (PACKAGE / name).write_text(json.dumps({"source": source, **content}) + "\n", encoding="utf-8")


def main() -> None:
    data = data_folder()
    said = {label: [each for word in words for each in sentences(word)] for label, words in WORDS.items()}
    captions = [*CAPTIONS, *(each for own in said.values() for each in own)]
    found = dict(zip(captions, exact(captions), strict=True))
    means = {label: unit(np.mean([found[each] for each in own], axis=0)) for label, own in said.items()}
    vectors = {label: mean.astype(float).round(4).tolist() for label, mean in means.items()}
    _write("phrases.json", "SigLIP's text tower on captions of each expression", {"vectors": vectors})
    crops, chosen = zip(*photos(data, 0), strict=True)
    pictures, named = np.array([siglip.of_picture(crop) for crop in crops]), np.array([found[c] for c in CAPTIONS])
    fitted = {f"{p}_covered": fit_cover(pictures, named, [hides(own, p) for own in chosen]) for p in ("mouth", "eyes")}
    source = f"Logistic regression on {len(crops)} crops of MPLab GENKI-4K and the London Set, many with drawn covers"
    _write("covers.json", source, {**fitted})


if __name__ == "__main__":
    main()
