"""A model's largest effects, in sentences that stay true when they are pasted into a paper."""

import math

import numpy as np
import pandas as pd

from heldout.display import formats
from heldout.display.formats import number
from heldout.language.english import listed
from heldout.language.formulas import WIDE
from heldout.report import doubts
from heldout.report.results import DatasetResults
from heldout.report.text import quantities
from heldout.report.text.quantities import signed, singular, value_of, with_unit
from heldout.store.results import ModelFiles
from heldout.store.summary import Summary, TermShape

READINGS, MOST_CURVES = 3, 3
STEPS_OF_TIME = {
    "year": 365.25,
    "week": 7.0,
    "day": 1.0,
    "hour": 1 / 24,
    "minute": 1 / 1440,
    "second": 1 / 86400,
}
# A turn of a curve counts from this share of its range.
SLIGHTEST_TURN = 0.02


def effect_sizes(table: pd.DataFrame) -> pd.Series:
    """The change in the linear predictor for one standard deviation of each column."""
    return (table.estimate * table.column_sd).abs().fillna(0)


def _change(results: DatasetResults, summary: Summary, row: pd.Series, step: float) -> str:
    estimate, *ends = (step * row[name] for name in ("estimate", "low", "high"))
    if summary.meaning.effect == "difference":
        size = with_unit(signed(estimate), quantities.averaged_unit(results, summary))
        text, bounds = (
            f"a difference of {size} in {quantities.averaged(results, summary)}",
            " to ".join(map(signed, ends)),
        )
    else:
        what = quantities.averaged(results, summary)
        if summary.meaning.effect == "odds ratio":
            what = quantities.odds(results, summary, row.get("class"))
        ratios = [math.exp(min(value, 700)) for value in (estimate, *ends)]
        text, bounds = f"{formats.ratio(ratios[0])} times the {what}", formats.ratio_interval(*ratios)
    if not pd.isna(row.low):
        doubt = ", which includes no effect" if row.low < 0 < row.high else ""
        text += f" (95% interval {bounds}{doubt})"
    return text + (", all else equal" if len(summary.terms) > 1 or summary.terms[0].kind in WIDE else "")


def _step(summary: Summary, shape: TermShape, spread: float) -> float:
    """In the column's own units."""
    is_ordinary = 0.3 <= spread <= (1000 if summary.meaning.effect == "difference" else 30)
    step = 1.0 if is_ordinary else 10.0 ** math.floor(math.log10(spread))
    return max(step, 1.0) if shape.is_whole else step


def _cause(results: DatasetResults, summary: Summary, shape: TermShape, row: pd.Series) -> tuple[str, float]:
    """What changes, in words, and by how many units of its column of the design."""
    column = shape.columns[0] if shape.columns else row.term
    label, word = results.label(column), row.term[len(column) + 1 : -1]
    if shape.kind == "words":
        return f"The word “{word}”", 1.0
    if shape.kind == "category":
        reference = next(one.term for one in summary.references if one.whole_term == row.whole_term)
        level, reference = (term[len(row.whole_term) + 1 : -1] for term in (row.term, reference))
        return (
            f"{label if row.whole_term == column else row.whole_term} “{level}” rather than “{reference}”",
            1.0,
        )
    if shape.two_values:
        low, high = shape.two_values
        return (
            f"{label} at {value_of(results, column, high)} rather than {value_of(results, column, low)}",
            high - low,
        )
    if results.is_time(column):
        name = next((name for name, days in STEPS_OF_TIME.items() if days <= 2 * row.column_sd), "second")
        return f"One {name} later in {label}", STEPS_OF_TIME[name]
    step = _step(summary, shape, row.column_sd * shape.divisor)
    if shape.kind == "tfidf":
        return f"An increase of {step:g} in the tf-idf weight of the word “{word}”", step
    unit = singular(results.unit(column)) if step == 1 else results.unit(column)
    amount = f"{step:,.0f}" if 1 <= step < 1e15 else f"{step:g}"
    return f"An increase of {with_unit(amount, unit)} in {label}", step / shape.divisor


def _single_effects(results: DatasetResults, model: ModelFiles, table: pd.DataFrame) -> list[str]:
    summary = model.summary
    sentences: list[str] = []
    has_reference = {one.whole_term for one in summary.references}
    shapes = {
        shape.term: shape
        for shape in summary.terms
        if (shape.kind in ("column", *WIDE) or shape.term in has_reference) and not shape.is_partial
    }
    sizes = effect_sizes(table[table.whole_term.isin(shapes)])
    for index in sizes[sizes > 0].sort_values(ascending=False, kind="stable").index:
        row = table.loc[index]
        shape = shapes[row.whole_term]
        names = doubts.names_of(shape, row.term)
        if doubts.against_reading(results, model.name, names):
            continue
        cause, step = _cause(results, summary, shape, row)
        caveat = doubts.caveat(results, model.name, names, has_interval=not pd.isna(row.low))
        sentences.append(f"{cause} goes with {_change(results, summary, row, step)}.{caveat}")
        if len(sentences) == READINGS:
            break
    return sentences


