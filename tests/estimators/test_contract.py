"""What every family, with every estimator that takes it, must give."""

from dataclasses import fields
from itertools import combinations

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
from heldout.config.combinations import ERRORS, FAMILY_KEYS, PENALTIES, SAMPLES, refusal
from heldout.config.model import Model
from heldout.config.questions import Question
from heldout.design.matrix import DesignMatrix
from heldout.errors import HeldoutError
from heldout.families import family_named
from heldout.fitted import schema, wald
from heldout.fitted.combinations import Combinations
from heldout.fitted.schema import load_model, save_model
from heldout.fitted.status import Status, Unavailable
from heldout.inference.coefficients import coefficient_table
from heldout.inference.effects import effect_table
from heldout.inference.predictions import predictions_of
from heldout.inference.questions import Inquiry
from heldout.inference.terms import term_table

SMOOTH = [
    name
    for name in RESPONSES
    if not (family_named(name).is_least_absolute or family_named(name).is_fitted_jointly)
]
OF_TIMES = ("cox", "weibull")
SETTINGS = {
    "weights": {"weights": "w"},
    "offset": {"offset": "shift"},
    "exposure": {"exposure": "years"},
    "trials": {"trials": "tries"},
    "quantile": {"quantile": 0.7},
    "power": {"power": 1.3},
    "zero": {"zero": "~ 1"},
    "ridge": {"ridge": 2.0},
    "lasso": {"lasso": 0.5},
    "hc1": {"errors": {"kind": "hc1"}},
    "hc3": {"errors": {"kind": "hc3"}},
    "cluster": {"errors": {"kind": "cluster", "column": "firm"}},
    "hac": {"errors": {"kind": "hac", "lags": 2}},
    "quasi": {"errors": {"kind": "quasi"}},
    "ties": {"ties": "breslow"},
    "censored": {"censored": {"below": float(ROWS.amount.min())}},
    **{key: {} for key in ("random", "Surv", "start", "strata", "absorbed", "instruments", *SAMPLES)},
    "link": {},
}
OF_DATASETS = {"survey": {"weights": "w", "clusters": "firm"}, "impute": {"draws": 2}}
# Its x has no effect, so that no link takes a mean out of its range.
D = ROWS.assign(x=np.cos(ROWS.index), shift=ROWS.z / 200, sparse=(ROWS["count"] + 1) * (ROWS.index % 4 > 0))
D["sign"] = np.sign(D.z - D.z.median())


def model_of(family, keys, link=None, right="x + h"):
    response = {"trials": "wins", "zero": "sparse"}
    left = next(
        (response[key] for key in keys if key in response),
        "amount" if family == "gaussian" else RESPONSES.get(family),
    )
    if family in OF_TIMES or {"Surv", "start"} & set(keys):
        left = f"Surv({'amount / 3, ' * ('start' in keys)}amount, event)"
    right += " + strata(firm)" * ("strata" in keys)
    right += " + (1 | firm)" * ("random" in keys) + " | firm" * ("absorbed" in keys)
    right += " | z ~ sign" * ("instruments" in keys)
    model = {"formula": f"{left} ~ {right}", "family": family, "link": link}
    return model | {name: value for key in keys for name, value in SETTINGS[key].items()}


def combinations_of(family):
    """Every set of keys that the table allows, with every link."""
    takes, links = ("weights", *FAMILY_KEYS[family].takes), FAMILY_KEYS[family].links
    for keys in (keys for size in range(len(takes) + 1) for keys in combinations(takes, size)):
        for link in links if len(set(keys) & set(ERRORS)) < 2 else ():
            if (family not in OF_TIMES or "Surv" in keys) and not refusal(
                family, [*keys, *["link"] * (link != links[0])]
            ):
                yield keys, link


def test_every_family_and_every_key_is_tried():
    assert FAMILY_KEYS.keys() == {*RESPONSES, *OF_TIMES}
    assert {key for family in FAMILY_KEYS.values() for key in family.takes} | {
        "weights",
        "link",
    } == SETTINGS.keys()


