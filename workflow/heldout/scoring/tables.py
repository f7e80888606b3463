"""scores.csv and comparisons.csv: every model scored on the same rows, and compared in pairs."""

from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from heldout.components import traits_of
from heldout.config.dataset import Dataset
from heldout.display.formats import METRICS
from heldout.prepare.splitting import sorted_codes
from heldout.scoring.bootstrap import REPLICATES, Bootstrap, time_blocks
from heldout.scoring.comparisons import Best, Comparison, Contender, Contest, Weighting
from heldout.scoring.metrics import NEEDED, Score, plain_metric, scores_of
from heldout.store.clean import CleanRecord
from heldout.store.overview import Resampling, Unscored
from heldout.store.results import ModelFiles, weights_of
from heldout.store.tables import load_clean

SCORE_COLUMNS = ["model", "split", "metric", "value", "low", "high", "n", "note"]
# With fewer groups than this in a split by time, blocks of time say more.
FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Scored:
    scores: pd.DataFrame
    contests: dict[str, Contest]
    """For each held-out split, the one that decides first."""
    rows: dict[str, Any]
    """The rows that every model predicts, by their places in the source."""
    best: Best | None
    unscored: dict[str, Unscored]
    bootstrap: Resampling
    weightings: dict[str, Weighting]

    @property
    def unjudged(self) -> list[str]:
        """The models on which scores that ignore their weights give no verdict."""
        if self.held_out:
            return self.contests[self.held_out].unjudged
        return [name for name, weighting in self.weightings.items() if weighting.has_case_weights]

    @property
    def held_out(self) -> str | None:
        """The split that decides: test, or else cv."""
        return next(iter(self.contests), None)

    @property
    def comparisons(self) -> pd.DataFrame:
        rows = self.contests[self.held_out].comparisons(self.best) if self.held_out else ()
        return pd.DataFrame(map(astuple, rows), columns=[field.name for field in fields(Comparison)])


def _bootstrap(
    name: str, spec: Dataset, record: CleanRecord, split: str, shared: Any
) -> tuple[str, Bootstrap]:
    """Returns the name of the units that are resampled, and their bootstrap."""
    group = spec.split.column if spec.split.by == "group" else spec.independent_unit
    by, clock = spec.validated_by if split == "cv" else spec.folded_by
    group = clock if by == "group" else group
    if split == "test" and spec.split.by == "column" and record.clock.column:
        by = "time"
        clock = record.clock.column
    table = load_clean(name, record, filter(None, [group, clock]))
    rows = table.take(np.isin(table.row, shared) & (table.is_test == (split == "test")))
    if group and (by != "time" or rows.frame[group].nunique() >= FEWEST_GROUPS):
        return "groups", Bootstrap.over(sorted_codes(rows.frame[group]), spec.split.seed)
    if by == "time":
        return "blocks of time", Bootstrap.over(time_blocks(rows.frame[clock]), spec.split.seed)
    return "rows", Bootstrap.over(np.arange(len(rows)), spec.split.seed)


def _shared_rows(models: list[ModelFiles], split: str) -> tuple[Any, list[ModelFiles], Unscored]:
    """A model that predicts no row at all is left unscored, and does not cost the others theirs."""
    predicted = {}
    offered = 0
    for model in (model for model in models if model.has_predictions(split)):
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


def _weighting(name: str, record: CleanRecord, model: ModelFiles) -> Weighting:
    if (column := model.summary.roles.get("weights")) is None:
        return Weighting()
    weights = load_clean(name, record, [column]).frame[column].to_numpy(float)
    if not np.ptp(weights):
        return Weighting()
    return Weighting(
        has_case_weights=model.summary.meaning.has_case_weights,
        may_have_case_weights=bool((weights % 1 == 0).all()),
    )


def _contender(
    spec: Dataset, model: ModelFiles, scores: dict[str, Score], weighting: Weighting, observed: pd.Series
) -> Contender:
    masses = model.summary.limits or [0] * model.summary.meaning.has_mass_at_zero
    return Contender(
        scores=scores,
        probability_share=1.0 if model.summary.discrete else float(observed.isin(masses).mean()),
        quantile=model.summary.quantile,
        baseline=None if model.name in spec.baselines else spec.baseline_of(spec.all_models[model.name]),
        weighting=weighting,
    )


def _score_rows(model: str, split: str, scores: dict[str, Score], count: int) -> list[list[Any]]:
    return [
        [model, split, metric, score.value, score.low, score.high, count, score.note]
        for metric in METRICS
        if (score := scores.get(metric))
    ]


def _training_mean(model: ModelFiles) -> float:
    training = model.predictions("train", ["observed"])
    return float(np.average(training.observed, weights=weights_of(training)))


def _training_scores(spec: Dataset, model: ModelFiles, mean: float) -> list[list[Any]]:
    rows = model.predictions("train", NEEDED).dropna(subset="predicted")
    scores = scores_of(rows, spec, model.summary, mean, None) if len(rows) else {}
    return _score_rows(model.name, "train", scores, len(rows))


def score(name: str, spec: Dataset, record: CleanRecord, models: list[ModelFiles]) -> Scored:
    splits = ["cv"] if spec.cross_validation else []
    splits += ["test"] if record.rows.test else []
    mean = np.nan if spec.has_classes else _training_mean(models[0])
    lines = [line for model in models for line in _training_scores(spec, model, mean)]
    unscored = {}
    shared = {}
    method = Resampling()
    contests: dict[str, Contest] = {}
    weightings = {model.name: _weighting(name, record, model) for model in models}
    for split in splits:
        shared[split], scored, unscored[split] = _shared_rows(models, split)
        units, bootstrap = _bootstrap(name, spec, record, split, shared[split])
        contenders = {}
        for model in scored:
            rows = model.predictions(split, NEEDED)
            rows = rows[rows.row.isin(shared[split])]
            scores = scores_of(rows, spec, model.summary, mean, bootstrap)
            lines += _score_rows(model.name, split, scores, len(shared[split]))
            if traits_of(model.summary).competes:
                weighting = weightings[model.name]
                contenders[model.name] = _contender(spec, model, scores, weighting, rows.observed)
        method = Resampling(
            units=units, count=bootstrap.draws.shape[1], replicates=REPLICATES, seed=spec.split.seed
        )
        contests = {split: Contest(split, contenders, bootstrap, plain_metric(spec)), **contests}
    order = [model.name for model in models]
    competing = [traits_of(model.summary).competes for model in models if model.name in spec.own_models]
    return Scored(
        scores=pd.DataFrame(sorted(lines, key=lambda line: order.index(line[0])), columns=SCORE_COLUMNS),
        contests=contests,
        rows=shared,
        best=contests[splits[-1]].best() if splits and any(competing) else None,
        unscored=unscored,
        weightings={name: weightings[name] for name in weightings if name in spec.own_models},
        bootstrap=method,
    )
