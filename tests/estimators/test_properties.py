"""Seeded properties that every correct fit has."""

import numpy as np
import pytest
from scipy import special

from estimators.in_memory import BLOCKWISE, RESPONSES, ROWS, close, coefficients, estimated, fitted, means

every_family = pytest.mark.parametrize("family", RESPONSES)


@every_family
def test_predictions_do_not_depend_on_order_names_units_or_the_reference(family):
    def predicted(rows, right="x * h + g + bs(z, df=4)", order=slice(None), **dataset):
        return means(
            estimated(rows.iloc[order], f"{RESPONSES[family]} ~ {right}", dataset=dataset, family=family),
            rows,
        )

    expected = close(predicted(ROWS), 1e-6, 1e-7)
    assert predicted(ROWS, order=np.random.default_rng(0).permutation(len(ROWS))) == expected
    assert predicted(ROWS.rename(columns={"x": "a + b"}), "bs(z, df=4) + g + h * `a + b`") == expected
    assert predicted(ROWS.assign(x=ROWS.x * 1e-12, z=ROWS.z * 1e9 + 1e12)) == expected
    assert predicted(ROWS.assign(x=ROWS.x * -1e3 + 1e7)) == expected
    assert predicted(ROWS, columns={"g": {"reference": "c"}, "h": {"reference": "q"}}) == expected


@pytest.mark.parametrize("model", [{}, {"ridge": "cv"}])
def test_test_rows_change_no_coefficient(study, model):
    rows = ROWS.assign(part=np.where(ROWS.index % 4, "train", "test"), x=ROWS.x.mask(ROWS.index % 9 == 1))
    changed = rows.copy()
    changed.loc[rows.part == "test", ["real", "x", "z", "amount", "g"]] = [50, 9, -40, 1e3, "Another"]
    dataset = {"split": {"by": "column", "column": "part"}, "columns": {"x": {"fill": "median"}}}
    formula = "real ~ scale(x) + bs(z, df=4) + poly(amount, 2) + g"
    one, other = (
        study.fit(data, formula, dataset=dataset, **model).coefficients() for data in (rows, changed)
    )
    assert one.equals(other)


def draw(family, eta, generator):
    mean = np.exp(eta)
    return {
        "gaussian": lambda: generator.normal(eta, 2),
        "laplace": lambda: generator.laplace(eta, 2),
        "lognormal": lambda: generator.lognormal(eta, 0.7),
        "gamma": lambda: generator.gamma(3, mean / 3),
        "tweedie": lambda: generator.gamma(generator.poisson(2 * mean**0.5), mean**0.5 / 2),
        "beta": lambda: generator.beta(8 * special.expit(eta), 8 * special.expit(-eta)),
        "poisson": lambda: generator.poisson(mean),
        "negative_binomial": lambda: generator.negative_binomial(2, 2 / (2 + mean)),
        "binomial": lambda: generator.binomial(1, special.expit(eta)),
        "categorical": lambda: (np.outer(eta, [0, 1, 1]) + generator.gumbel(size=(len(eta), 3))).argmax(
            axis=1
        ),
        "ordinal": lambda: np.digitize(generator.logistic(eta), [0, 1]),
    }[family]()


@every_family
@pytest.mark.slow
def test_95_percent_intervals_cover_about_95_percent(family):
    """Of 400 or more nearly independent intervals, so the share has a standard error of about 1.1%."""
    generator, truth, covered = np.random.default_rng(0), np.array([0.5, 0.3, -0.3, 0.2, 0.0]), []
    for _ in range(80):
        x = generator.normal(size=(4, 300))
        rows = dict(zip("abcd", x, strict=True), y=draw(family, truth[0] + truth[1:] @ x, generator))
        table = coefficients(fitted(rows, "y ~ .", BLOCKWISE, family=family))
        # Slopes come first there, and then the thresholds, less the intercept.
        true = [*truth[1:], -0.5, 0.5] if family == "ordinal" else np.resize(truth, len(table))
        covered += list(abs(table.estimate - true) < (table.high - table.low) / 2)
    # A kernel smooths away the peak of Laplace noise, as in R, which widens the intervals.
    assert 0.92 < np.mean(covered) < (0.999 if family == "laplace" else 0.98)
