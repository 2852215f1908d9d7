"""Writes a result's review page."""

import logging
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from socialsig import results
from socialsig.errors import ResultError, UsageError
from socialsig.report import palette, playback
from socialsig.report.payload import payload
from socialsig.report.rendering import Served, fragment, inert_json, render
from socialsig.report.summary import summarise
from socialsig.results.gathered import indexes_above
from socialsig.results.record import read_edits
from socialsig.timeline import MediaFacts, Timeline

log = logging.getLogger(__name__)

PAGE, INDEX = "report.html", "index.html"
# In order: each uses only what those before it define.
_SCRIPTS = (
    *("helpers", "player", "faces", "model", "state", "search", "stage", "drawing", "timeline"),
    *("script", "cues", "selection", "answers", "controls"),
)
_SERVED_SCRIPTS = ("server", "saving", "editing", "people", "doubts", "asking")


def write(
    result: str | os.PathLike[str],
    *,
    media: str | os.PathLike[str] | None = None,
    play: bool = True,
    embed: bool = False,
    progress: playback.Progress | None = None,
    corpus: str | os.PathLike[str] | None = None,
) -> Path:
    """Write `report.html` in a result folder, and return its path.

    `media` is the recording, or a folder that holds it, if it has moved. With `play` false the page has no sound or
    picture. With `embed` it holds the recording inside it, and can be sent on its own. The page links to the index of
    `corpus`, or else to one that stands above it.

    >>> write("out/conversation", play=False).name
    'report.html'
    """
    if not play and (media or embed):
        raise UsageError("--no-media cannot be combined with --media or --embed.")
    folder = Path(result)
    timeline = results.load(folder)
    played = (
        playback.prepare(timeline, folder, Path(media) if media else None, progress) if play else playback.Playback()
    )
    index = "" if embed else _index_address(folder, Path(corpus) if corpus else None)
    html = page_html(timeline, folder, played, payload(timeline, folder), embed=embed, index=index)
    try:
        with results.changing(folder, since=timeline):
            results.write_output(folder / PAGE, html.encode(errors="replace"))
    except ResultError:
        if read_edits(folder).forgotten != timeline.edits.forgotten:
            playback.remove_copies(folder, keep=None)
        raise
    # A copy can be all that is left of a recording that has moved, so leaving the media out does not delete it.
    if played.file or timeline.edits.forgotten:
        playback.remove_copies(folder, keep=played.file)
    return folder / PAGE


def page_html(
    timeline: Timeline,
    folder: Path,
    played: playback.Playback,
    data: dict[str, Any],
    *,
    embed: bool = False,
    index: str = "",
    served: Served | None = None,
) -> str:
    warnings = [*played.warnings, *data["warnings"]]
    for warning in warnings:
        log.warning("%s: %s", folder, warning)
    return render(
        "page.html",
        styles=("base", "page", *(("workbench",) if served else ())),
        scripts=(*_SCRIPTS, *(_SERVED_SCRIPTS if served else ()), "start"),
        served=served,
        index=served.index if served else index,
        data=inert_json(data),
        embedded=playback.embedded(played.file) if played.file and embed else None,
        summary=summary_html(timeline),
        warnings=warnings,
        **_player(timeline.media, folder, playback.Playback() if embed else played, served),
    )


def summary_html(timeline: Timeline) -> str:
    name, colours = playback.file_name(timeline.media.path), palette.colours(timeline)
    return fragment("summary.html", timeline=timeline, summary=summarise(timeline), colours=colours, file_name=name)


def check_html() -> str:
    """The page of the blind check. It is the same for every study, and so can give nothing away."""
    return render(
        "check.html",
        styles=("base", "check"),
        scripts=("helpers", "server", "check"),
        served=Served(),
        title="Blind check",
    )


def _player(media: MediaFacts, folder: Path, played: playback.Playback, served: Served | None) -> dict[str, Any]:
    addresses = [] if not played.file else [served.media] if served else playback.addresses(played.file, folder)
    name = playback.file_name(media.path)
    return {"title": folder.resolve().name, "media": media, "file_name": name, "addresses": addresses}


def _index_address(folder: Path, corpus: Path | None) -> str:
    """The way from a result to the index of its corpus, if it has one."""
    index = corpus / INDEX if corpus else next(iter(indexes_above(folder)), None)
    return quote(Path(os.path.relpath(index.resolve(), folder.resolve())).as_posix()) if index else ""
