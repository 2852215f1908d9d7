"""The whole way from media, with real models."""

import json

import pytest

import socialsig
from lab.validation.absences_real import acoustic_gaps
from socialsig.settings import Extraction, Settings

pytestmark = pytest.mark.models


@pytest.mark.parametrize(
    "name",
    [
        "question_answered.flac",
        "question_unanswered.flac",
        "smile_hidden.mp4",
        "smile_returned.mp4",
        "smile_unreturned.mp4",
    ],
)
def test_edited_pairs_give_the_expected_cues(data, name):
    truth = json.loads((data / "absences" / "expected.json").read_text())[name]
    timeline = socialsig.analyze(data / "absences" / name, Settings(extraction=Extraction(whisper="base")))
    assert [cue.start for cue in timeline.cues(truth["kind"])] == pytest.approx(truth["near"], abs=0.5)


def test_floor_transfers_match_the_channels_acoustic_boundaries(data):
    media = data / "calls" / "bank_call.flac"
    transfers = socialsig.analyze(media, Settings(extraction=Extraction(only=("speech",)))).cues("floor_transfer")
    errors = sorted(
        min(abs(cue.value - 1000 * gap.duration) for cue in transfers if cue.span.overlaps(gap))
        for gap in acoustic_gaps(media)
    )
    assert errors[len(errors) // 2] <= 100