@pytest.mark.parametrize(
    ("family", "link"), [(name, link) for name, keys in FAMILY_KEYS.items() for link in keys.links]
)
@pytest.mark.slow
def test_every_combination_that_the_table_allows_is_whole(family, link, tmp_path):
    estimates = {}
    for keys in (keys for keys, own in combinations_of(family) if own == link):
        model = model_of(family, keys, link)
        is_matched = family == "binomial" and "strata" in keys
        if is_matched and "hc1" in keys:
            with pytest.raises(HeldoutError, match="kind: cluster"):
                fitted(D, model.pop("formula"), **model)
            continue
        data = D.assign(w=1 + D.firm % 2) if is_matched or family == "cox" else D
        data = data.assign(x=D.x.mask(D.index % 20 == 0)) if "impute" in keys else data
        dataset = {key: OF_DATASETS[key] for key in keys if key in SAMPLES}
        fit = fitted(data, model.pop("formula"), dataset=dataset, **model)
        save_model(tmp_path, fit.model)
        loaded, spec, rows = load_model(tmp_path), fit.task.spec, fit.training
        rows = next(fit.task.imputer.with_response(rows)) if "impute" in keys else rows
        (predicted,) = predictions_of(spec, loaded, rows)
        assert predicted.predicted.notna().all() and np.isfinite(predicted.quantile_residual).all(), keys
        table, tests = coefficient_table(loaded, rows, []).set_index("term"), term_table(loaded)
        # Under a log link, only a ratio is free of the absorbed effects.
        scale = (
            "odds_ratio" if is_matched else "ratio" if "absorbed" in keys and link == "log" else "difference"
        )
        answer = Inquiry(spec, Question(compare="h", **{"as": scale}), loaded, rows).answers()[-1]
        # Errors leave the estimates alone.
        others = tuple(key for key in keys if key not in ERRORS or "impute" in keys)
        assert table.estimate.to_numpy() == close(estimates.setdefault(others, table.estimate), 1e-6), keys
        if set(keys) & set(PENALTIES):
            assert np.isfinite(answer.estimate) and tests.note.str.contains("penalised").all(), keys
            continue
        assert answer.low < answer.estimate < answer.high and tests.p_value.between(0, 1).all(), keys
        if tests.test[0] == "Wald" and tests.df[0] == 1:
            assert tests.p_value[0] == close(table.p_value["x"]), keys


@pytest.mark.parametrize("family", FAMILY_KEYS)
def test_every_pair_that_the_table_refuses_is_refused_with_its_reason(family):
    other_link = FAMILY_KEYS[family].links[1:2]
    for keys in combinations([key for key in SETTINGS if key != "link" or other_link], 2):
        reason = refusal(family, [*keys, *["Surv"] * (family in OF_TIMES)], "(1 | firm)", "firm")
        if reason and not set(keys) <= set(ERRORS):
            with pytest.raises((ValueError, HeldoutError)) as error:
                model = Model.model_validate(
                    model_of(family, keys, other_link[0] if "link" in keys else None)
                )
                model.members("m")["m"].require_combinable(*(key for key in keys if key in SAMPLES))
            # A start brings Surv() with it.
            alone = [
                refusal(family, [key], "(1 | firm)", "firm") for key in (*keys, *["Surv"] * ("start" in keys))
            ]
            assert any(text in str(error.value) for text in filter(None, [reason, *alone])), keys


KINDS = [(name, STATSMODELS, ()) for name in RESPONSES] + [(name, BLOCKWISE, ()) for name in SMOOTH]
KINDS += [
    (name, STATSMODELS, (key,))
    for name, keys in FAMILY_KEYS.items()
    for key in (*PENALTIES, "zero", "random", "quantile")
    if key in keys.takes
]


@pytest.fixture(params=KINDS, ids=str, scope="module")
def fit(request):
    family, path, keys = request.param
    model = model_of(family, keys, right="poly(x, 2) + scale(z) + g")
    return fitted(D, model.pop("formula"), path, **model)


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
    design = DesignMatrix.of(fit.encoding, fit.training).block(slice(None))
    for given in (None, fit.coefficients.values * 2 + 1):
        product = design @ (fit.coefficients.values if given is None else given)
        if product.shape[1] > fit.family.outputs:
            product = product[:, 1:] - product[:, :1]
        product[:, 0] += fit.conditions(fit.training).offset
        assert fit.predict(fit.training, given).eta.ravel() == close(product.ravel(), 1e-9, 1e-12)


def test_a_row_that_training_cannot_speak_for_has_no_prediction(fit):
    new = table_of({"x": [0.1, 0.1, None], "z": 3.0, "g": ["a", "unseen", "a"]})
    assert np.isnan(fit.predict(new).mean()).reshape(3, -1).all(axis=1).tolist() == [False, True, True]


