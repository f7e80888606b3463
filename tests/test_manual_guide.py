"""The guide's examples are fitted to a simulated table, and what it says of some of them is true."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from manual import blocks
from studies import ROOT

GUIDE = [
    f"docs/{name}.md"
    for name in (
        "studies",
        "preparing",
        "models",
        "predicting",
        "questions",
        "checking",
        "survival",
        "groups",
        "samples",
    )
]
ROWS = 600
pytestmark = pytest.mark.slow


def simulated_table():
    draw, row = np.random.default_rng(0), np.arange(ROWS)

    def noise(sd=1.0):
        return draw.normal(0, sd, ROWS)

    x, age, area, years = (
        noise(),
        draw.uniform(18, 80, ROWS),
        draw.uniform(40, 200, ROWS),
        draw.uniform(1, 5, ROWS),
    )
    smokes, is_spam, child, dose = draw.integers(0, 2, ROWS), draw.random(ROWS) < 0.4, row // 6, noise()
    price, cured = (100 + 2 * area) * np.exp(noise(0.1)), draw.binomial(20, expit(dose))
    level, slope = draw.normal(0, [[5], [0.1]], (2, ROWS))[:, child]
    subsidy = (child % 2) * (row % 6 > 2)
    words = [["meeting", "report", "lunch", "offer"], ["offer", "free", "winner", "lunch"]]
    return pd.DataFrame(
        {
            **{"x": x, "y": x + noise(), "age": age, "Driver Age": age, "area": area, "years": years},
            **{"price": price, "valuation": price + noise(30), "income": draw.uniform(1e4, 9e4, ROWS)},
            **{"policy": row, "patient": row // 4, "child": child, "school": child // 5, "smokes": smokes},
            **{"dose": dose, "cured": cured, "failed": 20 - cured, "treated": 20, "poverty": 10 + x},
            **{name: draw.integers(1, 4, ROWS) for name in ("district", "readings", "people")},
            **{f"sensor{index}": price / 100 + noise() for index in range(5)},
            "date": pd.date_range("2024-01-01", periods=ROWS, freq="h"),
            "examiner": row % 7,
            "bmi": np.where(row % 9, 25 + x, np.nan),
            **{"sampling_weight": 10 * years, "stratum": child // 25, "schools": 60},
            "start": "01/02/2024",
            "part": np.where(row % 5, "train", "test"),
            "region": draw.choice(["north", "south", "west"], ROWS),
            "satisfaction": pd.cut(age / 30 + noise(), 3, labels=["low", "medium", "high"]),
            "claims": draw.poisson(years * age / 100),
            "visits": draw.negative_binomial(5, 5 / (5 + age / 10)) * (draw.random(ROWS) < 0.8),
            "ill": draw.binomial(1, 0.2 + 0.2 * smokes),
            "height": 100 + level + (0.5 + slope) * age + draw.normal(0, 3, ROWS)[child // 5] + noise(),
            "pressure": 960 + x,
            "wind": 20 - 2 * x + noise(),
            "spam": np.where(is_spam, "spam", "ham"),
            "links": draw.poisson(1 + 3 * is_spam),
            "message": [" ".join(draw.choice(words[int(one)] * 2 + words[1 - one], 4)) for one in is_spam],
            **{"arm": np.where(row % 2, "drug", "placebo"), "score_before": x},
            **{"rainfall": area, "cover": (cured + 0.5) / 21},
            **{"distance": years, "schooling": 16 - years + x, "wage": 30 - years + 2 * x + dose},
            "score_after": x + row % 2 + noise(),
            **{
                "firm": child,
                "year": 2015 + row % 6,
                "subsidy": subsidy,
                "output": level + subsidy + noise(),
            },
        }
    )


def run(study, block):
    table = simulated_table()
    path = study.folder / block.as_dataset.get("source", {}).get("path", "table.csv")
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False)
    for name in ("for_sale.csv", "scenarios.csv"):
        table.drop(columns="price").head(3).to_csv(name, index=False)
    shutil.copytree(ROOT / "config/datasets", "config/datasets")
    keys = block.as_dataset
    if keys.get("extends") == "bikes":
        keys = keys | {"extends": "bikes_sample"}
    return study.write(**keys).run(until="truth")


def example(containing):
    (block,) = (one for one in blocks("yaml", GUIDE) if containing in one.text)
    return block


@pytest.mark.parametrize(
    "block",
    [one for one in blocks("yaml", [*GUIDE, "docs/lessons.md"]) if "url" not in one.keys.get("source", {})],
    ids=str,
)
def test_each_example_gives_fits_and_answers(study, block):
    results = run(study, block)
    assert results.findings("convergence") == []
    assert "not checked" not in [claim["status"] for claim in results.audit["claims"]]
    if "questions" in block.keys:
        assert results.table("answers.csv").filter(["estimate", "statistic"]).notna().any(axis=1).all()


@pytest.mark.parametrize("containing", ["log_years", "cbind(cured"])
def test_the_spellings_of_one_model_agree(study, containing):
    block = example(containing)
    results = run(study, block)
    first, *others = (results.coefficients(name).estimate for name in block.keys["models"])
    for other in others:
        np.testing.assert_allclose(other, first)


def test_errors_leave_the_estimates_alone(study):
    block = example("kind: quasi")
    results = run(study, block)
    slopes = pd.DataFrame([results.coefficients(name).loc["age"] for name in block.keys["models"]])
    assert np.ptp(slopes.estimate) < 1e-9 and slopes.std_error.is_unique


def test_costs_of_nine_to_one_decide_at_nine_tenths(study):
    rows = run(study, example("costs:")).predictions("filter")
    assert ((rows.decision == "spam") == (rows["probability[spam]"] > 0.9)).all()
    assert rows.decision.nunique() == 2
