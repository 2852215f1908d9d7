"""One row for each question that expects an answer."""

import pandas as pd

from socialsig.interaction.measures.basics import computed_once
from socialsig.interaction.measures.codebook import table
from socialsig.interaction.responses import Response, responses
from socialsig.timeline import Timeline


@computed_once
def response_table(timeline: Timeline) -> pd.DataFrame:
    """A row for each question that expects an answer, as in `responses.csv`."""
    return table("responses", map(_row, responses(timeline)))


def _row(found: Response) -> dict[str, object]:
    question, response = found.question, found.response
    return {
        "question_id": question.id,
        "start": question.start,
        "end": question.end,
        "asker": question.person,
        "text": question.text,
        "responder": found.responder,
        "response_start": found.start,
        "response_text": response.text if response and response.kind == "sentence" else "",
        "latency_ms": found.latency_ms,
        "outcome": found.outcome,
        "response_kind": {"speech": "untranscribed"}.get(response.kind, response.kind) if response else "",
        "estimated": None if found.latency_ms is None else found.estimated,
        "note": found.note,
    }
