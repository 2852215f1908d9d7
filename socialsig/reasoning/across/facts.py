"""The typed query about a corpus, and the facts that it gives. Nothing here sees the question."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import msgspec

from socialsig.llm.protocol import Schema
from socialsig.reasoning.asking.facts.scope import REFUSAL
from socialsig.reasoning.english import content, counted, listed, quoted, spaced, stems, words_of
from socialsig.reasoning.rating import ANSWERS
from socialsig.reasoning.retrieval import Relevance
from socialsig.script.spoken import SILENCES
from socialsig.study import comparison as comparing
from socialsig.study.loading import PERSON, RECORDING, Result, Row, Study
from socialsig.study.statistics import DIFFERENCE, Estimate
from socialsig.timeline import KINDS, Cue, clock

_MOST_SHOWN_VALUES = 8


class CorpusQuery(msgspec.Struct, frozen=True, omit_defaults=True):
    """A typed query about a corpus. docs/questions.md explains the fields."""

    kind: str
    about: str = ""
    over: float = 0.0
    by: tuple[str, ...] = ()
    only: tuple[str, ...] = ()


def values_of(study: Study) -> dict[str, list[str]]:
    """Each column that can be compared by, with its values."""
    cells = [study.cells(result, person.name) for result in study.results for person in result.outline.people]
    columns = (*study.columns, PERSON, RECORDING)
    return {column: list(dict.fromkeys(row[column] for row in cells if column in row)) for column in columns}


def named_in(question: str, values: dict[str, list[str]]) -> dict[str, list[str]]:
    """The columns that a question names, by their heading or by values, each with those values."""
    words = {*words_of(question), *(word.removesuffix("s") for word in words_of(question))}
    named = {}
    for column, options in values.items():
        headed = set(words_of(column)) <= words
        # A value such as "a" or "2" could be any word of the question, unless it follows its heading.
        plain = [value for value in options if len(value) > 1 and content(value) and set(words_of(value)) <= words]
        found = [value for value in options if value in plain or spaced(f"{column} {value}") in spaced(question)]
        if found or headed:
            named[column] = found
    return named


def carried_over(query: CorpusQuery, earlier: dict[str, list[str]]) -> dict[str, list[str]]:
    """The columns and values of an earlier exchange that the query takes up. A next question may start afresh."""
    only = {value.casefold() for value in query.only}
    taken = {column: [value for value in values if value.casefold() in only] for column, values in earlier.items()}
    return {column: values for column, values in taken.items() if values or column in query.by}


def grounded(query: CorpusQuery, named: dict[str, list[str]]) -> CorpusQuery:
    """The query with the columns and values that the question names: a small model adds others, and omits these."""
    by = [column for column in query.by if column in named or column in (PERSON, RECORDING)]
    by += [column for column, values in named.items() if len(values) > 1 and column not in by]
    only = [value for values in named.values() for value in values]
    if query.kind in ("said", "cue"):  # In "the agent asks the caller", only the model can tell who speaks.
        only = [value for value in only if value.casefold() in map(str.casefold, query.only)]
    return msgspec.structs.replace(query, by=tuple(by), only=tuple(only))


def described(values: dict[str, list[str]]) -> str:
    def some(options: Sequence[str], most: int) -> str:
        return ", ".join(options[:most]) + (", ..." if len(options) > most else "")

    return "; ".join(
        f"{column} ({some(options, 1 if column in (PERSON, RECORDING) else _MOST_SHOWN_VALUES)})"
        for column, options in values.items()
    )


def schema(measures: Sequence[str], cues: Sequence[str], columns: Sequence[str], *, narrow: bool) -> Schema:
    """The JSON schema of a query. A `narrow` schema offers each kind only the fields that it has a use for."""
    text = {"type": "string", "minLength": 1, "maxLength": 80}
    over = {"type": "number", "minimum": 0, "maximum": 100_000}
    by = {"type": "array", "items": {"type": "string", "enum": list(columns)}, "minItems": 1, "maxItems": 2}

    def shape(kinds: Sequence[str], required: Sequence[str] = (), **fields: Schema) -> Schema:
        only = {"type": "array", "items": text, "minItems": 1, "maxItems": 3}
        properties = {"kind": {"type": "string", "enum": list(kinds)}, **fields, "only": only}
        return {
            "type": "object",
            "properties": properties,
            "required": ["kind", *required],
            "additionalProperties": False,
        }

    if not narrow:
        return shape(["said", "cue", "recordings", *measures], about=text, over=over, by=by)
    shapes = [shape(["said"], ["about"], about=text), shape(["cue"], ["about"], about={"enum": list(cues)}, over=over)]
    return {"anyOf": [*shapes, shape(["recordings", *measures], by=by)]}


# The part of a corpus that a query keeps to, and what is found in it.


@dataclass(frozen=True)
class Found:
    """A cue with the result that it is from."""

    result: Result
    cue: Cue

    @property
    def where(self) -> str:
        return f"{self.result.name} at {clock(self.cue.start)}"


@dataclass(frozen=True)
class CorpusFinding:
    text: str
    evidence: Sequence[Found] = ()
    notes: Sequence[str] = ()
    answerable: bool = True


@dataclass(frozen=True)
class Selection:
    study: Study
    kept: Mapping[str, Sequence[str]]
    """The values that are allowed, by their column."""

    def holds(self, result: Result, person: str) -> bool:
        cells = self.study.cells(result, person)
        return all(cells.get(column) in values for column, values in self.kept.items())

    def cues(self, kinds: Sequence[str], results: Iterable[Result] = ()) -> list[Found]:
        rows = ((result, row) for result in results or self.study.results for row in result.rows("cues"))
        return [Found(each, _cue(row)) for each, row in rows if row["kind"] in kinds and self.holds(each, row[PERSON])]


def _selected(study: Study, values: Mapping[str, Sequence[str]], only: Sequence[str]) -> Selection:
    """The selection of those `values` that `only` names. "Agents" names the role agent."""
    kept: dict[str, list[str]] = defaultdict(list)
    every = [(column, value) for column, options in values.items() for value in options]
    for wanted in map(str.casefold, only):
        forms, roots = (wanted, wanted.removesuffix("s")), stems(wanted)
        same = [(column, value) for column, value in every if value.casefold() in forms]
        alike = [
            (column, value) for column, value in every if column in study.columns and roots and roots == stems(value)
        ]
        for column, value in (same or alike)[:1]:
            kept[column].append(value)
    return Selection(study, dict(kept))


def _refused(reason: str) -> CorpusFinding:
    return CorpusFinding(f"{REFUSAL}: {reason}.", answerable=False)


def _with_design(result: Result) -> str:
    design = ", ".join(result.outline.design.values())
    return f"{result.name} ({design})" if design else result.name


def _cue(row: Row) -> Cue:
    return Cue(
        id=row["id"],
        kind=row["kind"],
        person=row[PERSON],
        target=row["target"],
        start=float(row["start"]),
        end=float(row["end"]),
        confidence=float(row["confidence"]),
        trigger=row["trigger"],
        text=row["text"],
        label=row["label"],
    )


# A measure between groups of a corpus, in words that a model can repeat.

Points = Mapping[str, float]
"""A value for each recording."""

_MOST_COMPARED_GROUPS = 6
_SHOWN_BY = {"latency_ms": "floor_transfer", "median_offset_ms": "floor_transfer", "pause_ms": "pause"}
_DIRECTIONS = (
    dict.fromkeys(("latency_ms", "median_offset_ms"), ("slowest to respond", "quickest"))
    | dict.fromkeys(("articulation_rate", "speech_rate"), ("fastest speaker", "slowest"))
    | dict.fromkeys(("duration_s", "pause_ms", "median_turn_s", "turn_words"), ("longest", "shortest"))
    | dict.fromkeys(("talk_s", "talk_share", "words"), ("one that talks most", "one that talks least"))
)


def _compared(selection: Selection, measure: str, by: Sequence[str]) -> CorpusFinding:
    """A measure between groups of a corpus, in words that a model can repeat."""
    # Two values of one column are what is to be compared.
    by = list(dict.fromkeys([*by, *(column for column, values in selection.kept.items() if len(values) > 1)]))
    by = by or list(selection.kept)
    kept = selection.kept
    columns = list(dict.fromkeys([*(by or [RECORDING]), *kept]))
    comparison = comparing.compared(selection.study, measure, columns)
    groups = [(dict(zip(columns, group, strict=True)), points) for group, points in comparison.groups.items() if points]
    groups = [(cells, points) for cells, points in groups if all(cells[column] in kept[column] for column in kept)]
    if not groups:
        return _refused(f"{measure} was not measured there")
    groups.sort(key=lambda group: -fmean(group[1].values()))
    shown = groups if len(groups) <= _MOST_COMPARED_GROUPS else [*groups[:3], *groups[-2:]]
    labels = [_label(selection, cells, by) for cells, _ in shown]
    means = [_amount(fmean(points.values()), comparison.unit) for _, points in shown]
    more, less = _DIRECTIONS.get(measure, ("highest", "lowest"))
    text = f"{comparison.meaning.partition('. ')[0]}."
    difference, is_clear = "", True
    if len(groups) == 2:
        estimate = comparison.grouped.estimate([tuple(cells.values()) for cells, _ in groups], DIFFERENCE)
        difference, is_clear = _difference(estimate, comparison.unit)
    if len(groups) > 1:
        ranking = f"the {more} is {labels[0]}, and the {less} is {labels[-1]}."
        text += f" On average {ranking}" if is_clear else f" There is no clear difference, though on average {ranking}"
    text += f" Means: {'; '.join(map(' '.join, zip(labels, means, strict=True)))}."
    if not by or RECORDING in by:
        overall = fmean(value for _, points in groups for value in points.values())
        text += f" Over all recordings: {_amount(overall, comparison.unit)}."
    if len(groups) == 2:
        text += difference + _exceptions(groups[0][1], groups[1][1], labels, comparison.unit)
    evidence = [each for cells, points in shown for each in _example(selection, measure, cells, points)]
    return CorpusFinding(text, evidence, comparison.notes)


def _label(selection: Selection, cells: Mapping[str, str], by: Sequence[str]) -> str:
    names = {result.name: _with_design(result) for result in selection.study.results}
    return " ".join(names[cells[column]] if column == RECORDING else cells[column] for column in by or [RECORDING])


def _difference(found: Estimate, unit: str) -> tuple[str, bool]:
    """A difference in words, and whether chance is ruled out or cannot be judged."""
    if math.isnan(found.low):
        return "", True
    difference, low, high = (_amount(value, unit) for value in (found.value, found.low, found.high))
    return f" They differ by {difference} (95 % interval {low} to {high}).", found.low > 0


def _exceptions(higher: Points, lower: Points, labels: Sequence[str], unit: str) -> str:
    """A sentence on the recordings that hold both groups, and in which the difference is the other way round."""
    both = higher.keys() & lower.keys()
    turned = sorted((name for name in both if lower[name] > higher[name]), key=lambda name: higher[name] - lower[name])
    if not turned:
        return " It is so in every recording." if both else ""
    name = turned[0]
    amounts = f"{labels[1]} {_amount(lower[name], unit)}, {labels[0]} {_amount(higher[name], unit)}"
    return f" It is the other way round in {len(turned)} of {len(both)} recordings, most of all in {name}: {amounts}."


def _example(selection: Selection, measure: str, cells: Mapping[str, str], points: Points) -> list[Found]:
    """A middling cue from the group's middling recording."""
    name = sorted(points, key=points.__getitem__)[len(points) // 2]
    counted = measure.removesuffix("_per_min")
    kinds = (kind.name for kind in KINDS.values() if counted in (kind.column, f"{kind.name}s"))
    group = Selection(selection.study, {column: [value] for column, value in cells.items()})
    results = [result for result in selection.study.results if result.name == name]
    found = sorted(group.cues([_SHOWN_BY.get(measure) or next(kinds, "turn")], results), key=lambda f: f.cue.duration)
    return found[len(found) // 2 :][:1]


def _amount(value: float, unit: str) -> str:
    if unit == "ms":
        return f"{value / 1000:.2f} s"
    return f"{value:.0%}" if unit == "0 to 1" else f"{value:.1f} {unit}".removesuffix(" count")


# The facts of a query, computed from the results' tables.

SILENCE = "silence"
_COUNTED_AS = {"question": "questions", "backchannel": "backchannels", "greeting": "unreturned_greeting"}
"""A column of the summary that is empty wherever the kind was not looked for."""
_MOST_GROUPS = 8
_MOST_LINES = 4
_MOST_EMBEDDED_SENTENCES = 3000
_SAME_RELEVANCE = 0.75  # A line with this `Relevance` says what was asked for.
_MIN_RELEVANCE = 0.4
_RELEVANCE_MARGIN = 0.25  # Lines that are this close to the best are shown too.


class Evaluator:
    def __init__(self, study: Study) -> None:
        self._study, self._relevance = study, Relevance()
        self.values = values_of(study)

    def evaluate(self, query: CorpusQuery) -> CorpusFinding:
        selection = _selected(self._study, self.values, query.only)
        if query.about == SILENCE:  # It is nobody's own.
            personal = self._study.personal_columns
            shared = {column: values for column, values in selection.kept.items() if column not in personal}
            selection = Selection(self._study, shared)
        if query.kind == "said":
            finding = _said(selection, query.about, self._relevance)
        elif query.kind == "cue":
            finding = _cues(selection, query.about, query.over)
        elif query.kind == "recordings":
            finding = _recordings(selection, query.by)
        else:
            finding = _compared(selection, query.kind, query.by)
        among = "".join(f"Only {column} {' or '.join(values)}. " for column, values in selection.kept.items())
        if query.about != SILENCE and sum(map(len, selection.kept.values())) < len(query.only):
            note = f"Not all of {listed(map(quoted, query.only))} are in the manifest. What is not was ignored."
            finding = replace(finding, notes=[*finding.notes, note])
        return replace(finding, text=among + finding.text) if finding.answerable else finding


def _recordings(selection: Selection, by: Sequence[str]) -> CorpusFinding:
    study = selection.study
    everyone = ((result, person.name) for result in study.results for person in result.outline.people)
    cells = [study.cells(result, name) for result, name in everyone if selection.holds(result, name)]
    names, people = (sorted({row[column] for row in cells}) for column in (RECORDING, PERSON))
    text = f"There are {counted(len(names), 'recording')}, with {len(people)} different people."
    for column in (column for column in by if column != RECORDING):
        pairs = sorted({(row[column], row[RECORDING]) for row in cells if column in row})
        counts = Counter(value for value, _ in pairs).most_common(_MOST_GROUPS)
        text += f" By {column}, the most first: {', '.join(f'{value} has {n}' for value, n in counts)}."
        if column == PERSON and counts:
            theirs = [each for each in cells if each[PERSON] == counts[0][0]]
            shared = [name for name in study.columns if name not in study.personal_columns]
            text += "".join(f" {counts[0][0]}'s {name}: {_different(theirs, name)}." for name in shared)
    return CorpusFinding(f"{text} They are {listed(names)}." if 0 < len(names) <= _MOST_LINES else text)


def _different(cells: Sequence[Mapping[str, str]], column: str) -> str:
    return ", ".join(list(dict.fromkeys(row.get(column, "none") for row in cells))[:_MOST_GROUPS])


def _cues(selection: Selection, kind: str, over: float) -> CorpusFinding:
    results, found = selection.study.results, selection.cues(SILENCES if kind == SILENCE else (kind,))
    if not found:
        if kind != SILENCE and kind not in KINDS:
            return _refused(f"there is no cue of the kind {quoted(kind)}")
        if kind == "evaded_question" and not selection.cues((ANSWERS,)):
            return _refused("no responses have been judged, which `socialsig rate --answers` does")
        time = "heard_s" if kind == SILENCE or KINDS[kind].audible else "seen_s"
        if not any(float(row[time] or 0) for result in results for row in result.summary):
            return _refused(f"nobody is {time.removesuffix('_s')} in these recordings")
        column = "" if kind == SILENCE else KINDS[kind].column or _COUNTED_AS.get(kind, "")
        if column and not any(row[column] for result in results for row in result.summary):
            return _refused(f"no {KINDS[kind].noun} could be looked for in these recordings")
        if kind != SILENCE and not KINDS[kind].recall_measured:
            return _refused(f"of the kind {quoted(kind)} none was detected, but some may have been missed")
    found = [each for each in found if each.cue.duration >= over]
    where = len({each.result.name for each in found})
    what = kind.replace("_", " ").capitalize() + (f" of {over:g} s or more" if over else "")
    text = f"{what} occurs in {where} of {len(results)} recordings, {len(found)} times in all."
    shown = sorted(found, key=lambda each: -each.cue.duration)[:_MOST_LINES]
    for number, each in enumerate(shown):
        text += f" {'Another' if number else 'The longest'} is in {each.where}: {each.cue.text or each.cue.person}"
    return CorpusFinding(text, shown)


def _said(selection: Selection, about: str, relevance: Relevance) -> CorpusFinding:
    if not (found := selection.cues(("sentence",))):
        return _refused("no words were transcribed there")
    wanted, notes = stems(about), []
    if len(found) > _MOST_EMBEDDED_SENTENCES:
        notes.append(
            f"Of {len(found)} sentences, the {_MOST_EMBEDDED_SENTENCES} with most of the query's words were searched."
        )
        found = sorted(found, key=lambda each: -len(wanted & stems(each.cue.text)))[:_MOST_EMBEDDED_SENTENCES]
    scores = relevance(about, [each.cue.text for each in found])
    best: dict[str, tuple[float, Found]] = {}
    for number in (-scores).argsort(kind="stable"):
        best.setdefault(found[number].result.name, (float(scores[number]), found[number]))
    close = [
        name
        for name, (score, each) in best.items()
        if score >= _SAME_RELEVANCE or (wanted and wanted <= stems(each.cue.text))
    ]
    others = sorted(best.keys() - close)
    if 2 * len(close) > len(best) > _MOST_LINES:
        but = f" It is not said in {listed(others)}." if 0 < len(others) <= _MOST_LINES else ""
        shown, text = [best[close[0]][1]], f"This is said in {len(close)} of the {len(best)} recordings.{but}"
    else:
        least = max(_MIN_RELEVANCE, scores.max() - _RELEVANCE_MARGIN)
        shown = [each for score, each in best.values() if score >= least][:_MOST_LINES]
        text = "These are the nearest lines in all recordings." if shown else "Nobody says anything like that."
        if len(close) > _MOST_LINES:
            text += f" {len(close)} recordings have such a line."
    lines = "".join(f" In {each.where}, {_in_context(each)}" for each in shown)
    return CorpusFinding(f"Searched for {quoted(about)}. {text}{lines}", shown, notes)


def _in_context(found: Found) -> str:
    """A line with its speaker's sentences on both sides, since a recogniser can cut anywhere, and with any reply."""
    rows = [row for row in found.result.rows("cues") if row["kind"] == "sentence"]
    place = next(number for number, row in enumerate(rows) if row["id"] == found.cue.id)
    near = [row["text"] for row in rows[max(0, place - 1) : place + 2] if row[PERSON] == found.cue.person]
    replies = [row for row in rows[place + 1 : place + 2] if row[PERSON] != found.cue.person and "?" in found.cue.text]
    reply = "".join(f" and {row[PERSON]} replies {quoted(row['text'])}" for row in replies)
    return f"{found.cue.person} says {quoted(' '.join(near), 36)}{reply}"
