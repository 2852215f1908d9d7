"""Whom a question is put to."""

from functools import cached_property

from socialsig.interaction.acts.asking import has_question_order
from socialsig.interaction.lexicon import Lexicon, clauses, lexicon_of, plain
from socialsig.interaction.people import addressee, listeners
from socialsig.interaction.sentences import is_unpunctuated
from socialsig.timeline import Cue, Span, Timeline

_SUMMONS = 2.0
_RECENT, _LONGEST_LEAD_IN = 20.0, 6
_LEAST_WORDS, _OF_THE_OTHERS, _OF_ALL = 4, 0.8, 0.5


class Addressees:
    """Finds them in one timeline that has its sentences."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    def of(self, question: Cue) -> str:
        """The one who is named, looked at, or has just spoken. Empty where that is unknown or a whole group."""
        timeline, words = self._timeline, lexicon_of(self._timeline, question)
        others = listeners(timeline, question.person, question.span)
        if len(others) < 2:
            return "".join(others)
        if named := self._called(question, words).intersection(others):
            return named.pop() if len(named) == 1 else ""
        if words.matches("to_the_group", question.text):
            return ""
        return addressee(timeline, question.person, question.span) or self._followed_up(question, words)

    def _called(self, question: Cue, words: Lexicon) -> set[str]:
        """Those whose name stands apart in the question, or alone beside it: not "Did you see Ben?"."""
        beside = self._timeline.cues("sentence", question.person, question.span.padded(_SUMMONS))
        calls = {words.unopened(part) for part in (*clauses(question.text), *(cue.text for cue in beside))}
        first, _, rest = words.unopened(question.text).partition(" ")
        # Without its comma, a name shows only ahead of a whole question: "ben can you help".
        if words.matches("interrogative", rest) or (is_unpunctuated(question.text) and has_question_order(rest, words)):
            calls.add(first)
        return {owners[0] for call in calls if len(owners := self._owners.get(call, [])) == 1}

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        """Who goes by each name: the user's, whole or its first word, or one with which they introduce themselves."""
        names = [(plain(person.name), person.name) for person in self._timeline.people if person.name != person.id]
        names += [(name.partition(" ")[0], owner) for name, owner in names]
        for sentence in self._timeline.cues("sentence"):
            name = lexicon_of(self._timeline, sentence).captured("own_name", sentence.text)
            if name and (name.capitalize() in sentence.text or is_unpunctuated(sentence.text)):
                names.append((name, sentence.person))
        owners: dict[str, list[str]] = {}
        for name, owner in dict.fromkeys(names):
            if len(name) > 1:
                owners.setdefault(name, []).append(owner)
        return owners

    def _followed_up(self, question: Cue, words: Lexicon) -> str:
        """Who has had the floor, where the asker comes in with a question that is not about "me" or "us"."""
        recent = self._timeline.words_in(Span(question.start - _RECENT, question.start))
        said = [word.person for word in recent if not words.is_only("backchannels", word.text)]
        others = [person for person in said if person != question.person]
        if len(others) < _LEAST_WORDS or words.has("first_person", question.text):
            return ""
        last, theirs = others[-1], others.count(others[-1])
        had_the_floor = theirs >= _OF_THE_OTHERS * len(others) and theirs >= _OF_ALL * len(said)
        return last if had_the_floor and said[::-1].index(last) <= _LONGEST_LEAD_IN else ""
