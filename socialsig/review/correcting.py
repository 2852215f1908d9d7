"""The routes by which the page reads a result as it now is, and corrects it."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from socialsig.interaction.editing import addable
from socialsig.interaction.matching import owners_of
from socialsig.report.page import summary_html
from socialsig.report.payload import payload
from socialsig.review import doubts
from socialsig.review.context import Opened, json_response, parsed
from socialsig.review.corrections import Request
from socialsig.review.folders import OpenResult
from socialsig.review.likeness import offers
from socialsig.timeline import Timeline

router = APIRouter()

_Id = Annotated[str, Meta(min_length=1, max_length=64)]


class Asked(Struct):
    id: _Id
    told: Annotated[str, Meta(max_length=300)]
    """What the correction is called in the list of those to undo."""
    correction: Request


class Retraced(Struct):
    id: _Id


def workbench(result: OpenResult) -> dict[str, Any]:
    """All that the served page shows."""
    revision, state = result.revision(), result.desk.state()
    timeline, history = state.timeline, state.history
    steps = {"undo": history.done, "redo": history.undone}
    return payload(timeline, result.folder) | {
        "revision": revision,
        "doubts": doubts.doubts(timeline),
        "offers": [*offers(timeline)],
        "parts": [*_parts(timeline)],
        "addable": addable(timeline),
        **{name: {"id": own[-1].id, "told": own[-1].told} if own else None for name, own in steps.items()},
    }


@router.get("/timeline")
def timeline(result: Opened, known: str = "") -> Response:
    """Nothing where the page has the latest."""
    return Response(status_code=204) if known == result.revision() else json_response(workbench(result))


@router.get("/summary")
def summary(result: Opened) -> Response:
    return json_response(summary_html(result.timeline()))


@router.post("/correct")
def correct(result: Opened, asked: Annotated[Asked, parsed(Asked)]) -> Response:
    result.desk.correct(asked.id, asked.told, asked.correction)
    return json_response(workbench(result))


@router.post("/undo")
def undo(result: Opened, step: Annotated[Retraced, parsed(Retraced)]) -> Response:
    result.desk.retrace(step.id, back=True)
    return json_response(workbench(result))


@router.post("/redo")
def redo(result: Opened, step: Annotated[Retraced, parsed(Retraced)]) -> Response:
    result.desk.retrace(step.id, back=False)
    return json_response(workbench(result))


def _parts(timeline: Timeline) -> Iterator[dict[str, Any]]:
    """Each voice and face, with its person and a moment at which to hear or see it."""
    owners = owners_of(timeline.people)
    longest = {each.voice: each for each in sorted(timeline.observations.speech, key=lambda each: each.duration)}
    for voice in sorted(longest.keys() & owners.keys()):
        yield {"name": voice, "person": owners[voice], "start": longest[voice].start, "end": longest[voice].end}
    faces = timeline.observations.faces[["track", "time", "x", "y", "width", "height"]]
    for track, rows in faces.groupby("track", sort=False):
        _, time, *box = rows.iloc[len(rows) // 2]
        yield {"name": track, "person": owners.get(str(track), ""), "start": time, "end": time, "box": box}
