"""A new extraction numbers voices and tracks anew. Corrections must follow the people, or stop the rerun."""

from dataclasses import replace
from functools import reduce

import pytest

from socialsig.interaction import derive, editing
from socialsig.pipeline.carry_over import Misfit, carry_over
from socialsig.privacy import without
from socialsig.results import Record
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Edits, Span
from tests import builders

LINES = [
    ("a", 1.0, 4.0, "Did you find the house?"),
    ("b", 4.3, 9.0, "Yes, by the zeppelin hangar."),
    ("a", 6.0, 6.4, "Mm-hm."),
    ("c", 9.4, 12.0, "Is that far?"),
    ("c", 18.0, 20.0, "Never mind."),
]


def extraction(lines=LINES, *, faces="abc", later=0.0, keys=None, **options):
    """Unnamed observations. `keys` renames voices and tracks, as another extraction would."""
    moved = [(name, start + later, end + later, text) for name, start, end, text in lines]
    built = builders.observations(moved, faces={name: {} for name in faces}, duration=26.0, **options)
    keys = keys or {}
    return replace(
        built,
        names={},
        streams=tuple(stream for stream in built.streams if faces or stream != "faces"),
        speech=tuple(replace(item, voice=keys.get(item.voice, item.voice)) for item in built.speech),
        words=tuple(replace(item, voice=keys.get(item.voice, item.voice)) for item in built.words),
        faces=built.faces.assign(track=built.faces["track"].replace(keys)),
    )


RENUMBERED = {"voice1": "voice3", "voice2": "voice1", "voice3": "voice2", "face1": "face2", "face2": "face1"}


def linked():
    timeline = derive(extraction())
    for number in "123":
        timeline = editing.link(timeline, f"face{number}", f"P{number}")
    return editing.rename(timeline, {"P1": "Ana", "P2": "Ben"})


def rerun(timeline, new):
    record = Record(timeline.observations, timeline.edits, timeline.settings)
    return derive(*carry_over(record, new, timeline.settings))


def said(timeline, name):
    return " ".join(word.text for word in timeline.words if word.person == name)


def seats(timeline):
    return timeline.faces.groupby("person")["x"].median().to_dict()


@pytest.mark.slow
def test_names_and_links_follow_the_people():
    before = linked()
    after = rerun(before, extraction(later=0.04, keys=RENUMBERED))
    assert said(after, "Ben") == "Yes, by the zeppelin hangar." and said(after, "Ana").endswith("Mm-hm.")
    assert seats(after) == seats(before)
    assert [(person.id, person.name) for person in after.people] == [("P1", "Ana"), ("P2", "Ben"), ("P3", "P3")]


def test_a_name_stays_when_someone_now_speaks_first():
    before = derive(extraction(faces=""), Edits(names={"P1": "Ana"}))
    after = rerun(before, extraction([("d", 0.1, 0.6, "Right."), *LINES], faces=""))
    assert said(after, "Ana") == said(before, "Ana") and len(after.people) == 4


def test_a_role_follows_its_person_and_is_refused_where_they_are_now_mixed():
    before = editing.set_roles(derive(extraction(faces="")), {"P2": "guest"})
    after = rerun(before, extraction([("d", 0.1, 0.6, "Right."), *LINES], faces=""))
    assert [said(after, each.name) for each in after.people if after.role_of(each.name)] == [said(before, "P2")]
    with pytest.raises(Misfit, match="P2"):
        rerun(before, extraction(faces="", keys={"voice2": "voice1"}))


def test_a_voice_that_is_now_split_stays_one_person():
    before = editing.rename(derive(extraction(faces="")), {"P3": "Cy"})
    after = rerun(before, extraction([*LINES[:-1], ("d", *LINES[-1][1:])], faces=""))
    assert said(after, "Cy") == "Is that far? Never mind."


@pytest.mark.parametrize("by", ["transcript", "count"])
def test_a_voice_that_the_user_divides_is_not_joined_again_under_its_name(by):
    one = extraction([("a" if name == "c" else name, *line) for name, *line in LINES], faces="")
    new = replace(extraction(faces=""), names={"voice1": "A", "voice3": "C"} if by == "transcript" else {})
    settings = Settings(extraction=Extraction(speakers=3 if by == "count" else None))

    def again(named):
        before = editing.rename(derive(one), {named: "Jo"})
        return derive(*carry_over(Record(one, before.edits, before.settings), new, settings))

    assert len(again("P2").people) == 3 and "zeppelin" in said(again("P2"), "Jo")
    with pytest.raises(Misfit, match="voice1 of Jo"):
        again("P1")


def test_a_struck_out_cue_stays_out_though_its_time_moved():
    plain = derive(extraction(faces=""))
    (absence,) = plain.cues("unanswered_question")[:1]
    new = extraction(faces="", later=0.04, keys=RENUMBERED)
    assert derive(new).cues("unanswered_question") and not derive(new).cue(absence.id)
    after = rerun(reduce(editing.strike, plain.cues("unanswered_question"), plain), new)
    assert not after.cues("unanswered_question") and len(after.cues("question")) == len(plain.cues("question"))


