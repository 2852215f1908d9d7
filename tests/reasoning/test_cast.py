from dataclasses import replace

import pytest

from socialsig import results
from socialsig.errors import ResultError, UsageError
from socialsig.interaction import derive, editing
from socialsig.reasoning import roles
from socialsig.reasoning.cast import known, named, settle
from socialsig.results.files import CAST
from socialsig.timeline import Edits, Span
from socialsig.timeline.observations import Design
from tests.builders import conversation, observations
from tests.reasoning.scripted import london

CALL = [
    ("P1", 1, 5, "Hello, this is Harper Bank. My name is Elisabeth. How can I help?"),
    ("P2", 6, 9, "Hi, I'm Patricia Brown, and I am the treasurer of a club."),
]
VISIT = [
    ("P1", 1, 3, "What brings you in today?"),
    ("P2", 4, 8, "I'm having pain on the left side of my chest. I'm a bit worried."),
    ("P1", 9, 13, "Sorry, any question is fine. When did it start? Then we make a plan."),
    ("P2", 14, 16, "Last night, after dinner."),
]


class Reader:
    """Takes the talk for a `setting`, and answers "Which is ...?" from `speakers`, or else with `otherwise`."""

    name = "reader"

    def __init__(self, setting="medical visit", otherwise="neither", **speakers):
        self.setting, self.otherwise, self.asked = setting, otherwise, []
        self.speakers = speakers or {"doctor": "A", "patient": "B"}

    def __call__(self):
        return self

    def choose(self, messages, choices):
        question = messages[-1]["content"].rpartition("\n")[2]
        self.asked.append(question)
        letter = next((letter for word, letter in self.speakers.items() if word in question), self.otherwise)
        sort = "thing" if "the question" in question else "person"
        pick = next(each for each in (self.setting, sort, letter, "A") if each in choices)
        return [0.9 if choice == pick else 0.1 / (len(choices) - 1) for choice in choices]


def no_model():
    raise AssertionError("The model was opened.")


def roles_of(cast):
    return {member.person: member.role for member in cast.members}


def found(cast, reference, **options):
    match = cast.find(reference, **options)
    return match and match.name


@pytest.fixture(scope="module")
def visit():
    return conversation(VISIT, faces={"P1": {}, "P2": {}})


@pytest.fixture
def result(visit, tmp_path):
    folder = results.save(visit, tmp_path / "visit")
    settle(results.load(folder), Reader(), folder)
    return folder


def test_people_are_found_by_what_they_say_of_themselves():
    cast = known(conversation(CALL))
    meant = {
        "P1": ["speaker P1", "Elizabeth"],
        "P2": ["p2", "Patricia", "patricia brown's", "Mrs Brown", "the treasurer", "the second speaker"],
        None: ["the bank", "Harper Bank", "the club", ""],
    }
    assert {name: [each for each in some if found(cast, each) == name] for name, some in meant.items()} == meant
    assert cast.describe() == "People: Elisabeth (P1); Patricia Brown (P2)."


def test_roles_synonyms_and_places_are_found_and_what_is_no_person_is_not(visit):
    cast = settle(visit, Reader())
    meant = {
        "P1": ["Doctor", "the physician", "the clinician", "the doctor's", "the woman on the left", "the doctor (P1)"],
        "P2": ["the patient", "the interviewee", "the client", "right-hand person", "Right"],
        None: [
            *("any question", "the plan", "anyone", "the pain", "the bit", "a doctor", "the woman", "the other"),
            *("the right answer", "the one who left", "the pain on the left", "the patient's wife", "P1 and P2"),
            *("the patient (P1)", "the lawyer", "Any", "the speaker"),
        ],
    }
    assert {name: [each for each in some if found(cast, each) == name] for name, some in meant.items()} == meant
    assert found(cast, "the other one", besides=["P1"]) == "P2"
    assert cast.describe() == "People: Doctor (P1, on the left); Patient (P2, on the right)."
    assert [(each.role_source, each.place_source) for each in cast.members] == [("model", "picture")] * 2


def test_someone_who_is_greeted_by_name_is_the_other_speaker():
    assert found(known(london(edits=Edits(names={"P1": "P1", "P2": "P2"}))), "Ben") == "P2"


def test_a_name_is_heard_in_a_transcript_without_capitals():
    lines = [("A", 1, 5, "hello my name is robert how can i help"), ("B", 6, 9, "my name is on the card")]
    cast = known(conversation(lines))
    assert (cast.label("A"), cast.label("B"), found(cast, "Robert")) == ("Robert", "B", "A")


def test_a_label_is_the_given_name_then_the_role_then_the_stated_name_then_the_place(visit):
    assert [known(visit).label(name) for name in ("P1", "P2")] == ["Person on the left", "Person on the right"]
    call = settle(conversation(CALL), Reader("customer service call", agent="A", caller="B"))
    assert (
        call.describe() == "People: Agent (P1, gives the name Elisabeth); Caller (P2, gives the name Patricia Brown)."
    )
    assert [found(call, each) for each in ("the rep", "the customer")] == ["P1", "P2"]
    renamed = settle(editing.rename(visit, {"P1": "Ana"}), Reader())
    assert renamed.describe() == "People: Ana (P1, the doctor, on the left); Patient (P2, on the right)."


