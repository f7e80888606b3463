import json

import numpy as np
import pytest
from scipy import integrate, special, stats

from heldout.config.load import Catalogue
from heldout.config.settings import load_settings
from heldout.errors import HeldoutError
from heldout.jobs.truth import write_truth
from heldout.lessons.truth import known_process

UNIFORM = {"distribution": "uniform", "low": 0, "high": 1}
LINE = {
    "inputs": {"x": UNIFORM},
    "mean": "2 * x - 1",
    "noise": {"sd": 0.5},
    "train": 60,
    "test": 20,
    "at": [{"x": 0.5}],
    "learning_curves": {"sizes": []},
}


def truth_of(study, model, dataset=None, **process):
    keys = {"split": {"by": "column", "column": "split"}, **(dataset or {})}
    results = study.write(source={"simulate": LINE | process}, models={"m": model}, **keys).run(until="fit")
    write_truth(Catalogue()["case"], load_settings({}), digest="")
    return json.loads((results.folder / "truth.json").read_text()), results


def targets(truth, name="m"):
    return [one["value"] for one in truth["models"][name]["coefficients"]["values"]]


def test_expected_loss_over_a_normal_and_a_labelled_input(study):
    inputs = {
        "x": {"distribution": "normal", "mean": 1, "sd": 2},
        "g": {"distribution": "choice", "values": ["a", "b"], "probabilities": [0.3, 0.7]},
    }
    truth, results = truth_of(study, {"formula": "y ~ x"}, inputs=inputs, mean="x + 3 * (g == 'b')", at=[])
    intercept, slope = results.coefficients().estimate
    bias = intercept + slope - 1 - 3 * 0.7
    expected = 0.25 + bias**2 + (slope - 1) ** 2 * 4 + 9 * 0.3 * 0.7
    assert truth["models"]["m"]["joint"]["mse"] == {"value": pytest.approx(expected), "std_error": None}
    assert truth["models"]["m"]["coefficients"]["kind"] == "closest"
    assert targets(truth) == pytest.approx([2.1, 1])


def test_several_continuous_inputs_are_sampled_and_say_so(study):
    truth, results = truth_of(
        study, {"formula": "y ~ x"}, inputs={"x": UNIFORM, "z": UNIFORM}, mean="z", at=[]
    )
    intercept, slope = results.coefficients().estimate
    found = truth["models"]["m"]["joint"]["mse"]
    expected = 0.25 + (intercept + slope / 2 - 0.5) ** 2 + (slope**2 + 1) / 12
    assert truth["method"] == "Monte Carlo"
    assert abs(found["value"] - expected) < 4 * found["std_error"] < 0.01


@pytest.mark.parametrize(
    ("process", "family", "coefficients", "irreducible"),
    [
        ({"family": "poisson", "noise": {}}, "poisson", [1, 1], np.e**2 - np.e),
        ({"family": "gamma", "noise": {"shape": 2}}, "gamma", [1, 1], (np.e**4 - np.e**2) / 4),
        (
            {"family": "lognormal", "noise": {"sdlog": 1}},
            "lognormal",
            [0.5, 1],
            (np.e - 1) * (np.e**4 - np.e**2) / 2,
        ),
    ],
)
def test_true_coefficients_are_on_the_scale_of_the_link(study, process, family, coefficients, irreducible):
    truth, _ = truth_of(study, {"formula": "y ~ x", "family": family}, mean="exp(1 + x)", **process)
    assert truth["models"]["m"]["coefficients"]["kind"] == "true"
    assert targets(truth) == pytest.approx(coefficients)
    assert truth["irreducible"]["mse"]["value"] == pytest.approx(irreducible)


def test_the_mean_of_a_skewed_response_is_not_offered_as_its_median(study):
    skewed = {"family": "gamma", "noise": {"shape": 1}, "mean": "1 + x"}
    truth, _ = truth_of(study, {"formula": "y ~ x", "family": "laplace"}, **skewed)
    assert truth["models"]["m"]["coefficients"] is None


def test_classes_follow_their_new_labels_and_order(study):
    coin = {"family": "binomial", "noise": {}, "mean": "1 / (1 + exp(1 - 3 * x))"}
    relabelled = {"columns": {"y": {"levels": {1: "heads", 0: "tails"}}}}
    truth, results = truth_of(study, {"formula": "y ~ x", "family": "binomial"}, relabelled, **coin)
    intercept, slope = results.coefficients().estimate

    def loss(x):
        tails, said = special.expit(1 - 3 * x), special.expit(intercept + slope * x)
        return -tails * np.log(said) - (1 - tails) * np.log(1 - said)

    least_errors = integrate.quad(lambda x: special.expit(-abs(1 - 3 * x)), 0, 1, points=[1 / 3])[0]
    assert targets(truth) == pytest.approx([1, -3])
    assert truth["models"]["m"]["joint"]["log_loss"]["value"] == pytest.approx(integrate.quad(loss, 0, 1)[0])
    assert truth["irreducible"]["error_rate"]["value"] == pytest.approx(least_errors)
    (there,) = truth["models"]["m"]["conditional"]
    assert abs(there["drawn"] - loss(0.5)) < 4 * there["drawn_std_error"]


