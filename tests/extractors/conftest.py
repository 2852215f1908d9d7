import json
from pathlib import Path

import numpy as np
import pytest

from lab.validation.voices import read_sound
from socialsig.media.chunks import to_samples
from socialsig.timeline import Span

SAMPLE = Path(__file__).parents[2] / "sample_media" / "conversation.mp4"


@pytest.fixture(scope="session")
def sound():
    return read_sound(SAMPLE)[0]


@pytest.fixture(scope="session")
def lines():
    """(person, span) for each line of the sample."""
    truth = json.loads(SAMPLE.with_suffix(".truth.json").read_text())
    return [(line["person"], Span(line["start"], line["end"])) for line in truth["lines"]]


@pytest.fixture(scope="session")
def tracks(sound, lines):
    """The sample with each person on a channel of their own."""
    people = list(dict.fromkeys(person for person, _ in lines))
    apart = np.random.default_rng(0).normal(0, 1e-4, (2, len(sound))).astype(np.float32)
    for person, span in lines:
        part = slice(to_samples(span.start), to_samples(span.end))
        apart[people.index(person), part] += sound[part]
    return apart
