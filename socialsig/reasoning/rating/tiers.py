"""Stores ratings with a result: as a tier of interpreted cues, and as a table."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from socialsig.interaction import derive
from socialsig.reasoning.choices import ranked
from socialsig.reasoning.rating.answers import evasions
from socialsig.reasoning.rating.passages import Rating
from socialsig.timeline import Cue, Timeline

ANSWERS = "rating_answers"
_LONGEST_NAME = 48


def tier_name(labels: Sequence[str] | None) -> str:
    """The cue kind for these labels, in whatever order: `emotion` for the default ones, else `rating_tense_warm`."""
    if labels is None:
        return "emotion"
    ordered = sorted(" ".join(label.casefold().split()) for label in labels)
    name = "_".join(word for label in ordered for word in re.findall("[a-z0-9]+", label))
    if len(name) <= _LONGEST_NAME and name.split("_") == ordered:
        return f"rating_{name}"
    # The name has lost something, so a checksum keeps different sets of labels apart.
    return "_".join(
        filter(None, ["rating", name[:_LONGEST_NAME].strip("_"), f"{zlib.crc32(repr(ordered).encode()):08x}"])
    )


def with_tier(timeline: Timeline, kind: str, ratings: Sequence[Rating], model: str) -> Timeline:
    """The timeline with one interpreted cue for each rating, in place of those that `kind` had before."""
    kinds = (kind, "evaded_question") if kind == ANSWERS else (kind,)
    earlier = [cue for cue in timeline.edits.added_cues if cue.kind in kinds and cue.source == "interpreted"]
    kept = [cue for cue in timeline.edits.added_cues if cue not in earlier]
    added = [_cue(timeline, kind, rating, model) for rating in ratings] + evasions(timeline, ratings)
    return derive(timeline.observations, replace(timeline.edits, added_cues=(*kept, *added)), timeline.settings)


def _cue(timeline: Timeline, kind: str, rating: Rating, model: str) -> Cue:
    return Cue(
        kind=kind,
        start=rating.start,
        end=rating.end,
        person=timeline.person(rating.person).id if rating.person else "",
        confidence=rating.probabilities[rating.label],
        source="interpreted",
        trigger=rating.question_id,
        label=rating.label,
        text=f"Interpreted by {model}: {ranked(rating.probabilities)}.",
    )


def rating_table(timeline: Timeline, ratings: Sequence[Rating], model: str) -> pd.DataFrame:
    """One row for each rating. It holds ids and no names or words, so that it has nothing to erase or rename."""
    return pd.DataFrame(
        {
            "start": round(rating.start, 3),
            "end": round(rating.end, 3),
            "person_id": timeline.person(rating.person).id if rating.person else "",
            **({"question_id": rating.question_id, "evasion": round(rating.evasion, 4)} if rating.question_id else {}),
            "label": rating.label,
            **{f"p_{label}": round(share, 4) for label, share in rating.probabilities.items()},
            "source": "interpreted",
            "model": model,
        }
        for rating in ratings
    )
