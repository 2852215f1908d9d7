"""Fits the weights that say whether two groups of speech are one voice: python -m lab.fitting.voices [--write]

It uses the meetings and service calls in SOCIALSIG_DATA, which are both CC BY 4.0. The examples are the pairs of
groups that the present weights meet on their way from many groups to one.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from lab.validation import data_folder
from lab.validation.mixdowns import calls, in_a_row
from lab.validation.voices import Talk, read_sound, read_truth
from socialsig.extractors.hmm import Floats
from socialsig.extractors.processor import Graph
from socialsig.extractors.speakers import SpeakerProcessor, evidence
from socialsig.extractors.speakers.clustering import MOST_VOICES, Table, first_groups, mergers
from socialsig.extractors.speakers.evidence import Evidence, members_of
from socialsig.extractors.speech import SpeechProcessor, arranged_blocks
from socialsig.media.chunks import SAMPLE_RATE, Samples
from socialsig.timeline import Spans

_IN_A_ROW = 4
_PURE, _ENOUGH_SECONDS = 0.7, 4.0
_RARE_WEIGHT = 3.0
"""Of the meetings and the calls in a row: they are few, and the only clips with more than two people."""


def evidence_of(sound: Samples) -> Evidence:
    speakers = SpeakerProcessor()
    with Graph([SpeechProcessor(), speakers]) as graph:
        for block in arranged_blocks(sound, SAMPLE_RATE):
            graph.process(block)
        graph.finish()
        return speakers.evidence


def examples(evidence: Evidence, truth: Talk, weight: float) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The signs, whether it is one person, and a weight, for the pairs of groups that are each mostly one person."""
    seconds = np.array(
        [[Spans(own).within(piece.span).duration for own in truth.values()] for piece in evidence.pieces]
    )
    for labels, _ in mergers(evidence, first_groups(evidence)):
        shares = members_of(labels) @ seconds
        talk, owners = shares.sum(axis=1), shares.argmax(axis=1)
        pure = shares.max(axis=1) > _PURE * talk
        one, other = np.nonzero(np.triu(np.outer(pure, pure), 1))
        if len(one) and len(talk) <= MOST_VOICES:
            signs = np.column_stack([sign[one, other] for sign in Table(evidence, labels).signs().values()])
            least = np.minimum(talk[one], talk[other]).clip(max=_ENOUGH_SECONDS)
            yield signs, owners[one] == owners[other], weight * np.sqrt(least) / len(one)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    write, data = parser.parse_args().write, data_folder()
    meetings = sorted((data / "meetings").glob("*.flac"))
    clips = [(evidence_of(read_sound(path)), read_truth(path.with_suffix(".rttm")), _RARE_WEIGHT) for path in meetings]
    whole = calls(data)
    # Without these, no example has two people who never share a window.
    for first in range(0, len(whole), _IN_A_ROW):
        sound, truth = in_a_row(whole[first : first + _IN_A_ROW])
        clips.append((evidence_of(sound), truth, _RARE_WEIGHT))
    for call in whole:
        forms = [call, *call.excerpts(), call.with_a_brief_caller(), *map(call.alone, call.truth)]
        clips += [(evidence_of(form.sound()), form.truth, 1.0) for form in forms if form.truth]
    found = [example for clip in clips if len(clip[0]) for example in examples(*clip)]
    signs, same, weights = map(np.concatenate, zip(*found, strict=True))
    fitted = LogisticRegression(C=30, max_iter=2000, fit_intercept=False).fit(signs, same, weights)
    text = json.dumps(dict(zip(evidence.WEIGHTS, fitted.coef_[0].round(2).tolist(), strict=True)), indent=1)
    print(text)
    if write:
        Path(evidence.__file__).with_name("likeness.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
