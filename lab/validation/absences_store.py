"""Keeps observations between runs, so that a change of rule is scored without the media."""

from pathlib import Path

from socialsig.interaction import derive
from socialsig.timeline import Timeline


def analyzed(media: Path, folder: Path) -> Timeline:
    """`media` with default settings. It is analyzed only if `folder` holds no result yet."""
    from socialsig import results
    from socialsig.pipeline import analysis

    if results.is_result(folder):
        return derive(results.load_record(folder).observations)
    return analysis.analyze(media, output=folder)
