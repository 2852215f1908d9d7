from dataclasses import replace

import pytest

from socialsig.errors import UsageError
from socialsig.interaction import derive, editing
from tests.builders import invitation, observations


def owners(timeline):
    return {person.name: (*person.voices, *person.tracks) for person in timeline.people}


@pytest.fixture
def unnamed():
    lines = [("a", 1, 2, "Are you ready?"), ("b", 2.2, 3, "I am."), ("c", 3.2, 4, "Let us go.")]
    return derive(replace(observations(lines, faces={"a": {}, "b": {}}), names={}))


def test_names_reach_the_text_and_leave_the_ids():
    before = invitation()
    after = editing.rename(before, {"ana": "Ben", "P2": "Ana"})
    assert after.cues("unanswered_question")[0].text == "Ana does not answer Ben's question."
    assert [cue.id for cue in after.all_cues] == [cue.id for cue in before.all_cues]


def test_merging_joins_the_talk(unnamed):
    merged = editing.merge(unnamed, "P3", "P2")
    assert [turn.text for turn in merged.cues("turn", "P2")] == ["I am. Let us go."]


def test_a_face_can_be_linked_unlinked_and_ignored(unnamed):
    linked = editing.link(unnamed, "face2", "P1")
    assert owners(linked)["P1"] == ("voice1", "face2")
    assert ("face2",) in owners(editing.unlink(linked, "face2")).values()
    assert not editing.ignore(linked, "face2").seen("P1")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda timeline: editing.rename(timeline, {"Ana": "ben"}), "already called"),
        (lambda timeline: editing.rename(timeline, {"Cleo": "Zoe"}), "It has: Ana, Ben"),
        (lambda timeline: editing.link(timeline, "face9", "Ana"), "no face or voice"),
        (lambda timeline: editing.ignore(timeline, "voice1"), "is a voice"),
        (lambda timeline: editing.merge(timeline, "Ana", "P1"), "already one person"),
    ],
)
def test_impossible_edits_are_refused(change, cause):
    with pytest.raises(UsageError, match=cause):
        change(invitation())
