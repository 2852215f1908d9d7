"""Samples, the figures that are weighted for them, and what is learnt."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

from socialsig import privacy, results, study
from socialsig.agreement import agree, judgments, preference_pairs, suggest_settings
from socialsig.agreement.judged import Stratum
from socialsig.agreement.weighing import estimated
from socialsig.errors import InputError, UsageError
from socialsig.interaction import derive
from socialsig.results.drafts import Draft, Feedback, add_draft, add_feedback
from socialsig.settings.file import read_settings
from socialsig.timeline import Span, Spans
from tests.builders import conversation, invitation
from tests.review.serving import client

FOUND = [(10.0 * n + 2, 10.0 * n + 4) for n in range(30)]
TRUE = Spans(Span(*pair) for pair in [*FOUND[:24], *((10.0 * n + 6, 10.0 * n + 8) for n in range(8))])


@pytest.fixture
def folder(tmp_path):
    return results.save(conversation(faces={"Ana": {"smile": FOUND}, "Ben": {}}, duration=300.0), tmp_path / "talk")


def judge(folder, coder, says, **query):
    """Judges a whole sample, and gives its moments."""
    page = client(folder)
    page.params = dict(page.params) | {"kind": "smile", "coder": coder} | query
    drawn = page.get("/sample").json()
    for place, moment in enumerate(drawn["moments"]):
        verdict = {True: "yes", False: "no", None: "unsure"}[says(moment)]
        assert page.post("/judge", json={"draw": drawn["draw"], "place": place, "verdict": verdict}).is_success
    return drawn["moments"]


def truly(moment):
    return moment["who"] == "Ana" and TRUE.touches(Span(moment["start"], moment["end"]))


def test_a_sample_is_seeded_balanced_and_gives_nothing_away(folder):
    first, again, other = (
        judge(folder, name, truly, seed=seed, size=12) for name, seed in (("A", 1), ("B", 1), ("C", 2))
    )
    assert first == again != other
    assert {round(each["end"] - each["start"], 2) for each in first} == {3.0}
    assert not {"with_cue", "cue", "sizes"} & first[0].keys()
    assert sum(each.with_cue for each in judgments.read(folder) if each.coder == "A") == 6


def test_an_absence_is_asked_alike_after_every_prompt(tmp_path):
    folder = results.save(invitation(), tmp_path / "talk")
    moments = judge(folder, "Kim", lambda moment: moment["start"] > 8, kind="unanswered_question")
    assert [each["asked"] for each in moments] == ["Is Ana's question here followed by this: unanswered question?"] * 2
    found = agree(folder).to_dict()["kinds"]["unanswered_question"]
    assert found == {"n": 2, "precision": 1.0, "recall": 1.0, "kappa": 1.0}


def test_the_figures_are_scikit_learns_with_the_samples_weights(folder):
    judge(folder, "Kim", truly)
    judged = judgments.read(folder)
    said, truth = [each.with_cue for each in judged], [each.verdict == "yes" for each in judged]
    weights = [each.sizes[each.with_cue] / 20 for each in judged]
    assert judged[0].sizes == pytest.approx((540 / 3, 30), rel=0.02)
    found = agree(folder).kinds["smile"]
    for figure, score in (
        (found.precision, precision_score),
        (found.recall, recall_score),
        (found.kappa, cohen_kappa_score),
    ):
        assert figure.value == pytest.approx(score(truth, said, sample_weight=weights))
        assert figure.low < figure.value < figure.high
    assert found.recall.value < recall_score(truth, said)
    assert f"For smile (40 moments), precision was {found.precision}" in study.methods(folder)


def test_the_intervals_hold_the_truth_about_as_often_as_they_say():
    chance, held = np.random.default_rng(0), []
    strata = [Stratum([SimpleNamespace(with_cue=cue)], size, True) for cue, size in ((True, 100), (False, 600))]
    for _ in range(150):
        hits, missed = chance.hypergeometric(80, 20, 30), chance.hypergeometric(60, 540, 30)
        found = estimated(strata, np.array([[hits, 30 - hits, 0, 0], [0, 0, missed, 30 - missed]], dtype=float))
        held.append([own.low <= truth <= own.high for own, truth in ((found.precision, 0.8), (found.recall, 80 / 140))])
    assert (np.mean(held, axis=0) > 0.9).all() and (np.mean(held, axis=0) < 1).all()


def test_two_coders_are_compared_and_what_nobody_can_tell_is_left_out(folder):
    judge(folder, "Kim", truly, size=20)
    judge(
        folder, "Lee", lambda moment: None if moment["start"] < 30 else truly(moment) or moment["start"] > 240, size=20
    )
    by_coder = {name: [each for each in judgments.read(folder) if each.coder == name] for name in ("Kim", "Lee")}
    both = [(one, other) for one, other in zip(*by_coder.values(), strict=True) if other.verdict != "unsure"]
    judged = {cue: sum(one.with_cue == cue for one, _ in both) for cue in (True, False)}
    weights = [one.sizes[one.with_cue] / judged[one.with_cue] for one, _ in both]
    expected = cohen_kappa_score(*([pair[side].verdict for pair in both] for side in (0, 1)), sample_weight=weights)
    found = agree(folder)
    assert found.coders["Kim and Lee"].kinds["smile"].kappa.value == pytest.approx(expected) and expected < 1
    assert any("tied" in note for note in found.notes)
    assert agree(folder, coder="kim").kinds["smile"].n == 20
    with pytest.raises(UsageError, match="Kim, Lee"):
        agree(folder, coder="Jo")


def test_judgments_find_their_person_after_people_are_numbered_anew_and_go_when_they_are_forgotten(folder):
    judge(folder, "Kim", truly, size=20)
    before = agree(folder).to_dict()
    results.save(conversation(faces={"Ana": {"smile": FOUND}, "Ben": {}}, duration=300.0), folder, force=True)
    stored = results.load(folder).observations
    swapped = derive(replace(stored, faces=stored.faces.sort_values(["time", "track"], ascending=[True, False])))
    results.save(swapped, folder, force=True)
    assert swapped.person("Ana").id == "P2" and agree(folder).to_dict() == before
    privacy.forget(folder, "Ana")
    assert {each.moment.person for each in judgments.read(folder)} == {"P2"}


def test_a_better_threshold_is_suggested_and_noise_earns_none(tmp_path):
    lengths = np.tile([2.2, 2.5, 4.0, 4.5], 8)
    starts = np.concatenate([[0], np.cumsum(lengths + 8)])
    lines = [
        (("Ana", "Ben")[turn % 2], at, at + 8.0, "So it goes on and on.") for turn, at in enumerate(starts.tolist())
    ]
    timeline = conversation(lines, duration=float(starts[-1]) + 8)
    timeline = derive(
        timeline.observations,
        settings=replace(timeline.settings, turns=replace(timeline.settings.turns, own_pace=False)),
    )
    long = Spans(cue.span for cue in timeline.cues("lapse")).lasting(3)
    folder = results.save(timeline, tmp_path / "talk")
    judge(folder, "Kim", lambda moment: long.touches(Span(moment["start"], moment["end"])), kind="lapse", size=60)
    (suggestion,), text = suggest_settings(folder)
    assert (suggestion.setting, suggestion.suggested) == ("turns.lapse", 2.8) and suggestion.gain > 0.3
    (tmp_path / "suggested.toml").write_text(text)
    turns = read_settings(tmp_path / "suggested.toml").turns
    assert (turns.lapse, turns.own_pace) == (2.8, False)

    judge(
        folder,
        "Kim",
        lambda moment: (
            timeline.spans("lapse").touches(Span(moment["start"], moment["end"])) != (int(moment["start"]) % 7 == 0)
        ),
        kind="lapse",
        size=60,
    )
    assert suggest_settings(folder)[0][0].suggested is None


def test_pairs_come_from_rewrites_and_from_ratings_of_one_prompt(folder, caplog):
    with pytest.raises(InputError, match="no pairs"):
        preference_pairs(folder)
    prompt = ({"role": "user", "content": "Why?"},)
    rated = [("good", prompt, "Because."), ("bad", prompt, "No."), ("bad", (), "Computed.")]
    for rating, own, text in rated:
        draft = Draft(sort="reply", asked="Why?", shown=text, model="m", prompt=own, written=text)
        add_draft(folder, draft)
        add_feedback(folder, Feedback(draft=draft.id, rating=rating))
    chosen, rejected = ([{"role": "assistant", "content": text}] for text in ("Because.", "No."))
    assert preference_pairs(folder) == [{"prompt": [*prompt], "chosen": chosen, "rejected": rejected}]
    assert "1 ratings are in no pair" in caplog.text


def test_one_judged_cue_gives_no_certainty_about_a_study(tmp_path):
    for name in ("a", "b"):
        results.save(conversation(faces={"Ana": {"smile": FOUND[:1]}}, duration=30.0), tmp_path / name)
    judge(tmp_path / "a", "Kim", truly, size=2)
    found = agree(tmp_path)
    assert found.kinds["smile"].precision.value == 1 and found.kinds["smile"].precision.low < 0.3
    assert "judged in 1 of the 2 recordings" in found.notes[0]
