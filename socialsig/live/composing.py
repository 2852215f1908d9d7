"""Turns a session's state into the window's view."""

import cv2

from socialsig import script
from socialsig.interaction.faces.interpreted import looks_like
from socialsig.live.session import Session
from socialsig.live.view import PICTURE_SIZE, SHOWN_SECONDS, FaceMark, Lane, Story, View
from socialsig.report import palette
from socialsig.timeline import Span, Timeline

_STILL_GOING = 0.4
_LINES = 12
_CAPTION_SECONDS = 8.0


def story(timeline: Timeline) -> Story:
    colours, now = palette.colours(timeline), timeline.media.duration
    shown = Span(max(0.0, now - SHOWN_SECONDS), now)
    lines = [line for line in script.lines(timeline) if line.start >= shown.start]
    # Talk still waiting for its words would flicker through the script.
    lines = [line for line in lines if line.end < now - 3 or "not transcribed" not in line.text][-_LINES:]
    speech, heard = timeline.spans("speech"), timeline.heard()
    listening = heard and heard[-1].end >= now - _STILL_GOING
    return Story(
        lines=[(colours.get(line.person) or _direction_colour(timeline, line), str(line)) for line in lines],
        lanes=[Lane(name, colour, _marks(timeline, name, shown)) for name, colour in colours.items()],
        kinds={name: kind for name, kind in timeline.kinds.items() if kind.colour},
        until=now,
        quiet_since=max(speech[-1].end if speech else 0.0, heard[-1].start) if listening else None,
    )


def view(session: Session, timeline: Timeline | None, told: Story, answer: str) -> View:
    time, sighting, speaking, said = session.time, session.latest, session.speaking, session.caption
    caption = " ".join(word.text for word in said) if said and time - said[-1].end < _CAPTION_SECONDS else ""
    if sighting is None:
        return View(time, None, [], speaking, told, answer, caption)
    height, width = sighting.frame.image.shape[:2]
    scale = min(PICTURE_SIZE[0] / width, PICTURE_SIZE[1] / height)
    image = cv2.resize(sighting.frame.image, (max(1, round(width * scale)), max(1, round(height * scale))))
    names = {track: person.name for person in (timeline.people if timeline else ()) for track in person.tracks}
    colours = palette.colours(timeline) if timeline else {}
    marks = []
    for track, face in sighting.faces.items():
        name, (x, y, box_width, box_height) = names.get(track, ""), face.box
        marks.append(
            FaceMark(
                box=(x * scale, y * scale, box_width * scale, box_height * scale),
                name=name,
                colour=colours.get(name, palette.MUTED),
                gaze=(face.gaze_yaw, face.gaze_pitch),
                smile=face.smile,
                doing=", ".join(
                    ["smiling"] * (face.smile >= 0.5) + (_doing(timeline, name) if timeline and name else [])
                ),
            )
        )
    return View(time, image, marks, speaking, told, answer, caption)


def _doing(timeline: Timeline, name: str) -> list[str]:
    now = Span(timeline.media.duration - _STILL_GOING, timeline.media.duration)
    # The smile comes from the latest frame, which is ahead of the timeline.
    kinds = (kind for kind in timeline.kinds.values() if kind.doing and not kind.audible and kind.name != "smile")
    looks = [looks_like(cue.label) for cue in timeline.cues("expression", name, now)]
    return [kind.doing for kind in kinds if timeline.cues(kind.name, name, now)] + looks


def _direction_colour(timeline: Timeline, line: script.Line) -> str:
    return palette.ABSENCE if any(cue and cue.is_absence for cue in map(timeline.cue, line.cue_ids)) else palette.MUTED


def _marks(timeline: Timeline, name: str, shown: Span) -> list[tuple[str, float, float]]:
    unobserved = (timeline.seen(name) if timeline.media.has_video else timeline.heard(name)).gaps(shown)
    marks = [("unobserved", span.start, span.end) for span in unobserved]
    kinds = ["speech", *(kind.name for kind in reversed(timeline.kinds.values()) if kind.colour)]
    marks += [(kind, cue.start, cue.end) for kind in kinds for cue in timeline.cues(kind, name, shown)]
    return marks + [("absence", cue.start, cue.end) for cue in timeline.cues(None, name, shown) if cue.is_absence]
