"""One contender doing one piece of work, in a process of its own: contenders.py NAME DATASET.

The clock starts after the imports. The last line printed holds the seconds and the answer, as JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Work = Callable[[], list[float]]
CATEGORIES = ["month", "hour", "weather"]
NUMBERS = ["workingday", "temp", "humidity", "windspeed"]
PANEL_FORMULA = "y ~ x0 + x1 + x2 | worker + firm"
SOFTMAX_STRENGTH, SPAM_STRENGTH = 10.0, 0.01


def _our_fit(dataset: str) -> Callable[[], Any]:
    from heldout import paths
    from heldout.config.load import Catalogue
    from heldout.config.settings import Settings
    from heldout.estimators.fitting import fit_model
    from heldout.estimators.task import Detail, Task
    from heldout.jobs.fit import load_rows
    from heldout.store.clean import CleanRecord

    def fit() -> Any:
        spec, record = Catalogue()[dataset].spec, CleanRecord.read(paths.clean_record(dataset))
        task = Task.of(spec, spec.models["m"], record, Settings())
        table = load_rows(dataset, record, task)
        return fit_model(task, table.take(~table.is_test), Detail.ERRORS)

    return fit


def _rentals(dataset: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_parquet(f"data/clean/{dataset}.parquet", columns=[*CATEGORIES, *NUMBERS, "count"])
    return table, table.pop("count")


def poisson_heldout(dataset: str) -> Work:
    fit = _our_fit(dataset)

    def work() -> list[float]:
        model = fit()
        places = [model.encoding.column_names.index(name) for name in NUMBERS]
        return [*model.coefficients.values[places, 0], *model.coefficients.std_errors[places, 0]]

    return work


def poisson_statsmodels(dataset: str) -> Work:
    import statsmodels.api as sm

    def work() -> list[float]:
        table, count = _rentals(dataset)
        design = sm.add_constant(pd.get_dummies(table, drop_first=True, dtype=float))
        result = sm.GLM(count, design, sm.families.Poisson()).fit()
        return [*result.params[NUMBERS], *result.bse[NUMBERS]]

    return work


def poisson_glum(dataset: str) -> Work:
    from glum import GeneralizedLinearRegressor

    def work() -> list[float]:
        table, count = _rentals(dataset)
        model = GeneralizedLinearRegressor(family="poisson", alpha=0, drop_first=True).fit(table, count)
        errors = model.std_errors(table, count, dispersion=1, robust=False, expected_information=True)
        return [*model.coef_[-len(NUMBERS) :], *errors[-len(NUMBERS) :]]

    return work


def _training_digits(dataset: str) -> tuple[Any, Any]:
    table = pd.read_parquet(f"data/clean/{dataset}.parquet").query("split == 'train'")
    return table.filter(like="pixel").to_numpy() / 255, table.digit.astype(int).to_numpy()


def softmax_objective(dataset: str, flat: list[float]) -> float:
    """Per row, from intercepts and weights, by the same arithmetic for every contender."""
    from scipy.special import log_softmax

    pixels, digits = _training_digits(dataset)
    weights = np.reshape(flat, (-1, 10))
    losses = -log_softmax(weights[0] + pixels @ weights[1:], axis=1)[np.arange(len(digits)), digits]
    return float(losses.sum() + SOFTMAX_STRENGTH / 2 * (weights[1:] ** 2).sum()) / len(digits)


def softmax_heldout(dataset: str) -> Work:
    import scipy.optimize  # noqa: F401  (imported before the clock starts, as for the peer)

    fit = _our_fit(dataset)
    return lambda: fit().coefficients.values.ravel().tolist()


def softmax_sklearn(dataset: str, solver: str, tolerance: str, precision: str) -> Work:
    from sklearn.linear_model import LogisticRegression

    def work() -> list[float]:
        pixels, digits = _training_digits(dataset)
        model = LogisticRegression(C=1 / SOFTMAX_STRENGTH, solver=solver, tol=float(tolerance), max_iter=5000)
        model.fit(np.ascontiguousarray(pixels, precision), digits)
        return list(np.vstack([model.intercept_, model.coef_.T]).astype(float).ravel())

    return work


def _messages(dataset: str) -> pd.DataFrame:
    return pd.read_parquet(f"data/clean/{dataset}.parquet", columns=["text", "label", "split"]).query(
        "split == 'train'"
    )


def spam_heldout(dataset: str) -> Work:
    import scipy.optimize  # noqa: F401

    from heldout.config.load import Catalogue
    from heldout.estimators.fitting import fit_model
    from heldout.estimators.task import Detail, Task
    from heldout.store.tables import Table

    def work() -> list[float]:
        # From the messages themselves, not from the word counts that the prepare stage stores.
        spec, table = Catalogue()[dataset].spec, Table.of(_messages(dataset).reset_index(drop=True))
        weights = fit_model(
            Task(spec, spec.models["m"], {"text": "text", "label": "category"}, 0), table, Detail.ERRORS
        ).coefficients.values
        return [len(weights) - 1, float(np.linalg.norm(weights[1:]))]

    return work


def spam_sklearn(dataset: str) -> Work:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    def work() -> list[float]:
        table = _messages(dataset)
        design = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(table.text)
        model = LogisticRegression(C=1 / SPAM_STRENGTH, solver="newton-cg", tol=1e-7).fit(design, table.label)
        return [design.shape[1], float(np.linalg.norm(model.coef_))]

    return work


def slopes_heldout(dataset: str) -> Work:
    import scipy.optimize  # noqa: F401

    fit = _our_fit(dataset)

    def work() -> list[float]:
        coefficients = fit().coefficients
        return [*coefficients.values[1:, 0], *coefficients.std_errors[1:, 0]]

    return work


def quantile_heldout(dataset: str) -> Work:
    """Its time includes the standard errors, which quantreg's leaves out."""
    import scipy.optimize  # noqa: F401
    import statsmodels.regression.quantile_regression  # noqa: F401

    fit = _our_fit(dataset)
    return lambda: list(fit().coefficients.values[1:, 0])


