import numpy as np
import pytest

from socialsig import corpus, results
from socialsig.errors import UsageError
from socialsig.interaction import derive
from socialsig.media.chunks import Part
from socialsig.pipeline import extraction
from socialsig.settings import Extraction
from socialsig.settings.file import from_flags
from tests.recordings import Calls, rows, wav

pytestmark = pytest.mark.slow


WAITS = {"quick": 1.0, "slow": 2.5}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "extract", Calls(lambda name: (WAITS[name.partition("_")[0]], 3.0)))

    def analyze(names, pace):
        lines = ["recording,file,person"]
        for name, who in ((name, who) for name in names for who in ("Ana", "Ben")):
            if not (file := tmp_path / f"{name}_{who}.wav").exists():
                wav(file, np.full(1600 + len(lines), 0.1))
            lines.append(f"{name},{file.name},{who}")
        (tmp_path / "study.csv").write_text("\n".join(lines))
        outcomes = corpus.analyze(tmp_path / "study.csv", tmp_path / "out", from_flags(pace=pace))
        delays = [float(row["marked_delay_s"]) for row in rows(tmp_path / "out" / "quality.csv")]
        return [outcome.status for outcome in outcomes], delays

    return analyze


def test_a_folder_gets_one_pace_at_which_a_slow_majority_is_late(run, tmp_path):
    names = ["quick_1", "quick_2", "slow_1", "slow_2", "slow_3", "slow_4"]
    assert run(names, None) == (["analyzed"] * 6, [1.5] * 6)
    assert corpus.compare(tmp_path / "out", "delayed_share").table["mean"].gt(0).tolist() == [False] * 2 + [True] * 4


def test_results_that_were_analyzed_one_by_one_are_compared_at_one_pace(tmp_path):
    for name, wait in WAITS.items():
        observations = Calls(lambda _, wait=wait: (wait, 3.0))(
            [Part(wav(tmp_path / f"{name}{who}.wav", np.full(1600, wait / 3)), person=who) for who in "AB"],
            Extraction(),
        )
        results.save(derive(observations), tmp_path / "out" / name)
    found = corpus.compare(tmp_path / "out", "delayed_share")
    assert found.table["mean"].tolist() == [0, 1] and "at one pace" in " ".join(found.notes)


def test_unlike_thresholds_are_shown_and_one_pace_follows_the_corpus_without_the_media(run, tmp_path, caplog):
    assert run(["quick", "slow"], "own") == (["analyzed"] * 2, [1.5, 3.0])
    assert "1.50 s and 2.00 s in quick to 3.00 s and 5.00 s in slow" in caplog.text
    assert any("--pace corpus" in note for note in corpus.compare(tmp_path / "out", "delayed_share", "person").notes)
    caplog.clear()

    assert run(["quick", "slow"], "corpus") == (["updated"] * 2, [1.5, 1.5])
    late = {row["recording"] for row in rows(tmp_path / "out" / "corpus_responses.csv") if row["outcome"] == "delayed"}
    assert late == {"slow"}
    assert run(["quick", "slow"], "corpus")[0] == ["current"] * 2
    assert "differ" not in caplog.text

    assert extraction.extract.calls == 2


def test_a_new_recording_moves_the_pace_of_the_others(run):
    assert run(["slow"], "corpus") == (["analyzed"], [3.0])
    assert run(["quick", "slow"], "corpus") == (["analyzed", "updated"], [1.5, 1.5])


def test_a_pace_in_seconds_holds_whatever_the_recording(run):
    assert run(["slow"], "0.8")[1] == [1.3]


@pytest.mark.parametrize("pace", ["fast", "-1", "nan", "0,8"])
def test_a_wrong_pace_names_the_right_ones(pace):
    with pytest.raises(UsageError, match="own, preset, corpus or"):
        from_flags(pace=pace)
