"""One row for each person."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace

import pandas as pd

from socialsig.errors import UsageError
from socialsig.interaction.delivery import Deliveries
from socialsig.interaction.measures import basics
from socialsig.interaction.measures.pairs import pair_table
from socialsig.interaction.people import gaze_observed
from socialsig.timeline import CueKind, Person, Timeline

_FROM_PAIRS = (
    "smile_reciprocity smile_lag_s mutual_gaze_share pitch_entrainment loudness_entrainment rate_entrainment "
    "movement_synchrony smile_synchrony attentiveness positivity coordination"
)


def summary_types(kinds: Iterable[CueKind]) -> dict[str, str]:
    """The columns in their order, with one for each of `kinds` that is counted."""
    counted = [kind for kind in kinds if kind.column]
    return basics.typed(
        ("str", "person id"),
        ("float64", "link_confidence heard_s seen_s talk_s talk_share"),
        ("Int64", "turns"),
        ("float64", "median_turn_s"),
        ("Int64", "words questions backchannels interruptions"),
        ("float64", "median_offset_ms pitch_hz pitch_range_st loudness_db articulation_rate hnr_db"),
        ("Int64", "smiles"),
        ("float64", "smile_share"),
        *(("Int64", kind.column) for kind in counted if kind.lane != "absence"),
        ("float64", "gaze_toward_share"),
        *(("Int64", kind.column) for kind in counted if kind.lane == "absence"),
        ("Int64", "absences"),
        ("float64", _FROM_PAIRS),
    )


@basics.computed_once
def summary_table(timeline: Timeline) -> pd.DataFrame:
    pairs = pair_table(timeline).groupby("person")[_FROM_PAIRS.split()].mean().to_dict("index")
    deliveries = Deliveries(timeline)
    unlinked_voice = any(person.voices and not person.tracks for person in timeline.people)
    rows, counted = [], _counted(timeline)
    for person in timeline.people:
        cues = timeline.cues(person=person.name)
        counts = Counter(cue.kind for cue in cues)
        row: dict[str, object] = {
            "person": person.name,
            "id": person.id,
            "link_confidence": person.link_confidence,
            "heard_s": timeline.heard(person.name).duration,
            "seen_s": timeline.seen(person.name).duration,
            "absences": sum(cue.is_absence for cue in cues),
        }
        # A face with no voice is silent only if no unlinked voice could be theirs.
        heard = bool(timeline.heard(person.name) and (person.voices or not unlinked_voice))
        seen, gaze = timeline.seen(person.name), gaze_observed(timeline, person.name)
        observed = {"audio": heard, "words": heard and timeline.transcribed, "picture": timeline.seen()}
        observed |= {"face": seen, "gaze": seen and gaze}
        row |= {kind.column: counts[kind.name] for kind in counted if observed.get(kind.channel, heard or seen)}
        if heard:
            row |= asdict(replace(deliveries.of(person.name, timeline.span), emphasised=()))
            row |= _talk(timeline, person, counts)
        if seen:
            row["smile_share"] = basics.share(timeline.spans("smile", person.name), seen)
            row["gaze_toward_share"] = basics.share(timeline.spans("gaze_toward", person.name), gaze)
        rows.append(row | {str(name): mean for name, mean in pairs.get(person.name, {}).items()})
    return basics.table(rows, summary_types(counted))


def _counted(timeline: Timeline) -> list[CueKind]:
    counted = [kind for kind in timeline.kinds.values() if kind.column]
    for kind in counted:
        if kind.name != "smile" and kind.column in summary_types(other for other in counted if other != kind):
            raise UsageError(f"summary.csv already has a column {kind.column!r}. Give {kind.name} another.")
    return counted


def _talk(timeline: Timeline, person: Person, counts: Counter[str]) -> dict[str, object]:
    talk = {other.name: timeline.spans("speech", other.name).duration for other in timeline.people}
    row: dict[str, object] = {
        "talk_s": talk[person.name],
        "talk_share": basics.ratio(talk[person.name], sum(talk.values())),
        "turns": counts["turn"],
        "median_turn_s": basics.middle([turn.duration for turn in timeline.cues("turn", person.name)]),
        "backchannels": counts["backchannel"],
        "median_offset_ms": basics.middle([cue.value for cue in timeline.cues("floor_transfer", person.name)]),
    }
    if not (timeline.observations.overlap_heard or timeline.seen(person.name)):
        row["missing_backchannel"] = None
    if timeline.observations.overlap_heard or counts["interruption"]:
        row["interruptions"] = counts["interruption"]
    if timeline.transcribed:
        row["words"] = sum(word.person == person.name for word in timeline.words)
        row["questions"] = sum(cue.label == "direct" for cue in timeline.cues("question", person.name))
    return row
