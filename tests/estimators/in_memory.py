"""Fitting a model to a DataFrame without any file, for tests that need many fits."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heldout.config.dataset import Dataset
from heldout.config.usage import needed_columns
from heldout.estimators.fitting import fit_model
from heldout.estimators.imputation.imputer import Imputer
from heldout.estimators.task import Detail, Task
from heldout.inference.coefficients import coefficient_table
from heldout.inference.effects import effect_table, surface_table
from heldout.inference.forecasts import forecasts_for
from heldout.inference.shapes import term_shapes
from heldout.inference.summary import summarise
from heldout.inference.terms import term_table
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.values import kind_of
from heldout.prepare.clock import find_clock
from heldout.prepare.follow_up import check_follow_up
from heldout.prepare.imputable import plan_imputation
from heldout.prepare.survey import strata_of
from heldout.store.tables import Table

HERE = Path(__file__).parent
INPUTS = HERE.parent / "inputs"
STATSMODELS, BLOCKWISE = 10**9, 0
both_paths = pytest.mark.parametrize("path", [STATSMODELS, BLOCKWISE], ids=["statsmodels", "blockwise"])

# from_r.R makes both files, and holds each R call.
ROWS = pd.read_csv(HERE / "from_r.csv")
ROWS["spent"] = ROWS.amount * ROWS.event
ROWS["share"] = (ROWS.wins + 0.5) / (ROWS.tries + 1)
FROM_R = json.loads((HERE / "from_r.json").read_text())
RESPONSES = {
    "gaussian": "real",
    "laplace": "real",
    "lognormal": "amount",
    "gamma": "amount",
    "tweedie": "spent",
    "beta": "share",
    "poisson": "count",
    "negative_binomial": "count",
    "binomial": "event",
    "categorical": "kind",
    "ordinal": "kind",
}


@cache
def _categorical(labels):
    return pd.Categorical(labels)


def table_of(data):
    frame = pd.DataFrame(data).reset_index(drop=True)
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "O" and dtype != "category" and name != "text":
            frame[name] = _categorical(tuple(frame[name].tolist()))
    return Table.of(frame)


def derived(spec, table):
    for name, expression in spec.derived.items():
        table.frame[name] = Evaluator(table.frame).value(parse_expression(expression))
    return table


class Fitted:
    """A FittedModel, with what it was fitted to."""

    def __init__(self, task, training, detail=Detail.EVERYTHING):
        self.task, self.training, self.model = task, training, fit_model(task, training, detail)

    def __getattr__(self, name):
        return getattr(self.model, name)


def fitted(data, formula, path=STATSMODELS, dataset=None, detail=Detail.EVERYTHING, **model):
    table = table_of(data)
    keys = {"source": {"path": "none.csv"}, "split": {"by": "none"}, **(dataset or {})}
    spec = Dataset.model_validate(keys | {"models": {"m": {"formula": formula, **model}}})
    table = derived(spec, table)
    if model.get("family") == "ordinal":
        table.frame[spec.response.name] = (
            table.frame[spec.response.name].astype(str).astype("category").cat.as_ordered()
        )
    kinds = {name: kind_of(content) for name, content in table.frame.items()}
    clock = find_clock(spec, table.frame)
    task = Task(spec, spec.all_models["m"], kinds, path, None, clock, check_follow_up(spec, table))
    if spec.survey:
        task = replace(task, strata=strata_of(spec.survey, table, ~table.is_test))
    if spec.impute:
        plan = plan_imputation(spec, table.frame, kinds, needed_columns(spec, task.model, kinds))
        task = replace(task, imputer=Imputer(spec, kinds, plan))
    return Fitted(task, table, detail)


def estimated(*arguments, **keys):
    """The same estimates and standard errors, without the refits that test each term, or the diagnostics."""
    return fitted(*arguments, detail=Detail.ERRORS, **keys)


def shapes(fit):
    return term_shapes(fit.task.spec, fit, fit.training)


def coefficients(fit):
    return coefficient_table(fit, fit.training, shapes(fit)).set_index("term")


def terms(fit):
    return term_table(fit).set_index("term")


def forecasts(fit, data):
    return forecasts_for(fit.task.spec, fit, derived(fit.task.spec, table_of(data)))


def summary_of(fit):
    return summarise(fit, fit.task.model, shapes(fit), len(fit.training)).model_dump()


def effects(fit):
    return effect_table(fit.task.spec, fit, fit.training)


def surface(fit):
    return surface_table(fit.task.spec, fit, fit.training)


def means(fit, data):
    """The predicted means, or the probabilities of the classes."""
    found = forecasts(fit, data)
    return (found.filter(like="probability") if fit.family.classes else found.predicted).to_numpy()


def close(expected, rel=1e-6, abs=0.0):
    """An empty value is expected where there is None."""
    return pytest.approx(np.array(expected, float), rel=rel, abs=abs, nan_ok=True)
