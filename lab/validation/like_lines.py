"""How well the page's offers find a second speaker, where two were taken for one and three lines are corrected."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lab.validation import Row
from lab.validation.mixdowns import calls
from socialsig.extractors import Utterance
from socialsig.extractors.prosody import ProsodyProcessor
from socialsig.interaction import derive, editing
from socialsig.report.doubts import FEWEST_CORRECTIONS, offers
from socialsig.timeline import MediaFacts, Observations, ObservedWord, Span, Speech


def rows(data: Path) -> Iterator[Row]:
    counts: Counter[str] = Counter()
    for call in calls(data):
        lines = pd.read_csv(call.path.with_suffix(".transcript.csv"), keep_default_na=False).sort_values("start")
        lines = lines[~lines["text"].str.fullmatch(r"(\s*(\[.*?\]|<.*?>))*\s*")]
        spans = [Span(round(start, 3), round(end, 3)) for start, end in lines[["start", "end"]].to_numpy().tolist()]
        callers = [span for span, who in zip(spans, lines["speaker"], strict=True) if who == "caller"]
        prosody = ProsodyProcessor()
        prosody.process(Utterance(0, 0.0, call.sound()[0], tuple(spans)))
        observations = Observations(
            media=MediaFacts(path=call.path.name, duration=call.part.end, has_audio=True),
            audio=(call.part,),
            speech=tuple(Speech(start=span.start, end=span.end, voice="voice1") for span in spans),
            # Each line stands as one word, since only its time matters.
            words=tuple(ObservedWord(start=span.start, end=span.end, text="Line.", voice="voice1") for span in spans),
            voice=prosody.snapshot().voice.drop(columns="channel").assign(voice="voice1"),
        )
        timeline = derive(observations)
        for span in callers[:FEWEST_CORRECTIONS]:
            timeline = editing.give(timeline, span, "P1", "Caller", new=len(timeline.people) == 1)
        offered = {cue.span for offer in offers(timeline) for key in offer.cues if (cue := timeline.cue(key))}
        left = {*callers[FEWEST_CORRECTIONS:]}
        counts.update(offered=len(offered), right=len(offered & left), left=len(left), lines=len(spans) - 3, calls=1)
    where = f"{counts['calls']} service calls as one voice"
    yield Row(
        "Offered lines that are the caller's",
        where,
        f"{counts['left']} of {counts['lines']}",
        f"{counts['right']} of {counts['offered']}",
    )
    yield Row("The caller's other lines that are offered", where, "", f"{counts['right']} of {counts['left']}")
