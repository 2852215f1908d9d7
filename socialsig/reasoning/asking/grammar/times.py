"""Times that a text names."""

import re

from socialsig.timeline import Span
from socialsig.timeline.clock import clock_seconds

CLOCK = re.compile(r"(?<![\w:.])\d+(?::\d\d){1,2}(?:\.\d+)?")

_SMALL_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
NUMBER_WORDS = {word: number for number, word in enumerate(_SMALL_NUMBERS.split(), 1)}
NUMBER_WORDS |= {"fifteen": 15, "twenty": 20, "thirty": 30}

_UNITS = {"s": 1, "m": 60, "h": 3600}
_NUMBER = rf"(?:\d+(?:\.\d+)?|{'|'.join(NUMBER_WORDS)})"
_UNIT = r"(?:s|secs?|seconds?|mins?|minutes?|h|hours?)\b"
_TIME = rf"(?:{CLOCK.pattern}|{_NUMBER}[ -]?{_UNIT}|(?:second|minute) \d+)"
_RANGE = re.compile(rf"\b(?:between|from) ({_TIME}|{_NUMBER}) ?(?:and|to|until|-) ?({_TIME})", re.IGNORECASE)
_EDGE = re.compile(
    rf"\b(first|opening|last|final|second(?= half)) ({_NUMBER} ?{_UNIT}|minute|hour|half)", re.IGNORECASE
)
_POINT = re.compile(rf"\b(at|around|near|before|until|after|since) (?:about |around |the )?({_TIME})(?: mark)?", re.I)
_END = re.compile(
    r"\b(?:at|near|towards?|in|by) the (?:very )?(start|beginning|outset|end)\b(?! of (?:the )?\w+ing)", re.I
)
# People name a moment loosely.
_AROUND = 2.0
_END_SHARE = 0.25


def seconds(text: str) -> float:
    """The length of "1:02.5", "90 s", "two minutes" or "minute"."""
    if CLOCK.fullmatch(text):
        return clock_seconds(text)
    number, unit = re.search(_NUMBER, text.lower()), re.search(rf"(?<![a-z]){_UNIT}", text.lower())
    amount = float(NUMBER_WORDS.get(number[0], number[0])) if number else 1.0
    return amount * _UNITS[unit[0][0] if unit else "s"]


def named_span(text: str, duration: float) -> tuple[Span | None, str]:
    """The stretch that `text` names, which may lie past `duration`, and the text without it."""
    if found := _RANGE.search(text):
        shared_unit = re.sub(_NUMBER, "", found[2]) if re.fullmatch(_NUMBER, found[1]) and ":" not in found[2] else ""
        span = Span(*sorted((seconds(found[1] + shared_unit), seconds(found[2]))))
    elif found := _EDGE.search(text):
        length = min(duration, duration / 2 if found[2].lower() == "half" else seconds(found[2]))
        span = Span(0, length) if found[1].lower() in ("first", "opening") else Span(duration - length, duration)
    elif found := _POINT.search(text):
        time, relation = seconds(found[2]), found[1].lower()
        if relation in ("before", "until"):
            span = Span(0, time)
        elif relation in ("after", "since"):
            span = Span(time, max(time, duration))
        else:
            span = Span(max(0.0, time - _AROUND), time + _AROUND)
    elif found := _END.search(text):
        length = min(60.0, _END_SHARE * duration)
        span = Span(duration - length, duration) if found[1].lower() == "end" else Span(0, length)
    elif found := CLOCK.search(text):
        span = Span(max(0.0, seconds(found[0]) - _AROUND), seconds(found[0]) + _AROUND)
    else:
        return None, text
    return span, text.replace(found[0], " ")
