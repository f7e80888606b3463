"""What happens over many training sets: learning curves, and bias and variance."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from heldout.config.simulation import Rows
from heldout.errors import FitError, HeldoutError
from heldout.estimators.fitting import fit_model
from heldout.estimators.task import Detail, Task
from heldout.families.choice import family_for
from heldout.fitted.model import FittedModel
from heldout.language.values import Floats
from heldout.lessons.truth.known_process import KnownProcess, Places, is_linear_in_response
from heldout.lessons.truth.population import Population
from heldout.lessons.truth.records import Decomposition, Example, LearningPoint, Spread
from heldout.store.tables import Table

LEARNING, DECOMPOSING = 3, 4
MOST_EXACT_ROWS, MOST_EXAMPLE_ROWS = 200, 300


def try_fit(task: Task, training: Table) -> FittedModel | None:
    """A small draw may lack a class or a level, or have fewer rows than columns."""
    try:
        return fit_model(task, training, Detail.PREDICTIONS)
    except (FitError, HeldoutError):
        return None


def _training_sets(known: KnownProcess, rows: Rows, purpose: int) -> Iterator[Table]:
    """Every model meets the same sets, so that differences between models are not luck."""

    def draw(repeat: int) -> tuple[pd.DataFrame, Any]:
        generator = known.generator(purpose, rows.size or 0, repeat)
        inputs = known.process.inputs(rows, generator)
        return inputs, known.process.responses(inputs, generator)

    return known.tables(map(draw, range(known.process.spec.repeats)))


def _spread(losses: list[float]) -> Spread:
    low, high = np.quantile(losses, [0.1, 0.9], method="inverted_cdf")
    return Spread(low=low, median=float(np.median(losses)), high=high, mean=float(np.mean(losses)))


def learning_point(
    known: KnownProcess, task: Task, size: int, population: Population, places: Places, line: Places | None
) -> LearningPoint:
    """Each fit's test loss is its expected one, so only the training set is left to chance."""
    rows = Rows(size=size, evenly_spaced=known.process.spec.train.evenly_spaced)
    train, test, example = [], [], None
    for training in _training_sets(known, rows, LEARNING):
        if (fit := try_fit(task, training)) is None:
            continue
        loss = population.mean(places.expected(known.predict(fit, places.table))[known.metric])
        if np.isnan(loss):
            continue
        train.append(float(known.losses(fit, training).mean()))
        test.append(loss)
        if example is None and line and size <= MOST_EXAMPLE_ROWS:
            example = Example(
                x=training.frame[next(iter(known.process.spec.inputs))].tolist(),
                y=known.response(training).tolist(),
                curve=known.predict(fit, line.table).tolist(),
                expected=loss,
            )
    # The draws that can be fitted are the kinder ones, so a summary of them alone would flatter the model.
    if failed := known.process.spec.repeats - len(test):
        return LearningPoint(n=size, failed=failed)
    return LearningPoint(n=size, failed=0, train=_spread(train), test=_spread(test), example=example)


def _predictions(
    known: KnownProcess, task: Task, tables: Iterator[Table], places: Places
) -> Iterator[Floats]:
    for table in tables:
        fit = try_fit(task, table)
        yield known.predict(fit, places.table) if fit else np.full(len(places.table), np.nan)


def _exact_moments(known: KnownProcess, task: Task, places: Places) -> tuple[Floats, Floats]:
    """Least squares on fixed inputs is linear in the responses. The fit to their means is then the mean
    fit, and moving each response by one standard deviation gives its share of the variance."""
    inputs = known.process.inputs(known.process.spec.train, known.generator(0))
    means, deviations = known.process.mean(inputs), np.sqrt(known.process.variance(inputs))
    tables = known.tables((inputs, responses) for responses in (means, *(means + np.diag(deviations))))
    centre, *moved = _predictions(known, task, tables, places)
    return centre, np.asarray(((np.array(moved) - centre) ** 2).sum(axis=0))


def bias_and_variance(
    known: KnownProcess, task: Task, population: Population, places: Places
) -> Decomposition | None:
    """Splits the squared error over training sets like the dataset's own, if all of them can be fitted."""
    rows, model = known.process.spec.train, task.model
    is_adaptive = bool({"lasso", "random"} & set(model.combined_keys)) or (
        model.penalty and model.penalty.strength == "cv"
    )
    is_linear = is_linear_in_response(family_for(task.spec, model, places.table)) and not is_adaptive
    is_fixed = bool(rows.points) or rows.evenly_spaced
    if is_exact := is_linear and is_fixed and (rows.size or len(rows.points)) <= MOST_EXACT_ROWS:
        centre, variance = _exact_moments(known, task, places)
        squared_bias, error = population.mean((centre - places.target) ** 2), None
    else:
        total, squares, losses = np.zeros_like(places.target), np.zeros_like(places.target), []
        for predicted in _predictions(known, task, _training_sets(known, rows, DECOMPOSING), places):
            gap = predicted - places.target
            total, squares = total + gap, squares + gap**2
            losses.append(population.mean(gap**2))
        count = len(losses)
        variance = (squares - total**2 / count) / (count - 1)
        # The mean of a few fits is itself noisy, which would otherwise be counted as bias.
        squared_bias = max(0.0, population.mean((total / count) ** 2 - variance / count))
        error = float(np.std(losses, ddof=1) / np.sqrt(count))
    if not np.isfinite(variance).all():
        return None
    return Decomposition(
        is_monte_carlo=not is_exact, bias2=squared_bias, variance=population.mean(variance), std_error=error
    )
