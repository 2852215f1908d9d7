import pytest

from socialsig.errors import UsageError
from socialsig.interaction.turns import pace
from socialsig.settings import Settings, TurnRules
from tests.builders import conversation


def found(timeline, kind):
    return [(cue.person, cue.target, cue.value) for cue in timeline.cues(kind)]


def test_silences_are_divided_by_who_speaks_next_and_by_length():
    timeline = conversation(
        [
            ("Ana", 0, 2, "We went north."),
            ("Ana", 2.1, 3, "By train."),
            ("Ana", 3.5, 5, "It was cold."),
            ("Ben", 5.3, 7, "I can imagine that."),
            ("Ana", 8, 9, "It snowed."),
            ("Ben", 12, 13, "Let us eat."),
        ],
        duration=13.5,
    )
    assert found(timeline, "pause") == [("Ana", "", 500)]
    assert found(timeline, "gap") == [("Ben", "Ana", 300), ("Ana", "Ben", 1000)]
    assert [cue.label for cue in timeline.cues("gap")] == ["", "long"]
    assert found(timeline, "lapse") == [("Ben", "Ana", 3000)]
    assert [cue.value for cue in timeline.cues("floor_transfer")] == [300, 1000, 3000]
    assert timeline.cues("turn")[0].text == "We went north. By train. It was cold."


def test_a_long_silence_inside_a_sentence_is_a_pause():
    timeline = conversation([("Ana", 0, 2, "We went to"), ("Ana", 5, 6, "the coast.")], duration=6.5)
    assert found(timeline, "pause") == [("Ana", "", 3000)]
    assert not timeline.cues("lapse")


def test_a_hole_is_neither_a_silence_nor_a_floor_transfer():
    timeline = conversation(
        [("Ana", 0, 2, "Look at this."), ("Ben", 6, 7, "I like it.")], holes=[(2.5, 5.5)], duration=7
    )
    assert not [cue for kind in ("gap", "lapse", "pause", "floor_transfer") for cue in timeline.cues(kind)]


@pytest.mark.parametrize(("token", "turns"), [("Mm-hmm.", 1), ("Oh, wow.", 1), ("", 1), ("Stop there.", 3)])
def test_a_backchannel_does_not_take_the_floor(token, turns):
    timeline = conversation(
        [("Ana", 0, 3, "We set off early."), ("Ben", 3.1, 3.6, token), ("Ana", 3.7, 6, "It rained.")]
    )
    assert len(timeline.cues("turn")) == turns
    assert found(timeline, "backchannel") == ([("Ben", "Ana", None)] if turns == 1 else [])


def test_one_very_short_word_is_a_backchannel_however_it_was_written():
    timeline = conversation([("Ana", 0, 3, "We set off."), ("Ben", 3.1, 3.4, "Again,"), ("Ana", 3.7, 6, "It rained.")])
    assert found(timeline, "backchannel") == [("Ben", "Ana", None)]


def test_yeah_after_a_question_is_a_turn():
    timeline = conversation(
        [("Ana", 0, 2, "Did you see it?"), ("Ben", 2.2, 2.5, "Yeah."), ("Ana", 2.8, 4, "So did I.")]
    )
    assert [cue.person for cue in timeline.cues("turn")] == ["Ana", "Ben", "Ana"]


def test_a_laugh_without_words_is_no_turn():
    lines = [("Ana", 0, 3, "I lost the map."), ("Ben", 3.1, 4.2, ""), ("Ana", 4.3, 6, "And my boots.")]
    assert len(conversation(lines, events=[("laugh", "Ben", 3.1, 4.2)]).cues("turn")) == 1


@pytest.mark.parametrize(("text", "start", "interrupts"), [("I think that we", 2.3, True), ("I think so.", 2.8, False)])
def test_only_an_early_overlap_is_an_interruption(text, start, interrupts):
    timeline = conversation([("Ana", 0, 3, text), ("Ben", start, 6, "That is not how it went.")])
    overlap = round((3 - start) * 1000)
    assert found(timeline, "overlap") == [("Ben", "Ana", overlap)]
    assert found(timeline, "floor_transfer") == [("Ben", "Ana", -overlap)]
    assert bool(timeline.cues("interruption")) == interrupts


def test_on_mixed_audio_a_broken_word_shows_an_interruption():
    timeline = conversation([("Ana", 0, 3, "I think that we-"), ("Ben", 3, 6, "That is wrong.")], overlap_heard=False)
    assert found(timeline, "interruption") == [("Ben", "Ana", 0)]


def test_the_preset_and_the_recordings_own_gaps_move_what_counts_as_slow():
    lines = [(("Ana", "Ben")[turn % 2], 3.5 * turn, 3.5 * turn + 2, "That is so.") for turn in range(8)]

    def paced(lines, **rules):
        return pace(conversation(lines, settings=Settings(turns=TurnRules(**rules))))

    assert paced(lines[:2]).marked_delay == pytest.approx(0.7)
    assert paced(lines[:2], preset="video-call").marked_delay == pytest.approx(0.99)
    assert (paced(lines).marked_delay, paced(lines).lapse) == pytest.approx((2.0, 3.0))
    assert paced(lines, own_pace=False).lapse == 2.0


def test_an_unknown_preset_names_the_known_ones():
    with pytest.raises(UsageError, match="in-person, phone, video-call"):
        TurnRules(preset="radio")
