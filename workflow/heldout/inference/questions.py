"""Comparisons, adjusted means and average slopes, from any FittedModel and the rows that it was fitted to."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from heldout.blocks import row_blocks
from heldout.config.dataset import Dataset
from heldout.config.questions import Question
from heldout.design.factors import Levels
from heldout.design.learning import is_comparison
from heldout.errors import HeldoutError, suggest
from heldout.families import Distribution
from heldout.fitted.combinations import Combinations
from heldout.fitted.model import FittedModel
from heldout.fitted.status import NOTES, Status
from heldout.inference.averages import ALIASED, SEPARATED, Quantity, RowBlock, average, expectation
from heldout.inference.estimands import Estimand, estimated, within_range
from heldout.inference.shapes import in_offset, tied_by_derive
from heldout.inference.slopes import WIDEST_STEP, steps_for
from heldout.language.syntax import Node
from heldout.language.values import as_labels, as_numbers, kind_of, matching_labels, number_in, parse_time
from heldout.prepare.levels import levels_in
from heldout.store.answers import Answer
from heldout.store.tables import Table

MOST_LEVELS, MOST_ANSWERS, MOST_PAIRS = 100, 2000, 500
# A number with no more values than this has a mean at each.
FEW_VALUES = 20
BLOCK_CELLS = 1 << 21
OUTSIDE = "a value lies outside those of the fitted rows, so this is an extrapolation"


def _values_of_levels(column: pd.Series, levels: list[str]) -> dict[str, object]:
    first = as_labels(column).dropna().drop_duplicates()
    by_label = dict(zip(first, column[first.index], strict=True))
    return {level: by_label[level] for level in levels}


def _typed(column: pd.Series, text: str) -> object:
    if kind_of(column) == "time":
        return parse_time(text)
    if (number := number_in(text)) is None:
        raise HeldoutError(f'"{column.name}" holds numbers, and "{text}" is none.')
    return number


def shares_one_effect(fit: FittedModel, question: Question) -> bool:
    """Whether the model gives the column the same coefficients at every level of `by`."""
    both = {question.column, question.by}
    return question.by is not None and not any(both <= set(term.predictors) for term in fit.encoding.terms)


def _is_a_step(node: Node) -> bool:
    return is_comparison(node) or node.calls("hour", "weekday", "month", "year", "cut", "round")


class Inquiry:
    """One question, put to one fit."""

    def __init__(self, spec: Dataset, question: Question, fit: FittedModel, rows: Table) -> None:
        self.spec, self.question, self.fit, self.name = spec, question, fit, str(question.column)
        encoding = fit.encoding
        self.terms = [
            term for term in encoding.terms if self.name in term.predictors and self.name in rows.frame
        ]
        if not self.terms:
            choices = dict.fromkeys(
                name for term in encoding.terms for name in term.predictors if name in rows.frame
            )
            raise HeldoutError(f'the model has no term in "{self.name}". {suggest(self.name, choices)}')
        self.rows = replace(rows, frame=rows.frame.fillna(encoding.medians)) if encoding.medians else rows
        self.column = self.rows.frame[self.name]
        self.factors = [one for node, one in encoding.factors.items() if self.name in node.columns]
        self.statuses = fit.coefficients.status[encoding.columns_of(self.terms)]

    def _levels(self) -> list[str] | None:
        """With the model's reference first. None for an amount."""
        for factor in self.factors:
            if isinstance(factor, Levels) and factor.inner.kind == "column":
                return factor.levels
        most = FEW_VALUES if self.question.means or self.question.pairs else 2
        if kind_of(self.column) == "category" or self.column.nunique() <= most:
            return levels_in(self.column, self.spec.column(self.name), self.name)
        return None

    def _settings(self) -> dict[str, object]:
        """The values that the column is set to, by their labels."""
        levels, asked = self._levels(), self.question.values
        is_amount = kind_of(self.column) != "category" and not any(
            isinstance(one, Levels) and one.inner.kind == "column" for one in self.factors
        )
        if asked and is_amount:
            return {text: _typed(self.column, text) for text in asked}
        if levels is None:
            raise HeldoutError(
                f'"{self.name}" is an amount, with no levels. Give two values, as in compare: '
                f"{{{self.name}: [10, 20]}}, or ask for its slope."
            )
        for text in (text for text in asked or () if len(matching_labels(text, levels)) != 1):
            raise HeldoutError(
                f'the fitted rows have no level "{text}" of "{self.name}". {suggest(text, levels)}'
            )
        chosen = [matching_labels(text, levels)[0] for text in asked] if asked else levels
        if len(chosen) > MOST_LEVELS:
            raise HeldoutError(
                f'"{self.name}" has {len(chosen):,} levels, and the limit is {MOST_LEVELS}. Compare two of '
                "them."
            )
        return _values_of_levels(self.column, chosen)

    def _subgroups(self) -> dict[str, Table]:
        if (by := self.question.by) is None:
            return {"": self.rows}
        labels = as_labels(self.rows.frame[by])
        levels = levels_in(labels, self.spec.column(by), by)
        if not 0 < len(levels) <= MOST_LEVELS:
            raise HeldoutError(
                f'by: "{by}" has {len(levels):,} values in the fitted rows, and may have from 1 to '
                f"{MOST_LEVELS}. Make bands of it under derive, with cut()."
            )
        return {level: self.rows.take((labels == level).to_numpy()) for level in levels}

    @property
    def _obstacle(self) -> str:
        """Why the column cannot be set on its own."""
        if self.name in (self.fit.response.exposure, *in_offset(self.spec, self.fit)):
            return f"{self.name} is also in the model's exposure or offset, so it has no single effect"
        if self.name in tied_by_derive(self.spec, self.fit.encoding.predictors):
            return (
                f"{self.name} and another predictor are derived from one another, so it cannot change "
                "alone; write that expression in the formula instead, inside I()"
            )
        return ""

    def _moved(self, rows: Table, side: int) -> RowBlock:
        """One side of a central difference. Each row is divided by the width of its own difference."""
        column = rows.frame[self.name]
        if kind_of(column) == "time":
            step = pd.Timedelta(days=WIDEST_STEP * self._sd).ceil("us").as_unit("us")
            widths = 2 * step / pd.Timedelta(days=1)
        else:
            column = column.astype(float)
            step = steps_for(self.fit, rows, self.name, self._sd)
            widths = ((column + step) - (column - step)).to_numpy()
        moved = replace(rows, frame=rows.frame.assign(**{self.name: column + side * step}))
        return RowBlock(self.fit, moved, self.fit.response.conditions(moved), 1 / widths)

    @cached_property
    def _sd(self) -> float:
        return float(as_numbers(self.column, self.name).std() or 1)

    def _blocks(self, rows: Table, side: int) -> Iterator[RowBlock]:
        """Each row keeps its exposure and offset."""
        size = max(256, BLOCK_CELLS // max(self.fit.encoding.width, (self.fit.family.outputs + 1) ** 2))
        for block in row_blocks(len(rows), BLOCK_CELLS, fewest=size):
            part = rows.take(np.arange(block.start, block.stop))
            yield (
                self._moved(part, side)
                if side
                else RowBlock(self.fit, part, self.fit.response.conditions(part))
            )

    def _averaged(self, rows: Table, values: list[object] | None, side: int = 0) -> list[dict[str, Estimand]]:
        """For each value, or without any for the rows as they are: an estimand for each class that is
        reported."""
        is_odds, classes = self.question.scale == "odds_ratio", self.fit.family.classes
        quantity: Quantity = Distribution.log_odds if is_odds else expectation
        settings = pd.DataFrame(index=[0])
        if values is not None:
            dtype = self.column.dtype if kind_of(self.column) == "category" else None
            settings = pd.DataFrame({self.name: pd.Series(values, dtype=dtype)})
        found = average(self._blocks(rows, side), settings, quantity)
        # Of ordered classes, the odds of lying above each have the same ratio.
        is_single = len(classes) == 2 or (is_odds and self.fit.family.shares_slopes)
        labels = (classes[1:] if is_odds else classes) or ("",)
        return [
            {
                label: Estimand(float(value), gradient, self._obstacle or reason)
                for label, value, gradient in zip(labels, of_setting, gradients, strict=True)
                if not is_single or label == classes[1]
            }
            for of_setting, gradients, reason in zip(
                found.values, found.gradients, found.reasons, strict=True
            )
        ]

    @property
    def _has_several_classes(self) -> bool:
        return len(self.fit.family.classes) > 2 and not (
            self.fit.family.shares_slopes and self.question.scale == "odds_ratio"
        )

    def _about(self, what: str, label: str, level: str = "", against: str = "", note: str = "") -> Answer:
        suffix = f", class {label}" if self._has_several_classes else ""
        return Answer(what=what + suffix, response_class=label, level=level, against=against, note=note)

    def _if_estimable(self, estimand: Estimand) -> Estimand:
        """One that is linear in the coefficients may be estimable although single rows' predictions are
        not."""
        family, aliasing = self.fit.family, self.fit.aliasing
        is_linear = family.link.effect == (
            "odds ratio" if self.question.scale == "odds_ratio" else "difference"
        )
        if estimand.reason != ALIASED or not is_linear or aliasing is None:
            return estimand
        holds = aliasing.is_estimable(Combinations(estimand.gradient).standardised(self.fit.scaling)).all()
        return replace(estimand, reason="") if holds else estimand

    def _means(self, rows: Table) -> Iterator[Answer]:
        settings = self._settings()
        for level, means in zip(settings, self._averaged(rows, list(settings.values())), strict=True):
            for label, mean in means.items():
                answer = estimated(
                    self.fit,
                    self._if_estimable(mean),
                    self._about(level, label, level=level),
                    is_tested=False,
                )
                yield within_range(answer, self.fit.family.natural_link)

    def _comparisons(self, rows: Table) -> Iterator[Answer]:
        settings, scale = self._settings(), self.question.scale
        levels, averages = list(settings), self._averaged(rows, list(settings.values()))
        pairs = [
            (one, other)
            for one in range(len(levels))
            for other in range(one if self.question.pairs else min(one, 1))
        ]
        if not pairs:
            yield Answer(
                what=self.name,
                note=f"{self.name} has one value in the fitted rows, so there is nothing to compare",
            )
        usable = sum(not any(one.reason for one in of_level.values()) for of_level in averages)
        is_outside = (
            kind_of(self.column) != "category"
            and not pd.Series(settings.values()).between(self.column.min(), self.column.max()).all()
        )
        for one, other in pairs:
            what = f"{levels[one]} {'−' if scale == 'difference' else '/'} {levels[other]}"
            for label in averages[one]:
                first, second = averages[one][label], averages[other][label]
                yield estimated(
                    self.fit,
                    first.log() - second.log() if scale == "ratio" else self._if_estimable(first - second),
                    self._about(
                        what,
                        label,
                        level=levels[one],
                        against=levels[other],
                        note=OUTSIDE if is_outside else "",
                    ),
                    on_log_scale=scale != "difference",
                    family_size=usable if self.question.pairs else 2,
                )

    def _why_no_slope(self) -> str:
        if any(isinstance(one, Levels) or any(map(_is_a_step, one.node.walk())) for one in self.factors):
            return f"the model changes in steps with {self.name}, so it has no slope; compare two values"
        if (self.statuses == Status.SEPARATED).any():
            return SEPARATED
        return ALIASED if np.isin(self.statuses, (Status.ALIASED, Status.CONSTANT)).all() else ""

    def _slopes(self, rows: Table) -> Iterator[Answer]:
        if kind_of(self.column) == "category":
            raise HeldoutError(f'"{self.name}" is a category, so it has no slope. Use compare: {self.name}.')
        (above,) = self._averaged(rows, None, side=1)
        (below,) = self._averaged(rows, None, side=-1)
        # A step this small may pass for one that the fit allows. A whole one does not.
        (at_middle,) = self._averaged(rows, [self.column.median()]) if self.fit.aliasing else [{}]
        reason = self._why_no_slope() or next((one.reason for one in at_middle.values()), "")
        for label in above:
            slope = above[label] - below[label]
            yield estimated(
                self.fit, replace(slope, reason=reason or slope.reason), self._about(self.name, label)
            )

    def _refuse_too_many(self, subgroups: int) -> None:
        levels = 1 if self.question.slope else len(self._settings())
        count = (
            subgroups
            * max(1, len(self.fit.family.classes) - 1)
            * (levels * (levels - 1) // 2 if self.question.pairs else levels)
        )
        if count > (most := MOST_PAIRS if self.question.pairs else MOST_ANSWERS):
            raise HeldoutError(
                f"it would have about {count:,} answers, and the limit is {most:,}. Merge levels, or leave "
                "out by."
            )

    def answers(self) -> list[Answer]:
        ask = {"compare": self._comparisons, "means": self._means, "slope": self._slopes}[self.question.kind]
        subgroups = self._subgroups()
        self._refuse_too_many(len(subgroups))
        found = [replace(answer, by=level) for level, rows in subgroups.items() for answer in ask(rows)]
        if shares_one_effect(self.fit, self.question):
            note = (
                f"the model has no interaction of {self.name} with {self.question.by}, so it assumes one "
                "effect at every level"
            )
            found = [replace(one, note=one.note or note) for one in found]
        if (self.statuses == Status.NO_ROBUST).any():
            nothing, note = np.nan, NOTES[Status.NO_ROBUST]
            return [
                replace(
                    one, std_error=nothing, low=nothing, high=nothing, p_value=nothing, note=one.note or note
                )
                for one in found
            ]
        return found
