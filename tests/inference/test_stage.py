import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from estimators.in_memory import FROM_R, ROWS, close


@pytest.mark.parametrize("final_fit", [False, True])
def test_new_tables_are_predicted_in_their_own_order_by_the_fit_to_quote(study, final_fit):
    new = pd.DataFrame({"g": list("cab"), "x": [2.0, -1.0, 0.5]})
    new.to_csv("fresh.csv", index=False)
    dataset = {"split": {"by": "random"}, "predict": "fresh.csv", "final_fit": final_fit}
    results = study.fit(ROWS, "real ~ x + g", dataset=dataset)
    training = ROWS[results.clean.split == "train"]
    reference = smf.ols("real ~ x + g", ROWS if final_fit else training).fit()
    expected = reference.get_prediction(new).summary_frame()
    found = pd.read_parquet(results.folder / "models/m/new/fresh.parquet")
    assert found[["predicted", "mean_low", "mean_high"]].to_numpy() == close(
        expected[["mean", "mean_ci_lower", "mean_ci_upper"]]
    )
    assert found.high_90.to_numpy() == close(reference.get_prediction(new).summary_frame(0.1).obs_ci_upper)
    assert set(results.coefficients().n) == {len(training)}
    if final_fit:
        final = results.table("models/m/final_coefficients.csv")
        assert final.estimate.to_numpy() == close(FROM_R["gaussian"]["estimate"])
        assert set(final.n) == {len(ROWS)}


def test_gaps_are_filled_with_the_training_median_and_marked(study):
    rows = ROWS.assign(x=ROWS.x.mask(ROWS.index % 5 == 0), part=np.where(ROWS.index < 50, "train", "test"))
    dataset = {"split": {"by": "column", "column": "part"}, "columns": {"x": {"fill": "median"}}}
    results = study.fit(rows, "real ~ x + z", dataset=dataset)
    filled = rows.fillna({"x": rows.x[:50].median()})
    assert results.predictions().predicted.to_numpy() == close(
        smf.ols("real ~ x + z", filled[:50]).fit().predict(filled)
    )
    assert list(results.coefficients().note.fillna("").str.startswith("10 missing values in x")) == [
        False,
        True,
        False,
    ]


def test_a_model_that_cannot_be_fitted_stands_beside_the_others(study):
    models = {"good": {"formula": "real ~ x"}, "bad": {"formula": "real ~ x + g", "weights": "wild"}}
    results = study.write(ROWS.assign(wild=np.where(ROWS.g == "b", 1e30, 1)), models=models).compute()
    assert not results.summary("bad")["converged"] and "singular" in results.summary("bad")["reason"]
    assert results.coefficients("bad").empty and results.predictions("bad").predicted.isna().all()
    assert set(results.table("scores.csv").model) == {"baseline", "baseline_gaussian", "good"}


def test_ratios_and_reference_levels(study):
    results = study.fit(ROWS, "count ~ x + g", family="poisson")
    estimate, error = (np.array(FROM_R["poisson"][key]) for key in ("estimate", "classical"))
    assert (
        close(np.exp([estimate, estimate - 1.959964 * error]))
        == results.coefficients()[["ratio", "ratio_low"]].to_numpy().T
    )
    assert results.summary()["references"] == [{"whole_term": "g", "term": "g[a]"}]