def test_contrasts_and_tests_agree_with_the_coefficients_or_say_why_not(fit):
    found, table = fit.contrast(Combinations(np.eye(fit.encoding.width))), coefficients(fit)
    tests = [fit.test_term(term) for term in fit.encoding.terms]
    if fit.task.model.penalty:
        assert all(isinstance(one, Unavailable) and "penalised" in one.reason for one in [found, *tests])
        return
    if fit.family.shares_slopes:
        # The classes share their slopes, and the thresholds follow them.
        assert found.values[1:, 0] == close(table.estimate[:-2], 1e-9)
        assert [test.df for test in tests] == [2, 1, 2]
        return
    is_present = fit.coefficients.status.T != Status.ABSENT
    assert found.values.T[is_present] == close(table.estimate, 1e-9)
    assert found.std_errors.T[is_present] == close(table.std_error, 1e-9)
    assert all(isinstance(test, wald.Test) and 0 <= test.p_value <= 1 for test in tests)
    assert [test.df for test in tests] == [width * is_present[:, 1].sum() for width in (2, 1, 2)]


def test_a_contrast_has_the_error_that_another_reference_level_gives():
    difference = fitted(ROWS, "count ~ g", family="poisson").contrast(Combinations(np.array([[0.0, -1, 1]])))
    from_b = coefficients(
        fitted(ROWS, "count ~ g", dataset={"columns": {"g": {"reference": "b"}}}, family="poisson")
    )
    assert [difference.values[0, 0], difference.std_errors[0, 0]] == close(
        from_b.loc["g[c]", ["estimate", "std_error"]]
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"record": "scaling"', '"record": "Combinations"', "cannot be read"),
        ('"family": "gaussian"', '"family": "os:system"', "cannot be read"),
        ('"format": 2', '"format": 3', "later release"),
    ],
)
def test_a_stored_model_builds_only_what_the_schema_lists(tmp_path, old, new, message):
    save_model(tmp_path, fitted(ROWS, "real ~ x").model)
    arrays = dict(np.load(tmp_path / "model.npz"))
    arrays["tree"] = np.frombuffer(arrays["tree"].tobytes().replace(old.encode(), new.encode()), np.uint8)
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(HeldoutError, match=message):
        load_model(tmp_path)


def test_the_schema_has_a_key_for_each_field_in_its_order():
    """A field that is renamed keeps its key, and is then listed here."""
    renamed = {"idf": "rarity"}
    for kind, keys in schema.RECORDS.values():
        assert keys.split() == [renamed.get(field.name, field.name) for field in fields(kind)]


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
    ("family", "keys", "labels"),
    [
        ("gaussian", ["hc3"], ("statsmodels", "heldout")),
        ("binomial", ["quasi", "trials"], ("statsmodels", "statsmodels")),
        ("categorical", ["weights"], ("Newton", "heldout")),
        ("ordinal", [], ("Newton", "heldout")),
        ("poisson", ["zero"], ("Newton", "heldout")),
        ("gaussian", ["random"], ("REML by BFGS", "heldout")),
        ("gaussian", ["lasso"], ("glum", None)),
    ],
)
def test_the_labels_say_what_made_the_estimates_and_their_errors(family, keys, labels):
    model = model_of(family, keys)
    summary = fitted(D, model.pop("formula"), **model).summary
    assert (summary.estimator, summary.covariance_by) == labels


@pytest.mark.parametrize(
    ("module", "formula", "model"),
    [
        ("glm.quantile", "real ~ x + z", {"family": "laplace"}),
        ("mixed.estimator", "real ~ x + z + (1 | g)", {}),
        ("linear.estimator", "real ~ x + z | g", {}),
        ("survival.partial", "Surv(amount, event) ~ x + z + strata(g)", {"family": "cox"}),
    ],
)
def test_a_design_of_too_many_cells_is_refused(monkeypatch, module, formula, model):
    limit = f"heldout.estimators.{module}.MOST_CELLS"
    monkeypatch.setattr(limit, 3 * len(ROWS) - 1)
    with pytest.raises(HeldoutError, match=f"at most {3 * len(ROWS) - 1} cells.*Use fewer rows"):
        fitted(ROWS, formula, **model)
    monkeypatch.setattr(limit, 3 * len(ROWS))
    assert fitted(ROWS, formula, **model).summary.n == len(ROWS)
