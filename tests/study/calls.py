"""Small studies of made-up calls, whose true values are known."""

import numpy as np

from socialsig import corpus
from socialsig.pipeline import extraction
from tests.recordings import Calls, wav

WAITS = {"m1": 0.9, "m2": 1.0, "m3": 1.4, "s1": 0.3, "s2": 0.4, "s3": 0.5, "s4": 0.6}
"""Seconds that the caller takes to answer, in calls about money and about service."""
ROWS = [
    f"{name},{name}.wav,{person},{channel},{role},{'money' if name < 's' else '=service'}"
    for name in WAITS
    for person, channel, role in ((f"agent {name}", 1, "agent"), (f"+caller {name}", 2, "caller"))
]
MANIFEST = "\n".join(["recording,file,person,channel,role,Call type", *ROWS])


def analyzed(folder, monkeypatch, manifest=MANIFEST, answer=lambda file: (WAITS[file], 3.0)):
    """The output folder of a run with a stand-in extractor."""
    monkeypatch.setattr(extraction, "extract", Calls(answer))
    for file in {line.split(",")[1] for line in manifest.splitlines()[1:]}:
        if not (folder / file).exists():
            wav(folder / file, np.random.default_rng(list(file.encode())).normal(0, 0.1, 1600))
    (folder / "list.csv").write_text(manifest, encoding="utf-8")
    assert [outcome.error for outcome in corpus.analyze(folder / "list.csv", folder / "out") if outcome.error] == []
    return folder / "out"
