"""What a route is given, and how it answers."""

import re
from typing import Annotated, Any

import msgspec
from fastapi import Depends, HTTPException, Request, Response
from starlette.requests import HTTPConnection

from socialsig.errors import UsageError
from socialsig.report.rendering import render
from socialsig.review.folders import OpenResult, Review

_CODES = {400: "invalid", 401: "token", 403: "foreign", 404: "missing", 409: "conflict", 413: "large", 503: "unsaved"}
_HEADINGS = {401: "This link no longer works", 403: "This link does not open that", 404: "This is not here"}


async def _review(request: Request) -> Review:
    review: Review = request.app.state.review
    return review


Reviewed = Annotated[Review, Depends(_review)]


def opened(review: Reviewed, result: str = "") -> OpenResult:
    if found := review.open(result):
        return found
    if review.single and not result:
        raise HTTPException(404, f"{review.root} is no longer a result. Put it back, or review it where it is now.")
    raise HTTPException(
        404, f"{review.root} has no result {result!r}. It may have been removed or renamed. Choose one from the list."
    )


Opened = Annotated[OpenResult, Depends(opened)]


def parsed(kind: type) -> Any:
    """The dependency that gives a request's JSON body as `kind`."""

    async def read(request: Request) -> object:
        try:
            return msgspec.json.decode(await request.body(), type=kind)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"The request cannot be read: {error}.") from error

    return Depends(read)


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value, enc_hook=float), status, media_type="application/json")


def html_response(html: str, status: int = 200) -> Response:
    """The page's own policy is sent as a header too, where it can also forbid framing."""
    stated = re.search(r'http-equiv="Content-Security-Policy" content="([^"]*)"', html)
    policy = stated[1].replace("&#39;", "'") if stated else "default-src 'none'"
    headers = {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"}
    return Response(html.encode(errors="replace"), status, media_type="text/html", headers=headers)


def refusal(request: HTTPConnection, status: int, message: str, *, way_out: str = "") -> Response:
    """A page for a person who opened the address, and JSON for a script. `way_out` is the corpus page's address."""
    # A path can hold bytes that are no text.
    readable = message.encode(errors="replace").decode()
    if "text/html" in request.headers.get("accept", ""):
        heading = _HEADINGS.get(status, "This page cannot be shown")
        return html_response(
            render("refusal.html", styles=("base",), title=heading, message=readable, way_out=way_out), status
        )
    return json_response({"error": readable, "code": _CODES.get(status, "failed")}, status)
