"""Questions, backchannels, addressees and false absences on people's transcripts: python -m lab.validation acts

Each meeting that the weights are fitted on is derived with weights fitted on the other teams. The teams that are set
aside are derived with the weights in the package, and reported by themselves.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from lab.fitting.acts import examples, fit
from lab.validation import Row
from lab.validation.meetings import STYLES, Act, Meeting, meetings, team_of
from lab.validation.transcripts import transcribed
from socialsig.formats import read_transcript
from socialsig.interaction import derive, dialogue_acts
from socialsig.interaction.questions import expects_answer, question_chance
from socialsig.settings import AbsenceRules, Settings
from socialsig.timeline import Cue, Span, Timeline

_ANY_SILENCE = Settings(absences=replace(AbsenceRules(), silence_chance=1.0))


def rows(data: Path) -> Iterator[Row]:
    every = meetings(data)
    seen = {meeting.name: list(examples(meeting)) for meeting in every}
    without = {
        team: fit([each for name, own in seen.items() if team_of(name) != team for each in own])
        for team in set(map(team_of, seen))
    }
    yield from _meetings("each team left out", [(meeting, without[team_of(meeting.name)]) for meeting in every])
    yield from _meetings(
        "teams set aside", [(each, dialogue_acts.weights("en")) for each in meetings(data, set_aside=True)]
    )
    yield from _calls(data)


def _meetings(part: str, weighed: Sequence[tuple[Meeting, dialogue_acts.Weights]]) -> Iterator[Row]:
    fitted: dict[str, Counter[str]] = {}
    listed: dict[str, Counter[str]] = {}
    for meeting, weights in weighed:
        for style, rewritten in STYLES.items():
            observations = rewritten(meeting.observations)
            with _using(weights):
                _count(fitted, style, meeting, derive(observations))
            with _using({}):
                _count(listed, style, meeting, derive(observations, settings=_ANY_SILENCE))
    data = f"{len(weighed)} meetings, {part}"
    for name, counts in fitted.items():
        if "marked" in counts:
            yield Row(name, data, f"Word lists alone {_f1(listed[name])}", _f1(counts))
        else:
            yield Row(name, data, f"Word lists alone, silence_chance 1: {_listed(listed[name])}", _listed(counts))


@contextmanager
def _using(weights: dialogue_acts.Weights) -> Iterator[None]:
    """The chance of each sentence is remembered, and must not outlive the weights that gave it."""
    question_chance.cache_clear()
    with patch.object(dialogue_acts, "weights", return_value=weights):
        yield
    question_chance.cache_clear()


def _count(totals: dict[str, Counter[str]], style: str, meeting: Meeting, timeline: Timeline) -> None:
    def add(name: str, counts: Mapping[str, int]) -> None:
        totals.setdefault(f"{name}, {style}", Counter()).update(counts)

    questions, asked = timeline.cues("question"), meeting.of("question")
    add("Questions", _agreement(questions, asked))
    add("Backchannels", _agreement(timeline.cues("backchannel"), meeting.of("backchannel")))
    unanswered = [timeline.cue(cue.trigger) for cue in timeline.cues("unanswered_question")]
    linked = [act for act in asked if act.answered]
    wrong = sum(any(cue and act.matches(cue) for cue in unanswered) for act in linked)
    add("Unanswered questions", {"all": len(unanswered), "with a linked response": wrong, "linked": len(linked)})
    if style == "as written":
        direct = [cue for cue in questions if expects_answer(cue)]
        add("Direct questions alone", _agreement(direct, asked))
        add("Addressees", Counter(_addressees(direct, asked)))
        add("Prolonged silences", {"all": len(timeline.cues("prolonged_silence"))})


def _agreement(cues: Sequence[Cue], marked: Sequence[Act]) -> dict[str, int]:
    pairs = [(i, j) for i, cue in enumerate(cues) for j, act in enumerate(marked) if act.matches(cue)]
    # In time order, taking the first free partner pairs as many as can be paired.
    partners: dict[int, int] = {}
    for cue, act in pairs:
        if cue not in partners and act not in partners.values():
            partners[cue] = act
    right, found = len({i for i, _ in pairs}), len({j for _, j in pairs})
    return {"cues": len(cues), "right": right, "marked": len(marked), "found": found, "paired": len(partners)}


def _listed(counts: Counter[str]) -> str:
    return "; ".join(f"{name} {count}" for name, count in sorted(counts.items()))


def _f1(counts: Counter[str]) -> str:
    precision, recall = counts["right"] / counts["cues"], counts["found"] / counts["marked"]
    paired = 2 * counts["paired"] / (counts["cues"] + counts["marked"])
    score = 2 * precision * recall / (precision + recall)
    return (
        f"F1 {score:.3f} (precision {precision:.2f}, recall {recall:.2f} of {counts['marked']}; {paired:.3f} in pairs)"
    )


def _addressees(direct: Sequence[Cue], asked: Sequence[Act]) -> Iterator[str]:
    for cue in direct:
        if marked := [act.addressees for act in asked if act.matches(cue) and act.addressees]:
            verdict = "none" if not cue.target else "right" if marked[-1] == (cue.target,) else "wrong"
            yield f"to {'one' if len(marked[-1]) == 1 else 'several'}: {verdict}"


def _calls(data: Path) -> Iterator[Row]:
    """The calls' transcripts have no marks. `acts_calls.tsv` lists the lines that ask something, model-labelled."""
    lines = Path(__file__).with_name("acts_calls.tsv").read_text(encoding="utf-8").splitlines()[1:]
    asking = {(call, speaker, float(start)) for call, speaker, start in (line.split("\t") for line in lines)}
    totals = {"listed": Counter[str](), "fitted": Counter[str]()}
    for path in sorted((data / "service_calls").glob("*.transcript.csv")):
        said = (line for line in read_transcript(path).segments if (path.name[:16], line.speaker, line.start) in asking)
        marked = [Act("question", line.speaker, Span(line.start, line.end), (), False) for line in said]
        observations = transcribed(path)
        for name, weights in (("listed", {}), ("fitted", dialogue_acts.weights("en"))):
            with _using(weights):
                totals[name].update(_agreement(derive(observations).cues("question"), marked))
    measure = "Questions, without any marks"
    yield Row(measure, "service_calls", f"Word lists alone {_f1(totals['listed'])}", _f1(totals["fitted"]))
