"""What the checks look at, and what they give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.components import components_of
from heldout.components.base import Finding as Finding
from heldout.config.dataset import Dataset
from heldout.config.usage import model_terms
from heldout.language.evaluate import Evaluator
from heldout.language.formulas import WIDE, Term
from heldout.language.values import Floats, as_labels, as_numbers
from heldout.prepare.splitting import sorted_codes
from heldout.scoring.tables import Scored
from heldout.store.answers import Answer
from heldout.store.clean import CleanRecord
from heldout.store.results import ModelFiles
from heldout.store.tables import Table, load_clean

MOST_ROWS = 200_000
MOST_CLOCKS = 5
MOST_VALUES_KEPT = 500_000
# An effect must also be this many standard errors, so that a small table does not raise chance alarms.
BEYOND_CHANCE = 3


@dataclass(frozen=True)
class Evidence:
    name: str
    spec: Dataset
    record: CleanRecord
    table: Table
    models: list[ModelFiles]
    scored: Scored
    answers: list[Answer]

    @cached_property
    def own_models(self) -> list[ModelFiles]:
        """A baseline is a yardstick, and is not audited."""
        return [model for model in self.models if model.name not in self.spec.baselines]

    @cached_property
    def fitted(self) -> list[ModelFiles]:
        return [model for model in self.own_models if model.is_fitted]

    @cached_property
    def training(self) -> Table:
        """Returns the training rows, or a sample of them where the table is long."""
        rows = self.table.sampled(MOST_ROWS)
        return rows.take(~rows.is_test)

    @cached_property
    def test(self) -> Table:
        rows = self.table.sampled(MOST_ROWS)
        return rows.take(rows.is_test)

    def first_training_rows(self, most: int) -> NDArray[np.intp]:
        """Returns their places in the table. A random sample would leave few rows of each unit."""
        return np.flatnonzero(~self.table.is_test)[:most]

    @property
    def clock(self) -> str | None:
        return self.record.clock.column

    @property
    def possible_clocks(self) -> list[str]:
        """Returns the time column or, where that is in doubt, each column of times."""
        if self.spec.has_follow_up:
            # The date on which follow-up ended goes with its length, and is no order of the rows.
            return list(filter(None, [self.spec.time]))
        times = [name for name, kind in self.record.columns.items() if kind == "time"]
        return [self.clock] if self.clock else times[:MOST_CLOCKS]

    @cached_property
    def _unused_columns(self) -> pd.DataFrame:
        """Reads at once the columns that no model uses, unless they are too large to keep in memory."""
        kinds = self.record.columns
        names = [name for name in kinds if name not in self.table.frame and kinds[name] != "text"]
        is_small = len(names) * len(self.table) <= MOST_VALUES_KEPT
        return load_clean(self.name, self.record, names).frame if is_small else pd.DataFrame()

    def column(self, name: str) -> pd.Series:
        """Returns a column of the clean table, whether a model uses it or not."""
        if name in self.table.frame:
            return self.table.frame[name]
        if name in self._unused_columns:
            return self._unused_columns[name]
        return load_clean(self.name, self.record, [name]).frame[name]

    def _neighbour_correlation(self, values: Floats, clock: str, rows: NDArray[np.intp]) -> float:
        """Returns the correlation between each of these rows and the next in time, within its group."""
        keys = [sorted_codes(self.column(name).iloc[rows]) for name in (clock, self.spec.group) if name]
        if self.spec.frequency:
            # The copies of a line lie together, which is no order in time.
            keys.insert(0, np.random.default_rng(0).permutation(len(rows)))
        order = np.lexsort(keys)
        centred = values[order] - values.mean()
        products = centred[1:] * centred[:-1]
        if self.spec.group:
            products = products[np.diff(keys[-1][order]) == 0]
        return float(products.mean() / centred.var()) if len(products) and centred.any() else 0.0

    def serial_correlation(self, values: Floats, rows: NDArray[np.intp]) -> tuple[float, str]:
        """Returns the largest correlation of neighbours in time, and the column of times that gives it."""
        return max((self._neighbour_correlation(values, name, rows), name) for name in self.possible_clocks)

    def response(self, table: Table) -> pd.Series:
        content = Evaluator(table.frame).value(self.spec.response)
        if self.spec.has_classes:
            return as_labels(content)
        return pd.Series(as_numbers(content, self.spec.response.name))

    @cached_property
    def has_binary_response(self) -> bool:
        """The mean of a 0/1 response settles its variance, whatever the family."""
        return not self.spec.has_classes and bool(self.response(self.table).isin([0, 1]).all())

    @cached_property
    def asked_columns(self) -> set[str | None]:
        questions = self.spec.questions.values()
        return {name for question in questions for name in (*question.columns, question.by)}

    def terms_of(self, model: ModelFiles) -> list[Term]:
        return model_terms(self.spec, self.spec.all_models[model.name], self.record.columns)

    def narrow_predictors(self, model: ModelFiles) -> list[str]:
        """Returns the predictors that are not pixels, genes or words, even of a model without a fit."""
        if model.summary.converged:
            return model.summary.narrow_predictors
        factors = (factor for term in self.terms_of(model) for factor in term if not factor.calls(*WIDE))
        return list(dict.fromkeys(name for factor in factors for name in factor.columns))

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

    @cached_property
    def _scores(self) -> dict[tuple[str, str | None, str], Any]:
        rows = self.scored.scores.itertuples()
        return {(row.model, row.split, row.metric): row for row in rows if not np.isnan(row.value)}

    def score(self, model: str, split: str | None, metric: str) -> Any:
        """Returns that row of scores.csv, or None where it has no value."""
        return self._scores.get((model, split, metric))

    def held_out_splits(self, model: ModelFiles) -> list[str]:
        """Returns the splits whose scores can judge the model, the one that decides first."""
        return [
            split
            for split, contest in self.scored.contests.items()
            if model.name in contest.contenders
            and not contest.contenders[model.name].weighting.has_case_weights
        ]

    def scored_rows(self, model: ModelFiles, split: str, columns: list[str]) -> pd.DataFrame:
        """Returns the scored predictions, in the order of that split's bootstrap."""
        rows = model.predictions(split, columns)
        return rows[rows.row.isin(self.scored.rows[split])]

    def has_own_check(self, model: ModelFiles, check: str) -> bool:
        return any(check in component.checks() for component in components_of(model.summary))

    def own_findings(self, model: ModelFiles, check: str) -> Iterator[Finding]:
        """Yields what the model's components find under that check."""
        for component in components_of(model.summary):
            if run := component.checks().get(check):
                for finding in run(model, self.spec.all_models[model.name], self.table):
                    yield replace(finding, model=model.name)


def for_each_fit(
    check: Callable[[Evidence, ModelFiles], Iterator[Finding]],
) -> Callable[[Evidence], Iterator[Finding]]:
    """Runs a check of one model on each fitted model, and names the model in its findings."""
    return lambda evidence: (
        replace(finding, model=model.name) for model in evidence.fitted for finding in check(evidence, model)
    )
