"""What the checks look at, and what they give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from heldout.config.dataset import BASELINE, Dataset
from heldout.config.usage import time_column
from heldout.language.evaluate import Evaluator
from heldout.language.formulas import WIDE
from heldout.language.values import Floats, as_labels, as_numbers
from heldout.scoring.tables import Scored
from heldout.store.audit import Severity
from heldout.store.clean import CleanRecord
from heldout.store.results import ModelFiles
from heldout.store.tables import Table

MOST_ROWS = 200_000


@dataclass(frozen=True)
class Finding:
    severity: Severity
    message: str
    model: str | None = None


def sampled(table: Table, most: int) -> Table:
    """A seeded random sample, in the table's order."""
    if len(table) <= most:
        return table
    return table.take(np.sort(np.random.default_rng(0).choice(len(table), most, replace=False)))


def lag_correlation(values: Floats) -> float:
    centred = values - values.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred)) if centred.any() else 0.0


@dataclass(frozen=True)
class Evidence:
    spec: Dataset
    record: CleanRecord
    table: Table
    models: list[ModelFiles]
    scored: Scored

    @cached_property
    def own_models(self) -> list[ModelFiles]:
        """The baseline is a yardstick, and is not audited."""
        return [model for model in self.models if model.name != BASELINE]

    @cached_property
    def fitted(self) -> list[ModelFiles]:
        return [model for model in self.own_models if model.is_fitted]

    @cached_property
    def training(self) -> Table:
        """Sampled, when the table is long."""
        rows = sampled(self.table, MOST_ROWS)
        return rows.take(~rows.is_test)

    @cached_property
    def test(self) -> Table:
        rows = sampled(self.table, MOST_ROWS)
        return rows.take(rows.is_test)

    @property
    def clock(self) -> str | None:
        return time_column(self.spec, self.record.columns)

    def response(self, table: Table) -> pd.Series:
        content = Evaluator(table.frame).value(self.spec.response)
        return (
            as_labels(content)
            if self.spec.has_classes
            else pd.Series(as_numbers(content, self.spec.response.name))
        )

    def narrow_predictors(self, model: ModelFiles) -> list[str]:
        """Those that are not pixels, genes or words."""
        terms = model.summary.terms
        return list(dict.fromkeys(name for term in terms if term.kind not in WIDE for name in term.columns))

    @cached_property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.fitted for name in self.narrow_predictors(model)))

    @cached_property
    def block_columns(self) -> list[str]:
        names = dict.fromkeys(name for model in self.fitted for name in model.summary.predictors)
        narrow = set(self.predictors)
        return [name for name in names if name not in narrow and name not in self.table.words]

    @cached_property
    def categories(self) -> list[str]:
        return list(dict.fromkeys(name for model in self.fitted for name in model.summary.categories))

    def score(self, model: str, split: str | None, metric: str) -> pd.Series | None:
        scores = self.scored.scores
        rows = scores[(scores.model == model) & (scores.split == split) & (scores.metric == metric)]
        return rows.iloc[0] if len(rows) and not np.isnan(rows.iloc[0].value) else None

    @property
    def held_out_name(self) -> str:
        return "cross-validated" if self.scored.held_out == "cv" else "test"
