"""The conversation rules follow the language of each sentence."""

from dataclasses import replace

from socialsig.interaction import derive, editing
from socialsig.results.folder import tables
from socialsig.timeline import Span
from tests.builders import observations


def bilingual(language, text):
    plain = observations([("Ana", 1, 3, "We can start now."), ("Ben", 4, 5, text)])
    words = tuple(replace(word, language=language if word.start >= 4 else "") for word in plain.words)
    return derive(replace(plain, words=words))


def test_a_greeting_in_a_second_language_is_found_and_its_words_keep_their_language():
    timeline = bilingual("es", "Buenos días.")
    assert [cue.person for cue in timeline.cues("greeting")] == ["Ben"]
    assert tables(timeline)["words"]["language"].tolist() == ["en"] * 4 + ["es"] * 2


def test_english_rules_do_not_judge_another_language_and_a_note_says_so():
    timeline = bilingual("sv", "Hi hi.")
    assert not timeline.cues("greeting")
    assert any("no word lists for the language (sv)" in note for note in timeline.notes)


def test_a_typed_word_takes_the_language_of_the_talk_that_it_corrects():
    timeline = editing.reword(bilingual("es", "Ola"), Span(1, 3), "P1", "Ready")
    timeline = editing.reword(timeline, Span(4, 5), "P2", "Hola amigo")
    assert [word.language for word in timeline.words] == ["en", "es", "es"]
