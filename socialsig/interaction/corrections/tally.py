"""Counts what the corrections change in the machine's output as it is now. What was taken back does not count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from socialsig.interaction.corrections.cues import meant
from socialsig.interaction.corrections.talk import Talk
from socialsig.interaction.derivation import derive
from socialsig.timeline import Spans, Timeline, Word
from socialsig.timeline.edits import Add, Correction, Give, Reword, Strike

_CONTEXT_SECONDS = 0.5


def tally(timeline: Timeline) -> Counter[str]:
    """Words that were `reworded` or `given` away, stretches of `speech`, and cues `added`, `moved` or `struck`."""
    return _of_talk(timeline) + _of_cues(timeline)


def _of_talk(timeline: Timeline) -> Counter[str]:
    heard, corrected = Talk(timeline.observations, timeline.people, timeline.edits.added_cues), Talk.of(timeline)
    before, after, counts = heard.words(), corrected.words(), Counter[str]()
    stretches = Spans(each.span.padded(_CONTEXT_SECONDS) for each in timeline.edits.corrections if _is_of_talk(each))
    for stretch in stretches:
        old, new = ([word for word in words if word.span.middle in stretch] for words in (before, after))
        counts += _of_words(old, new)
        same_speech = all(
            heard.speech_of(person.id).within(stretch) == corrected.speech_of(person.id).within(stretch)
            for person in timeline.people
        )
        # Speech that only went along with its words is counted as those.
        counts["speech"] += not same_speech and _worded(old) == _worded(new)
    return counts


def _of_words(old: Sequence[Word], new: Sequence[Word]) -> Counter[str]:
    """Words that kept their text and time are paired first, so that a replaced word is not paired with one of them."""
    counts = Counter[str]()
    timed_old, timed_new = ([(word.span, word.text) for word in words] for words in (old, new))
    matcher = SequenceMatcher(None, timed_old, timed_new, autojunk=False)
    for _, first, last, new_first, new_last in matcher.get_opcodes():
        counts += _by_text(old[first:last], new[new_first:new_last])
    return counts


def _by_text(old: Sequence[Word], new: Sequence[Word]) -> Counter[str]:
    counts = Counter[str]()
    matcher = SequenceMatcher(None, [word.text for word in old], [word.text for word in new], autojunk=False)
    for change, first, last, new_first, new_last in matcher.get_opcodes():
        if change != "equal":
            counts["reworded"] += max(last - first, new_last - new_first)
        pairs = zip(old[first:last], new[new_first:new_last], strict=False)
        counts["given"] += sum(one.person != other.person for one, other in pairs)
    return counts


def _of_cues(timeline: Timeline) -> Counter[str]:
    """Each struck or moved cue is looked for in the timeline that has only the other corrections of talk."""
    corrections = timeline.edits.corrections
    edits = replace(timeline.edits, corrections=tuple(filter(_is_of_talk, corrections)))
    found = derive(timeline.observations, edits, timeline.settings)

    def hit_by(strike: Strike | None) -> set[str]:
        return {cue.id for cue in meant(found, found.cues(strike.kind, span=strike.span), strike)} if strike else set()

    of_cues = [each for each in corrections if not _is_of_talk(each)]
    struck = {cue_id for each in of_cues if isinstance(each, Strike) for cue_id in hit_by(each)}
    replaced = {cue_id for each in of_cues if isinstance(each, Add) for cue_id in hit_by(each.replaces)}
    standing = sum(cue.source == "corrected" and cue.kind != "speech" for cue in timeline.all_cues)
    standing -= sum(cue.source == "corrected" and cue.kind != "speech" for cue in timeline.edits.added_cues)
    moved = min(len(replaced), standing)
    return Counter(added=standing - moved, moved=moved, struck=len(struck | replaced) - moved)


def _is_of_talk(correction: Correction) -> bool:
    kind = (
        correction.cue.kind
        if isinstance(correction, Add)
        else correction.kind
        if isinstance(correction, Strike)
        else ""
    )
    return isinstance(correction, Give | Reword) or kind == "speech"


def _worded(words: Sequence[Word]) -> list[tuple[str, str]]:
    return [(word.person, word.text) for word in words]
