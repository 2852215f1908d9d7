"""The rules of `interaction.bodies`, on written points."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from socialsig import script
from socialsig.errors import UsageError
from socialsig.interaction import derive, measures
from socialsig.settings import BodyRules, Expectation, Settings
from socialsig.timeline import Span, Spans
from tests import builders

FACE = 240
"""The height of the builders' faces, whose middle is at (320, 240) and (960, 240)."""
REST = {"shoulder": (1.0, 1.2), "elbow": (1.2, 2.6), "hand": (0.6, 3.6), "hip": (0.7, 4.0)}
GREETING = [("Ana", 1.0, 2.0, "Hello Ben.")]


def within(times, *pairs):
    return Spans(Span(*pair) for pair in pairs).mask(times)


def observed(lines=(), *, duration=30.0, tiled=0, **acts):
    """Ana on the left and Ben on the right. Each of `acts` changes the face and body tables of that person."""
    built = builders.observations(lines, faces={"Ana": {}, "Ben": {}}, duration=duration)
    faces, bodies = [], []
    for track, face in built.faces.assign(tiled=tiled, shot=1).groupby("track"):
        body = pd.DataFrame({"time": face["time"][::2], "track": track, "view": 1.0})
        for side, way in (("left", 1), ("right", -1)):
            for part, (across, down) in REST.items():
                body[f"{side}_{part}_x"] = face["x"].iloc[0] + 100 + way * across * FACE
                body[f"{side}_{part}_y"] = 240 + down * FACE
            body[f"{side}_hand_change"], body[f"{side}_hand_found"] = 0.05, np.nan
        acts.get(built.names[track], lambda *_: None)(face, body)
        faces.append(face)
        bodies.append(body)
    return built.with_tables({"faces": pd.concat(faces, ignore_index=True), "body": pd.concat(bodies)})


def waves(*pairs, change=0.8, found=np.nan):
    def act(face, body):
        during = within(body["time"], *pairs)
        body["right_hand_x"] += during * 0.6 * FACE * np.sin(2 * np.pi * 1.3 * body["time"])
        body["right_hand_y"] -= during * 2.5 * FACE
        body.loc[during, ["right_hand_change", "right_hand_found"]] = change, found

    return act


def moves(across, *, parts=("shoulder",), camera=False):
    def act(face, body):
        face["x"] += within(face["time"], (10, 14)) * across * FACE
        for column in (f"{side}_{part}_x" for side in ("left", "right") for part in (*parts, "hand")):
            body[column] += within(body["time"], (10, 14)) * across * FACE
        body["view"] += camera * np.searchsorted([10, 14], body["time"], side="right")

    return act


def hides_hands(face, body):
    body[["left_hand_x", "left_hand_y", "right_hand_x", "right_hand_y"]] = np.nan


def times(timeline, kind):
    return [(cue.person, round(cue.start), round(cue.end)) for cue in timeline.cues(kind)]


def test_gestures_are_counted_and_a_longer_one_is_surer():
    timeline = derive(observed(Ben=waves((5, 6), (20, 24))))
    assert times(timeline, "hand_gesture") == [("Ben", 5, 6), ("Ben", 20, 24)]
    brief, long = timeline.cues("hand_gesture")
    assert (brief.label, brief.confidence < long.confidence) == ("right", True)
    assert measures.summary_table(timeline)["gesture_rate"].tolist() == pytest.approx([0, 4], abs=0.05)
    assert "Ben gestures for" in script.render(timeline)


@pytest.mark.parametrize("doubt", [{"change": 0.05}, {"found": 0}], ids=["a still picture", "an invented hand"])
def test_points_that_wander_are_no_gesture(doubt):
    assert not derive(observed(Ben=waves((5, 9), **doubt))).cues("hand_gesture")


def test_raising_holding_and_lowering_a_hand_are_one_gesture():
    def points(face, body):
        body["left_hand_y"] -= FACE * np.interp(body["time"], [5, 6, 8, 9], [0, 2, 2, 0])
        body.loc[within(body["time"], (5, 6.1), (8, 9.1)), "left_hand_change"] = 0.8

    assert times(derive(observed(Ana=points)), "hand_gesture") == [("Ana", 5, 9)]


def test_on_a_call_a_hand_in_the_next_tile_is_not_ones_own():
    def reaches(face, body):
        waves((5, 9))(face, body)
        body["right_hand_x"] -= 1.8 * FACE * within(body["time"], (5, 9))

    assert [len(derive(observed(Ben=reaches, tiled=tiled)).cues("hand_gesture")) for tiled in (0, 1)] == [1, 0]


