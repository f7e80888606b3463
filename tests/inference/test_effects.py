import numpy as np
import pandas as pd
import patsy
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special

from estimators.in_memory import ROWS, close, effects, fitted, forecasts, surface


def test_an_interaction_gives_a_curve_for_each_level_with_the_others_typical():
    table = effects(fitted(ROWS, "count ~ x * g + z", family="poisson", exposure="years"))
    assert list(table.effect.unique()) == ["x × g", "z"]
    crossed, alone = table[table.x == "x"], table[table.x == "z"]
    assert [crossed.x_value.min(), crossed.x_value.max()] == [ROWS.x.min(), ROWS.x.max()]
    grid = pd.concat(
        [
            pd.DataFrame({"x": crossed.x_value, "g": crossed.by.str[-1], "z": ROWS.z.median()}),
            pd.DataFrame({"x": ROWS.x.median(), "g": ROWS.g.mode()[0], "z": alone.x_value}),
        ]
    )
    reference = smf.glm("count ~ x * g + z", ROWS, exposure=ROWS.years, family=sm.families.Poisson()).fit(
        tol=1e-13
    )
    expected = reference.get_prediction(grid).summary_frame()[["mean", "mean_ci_lower", "mean_ci_upper"]]
    assert table[["mean", "low", "high"]].to_numpy() == close(expected)


def test_a_category_shows_its_means_in_the_order_of_its_levels():
    table = effects(fitted(ROWS, "real ~ C(tries)"))
    expected = ROWS.groupby("tries").real.mean()
    assert list(table.x_level) == [str(level) for level in expected.index]
    assert table["mean"].to_numpy() == close(expected)


def test_class_bands_are_those_of_a_proportion():
    table = effects(fitted(ROWS, "kind ~ h", family="categorical"))
    counts = pd.crosstab(ROWS.kind, ROWS.h)
    own, others = counts.to_numpy().ravel(), (counts.sum() - counts).to_numpy().ravel()
    low_odds = own / others / np.exp(1.959964 * np.sqrt(1 / own + 1 / others))
    assert table["mean"].to_numpy() == close(own / (own + others))
    assert table.low.to_numpy() == close(low_odds / (1 + low_odds))


def test_a_separated_level_has_no_band():
    rows = ROWS.assign(event=ROWS.event * (ROWS.g != "c"))
    assert list(effects(fitted(rows, "event ~ g", family="binomial")).low.isna()) == [False, False, True]


def test_the_surface_is_the_fitted_plane():
    plane = surface(fitted(ROWS, "real ~ x + z"))
    expected = smf.ols("real ~ x + z", ROWS).fit().predict(plane.rename(columns={"y": "z"}))
    assert plane["mean"].to_numpy() == close(expected)


def test_new_rows_that_cannot_be_predicted_stay_with_a_note():
    fit = fitted(ROWS, "count ~ log(z) + g", family="poisson", exposure="years")
    new = {"z": [2, 0, np.nan, 2, 2], "g": ["a", "a", "a", "new", "a"], "years": [1, 1, 1, 1, -1]}
    found = forecasts(fit, new)
    assert list(found.note != "") == [False, True, True, True, True]
    assert found.drop(columns=["row", "note"]).iloc[1:].isna().all(axis=None)


def test_averages_set_the_predictors_in_every_row():
    formula = "event ~ x * g + x:z + h"
    table = effects(fitted(ROWS, formula, family="binomial")).iloc[::25]
    reference = smf.glm(formula, ROWS, family=sm.families.Binomial()).fit(tol=1e-13)
    for point in table.itertuples():
        settings = {point.x: point.x_level or point.x_value}
        if point.by:
            name, value = point.by.split(" = ")
            settings[name] = value if name == "g" else float(value)
        design = patsy.dmatrix(formula.partition("~")[2], pd.concat([ROWS, ROWS.assign(**settings)]))[
            len(ROWS) :
        ]
        risks = special.expit(design @ reference.params.to_numpy())
        gradient, mean = (risks * (1 - risks)) @ design / len(ROWS), risks.mean()
        margin = 1.959964 * np.sqrt(gradient @ reference.cov_params() @ gradient) / (mean * (1 - mean))
        assert [point.average, point.average_low] == close(
            [mean, special.expit(special.logit(mean) - margin)]
        )


def test_in_a_balanced_trial_the_averages_are_the_treatment_means():
    rows = ROWS.assign(block=list("pqr") * 24, treatment=np.repeat(list("abcd"), 18))
    rows["real"] += 30 * (rows.block == "p")
    table = effects(fitted(rows, "real ~ block + treatment")).query("effect == 'treatment'")
    assert table.average.to_numpy() == close(rows.groupby("treatment").real.mean())


def test_class_averages_of_one_predictor_have_its_own_bands():
    table = effects(fitted(ROWS, "kind ~ x", family="categorical"))
    assert table[["average", "average_low", "average_high"]].to_numpy() == close(
        table[["mean", "low", "high"]]
    )


def test_only_the_separated_level_has_no_average():
    rows = ROWS.assign(event=ROWS.event * (ROWS.g != "c"))
    table = effects(fitted(rows, "event ~ g + h", family="binomial"))
    assert list(table.average_low.isna()) == [False, False, True, False, False]


def test_averages_where_rows_share_the_other_predictors_of_the_varied_terms():
    formula = "count ~ x * g + x * tries + x * h"
    table = effects(fitted(ROWS, formula, family="poisson")).query("effect == 'x × g'").iloc[::37]
    reference = smf.glm(formula, ROWS, family=sm.families.Poisson()).fit(tol=1e-13)
    assert len(ROWS[["tries", "h"]].drop_duplicates()) < len(ROWS) / 2
    for point in table.itertuples():
        rows = ROWS.assign(x=point.x_value, g=point.by[-1])
        expected = reference.get_prediction(rows, which="mean", average=True)
        margin = np.exp(1.959964 * expected.se / expected.predicted)
        assert [point.average, point.average_high] == close(expected.predicted * np.array([1, margin.item()]))
