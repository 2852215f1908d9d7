"""One row for each person."""

from collections import Counter
from dataclasses import asdict, replace

import pandas as pd

from socialsig.interaction.delivery import Deliveries
from socialsig.interaction.measures import basics
from socialsig.interaction.measures.pairs import pair_table
from socialsig.interaction.people import gaze_observed
from socialsig.timeline import Person, Timeline

_FROM_PAIRS = (
    "smile_reciprocity smile_lag_s mutual_gaze_share pitch_entrainment loudness_entrainment rate_entrainment "
    "movement_synchrony smile_synchrony attentiveness positivity coordination"
)
_TYPES = basics.typed(
    ("str", "person id"),
    ("float64", "link_confidence heard_s seen_s talk_s talk_share"),
    ("Int64", "turns"),
    ("float64", "median_turn_s"),
    ("Int64", "words questions backchannels interruptions"),
    ("float64", "median_offset_ms pitch_hz pitch_range_st loudness_db articulation_rate hnr_db"),
    ("Int64", "smiles"),
    ("float64", "smile_share"),
    ("Int64", "nods head_shakes"),
    ("float64", "gaze_toward_share"),
    ("Int64", "unanswered_question delayed_answer unreturned_greeting unreturned_smile withheld_gaze"),
    ("Int64", "missing_backchannel absences"),
    ("float64", _FROM_PAIRS),
)


@basics.computed_once
def summary_table(timeline: Timeline) -> pd.DataFrame:
    pairs = pair_table(timeline).groupby("person")[_FROM_PAIRS.split()].mean().to_dict("index")
    deliveries = Deliveries(timeline)
    unlinked_voice = any(person.voices and not person.tracks for person in timeline.people)
    rows = []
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
        if timeline.heard(person.name) and (person.voices or not unlinked_voice):
            row |= asdict(replace(deliveries.of(person.name, timeline.span), emphasised=()))
            row |= _talk(timeline, person, counts)
        if timeline.seen(person.name):
            row |= _face(timeline, person, counts)
        rows.append(row | {str(name): mean for name, mean in pairs.get(person.name, {}).items()})
    return basics.table(rows, _TYPES)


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
    if timeline.observations.overlap_heard or timeline.seen(person.name):
        row["missing_backchannel"] = counts["missing_backchannel"]
    if timeline.observations.overlap_heard or counts["interruption"]:
        row["interruptions"] = counts["interruption"]
    if timeline.transcribed:
        row["words"] = sum(word.person == person.name for word in timeline.words)
        row["questions"] = sum(cue.label == "direct" for cue in timeline.cues("question", person.name))
        row |= {kind: counts[kind] for kind in ("unanswered_question", "delayed_answer", "unreturned_greeting")}
    return row


def _face(timeline: Timeline, person: Person, counts: Counter[str]) -> dict[str, object]:
    gaze = gaze_observed(timeline, person.name)
    return {
        "smiles": counts["smile"],
        "smile_share": basics.share(timeline.spans("smile", person.name), timeline.seen(person.name)),
        "nods": counts["nod"],
        "head_shakes": counts["head_shake"],
        "gaze_toward_share": basics.share(timeline.spans("gaze_toward", person.name), gaze),
        "unreturned_smile": counts["unreturned_smile"],
        "withheld_gaze": counts["withheld_gaze"] if gaze else None,
    }
