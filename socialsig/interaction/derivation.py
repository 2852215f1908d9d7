"""From observations, edits and settings to the timeline."""

from collections.abc import Iterator
from dataclasses import replace

from socialsig.interaction import bodies, faces, questions, sentences, turns
from socialsig.interaction.absences import absences
from socialsig.interaction.backchannels import backchannels
from socialsig.interaction.corrections.cues import with_found, with_triggers
from socialsig.interaction.doubts import doubts
from socialsig.interaction.expectations import obstacles
from socialsig.interaction.lexicon import lexicon
from socialsig.interaction.observability import language_limit
from socialsig.interaction.observed import with_observations
from socialsig.interaction.people import find_people
from socialsig.interaction.plugged import with_plugins
from socialsig.interaction.silences import silences
from socialsig.interaction.timing import ESTIMATED
from socialsig.settings import Settings
from socialsig.timeline import Edits, Observations, Timeline

# Each step reads the cues of those before it.
_CONVERSATION = (
    sentences.sentences,
    sentences.untranscribed,
    questions.questions,
    questions.greetings,
    backchannels,
    turns.turns,
    turns.overlaps,
    turns.floor_transfers,
    silences,
)


def derive(observations: Observations, edits: Edits | None = None, settings: Settings | None = None) -> Timeline:
    """People, turns, cues and absences. Pure and cheap: it needs neither the media nor a model."""
    edits, settings = edits or Edits(), settings or Settings()
    people = find_people(observations, edits, settings)
    timeline = with_observations(Timeline(observations=observations, edits=edits, settings=settings, people=people))
    if len(timeline.faces):
        timeline = replace(timeline, faces=faces.calibrated(timeline))
    timeline = with_found(timeline, faces.visibility(timeline))
    if len(timeline.faces):
        timeline = with_found(timeline, faces.behaviour(timeline))
        if observations.overlap_heard is False:
            timeline = with_found(timeline, faces.speech_from_lips(timeline))
    return with_conversation(with_found(timeline, bodies.behaviour(timeline)))


def with_conversation(timeline: Timeline) -> Timeline:
    """A timeline that has its words, speech and face cues, with everything that follows from them."""
    for step in _CONVERSATION:
        timeline = with_found(timeline, step(timeline))
    # Before the absences, so that a plug-in's cue can count as a response.
    timeline = with_plugins(replace(timeline, notes=timeline.observations.notes))
    timeline = with_triggers(with_found(timeline, absences(timeline)))
    return replace(timeline, notes=(*timeline.notes, *_notes(timeline)))


def _notes(timeline: Timeline) -> Iterator[str]:
    spoken = dict.fromkeys(word.language for word in timeline.words)
    if unlisted := ", ".join(language or "unknown" for language in spoken if not lexicon(language)):
        yield (
            f"There are no word lists for the language ({unlisted}), so greetings and backchannels are not counted, "
            + (
                "nor are questions."
                if language_limit(timeline, "question")
                else "and questions are found by their question mark alone."
            )
        )
    yield from doubts(timeline)
    transfers = timeline.cues("floor_transfer")
    if estimated := sum(cue.label == ESTIMATED for cue in transfers):
        yield (
            f"{estimated} of {len(transfers)} changes of speaker rest on imported or corrected times that were not "
            "measured in the sound. Their offsets are marked as estimated, and medians leave them out."
        )
    kinds = {cue.kind for cue in timeline.all_cues}
    for expected in timeline.settings.expectations:
        yield from (f"{expected.kind} was never looked for: {why}." for why in obstacles(timeline, expected))
        if expected.trigger not in kinds:
            yield f"{expected.kind} was never looked for: no cue is of the kind {expected.trigger!r}."
        for channel in sorted({*expected.channels} - {"audio", "face", "gaze"}):
            if (stream := "body" if channel == "hands" else channel) not in timeline.signals:
                yield f"{expected.kind} was never looked for: it needs a signal that --with {stream} would measure."
