import msgspec
import pytest
from hypothesis import given, strategies as st

from socialsig.reasoning.asking.facts import evaluate
from socialsig.reasoning.asking.facts.scope import scope_of
from socialsig.reasoning.asking.query import Query, cue_kinds, schema
from socialsig.reasoning.retrieval import Index
from socialsig.timeline import Span
from tests.builders import conversation, invitation
from tests.reasoning.scripted import LINES, london

FIELDS = schema(cue_kinds(london()))["properties"]


@pytest.fixture(scope="module")
def index():
    return Index(london())


def found(index, **fields):
    return evaluate(index, msgspec.convert(fields, Query))


@pytest.mark.models
@pytest.mark.parametrize(
    ("query", "told"),
    [
        ({"kind": "nod"}, "Ana nods once, at 0:10.3. As for any nod by Ben, none was detected."),
        ({"kind": "smile", "op": "count", "who": ["Ana"]}, "Ana smiles twice."),
        ({"kind": "smile", "op": "first"}, "The first smile is Ana's, at 0:01.0"),
        ({"kind": "smile", "op": "last", "who": ["Ana"]}, "at 0:25.0"),
        ({"kind": "smile", "who": ["Ben"], "after": "0:20"}, "Only after 0:20.0: Ben never smiles."),
        ({"kind": "smile", "op": "compare", "who": ["Ben"]}, "Ana smiles more often than Ben."),
        ({"kind": "nod", "who": ["Ana"], "while_speaking": "Ben"}, "Ana nods once"),
        ({"kind": "speech", "op": "compare"}, "Ana talks more than Ben."),
        ({"kind": "speech", "op": "first"}, "The first turn is Ana's, at 0:00.8"),
        ({"kind": "word", "op": "count", "words": ["good to see", "OKAY"]}, 'Ana says "good to see" or "OKAY" twice.'),
        ({"kind": "word", "who": ["Ben"], "words": ["London"]}, 'Ben never says "London".'),
        ({"kind": "question", "op": "count", "who": ["Ana"]}, "Ana asks a question twice."),
        ({"kind": "silence", "op": "longest"}, "lasts 4.1 s, from 0:16.3 to 0:20.4"),
        ({"kind": "silence", "over": 5}, "There is no silence of 5 s or more."),
        ({"kind": "answer"}, "Of Ana's 2 questions, 1 is answered and 1 is left unanswered."),
        ({"kind": "answer", "who": ["Ana"], "to": "Ben"}, "There is no question from Ben to Ana"),
        ({"kind": "answer", "at": "asks about the new job"}, "Ben answers Ana's question \"How is the new job"),
        ({"kind": "wait", "at": "asks about the new job"}, "Ben responds 0.3 s later"),
        ({"kind": "wait", "op": "compare"}, "typically responds after 0.3 s"),
        ({"kind": "smile_back", "who": ["Ben"], "op": "first"}, "Ben returns Ana's smile at 0:01.0"),
        ({"kind": "smile_back", "who": ["Ben"], "op": "last"}, "Ben does not return Ana's smile at 0:25.0"),
        ({"kind": "greeting_back", "who": ["Ben"]}, "Ben returns Ana's greeting"),
        ({"kind": "behaviour", "after": "never mind"}, "[0:22.5] Ben: Sorry."),
        ({"kind": "content", "op": "last"}, "tomorrow"),
    ],
    ids=str,
)
def test_what_a_query_finds(index, query, told):
    finding = found(index, **query)
    assert told in finding.text and finding.answerable


def test_words_in_a_row_are_each_counted():
    index = Index(conversation([("Ana", 1, 4, "Um, um, the umbrella, uh um.")]))
    assert "4 times" in found(index, kind="word", op="count", words=["um", "uh"]).text


def test_everything_that_did_not_happen_is_listed(index):
    assert {"unanswered_question", "unreturned_smile"} <= {cue.kind for cue in found(index, kind="absence").cues}