def test_categorical_coefficients_are_measured_from_the_reference_class(study):
    process = {"family": "categorical", "noise": {}, "mean": None}
    classes = {"c": "exp(2 * x)", "a": "exp(x)", "b": "exp(1 - x)"}
    truth, _ = truth_of(study, {"formula": "y ~ x", "family": "categorical"}, classes=classes, **process)
    found = {
        (one["class"], one["term"]): one["value"] for one in truth["models"]["m"]["coefficients"]["values"]
    }
    assert found == pytest.approx(
        {("b", "Intercept"): 1, ("b", "x"): -2, ("c", "Intercept"): 0, ("c", "x"): 1}
    )


def test_bias_and_variance_on_fixed_inputs_are_those_of_the_hat_matrix(study):
    model = {"formula": "y ~ poly(x, {degree})", "sweep": {"degree": [1, 5]}}
    truth, _ = truth_of(study, model, mean="sin(2 * pi * x)", train={"size": 8, "evenly_spaced": True})
    x, grid = np.linspace(0, 1, 8), np.linspace(0, 1, 4001)
    for degree in (1, 5):
        hat = np.vander(grid, degree + 1) @ np.linalg.pinv(np.vander(x, degree + 1))
        bias = hat @ np.sin(2 * np.pi * x) - np.sin(2 * np.pi * grid)
        found = truth["models"][f"m_{degree}"]["decomposition"]
        assert not found["is_monte_carlo"]
        assert found["bias2"] == pytest.approx(integrate.simpson(bias**2, x=grid))
        assert found["variance"] == pytest.approx(0.25 * integrate.simpson((hat**2).sum(axis=1), x=grid))


def test_bias_and_variance_on_random_inputs_are_estimated(study):
    model = {"formula": "y ~ poly(x, {degree})", "sweep": {"degree": [0]}}
    truth, _ = truth_of(study, model, train=5, repeats=100)
    found = truth["models"]["m_0"]["decomposition"]
    assert found["is_monte_carlo"]
    assert found["bias2"] == pytest.approx(1 / 3, abs=0.01)
    assert found["variance"] == pytest.approx((1 / 3 + 0.25) / 5, rel=0.3)


def test_a_learning_curve_follows_the_chi_squared_law_and_repeats_exactly(study):
    settings = {"learning_curves": {"sizes": [400, 6]}, "repeats": 60}
    truth, _ = truth_of(study, {"formula": "y ~ x"}, **settings)
    small, large = truth["learning_curves"]["m"]
    assert small["train"]["median"] == pytest.approx(0.25 * stats.chi2(4).median() / 6, rel=0.3)
    assert large["test"]["mean"] - 0.25 == pytest.approx(0.25 * 2 / 400, rel=0.4)
    assert small["test"]["median"] > large["test"]["high"]
    assert truth_of(study, {"formula": "y ~ x"}, **settings)[0] == truth


def test_a_size_at_which_a_draw_cannot_be_fitted_has_no_figure(study):
    truth, _ = truth_of(study, {"formula": "y ~ poly(x, 4)"}, learning_curves={"sizes": [3]}, repeats=10)
    assert truth["learning_curves"]["m"] == [
        {"n": 3, "failed": 10, "train": None, "test": None, "example": None}
    ]


def test_derived_predictors_are_replayed_on_the_population(study):
    truth, _ = truth_of(study, {"formula": "y ~ square"}, {"derive": {"square": "x^2"}}, mean="1 + 3 * x^2")
    assert targets(truth) == pytest.approx([1, 3])


@pytest.mark.parametrize(
    ("formula", "dataset", "reason"),
    [
        ("y ~ x", {"exclude": [{"where": "y > 0", "reason": "high"}]}, "rows are left out"),
        ("y ~ x", {"split": {"by": "random"}}, "Add split"),
        ("exp(y) ~ x", {}, 'predict "exp(y)"'),
        ("y ~ hint", {"derive": {"hint": "y + x"}}, "derived from the response"),
        ("y ~ x", {"derive": {"y": "2 * y"}}, "renamed or replaced"),
    ],
)
def test_no_expected_loss_is_given_for_rows_that_no_longer_follow_the_process(
    study, formula, dataset, reason
):
    truth, _ = truth_of(study, {"formula": formula}, dataset)
    assert reason in truth["unavailable"]
    assert not truth["models"]


def test_an_unknown_model_for_a_learning_curve_is_refused(study):
    with pytest.raises(HeldoutError, match='learning_curves: there is no model "n"'):
        truth_of(study, {"formula": "y ~ x"}, learning_curves={"models": ["n"]})


@pytest.mark.parametrize("at_once", [0, 30, 1000])
def test_training_sets_that_are_shaped_together_keep_their_own_rows(study, monkeypatch, at_once):
    monkeypatch.setattr(known_process, "ROWS_SHAPED_AT_ONCE", at_once)
    process = {"seed": 0, "repeats": 10, "learning_curves": {"sizes": [8]}}
    truth, _ = truth_of(study, {"formula": "y ~ square"}, {"derive": {"square": "x * x"}}, **process)
    losses = []
    for repeat in range(10):
        generator = np.random.default_rng([0, 2, 3, 8, repeat])
        x = generator.uniform(0, 1, 8)
        y = generator.normal(2 * x - 1, 0.5)
        losses.append(np.mean((y - np.polyval(np.polyfit(x**2, y, 1), x**2)) ** 2))
    assert truth["learning_curves"]["m"][0]["train"]["mean"] == pytest.approx(np.mean(losses))
