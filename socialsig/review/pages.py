"""The pages, and the recording that each plays."""

import io

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from socialsig.report.index import index_html
from socialsig.report.page import page_html
from socialsig.review.checking import checks_html
from socialsig.review.context import Opened, Reviewed, html_response, opened
from socialsig.review.correcting import workbench
from socialsig.study import compare

router = APIRouter()


@router.api_route("/", methods=["GET", "HEAD"])
def page(review: Reviewed, request: Request, result: str = "") -> Response:
    if not (review.single or result):
        return corpus_page(review, request)
    found = opened(review, result)
    played, data = found.playback(), workbench(found)
    return html_response(page_html(found.timeline(), found.folder, played, data, served=review.served(result)))


@router.get("/study")
def corpus_page(review: Reviewed, request: Request) -> Response:
    """One result on its own has this page too, as a study of one."""
    html = index_html(
        review.root,
        address_of=lambda name: review.address("/", "" if review.single else name),
        checks=lambda study: checks_html(review, study, request),
    )
    return html_response(html)


@router.get("/figure")
def figure(review: Reviewed, measure: str, by: str) -> Response:
    """A comparison's figure as PDF."""
    compare(review.root, measure, by).plot().savefig(drawn := io.BytesIO(), format="pdf")
    return Response(drawn.getvalue(), media_type="application/pdf")


@router.api_route("/media", methods=["GET", "HEAD"])
def media(result: Opened) -> Response:
    played = result.playback()
    if not played.file:
        raise HTTPException(404, " ".join(played.warnings))
    return FileResponse(played.file)