def test_a_role_that_two_people_have_is_no_label_and_finds_nobody():
    cast = known(conversation(VISIT, edits=Edits(roles={"P1": "student", "P2": "Student"})))
    assert (cast.label("P1"), cast.label("P2"), cast.find("the student")) == ("P1", "P2", None)
    with pytest.raises(UsageError, match="More than one"):
        cast.require("the student", no_model)


def test_roles_in_the_manifest_or_as_names_need_no_model():
    design = Design(people={"P1": {"Role": "Tutor"}, "P2": {"Role": "student"}})
    cast = settle(derive(replace(observations(VISIT), design=design)), no_model)
    assert (found(cast, "the teacher"), cast.members[0].role_source) == ("P1", "manifest")
    typed = conversation([({"P1": "Doctor", "P2": "Patient"}[name], *rest) for name, *rest in VISIT])
    assert found(settle(typed, no_model), "the physician") == "Doctor"


@pytest.mark.parametrize("lines", [(), VISIT[:1], [("P1", 1, 2, "Hi."), ("P2", 3, 4, "Hello.")]])
def test_too_little_talk_needs_no_model_and_has_no_roles(lines):
    cast = settle(conversation(lines, faces={"P1": {}, "P2": {}}), no_model)
    assert roles_of(cast) == {"P1": "", "P2": ""}


@pytest.mark.parametrize("reader", [Reader("casual chat"), Reader(doctor="A", patient="A")])
def test_friends_and_a_model_that_contradicts_itself_leave_the_roles_empty(visit, reader):
    assert roles_of(settle(visit, reader)) == {"P1": "", "P2": ""}


def test_in_a_group_only_the_leading_role_is_given():
    lines = [*VISIT, ("P3", 17, 22, "I was there, and I called the ambulance at once.")]
    assert roles_of(settle(conversation(lines), Reader())) == {"P1": "doctor", "P2": "", "P3": ""}


def test_a_stray_voice_gets_no_role():
    cast = settle(conversation([("P3", 0, 0.5, "Okay."), *VISIT]), Reader())
    assert roles_of(cast) == {"P3": "", "P1": "doctor", "P2": "patient"}


def test_a_given_role_wins_and_turns_or_drops_the_guess_for_the_other(visit):
    def after(role):
        return roles_of(settle(replace(visit, edits=Edits(roles={"P1": role})), Reader()))

    assert after("nurse") == {"P1": "nurse", "P2": "patient"}
    assert after("Patient") == {"P1": "Patient", "P2": "doctor"}
    assert after("lawyer") == {"P1": "lawyer", "P2": ""}
    assert after("") == {"P1": "", "P2": "patient"}


def test_the_guess_is_stored_and_is_no_edit(visit, tmp_path):
    folder = results.save(visit, tmp_path / "visit")
    earlier = results.load(folder)
    settle(results.load(folder), Reader(), folder)
    assert roles_of(settle(results.load(folder), no_model, folder)) == {"P1": "doctor", "P2": "patient"}
    assert named(results.load(folder), "the patient", "/no/such/model") == "P2"
    results.save(editing.rename(earlier, {"P1": "Ana"}), folder)
    assert roles_of(known(results.load(folder), folder)) == {"Ana": "doctor", "P2": "patient"}
    assert results.load(folder).design_of("Ana") == {}


def test_the_guess_follows_the_talk_or_is_dropped(result):
    timeline = results.load(result)
    swapped = editing.link(editing.link(editing.rename(timeline, {"P1": "X", "P2": "Y"}), "voice1", "Y"), "voice2", "X")
    assert roles_of(known(swapped, result)) == {"X": "patient", "Y": "doctor"}
    for changed in (editing.merge(timeline, "P2", "P1"), editing.give(timeline, Span(1, 3), "P1", "P2")):
        assert not any(roles_of(known(changed, result)).values())


@pytest.mark.parametrize("damage", [lambda text: text[:20], lambda text: text.replace('"doctor",', "")])
def test_a_damaged_guess_is_made_again(result, damage):
    (result / CAST).write_text(damage((result / CAST).read_text()))
    assert not known(results.load(result), result).settled
    assert roles_of(settle(results.load(result), Reader(), result))["P1"] == "doctor"


def test_a_result_that_cannot_be_written_costs_a_warning(visit, tmp_path, monkeypatch, caplog):
    def refuse(path, content):
        raise ResultError("Read-only file system")

    monkeypatch.setattr(roles, "write_atomic", refuse)
    folder = results.save(visit, tmp_path / "visit")
    assert roles_of(settle(visit, Reader(), folder))["P1"] == "doctor"
    assert "Read-only" in caplog.text


def test_a_description_is_put_to_the_model_once_and_kept(result):
    reader = Reader(chest="B")
    cast = known(results.load(result), result)
    for _ in range(2):
        assert cast.identify("the one with chest pain", reader).name == "P2"
        assert cast.identify("the plumber", reader) is None
    assert len([question for question in reader.asked if question.startswith("Which")]) == 2
    assert cast.identify("the question", Reader(question="A")) is None
    assert cast.identify("the father", Reader(father="B")) is None
    assert found(known(results.load(result), result), "The one with chest pain") == "P2"
    with pytest.raises(UsageError, match=r"P1 \(doctor\), P2 \(patient\)"):
        known(results.load(result), result).require("the plumber", no_model)


@pytest.mark.parametrize("reference", ["any question", "anyone", "the woman", "the older one", "the others", "Carl"])
def test_the_model_is_not_asked_about_nobody_or_about_looks(visit, reference):
    assert known(visit).identify(reference, no_model) is None
