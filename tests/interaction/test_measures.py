from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from socialsig.interaction import derive, measures
from socialsig.interaction.measures.pairs import RATE, synchrony
from socialsig.settings import PairRules
from tests.builders import conversation, invitation, observations


def drifting(random, minutes):
    """As slow as a real face signal, which is what makes naive correlations significant."""
    return lfilter([1], [1, -0.95], random.normal(size=minutes * 60 * RATE))


def test_unrelated_signals_are_significant_at_the_nominal_rate():
    random = np.random.default_rng(0)
    p = np.array([synchrony(drifting(random, 5), drifting(random, 5), PairRules(surrogates=199)).p for _ in range(400)])
    assert 0.025 <= np.mean(p <= 0.05) <= 0.075


def test_a_follower_is_significant_and_the_seed_fixes_the_result():
    random = np.random.default_rng(1)
    leader = drifting(random, 10)
    follower = np.roll(leader, RATE) + 0.5 * drifting(random, 10)
    found = synchrony(leader, follower, PairRules())
    assert found.p < 0.01
    assert found.observed > found.surrogate
    assert found == synchrony(leader, follower, PairRules())


def test_synchrony_needs_both_faces_in_view():
    signal = drifting(np.random.default_rng(2), 5)
    assert np.isnan(synchrony(signal, np.full_like(signal, np.nan), PairRules()).observed)


def test_turns_carry_their_offsets():
    turns = measures.turn_table(
        conversation([("Ana", 1, 3, "It is late."), ("Ben", 3.4, 6, "So it is."), ("Ana", 5.8, 8, "Let us go.")])
    )
    assert turns["offset_ms"].tolist()[1:] == [400, -200]
    assert turns["previous"].tolist()[1:] == ["Ana", "Ben"]
    assert turns["offset_percentile"].tolist()[1:] == [100, 50]


def test_the_summary_counts_for_each_person():
    ben = measures.summary_table(invitation()).set_index("person").loc["Ben"]
    assert (ben["turns"], ben["words"], ben["unanswered_question"], ben["unreturned_smile"]) == (2, 14, 1, 1)
    assert ben["talk_share"] == pytest.approx(4.2 / 14.1, abs=1e-3)


def test_what_was_not_observed_is_empty_and_not_zero():
    call = measures.summary_table(conversation([("Ana", 1, 2, "Hello."), ("Ben", 2.2, 3, "Hi.")], overlap_heard=False))
    assert call[["smiles", "nods", "unreturned_smile", "mutual_gaze_share"]].isna().all(axis=None)
    film = measures.summary_table(conversation(faces={"Ana": {}, "Ben": {}}))
    assert film[["talk_s", "words", "unanswered_question"]].isna().all(axis=None)
    assert film["smiles"].tolist() == [0, 0]


def test_a_share_of_too_little_is_empty_and_its_observed_time_is_given():
    lines = [("Ana", 1, 28, "It is a long story."), ("Ben", 28.3, 29, "Go on.")]
    timeline = conversation(lines, faces={"Ana": {}, "Ben": {"hidden": [(0, 10), (11, 31)]}}, duration=30.2)
    ben = measures.summary_table(timeline).set_index("person").loc["Ben"]
    assert ben[["smile_share", "gaze_toward_share", "attentiveness", "positivity"]].isna().all()
    assert ben["seen_s"] == pytest.approx(1, abs=0.1)
    ana = measures.rapport_table(timeline).query("person == 'Ana'")
    assert ana["positivity"].isna().tolist() == [False, True]
    assert ana["positivity_observed_s"].tolist() == pytest.approx([30, 0.2], abs=0.01)


def test_smile_reciprocity_counts_only_smiles_that_could_be_seen_returned():
    faces = {"Ana": {"smile": [(5, 8), (20, 23), (35, 38)]}, "Ben": {"smile": [(6, 9)], "hidden": [(34, 41)]}}
    pairs = measures.pair_table(conversation(faces=faces, duration=60.0)).set_index("person")
    assert pairs.loc["Ben", ["smiles_offered", "smile_reciprocity"]].tolist() == [2, 0.5]
    assert pairs.loc["Ben", "smile_lag_s"] == pytest.approx(1.0, abs=0.1)


def test_entrainment_has_a_direction():
    lines = [("Ben" if turn % 2 else "Ana", 3.0 * turn, 3.0 * turn + 2.7, "So it goes on.") for turn in range(40)]
    built = observations(lines)
    times = np.arange(0, 120, 0.016)
    turn = (times // 3).astype(int)
    # Ben copies the pitch of Ana's last turn, and Ana's is random.
    pitch = 200 * 2 ** (np.random.default_rng(3).normal(0, 2, 20)[turn // 2] / 12)
    voice = built.voice.reindex(range(len(times))).assign(
        time=times, voice=np.where(turn % 2, "voice2", "voice1"), f0_hz=pitch, loudness_db=-20.0
    )
    pairs = measures.pair_table(derive(replace(built, voice=voice))).set_index("person")
    assert pairs.loc["Ben", "pitch_entrainment"] > 0.99
    assert abs(pairs.loc["Ana", "pitch_entrainment"]) < 0.5


def test_rapport_is_reported_by_window():
    lines = [
        ("Ana", 1, 3, "It is late."),
        ("Ben", 3.2, 5, "So it is."),
        ("Ana", 31, 33, "We are lost."),
        ("Ben", 36, 38, "So we are."),
    ]
    timeline = conversation(lines, faces={"Ana": {}, "Ben": {"smile": [(6, 12)]}}, duration=60.0)
    ben = measures.rapport_table(timeline).query("person == 'Ben'")
    assert ben["positivity"].tolist() == pytest.approx([0.2, 0], abs=0.02)
    assert ben["coordination"].tolist() == [1, 0]
