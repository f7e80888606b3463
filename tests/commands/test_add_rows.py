"""What `heldout add` takes a row to be."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heldout.commands.drafting.orders import natural_order
from heldout.config.load import read_yaml

RNG = np.random.default_rng(0)
N = 240
X, NOISE = RNG.normal(size=(2, N))
UNIT = np.arange(N) // 4
VISITS = pd.DataFrame(
    {
        "k": 500 + 7 * UNIT,
        "visit": np.arange(N) % 4,
        "arm": np.where(UNIT % 2, "a", "b"),
        "y": NOISE + X[UNIT],
    }
)
AMOUNT, TRIES = np.round(np.exp(RNG.uniform(0, 5, N)), 1), RNG.integers(1, 12, N)
CELLS = pd.DataFrame(product("ab", "pqr", ["no", "yes"]), columns=["u", "v", "y"]).assign(
    m=RNG.integers(0, 90, 12)
)


@pytest.fixture
def add(study, heldout):
    def add(table, response="y", *options):
        pd.DataFrame(table).to_csv("table.csv", index=False)
        outcome = heldout("add", "table.csv", "--response", response, *options)
        assert outcome.status == 0, outcome.text
        keys = read_yaml(Path("config/datasets/table.yaml"))
        return keys, [one for name, one in keys["models"].items() if name != "mixed"][-1], outcome.flat

    return add


@pytest.mark.parametrize(
    "table",
    [
        VISITS,
        VISITS.sample(frac=1, random_state=0),
        VISITS.assign(y=NOISE),
        VISITS.assign(k="x" + VISITS.k.astype(str)),
        VISITS.drop(columns=["visit", "arm"]).assign(x=X),
    ],
    ids=["sorted", "shuffled", "by design alone", "labels", "by likeness alone"],
)
def test_units_are_found_by_structure(add, table):
    keys, model, said = add(table)
    assert (keys["group"], "k" in model["formula"], "remove group" in said) == ("k", False, True)


@pytest.mark.parametrize(
    "amounts",
    [np.arange(N) // 20, np.arange(N) % 24, RNG.integers(20, 70, N)],
    ids=["a dose", "an hour", "an age"],
)
def test_an_amount_that_repeats_stays_a_predictor(add, amounts):
    keys, model, _ = add({"k": amounts, "x": X, "y": 3 * np.sin(amounts / amounts.max() * 3) + NOISE})
    assert ("group" in keys, model["formula"]) == (False, "y ~ k + x")


def test_an_exposure(fit_only, add):
    amount = np.append(AMOUNT[1:], 0)
    _, model, said = add({"x": X, "a": amount, "y": RNG.poisson(amount * np.exp(X / 4) / 5)})
    assert (model["exposure"], model["formula"], "remove exposure" in said) == ("a", "y ~ x", True)
    slope = fit_only("simple").coefficients("simple").estimate["x"]
    assert slope == pytest.approx(0.25, abs=0.06)


def test_trials(fit_only, add):
    _, model, said = add({"x": X, "a": TRIES, "y": RNG.binomial(TRIES, 1 / (1 + np.exp(-X)))})
    assert (model["trials"], model["family"], "remove trials" in said) == ("a", "binomial", True)
    assert fit_only("simple").coefficients("simple").estimate["x"] == pytest.approx(1, abs=0.2)


def test_a_count_beside_other_whole_numbers_has_neither(add):
    _, model, _ = add(
        {"x": X, "age": RNG.integers(18, 80, N), "rooms": TRIES, "y": RNG.poisson(np.exp(1 + X / 3))}
    )
    assert model.keys() == {"formula", "family"}


def test_a_column_of_counts(fit_only, add):
    keys, model, said = add(CELLS)
    assert (keys["frequency"], model["formula"], "remove frequency" in said) == ("m", "y ~ u + v", True)
    assert fit_only("full").summary("full")["n_total"] == CELLS.m.sum()


def test_a_measurement_in_a_factorial_experiment_is_no_frequency(add):
    assert "frequency" not in add(CELLS.rename(columns={"y": "w"}).assign(y=NOISE[:12].round(1)))[0]


@pytest.mark.parametrize(("rows", "by"), [(60, "time"), (20, "none")])
def test_a_short_series_is_never_predicted_from_its_future(study, add, rows, by):
    keys, model, _ = add(
        {
            "month": pd.date_range("2019-01-01", periods=rows, freq="MS"),
            "x": X[:rows],
            "y": NOISE[:rows].cumsum(),
        }
    )
    assert (keys["time"], keys["split"]["by"], model["errors"]["kind"]) == ("month", by, "hac")
    assert not study.compute("table").findings("time-overlap", ["note", "warn"])


@pytest.mark.parametrize(
    ("step", "spelling"), [("Q", "%YQ%q"), ("M", "%Y-%m"), ("M", "%b %Y"), ("M", "%YM%m")]
)
def test_months_and_quarters_are_a_series(add, step, spelling):
    periods = pd.period_range("2001-01", periods=60, freq=step).strftime(spelling)
    keys, _, _ = add({"when": periods, "x": X[:60], "y": NOISE[:60].cumsum()})
    assert (keys["columns"]["when"], keys["time"], keys["split"]["by"]) == ({"type": "time"}, "when", "time")


def test_school_years_are_not_months(add):
    years = [f"{2001 + row % 10}-{2 + row % 10:02}" for row in range(60)]
    keys, _, _ = add({"when": years, "x": X[:60], "y": NOISE[:60]})
    assert keys.get("columns", {}).get("when", {}).get("type") != "time"


@pytest.mark.parametrize(
    ("name", "codes", "event"),
    [
        ("event", [0, 1], "event == 1"),
        ("status", [1, 2], "status == 2"),
        ("censored", [0, 1], "censored == 0"),
        ("alive", ["no", "yes"], "alive == 'no'"),
        ("status", ["dead", "living"], "status == 'dead'"),
        ("cens", [0, 1], "cens == 0"),
        ("cens", [1, 0], "cens == 1"),
    ],
)
def test_a_duration_with_a_status_is_drafted_as_a_time_to_an_event(study, add, name, codes, event):
    status = np.take(codes, np.maximum(TRIES % 2, AMOUNT.max() == AMOUNT))
    _, model, said = add({"x": X, "followUpDays": AMOUNT, name: status}, "followUpDays")
    assert model == {"formula": f"Surv(followUpDays, {event}) ~ x", "family": "cox"}
    assert "is taken for the event" in said


@pytest.mark.parametrize(
    "order",
    [
        ["<25", "25-29", "30-35", ">35"],
        ["Under 18", "18 to 64", "65 and over", "Unknown"],
        ["0", "1-2", "3-9", "10+"],
        ["$5,000-$9,999", "$10,000-$19,999", "$100,000 or more"],
        ["<1l", "1-1.5l", "1.5-2l", ">2l"],
        ["(-inf,5]", "(5,10]", "(10,inf]"],
        [
            "Strongly disagree",
            "Disagree",
            "Neither agree nor disagree",
            "Agree",
            "Strongly agree",
            "Don't know",
        ],
        ["never", "sometimes", "often", "always"],
        ["Low", "Medium", "High"],
    ],
)
def test_natural_orders(order):
    assert natural_order(sorted(order)) == natural_order(order[::-1]) == order


def test_labels_with_no_order_get_none_and_bands_get_theirs(add):
    assert natural_order(["north", "low", "high"]) is None
    assert natural_order(["1-2 years", "<6 months", "6-11 months"]) is None
    keys, _, _ = add({"age": ["<25", "25-29", "30+"] * 80, "y": NOISE})
    assert keys["columns"]["age"] == {"levels": ["<25", "25-29", "30+"]}


def test_cases_and_controls_are_two_outcomes(fit_only, add):
    _, model, _ = add({"x": X, "ncases": TRIES // 2, "ncontrols": TRIES[::-1] - 1}, "ncases")
    assert model == {"formula": "cbind(ncases, ncontrols) ~ x", "family": "binomial"}
    assert fit_only("simple").summary("simple")["roles"] == {"trials": "ncases + ncontrols"}


def test_a_coded_treatment_and_a_few_numbered_units_are_labels(add):
    keys, model, _ = add({"diet": TRIES % 4, "tree": UNIT % 5, "y": NOISE}, "y", "--effect", "diet")
    assert (model["formula"], keys["questions"]["effect"]["compare"]) == ("y ~ C(diet) + C(tree)", "diet")


def test_a_marital_status_censors_nothing(add):
    assert "censor" not in add({"status": np.where(X > 0, "single", "married"), "hours": AMOUNT}, "hours")[2]


def test_an_ordered_response_is_ordinal_and_units_get_a_mixed_model(fit_only, add):
    rating = pd.cut(X + NOISE, [-9, -1, 1, 9], labels=["poor", "fair", "good"]).astype(str)
    keys, model, _ = add({"x": X, "y": rating})
    assert (model["family"], keys["columns"]["y"]["levels"]) == ("ordinal", ["poor", "fair", "good"])
    Path("config/datasets/table.yaml").unlink()
    assert add(VISITS)[0]["models"]["mixed"]["formula"] == "y ~ visit + arm + (1 | k)"
    random = fit_only("mixed").summary("mixed")["random"]
    assert random["intraclass_correlation"] == pytest.approx(0.5, abs=0.15)


def test_a_panel_gets_absorbed_effects_and_a_rate_made_from_the_response_is_left_out(add):
    draw = np.random.default_rng(0)
    rows = pd.DataFrame(
        product([f"s{index}" for index in range(30)], range(2000, 2010)), columns=["state", "year"]
    )
    rows["population"] = draw.uniform(1e3, 5e4, len(rows)).round()
    rows["tax"] = draw.normal(size=len(rows))
    rows["y"] = draw.poisson(rows.population / 500 * np.repeat(draw.uniform(0.5, 2, 30), 10))
    keys, within, _ = add(rows.assign(per_head=rows.y / rows.population), "y", "--effect", "tax")
    assert within == {"formula": "y ~ tax | state + year", "family": "poisson", "exposure": "population"}
    assert "per_head" not in keys["models"]["adjusted"]["formula"]


def test_an_effect_with_many_missing_values_is_imputed_and_not_filled(study, fit_only, add):
    keys, _, _ = add(
        {"x": np.where(NOISE > 1, np.nan, X), "z": np.where(X > 1, np.nan, AMOUNT), "y": X + NOISE},
        "y",
        "--effect",
        "x",
    )
    assert keys["impute"] == {"draws": 40, "seed": 0} and "columns" not in keys
    study.write(name="table", **keys | {"impute": {"draws": 2}})
    assert fit_only("adjusted").summary("adjusted")["n"] == len(X)
