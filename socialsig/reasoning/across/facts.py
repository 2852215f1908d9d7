"""Computes a query on a corpus, from its results' tables. Nothing here sees the question."""

from collections import Counter
from collections.abc import Sequence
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
_MOST_GROUPS, _MOST_LINES, _MOST_EMBEDDED = 8, 4, 3000
_SAYS_SO, _NEAR = 0.75, 0.35


class Evaluator:
    def __init__(self, study: Study) -> None:
        self._study, self._relevance = study, Relevance()
        self.values = values_of(study)

    def evaluate(self, query: CorpusQuery) -> CorpusFinding:
        selection = selected(self._study, self.values, query.only)
        if query.kind == "said":
            finding = _said(selection, query.about, self._relevance)
        elif query.kind == "cue":
            finding = _cues(selection, query.about)
        elif query.kind == "recordings":
            finding = _recordings(selection, query.by)
        else:
            finding = compared(selection, query.kind, query.by)
        among = "".join(f"Only {column} {' or '.join(own)}. " for column, own in selection.kept.items())
        if sum(map(len, selection.kept.values())) < len(query.only):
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
        text += f" Recordings by {column}, the most first: {', '.join(f'{value} {n}' for value, n in counts)}."
    return CorpusFinding(f"{text} They are {listed(names)}." if 0 < len(names) <= _MOST_LINES else text)


def _cues(selection: Selection, kind: str) -> CorpusFinding:
    results, found = selection.study.results, selection.cues(_SILENCES if kind == SILENCE else (kind,))
    if not found:
        if kind != SILENCE and kind not in KINDS:
            return refused(f"there is no cue of the kind {quoted(kind)}")
        if kind == "evaded_question" and not selection.cues((ANSWERS,)):
            return refused("no responses have been judged, which `socialsig rate --answers` does")
        time = "heard_s" if kind == SILENCE or KINDS[kind].audible else "seen_s"
        if not any(float(row[time] or 0) for result in results for row in result.summary):
            return refused(f"nobody is {time.removesuffix('_s')} in these recordings")
    where = len({each.result.name for each in found})
    text = f"{kind.replace('_', ' ').capitalize()}: {len(found)} in all, in {where} of {len(results)} recordings."
    shown = sorted(found, key=lambda each: -each.cue.duration)[:_MOST_LINES]
    told = " ".join(f"In {each.where}: {each.cue.text or each.cue.person}" for each in shown)
    return CorpusFinding(f"{text}{' The longest first: ' * bool(shown)}{told}", shown)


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
    close = sum(score >= _SAYS_SO for score, _ in best.values())
    shown = [each for score, each in best.values() if score >= _NEAR][:_MOST_LINES]
    text = f"Words close to {quoted(about)} are said in {close or 'none'} of the {len(best)} recordings."
    lines = " ".join(f"In {each.where}, {each.cue.person} says {quoted(_and_next(each), 30)}" for each in shown)
    return CorpusFinding(f"{text}{' The nearest lines: ' * bool(shown)}{lines}", shown, notes)


def _and_next(found: Found) -> str:
    """What is asked for often stands in the speaker's next sentence."""
    sentences = (row for row in found.result.rows("cues") if row["kind"] == "sentence")
    following = next((row for row in sentences if float(row["start"]) > found.cue.start), None)
    goes_on = following and following[PERSON] == found.cue.person
    return f"{found.cue.text} {following['text']}" if following and goes_on else found.cue.text
