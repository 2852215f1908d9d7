"""Laughter, from the sounds that Whisper names while it transcribes."""

import re
from collections import defaultdict

from socialsig.extractors.processor import StreamProcessor
from socialsig.extractors.words import Sound
from socialsig.media.chunks import AudioBlock
from socialsig.timeline import Event, Findings, Spans

__all__ = ["LaughterProcessor"]

KIND = "possible_laugh"
"""Not "laugh": too many laughs in conversation are missed for the script or an absence to rest on these."""
_LAUGH = re.compile(r"laugh|chuckl|giggl|snicker|^ha\W*ha|^(risas?|rires?|risos|risate|lach\w+|skratt\w*)$|笑")
_BREATH_SECONDS = 0.5


class LaughterProcessor(StreamProcessor):
    """Follows a `WordProcessor`. A laugh has a voice where each person has a channel; on mixed audio it has none."""

    needs = (AudioBlock, Sound)

    def __init__(self) -> None:
        self._has_personal_channels = False
        self._laughs: dict[int, list[Sound]] = defaultdict(list)

    def process(self, chunk: AudioBlock | Sound) -> None:
        if isinstance(chunk, AudioBlock):
            self._has_personal_channels = len(chunk.samples) > 1
        elif _LAUGH.search(chunk.name):
            self._laughs[chunk.channel].append(chunk)

    def snapshot(self) -> Findings:
        events = [
            Event(
                kind=KIND,
                start=round(bout.start, 3),
                end=round(bout.end, 3),
                voice=f"voice{channel + 1}" if self._has_personal_channels else "",
                confidence=round(max(laugh.confidence for laugh in laughs if laugh.span.overlaps(bout)), 3),
            )
            for channel, laughs in self._laughs.items()
            for bout in Spans(laugh.span for laugh in laughs).bridged(_BREATH_SECONDS)
        ]
        return Findings(events=tuple(sorted(events, key=lambda event: event.start)))
