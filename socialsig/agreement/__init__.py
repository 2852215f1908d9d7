"""How well the analysis agrees with a researcher's own coding, and what can be learnt from that coding."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from socialsig.agreement import learning
from socialsig.agreement.coding import folders_in
from socialsig.agreement.figures import Agreement, ErrorRate, Figure, KindAgreement
from socialsig.agreement.learning import Suggestion as Suggestion, pairs_in
from socialsig.agreement.scoring import Options, with_references
from socialsig.agreement.weighing import Judged, by_coder, coverage, judged_in, unjudged_kinds, with_judgments
from socialsig.errors import InputError, UsageError
from socialsig.timeline import Span, Spans

__all__ = ["Agreement", "ErrorRate", "Figure", "KindAgreement", "agree", "preference_pairs", "suggest_settings"]

Location = str | os.PathLike[str]


def agree(
    result: Location,
    reference: Location | None = None,
    *,
    mapped: Mapping[str, str] | None = None,
    people: Mapping[str, str] | None = None,
    named_only: bool = False,
    within: Iterable[Span] | None = None,
    english: bool = False,
    coder: str | None = None,
) -> Agreement:
    """Compare the uncorrected analysis of a result or a corpus with a `reference`, or else with its judgments.

    `result` can also be a first coder's file or folder. The options are the flags of `socialsig agree`, which
    docs/guide/agreement.md explains; `mapped` is `--map`.

    >>> with open("coded.csv", "w") as table:
    ...     print("person,kind,start,end", "Ben,smile,2,6", "Ben,smile,12,13", sep="\\n", file=table)
    >>> agree("out/conversation", "coded.csv").kinds["smile"].recall.value
    0.5
    """
    if reference is None:
        if mapped or people or named_only or within is not None or english:
            raise UsageError("--map, --person, --named-only, --within and --english need a reference to compare with.")
        by_kind = _judged(result) if coder is None else by_coder(_judged(result), coder)
        found = with_judgments(by_kind)
        return replace(found, notes=(*_coverage_notes(by_kind, [*folders_in(result).values()]), *found.notes))
    if coder is not None:
        raise UsageError("--coder chooses among the judgments of the review page, so it goes with no reference.")
    spans = None if within is None else Spans(within)
    options = Options(people=people or {}, named_only=named_only, within=spans, english=english)
    return with_references(result, reference, mapped or {}, options)


def suggest_settings(result: Location) -> tuple[list[learning.Suggestion], str]:
    """What the judgments in a result or a corpus say of each threshold, and a settings file that follows them."""
    by_kind = _judged(result)
    suggested = learning.suggestions(by_kind)
    return suggested, learning.settings_text(next(iter(by_kind.values()))[0].analysis.record.settings, suggested)


def preference_pairs(result: Location) -> list[dict[str, Any]]:
    """The rated and rewritten answers and replies of a result or a corpus, in TRL's conversational format."""
    if pairs := pairs_in(folders_in(result).values()):
        return pairs
    raise InputError(f"{result} has no pairs. Rewrite an answer or a reply in the Answers tab of `socialsig review`.")


def _judged(result: Location) -> dict[str, list[Judged]]:
    if by_kind := judged_in(folders_in(result).values()):
        return by_kind
    raise InputError(
        f"Nothing has been judged in {result}. Check a sample in `socialsig review`, or give `agree` a reference."
    )


def _coverage_notes(by_kind: Mapping[str, Sequence[Judged]], folders: Sequence[Path]) -> Iterator[str]:
    for kind, judged in by_kind.items():
        covered = coverage(judged)
        if covered.recordings < len(folders):
            yield (
                f"{kind} was judged in {covered.recordings} of the {len(folders)} recordings. "
                f"Its figures stand for the {covered.stands_for} from which the moments were drawn."
            )
        if sighted := covered.judgments - covered.blind:
            yield f"{kind}: {sighted} of {covered.judgments} judgments were not made through a blind link."
    if unjudged := unjudged_kinds(folders, by_kind):
        yield f"In a sample, but not judged yet: {', '.join(unjudged)}."
