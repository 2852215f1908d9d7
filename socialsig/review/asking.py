"""The routes by which the page asks a language model, and rates what it wrote."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import StreamingResponse
from msgspec import Meta, Struct

from socialsig import results
from socialsig.reasoning.asking.inquiry import check_question
from socialsig.results.drafts import Feedback, add_feedback, read_drafts, read_feedback
from socialsig.review.answerer import Asking, is_last
from socialsig.review.context import Opened, Reviewed, json_response, parsed
from socialsig.review.correcting import workbench

router = APIRouter()

_EVENT_PAUSE_SECONDS = 0.05


class Question(Struct, forbid_unknown_fields=True):
    question: Annotated[str, Meta(max_length=2000)]
    earlier: list[tuple[str, str]] = []
    """The questions and answers that a follow-up may refer to, oldest first."""


class Stop(Struct):
    id: str


class Opinion(Struct):
    """A change to the feedback on a draft. A field that is left out keeps its stored value."""

    draft: str
    rating: Literal["good", "bad", ""] | None = None
    rewrite: str | None = None


@router.post("/ask")
def ask(review: Reviewed, result: Opened, asked: Annotated[Question, parsed(Question)]) -> Response:
    check_question(asked.question, None)
    asking = Asking(result.folder, result.timeline(), asked.question, asked.earlier)
    if not review.answerer.start(asking):
        raise HTTPException(409, "Another question is being answered. Wait for it, or stop it.")
    return _events(asking)


@router.get("/asking")
def latest(review: Reviewed, result: Opened, known: str = "") -> Response:
    """The events of the latest question, unless the page has them, or they may hold someone since forgotten."""
    asking = review.answerer.latest(result.folder)
    if not asking or asking.id == known:
        return Response(status_code=204)
    if asking.ended and asking.timeline.edits.forgotten != result.timeline().edits.forgotten:
        return Response(status_code=204)
    return _events(asking)


@router.post("/stop")
def stop(review: Reviewed, result: Opened, stopped: Annotated[Stop, parsed(Stop)]) -> Response:
    asking = review.answerer.latest(result.folder)
    if asking and asking.id == stopped.id:
        asking.tell(error="The question was stopped.")
    return Response(status_code=204)


@router.post("/feedback")
def feedback(result: Opened, given: Annotated[Opinion, parsed(Opinion)]) -> Response:
    with results.changing(result.folder):
        if given.draft not in read_drafts(result.folder):
            raise HTTPException(409, "This answer is no longer in the result.")
        stored = read_feedback(result.folder).get(given.draft, Feedback(draft=given.draft))
        changes = {name: value for name, value in msgspec.structs.asdict(given).items() if value is not None}
        add_feedback(result.folder, replace(stored, **changes))
    return json_response(workbench(result))


def _events(asking: Asking) -> Response:
    """Lines of JSON: `id` and `question`, then `progress`, `draft` and `text` as they come, and `answer` or `error`."""

    async def lines() -> AsyncIterator[bytes]:
        sent = 0
        while True:
            events = asking.events[sent:]
            sent += len(events)
            if events:
                yield msgspec.json.Encoder(enc_hook=float).encode_lines(events)
                if is_last(events[-1]):
                    return
            await asyncio.sleep(_EVENT_PAUSE_SECONDS)

    return StreamingResponse(lines(), media_type="application/x-ndjson")
