"""The routes that a coder's link opens. Nothing that they send names a recording, or tells what the analysis found."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response
from msgspec import Struct

from socialsig.agreement import judgments
from socialsig.agreement.judgments import Verdict
from socialsig.agreement.moments import prompt_of
from socialsig.agreement.questions import IN_THE_BOX, SPEAKER, question_for
from socialsig.agreement.samples import Item, items_of
from socialsig.errors import MediaError
from socialsig.formats.tiers import clean
from socialsig.report.page import check_html
from socialsig.review import clips
from socialsig.review.context import Reviewed, html_response, json_response, parsed
from socialsig.review.folders import OpenResult, Review
from socialsig.textfiles import folded
from socialsig.timeline import Span, Timeline

router = APIRouter(prefix="/check")

CLOSED = "This link is incomplete, or has been closed. Ask the person who gave it to you for the current one."
_GONE = "This moment is no longer part of the check."
_LEAD_SECONDS = 2.0
_TAIL_SECONDS = 1.0
_VOICE_SECONDS = 5.0
_LONGEST_NAME = 100


class Pressed(Struct):
    coder: str
    place: int
    verdict: Verdict


@dataclass(frozen=True)
class Shown:
    """A moment of the sample, in its result as that is now."""

    item: Item
    result: OpenResult
    timeline: Timeline
    """The analysis without its corrections."""
    person: str
    """Their name in that analysis. Empty where the moment is about anyone."""

    @property
    def voice(self) -> Span | None:
        """The start of the person's longest speech. That is the same in all their moments, so it gives nothing away."""
        speech = self.timeline.cues("speech", self.person) if self.person else []
        longest = max(speech, key=lambda cue: cue.duration, default=None)
        return Span(longest.start, min(longest.end, longest.start + _VOICE_SECONDS)) if longest else None


def _items(review: Reviewed, token: str) -> dict[int, Item]:
    if sample := review.sample_opened_by(token):
        return items_of(sample, review.folders().values())
    raise HTTPException(401, CLOSED)


Items = Annotated[dict[int, Item], Depends(_items)]


def _shown(review: Reviewed, items: Items, place: int) -> Shown:
    if not ((item := items.get(place)) and (result := _result_of(review, item))):
        raise HTTPException(404, _GONE)
    timeline = result.analysis().timeline
    if (person := judgments.person_now(timeline, item.drawn)) is None:
        raise HTTPException(404, _GONE)
    return Shown(item, result, timeline, timeline.person(person).name if person else "")


Showing = Annotated[Shown, Depends(_shown)]


@router.api_route("", methods=["GET", "HEAD"])
def page() -> Response:
    return html_response(check_html())


@router.get("/moments")
def moments(items: Items, coder: str) -> Response:
    """The sample's places in order, each with whether this coder has judged it."""
    progress = {folded(name): places for name, places in judgments.progress(items).items()}
    judged = progress.get(folded(_named(coder)), set())
    return json_response([{"place": place, "judged": place in judged} for place in items])


@router.get("/question")
def question(shown: Showing) -> Response:
    """`marked` is the stretch to judge, in seconds of its clip."""
    timeline, moment = shown.timeline, shown.item.drawn.moment
    kind = shown.result.analysis().kinds.get(moment.kind) or timeline.kind(moment.kind)
    audible = timeline.kind(prompt_of(timeline, kind.name) or kind.name).audible
    has_face = bool(shown.person and len(timeline.face_signal(shown.person)))
    by_voice = shown.voice is not None and (audible or not has_face)
    who = IN_THE_BOX if has_face and not by_voice else SPEAKER
    asked = question_for(kind, who, timeline.settings.expectations)
    marked = [_LEAD_SECONDS, round(_LEAD_SECONDS + moment.duration, 1)]
    return json_response({"text": asked.text, "hint": asked.hint, "marked": marked, "voice": by_voice})


@router.get("/clip")
def clip(shown: Showing) -> Response:
    moment = shown.item.drawn.moment
    return _clip(shown, Span(moment.start - _LEAD_SECONDS, moment.end + _TAIL_SECONDS))


@router.get("/voice")
def voice(shown: Showing) -> Response:
    if not shown.voice:
        raise HTTPException(404, "There is no voice to play for this moment.")
    return _clip(shown, shown.voice)


@router.post("/judge")
def judge(items: Items, pressed: Annotated[Pressed, parsed(Pressed)]) -> Response:
    if pressed.place not in items:
        raise HTTPException(404, _GONE)
    judgments.add(items[pressed.place], _named(pressed.coder), pressed.verdict)
    return json_response({})


def _clip(shown: Shown, span: Span) -> Response:
    played, media = shown.result.playback(), shown.timeline.media
    if not played.file:
        raise MediaError(f"{shown.result.folder}: {' '.join(played.warnings)}")
    size = (media.width, media.height) if media.has_video and media.width and media.height else None
    face = shown.timeline.face_signal(shown.person).within(span) if shown.person else None
    return Response(clips.cut(played.file, span, duration=media.duration, size=size, face=face), media_type="video/mp4")


def _result_of(review: Review, item: Item) -> OpenResult | None:
    return next((review.open(name) for name, folder in review.folders().items() if folder == item.folder), None)


def _named(coder: str) -> str:
    if not 0 < len(clean(coder)) <= _LONGEST_NAME:
        raise HTTPException(400, f"Give your name or initials, in at most {_LONGEST_NAME} characters.")
    return clean(coder)
