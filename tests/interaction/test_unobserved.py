"""A count of zero means that something was looked for. What was not looked for is empty, and cannot be told."""

from dataclasses import replace

import msgspec
import pandas as pd
import pytest

from socialsig import corpus, results
from socialsig.errors import UsageError
from socialsig.reasoning.asking.facts import evaluate
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.retrieval import Index
from socialsig.settings import Expectation, Settings
from socialsig.timeline import Cue
from tests.builders import conversation, invitation

TALK = {
    "de": ("Guten Tag. Wo wohnen Sie?", "In der Altstadt."),
    "el": ("Πού μένετε;", "Στην παλιά πόλη."),
    "ja": ("どこに 住んで いますか。", "旧市街 です。"),
    "fr": ("ou habitez vous", "dans la vieille ville"),
    "en": ("Where do you live?", "In the old town."),
}


def talk(language, **options):
    question, answer = TALK[language]
    return conversation([("Ana", 1.0, 3.0, question), ("Ben", 3.3, 5.0, answer)], language=language, **options)


def summary(timeline):
    return results.tables(timeline)["summary"].set_index("person")


def asked(timeline, **query):
    return evaluate(Index(timeline), msgspec.convert(query, Query))


def test_no_interruption_on_mixed_audio_is_a_zero():
    assert summary(talk("en", overlap_heard=False))["interruptions"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("language", "empty"),
    [
        ("en", []),
        ("de", ["backchannels", "unreturned_greeting"]),
        *(
            (code, ["backchannels", "unreturned_greeting", "questions", "unanswered_question", "absences"])
            for code in ("el", "ja", "fr")
        ),
    ],
)
def test_what_a_language_does_not_show_is_empty(language, empty):
    columns = ["backchannels", "unreturned_greeting", "questions", "unanswered_question", "absences", "turns"]
    table = summary(talk(language))
    assert [column for column in columns if table[column].isna().any()] == empty


@pytest.mark.parametrize(
    ("language", "kind"),
    [("de", "greeting"), ("de", "greeting_back"), ("de", "backchannel"), ("el", "question"), ("ja", "answer")],
)
def test_and_cannot_be_told(language, kind):
    finding = asked(talk(language), kind=kind)
    assert not finding.answerable and f"not recognised in this language ({language})" in finding.text
    assert "Ana asks a question once" in asked(talk("de"), kind="question").text


def test_absences_without_sound_or_without_a_partners_face_are_empty():
    silent = conversation(faces={"Ana": {}, "Ben": {}})
    assert summary(silent)["absences"].isna().all() and summary(silent)["unreturned_smile"].tolist() == [0, 0]
    assert not asked(silent, kind="absence").answerable
    assert pd.isna(summary(talk("en", faces={"Ana": {}})).loc["Ana", "unreturned_smile"])


@pytest.mark.parametrize("kind", ["nod", "head_shake", "brow_raise"])
def test_a_kind_of_unknown_recall_is_not_detected_and_never_never(kind):
    finding = asked(invitation(), kind=kind, who=["Ben"])
    assert "none was detected" in finding.text and "never" not in finding.text and not finding.answerable


def test_compare_and_methods_say_that_too(tmp_path):
    results.save(invitation(), tmp_path / "talk")
    assert "none was detected" in " ".join(corpus.compare(tmp_path, "nods_per_min").notes)
    assert "none was detected" not in " ".join(corpus.compare(tmp_path, "turns").notes)
    assert "for nod, head beat, head shake" in corpus.methods(tmp_path)


THANKS = Expectation(kind="ignored", trigger="sentence", responses=("speech",), window=2.0, needs=("audio",))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"responses": ("speach",)}, "no kind of cue 'speach'. Did you mean 'speech'"),
        ({"trigger": "Question"}, "no kind of cue 'Question'. Did you mean 'question'"),
        ({"kind": "speech"}, "cannot be called 'speech'"),
    ],
)
def test_an_expectation_with_a_wrong_kind_is_refused_by_name(tmp_path, change, message):
    settings, folder = (
        Settings(expectations=(replace(THANKS, **change),)),
        results.save(invitation(), tmp_path / "talk"),
    )
    (tmp_path / "a.wav").touch()
    with pytest.raises(UsageError, match=message):
        results.load(folder, settings)
    with pytest.raises(UsageError, match=message):
        corpus.analyze(tmp_path / "a.wav", tmp_path / "out", settings)


@pytest.mark.parametrize("change", [{"responses": ("speach",)}, {"kind": "speech"}])
def test_one_that_was_stored_opens_and_changes_nothing(tmp_path, change):
    timeline = results.load(
        results.save(invitation(settings=Settings(expectations=(replace(THANKS, **change),))), tmp_path / "t")
    )
    assert timeline.all_cues == invitation().all_cues and "never looked for" in timeline.notes[-1]


def test_a_kind_that_the_user_marked_can_be_expected(tmp_path):
    folder = results.save(invitation().with_cues([Cue(kind="wave", person="Ben", start=2.6, end=3)]), tmp_path / "t")
    waved = results.load(folder, Settings(expectations=(replace(THANKS, responses=("wave",)),))).cues("ignored")
    assert waved and min(cue.start for cue in waved) > 3


def test_a_response_that_a_language_does_not_show_accuses_nobody():
    settings = Settings(expectations=(replace(THANKS, responses=("greeting",)),))
    assert talk("en", settings=settings).cues("ignored") and not talk("de", settings=settings).cues("ignored")
