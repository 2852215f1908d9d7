"""The moments most worth checking: absences first, then who speaks, the words, and the other cues."""

from collections.abc import Iterator
from dataclasses import dataclass

from socialsig.interaction.corrections.cues import checked
from socialsig.script.speech import Spoken, is_unsure
from socialsig.timeline import Cue, Timeline

_UNSURE_WORD, _UNSURE_CUE, _LONG_UNTRANSCRIBED = 0.4, 0.6, 1.0


@dataclass(frozen=True)
class Doubt:
    cue: str
    why: str
    checked: bool


def doubts(timeline: Timeline) -> list[Doubt]:
    """A checked cue stays in the list, also where checking it has removed the doubt."""
    found_right = checked(timeline)
    ranked = sorted(_doubtful(timeline), key=lambda item: (*item[:2], item[2].start))
    reasons = {cue.id: why for *_, cue, why in ranked}
    reasons |= dict.fromkeys(sorted(found_right - reasons.keys()), "")
    return [Doubt(cue_id, why, cue_id in found_right) for cue_id, why in reasons.items()]


def _doubtful(timeline: Timeline) -> Iterator[tuple[int, float, Cue, str]]:
    """Each with its group, and how sure the analysis is of it."""
    prompts = {cue.trigger for cue in timeline.all_cues}
    for cue in (cue for cue in timeline.all_cues if cue.source != "corrected"):
        kind = timeline.kind(cue.kind)
        if cue.is_absence:
            yield 0, cue.confidence, cue, "One missed word or nod would make this absence false."
        elif cue.kind == "sentence":
            words = timeline.words_in(cue.span, cue.person)
            if words and (is_unsure(timeline, Spoken((cue,))) or not cue.person):
                sure = sum(word.speaker_confidence for word in words) / len(words)
                yield 1, sure, cue, "The speaker is unsure."
            elif faint := [word for word in words if word.confidence < _UNSURE_WORD]:
                heard = ", ".join(f'"{word.text.strip(".,?!;:")}"' for word in faint[:3])
                yield 3, min(word.confidence for word in faint), cue, f"{heard} may be misheard."
        elif cue.kind == "untranscribed" and cue.duration >= _LONG_UNTRANSCRIBED:
            yield 3, 0.0, cue, "Someone speaks here, but no words were written."
        elif cue.id in prompts and not kind.routine:
            yield 2, cue.confidence, cue, "An absence rests on it."
        elif cue.confidence < _UNSURE_CUE and kind.weight >= 3 and not kind.routine and kind.lane != "unobserved":
            yield 4, cue.confidence, cue, "It is faint."
