"""The routes by which the researcher draws a sample for the blind check, follows its coders and sees the agreement."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import APIRouter, Request, Response
from msgspec import Struct

from socialsig import agreement
from socialsig.agreement import judgments, samples, sampling
from socialsig.agreement.coverage import coverage, unjudged_kinds
from socialsig.agreement.judged import judged_in
from socialsig.agreement.questions import can_be_checked
from socialsig.agreement.samples import Sample
from socialsig.agreement.weighing import with_judgments
from socialsig.errors import ResultError, UsageError
from socialsig.report.rendering import fragment
from socialsig.results.record import read_kinds
from socialsig.review.context import Reviewed, json_response, parsed
from socialsig.review.folders import Review
from socialsig.study.cautions import some
from socialsig.study.reading import Result, Study, read_results
from socialsig.timeline import KINDS, CueKind

router = APIRouter()

_GROUP_OF_LANE = {
    "absence": "What did not happen",
    **dict.fromkeys(("smile", "gaze", "head", "face"), "Face and head"),
    "body": "Hands and body",
}


class Wanted(Struct):
    kinds: list[str]
    size: int


class Link(Struct):
    sample: str
    open: bool


@dataclass(frozen=True, kw_only=True)
class Listed:
    """A sample as the corpus page lists it."""

    sample: Sample
    link: str
    moments: int
    recordings: int
    coders: dict[str, int]
    """How many moments each has judged."""


def checks_html(review: Review, study: Study, request: Request) -> str:
    """The corpus page's section on the blind check."""
    return fragment(
        "checks.html",
        samples=_samples_html(review, request),
        groups=_kinds_to_offer(study),
        fewest=sampling.FEWEST_MOMENTS,
        most=sampling.MOST_MOMENTS,
    )


@router.get("/samples")
def listing(review: Reviewed, request: Request) -> Response:
    return json_response({"html": _samples_html(review, request)})


@router.post("/samples")
def draw(review: Reviewed, request: Request, wanted: Annotated[Wanted, parsed(Wanted)]) -> Response:
    study = read_results(review.root, review.folders().values())
    offered = {kind.name for kinds in _kinds_to_offer(study).values() for kind in kinds}
    if unknown := [kind for kind in wanted.kinds if kind not in offered]:
        raise UsageError(f"{unknown[0]!r} cannot be checked in these recordings. Choose from the list.")
    playable = [result for result in study.results if review.has_recording(result.folder, result.outline.media)]
    why = "the recording has moved, never existed, or still holds someone who was forgotten"
    if not playable:
        raise UsageError(f"There is nothing that a coder could play: {why}. Say where it is with --media.")
    sample = sampling.draw(review.root, [result.folder for result in playable], wanted.kinds, wanted.size)
    samples.open_link(review.root, sample.id, request.url.port or 0)
    left_out = {
        why: [result.name for result in study.results if result not in playable],
        "the result is damaged": [*study.unreadable],
        "the result is a copy of another": [copy.name for copy in study.copies],
    }
    notes = [f"Left out, as {reason}: {some(names)}." for reason, names in left_out.items() if names]
    return json_response({"html": _samples_html(review, request), "notes": notes})


@router.post("/link")
def link(review: Reviewed, request: Request, wanted: Annotated[Link, parsed(Link)]) -> Response:
    if wanted.open:
        samples.open_link(review.root, wanted.sample, request.url.port or 0)
    else:
        samples.close_link(review.root, wanted.sample)
    return listing(review, request)


@router.get("/agreement")
def figures(review: Reviewed) -> Response:
    folders = [*review.folders().values()]
    by_kind = judged_in(folders)
    html = fragment(
        "agreement.html",
        found=with_judgments(by_kind),
        whole=coverage([each for judged in by_kind.values() for each in judged]),
        covered={kind: coverage(judged) for kind, judged in by_kind.items()},
        unjudged=unjudged_kinds(folders, by_kind),
        recordings=len(folders),
        noun=_noun,
    )
    return json_response({"html": html})


@router.get("/settings")
def settings(review: Reviewed) -> Response:
    return json_response({"text": agreement.suggest_settings(review.root)[1]})


@router.get("/pairs")
def pairs(review: Reviewed) -> Response:
    return json_response(
        {"text": msgspec.json.Encoder().encode_lines(agreement.preference_pairs(review.root)).decode()}
    )


def _samples_html(review: Review, request: Request) -> str:
    """A damaged list of samples costs only this part of the page."""
    folders = [*review.folders().values()]
    try:
        listed, error = [_listed(sample, folders, request) for sample in samples.read_samples(review.root)], ""
    except ResultError as damage:
        listed, error = [], str(damage)
    older = sum(not each.sample for folder in folders for each in judgments.read(folder))
    return fragment("samples.html", listed=listed, older=older, error=error, noun=_noun)


def _listed(sample: Sample, folders: list[Path], request: Request) -> Listed:
    items = samples.items_of(sample, folders)
    return Listed(
        sample=sample,
        link=f"{request.base_url}check?token={sample.token}" if sample.token else "",
        moments=len(items),
        recordings=len({item.folder for item in items.values()}),
        coders={coder: len(places) for coder, places in judgments.progress(items).items()},
    )


def _kinds_to_offer(study: Study) -> dict[str, list[CueKind]]:
    """The kinds that a coder can judge, under headings. No timeline is derived for this, since that takes long."""
    kinds = {kind.name: kind for result in study.results for kind in _looked_for(result) if can_be_checked(kind)}
    groups: dict[str, list[CueKind]] = {}
    for kind in sorted(kinds.values(), key=lambda kind: kind.noun):
        heading = _GROUP_OF_LANE.get(kind.lane, "Talk and sound" if kind.audible else "Other")
        groups.setdefault(heading, []).append(kind)
    return dict(sorted(groups.items()))


def _looked_for(result: Result) -> Iterator[CueKind]:
    for kind in KINDS.values():
        stream = "body" if kind.bodily else "expression" if kind.channel == "expression" else "faces"
        if result.outline.media.has_audio if kind.audible else stream in result.streams:
            yield kind
    yield from read_kinds(result.folder)
    yield from (CueKind(each.kind, lane="absence") for each in result.outline.settings.expectations)


def _noun(kind: str) -> str:
    return KINDS[kind].noun if kind in KINDS else kind.replace("_", " ")