def test_a_hand_at_the_face_is_a_touch_and_no_gesture():
    def touches(face, body):
        body.loc[within(body["time"], (8, 11)), ["left_hand_x", "left_hand_y", "left_hand_change"]] = 340, 300, 0.8

    timeline = derive(observed(Ana=touches))
    assert (times(timeline, "self_touch"), timeline.cues("hand_gesture")) == ([("Ana", 8, 11)], [])


@pytest.mark.parametrize(("name", "wording"), [("Ana", "Ana leans toward Ben"), ("Ben", "Ben leans away from Ana")])
def test_a_lean_is_toward_or_away_from_the_partner(name, wording):
    timeline = derive(observed(**{name: moves(0.9)}))
    assert (times(timeline, "lean"), timeline.cues("lean")[0].text[: len(wording)]) == ([(name, 10, 14)], wording)
    assert [round(cue.span.middle) for cue in timeline.cues("posture_shift")] == [10, 14]


def test_a_step_a_moving_camera_and_a_sway_on_a_call_are_no_lean():
    assert not derive(observed(Ana=moves(0.9, parts=("shoulder", "hip")))).cues("lean")
    assert not derive(observed(Ana=moves(0.9), tiled=1)).cues("lean")
    panned = derive(observed(Ana=moves(0.9, camera=True)))
    assert not panned.cues("lean") + panned.cues("posture_shift") + panned.cues("hand_gesture")


def test_on_a_call_one_leans_toward_the_camera():
    def approaches(face, body):
        face["height"] *= 1 + 0.3 * within(face["time"], (10, 14))
        body["left_shoulder_x"] += 0.3 * FACE * within(body["time"], (10, 14))
        body["right_shoulder_x"] -= 0.3 * FACE * within(body["time"], (10, 14))

    (lean,) = derive(observed(Ana=approaches, tiled=1)).cues("lean")
    assert (lean.label, lean.target, round(lean.duration)) == ("toward", "", 4)


def test_hands_out_of_the_picture_are_unobserved_and_not_still():
    timeline = derive(observed(Ben=hides_hands))
    assert times(timeline, "unobserved_hands") == [("Ben", 0, 30)]
    ben = measures.summary_table(timeline).set_index("person").loc["Ben"]
    assert ben[["hand_gestures", "self_touches", "gesture_rate"]].isna().all()
    assert (ben["hands_observed_s"], ben["leans"]) == (0, 0)
    without = measures.summary_table(builders.invitation())
    assert without[["hand_gestures", "leans", "hands_observed_s", "mirroring"]].isna().all(axis=None)


def test_a_wave_returns_a_greeting():
    def said(**acts):
        return [cue.text for cue in derive(observed(GREETING, **acts)).cues("unreturned_greeting")]

    assert said(Ben=waves((2.5, 4))) == []
    assert said() == ["Ben does not return Ana's greeting."]
    assert said(Ben=hides_hands) == ["Ben does not return Ana's greeting (hands not observed)."]


@pytest.mark.parametrize("need", ["hands", "stream:body"])
def test_an_expectation_can_need_a_stream(need):
    rule = Expectation(kind="no_wave", trigger="greeting", responses=("hand_gesture",), window=4, needs=(need,))
    settings = Settings(expectations=(rule,))
    assert times(derive(observed(GREETING), settings=settings), "no_wave") == [("Ben", 2, 6)]
    assert not derive(observed(GREETING, Ben=waves((2.5, 4))), settings=settings).cues("no_wave")
    unmeasured = derive(replace(observed(GREETING), signals={}), settings=settings)
    assert not unmeasured.cues("no_wave")
    assert any("no_wave was never looked for" in note and "--with body" in note for note in unmeasured.notes)


def test_mirroring_beats_its_surrogates_only_where_one_follows_the_other():
    def bursts(seed, lag=0.0):
        starts = np.random.default_rng(seed).uniform(0, 235, 30) + lag
        return waves(*zip(starts, starts + 2, strict=True))

    following, unrelated = (
        measures.pair_table(derive(observed(duration=240.0, Ana=bursts(0), Ben=ben))).iloc[0]
        for ben in (bursts(0, lag=1.0), bursts(1))
    )
    assert following["mirroring_p"] < 0.01 < 0.05 < unrelated["mirroring_p"]
    assert following["mirroring"] > following["mirroring_surrogate"]


def test_wrong_rules_are_refused():
    with pytest.raises(UsageError, match="lean must be above 0"):
        BodyRules(lean=0)