class WholeEffect:
    """One effect of effects.csv, for one class."""

    def __init__(self, results: DatasetResults, summary: Summary, points: pd.DataFrame) -> None:
        self.results, self.summary = results, summary
        self.points = points.assign(
            by=[quantities.labelled(results, one, summary.predictors) for one in points.by]
        )
        self.x = str(points.x.iloc[0])
        self.what = f"the fitted {quantities.averaged(results, summary, points['class'].iloc[0])}"

    def _height(self, point: pd.Series) -> str:
        return with_unit(number(point.average), quantities.averaged_unit(self.results, self.summary))

    def _along(self, point: pd.Series) -> str:
        return f"“{point.x_level}”" if point.x_level else value_of(self.results, self.x, point.x_value)

    def _course(self, curve: pd.DataFrame) -> str | None:
        """None for a curve that turns more than once."""
        heights, first, last = curve.average.to_numpy(), curve.iloc[0], curve.iloc[-1]
        slack = SLIGHTEST_TURN * np.ptp(heights)

        def only_rises(part: np.typing.NDArray[np.float64]) -> bool:
            return bool((np.maximum.accumulate(part) - part).max() <= slack)

        courses = ((1, "rises", "falls"), (-1, "falls", "rises"))
        for sign, verb, _ in courses:
            if only_rises(sign * heights):
                return f"{verb} from {self._height(first)} to {self._height(last)}"
        for sign, verb, other in courses:
            turn = int((sign * heights).argmax())
            if only_rises(sign * heights[: turn + 1]) and only_rises(-sign * heights[turn:]):
                return (
                    f"{verb} from {self._height(first)} to {self._height(curve.iloc[turn])} near "
                    f"{self._along(curve.iloc[turn])}, then {other} to {self._height(last)}"
                )
        return None

    def _range(self) -> str:
        ends = [
            self.points.loc[index] for index in (self.points.average.idxmin(), self.points.average.idxmax())
        ]
        label = self.results.label(self.x)
        low, high = (
            f"{self._height(one)} ({', '.join(filter(None, [f'{label} {self._along(one)}', one.by]))})"
            for one in ends
        )
        return f"{self.what[0].upper()}{self.what[1:]} runs from {low} to {high}"

    def sentence(self) -> str:
        curves = dict(list(self.points.groupby("by", sort=False)))
        if self.points.x_level.iloc[0] or len(curves) > MOST_CURVES:
            return self._range()
        courses = [self._course(curve) for curve in curves.values()]
        if None in courses:
            return self._range()
        first, last = (
            self._along(self.points.loc[index])
            for index in (self.points.x_value.idxmin(), self.points.x_value.idxmax())
        )
        parts = [
            f"{course} where {by}" if by else str(course) for by, course in zip(curves, courses, strict=True)
        ]
        return (
            f"As {self.results.label(self.x)} goes from {first} to {last}, {self.what} {'; it '.join(parts)}"
        )


def _whole_effects(results: DatasetResults, model: ModelFiles) -> list[str]:
    """Of the predictors that no single coefficient describes."""
    summary = model.summary
    sentences: list[str] = []
    has_reference = {one.whole_term for one in summary.references}
    unread = {
        " × ".join(shape.columns): shape
        for shape in summary.terms
        if shape.kind in ("curve", "interaction", "transform")
        or (shape.kind == "category" and not shape.is_partial and shape.term not in has_reference)
        or shape.is_in_zero_part
        or (summary.meaning.effect == "other" and not shape.is_partial)
    }
    table = model.table("effects")
    table = table[table.effect.isin(unread) & table.average.notna()]
    by_effect = table.groupby(["effect", "class"], sort=False)
    sizes = (by_effect.average.max() - by_effect.average.min()).sort_values(ascending=False, kind="stable")
    for name, label in sizes[(sizes > 0) & ~sizes.index.get_level_values(0).duplicated()].index:
        names = doubts.names_of(unread[name])
        if len(sentences) < READINGS and not doubts.against_reading(results, model.name, names):
            others = [results.label(one) for one in summary.predictors if one not in unread[name].columns]
            averaging = f", averaged over {listed(others, 3)}" if others else ""
            fit = (
                ", in the fit to the training rows"
                if summary.has_final_fit and summary.n < summary.n_total
                else ""
            )
            sentence = WholeEffect(results, summary, by_effect.get_group((name, label))).sentence()
            sentences.append(
                f"{sentence}{averaging}{fit}.{doubts.caveat(results, model.name, names, has_interval=False)}"
            )
    return sentences


def readings(results: DatasetResults, model: ModelFiles, table: pd.DataFrame) -> list[str]:
    """`table` holds the coefficients to quote. Those that the audit says should not be read are not."""
    single = [] if model.summary.meaning.effect == "other" else _single_effects(results, model, table)
    return [*_whole_effects(results, model), *single]