def slopes_r(library: str, call: str, slopes: str) -> Work:
    """R keeps its own time, which leaves out reading the table."""
    script = f"""
    library({library}); rows <- read.csv("rows.csv")
    seconds <- system.time(fit <- {call})[["elapsed"]]
    cat('{{"seconds": ', seconds, ', "answer": [', toString({slopes}), ']}}\\n', sep = "")
    """
    os.execvp("Rscript", ["Rscript", "-e", script])


def panel_pyfixest() -> Work:
    import pyfixest

    def work(rows: int | None = None) -> list[float]:
        table = pd.read_parquet("data/clean/rows.parquet", columns=["y", "x0", "x1", "x2", "worker", "firm"])
        fit = pyfixest.feols(PANEL_FORMULA, table[:rows], vcov={"CRV1": "worker"})
        return [*fit.coef(), *fit.se()]

    work(100_000)  # It compiles its loops on first use.
    return work


def notebook_heldout() -> Work:
    import heldout

    draw = np.random.default_rng(0)
    rows = pd.DataFrame(draw.normal(size=(1000, 4)), columns=list("abcd"))
    rows["arm"] = draw.choice(["low", "medium", "high"], len(rows))
    rows["count"] = draw.poisson(np.exp(0.3 * rows.a))
    heldout.fit("count ~ a", rows.head(100), family="poisson")  # It imports what it needs on first use.
    return lambda: list(heldout.fit("count ~ .", rows, family="poisson").coefficients.estimate)


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    prepared = globals()[sys.argv[1]](*sys.argv[2:])
    start = time.perf_counter()
    answer = prepared()
    print(json.dumps({"seconds": time.perf_counter() - start, "answer": answer}))
