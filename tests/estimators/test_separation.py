import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.linalg import null_space
from scipy.optimize import linprog

from estimators.in_memory import (
    RESPONSES,
    ROWS,
    both_paths,
    close,
    coefficients,
    estimated,
    fitted,
    means,
    terms,
)
from heldout.design.matrix import DesignMatrix


def separated(table):
    return table.note.str.startswith("separation")


@both_paths
@pytest.mark.parametrize("weight", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("family", ["binomial", "trials", "poisson", "negative_binomial"])
@pytest.mark.parametrize(("level", "lost"), [("c", ["g[c]"]), ("a", ["Intercept", "g[b]", "g[c]"])])
def test_a_level_of_zeros_leaves_the_others_as_without_it(level, lost, family, weight, path):
    model = {"family": "binomial", "trials": "tries"} if family == "trials" else {"family": family}
    rows = ROWS.assign(y=ROWS[RESPONSES.get(family, "wins")] * (ROWS.g != level), w=ROWS.w * weight)
    table, without = (
        coefficients(estimated(one, "y ~ x + g", path, weights="w", **model))
        for one in (rows, rows[rows.g != level])
    )
    assert list(table.index[separated(table)]) == lost
    assert table.loc[lost, ["estimate", "p_value", "ratio"]].isna().all(axis=None)
    assert [table.estimate["x"], table.std_error["x"]] == close(
        [without.estimate["x"], without.std_error["x"]]
    )


@both_paths
def test_a_threshold_with_ties(path):
    rows = ROWS.assign(event=np.where(ROWS.firm == 5, ROWS.event, ROWS.firm > 5))
    fit = fitted(rows, "event ~ x + firm", path, family="binomial")
    # glm(event ~ x, binomial, subset = firm == 5)
    assert coefficients(fit).estimate.to_numpy() == close([None, 0.548376, None], 1e-5)
    assert terms(fit).p_value.to_numpy() == close([0.505546, None], 1e-5)
    assert means(fit, {"x": [0, 0], "firm": [4, 6]})[:, 1] == close([0, 1], abs=1e-9)


def test_the_intercept_is_lost_also_beside_a_timestamp():
    rows = ROWS.assign(stamp=1.7e12 + 100 * ROWS.z, event=ROWS.event * (ROWS.g != "a"))
    table = coefficients(fitted(rows, "event ~ stamp + g", family="binomial"))
    assert list(table.index[~separated(table)]) == ["stamp"]


@both_paths
def test_one_rare_level_among_many_rows(path):
    generator = np.random.default_rng(0)
    x, rare = generator.normal(size=30_000), np.arange(30_000) < 2
    rows = {"x": x, "rare": 1.0 * rare, "y": 1 * (rare | (generator.logistic(size=len(x)) < x))}
    assert list(separated(coefficients(fitted(rows, "y ~ x + rare", path, family="binomial")))) == [0, 0, 1]


@both_paths
@pytest.mark.parametrize("sentinel", [9999, 99_999_999, 1e12])
@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial"])
def test_a_far_row_that_is_predicted_perfectly_changes_nothing(family, sentinel, path):
    formula = f"{RESPONSES[family]} ~ x + z"
    far = pd.DataFrame({"x": [-sentinel], "z": 5, "event": 0, "count": 0})
    table, without = (
        coefficients(estimated(rows, formula, path, family=family))[["estimate", "std_error"]].to_numpy()
        for rows in (pd.concat([ROWS[far.columns], far]), ROWS)
    )
    assert table == close(without, 1e-5)


def unbounded(design, y, classes):
    """By linear programming: which coefficients move in a direction that worsens no row's odds."""
    own = np.eye(classes)[:, 1:]
    odds = np.array(
        [np.kron(own[k] - own[j], x) for x, k in zip(design, y, strict=True) for j in range(classes)]
    )
    count, width = odds.shape
    found = linprog(
        np.r_[np.zeros(width), -np.ones(count)],
        np.hstack([-odds, np.eye(count)]),
        np.zeros(count),
        bounds=[(None, None)] * width + [(0, 1)] * count,
    )
    return np.linalg.norm(null_space(odds[found.x[width:] < 0.5]), axis=1) > 1e-7


def check_against_a_linear_programme(seed, path):
    generator, classes = np.random.default_rng(seed), 2 + seed % 2
    count = generator.integers(14, 50)
    x, g = generator.normal(size=count).round(seed % 3), np.arange(count) % 3
    y = (generator.gumbel(size=(count, classes)) + np.outer(x + g - 1, range(classes)) * 1.5).argmax(axis=1)
    y = np.unique(y, return_inverse=True)[1]
    formula = "y ~ x * C(g)" if seed % 5 < 2 else "y ~ x + C(g)"
    fit = estimated({"x": x, "g": g, "y": y}, formula, path, family=["binomial", "categorical"][seed % 2])
    design = DesignMatrix.of(fit.encoding, fit.training).block(slice(None))[:, ~fit.coefficients.aliased]
    found = separated(coefficients(fit))[~np.tile(fit.coefficients.aliased, y.max())]
    assert list(found) == list(unbounded(design, y, y.max() + 1)), seed
    return found.any()


@both_paths
def test_random_small_tables_agree_with_a_linear_programme(path):
    assert 10 < sum(check_against_a_linear_programme(seed, path) for seed in range(40)) < 38


@pytest.mark.parametrize("smallest", [1e-1, 1e-2, 1e-3])
def test_a_separating_amount_of_wide_range_leaves_the_others_their_limits(smallest):
    spent = np.geomspace(smallest, 3000, len(ROWS)) * (ROWS.event & (ROWS.index % 3 != 2))
    table = coefficients(fitted(ROWS.assign(spent=spent), "event ~ x + spent", family="binomial"))
    rest = ROWS[spent == 0]
    limit = sm.Logit(rest.event, sm.add_constant(rest.x)).fit(disp=False).params
    assert table.estimate.to_numpy() == close([*limit, None], 1e-3)
