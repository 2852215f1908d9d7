"""The quality table: one row for each recording, to be read before the others are trusted."""

from collections import defaultdict
from dataclasses import asdict
from statistics import fmean
from typing import Any

import msgspec

from socialsig.results.contents import checksum
from socialsig.results.record import Overview
from socialsig.timeline import Span, Spans


def quality_of(result: Overview) -> dict[str, Any]:
    spans: dict[tuple[str, str], list[Span]] = defaultdict(list)
    for cue in result.cues:
        spans[cue.kind, "" if cue.kind == "speech" else cue.person].append(cue.span)

    def share(kind: str, *people: str) -> float:
        covered = Spans(span for person in ("", *people) for span in spans[kind, person])
        return covered.coverage(Span(0.0, result.media.duration))

    streams = result.settings.extraction.streams
    heard, seen = 1 - share("unobserved_audio"), 1 - share("unobserved_video")
    faces = [1 - share("unobserved_video", person.name) for person in result.people if person.tracks]
    listened, looked = result.media.has_audio and "speech" in streams, result.media.has_video and "faces" in streams
    return {
        "file": result.media.path,
        "status": "ok" if result.media.complete else "partial",
        "duration_s": result.media.duration,
        "people": len(result.people),
        "speakers": sum(bool(person.voices) for person in result.people),
        "faces": len(faces),
        "words": len(result.words) if result.words or (listened and "words" in streams) else None,
        "unsure_speaker": round(fmean(word.speaker_unsure for word in result.words), 3) if result.words else None,
        "audio_coverage": round(heard, 3),
        "voice_coverage": round(share("speech"), 3) if listened else None,
        "video_coverage": round(seen, 3),
        "face_coverage": round(fmean(faces or [0.0]), 3) if looked else None,
        "clipping": None if result.media.clipping is None else round(result.media.clipping, 6),
        "language": result.language,
        "streams": " ".join(streams),
        "settings_id": "s" + checksum(msgspec.json.encode(asdict(result.settings)))[:7],
        **{f"{name}_s": seconds for name, seconds in (asdict(result.pace) if result.pace else {}).items()},
        "warnings": " ".join(result.notes),
    }
