"""Completed tables: copies of some rows, each with its own draw of their missing values."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from heldout.blocks import progress
from heldout.config.dataset import Dataset
from heldout.config.model import CLUSTER_ROLES
from heldout.config.usage import Kinds, model_terms
from heldout.errors import HeldoutError
from heldout.estimators.imputation.chained import Equations, Variable
from heldout.estimators.imputation.columns import encoded, of_response
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.formulas import Term, levelled
from heldout.language.syntax import column_node
from heldout.language.values import Floats, Mask, kind_of
from heldout.prepare.imputable import MOST_LEVELS
from heldout.prepare.levels import recode
from heldout.prepare.splitting import Codes, sorted_codes
from heldout.store.clean import ImputationPlan
from heldout.store.summary import ImputationSummary, MissingPattern
from heldout.store.tables import Table

MOST_COLUMNS = 500
# Up to this many groups get indicators. So do more, unless there are three for each column of their means.
FEW_GROUPS = 30
ROWS_A_UNIT = 1.5
MOST_STACKED = 200_000
MOST_PATTERNS = 12


@dataclass(frozen=True)
class Imputer:
    """All the models of a dataset get the same draws."""

    spec: Dataset
    kinds: Kinds
    plan: ImputationPlan
    latest_draws: dict[bytes, list[list[Codes]]] = field(default_factory=dict, compare=False)
    """The donors that were drawn for the latest rows to be fitted, which a job needs several times."""

    @cached_property
    def _terms(self) -> list[Term]:
        models = self.spec.own_models.values()
        return [term for model in models for term in model_terms(self.spec, model, self.kinds)]

    @cached_property
    def _conditions(self) -> list[str]:
        """The weights, exposures, trials and offsets, which are known of every row."""
        models = self.spec.own_models.values()
        names = [
            getattr(model, key) for model in models for key in ("weights", "exposure", "trials", "offset")
        ]
        names += [self.spec.survey.weight_column] if self.spec.survey else []
        return sorted(set(filter(None, names)))

    @cached_property
    def _group_columns(self) -> list[str]:
        spec = self.spec
        names = [spec.group, *([spec.survey.strata, spec.survey.cluster_column] if spec.survey else [])]
        for model in spec.own_models.values():
            names += map(model.roles.get, CLUSTER_ROLES)
            names += model.parsed.group_columns if model.formula else []
        return sorted(set(filter(None, names)))

    @property
    def columns(self) -> list[str]:
        """All that it reads."""
        inputs = [
            name
            for derived in self.plan.derived
            for name in parse_expression(self.spec.derive[derived]).columns
        ]
        names = [*self.plan.columns, *self.plan.derived, *inputs, *self._conditions, *self._group_columns]
        return list(dict.fromkeys(name for name in names if name in self.kinds))

    def _partners(self, name: str) -> list[str]:
        """Returns the columns that share a term, or a derived column, with this one."""
        partners = set()
        for term in self._terms:
            together = {
                drawn for factor in term for column in factor.columns for drawn in self._drawn_for(column)
            }
            if name in together:
                partners |= together - {name}
        # In a survey an effect may differ with the weight (Seaman and others, 2012).
        return sorted(partners) + ([self.spec.survey.weight_column] if self.spec.survey else [])

    def _curves(self, frame: pd.DataFrame, name: str, own: Floats, is_learned_from: Mask) -> Iterator[Floats]:
        """Yields the bands and other functions of a column that models use. Donors must match on them."""
        forms = [frame[derived] for derived in self.plan.derived if self._drawn_for(derived) == {name}]
        for factor in dict.fromkeys(
            factor for term in self._terms for factor in term if factor.columns == [name]
        ):
            if factor.calls("poly", "bs", "ns"):
                forms.append(pd.Series(own[:, 0] ** 2).where(frame[name].notna()))
            elif factor.calls("I", "cut", "abs") or levelled(factor) not in (factor, column_node(name)):
                forms.append(Evaluator(frame).value(levelled(factor)))
        for form in forms:
            curve = encoded(form, is_learned_from)
            if curve.shape[1] <= MOST_LEVELS and not np.allclose(np.abs(curve), np.abs(own)):
                yield curve

    def _drawn_for(self, name: str) -> set[str]:
        """Returns the columns of the plan that this one is, or is computed from."""
        if name not in self.plan.derived:
            return {name} & set(self.plan.columns)
        return set().union(*map(self._drawn_for, parse_expression(self.spec.derive[name]).columns))

    def _units_of(self, column: pd.Series, frame: pd.DataFrame, is_learned_from: Mask) -> Codes | None:
        """Returns the groups within which the column is constant, if there are any."""
        is_known = is_learned_from & column.notna().to_numpy()
        for name in sorted(self._group_columns, key=lambda name: frame[name][is_known].nunique()):
            counts = column[is_known].groupby(frame[name][is_known], observed=True).nunique()
            if counts.max() == 1 and is_known.sum() >= ROWS_A_UNIT * len(counts):
                # The rows to predict are units of their own, so that the others learn nothing from them.
                return sorted_codes(pd.Series(2 * sorted_codes(frame[name]) + is_learned_from))
        return None

    def _equations(
        self, frame: pd.DataFrame, is_learned_from: Mask, names: list[str], response: list[pd.Series]
    ) -> Equations:
        as_levels = {
            levelled(factor).name for term in self._terms for factor in term if levelled(factor) != factor
        }
        blocks: list[Floats] = [np.ones((len(frame), 1))]

        def add(*columns: Floats) -> slice:
            start = sum(block.shape[1] for block in blocks)
            blocks.extend(columns)
            return slice(start, start + sum(block.shape[1] for block in columns))

        def of_column(name: str, is_levelled: bool) -> Floats:
            levels = frame[name][is_learned_from].nunique()
            most = MOST_LEVELS if name in names else MOST_COLUMNS
            if not levels or (levels > most and (is_levelled or kind_of(frame[name]) == "category")):
                raise HeldoutError(
                    f'impute: "{name}" has {levels:,} distinct values in the fitted rows, and needs from 1 '
                    "to "
                    f"{most:,}. Merge its levels, or leave it out."
                )
            return encoded(frame[name], is_learned_from, is_levelled)

        spans = {}
        for name in self.plan.columns:
            own = of_column(name, name in as_levels)
            is_amount = own.shape[1] == 1 and name in self.plan.imputed
            spans[name] = add(own, *(self._curves(frame, name, own, is_learned_from) if is_amount else ()))
        of_responses = add(*(encoded(column, is_learned_from) for column in response))
        # Trials may be made from the response.
        for name in self._conditions:
            if response or name not in self.spec.derived.keys() - self.spec.derive:
                spans[name] = add(of_column(name, False))
        groupings = []
        for name in sorted(self._group_columns, key=lambda name: frame[name][is_learned_from].nunique()):
            if frame[name][is_learned_from].nunique() <= max(FEW_GROUPS, 3 * add().start):
                add(encoded(frame[name], is_learned_from, as_levels=True))
            elif response:
                groupings.append(sorted_codes(frame[name]))
        if (width := add().start) > MOST_COLUMNS:
            raise HeldoutError(
                f"impute: the imputation models would have {width:,} columns, and the limit is "
                f"{MOST_COLUMNS}. Use fewer predictors, or fill under columns in place of impute."
            )
        variables = [
            Variable(
                spans[name],
                frame[name].isna().to_numpy(),
                [spans[partner] for partner in self._partners(name)],
                self._units_of(frame[name], frame, is_learned_from),
            )
            for name in names
        ]
        return Equations(np.hstack(blocks), variables, is_learned_from, of_responses, groupings)

    def _derived_again(self, frame: pd.DataFrame, name: str) -> pd.Series:
        values = Evaluator(frame).value(parse_expression(self.spec.derive[name]))
        if kind_of(frame[name]) == "category":
            values = recode(values, self.spec.column(name))[0].cat.set_categories(frame[name].cat.categories)
            values = values.astype(frame[name].dtype)
        if (completed := frame[name].fillna(values)).isna().any():
            raise HeldoutError(
                f'impute: "{name}" has no value for some imputed values of the columns that it is derived '
                "from. Put it into the source table, so that it is imputed itself."
            )
        return completed

    def _completed(
        self, frame: pd.DataFrame, is_learned_from: Mask, response: list[pd.Series], drawn: list[list[Codes]]
    ) -> Iterator[pd.DataFrame]:
        """`drawn` holds the donors of any draws that were made before, and gains the others."""
        assert self.spec.impute
        names = [name for name in self.plan.imputed if frame[name].isna().any()]
        equations = self._equations(frame, is_learned_from, names, response)
        for draw in progress(list(range(self.spec.impute.draws)), "imputing"):
            completed = frame.copy(deep=False)
            if draw == len(drawn):
                drawn.append(equations.draw(np.random.default_rng([self.spec.impute.seed, draw])))
            for name, donors in zip(names, drawn[draw], strict=True):
                rows = np.arange(len(frame))
                rows[frame[name].isna()] = donors
                completed[name] = frame[name].array[rows]
            for name in self.plan.derived:
                completed[name] = self._derived_again(completed, name)
            yield completed

    def with_response(self, rows: Table) -> Iterator[Table]:
        """Yields the tables to estimate from. Without the response, imputing would weaken every effect."""
        response = of_response(self.spec, rows.frame)
        if (key := rows.row.tobytes()) not in self.latest_draws:
            self.latest_draws.clear()
        drawn = self.latest_draws.setdefault(key, [])
        for frame in self._completed(rows.frame, np.ones(len(rows), bool), response, drawn):
            yield replace(rows, frame=frame)

    def without_response(self, training: Table, rows: Table) -> Iterator[Table]:
        """Yields the tables to predict. They are imputed from the predictors of the training rows alone."""
        both = pd.concat([training.frame[self.columns], rows.frame[self.columns]], ignore_index=True)
        for frame in self._completed(both, np.arange(len(both)) < len(training), [], []):
            drawn = frame.iloc[len(training) :].reset_index(drop=True)
            yield replace(rows, frame=rows.frame.assign(**drawn[self.plan.imputed + self.plan.derived]))

    def stacked(self, rows: Table) -> Table:
        """Returns the completed tables one under another, to average over. A long table needs fewer."""
        tables = list(islice(self.with_response(rows), max(1, MOST_STACKED // len(rows))))
        repeated = rows.take(np.tile(np.arange(len(rows)), len(tables)))
        return replace(repeated, frame=pd.concat([table.frame for table in tables], ignore_index=True))

    def missing_in(self, rows: Table, columns: list[str]) -> pd.DataFrame:
        """Marks the missing values of those of these columns that are imputed."""
        return rows.frame[[name for name in columns if name in self.plan.imputed + self.plan.derived]].isna()

    def summary(self, is_missing: pd.DataFrame) -> ImputationSummary:
        assert self.spec.impute
        patterns = is_missing.value_counts().head(MOST_PATTERNS)
        return ImputationSummary(
            **self.spec.impute.model_dump(),
            missing={name: count for name, count in is_missing.sum().items() if count},
            patterns=[
                MissingPattern(columns=list(is_missing.columns[list(pattern)]), rows=count)
                for pattern, count in patterns.items()
            ],
            complete_rows=int((~is_missing.any(axis=1)).sum()),
            predictors=[*self.plan.columns, *self._conditions, *self._group_columns],
        )
