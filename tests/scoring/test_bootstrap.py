import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from estimators.in_memory import close
from heldout.scoring.bootstrap import Bootstrap, time_blocks, wilson


@pytest.mark.parametrize(("units", "size"), [(12, 1), (400, 1), (20_000, 1), (40, 25)])
def test_the_width_is_that_of_a_t_interval_over_the_units(units, size):
    values = np.random.default_rng(0).normal(size=units)
    bootstrap = Bootstrap.over(np.repeat(np.arange(units), size), seed=0)
    low, high = bootstrap.interval(bootstrap.means(np.repeat(values, size)))
    assert high - low == close(2 * stats.sem(values) * stats.t.ppf(0.975, units - 1), 0.1)


def test_too_few_units_give_no_interval():
    bootstrap = Bootstrap.over(np.repeat(np.arange(4), 50), seed=0)
    assert np.isnan(bootstrap.interval(bootstrap.means(np.arange(200.0)))).all()


def test_blocks_are_runs_of_time_that_keep_equal_times_together():
    times = pd.Series(np.random.default_rng(0).permutation(1000) // 4)
    blocks = pd.Series(time_blocks(times)).groupby(times)
    assert (blocks.nunique() == 1).all() and blocks.first().is_monotonic_increasing
    assert blocks.first().nunique() == 20


def test_each_resampled_auc_is_that_of_its_rows():
    generator = np.random.default_rng(0)
    scores, unit = generator.random(90).round(1), np.arange(90) // 3
    events, bootstrap = generator.random(90) < scores, Bootstrap.over(unit, seed=0)
    weights = generator.uniform(1, 5, 90)
    expected = [
        roc_auc_score(events, scores, sample_weight=draw[unit] * weights) for draw in bootstrap.draws[:5]
    ]
    assert bootstrap.aucs(scores, events, weights)[:5] == close(expected)


@pytest.mark.parametrize("errors", [0, 3, 20])
def test_wilson(errors):
    assert wilson(errors / 20, 20) == close(
        stats.binomtest(errors, 20).proportion_ci(method="wilson"), abs=1e-12
    )
