import pytest

from socialsig.reasoning.asking.facts.gathering import find
from socialsig.reasoning.asking.grammar.query import read_query
from socialsig.reasoning.asking.grammar.times import named_span
from socialsig.reasoning.asking.index import Index
from socialsig.timeline import Edits, Span
from tests.builders import conversation
from tests.reasoning.scenes import LINES, london


@pytest.fixture(scope="module")
def index():
    return Index(london())


def finding(index, question):
    return find(index, read_query(index.names.resolved(question)[0], index))


@pytest.mark.parametrize(
    ("question", "verdict"),
    [
        ("Does Ana nod?", True),
        ("Did ben ever nod?", False),
        ("Did both of them nod?", False),
        ("Did Ben smile after 0:20?", False),
        ("Was Ben smiling when Ana said it's good to see him?", True),
        ("Does Ben talk more than Ana?", False),
        ("Did Ben leave Ana's question unanswered?", True),
        ("Did Ana leave Ben's question unanswered?", False),
        ("Does Ana always get a reply?", False),
        ("Did Ben answer the question about coming along?", False),
        ("Did Ben answer the question about his work?", True),
        ("Did Ben return Ana's first smile?", True),
        ("Did Ben return Ana's last smile?", False),
        ("Does Ana say hello without Ben responding?", False),
        ("Does Ben stay silent after Ana's question?", True),
        ("Did Ben brush off any of Ana's questions?", True),
        ("Were Ana's questions all dealt with by Ben?", False),
        ("Does Ben shake his head no?", False),
        ("Is there a long stretch where nobody is talking?", True),
    ],
)
def test_yes_or_no(index, question, verdict):
    assert finding(index, question).verdict is verdict


@pytest.mark.parametrize(
    ("question", "person"),
    [
        ("Who did not answer?", "Ben"),
        ("Whose question went unanswered?", "Ana"),
        ("Who never got a reply?", "Ana"),
        ("Who smiles first?", "Ana"),
        ("Who never nods?", "Ben"),
        ("Who talks less, Ana or Ben?", "Ben"),
    ],
)
def test_who(index, question, person):
    assert list(finding(index, question).people) == [person]


@pytest.mark.parametrize(
    ("question", "value"),
    [("How often does Ana smile?", 2), ("How long is the longest pause?", 4.1), ("When does Ana last smile?", 25.0)],
)
def test_numbers(index, question, value):
    assert finding(index, question).values[0] == pytest.approx(value, abs=0.1)


def test_a_topic_is_found_by_meaning_alone(index):
    assert "0:16.3" in finding(index, "Does the conversation ever stall?").text


def test_everything_that_did_not_happen_is_listed(index):
    kinds = {cue.kind for fact in finding(index, "What went unsaid?").facts for cue in fact.cues}
    assert {"unanswered_question", "unreturned_smile"} <= kinds


@pytest.mark.parametrize(
    ("options", "question", "reason"),
    [
        ({"faces": None, "events": ()}, "Does Ben smile?", "no picture"),
        ({"faces": None, "events": ()}, "What is Ben's facial expression?", "no picture"),
        (
            {"faces": {"Ana": {"smile": [(25, 28)]}, "Ben": {"hidden": [(24, 30)]}}},
            "Does Ben smile back?",
            "out of view",
        ),
        ({"holes": [(16.5, 20.0)]}, "Did Ben answer the question about coming along?", "sound is missing"),
        ({"overlap_heard": False}, "Does anyone interrupt?", "one channel"),
        ({}, "Does Ben laugh?", "missed"),
        ({}, "What happens at 5:00?", "ends at 0:30.4"),
        ({}, "Does Carl smile?", "Carl"),
        ({}, "Does P7 smile?", "P7"),
    ],
)
def test_unobserved_is_not_absent(options, question, reason):
    found = finding(Index(london(**options)), question)
    assert (found.answerable, found.verdict) == (False, None)
    assert reason in found.text


def test_a_partly_seen_face_gets_no_plain_no():
    found = finding(Index(london(faces={"Ana": {}, "Ben": {"hidden": [(10, 20)]}})), "Does Ben smile?")
    assert found.verdict is None
    assert "33%" in found.text


def test_unnamed_people_are_found_by_place_and_by_what_they_are_called():
    names = Index(london(edits=Edits(names={"P1": "P1", "P2": "P2"}))).names
    text, notes = names.resolved("Does Ben smile at the person on the left?")
    assert (text, len(notes)) == ("Does P2 smile at P1?", 2)


def test_a_users_own_kind_of_cue_can_be_asked_for():
    index = Index(conversation(LINES, events=[("hand_wave", "Ben", 3.0, 4.0)]))
    assert list(finding(index, "When is Ben's hand wave?").values) == [3.0]


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("at 1:02:03", Span(3721, 3725)),
        ("between 2 and 3 minutes", Span(120, 180)),
        ("from 0:10 to 0:20", Span(10, 20)),
        ("in the last five minutes", Span(3700, 4000)),
        ("in the second half", Span(2000, 4000)),
        ("before 90 s", Span(0, 90)),
        ("P2 and 3 others", None),
    ],
)
def test_named_times(text, span):
    assert named_span(text, 4000)[0] == span
