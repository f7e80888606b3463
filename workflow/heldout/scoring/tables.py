"""scores.csv and comparisons.csv: every model scored on the same rows, and compared in pairs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heldout.config.dataset import BASELINE, Dataset
from heldout.config.usage import time_column
from heldout.prepare.splitting import sorted_codes
from heldout.scoring.bootstrap import REPLICATES, Bootstrap, time_blocks
from heldout.scoring.metrics import NEEDED, Score, scores_of
from heldout.scoring.verdicts import BETTER, TOO_FEW, UNCLEAR, WORSE
from heldout.store.clean import CleanRecord
from heldout.store.overview import Resampling, Unscored
from heldout.store.results import ModelFiles
from heldout.store.tables import Table, load_clean

SCORE_COLUMNS = ["model", "split", "metric", "value", "low", "high", "n", "note"]
COMPARISON_COLUMNS = ["model", "against", "other", "split", "metric", "difference", "low", "high", "verdict"]
METRIC_ORDER = ("log_loss", "rmse", "mse", "mae", "r2", "coverage_90", "error_rate", "auc", "cost")


@dataclass(frozen=True)
class Scored:
    scores: pd.DataFrame
    comparisons: pd.DataFrame
    held_out: str | None
    """The split that decides: test, or else cv."""
    best: str | None
    best_by: str | None
    unscored: dict[str, Unscored]
    bootstrap: Resampling


def resampled_by(spec: Dataset, record: CleanRecord, split: str) -> tuple[str, str | None]:
    clock = time_column(spec, record.columns)
    if spec.split.by == "time" or (spec.split.by == "column" and clock and split == "test"):
        return "blocks of time", clock
    return ("groups", spec.split.column) if spec.split.by == "group" else ("rows", None)


def _bootstrap(units: str, column: str | None, rows: Table, seed: int) -> Bootstrap:
    if column is None:
        return Bootstrap.over(np.arange(len(rows)), seed)
    return Bootstrap.over((sorted_codes if units == "groups" else time_blocks)(rows.frame[column]), seed)


def _shared_rows(models: list[ModelFiles], split: str) -> tuple[Any, list[ModelFiles], Unscored]:
    """A model that predicts no row at all is left unscored, and does not cost the others theirs."""
    predicted, offered = {}, 0
    for model in (one for one in models if one.has_predictions(split)):
        rows = model.predictions(split, ["predicted"])
        offered = max(offered, len(rows))
        if len(rows) and model.summary.converged:
            predicted[model.name] = rows.row[rows.predicted.notna()].to_numpy()
    shared: Any = None
    for rows in (rows for rows in predicted.values() if len(rows)):
        shared = rows if shared is None else shared[np.isin(shared, rows)]
    shared = np.empty(0, int) if shared is None else shared
    lost = {name: offered - len(rows) for name, rows in predicted.items() if len(rows) < offered}
    scored = [model for model in models if len(shared) and len(predicted.get(model.name, ()))]
    return shared, scored, Unscored(rows=offered, left_out=offered - len(shared), by_model=lost)


def _has(scores: dict[str, Score], metric: str) -> bool:
    return metric in scores and np.isfinite(scores[metric].value)


def _best(
    scores: dict[str, dict[str, Score]], discrete: dict[str, bool], plain: str
) -> tuple[str | None, str | None]:
    """A density is not a probability, so where there are models of counts, only they compete on log loss."""
    candidates = [name for name in scores if _has(scores[name], "log_loss")]
    if any(discrete[name] for name in candidates if name != BASELINE):
        candidates = [name for name in candidates if discrete[name]]
    metric = "log_loss"
    if set(candidates) <= {BASELINE}:
        candidates, metric = [name for name in scores if _has(scores[name], plain)], plain
    return (
        (min(candidates, key=lambda name: scores[name][metric].value), metric) if candidates else (None, None)
    )


def _compare(one: Score, other: Score, bootstrap: Bootstrap) -> list[Any]:
    assert one.replicates is not None and other.replicates is not None
    low, high = bootstrap.interval(one.replicates - other.replicates)
    # Two spellings of one model differ by rounding, which can have the same sign on every row.
    rounding = 1e-9 * max(abs(one.value), abs(other.value))
    verdict = (
        TOO_FEW if np.isnan(low) else BETTER if high < -rounding else WORSE if low > rounding else UNCLEAR
    )
    return [one.value - other.value, low, high, verdict]


def _comparisons(
    scores: dict[str, dict[str, Score]],
    models: list[ModelFiles],
    split: str,
    bootstrap: Bootstrap,
    plain: str,
) -> tuple[list[list[Any]], str | None, str | None]:
    discrete = {model.name: model.summary.discrete for model in models}
    best, best_by = _best(scores, discrete, plain)
    rows = []
    for name in scores:
        for against, other in (("baseline", BASELINE), ("best", best)):
            if other is None or other == name or other not in scores:
                continue
            alike = discrete[name] == discrete[other] and all(
                _has(scores[one], "log_loss") for one in (name, other)
            )
            metric = "log_loss" if alike else plain
            if all(_has(scores[one], metric) for one in (name, other)):
                rows.append(
                    [
                        name,
                        against,
                        other,
                        split,
                        metric,
                        *_compare(scores[name][metric], scores[other][metric], bootstrap),
                    ]
                )
    return rows, best, best_by


def _score_rows(model: str, split: str, scores: dict[str, Score], count: int) -> list[list[Any]]:
    ordered = [(metric, scores[metric]) for metric in METRIC_ORDER if metric in scores]
    return [[model, split, metric, one.value, one.low, one.high, count, one.note] for metric, one in ordered]


def score(name: str, spec: Dataset, record: CleanRecord, models: list[ModelFiles]) -> Scored:
    splits = [
        split for split, exists in (("cv", spec.cross_validation), ("test", record.rows.test)) if exists
    ]
    mean = np.nan if spec.has_classes else float(models[0].predictions("train", ["observed"]).observed.mean())
    seed, plain = spec.split.seed, "error_rate" if spec.has_classes else "rmse"
    lines, unscored, method = [], {}, Resampling()
    decided: tuple[list[list[Any]], str | None, str | None] = ([], None, None)
    for model in models:
        rows = model.predictions("train", NEEDED).dropna(subset="predicted")
        if len(rows):
            lines += _score_rows(
                model.name, "train", scores_of(rows, spec, model.summary, mean, None), len(rows)
            )
    for split in splits:
        shared, scored, unscored[split] = _shared_rows(models, split)
        units, column = resampled_by(spec, record, split)
        table = load_clean(name, record, filter(None, [column]))
        bootstrap = _bootstrap(units, column, table.take(np.isin(table.row, shared)), seed)
        scores = {}
        for model in scored:
            rows = model.predictions(split, NEEDED)
            scores[model.name] = scores_of(rows[rows.row.isin(shared)], spec, model.summary, mean, bootstrap)
            lines += _score_rows(model.name, split, scores[model.name], len(shared))
        method = Resampling(units=units, count=bootstrap.draws.shape[1], replicates=REPLICATES, seed=seed)
        decided = _comparisons(scores, scored, split, bootstrap, plain)
    order = [model.name for model in models]
    table_of_scores = pd.DataFrame(
        sorted(lines, key=lambda line: order.index(line[0])), columns=SCORE_COLUMNS
    )
    comparisons = pd.DataFrame(decided[0], columns=COMPARISON_COLUMNS)
    return Scored(
        table_of_scores, comparisons, splits[-1] if splits else None, *decided[1:], unscored, method
    )
