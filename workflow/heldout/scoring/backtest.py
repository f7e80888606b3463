"""backtest.csv: the scores of each held-out period, or of each fold of groups, on its own."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset
from heldout.language.evaluate import Evaluator
from heldout.language.values import Mask, as_labels
from heldout.prepare.splitting import folds
from heldout.scoring.metrics import NEEDED, plain_metric, scores_of
from heldout.scoring.seasonal import Season, find_season
from heldout.scoring.tables import Scored
from heldout.store.clean import CleanRecord
from heldout.store.results import ModelFiles
from heldout.store.tables import Table, load_clean

COLUMNS = ["split", "held_out", "model", "metric", "value", "n"]
MOST_FOLDS = 24
MOST_GROUPS_NAMED = 3


@dataclass(frozen=True)
class Period:
    split: str
    fitted: Mask
    held: Mask


def _periods(spec: Dataset, record: CleanRecord, table: Table) -> Iterator[Period]:
    training = ~table.is_test
    cv = spec.cross_validation
    if cv and cv.folds <= MOST_FOLDS:
        for fold in folds(spec, table.take(training), cv.folds, cv.seed, record.ahead, spec.validated_by):
            fitted = training.copy()
            held = training.copy()
            fitted[training], held[training] = fold
            yield Period("cv", fitted, held)
    if spec.split.by == "time":
        yield Period("test", training, table.is_test)


def _name(values: pd.Series, by: str) -> str:
    labels = list(as_labels(values.drop_duplicates().sort_values()))
    if by == "time":
        return labels[0] if len(labels) == 1 else f"{labels[0]} to {labels[-1]}"
    more = len(labels) - MOST_GROUPS_NAMED
    return ", ".join(labels[:MOST_GROUPS_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def backtest(
    name: str, spec: Dataset, record: CleanRecord, models: list[ModelFiles], scored: Scored
) -> pd.DataFrame:
    """It is empty unless the folds go forward in time or hold out groups. Quantiles are left out."""
    by, column = spec.validated_by
    if column is None:
        return pd.DataFrame(columns=COLUMNS)
    clock = record.clock.column if by == "time" and plain_metric(spec) == "rmse" and not spec.group else None
    names = [column, clock, record.ahead[0] if record.ahead else None, *spec.response.columns]
    table = load_clean(name, record, filter(None, names))
    metric = plain_metric(spec)
    lines = []
    season: Season | None = None
    # With trials, the models predict a share of them, which a count of the season before does not.
    if clock and not spec.first_model.trials:
        values = Evaluator(table.frame).number(spec.response)
        season = find_season(table.frame[clock], values, ~table.is_test)
    predictions = {
        (split, model.name): model.predictions(split, NEEDED)
        for split, contest in scored.contests.items()
        for model in models
        if model.name in contest.contenders and not model.summary.quantile
    }
    for period in _periods(spec, record, table):
        held = period.held & np.isin(table.row, scored.rows.get(period.split, []))
        if not held.any():
            continue
        losses = {}
        for model in (model for model in models if (period.split, model.name) in predictions):
            rows = predictions[period.split, model.name]
            scores = scores_of(rows[rows.row.isin(table.row[held])], spec, model.summary, 0.0, None)
            losses[model.name] = scores[metric].value
        if season:
            errors = values[held] - season.forecast(values, period.fitted, held)
            losses[f"seasonal naive ({season.name})"] = float(np.sqrt(np.mean(errors**2)))
        label = _name(table.frame[column][period.held], by)
        lines += [[period.split, label, model, metric, value, held.sum()] for model, value in losses.items()]
    if by == "group":
        lines.sort(key=lambda line: str(line[1]))  # Groups fall into folds at random.
    return pd.DataFrame(lines, columns=COLUMNS)
