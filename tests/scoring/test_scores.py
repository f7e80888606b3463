import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn import metrics

from estimators.in_memory import ROWS, close
from heldout.errors import FitError
from heldout.estimators.fitting import fit_model
from heldout.scoring.calibration import calibration_bins

DATA = ROWS.assign(part=np.where(ROWS.index < 42, "train", "test"), day=ROWS.index // 2)
TRAINING, TEST = DATA[:42], DATA[42:]
BY_PART = {"by": "column", "column": "part"}


def values(results, model="m", split="test"):
    table = results.table("scores.csv")
    return table[(table.model == model) & (table.split == split)].set_index("metric").value.dropna().to_dict()


def verdicts(results, against):
    table = results.table("comparisons.csv")
    return table[table.against == against].set_index("model")


def test_the_metrics_of_numbers_are_unweighted_means(study):
    results = study.fit(DATA, "real ~ x", "assess", {"split": BY_PART}, weights="w")
    reference = smf.wls("real ~ x", TRAINING, weights=TRAINING.w).fit()
    predicted = reference.predict(TEST)
    distribution = stats.norm(predicted, np.sqrt(reference.ssr / 42 / TEST.w))
    squared = metrics.mean_squared_error(TEST.real, predicted)
    assert values(results) == pytest.approx(
        {
            "log_loss": -distribution.logpdf(TEST.real).mean(),
            "rmse": squared**0.5,
            "mse": squared,
            "mae": metrics.mean_absolute_error(TEST.real, predicted),
            "r2": 1 - squared / ((TEST.real - TRAINING.real.mean()) ** 2).mean(),
            "coverage_90": np.mean(abs(distribution.cdf(TEST.real) - 0.5) < 0.45),
        }
    )


def test_the_metrics_of_classes_with_costs_and_columns_as_models(study):
    chance = smf.logit("event ~ x", TRAINING).fit(disp=False).predict(DATA)
    models = {"m": {"formula": "event ~ x", "family": "binomial"}}
    models |= {"chance": {"prediction": "chance"}, "guess": {"prediction": "guess"}}
    rows = DATA.assign(chance=chance, guess=1 * (DATA.x > 0))
    results = study.write(rows, split=BY_PART, costs={"0": {"1": 1.5}}, models=models).compute()
    chance = chance[42:]
    expected = {
        "log_loss": metrics.log_loss(TEST.event, chance),
        "error_rate": metrics.zero_one_loss(TEST.event, chance > 0.5),
        "auc": metrics.roc_auc_score(TEST.event, chance),
        "cost": np.where(chance > 0.6, 1.5 * (1 - TEST.event), TEST.event).mean(),
    }
    assert values(results) == pytest.approx(expected)
    assert values(results, "chance") == pytest.approx(expected)
    assert values(results, "guess") == pytest.approx(
        {
            "error_rate": metrics.zero_one_loss(TEST.event, TEST.x > 0),
            "cost": np.where(TEST.x > 0, 1.5 * (1 - TEST.event), TEST.event).mean(),
        }
    )


def test_verdicts_are_paired_and_rows_are_shared(study):
    rows = DATA.assign(y=3 * DATA.x + DATA.real, g=DATA.g.mask(DATA.index >= 69, "new"))
    rows = rows.assign(near=rows.y + 3 * rows.z, nearer=rows.y + 2.99 * rows.z)
    models = {
        "m": {"formula": "y ~ x + g"},
        "same": {"formula": "y ~ g + I(2 * x)"},
        "z": {"formula": "y ~ z"},
    }
    results = study.write(rows, split=BY_PART, models=models | {"near": {"prediction": "near"}}).compute()
    assert set(results.table("scores.csv").query("split == 'test'").n) == {27}
    assert results.score("mae", "near").value == close(3 * rows.z[42:69].mean())
    baseline, best = verdicts(results, "baseline"), verdicts(results, "best")
    assert list(baseline.verdict[["m", "near"]]) == ["better", "worse"]
    assert list(best.verdict[best.index.isin(["m", "same"])]) == ["no clear difference"]
    losses = [-results.predictions(name).log_likelihood[42:69] for name in ("z", "baseline")]
    paired = stats.ttest_rel(*losses).confidence_interval()
    assert baseline.difference["z"] == close(np.mean(paired))
    assert baseline.high["z"] - baseline.low["z"] == close(paired.high - paired.low, 0.15)


def test_a_density_is_compared_with_counts_by_rmse_only(study):
    families = ("poisson", "negative_binomial", "gaussian")
    models = {name: {"formula": "count ~ x", "family": name} for name in families}
    results = study.write(DATA, split=BY_PART, models=models).compute()
    best = verdicts(results, "best")
    assert set(best.other) == {"negative_binomial"}
    assert best.metric.to_dict() == {
        **dict.fromkeys(["baseline", "baseline_negative_binomial", "poisson"], "log_loss"),
        **dict.fromkeys(["baseline_gaussian", "gaussian"], "rmse"),
    }
    assert verdicts(results, "baseline").other.to_dict() == {
        "poisson": "baseline",
        "negative_binomial": "baseline_negative_binomial",
        "gaussian": "baseline_gaussian",
    }


def test_the_baseline_of_a_count_model_that_failed_is_not_set_against_densities(study, monkeypatch):
    def fail_for_counts(task, training):
        if task.model.family == "poisson" and task.model.parsed.right.columns:
            raise FitError("made to fail")
        return fit_model(task, training)

    monkeypatch.setattr("heldout.jobs.fit.fit_model", fail_for_counts)
    x = np.arange(200) % 20
    rows = {"x": x, "y": 9 * (x == 0) * (np.arange(200) % 40 == 0) + (x > 9)}
    models = {name: {"formula": "y ~ x", "family": name} for name in ("poisson", "gaussian")}
    results = study.write(rows, models=models).compute()
    assert results.score("log_loss", "baseline").value < results.score("log_loss", "gaussian").value
    assert set(verdicts(results, "best").other) <= {"gaussian", "baseline_gaussian"}


@pytest.mark.parametrize(
    "split",
    [{"by": "group", "column": "run", "test": 0.5}, {"by": "time", "column": "run", "test_from": "12"}],
)
def test_copies_of_a_row_within_its_group_or_time_do_not_narrow_an_interval(study, split):
    rows = ROWS[:24].assign(run=range(24)).loc[np.repeat(range(24), 30)]
    results = study.fit(rows, "real ~ x", "assess", {"split": split})
    test = results.predictions().query("split == 'test'")[::30]
    mae = results.score("mae")
    assert mae.high - mae.low == close(2 * 2.2 * stats.sem(abs(test.observed - test.predicted)), 0.2)


@pytest.mark.parametrize(
    "split",
    [{"by": "none"}, {"by": "group", "column": "firm"}, {"by": "time", "column": "day", "test_from": "32"}],
)
def test_cross_validation_learns_the_encoding_again_in_each_fold(study, split):
    dataset = {"split": split, "cross_validation": {"folds": 3}, "columns": {"x": {"fill": "median"}}}
    rows = DATA.assign(x=DATA.x.mask(DATA.index % 6 == 0))
    results = study.fit(rows, "real ~ 0 + center(z) + x", "assess", dataset)
    held = pd.read_parquet(results.folder / "models/m/cv_predictions.parquet")
    held.index = held.row - 1
    training = rows[results.clean.split == "train"]
    assert held.fold.nunique() == 3 and held.index.is_unique and held.index.isin(training.index).all()
    for _, fold in held.groupby("fold"):
        inside = (
            training[training.day < rows.day[fold.index].min()]
            if split["by"] == "time"
            else training.drop(fold.index)
        )
        assert split["by"] != "group" or not set(inside.firm) & set(rows.firm[fold.index])
        shaped = rows.assign(z=rows.z - inside.z.mean(), x=rows.x.fillna(inside.x.median()))
        reference = smf.ols("real ~ 0 + z + x", shaped.loc[inside.index]).fit()
        assert fold.predicted.to_numpy() == close(reference.predict(shaped.loc[fold.index]))
    assert values(results, split="cv")["mae"] == close(abs(held.observed - held.predicted).mean())


def test_the_log_loss_of_a_separated_fit_is_marked(study):
    rows = DATA.assign(event=DATA.event.mask((DATA.g == "c") & (DATA.part == "train"), 0))
    results = study.fit(rows, "event ~ g", "assess", {"split": BY_PART}, family="binomial")
    assert results.score("log_loss").note.startswith("separation")


def test_calibration_bins():
    said = np.array([0.02, 0.08, 0.95, 1.0])
    rows = pd.DataFrame(
        {"probability[no]": 1 - said, "probability[yes]": said, "observed": ["no", "yes", "yes", "yes"]}
    )
    assert calibration_bins(rows, ["no", "yes"]).to_numpy() == close([[0.05, 0.5, 2], [0.975, 1, 2]])
