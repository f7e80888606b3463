"""Each row's predictive distribution, as the columns of a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from heldout.blocks import map_blocks, progress, slices
from heldout.config.dataset import Dataset
from heldout.design.matrix import DesignMatrix
from heldout.errors import HeldoutError, suggest
from heldout.families import Distribution
from heldout.fitted.combinations import Combinations
from heldout.fitted.model import FittedModel
from heldout.inference.intervals import prediction_interval
from heldout.language.evaluate import Evaluator
from heldout.language.values import Floats, as_labels, as_numbers, kind_of, matching_labels
from heldout.prepare.levels import codes_of
from heldout.store.results import probability_column
from heldout.store.tables import SPLITS, Table

# Quantile residuals stop at about ±7, where the tail probabilities run out of digits.
SMALLEST_TAIL = 1e-12
RESIDUAL_SEED = 0
PART = 1 << 15


def cost_matrix(spec: Dataset, classes: Sequence[str]) -> Floats:
    """Returns the costs, with a row for each true class and a column for each decision."""

    def place(label: str) -> int:
        matches = matching_labels(label, classes)
        if len(matches) != 1:
            raise HeldoutError(f'costs: the response has no class "{label}". {suggest(label, classes)}')
        return classes.index(matches[0])

    costs = 1 - np.eye(len(classes))
    for truth, decisions in spec.costs.items():
        for decision, cost in decisions.items():
            costs[place(truth), place(decision)] = cost
    return costs


def _labels(codes: Any, known: Any, classes: Sequence[str]) -> Any:
    return pd.array(list(classes), dtype="str").take(np.where(known, codes, -1), allow_fill=True)


def class_columns(spec: Dataset, classes: Sequence[str], probabilities: Floats) -> dict[str, Any]:
    known = ~np.isnan(probabilities).any(axis=1)
    columns = {"predicted": _labels(probabilities.argmax(axis=1), known, classes)}
    if spec.costs:
        expected_costs = probabilities @ cost_matrix(spec, classes)
        columns["decision"] = _labels(expected_costs.argmin(axis=1), known, classes)
    return columns | dict(zip(map(probability_column, classes), probabilities.T, strict=True))


@np.errstate(all="ignore")
def forecast(spec: Dataset, fit: FittedModel, predicted: Distribution, errors: Floats) -> dict[str, Any]:
    """Returns the columns that need no response. `errors` are the standard errors of the rows' locations."""
    if predicted.family.classes:
        return class_columns(spec, predicted.family.classes, predicted.probabilities())
    if predicted.family.horizon:
        return {"predicted": predicted.mean()}
    low, high = prediction_interval(fit, predicted, errors)
    return {"predicted": predicted.mean(), "low_90": low, "high_90": high}


def _location_errors(fit: FittedModel, matrix: DesignMatrix, predicted: Distribution) -> Floats:
    if fit.predictive_covariance is None:
        return np.zeros(len(matrix))

    def of_block(rows: slice) -> Floats:
        with np.errstate(all="ignore"):
            return fit.location_errors(Combinations(matrix.lean_block(rows)), predicted[rows])

    return np.concatenate(list(map_blocks(of_block, matrix.blocks)))


def _quantile_residuals(predicted: Distribution, seed: int) -> Floats:
    """Returns Dunn and Smyth's (1996) residuals, which are standard normal if the model is right."""
    y = predicted.observed.y
    jump = predicted.family.point_mass(predicted.theta, predicted.observed)
    level = predicted.cdf(y) - jump * np.random.default_rng([RESIDUAL_SEED, seed]).random(len(y))
    return np.asarray(special.ndtri(np.clip(level, SMALLEST_TAIL, 1 - SMALLEST_TAIL)))


def prediction_table(spec: Dataset, table: Table, columns: dict[str, Any]) -> pd.DataFrame:
    """Puts each row's place and response before `columns`. Without any, no row has a prediction."""
    response = Evaluator(table.frame).value(spec.response)
    frame: dict[str, Any] = {"row": table.row, "split": _labels(table.is_test.astype(np.intp), True, SPLITS)}
    if spec.has_classes:
        frame["observed"] = as_labels(response).astype("str")
        frame["predicted"] = columns["predicted"] if columns else pd.array([None] * len(table), dtype="str")
    else:
        frame["observed"] = as_numbers(response, spec.response.name)
        frame["predicted"] = np.nan
    for key, column in spec.first_model.roles.items():
        if key in ("event", "start"):
            frame[key] = as_numbers(table.frame[column], column)
    if spec.survey:
        frame["weight"] = table.frame[spec.survey.weight_column].to_numpy(float)
    return pd.DataFrame(frame | {"log_likelihood": np.nan} | columns, copy=False)


def _predict(spec: Dataset, fit: FittedModel, table: Table) -> pd.DataFrame:
    matrix = DesignMatrix.of(fit.encoding, table)
    predicted = fit.predict_observed(table, matrix)
    y = predicted.observed.y
    if fit.family.classes:
        predicted.eta[y < 0] = np.nan  # The training rows lacked this class.
    columns = forecast(spec, fit, predicted, _location_errors(fit, matrix, predicted))
    with np.errstate(all="ignore"):
        if fit.summary.exact_fit:
            columns["quantile_residual"] = np.nan
        elif fit.family.has_likelihood or fit.family.classes:
            columns["log_likelihood"] = predicted.log_density(y)
            columns["quantile_residual"] = _quantile_residuals(predicted, int(table.row[0]))
        else:
            columns["quantile_residual"] = predicted.deviance_residuals()
    return prediction_table(spec, table, columns)


def predictions_of(spec: Dataset, fit: FittedModel, table: Table) -> Iterator[pd.DataFrame]:
    """Yields the predictions in parts, so that a long table is never held twice."""
    parts = slices(len(table), max(len(table), 1) if fit.family.is_conditional else PART)
    tables = map_blocks(lambda rows: _predict(spec, fit, table.take(np.r_[rows])), parts)
    for _, predictions in zip(progress(parts, "predicting"), tables, strict=True):
        yield predictions


def column_predictions(spec: Dataset, name: str, table: Table, classes: Sequence[str]) -> pd.DataFrame:
    """Takes a column for a model's predictions: numbers, classes, or the second class's probability."""
    content = table.frame[name]
    if not classes:
        return prediction_table(spec, table, {"predicted": as_numbers(content, name)})
    codes = codes_of(content, list(classes))
    stray = (codes < 0) & content.notna().to_numpy()
    if not stray.any():
        decided = _labels(codes, codes >= 0, classes)
        names = ["predicted", "decision"] if spec.costs else ["predicted"]
        return prediction_table(spec, table, dict.fromkeys(names, decided))
    if len(classes) > 2 or kind_of(content) != "number" or not content.dropna().between(0, 1).all():
        raise HeldoutError(
            f'column "{name}" holds "{as_labels(content)[stray].iloc[0]}" ({table.locate(stray)}). '
            f"It should hold the classes ({', '.join(classes[:10])}), or with two classes the probability "
            "of the second."
        )
    probabilities = np.column_stack([1 - content.to_numpy(float), content.to_numpy(float)])
    truth = codes_of(Evaluator(table.frame).value(spec.response), list(classes))
    with np.errstate(divide="ignore"):
        log_likelihood = np.log(np.where(truth < 0, 0.0, probabilities[np.arange(len(truth)), truth]))
    columns = class_columns(spec, classes, probabilities)
    return prediction_table(spec, table, columns | {"log_likelihood": log_likelihood})
