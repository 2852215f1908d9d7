from dataclasses import replace

import pytest

from socialsig.errors import UsageError
from socialsig.interaction import derive
from socialsig.reasoning.people import People, named
from socialsig.timeline import Edits
from socialsig.timeline.observations import Design
from tests.builders import conversation
from tests.reasoning.scripted import Scripted, london

CALL = [
    ("P1", 1, 5, "Hello, this is Harper Bank. My name is Elisabeth. How can I help?"),
    ("P2", 6, 9, "Hi, I'm Patricia Brown, and I am the treasurer of a club."),
]


@pytest.mark.parametrize(
    ("reference", "name"),
    [
        ("p2", "P2"),
        ("speaker P1", "P1"),
        ("Patricia", "P2"),
        ("patricia brown's", "P2"),
        ("Elizabeth", "P1"),
        ("the treasurer", "P2"),
        ("the second speaker", "P2"),
        ("the bank", None),
        ("", None),
    ],
)
def test_people_are_found_by_what_they_say_of_themselves(reference, name):
    match = People(conversation(CALL)).find(reference)
    assert (match and match.name) == name


def test_people_are_found_by_place_and_by_what_they_are_called():
    people = People(london(edits=Edits(names={"P1": "P1", "P2": "P2"})))
    assert [people.find(each).name for each in ("the woman on the left", "right-hand person", "Ben")] == [
        "P1",
        "P2",
        "P2",
    ]


@pytest.mark.slow
def test_a_role_comes_from_the_manifest():
    seen = london().observations
    design = Design(people={"Ana": {"role": "Tutor"}, "Ben": {"role": "student"}})
    people = People(derive(replace(seen, design=design), london().edits))
    assert people.find("the tutor").name == "Ana"


def test_a_description_needs_the_model_and_an_unknown_one_is_an_error():
    assert named(conversation(CALL), "the caller", Scripted("", picks="P2")) == "P2"
    with pytest.raises(UsageError, match="P1, P2"):
        named(conversation(CALL), "the plumber", Scripted("", picks="nobody"))
