"""What stays of answers and ratings when a person is forgotten: all that is not about them."""

import csv
import io
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from socialsig.results.drafts import ANSWERS, DRAFTS, FEEDBACK, read_drafts, read_feedback
from socialsig.results.logs import read_lines
from socialsig.timeline import Timeline


def files_kept(
    folder: Path, outputs: Collection[str], after: Timeline, is_about_them: Callable[[str], bool]
) -> dict[str, bytes]:
    """Those of the `outputs` that stay, with their new content. `after` is the timeline without the person."""

    def is_intact(evidence: dict[str, Any]) -> bool:
        cue = after.cue(str(evidence.get("id")))
        return cue is not None and cue.text == evidence.get("text")

    answers: list[dict[str, Any]] = []
    dropped: set[tuple[str, str]] = set()
    for entry in read_lines(folder / ANSWERS, dict):
        asked, shown = str(entry.get("question")), str(entry.get("answer"))
        text = " ".join([asked, shown, str(entry.get("as", "")), *entry.get("probabilities", ())])
        if is_about_them(text) or not all(map(is_intact, entry.get("evidence", ()))):
            dropped.add((asked, shown))
        else:
            answers.append(entry | {"queries": []})
    stored = read_drafts(folder)
    # A prompt holds the script, and so the person's words.
    drafts = {
        key: replace(draft, prompt=())
        for key, draft in stored.items()
        if (draft.asked, draft.shown) not in dropped
        and not is_about_them(f"{draft.asked} {draft.shown} {draft.written}")
    }
    feedback = [
        replace(
            each,
            draft=drafts[key].id if key in drafts else key,
            rewrite="" if is_about_them(each.rewrite) else each.rewrite,
        )
        for key, each in read_feedback(folder).items()
        if key in drafts or key not in stored
    ]
    logs: dict[str, Iterable[object]] = {ANSWERS: answers, DRAFTS: drafts.values(), FEEDBACK: feedback}
    files = {name: msgspec.json.Encoder().encode_lines(entries) for name, entries in logs.items()}
    for kind in {cue.kind for cue in after.all_cues if cue.source == "interpreted"}:
        if (name := f"ratings/{kind}.csv") in outputs:
            files[name] = _ratings_left(folder / name, after, kind)
    return {name: content for name, content in files.items() if content}


def _ratings_left(table: Path, timeline: Timeline, kind: str) -> bytes:
    """The rows whose cues are still on the timeline."""
    left = {(cue.start, timeline.person(cue.person).id if cue.person else "") for cue in timeline.cues(kind)}
    header, *rows = csv.reader(io.StringIO(table.read_text(encoding="utf-8"), newline=""))
    if not {"start", "person_id"} <= {*header}:
        return b""
    start, person = header.index("start"), header.index("person_id")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [header, *(row for row in rows if (float(row[start]), row[person]) in left)]
    )
    return text.getvalue().encode()
