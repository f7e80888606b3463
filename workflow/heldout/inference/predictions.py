"""Each row's predictive distribution, as the columns of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from heldout.blocks import map_blocks, progress
from heldout.config.dataset import Dataset
from heldout.design.matrix import DesignMatrix
from heldout.errors import HeldoutError, suggest
from heldout.families import Distribution
from heldout.families.response import observe
from heldout.fitted.combinations import Combinations
from heldout.fitted.model import FittedModel
from heldout.inference.intervals import prediction_interval
from heldout.language.evaluate import Evaluator
from heldout.language.values import Floats, as_labels, as_numbers, kind_of, matching_labels
from heldout.prepare.levels import codes_of
from heldout.store.results import probability_column
from heldout.store.tables import ROW_GROUP, Table

# Quantile residuals stop at about ±7, where the tail probabilities run out of digits.
SMALLEST_TAIL = 1e-12
RESIDUAL_SEED = 0
PART = 1 << 15


def cost_matrix(spec: Dataset, classes: Sequence[str]) -> Floats:
    """True classes in rows, decisions in columns."""

    def place(label: str) -> int:
        found = matching_labels(label, classes)
        if len(found) != 1:
            raise HeldoutError(f'costs: the response has no class "{label}". {suggest(label, classes)}')
        return classes.index(found[0])

    costs = 1 - np.eye(len(classes))
    for truth, decisions in spec.costs.items():
        for decision, cost in decisions.items():
            costs[place(truth), place(decision)] = cost
    return costs


def _labels(codes: Any, known: Any, classes: Sequence[str]) -> Any:
    return pd.Categorical.from_codes(np.where(known, codes, -1), pd.Index(classes, dtype=str)).astype("str")


def class_columns(spec: Dataset, classes: Sequence[str], probabilities: Floats) -> dict[str, Any]:
    known = ~np.isnan(probabilities).any(axis=1)
    columns = {"predicted": _labels(probabilities.argmax(axis=1), known, classes)}
    if spec.costs:
        columns["decision"] = _labels(
            (probabilities @ cost_matrix(spec, classes)).argmin(axis=1), known, classes
        )
    return columns | {
        probability_column(label): one for label, one in zip(classes, probabilities.T, strict=True)
    }


def forecast(spec: Dataset, fit: FittedModel, predicted: Distribution, errors: Floats) -> dict[str, Any]:
    """What can be said of rows without knowing their response. `errors` are those of their locations."""
    with np.errstate(all="ignore"):
        if predicted.family.classes:
            return class_columns(spec, predicted.family.classes, predicted.probabilities())
        low, high = prediction_interval(fit, predicted, errors)
        return {"predicted": predicted.mean(), "low_90": low, "high_90": high}


def _location_errors(fit: FittedModel, table: Table, predicted: Distribution) -> Floats:
    if fit.predictive_covariance is None:
        return np.zeros(len(table))
    matrix = DesignMatrix.of(fit.encoding, table)

    def of_block(rows: slice) -> Floats:
        with np.errstate(all="ignore"):
            return fit.location_errors(Combinations(matrix.lean_block(rows)), predicted[rows])

    return np.concatenate(list(map_blocks(of_block, matrix.blocks)))


def _quantile_residuals(predicted: Distribution, y: Floats, seed: int) -> Floats:
    """Returns Dunn and Smyth's (1996) residuals, which are standard normal if the model is right."""
    step = predicted.family.point_mass(predicted.theta, replace(predicted.observed, y=y))
    level = predicted.cdf(y) - step * np.random.default_rng([RESIDUAL_SEED, seed]).random(len(y))
    return np.asarray(special.ndtri(np.clip(level, SMALLEST_TAIL, 1 - SMALLEST_TAIL)))


def _frame(spec: Dataset, table: Table, columns: dict[str, Any]) -> pd.DataFrame:
    response = Evaluator(table.frame).value(spec.response)
    observed = (
        as_labels(response).astype("str") if spec.has_classes else as_numbers(response, spec.response.name)
    )
    none = (
        pd.array([None] * len(table), dtype="str")
        if spec.has_classes and "predicted" not in columns
        else np.nan
    )
    first = {
        "row": table.row,
        "split": table.split,
        "observed": observed,
        "predicted": none,
        "log_likelihood": np.nan,
    }
    return pd.DataFrame(first | columns).astype({"split": "str"})


def _predicted(spec: Dataset, fit: FittedModel, table: Table) -> pd.DataFrame:
    y, predicted = observe(fit.response, fit.family, table).y, fit.predict(table, strict=True)
    if fit.family.classes:
        predicted.eta[y < 0] = np.nan
    errors = _location_errors(fit, table, predicted)

    def of_part(rows: slice) -> pd.DataFrame:
        part = predicted[rows]
        columns = forecast(spec, fit, part, errors[rows])
        if fit.summary.exact_fit:
            return pd.DataFrame(columns | {"log_likelihood": np.nan, "quantile_residual": np.nan})
        with np.errstate(all="ignore"):
            if not (fit.family.has_likelihood or fit.family.classes):
                residuals = replace(part, observed=replace(part.observed, y=y[rows])).deviance_residuals()
                return pd.DataFrame(columns | {"log_likelihood": np.nan, "quantile_residual": residuals})
            columns["log_likelihood"] = part.log_density(y[rows])
            columns["quantile_residual"] = _quantile_residuals(part, y[rows], int(table.row[rows.start]))
        return pd.DataFrame(columns)

    parts = map_blocks(of_part, [slice(start, start + PART) for start in range(0, len(table), PART)])
    return _frame(spec, table, dict(pd.concat(parts, ignore_index=True).items()))


def predictions_of(spec: Dataset, fit: FittedModel, table: Table) -> Iterator[pd.DataFrame]:
    """In parts, so that a long table is never held twice."""
    for start in progress(list(range(0, len(table), ROW_GROUP)), "predicting"):
        yield _predicted(spec, fit, table.take(np.arange(start, min(start + ROW_GROUP, len(table)))))


def no_predictions(spec: Dataset, table: Table) -> pd.DataFrame:
    return _frame(spec, table, {})


def column_predictions(spec: Dataset, name: str, table: Table, classes: Sequence[str]) -> pd.DataFrame:
    """A column as a model: numbers, class labels, or the probability of the second of two classes."""
    content = table.frame[name]
    if not classes:
        return _frame(spec, table, {"predicted": as_numbers(content, name)})
    codes = codes_of(content, list(classes))
    stray = (codes < 0) & content.notna().to_numpy()
    if not stray.any():
        decided = _labels(codes, codes >= 0, classes)
        return _frame(spec, table, {"predicted": decided} | ({"decision": decided} if spec.costs else {}))
    if len(classes) > 2 or kind_of(content) != "number" or not content.dropna().between(0, 1).all():
        raise HeldoutError(
            f'column "{name}" holds "{as_labels(content)[stray].iloc[0]}" ({table.locate(stray)}). '
            f"It should hold the classes ({', '.join(classes[:10])}), or with two classes the probability "
            "of the second."
        )
    probabilities = np.column_stack([1 - content.to_numpy(float), content.to_numpy(float)])
    truth = codes_of(Evaluator(table.frame).value(spec.response), list(classes))
    with np.errstate(divide="ignore"):
        likelihood = np.log(np.where(truth < 0, 0.0, probabilities[np.arange(len(truth)), truth]))
    return _frame(spec, table, class_columns(spec, classes, probabilities) | {"log_likelihood": likelihood})
