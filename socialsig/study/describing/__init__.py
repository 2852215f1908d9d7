"""Writes a study's methods from what its results record."""

import os

from socialsig.study.describing import accuracy, analysis, material, thresholds
from socialsig.study.describing.prose import Prose
from socialsig.study.reading import read_study


def methods(output: str | os.PathLike[str]) -> str:
    """The methods of a result, or of all those in a folder, with references. It names no person and no file.

    It tells only what was run: models and revisions, thresholds and their sources, coverage, corrections, and
    the agreement with your own coding.

    >>> "Silero VAD" in methods("out/conversation")
    True
    """
    study = read_study(output)
    prose = Prose(len(study.results))
    paragraphs = (
        [*material.recordings(study, prose), *analysis.models(study, prose)],
        [*thresholds.thresholds(study, prose)],
        [*material.coverage(study, prose), *analysis.corrections(study, prose), *analysis.comparisons(study, prose)],
        [
            *analysis.unmeasured(study),
            *accuracy.against_references(study, prose),
            *accuracy.against_judgments(study, prose),
        ],
    )
    return (
        "\n\n".join([*(" ".join(own) for own in paragraphs if own), "References", "\n".join(prose.references)]) + "\n"
    )
