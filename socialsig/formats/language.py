"""The language of a transcript, from what the file states and from its words."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from socialsig.formats.segments import Segment

_SAMPLE_LINES, _SAMPLE_LETTERS = 1000, 20_000
# A few words say little, so English stands unless another language is this many times likelier.
_ODDS_AGAINST_ENGLISH = 20
_LEAST_PROBABILITY = 0.4


def credible(stated: str | None, segments: Sequence[Segment]) -> str | None:
    """The code of a stated language. WhisperX writes `en` when it was given none, so the words must bear that out."""
    name = (stated or "").strip().lower()
    code = re.split("[-_]", name)[0]
    if code not in _codes() and name:
        # OpenAI's service writes the language's name.
        from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

        code = TO_LANGUAGE_CODE.get(name, "")
    return None if not code or (code == "en" and detected(segments) != "en") else code


def detected(segments: Sequence[Segment]) -> str | None:
    """The code of the language that most of the text is in, or None where that is unclear."""
    sample = segments[:: len(segments) // _SAMPLE_LINES + 1]
    text = " ".join(segment.text for segment in sample)[:_SAMPLE_LETTERS].lower()
    ranked = _identifier().rank(text)
    best, probability = ranked[0]
    if probability <= _ODDS_AGAINST_ENGLISH * dict(ranked)["en"]:
        return "en"
    return best if probability >= _LEAST_PROBABILITY else None


def _codes() -> frozenset[str]:
    from socialsig.extractors.words.languages import CODES

    return CODES


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(sorted(_codes() & set(identifier.nb_classes)))
    return identifier
