"""Computes a query on a corpus, from its results' tables. Nothing here sees the question."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from socialsig.reasoning.across.comparisons import compared
from socialsig.reasoning.across.query import CorpusQuery, values_of
from socialsig.reasoning.across.selection import CorpusFinding, Found, Selection, refused, selected
from socialsig.reasoning.asking.index import Relevance
from socialsig.reasoning.english import counted, listed, quoted, stems
from socialsig.reasoning.rating.tiers import ANSWERS
from socialsig.study.reading import PERSON, RECORDING, Study
from socialsig.timeline import KINDS

SILENCE = "silence"
_SILENCES = ("pause", "gap", "lapse")
_COUNTED_AS = {"question": "questions", "backchannel": "backchannels", "greeting": "unreturned_greeting"}
"""A column of the summary that is empty wherever the kind was not looked for."""
_MOST_GROUPS, _MOST_LINES, _MOST_EMBEDDED = 8, 4, 3000
_SAYS_SO, _NEAR, _AS_NEAR = 0.75, 0.4, 0.25


class Evaluator:
    def __init__(self, study: Study) -> None:
        self._study, self._relevance = study, Relevance()
        self.values = values_of(study)

    def evaluate(self, query: CorpusQuery) -> CorpusFinding:
        selection = selected(self._study, self.values, query.only)
        if query.about == SILENCE:  # It is nobody's own.
            shared = {
                column: own for column, own in selection.kept.items() if column not in self._study.personal_columns
            }
            selection = Selection(self._study, shared)
        if query.kind == "said":
            finding = _said(selection, query.about, self._relevance)
        elif query.kind == "cue":
            finding = _cues(selection, query.about, query.over)
        elif query.kind == "recordings":
            finding = _recordings(selection, query.by)
        else:
            finding = compared(selection, query.kind, query.by)
        among = "".join(f"Only {column} {' or '.join(own)}. " for column, own in selection.kept.items())
        if query.about != SILENCE and sum(map(len, selection.kept.values())) < len(query.only):
            note = f"Not all of {listed(map(quoted, query.only))} are in the manifest. What is not was ignored."
            finding = replace(finding, notes=[*finding.notes, note])
        return replace(finding, text=among * finding.answerable + finding.text)


def _recordings(selection: Selection, by: Sequence[str]) -> CorpusFinding:
    study = selection.study
    everyone = ((result, person.name) for result in study.results for person in result.outline.people)
    cells = [study.cells(result, name) for result, name in everyone if selection.holds(result, name)]
    names, people = (sorted({own[column] for own in cells}) for column in (RECORDING, PERSON))
    text = f"There are {counted(len(names), 'recording')}, with {len(people)} different people."
    for column in (column for column in by if column != RECORDING):
        pairs = sorted({(own[column], own[RECORDING]) for own in cells if column in own})
        counts = Counter(value for value, _ in pairs).most_common(_MOST_GROUPS)
        text += f" By {column}, the most first: {', '.join(f'{value} has {n}' for value, n in counts)}."
        if column == PERSON and counts:
            own = [each for each in cells if each[PERSON] == counts[0][0]]
            shared = [name for name in study.columns if name not in study.personal_columns]
            text += "".join(f" {counts[0][0]}'s {name}: {_different(own, name)}." for name in shared)
    return CorpusFinding(f"{text} They are {listed(names)}." if 0 < len(names) <= _MOST_LINES else text)


def _different(cells: Sequence[Mapping[str, str]], column: str) -> str:
    return ", ".join(list(dict.fromkeys(own.get(column, "none") for own in cells))[:_MOST_GROUPS])


def _cues(selection: Selection, kind: str, over: float) -> CorpusFinding:
    results, found = selection.study.results, selection.cues(_SILENCES if kind == SILENCE else (kind,))
    if not found:
        if kind != SILENCE and kind not in KINDS:
            return refused(f"there is no cue of the kind {quoted(kind)}")
        if kind == "evaded_question" and not selection.cues((ANSWERS,)):
            return refused("no responses have been judged, which `socialsig rate --answers` does")
        time = "heard_s" if kind == SILENCE or KINDS[kind].audible else "seen_s"
        if not any(float(row[time] or 0) for result in results for row in result.summary):
            return refused(f"nobody is {time.removesuffix('_s')} in these recordings")
        column = "" if kind == SILENCE else KINDS[kind].column or _COUNTED_AS.get(kind, "")
        if column and not any(row[column] for result in results for row in result.summary):
            return refused(f"no {KINDS[kind].noun} could be looked for in these recordings")
        if kind != SILENCE and not KINDS[kind].recall_measured:
            return refused(f"of the kind {quoted(kind)} none was detected, but some may have been missed")
    found = [each for each in found if each.cue.duration >= over]
    where = len({each.result.name for each in found})
    what = kind.replace("_", " ").capitalize() + f" of {over:g} s or more" * bool(over)
    text = f"{what} occurs in {where} of {len(results)} recordings, {len(found)} times in all."
    shown = sorted(found, key=lambda each: -each.cue.duration)[:_MOST_LINES]
    for number, each in enumerate(shown):
        text += f" {'Another' if number else 'The longest'} is in {each.where}: {each.cue.text or each.cue.person}"
    return CorpusFinding(text, shown)


def _said(selection: Selection, about: str, relevance: Relevance) -> CorpusFinding:
    if not (found := selection.cues(("sentence",))):
        return refused("no words were transcribed there")
    wanted, notes = stems(about), []
    if len(found) > _MOST_EMBEDDED:
        notes.append(f"Of {len(found)} sentences, the {_MOST_EMBEDDED} with most of the query's words were searched.")
        found = sorted(found, key=lambda each: -len(wanted & stems(each.cue.text)))[:_MOST_EMBEDDED]
    scores = relevance(about, [each.cue.text for each in found])
    best: dict[str, tuple[float, Found]] = {}
    for number in (-scores).argsort(kind="stable"):
        best.setdefault(found[number].result.name, (float(scores[number]), found[number]))
    close = [
        name for name, (score, each) in best.items() if score >= _SAYS_SO or set() != wanted <= stems(each.cue.text)
    ]
    others = sorted(best.keys() - close)
    if 2 * len(close) > len(best) > _MOST_LINES:
        but = f" It is not said in {listed(others)}." if 0 < len(others) <= _MOST_LINES else ""
        shown, text = [best[close[0]][1]], f"This is said in {len(close)} of the {len(best)} recordings.{but}"
    else:
        least = max(_NEAR, scores.max() - _AS_NEAR)
        shown = [each for score, each in best.values() if score >= least][:_MOST_LINES]
        text = "These are the nearest lines in all recordings." if shown else "Nobody says anything like that."
        text += f" {len(close)} recordings have such a line." * (len(close) > _MOST_LINES)
    lines = "".join(f" In {each.where}, {_in_context(each)}" for each in shown)
    return CorpusFinding(f"Searched for {quoted(about)}. {text}{lines}", shown, notes)


def _in_context(found: Found) -> str:
    """With the speaker's sentences on both sides, since a recogniser can cut one anywhere, and any reply."""
    rows = [row for row in found.result.rows("cues") if row["kind"] == "sentence"]
    place = next(number for number, row in enumerate(rows) if row["id"] == found.cue.id)
    near = [row["text"] for row in rows[max(0, place - 1) : place + 2] if row[PERSON] == found.cue.person]
    replies = [row for row in rows[place + 1 : place + 2] if row[PERSON] != found.cue.person and "?" in found.cue.text]
    reply = "".join(f" and {row[PERSON]} replies {quoted(row['text'])}" for row in replies)
    return f"{found.cue.person} says {quoted(' '.join(near), 36)}{reply}"
