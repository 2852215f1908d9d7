"""One row for each person."""

from collections import Counter
from dataclasses import asdict, replace

import pandas as pd

from socialsig.interaction.delivery import Deliveries
from socialsig.interaction.measures import basics
from socialsig.interaction.measures.codebook import table
from socialsig.interaction.measures.pairs import pair_table
from socialsig.interaction.observability import looked_for
from socialsig.interaction.timing import measured_transfers
from socialsig.timeline import Person, Timeline

_FROM_PAIRS = (
    "smile_reciprocity smile_lag_s mutual_gaze_share pitch_entrainment loudness_entrainment rate_entrainment "
    "movement_synchrony smile_synchrony attentiveness positivity coordination "
    "mirroring mutual_gaze_observed_s attentiveness_observed_s"
)


@basics.computed_once
def summary_table(timeline: Timeline) -> pd.DataFrame:
    """A row for each person, as in `summary.csv`."""
    pairs = pair_table(timeline).groupby("person")[_FROM_PAIRS.split()].mean().to_dict("index")
    deliveries = Deliveries(timeline)
    rows, counted = [], [kind for kind in timeline.kinds.values() if kind.column]
    for person in timeline.people:
        cues = timeline.cues(person=person.name)
        counts = Counter(cue.kind for cue in cues)
        row: dict[str, object] = {
            "person": person.name,
            "id": person.id,
            "link_confidence": person.link_confidence,
            "heard_s": timeline.heard(person.name).duration,
            "in_view_s": timeline.in_view(person.name).duration,
        }
        row |= {kind.column: counts[kind.name] for kind in counted if looked_for(timeline, kind.name, person.name)}
        # Most absences are of answers, so without those a total would not compare with other recordings'.
        if looked_for(timeline, "unanswered_question", person.name):
            row["absences"] = sum(cue.is_absence for cue in cues)
        for kind, channel, seconds in (("smile", "face", "seen_s"), ("gaze_toward", "gaze", "gaze_observed_s")):
            spans, observed = timeline.spans(kind, person.name), timeline.observed(channel, person.name)
            row[f"{kind}_share"], row[seconds] = basics.share(spans, observed, timeline.span)
        if "body" in timeline.signals:
            row["hands_observed_s"] = hands = timeline.observed("hands", person.name).duration
            if hands >= basics.least_observed(timeline.span):
                row["gesture_rate"] = 60 * counts["hand_gesture"] / hands
        if timeline.observed("audio", person.name):
            row |= asdict(replace(deliveries.of(person.name, timeline.span), emphasised=()))
            row |= _talk(timeline, person, counts)
        rows.append(row | {str(name): mean for name, mean in pairs.get(person.name, {}).items()})
    return table("summary", rows, counted)


def _talk(timeline: Timeline, person: Person, counts: Counter[str]) -> dict[str, object]:
    talk = {other.name: timeline.spans("speech", other.name).duration for other in timeline.people}
    row: dict[str, object] = {
        "talk_s": talk[person.name],
        "turns": counts["turn"],
        "median_turn_s": basics.middle([turn.duration for turn in timeline.cues("turn", person.name)]),
        "interruptions": counts["interruption"],
        "median_offset_ms": basics.middle([cue.value for cue in measured_transfers(timeline, person.name)]),
    }
    # Without someone who was forgotten, the others would seem to have done all the talking.
    if not timeline.edits.forgotten:
        row["talk_share"] = basics.ratio(talk[person.name], sum(talk.values()))
    if looked_for(timeline, "backchannel", person.name):
        row["backchannels"] = counts["backchannel"]
    if timeline.transcribed:
        row["words"] = sum(word.person == person.name for word in timeline.words)
    if looked_for(timeline, "question", person.name):
        row["questions"] = sum(cue.label == "direct" for cue in timeline.cues("question", person.name))
    return row