@pytest.mark.models
@pytest.mark.parametrize(
    ("options", "query", "reason"),
    [
        ({"faces": None, "events": ()}, {"kind": "smile"}, "no picture"),
        ({"faces": None, "events": ()}, {"kind": "face", "who": ["Ben"]}, "no picture"),
        ({"faces": {"Ana": {"smile": [(25, 28)]}, "Ben": {"hidden": [(24, 30)]}}}, {"kind": "smile_back"}, "of view"),
        ({"faces": {"Ana": {}, "Ben": {"hidden": [(0, 28)]}}}, {"kind": "nod", "who": ["Ben"]}, "out of view"),
        ({"holes": [(16.5, 20.0)]}, {"kind": "answer", "at": "will you come with me"}, "sound is missing"),
        ({}, {"kind": "laugh"}, "missed"),
        ({}, {"kind": "content", "at": "5:00"}, "ends at 0:30.4"),
    ],
    ids=str,
)
def test_unobserved_is_not_absent(options, query, reason):
    finding = found(Index(london(**options)), **query)
    assert not finding.answerable and reason in finding.text


@pytest.mark.parametrize(
    ("options", "kind", "caveat"),
    [
        ({"faces": {"Ana": {}, "Ben": {"hidden": [(10, 20)]}}}, "smile", "33%"),
        ({"overlap_heard": False}, "interruption", "one channel"),
    ],
)
def test_what_is_partly_observed_comes_with_a_caveat(options, kind, caveat):
    assert caveat in found(Index(london(**options)), kind=kind, who=["Ben"]).caveats[0]


def test_a_users_own_kind_of_cue_can_be_asked_for():
    timeline = conversation(LINES, events=[("hand_wave", "Ben", 3.0, 4.0)])
    assert "hand_wave" in [kind.name for kind in cue_kinds(timeline)]
    assert "Ben has a hand wave once, at 0:03.0" in found(Index(timeline), kind="hand_wave").text


@pytest.mark.models
@pytest.mark.parametrize(
    ("fields", "span"),
    [
        ({"at": "0:10"}, Span(7.5, 12.5)),
        ({"after": "-0:10"}, Span(20.35, 30.4)),
        ({"before": "50%"}, Span(0, 15.2)),
        ({"after": "10 s", "before": "0:20"}, Span(9.95, 20)),
        ({"before": "announces the move to London"}, Span(0, 11.6)),
    ],
    ids=str,
)
def test_named_times(index, fields, span):
    (named,) = scope_of(index, Query("content", **fields)).spans
    assert (named.start, named.end) == pytest.approx((span.start, span.end))


@pytest.mark.models
def test_a_phrase_that_fits_no_line_is_said_to_fit_none(index):
    assert "whole recording" in found(index, kind="nod", at="the zebra escapes").text


@pytest.mark.models
def test_a_moment_takes_in_the_reaction():
    assert scope_of(Index(invitation()), Query("nod", at="mentions London")).spans.mask([8.5])[0]


@pytest.mark.slow
@given(
    kind=st.sampled_from(FIELDS["kind"]["enum"]),
    op=st.sampled_from(FIELDS["op"]["enum"]),
    who=st.lists(st.sampled_from(["Ana", "Ben"]), max_size=2),
    to=st.sampled_from(["", "Ana", "Ben"]),
    words=st.lists(st.sampled_from(["hi", "?", "("]), max_size=2),
    when=st.dictionaries(
        st.sampled_from(["at", "after", "before"]), st.sampled_from(["0:00", "-9:00", "99:00", "100%", "London", "?"])
    ),
)
def test_any_query_is_computed_from_cues_of_the_timeline(index, kind, op, who, to, words, when):
    finding = found(index, kind=kind, op=op, who=who, to=to, words=words, **when)
    assert set(finding.cues) <= set(index.timeline.all_cues)