@pytest.mark.slow
def test_corrected_words_stay_with_their_speaker():
    after = rerun(editing.reword(derive(extraction()), Span(4.3, 9.0), "P2", "Yes."), extraction(keys=RENUMBERED))
    assert said(after, "P2") == "Yes." and after.spans("speech", "P2")[0].start == 4.3


@pytest.mark.slow
def test_a_named_person_who_is_now_mixed_with_another_is_refused():
    with pytest.raises(Misfit, match="Ana|Ben"):  # noqa: RUF043
        rerun(linked(), extraction(keys={"voice2": "voice1"}))


def test_people_without_corrections_may_be_regrouped():
    before = editing.rename(derive(extraction(faces="")), {"P1": "Ana"})
    after = rerun(before, extraction(faces="", keys={"voice3": "voice2"}))
    assert len(after.people) == 2 and said(after, "Ana") == said(before, "Ana")


@pytest.mark.slow
def test_links_are_not_dropped_with_their_stream():
    with pytest.raises(Misfit, match="no longer extracted"):
        rerun(linked(), extraction(faces=""))


@pytest.mark.slow
@pytest.mark.parametrize(("later", "fits"), [(0.0, True), (2.0, False)])
def test_a_new_export_fits_only_if_it_keeps_the_times(later, fits):
    new = extraction(later=later)
    new = replace(new, media=replace(new.media, fingerprint="another"))
    if fits:
        assert rerun(linked(), new).person("Ben").voices == ("voice2",)
    else:
        with pytest.raises(Misfit, match="has changed"):
            rerun(linked(), new)


def forgetting(timeline, name):
    return without(timeline, timeline.person(name))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Ana", "Ben"])
def test_a_forgotten_person_stays_forgotten_and_those_who_overlap_them_stay(name):
    before = forgetting(linked(), name)
    after = rerun(before, extraction(later=0.04, keys=RENUMBERED))
    assert [(word.person, word.text) for word in after.words] == [(word.person, word.text) for word in before.words]
    assert seats(after) == seats(before) and after.observations.faces["track"].nunique() == 2
    assert len(after.observations.words) == len(before.observations.words)


def test_a_forgotten_persons_talk_is_erased_from_a_voice_that_swallowed_it():
    before = forgetting(derive(extraction(faces="")), "P2")
    after = rerun(before, extraction(faces="", keys={"voice2": "voice1", "voice3": "voice1"}))
    assert (
        " ".join(word.text for word in after.observations.words) == "Did you find the house? Is that far? Never mind."
    )
    assert not after.spans("speech").within(before.edits.forgotten[0].speech[0])


def test_faces_are_not_added_where_a_forgotten_persons_cannot_be_told():
    with pytest.raises(Misfit, match="fewer streams") as refusal:
        rerun(forgetting(derive(extraction(faces="")), "P2"), extraction())
    assert not refusal.value.only_corrections


def test_a_forgotten_persons_face_is_erased_where_it_is_known_by_their_voice():
    named = builders.observations(LINES, faces={name: {} for name in "abc"}, duration=26.0)
    after = rerun(forgetting(derive(extraction(faces="")), "P2"), named)
    assert set(after.observations.faces["track"]) == {"face1", "face3"} and "b" not in after.observations.names.values()


ONE_AT_A_TIME = [("a", 1.0, 12.0, "A long story."), ("b", 12.3, 14.0, "Goodness.")]
WITH_OVERLAP = [*ONE_AT_A_TIME, ("b", 3.0, 9.0, "I was at the hangar too.")]


def test_a_name_stays_with_a_voice_that_is_now_heard_under_anothers():
    before = editing.rename(derive(extraction(ONE_AT_A_TIME, faces="")), {"P2": "Ben"})
    assert said(rerun(before, extraction(WITH_OVERLAP, faces="")), "Ben") == "I was at the hangar too. Goodness."


@pytest.mark.parametrize(("person", "left"), [("P2", "A long story."), ("P1", "I was at the hangar too. Goodness.")])
def test_and_so_does_being_forgotten(person, left):
    after = rerun(forgetting(derive(extraction(ONE_AT_A_TIME, faces="")), person), extraction(WITH_OVERLAP, faces=""))
    assert " ".join(word.text for word in after.words) == left and len(after.observations.words) == len(after.words)


def test_the_pages_corrections_outlast_a_rerun():
    timeline = derive(extraction(faces=""))
    timeline = editing.add(editing.give(timeline, Span(18, 20), "P3", "Dee", new=True), "laugh", Span(13, 14), "P1")
    timeline = editing.reword(timeline, Span(6.0, 6.4), "P1", "Oh.")
    again = rerun(timeline, extraction(faces="", later=0.03, keys=RENUMBERED))
    assert [(cue.person, cue.text) for cue in again.cues("sentence")][2:] == [
        ("P1", "Oh."),
        ("P3", "Is that far?"),
        ("Dee", "Never mind."),
    ]
    assert [cue.person for cue in again.cues("speech")][-2:] == ["P3", "Dee"]
    assert [cue.person for cue in again.cues("laugh")] == ["P1"]
