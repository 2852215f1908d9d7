import pytest

from socialsig.timeline import Span, Spans
from tests.builders import conversation
from tests.interaction.absences.conversations import absences, with_looks

TWO_TURNS = [("Ana", 0, 8, "The roses are out."), ("Ben", 8.3, 9.5, "That is good news."), ("Ana", 10, 15, "Come.")]


def gazing(away, hidden=()):
    timeline = conversation(TWO_TURNS, faces={"Ana": {}, "Ben": {"hidden": hidden}})
    return absences(with_looks(timeline, "Ben", "Ana", Spans(Span(*pair) for pair in away)))


def test_an_addressee_who_usually_looks_does_not():
    (cue,) = gazing([(10, 15)])
    assert (cue.kind, cue.person, cue.target, cue.label) == ("withheld_gaze", "Ben", "Ana", "gaze")
    assert (cue.start, cue.end) == (10, 15)


@pytest.mark.parametrize(
    ("away", "hidden"),
    [([(10, 13)], ()), ([(0, 15)], ()), ([(10, 15)], [(11, 13)]), ([(2, 15)], [(2, 8)])],
    ids=["looks back", "never looks", "hidden in the turn", "habit not seen"],
)
def test_gaze_that_is_not_withheld(away, hidden):
    assert gazing(away, hidden) == []


def telling(*responses, habit=(2, 4, 6), **options):
    lines = [("Ana", 0, 9, "We took the ferry."), ("Ben", 9.3, 11, "I never did."), ("Ana", 11.3, 26, "Then it sank.")]
    tokens = [("Ben", start, start + 0.3, "Yeah.") for start in (*habit, *responses)]
    return absences(conversation([*lines, *tokens], **options))


def test_a_long_telling_draws_nothing_from_someone_who_usually_responds():
    (cue,) = telling()
    assert (cue.kind, cue.person, cue.start, cue.end) == ("missing_backchannel", "Ben", 11.3, 26)
    assert cue.text.endswith("talk aloud.")


def test_one_response_of_any_kind_is_enough():
    assert telling(20) == []
    assert telling(faces={"Ana": {}, "Ben": {}}, events=[("nod", "Ben", 20, 21)]) == []


@pytest.mark.parametrize("options", [{"habit": (2,)}, {"holes": [(26.2, 26.6)]}, {"overlap_heard": False}])
def test_no_claim_without_a_habit_or_where_a_response_could_go_unheard(options):
    assert telling(**options) == []
