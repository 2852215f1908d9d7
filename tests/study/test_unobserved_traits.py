"""Visits in which a sense was not observed."""

import math

import pandas as pd
import pytest
from typer.testing import CliRunner

from socialsig.cli.app import app
from socialsig.interaction.measures.people import TRAITS, traits


@pytest.mark.parametrize("empty", [None, "", pd.NA, math.nan])
def test_an_empty_cell_is_no_trait(empty):
    row = {column: empty for each in TRAITS for column in (each.column, each.evidence[0])}
    assert traits(row | {"talk_s": 30, "seen_s": "20", "smile_share": "0.25"}) == {"smile_share": 0.25}


@pytest.mark.parametrize(
    ("manifest", "options", "second", "unobserved"),
    [("visits.csv", ["--only", "speech"], "v2", "pace"), ("silent.csv", [], "s2", "talk")],
)
def test_visits_are_compared_on_what_was_observed(data, tmp_path, manifest, options, second, unobserved):
    arguments = ["analyze", str(data / "reported/visits" / manifest), "-o", str(tmp_path), *options]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    lines = (tmp_path / second / "script.txt").read_text(encoding="utf-8").splitlines()
    (compared,) = (line for line in lines if line.startswith("Ana here, against"))
    assert unobserved not in compared
