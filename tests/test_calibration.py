"""A small version of the calibration study in `make bench`, with fixed seeds."""

import runpy

import pytest

from studies import ROOT

WITHOUT_EFFECT, WITH_EFFECT = 40, 10


@pytest.mark.slow
def test_conclusions_are_seldom_wrong():
    study = runpy.run_path(str(ROOT / "workflow/benchmarks/calibration.py"))
    outcomes = [
        study["run_table"](kind, has_effect, number)
        for kind in study["KINDS"]
        for has_effect, count in ((False, WITHOUT_EFFECT), (True, WITH_EFFECT))
        for number in range(count)
    ]
    rates = study["Rates"].of(outcomes)
    # The targets of 7% and 10%, plus about one and a half standard errors of 200 and of 50 tables.
    assert rates.false_claims <= 0.095, rates
    assert rates.warned <= 0.16, rates
    assert 0.89 <= rates.coverage <= 0.925, rates
    assert rates.found >= 0.95, rates


@pytest.mark.slow
def test_intervals_of_the_harder_kinds_hold_the_truth():
    study = runpy.run_path(str(ROOT / "workflow/benchmarks/intervals.py"))
    covered = [
        hit for kind in study["KINDS"] for number in range(60) for hit in study["covers"](kind, number)
    ]
    # Of 480 intervals, the share has a standard error of one point.
    assert 0.92 <= sum(covered) / len(covered) <= 0.98
