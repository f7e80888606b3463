"""time, group and frequency: said once, and followed by the split, the folds, the errors and the scores."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from estimators.in_memory import ROWS, both_paths, close, coefficients, fitted
from heldout.errors import HeldoutError

HAC = {"kind": "hac", "lags": 3}
MONTHS = pd.date_range("2020-01-01", periods=18, freq="MS")
PANEL = ROWS[["x", "real"]].assign(unit=np.repeat(list("abcd"), 18), month=np.tile(MONTHS, 4))
TALLY = ROWS[["x", "g", "real", "event"]].assign(times=ROWS.tries - 2)


@both_paths
def test_lags_stay_within_the_group_whatever_the_order_of_the_rows(path):
    settings = {"groups": pd.factorize(PANEL.unit)[0], "maxlags": 3, "use_correction": False}
    expected = smf.ols("real ~ x", PANEL).fit(cov_type="hac-panel", cov_kwds=settings).bse
    fit = fitted(
        PANEL.sample(frac=1, random_state=0), "real ~ x", path, {"time": "month", "group": "unit"}, errors=HAC
    )
    assert coefficients(fit).std_error.to_numpy() == close(expected)


@pytest.mark.parametrize(
    ("rows", "keys", "asked"),
    [
        (PANEL, {}, "group: unit"),
        (PANEL, {"time": "month"}, "group: unit"),
        (
            PANEL.assign(month=PANEL.month + pd.to_timedelta(PANEL.index // 18, "D")),
            {"time": "month"},
            "group: unit",
        ),
        (PANEL[:18].sample(frac=1, random_state=0), {}, "write time: month"),
        (PANEL[:18].assign(revised=MONTHS[::-1]), {}, '"month" and "revised"'),
        (PANEL[:18].assign(month=MONTHS.where(MONTHS.month != 5)), {}, "has missing values"),
    ],
)
def test_hac_asks_where_the_clock_or_the_group_is_in_doubt(rows, keys, asked):
    with pytest.raises(HeldoutError, match=asked):
        fitted(rows, "real ~ x", dataset=keys, errors=HAC)


@pytest.mark.parametrize("days", [np.arange(72) // 6, -np.arange(72)], ids=["ties", "latest first"])
def test_rows_in_the_order_of_their_only_times_need_no_key(days):
    rows = ROWS.assign(day=np.datetime64("2024-01-01") + days)
    expected = smf.ols("real ~ x", rows).fit(cov_type="HAC", cov_kwds={"maxlags": 3}).bse
    assert coefficients(fitted(rows, "real ~ x", errors=HAC)).std_error.to_numpy() == close(expected)


def test_a_group_is_kept_whole_and_clusters_the_errors(study):
    rows = ROWS[["x", "real"]].assign(who=ROWS.index % 36)
    results = study.write(
        rows, group="who", cross_validation={}, models={"m": {"formula": "real ~ ."}}
    ).compute()
    folds = pd.read_parquet(results.folder / "models/m/cv_predictions.parquet").merge(results.clean, on="row")
    assert (
        results.clean.groupby("who").split.nunique().max() == folds.groupby("who").fold.nunique().max() == 1
    )
    training = results.clean.query("split == 'train'")
    expected = smf.ols("real ~ x", training).fit(cov_type="cluster", cov_kwds={"groups": training.who})
    assert results.coefficients().std_error.to_numpy() == close(expected.bse)
    assert json.loads((results.folder / "overview.json").read_text())["bootstrap"]["units"] == "groups"


def test_the_file_may_say_otherwise(study):
    model = {"formula": "real ~ x", "errors": {"kind": "classical"}}
    results = study.write(PANEL, group="unit", split={"by": "random"}, models={"m": model}).compute(
        until="own models"
    )
    assert results.clean.groupby("unit").split.nunique().max() == 2
    assert results.summary()["clusters"] is None


def test_a_clock_holds_out_the_latest_rows(study):
    rows = ROWS.assign(step=np.arange(72)[::-1])
    clean = (
        study.write(rows, time="step", models={"m": {"formula": "real ~ x"}}).compute(until="prepare").clean
    )
    assert list(clean.split == "test") == list(clean.step >= 58)


@pytest.mark.parametrize(
    ("formula", "family", "until"),
    [("real ~ poly(x, 2) + g", "gaussian", "assess"), ("event ~ x + g", "binomial", "report")],
)
def test_a_frequency_gives_the_results_of_the_table_written_out(study, formula, family, until):
    keys = {"cross_validation": {}, "models": {"m": {"formula": formula, "family": family}}}
    tallied = study.write(TALLY, frequency="times", **keys).run(until=until)
    written = study.write(TALLY.loc[TALLY.index.repeat(TALLY.times)], name="written", **keys).compute(
        "written"
    )
    for file in ("scores.csv", "comparisons.csv", "description.csv", "models/m/coefficients.csv"):
        pd.testing.assert_frame_equal(tallied.table(file), written.table(file))
    rows, zeros = tallied.audit["rows"], int((TALLY.times == 0).sum())
    assert (rows["lines"], rows["train"] + rows["test"]) == (72, TALLY.times.sum())
    assert (rows["dropped"][0]["count"], rows["raw"]) == (zeros, TALLY.times.sum() + zeros)
    assert not tallied.findings("duplicates") + tallied.findings("repeated-rows")


@pytest.mark.parametrize(
    ("times", "said"), [(1.5, "holds 1.5 .case.csv, line 2"), (-1, "holds -1"), (1e12, "the limit is")]
)
def test_a_frequency_that_cannot_be_written_out_is_refused(study, times, said):
    with pytest.raises(HeldoutError, match=said):
        study.fit(TALLY.assign(times=[times, *TALLY.times[1:]]), "real ~ x", dataset={"frequency": "times"})


def test_counts_as_weights_get_no_verdict_from_unweighted_scores(study):
    tally = {"x": [0, 0, 1, 1] * 3, "y": [0, 1] * 6, "times": [90, 10, 10, 90] * 3}
    results = study.fit(
        tally, "y ~ x", "report", {"cross_validation": {}}, family="binomial", weights="times"
    )
    assert set(results.table("comparisons.csv").verdict) == {"not judged, as the scores are unweighted"}
    assert "frequency: times" in results.page and "no model predicts" not in results.page
    assert "frequency: times" in study.fit(tally, "y ~ x", "report", family="binomial", weights="times").page
