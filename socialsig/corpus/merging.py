"""Measures one conversation that was recorded in several files."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from socialsig.corpus.cameras import Camera, Seen, see_all
from socialsig.corpus.microphones import Heard, Microphone, hear_all
from socialsig.corpus.naming import folded
from socialsig.corpus.recordings import Conversation, Part
from socialsig.errors import InputError
from socialsig.extractors.attribution import attribute
from socialsig.extractors.graph import combine, observations_of
from socialsig.formats import read_transcript
from socialsig.media import Recording
from socialsig.media.opening import check_time
from socialsig.media.recording import SILENT_PEAK
from socialsig.pipeline import Progress, watch
from socialsig.results.checkpoints import Checkpoint, Checkpoints
from socialsig.settings import Extraction
from socialsig.timeline import Findings, MediaFacts, MediaPart, Observations, Span, Spans, clock

_MOST_EMPTY = 3
"""How many times as long as its files a recording's breaks may be."""
_ALWAYS_EMPTY = 600.0
"""Seconds of breaks that any recording may have."""


def extract_parts(
    conversation: Conversation,
    extraction: Extraction,
    progress: Progress | None,
    checkpoints: Checkpoints | None = None,
) -> Observations:
    """The observations of all the files, on the clock from which their offsets count."""
    transcript = read_transcript(conversation.transcript) if conversation.transcript else None
    people = [person for person in dict.fromkeys(part.person for part in conversation.parts) if person]
    report = progress or (lambda stage, done, total: None)
    with ExitStack() as stack:
        recordings = {part: stack.enter_context(Recording(part.file)) for part in conversation.parts}
        lengths = {part: recording.declared_duration for part, recording in recordings.items()}
        if all(lengths.values()):
            _check_offsets({part: length or 0.0 for part, length in lengths.items()})
        watched = {
            part: _watch(recording, extraction, report, Checkpoint(checkpoints, f"picture {number}"))
            for number, (part, recording) in enumerate(recordings.items(), 1)
        }
        facts = {part: recording.facts for part, recording in recordings.items()}
        # Exports link to this file, so it should be on the conversation's clock and have a picture.
        main = min(facts, key=lambda part: (part.offset != 0, not facts[part].has_video, bool(part.person)))
        _check_offsets({part: own.duration for part, own in facts.items()})
        media = _together(facts, main)
        check_time(main.file, media.duration)

        filmed = sorted((part for part in facts if facts[part].has_video), key=lambda part: part != main)
        cameras = [Camera(part, facts[part].width or 0, recordings[part].picture, watched[part]) for part in filmed]
        seen, heard = see_all(cameras, people), Heard(Findings())
        microphones = [Microphone(part, recording.sound) for part, recording in recordings.items() if recording.sound]
        microphones.sort(key=lambda microphone: (microphone.sound.peak < SILENT_PEAK, facts[microphone.part].has_video))
        if microphones and "speech" in extraction.streams:
            whole = Span(0.0, media.duration)
            heard = hear_all(
                microphones,
                people,
                whole,
                extraction,
                transcript,
                lambda done: report("sound", done, whole.end),
                Checkpoint(checkpoints, "sound"),
                lambda: seen.findings.faces,
            )
        elif transcript:
            heard = Heard(attribute(transcript.merged(Findings(), extraction), speakers=extraction.speakers))
        notes = [f"{part.file.name}: {note}" for part, recording in recordings.items() for note in recording.notes]

    found = combine([seen.findings, heard.findings])
    observations = observations_of(
        found,
        media=_with_parts(media, facts, main, seen, heard),
        streams=extraction.streams,
        audio=tuple(heard.observed),
        video=tuple(seen.observed) if "faces" in extraction.streams else (),
        voice_holes=heard.holes,
    )
    written = transcript.named(observations).names if transcript else {}
    spelling = {folded(person): person for person in people}
    names = seen.names | heard.names | {voice: spelling.get(folded(name), name) for voice, name in written.items()}
    return replace(observations, names=names, notes=(*notes, *_clock_notes(conversation.parts, main), *found.notes))


def _watch(recording: Recording, extraction: Extraction, report: Progress, checkpoint: Checkpoint) -> Findings:
    total = recording.declared_duration
    return watch(recording, extraction, (), lambda stage, done: report(stage, done, total), checkpoint)


def _check_offsets(lengths: dict[Part, float]) -> None:
    """Offsets in milliseconds or as times of day would make hours of nothing, all of it written to disk."""
    for part, length in lengths.items():
        if part.offset + length <= 0:
            raise InputError(f"{part.file} ends before 0 s with its offset of {part.offset:g}. Give it in seconds.")
    recorded = Spans(span for part, length in lengths.items() for span in part.placed([Span(0.0, length)]))
    empty = recorded.gaps(Span(0.0, recorded[-1].end)) if recorded else recorded
    if empty.duration > max(_ALWAYS_EMPTY, _MOST_EMPTY * recorded.duration):
        widest = max(empty, key=lambda gap: gap.duration)
        late = min(lengths, key=lambda part: abs(part.offset - widest.end))
        raise InputError(
            f"{late.file} has an offset of {late.offset:g} s, which leaves {clock(widest.duration)} with no file "
            f"running beside {clock(recorded.duration)} of recording. Give offsets in seconds from the conversation's "
            "start, and make separate sessions separate recordings."
        )


def _together(facts: dict[Part, MediaFacts], main: Part) -> MediaFacts:
    filmed = next((own for own in (facts[main], *facts.values()) if own.has_video), facts[main])
    audible = [own for own in facts.values() if own.has_audio]
    layout = sorted(f"{own.fingerprint} {part.offset}" for part, own in facts.items())
    return replace(
        filmed,
        path=facts[main].path,
        duration=round(max(part.offset + own.duration for part, own in facts.items()), 3),
        has_audio=bool(audible),
        sample_rate=min((own.sample_rate for own in audible if own.sample_rate), default=None),
        channels=sum(own.channels or 0 for own in audible) or None,
        clipping=max((own.clipping or 0.0 for own in audible), default=None),
        complete=all(own.complete for own in facts.values()),
        fingerprint=hashlib.sha256(" ".join(layout).encode()).hexdigest()[:32],
    )


def _with_parts(media: MediaFacts, facts: dict[Part, MediaFacts], main: Part, seen: Seen, heard: Heard) -> MediaFacts:
    parts = tuple(
        MediaPart(
            path=own.path,
            fingerprint=own.fingerprint,
            offset=part.offset,
            person=part.person,
            left=seen.lefts.get(part),
            width=own.width,
            height=own.height,
            heard=part in heard.used or (own.has_audio and not heard.used),
        )
        for part, own in sorted(facts.items(), key=lambda item: item[0] != main)
    )
    width = max((left + (facts[part].width or 0) for part, left in seen.lefts.items()), default=None)
    height = max((facts[part].height or 0 for part in seen.lefts), default=None)
    return replace(media, parts=parts, width=width, height=height)


def _clock_notes(parts: Sequence[Part], main: Part) -> list[str]:
    notes = [
        f"The first {-part.offset:g} s of {part.file.name} lie before 0 s and were left out."
        for part in parts
        if part.offset < 0
    ]
    if main.offset:
        notes.append(f"No file has an offset of 0, so a player's time in {main.file.name} is off by {main.offset:g} s.")
    return notes
