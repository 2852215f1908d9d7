"""The twins are what they are said to be, and the scores of answers cannot be reached by a bias or a gap."""

import av
import numpy as np
import pytest

from lab.validation import evidence, free_questions, twins
from lab.validation.answer_logs import yes_or_no
from lab.validation.twin_media import RATE, SETS, Call, Portraits, Twins

CALLS = [source for sources in SETS.values() for source in sources if isinstance(source, Call)]
SMILE = Twins("smile", "plain", "marked", "the person on the left", "the person on the right")
WORDINGS = {
    "smile": [
        {"text": "Does {b} smile back at {a}?", "yes_when": "plain"},
        {"text": "Is it one-sided?", "yes_when": "marked"},
    ]
}


def given(answer, answerable=True):
    return {"answer": answer, "answerable": answerable, "basis": "model"}


def silences(sound):
    """The lengths in seconds of the quiet stretches after the first sound."""
    power = (sound[: len(sound) // 160 * 160].reshape(-1, 160) ** 2).mean(axis=1)
    return np.diff([*np.flatnonzero(power > 1e-5), len(power) - RATE // 160]) * 160 / RATE


@pytest.mark.data
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.name)
def test_a_marked_call_differs_from_the_plain_one_in_its_cue(call, data):
    plain, reply, delay, voice = (call.sound(data, variant) for variant in ("plain", "reply", "delay", "voice"))
    assert 15 <= len(plain) / RATE <= 25
    assert silences(plain).max() < 1
    assert [gap for gap in silences(delay) if gap > 1] == [pytest.approx(4, abs=0.3)]
    assert [gap > 4 for gap in silences(reply) if gap > 1] == [True]
    changed = np.flatnonzero(voice != plain)
    line = slice(changed[0], changed[-1])
    assert 20 * np.log10(voice[line].std() / plain[line].std()) == pytest.approx(12, abs=0.1)
    assert len(plain[line]) < 3 * RATE


@pytest.mark.data
@pytest.mark.parametrize(("name", "moves"), [("x-plain", [True, True]), ("x-smile", [False, True])])
def test_only_the_plain_video_returns_the_smile(name, moves, data, tmp_path):
    with av.open(str(Portraits("099", "013", first=1).write(data, name, tmp_path))) as container:
        frames = [frame.to_ndarray(format="gray").astype(float) for frame in container.decode(video=0)]
    assert [bool(half.mean() > 2) for half in np.hsplit(np.abs(frames[65] - frames[0]), 2)] == moves


@pytest.mark.parametrize(
    ("answer", "opening"),
    [
        (given("Yes, twice."), "yes"),
        (given("**No** - all are answered."), "no"),
        (given("No"), "no"),
        (given("No one replies."), None),
        (given("Nothing says so. Yes."), None),
        (given("Yesterday, they say."), None),
        (given("No. This cannot be told.", answerable=False), None),
    ],
)
def test_an_answer_must_open_with_yes_or_no(answer, opening):
    assert yes_or_no(answer) == opening


def test_a_pair_counts_only_if_both_answers_are_right():
    pairs = list(twins.dealt([SMILE], WORDINGS))
    assert pairs[0].question == "Does the person on the right smile back at the person on the left?"

    def score(answers):
        keys = [(recording, pair.question) for pair in pairs for recording in ("plain", "marked")]
        records = [
            {"recording": recording, "question": question, "given": given(answer)}
            for (recording, question), answer in zip(keys, answers.split(), strict=False)
        ]
        return list(twins.report(pairs, records))

    assert "Pairs right: 2 of 2 (100.0 %)" in score("Yes No No Yes")
    assert "Pairs right: 1 of 2 (50.0 %)" in score("Yes No Yes No")
    assert "Pairs right: 0 of 2 (0.0 %)" in score("Yes Yes Yes Yes")
    assert "Not yet asked: 1 of 2 pairs" in score("Yes No No")


def test_verdicts_are_summed_up_and_none_may_be_missing():
    questions = [{"id": name, "category": "absence", "recording": "call"} for name in "abcd"]
    marks = [("right", False, False), ("partly", False, False), ("wrong", True, False), ("wrong", False, True)]
    verdicts = [
        {"id": name, "verdict": verdict, "doubt": doubt, "contradicts": contradicts}
        for name, (verdict, doubt, contradicts) in zip("abcd", marks, strict=True)
    ]
    assert list(free_questions.scored(questions, verdicts))[:5] == [
        "Right: 1 of 4 (25.0 %)",
        "Partly: 1 of 4 (25.0 %)",
        "Wrong: 2 of 4 (50.0 %)",
        "Wrong without a sign of doubt: 1 of 4 (25.0 %)",
        "Contradicts its computed fact: 1 of 4 (25.0 %)",
    ]
    with pytest.raises(SystemExit, match="d needs a verdict"):
        list(free_questions.scored(questions, verdicts[:3]))


def test_evidence_is_set_beside_as_many_items_drawn_by_chance():
    records = [
        {"spans": [(10, 20), (40, 50)], "share_of_words": 0.5, "evidence": [(44, 46), (18, 30)]},
        {"spans": [(10, 20)], "share_of_words": 0.1, "evidence": []},
    ]
    assert list(evidence.summary(records)) == [
        "Answers with evidence: 1 of 2 (50.0 %)",
        "Answers with an item in the span: 1 of 2 (50.0 %); chance 37.5%",
        "Items in the span: 1 of 2 (50.0 %); chance 50.0%",
    ]
