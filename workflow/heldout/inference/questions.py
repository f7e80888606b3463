"""Answers to questions: marginal means, their contrasts, and average marginal effects (slopes)."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import product, starmap
from math import nan, prod

import numpy as np
import pandas as pd

from heldout.blocks import row_blocks
from heldout.config.dataset import Dataset
from heldout.config.questions import Question
from heldout.errors import HeldoutError, suggest
from heldout.families import Distribution
from heldout.fitted.combinations import Combinations
from heldout.fitted.model import FittedModel
from heldout.fitted.status import NOTES, Status
from heldout.inference.averages import ALIASED, BATCH_CELLS, RowBlock, expectation, marginal_means
from heldout.inference.estimands import Estimand, estimated, within_range
from heldout.inference.grids import crossed, settings_asked, subgroups_asked
from heldout.inference.shapes import taken_in, why_inseparable
from heldout.inference.slopes import shifted, why_no_slope
from heldout.language.english import listed
from heldout.language.values import as_numbers, kind_of
from heldout.store.answers import Answer
from heldout.store.tables import Table

MOST_ANSWERS = 2000
MOST_PAIRS = 500
OUTSIDE = "a value lies outside those of the fitted rows, so this is an extrapolation"


def shares_one_effect(fit: FittedModel, question: Question) -> bool:
    """Returns whether the model gives the column the same coefficients at every level of `by`."""
    terms = fit.encoding.terms_with(str(question.column))
    return question.by is not None and not any(question.by in term.predictors for term in terms)


def _written(contrast: dict[str, dict[str, float]]) -> str:
    """Returns a contrast as a formula, such as "(treated − control) × (after − before)"."""
    sums = []
    for weights in contrast.values():
        terms = [
            f"{'−' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):.4g} × '}{level}"
            for level, weight in sorted(weights.items(), key=lambda pair: pair[1] < 0)
        ]
        sums.append(" ".join(terms).removeprefix("+ "))
    return " × ".join(f"({text})" for text in sums) if sums[1:] else sums[0]


class Inquiry:
    """One question, put to one fit and the rows that it was fitted to."""

    def __init__(self, spec: Dataset, question: Question, fit: FittedModel, rows: Table) -> None:
        self.name = str(question.column)
        choices = [name for term in fit.encoding.terms for name in term.predictors if name in rows.frame]
        for name in question.columns:
            if name not in choices:
                suggestion = suggest(name, dict.fromkeys(choices))
                raise HeldoutError(f'the model has no term in "{name}". {suggestion}')
        self.spec = spec
        self.question = question
        self.fit = fit
        rows = fit.fitted_rows(rows)
        self.rows = replace(rows, frame=fit.encoding.imputed(rows.frame))
        self.column = self.rows.frame[self.name]
        self.taken_in = taken_in(fit, self.rows)
        self.is_category = kind_of(self.column) == "category"
        self.scale = spec.scale_of(question)
        self.is_of_coefficients = self.scale not in ("difference", "ratio")
        """Whether it compares linear predictors, as an odds ratio does, and not averaged predictions."""
        # Of ordered classes, the odds of lying above each have the same ratio, so one is reported.
        self.is_per_class = len(fit.family.classes) > 2 and not (
            self.is_of_coefficients and fit.family.shares_slopes
        )

    @cached_property
    def settings(self) -> dict[str, object]:
        return settings_asked(self.spec, self.question, self.fit, self.column)

    def _parts(self, rows: Table) -> Iterator[Table]:
        cells_a_row = max(self.fit.encoding.width, (self.fit.family.outputs + 1) ** 2)
        for block in row_blocks(len(rows), BATCH_CELLS, fewest=max(256, BATCH_CELLS // cells_a_row)):
            yield rows.take(np.r_[block])

    def _standardise(self, blocks: Iterable[RowBlock], settings: pd.DataFrame) -> list[dict[str, Estimand]]:
        """Returns, for each setting, the marginal mean of each class that is reported."""
        quantity = (
            partial(Distribution.log_effect, scale=self.scale) if self.is_of_coefficients else expectation
        )
        means = marginal_means(blocks, settings, quantity)
        classes = self.fit.family.classes
        labels = (classes[1:] if self.is_of_coefficients else classes) or ("",)
        obstacles = (why_inseparable(self.spec, self.fit, name) for name in self.question.columns)
        obstacle = next(filter(None, obstacles), "")
        # A difference of differences leaves out the effect of each column on its own.
        if len(self.question.columns) == 1 and (effect := self.taken_in.get(self.name)):
            obstacle = (
                f"{self.name} is constant within the levels of {effect}, whose effects take in its own. "
                "For its interaction with another column, ask for a contrast of both"
            )
        strata = self.fit.encoding.strata
        if self.is_of_coefficients and strata and set(self.question.columns) & set(strata.predictors):
            obstacle = "each stratum has a baseline hazard of its own, so there is no one ratio between them"
        if not self.is_of_coefficients:
            obstacle = self.fit.family.why_only_ratios or obstacle
        return [
            {
                label: Estimand(float(value), gradient, obstacle or reason)
                for label, value, gradient in zip(labels, values, gradients, strict=True)
                if self.is_per_class or not classes or label == classes[1]
            }
            for values, gradients, reason in zip(means.values, means.gradients, means.reasons, strict=True)
        ]

    def _values(self, name: str, values: Iterable[object]) -> pd.Series:
        column = self.rows.frame[name]
        return pd.Series(list(values), dtype=column.dtype if kind_of(column) == "category" else None)

    def _means_in(self, rows: Table, settings: pd.DataFrame) -> list[dict[str, Estimand]]:
        """Each row keeps its exposure and offset."""
        blocks = (RowBlock(self.fit, part, self.fit.response.conditions(part)) for part in self._parts(rows))
        return self._standardise(blocks, settings)

    def _means_at(self, rows: Table, values: Iterable[object]) -> list[dict[str, Estimand]]:
        return self._means_in(rows, self._values(self.name, values).to_frame(self.name))

    def _is_inside(self, name: str, values: Iterable[object]) -> bool:
        column = self.rows.frame[name]
        return kind_of(column) == "category" or pd.Series(values).between(column.min(), column.max()).all()

    def _about(self, what: str, label: str, level: str = "", against: str = "", note: str = "") -> Answer:
        suffix = f", class {label}" if self.is_per_class else ""
        return Answer(what=what + suffix, response_class=label, level=level, against=against, note=note)

    def _if_estimable(self, estimand: Estimand) -> Estimand:
        """A linear function of the coefficients may be estimable although single predictions are not."""
        family = self.fit.family
        is_linear = (
            family.link == family.natural_link
            if self.is_of_coefficients
            else family.link.effect == "difference"
        )
        if estimand.reason != ALIASED or not is_linear or self.fit.aliasing is None:
            return estimand
        weights = Combinations(estimand.gradient).standardised(self.fit.scaling)
        return replace(estimand, reason="") if self.fit.aliasing.is_estimable(weights).all() else estimand

    def _means(self, rows: Table) -> Iterator[Answer]:
        for level, means in zip(self.settings, self._means_at(rows, self.settings.values()), strict=True):
            for label, mean in means.items():
                about = self._about(level, label, level)
                answer = estimated(self.fit, self._if_estimable(mean), about, is_tested=False)
                yield within_range(answer, self.fit.family.expectation_link)

    def _comparisons(self, rows: Table) -> Iterator[Answer]:
        """Compares each level with the first or, for `pairs`, with every earlier one."""
        levels = list(self.settings)
        means = dict(zip(levels, self._means_at(rows, self.settings.values()), strict=True))
        if len(levels) < 2:
            note = f"{self.name} has one value in the fitted rows, so there is nothing to compare"
            yield Answer(what=self.name, note=note)
        estimable = sum(not any(mean.reason for mean in by_class.values()) for by_class in means.values())
        family_size = estimable if self.question.pairs else 2
        is_inside = self._is_inside(self.name, self.settings.values())
        is_ratio = self.question.scale != "difference"
        for index, level in enumerate(levels[1:], start=1):
            for reference in levels[: index if self.question.pairs else 1]:
                what = f"{level} {'/' if is_ratio else '−'} {reference}"
                for label, mean in means[level].items():
                    if self.scale == "ratio":
                        contrast = mean.log() - means[reference][label].log()
                    else:
                        contrast = self._if_estimable(mean - means[reference][label])
                    about = self._about(what, label, level, reference, "" if is_inside else OUTSIDE)
                    yield estimated(self.fit, contrast, about, on_log_scale=is_ratio, family_size=family_size)

    def _contrast(self, rows: Table) -> Iterator[Answer]:
        """Weights the marginal mean of each combination of levels by the product of their weights."""
        contrast = self.question.contrast or {}
        if not any(set(contrast) <= set(term.predictors) for term in self.fit.encoding.terms):
            note = f"the model has no interaction of {listed(contrast)}. Join them with * in its formula"
            yield Answer(what=_written(contrast), note=note)
            return
        values = {
            name: self._values(
                name, settings_asked(self.spec, self.question, self.fit, self.rows.frame[name]).values()
            )
            for name in contrast
        }
        weights = np.prod(list(product(*(levels.values() for levels in contrast.values()))), axis=1)
        cells = self._means_in(rows, crossed(values, held=[]))
        note = "" if all(starmap(self._is_inside, values.items())) else OUTSIDE
        for label in cells[0]:
            means = [cell[label] for cell in cells]
            if self.scale == "ratio":
                total = Estimand.weighted_sum([mean.log() for mean in means], weights)
            else:
                total = self._if_estimable(Estimand.weighted_sum(means, weights))
            about = self._about(_written(contrast), label, note=note)
            yield estimated(self.fit, total, about, on_log_scale=self.question.scale != "difference")

    def _slopes(self, rows: Table) -> Iterator[Answer]:
        if self.is_category:
            raise HeldoutError(f'"{self.name}" is a category, so it has no slope. Use compare: {self.name}.')
        sd = float(as_numbers(self.column, self.name).std() or 1)

        def shifted_means(side: int) -> dict[str, Estimand]:
            blocks = (shifted(self.fit, part, self.name, sd, side) for part in self._parts(rows))
            return self._standardise(blocks, settings=pd.DataFrame(index=[0]))[0]

        above = shifted_means(1)
        below = shifted_means(-1)
        reason = why_no_slope(self.fit, self.name)
        if self.fit.aliasing and not reason:
            # So small a step may pass for an estimable one. A step to the median does not.
            (at_median,) = self._means_at(rows, [self.column.median()])
            reason = next(mean.reason for mean in at_median.values())
        for label in above:
            slope = above[label] - below[label]
            slope = replace(slope, reason=reason or slope.reason)
            yield estimated(self.fit, slope, self._about(self.name, label))

    def _refuse_too_many(self, subgroups: int) -> None:
        cells = prod(map(len, (self.question.contrast or {}).values()))
        levels = cells if self.question.slope or self.question.contrast else len(self.settings)
        contrasts = levels * (levels - 1) // 2 if self.question.pairs else levels
        count = subgroups * max(1, len(self.fit.family.classes) - 1) * contrasts
        most = MOST_PAIRS if self.question.pairs else MOST_ANSWERS
        if count > most:
            raise HeldoutError(
                f"it would have about {count:,} answers, and the limit is {most:,}. Merge levels, or leave "
                "out by."
            )

    def answers(self) -> list[Answer]:
        ask = {
            "compare": self._comparisons,
            "contrast": self._contrast,
            "means": self._means,
            "slope": self._slopes,
        }[self.question.kind]
        subgroups = subgroups_asked(self.spec, self.question.by, self.rows)
        self._refuse_too_many(len(subgroups))
        exposure = self.fit.response.exposure
        answers = []
        for level, rows in subgroups.items():
            weights = self.fit.response.represented(rows)
            mean_exposure = float(np.average(rows.frame[exposure], weights=weights)) if exposure else nan
            answers += [replace(answer, by=level, mean_exposure=mean_exposure) for answer in ask(rows)]
        note = ""
        terms = [term for name in self.question.columns for term in self.fit.encoding.terms_with(name)]
        columns = self.fit.encoding.columns_of(terms)
        if (self.fit.coefficients.status[columns] == Status.NO_ROBUST).any():
            note = NOTES[Status.NO_ROBUST]
            answers = [replace(answer, std_error=nan, low=nan, high=nan, p_value=nan) for answer in answers]
        if shares_one_effect(self.fit, self.question):
            note = (
                f"the model has no interaction of {self.name} with {self.question.by}, so it assumes one "
                "effect at every level"
            )
        return [replace(answer, note=answer.note or note) for answer in answers]
