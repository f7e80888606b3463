"""Any formula gives a model with all its tables, or an error that a user can read."""

import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from estimators.in_memory import RESPONSES, ROWS, coefficients, effects, fitted, summary_of, surface, terms
from heldout.errors import FitError, HeldoutError
from heldout.inference.recipe import recipe_for

DATA = ROWS[:30].assign(
    t=pd.date_range("2024-01-01", periods=30, freq="37h"), text=ROWS.kind * 2 + " word", one="k", zero=0.0
)
VALUES = ["x", "z", "g", "h", "t", "years", "one", "zero", "text", "x", "z"]
CALCULATIONS = [
    "log({})",
    "exp({})",
    "scale({})",
    "center({})",
    "I({}^2)",
    "I({} > 1)",
    "I({} == 'a')",
    "I({} * x)",
]
CALCULATIONS += [
    "hour({})",
    "cut({}, [-inf, 2, inf])",
    "I({} * 1e300)",
    "I({} / 0)",
    "sqrt(abs({}))",
    "I({})",
]
FACTORS = ["{}"] * 8 + ["C({})", "poly({}, 2)", "poly({}, 0)", "poly({}, 25)", "bs({}, df=4)", "words({}, 3)"]
FACTORS += ["tfidf({})", "pca(starts_with('z'), 2)", "starts_with('y')", "poly({}, 3, raw=True)", "."]
JUNK = [
    "__import__('os').mkdir('ran')",
    ".real",
    "[0]",
    "lambda: 0",
    "`",
    "'",
    "(",
    ")",
    "~",
    "\n",
    "\0",
    "é",
    "-1",
]


def formula_from(choose):
    def factor():
        value = choose.choice(VALUES)
        for _ in range(choose.choice([0, 0, 0, 1, 1, 2])):
            value = choose.choice(CALCULATIONS).format(value)
        return choose.choice(FACTORS).format(value)

    text = choose.choice(["", "", "0 + "]) + factor()
    for _ in range(choose.randrange(3)):
        text += choose.choice([" + ", " + ", " * ", ":", " - "]) + factor()
    place = choose.randrange(len(text) + 1)
    return text[:place] + choose.choice(JUNK) + text[place:] if choose.random() < 0.2 else text


def gives_a_model(seed):
    choose = random.Random(seed)
    family = choose.choice(list(RESPONSES))
    formula = f"{RESPONSES[family]} ~ {formula_from(choose)}"
    print(seed, family, repr(formula), file=sys.stderr)
    try:
        fit = fitted(DATA, formula, choose.choice([0, 10**9]), family=family)
    except (HeldoutError, FitError):
        return False
    table = coefficients(fit)
    assert (np.isfinite(table.p_value) | (table.note != "")).all()
    assert len(terms(fit)) == len(summary_of(fit)["terms"])
    assert not np.isnan(fit.predict(fit.training).eta).any()
    effects(fit), surface(fit)
    compile(recipe_for(fit, Path("m")) or "", "refit.py", "exec")
    return True


@pytest.mark.slow
def test_random_formulas(study):
    assert 30 < sum(gives_a_model(seed) for seed in range(200)) < 170
    assert not list(study.folder.iterdir())
