import pytest

from socialsig.interaction import derive, editing
from tests.builders import conversation, observations
from tests.interaction.absences.conversations import absences

BOTH = [("Ben", 0.5, 3, "I was at the station this morning."), ("Cleo Park", 3.2, 6, "And I took the bus to town.")]
REPORT = ("Ben", 6.2, 30, "The trains were late again. " * 8)


def addressed(*lines):
    return conversation([*BOTH, *lines]).cues("question")[-1].target


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ben, was it full?", "Ben"),
        ("Was it full, Ben?", "Ben"),
        ("So, Cleo, was it full?", "Cleo Park"),
        ("Ben. Was it full?", "Ben"),
        ("okay ben did you get a seat", "Ben"),
        ("Did you see Ben?", ""),
        ("Ben took the train?", ""),
        ("Ben, Cleo, was it full?", ""),
        ("Was it full?", ""),
    ],
)
def test_a_name_that_calls_someone_gives_the_addressee(text, expected):
    assert addressed(("Ana", 6.2, 8, text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Why was that?", "Ben"),
        ("Cleo, why was that?", "Cleo Park"),
        ("Does anyone know why?", ""),
        ("What do we do next?", ""),
        ("That brings the first item to a close for today. Is the room free?", ""),
    ],
)
def test_a_question_that_follows_someones_talk_is_put_to_them(text, expected):
    assert addressed(REPORT, ("Ana", 30.3, 33, text)) == expected


def test_people_go_by_the_names_that_they_give():
    lines = [("x", 0.5, 3, "My name is Rose Lindgren."), ("y", 3.2, 6, "I'm Iain."), ("z", 6.2, 8, "Ready, Rose?")]
    assert conversation(lines).cues("question")[0].target == "x"


def test_the_addressee_is_who_does_not_answer_and_renaming_keeps_the_question_struck_out():
    seen = observations([*BOTH, ("Ana", 6.2, 8, "Ben, was it full?")], duration=20)
    (cue,) = absences(derive(seen))
    assert (cue.kind, cue.person, cue.target) == ("unanswered_question", "Ben", "Ana")
    assert not editing.rename(editing.strike(derive(seen), cue.trigger), {"P1": "Tom"}).cues("question")
