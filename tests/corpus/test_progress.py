"""A long analysis reports its progress in plain lines where there is no terminal."""

import re
import subprocess

import numpy as np
import pytest

from socialsig.corpus import worker
from socialsig.media import SAMPLE_RATE
from tests.recordings import COMMAND, QUICK_FLAGS, wav


@pytest.fixture
def lines_of(monkeypatch):
    """The lines for reports of (the clock's time, stage, seconds done, seconds in all)."""

    def lines(reports):
        written = []
        report = worker.ProgressLines("talk", written.append)
        for now, *arguments in reports:
            monkeypatch.setattr(worker, "monotonic", lambda now=now: now)
            report(*arguments)
        return written

    return lines


def test_a_line_comes_at_the_start_and_then_every_half_minute(lines_of):
    assert lines_of((second, "sound", 6 * second, 600) for second in range(80)) == [
        "talk: sound 0.0 of 10.0 min",
        "talk: sound 3.0 of 10.0 min",
        "talk: sound 6.0 of 10.0 min",
    ]


def test_one_line_gives_both_stages(lines_of):
    reports = [(0, "sound", 0, 600), (5, "picture", 30, 600), (40, "sound", 120, 600)]
    assert lines_of(reports)[1:] == ["talk: picture 0.5 of 10.0 min, sound 2.0 of 10.0 min"]


def test_a_short_clip_gets_no_line_however_slow_the_machine_is(lines_of):
    assert lines_of((100 * second, "sound", second, 59) for second in range(60)) == []


@pytest.mark.parametrize("total", [None, 10])
def test_a_file_that_misstates_its_length_is_reported_once_it_proves_long(lines_of, total):
    assert lines_of([(0, "sound", 5, total), (1, "sound", 90, total)]) == ["talk: sound 1.5 min"]


@pytest.mark.slow
@pytest.mark.parametrize(("source", "flags"), [("in/long.wav", []), ("in", []), ("in", ["--jobs", "1"])])
def test_the_log_of_a_run_has_plain_lines_for_its_long_recordings_only(talk, tmp_path, source, flags):
    wav(tmp_path / "in" / "long.wav", np.resize(talk, 66 * SAMPLE_RATE))
    wav(tmp_path / "in" / "short.wav", talk, end=5)
    command = [*COMMAND, "analyze", tmp_path / source, "-o", tmp_path / "out", *QUICK_FLAGS, *flags]
    run = subprocess.run(command, capture_output=True, check=True)
    log = run.stderr.decode()
    assert set(re.findall(r"^(\w+): sound \d\.\d of (\d\.\d) min\r?$", log, re.MULTILINE)) == {("long", "1.1")}
    assert all(line.isprintable() for line in log.splitlines())
    assert b" min" not in run.stdout
