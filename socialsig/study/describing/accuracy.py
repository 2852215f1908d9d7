"""How well the analysis agreed with the researchers' own coding, where `agree` has measured that."""

from collections.abc import Iterator, Mapping

import numpy as np

from socialsig.agreement import Agreement, Figure, KindAgreement, measured
from socialsig.agreement.coding import WER
from socialsig.agreement.comparing import pooled
from socialsig.agreement.coverage import coverage
from socialsig.agreement.events import TOLERANCE
from socialsig.agreement.judged import judged_in
from socialsig.agreement.speech import COLLAR
from socialsig.agreement.weighing import with_judgments
from socialsig.agreement.words import NORMALISATIONS
from socialsig.study.describing.prose import Prose, counted, listed
from socialsig.study.reading import Study


def against_references(study: Study, prose: Prose) -> Iterator[str]:
    kept = [own for result in study.results if (own := measured.current(result.folder))]
    if not kept:
        return
    found = pooled([{name: np.array(each.tally) for name, each in own.items()} for own in kept])
    minutes = sum(max(each.seconds for each in own.values()) for own in kept) / 60
    yield (
        f"The uncorrected output was compared with a reference coding of {minutes:.1f} min{prose.share(kept)} "
        "(95 % intervals in brackets)."
    )
    if found.der:
        yield f"Diarization error was {found.der}, with {COLLAR / 2:g} s forgiven around each edge and overlap scored."
    if found.wer:
        how = listed({NORMALISATIONS[own[WER].english]: None for own in kept if WER in own}, "or")
        yield f"Word error was {found.wer} on {counted(round(found.wer.total), 'word')}, compared {how}."
    if found.kinds:
        yield f"A cue matched an event of the same person within {TOLERANCE} s, and kappa is over time."
        yield from _kinds(found.kinds, "event")
    if any(each.imported for own in kept for each in own.values()):
        yield "Some of this talk was imported from a transcript, and not found by a model."
    if any(each.may_be_partial for own in kept for each in own.values()):
        yield "Long stretches without any annotation were taken as coded."


def against_judgments(study: Study, prose: Prose) -> Iterator[str]:
    by_kind = judged_in(result.folder for result in study.results)
    if not by_kind or not (found := with_judgments(by_kind)).kinds:
        return
    covered = coverage([each for judged in by_kind.values() for each in judged])
    blind = ", blind to the output," if covered.blind == covered.judgments else ""
    yield (
        f"{counted(covered.coders, 'coder')}{blind} judged {counted(covered.moments, 'random moment')} with and "
        f"without a cue{prose.share(range(covered.recordings))}. The figures are weighted for this sampling (95 % "
        "intervals in brackets)."
    )
    if not covered.blind:
        yield "The output was open to the coders."
    elif covered.blind < covered.judgments:
        yield (
            f"Of the {covered.judgments:,} judgments, {covered.blind:,} were made blind to the output. For the others, "
            "the output was open to the coders."
        )
    for kind, judged in by_kind.items():
        if kind in found.kinds and prose.recordings > 1:
            drawn_from = prose.share(range(coverage(judged).stands_for)) or " in all recordings"
            yield f"Moments for {kind.replace('_', ' ')} were drawn from among those{drawn_from}."
    yield from _kinds(found.kinds, "moment")
    yield from _between_coders(found)
    # What qualifies a figure belongs in the paper. Advice to the user does not.
    yield from (f"For {note.removesuffix(' Judge more.').replace(':', ',', 1)}" for note in found.notes)


def _kinds(kinds: Mapping[str, KindAgreement], unit: str) -> Iterator[str]:
    for name, own in kinds.items():
        figures = {"precision": own.precision, "recall": own.recall, "kappa": own.kappa}
        if known := [f"{what} was {figure}" for what, figure in figures.items() if figure]:
            yield f"For {name.replace('_', ' ')} ({counted(own.n, unit)}), {listed(known)}."


def _between_coders(found: Agreement) -> Iterator[str]:
    kappas: dict[str, list[Figure]] = {}
    for name, own in (item for pair in found.coders.values() for item in pair.kinds.items()):
        if own.kappa:
            kappas.setdefault(name, []).append(own.kappa)
    for name, figures in kappas.items():
        yield f"Between coders, kappa for {name.replace('_', ' ')} was {listed(map(str, figures))}."
