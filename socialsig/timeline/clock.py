"""Times as people read them."""


def clock_seconds(time: str) -> float:
    """Seconds from "1:02.5" or "00:01:02,500"."""
    parts = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(part) * 60**place for place, part in enumerate(parts)), 3)


def clock(seconds: float) -> str:
    """A player's time to a tenth of a second: 0:08.1, 12:03.0 or 1:02:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"
