import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from estimators.in_memory import (
    RESPONSES,
    ROWS,
    both_paths,
    close,
    coefficients,
    fitted,
    means,
    summary_of,
    terms,
)
from heldout.errors import HeldoutError

NUMBERS = ["estimate", "std_error"]


@both_paths
@pytest.mark.parametrize("origin", [0, 1.7e9, 1.7e12])
def test_a_duration_is_aliased_with_its_start_and_end(origin, path):
    start, duration = origin + 1000 * ROWS.z / 7, ROWS.amount * 10 / 3
    rows = ROWS.assign(start=start, end=start + duration, duration=duration)
    fit, without = (fitted(rows, f"real ~ start + end + {more} x", path) for more in ("duration +", ""))
    table = coefficients(fit)
    assert table.note["duration"].startswith("aliased")
    assert table.drop("duration")[NUMBERS].to_numpy() == close(coefficients(without)[NUMBERS])
    assert list(terms(fit).df) == [0, 0, 0, 1]
    assert means(fit, rows) == close(means(without, rows))
    assert np.isnan(means(fit, rows.assign(duration=duration + 1))).all()


@both_paths
def test_a_total_with_a_large_offset_still_predicts_its_rows(path):
    rows = ROWS.assign(a=1e12 + ROWS.z / 7, total=1e12 + ROWS.z / 7 + ROWS.x / 3)
    fit = fitted(rows, "real ~ a + x + total + h", path)
    assert means(fit, rows) == close(means(fitted(ROWS, "real ~ z + x + h"), ROWS), abs=1e-3)
    assert terms(fit).df["h"] == 1


@both_paths
@pytest.mark.parametrize("formula", ["real ~ g * h", "real ~ g * flag"])
def test_an_empty_cell_gets_no_prediction(formula, path):
    rows = ROWS.assign(flag=1.0 * (ROWS.h == "q"))
    empty = (rows.g == "a") & (rows.h == "p")
    cell_means = rows.groupby(["g", "h"]).real.transform("mean")
    assert means(fitted(rows[~empty], formula, path), rows) == close(cell_means.mask(empty))


@both_paths
def test_underdispersed_counts_give_the_poisson_fit(path):
    fit, poisson = (fitted(ROWS, "years ~ x", path, family=name) for name in ("negative_binomial", "poisson"))
    assert fit.family.dispersion == 0
    assert coefficients(fit)[NUMBERS].to_numpy() == close(coefficients(poisson)[NUMBERS])


@both_paths
def test_huge_overdispersed_counts_give_the_gamma_fit(path):
    rows = ROWS.assign(y=(ROWS.amount * 1e12).round())
    fit, gamma = (fitted(rows, "y ~ x + g", path, family=name) for name in ("negative_binomial", "gamma"))
    assert fit.coefficients.values == close(gamma.coefficients.values)
    assert summary_of(fit)["log_likelihood"] == close(summary_of(gamma)["log_likelihood"], 1e-8)


@both_paths
def test_one_huge_count(path):
    rows = ROWS.assign(count=ROWS["count"].mask(ROWS.index == 0, 999_999_999))
    # glm.nb(count ~ x + g)
    table = coefficients(fitted(rows, "count ~ x + g", path, family="negative_binomial"))
    assert table.estimate.to_numpy() == close([1.1524, 0.244374, 0.364232, 17.0168], 1e-4)


def test_huge_poisson_counts_keep_the_digits_of_their_deviance():
    y = 1e13 + np.round(ROWS.real * 3e6)
    summary = summary_of(fitted({"y": y}, "y ~ 1", family="poisson"))
    assert summary["deviance"] == close(((y - y.mean()) ** 2).sum() / y.mean(), 1e-5)
    assert summary["log_likelihood"] == close(stats.norm.logpdf(y, y.mean(), y.mean() ** 0.5).sum())


@both_paths
@pytest.mark.parametrize("family", ["gaussian", "laplace", "lognormal", "gamma"])
@pytest.mark.parametrize("count", [2, 30])
def test_an_exact_fit_has_estimates_but_no_tests(family, count, path):
    line = 0.3 + 0.1 * ROWS.x[:count]
    rows = {"x": ROWS.x[:count], "y": line if RESPONSES[family] == "real" else np.exp(line)}
    fit = fitted(rows, "y ~ x", path, family=family)
    table = coefficients(fit)
    assert table.estimate.to_numpy() == close([0.3, 0.1], 1e-12)
    assert table.p_value.isna().all() and table.note.str.startswith("exact").all()
    assert summary_of(fit)["aic"] is None


def test_laplace_has_the_least_absolute_loss():
    table = coefficients(fitted(ROWS, "real ~ x", family="laplace"))
    design, count = sm.add_constant(ROWS.x.to_numpy()), len(ROWS)
    exact = optimize.linprog(
        np.r_[0, 0, np.ones(2 * count)],
        A_eq=np.hstack([design, np.eye(count), -np.eye(count)]),
        b_eq=ROWS.real,
        bounds=[(None, None)] * 2 + [(0, None)] * 2 * count,
    )
    assert table.estimate.to_numpy() == close(exact.x[:2], 1e-10)


def test_laplace_does_not_care_how_far_an_outlier_is():
    near, far = (
        coefficients(
            fitted(ROWS.assign(real=ROWS.real.mask(ROWS.index == 0, value)), "real ~ x", family="laplace")
        )
        for value in (100, 1e12)
    )
    assert far[NUMBERS].to_numpy() == close(near[NUMBERS], 1e-4)


def test_laplace_gives_no_errors_when_most_rows_lie_on_the_fit():
    rows = ROWS.assign(y=ROWS.x / 10 + ROWS.real * (ROWS.index < 20))
    table = coefficients(fitted(rows, "y ~ x", family="laplace"))
    assert table.estimate["x"] == close(0.1)
    assert table.p_value.isna().all()


def test_a_level_within_one_cluster_has_no_robust_test():
    table = coefficients(fitted(ROWS, "real ~ g", errors={"kind": "cluster", "column": "g"}))
    assert table.p_value.isna().all() and table.note.str.contains("one cluster").all()


@pytest.mark.parametrize(
    ("count", "formula", "model", "message"),
    [
        (3000, "y ~ C(id)", {}, '"id" has 3,000 levels'),
        (3000, "y ~ C(id) + y2", {}, '"id" has 3,000 levels.*ridge'),
        (20_000, "y ~ C(pair)", {}, 'memory.*"pair" has 10,000 levels'),
        (20_000, "y ~ C(id)", {"ridge": 1.0}, 'memory.*"id" has 20,000 levels'),
        (20_000, "y ~ C(id):C(pair)", {}, 'memory.*"id"'),
        (10, "tiny ~ y2", {}, "Change its unit"),
    ],
)
def test_what_cannot_be_computed_is_refused(count, formula, model, message):
    ids = np.arange(count)
    rows = {"id": ids, "pair": ids // 2, "y": np.sin(ids), "y2": np.cos(ids), "tiny": 1e-170 * ids}
    with pytest.raises(HeldoutError, match=message):
        fitted(rows, formula, **model)


@both_paths
def test_the_only_term_of_classes_without_an_intercept_is_tested_against_equal_probabilities(path):
    with_term = sm.MNLogit(ROWS.kind, ROWS[["x"]]).fit(disp=False).llf
    without = -len(ROWS) * np.log(ROWS.kind.nunique())
    fit = fitted(ROWS, "kind ~ 0 + x", path, family="categorical")
    assert terms(fit).statistic["x"] == close(2 * (with_term - without))
