"""A small version of the calibration study in `make bench`."""

import runpy

from scipy import stats

from studies import ROOT

TABLES = 4


def test_conclusions_are_seldom_wrong():
    study = runpy.run_path(str(ROOT / "workflow/benchmarks/calibration.py"))
    outcomes = study["study"](TABLES)
    rates, count = study["Rates"].of(outcomes), len(outcomes) // 2
    # What the targets allow in so few tables, but for one seed in a hundred.
    assert rates.false_claims <= stats.binom.ppf(0.99, count, study["MOST_FALSE_CLAIMS"]) / count
    assert rates.warned <= stats.binom.ppf(0.99, count, study["MOST_WARNED"]) / count
    assert 0.87 <= rates.coverage <= 0.94
    assert rates.found >= 0.9
