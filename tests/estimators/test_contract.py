"""What every family, with every estimator that takes it, must give."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS

from estimators.in_memory import (
    BLOCKWISE,
    RESPONSES,
    ROWS,
    STATSMODELS,
    close,
    coefficients,
    fitted,
    table_of,
)
from heldout.config.families import FAMILY_KEYS, families_that_take
from heldout.design.matrix import Matrix
from heldout.errors import HeldoutError
from heldout.estimators import fitted as parts
from heldout.estimators.fitted import Combinations, Unavailable
from heldout.estimators.storage import load_model, save_model
from heldout.families import FAMILIES
from heldout.inference.coefficients import coefficient_table
from heldout.inference.effects import effect_table
from heldout.inference.terms import term_table

SMOOTH = [name for name in FAMILIES if name not in ("laplace", "ordinal")]
SETTINGS = [(name, STATSMODELS, {}) for name in FAMILIES] + [(name, BLOCKWISE, {}) for name in SMOOTH]
SETTINGS += [(name, STATSMODELS, {"ridge": 2.0}) for name in families_that_take("ridge")]


@pytest.fixture(params=SETTINGS, ids=str, scope="module")
def fit(request):
    name, path, keys = request.param
    return fitted(ROWS, f"{RESPONSES[name]} ~ poly(x, 2) + scale(z) + g", path, family=name, **keys)


def test_every_family_is_in_the_schema():
    assert FAMILIES.keys() == FAMILY_KEYS.keys() == RESPONSES.keys()


def test_a_stored_model_describes_and_predicts_as_the_fitted_one_does(fit, tmp_path):
    save_model(tmp_path, fit.model)
    loaded, spec, rows = load_model(tmp_path), fit.task.spec, fit.training
    assert loaded.summary == fit.summary
    np.testing.assert_array_equal(loaded.predict(rows).quantile(0.3), fit.predict(rows).quantile(0.3))
    for table in (
        term_table,
        lambda one: coefficient_table(one, rows, []),
        lambda one: effect_table(spec, one, rows),
    ):
        pd.testing.assert_frame_equal(table(loaded), table(fit.model))


def test_predictions_are_the_design_times_the_coefficients(fit):
    design = Matrix.of(fit.encoding, fit.training).block(slice(None))
    for given in (None, fit.coefficients.values * 2 + 1):
        product = design @ (fit.coefficients.values if given is None else given)
        if product.shape[1] > fit.family.outputs:
            product = product[:, 1:] - product[:, :1]
        assert fit.predict(fit.training, given).eta.ravel() == close(product.ravel(), 1e-9, 1e-12)


def test_a_row_that_training_cannot_speak_for_has_no_prediction(fit):
    new = table_of({"x": [0.1, 0.1, None], "z": 3.0, "g": ["a", "unseen", "a"]})
    assert np.isnan(fit.predict(new).mean()).reshape(3, -1).all(axis=1).tolist() == [False, True, True]


def test_contrasts_and_tests_agree_with_the_coefficients_or_say_why_not(fit):
    found, table = fit.contrast(Combinations(np.eye(fit.encoding.width))), coefficients(fit)
    tests = [fit.test_term(term) for term in fit.encoding.terms]
    if fit.task.model.ridge:
        assert all(isinstance(one, Unavailable) and "penalised" in one.reason for one in [found, *tests])
        return
    if fit.family.is_ordered:
        # The classes share their slopes, and the thresholds follow them.
        assert found.values[1:, 0] == close(table.estimate[:-2], 1e-9)
        assert [test.df for test in tests] == [2, 1, 2]
        return
    assert found.values.T.ravel() == close(table.estimate, 1e-9)
    assert found.std_errors.T.ravel() == close(table.std_error, 1e-9)
    assert all(isinstance(test, parts.Test) and 0 <= test.p_value <= 1 for test in tests)
    assert [test.df for test in tests] == [width * fit.family.outputs for width in (2, 1, 2)]


def test_a_contrast_has_the_error_that_another_reference_level_gives():
    difference = fitted(ROWS, "count ~ g", family="poisson").contrast(Combinations(np.array([[0.0, -1, 1]])))
    from_b = coefficients(
        fitted(ROWS, "count ~ g", dataset={"columns": {"g": {"reference": "b"}}}, family="poisson")
    )
    assert [difference.values[0, 0], difference.std_errors[0, 0]] == close(
        from_b.loc["g[c]", ["estimate", "std_error"]]
    )


def test_a_stored_model_builds_only_its_own_classes(tmp_path):
    fit = fitted(ROWS, "real ~ x")
    save_model(tmp_path, replace(fit.model, scaling=Combinations(np.eye(2))))
    with pytest.raises(HeldoutError, match="cannot be read"):
        load_model(tmp_path)


def alter_statsmodels(monkeypatch, name, change):
    kind = {"gaussian": WLS, "lognormal": WLS, "categorical": MNLogit}.get(name, GLM)
    real = kind.fit

    def fit(self, *arguments, **options):
        result = real(self, *arguments, **options)
        change(result._results)
        return result

    monkeypatch.setattr(kind, "fit", fit)


@pytest.mark.parametrize("name", SMOOTH)
def test_the_label_statsmodels_means_that_the_numbers_are_its_own(monkeypatch, name):
    def nudge(result):
        result.params = result.params * (1 + 1e-10)
        result.normalized_cov_params = result.normalized_cov_params * (1 + 2e-8)

    honest = fitted(ROWS, f"{RESPONSES[name]} ~ x + g", family=name)
    alter_statsmodels(monkeypatch, name, nudge)
    nudged = fitted(ROWS, f"{RESPONSES[name]} ~ x + g", family=name)
    assert (nudged.summary.estimator, nudged.summary.covariance_by) == ("statsmodels", "statsmodels")
    ratios = (
        coefficients(nudged)[["estimate", "std_error"]] / coefficients(honest)[["estimate", "std_error"]] - 1
    )
    assert ratios.estimate.median() == pytest.approx(1e-10, rel=0.3)
    assert ratios.std_error.median() == pytest.approx(1e-8, rel=0.3)


@pytest.mark.parametrize("name", SMOOTH)
def test_a_wrong_answer_from_statsmodels_is_neither_used_nor_credited(monkeypatch, name):
    def spoil(result):
        result.params = result.params * 1.001

    honest = coefficients(fitted(ROWS, f"{RESPONSES[name]} ~ x + g", family=name))
    alter_statsmodels(monkeypatch, name, spoil)
    fit = fitted(ROWS, f"{RESPONSES[name]} ~ x + g", family=name)
    assert (fit.summary.estimator, fit.summary.covariance_by) == ("Newton", "heldout")
    assert coefficients(fit)[["estimate", "std_error"]].to_numpy() == close(honest[["estimate", "std_error"]])


@pytest.mark.parametrize(
    ("family", "errors", "made_by"),
    [
        ("gaussian", {"kind": "hc3"}, "statsmodels"),
        ("poisson", {"kind": "hc3"}, "heldout"),
        ("gamma", {"kind": "cluster", "column": "firm"}, "statsmodels"),
        ("negative_binomial", {"kind": "hac", "lags": 3}, "statsmodels"),
    ],
)
def test_robust_errors_are_those_of_statsmodels_where_they_are_rs(family, errors, made_by):
    assert (
        fitted(ROWS, f"{RESPONSES[family]} ~ x", family=family, errors=errors).summary.covariance_by
        == made_by
    )
