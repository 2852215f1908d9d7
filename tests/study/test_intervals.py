"""The intervals against SciPy's where it has them, and their coverage where people take part again."""

import math

import numpy as np
import pytest
from scipy import stats

from lab.validation.study import DESIGNS, coverage
from socialsig import corpus
from socialsig.study.statistics import Point, interval
from tests.study.calls import analyzed

FIRST, SECOND = [3.0, 9.0, 4.0, 7.0], [1.0, 8.0, 1.5, 6.0]


def points(values, names="abcdefghi", people=None):
    whose = [frozenset(each) for each in people] if people else [frozenset()] * len(values)
    return [Point(*each) for each in zip(names, values, whose, strict=False)]


def test_they_are_students_the_paired_one_and_welchs():
    assert interval([points(FIRST)]) == pytest.approx(stats.ttest_1samp(FIRST, 0).confidence_interval())
    assert interval([points(FIRST), points(SECOND)], (1, -1)) == pytest.approx(
        stats.ttest_rel(FIRST, SECOND).confidence_interval()
    )
    apart = interval([points(FIRST), points(SECOND[:3], "xyz")], (1, -1))
    assert apart == pytest.approx(stats.ttest_ind(FIRST, SECOND[:3], equal_var=False).confidence_interval())


def test_someone_who_takes_part_again_counts_once():
    again = points([1.0, 1.2, 5.0, 5.4, 8.0, 8.2], people="AABBCC")
    assert interval([again]) == pytest.approx(stats.ttest_1samp([1.1, 5.2, 8.1], 0).confidence_interval())


def test_there_is_none_without_evidence():
    for group in (points(FIRST[:2]), points([0.1] * 4), points(FIRST, people="AAAA")):
        assert all(map(math.isnan, interval([group])))


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.name)
def test_three_recordings_are_enough(design):
    # 400 studies measure it to about 1.2 points. `python -m lab.validation study` has ten times as many.
    assert 0.9 < coverage(design, 3, 400) < 0.995


def manifest(agents):
    lines = ["recording,file,person,channel,role,condition"]
    for number, agent in enumerate(agents):
        for person, channel, role in ((agent, 1, "agent"), (f"caller{number}", 2, "caller")):
            lines.append(f"c{number},{number}.wav,{person},{channel},{role},{'ab'[number // 3]}")
    return "\n".join(lines)


LENGTHS = [2.0, 2.5, 3.5, 5.0, 6.5, 7.0]


def study(tmp_path, monkeypatch, agents):
    return analyzed(tmp_path, monkeypatch, manifest(agents), lambda file: (0.4, LENGTHS[int(file)]))


@pytest.mark.slow
def test_two_columns_give_their_interaction_and_the_methods_name_it_all(tmp_path, monkeypatch):
    out = study(tmp_path, monkeypatch, "UVWXYZ")
    found = corpus.compare(out, "talk_s", "role,condition")
    (row,) = found.interactions.itertuples()
    gaps = 12 - 6 * np.array(LENGTHS)
    assert (row.difference, row.first, row.second) == ("agent - caller", "a", "b")
    assert (row.low, row.high) == pytest.approx(
        stats.ttest_ind(gaps[:3], gaps[3:], equal_var=False).confidence_interval(), abs=1e-3
    )
    found.save()
    methods = corpus.methods(out)
    assert "talk_s (s) by role and condition (agent, a: 3 recordings; agent, b: 3 recordings;" in methods
    assert "defined as follows: time speaking" in methods and "Bell & McCaffrey" in methods


@pytest.mark.slow
def test_one_agent_for_each_condition_is_no_sample_but_one_for_all_is_the_setting(tmp_path, monkeypatch):
    confounded = corpus.compare(study(tmp_path / "two", monkeypatch, "XXXYYY"), "talk_s", "condition")
    assert confounded.differences["low"].isna().all() and "no sample of people" in " ".join(confounded.notes)
    one = corpus.compare(study(tmp_path / "one", monkeypatch, "XXXXXX"), "talk_s", "condition")
    assert one.differences["high"].lt(0).all() and "X took part in every recording" in " ".join(one.notes)
