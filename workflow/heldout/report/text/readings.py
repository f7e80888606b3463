"""A model's largest effects, in sentences that stay true when they are pasted into a paper."""

import math

import numpy as np
import pandas as pd

from heldout.display import formats
from heldout.display.formats import number
from heldout.language.english import listed
from heldout.language.formulas import WIDE
from heldout.report import doubts
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text import quantities
from heldout.report.text.quantities import signed, singular, value_of, with_unit
from heldout.store.summary import Summary, TermShape

READINGS = 3
MOST_CURVES = 3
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
    """Returns the change in the linear predictor for one standard deviation of each column."""
    return (table.estimate * table.column_sd).abs().fillna(0)


def largest_first(effects: pd.DataFrame, keys: str | list[str]) -> pd.Series:
    """Returns the range of each effect of effects.csv, from the largest to the smallest."""
    averages = effects.groupby(keys, sort=False).average
    return (averages.max() - averages.min()).sort_values(ascending=False, kind="stable")


def _change(results: DatasetResults, model: ShownModel, row: pd.Series, step: float) -> str:
    summary = model.summary
    estimate, low, high = (step * row[name] for name in ("estimate", "low", "high"))
    what = quantities.averaged(results, summary)
    if summary.meaning.effect == "odds ratio":
        what = quantities.odds(results, model, row.get("class"))
    if summary.meaning.effect == "difference":
        size = with_unit(signed(estimate), quantities.averaged_unit(results, summary))
        text = f"a difference of {size} in {what}"
        bounds = f"{signed(low)} to {signed(high)}"
    else:
        ratios = [math.exp(min(value, 700)) for value in (estimate, low, high)]
        text = f"{formats.ratio(ratios[0])} times the {what}"
        bounds = formats.ratio_interval(*ratios)
    if not pd.isna(row.low):
        doubt = ", which includes no effect" if row.low < 0 < row.high else ""
        text += f" (95% interval {bounds}{doubt})"
    return text + (", all else equal" if len(summary.terms) > 1 or summary.terms[0].kind in WIDE else "")


def _step(summary: Summary, shape: TermShape, spread: float) -> float:
    """Returns a round increase to quote, in the column's own units."""
    is_ordinary = 0.3 <= spread <= (1000 if summary.meaning.effect == "difference" else 30)
    step = 1.0 if is_ordinary else 10.0 ** math.floor(math.log10(spread))
    return max(step, 1.0) if shape.is_whole else step


def _cause(results: DatasetResults, summary: Summary, shape: TermShape, row: pd.Series) -> tuple[str, float]:
    """Says what changes, and by how many units of its column of the design."""
    column = shape.columns[0] if shape.columns else row.term
    label = results.label(column)
    word = row.term[len(column) + 1 : -1]
    if shape.kind == "words":
        return f"The word “{word}”", 1.0
    if shape.kind == "category":
        reference = next(level.term for level in summary.references if level.whole_term == row.whole_term)
        level, reference = (term[len(row.whole_term) + 1 : -1] for term in (row.term, reference))
        name = label if row.whole_term == column else row.whole_term
        return f"{name} “{level}” rather than “{reference}”", 1.0
    if shape.two_values:
        low, high = (value_of(results, column, value) for value in shape.two_values)
        return f"{label} at {high} rather than {low}", shape.two_values[1] - shape.two_values[0]
    if results.is_time(column):
        name = next((name for name, days in STEPS_OF_TIME.items() if days <= 2 * row.column_sd), "second")
        return f"One {name} later in {label}", STEPS_OF_TIME[name]
    step = _step(summary, shape, row.column_sd * shape.divisor)
    if shape.kind == "tfidf":
        return f"An increase of {step:g} in the tf-idf weight of the word “{word}”", step
    unit = singular(results.unit(column)) if step == 1 else results.unit(column)
    amount = f"{step:,.0f}" if 1 <= step < 1e15 else f"{step:g}"
    return f"An increase of {with_unit(amount, unit)} in {label}", step / shape.divisor


def _single_effects(results: DatasetResults, model: ShownModel) -> list[str]:
    table = model.quoted("coefficients")
    summary = model.summary
    sentences: list[str] = []
    has_reference = {reference.whole_term for reference in summary.references}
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
        if doubts.is_unreadable(results, model.name, names):
            continue
        cause, step = _cause(results, summary, shape, row)
        caveat = doubts.caveat(results, model.name, names, has_interval=not pd.isna(row.low))
        sentences.append(f"{cause} goes with {_change(results, model, row, step)}.{caveat}")
        if len(sentences) == READINGS:
            break
    return sentences


class WholeEffect:
    """One effect of effects.csv, for one class."""

    def __init__(self, results: DatasetResults, summary: Summary, points: pd.DataFrame) -> None:
        self.results = results
        self.summary = summary
        labelled = [quantities.labelled(results, by, summary.predictors) for by in points.by]
        self.points = points.assign(by=labelled)
        self.x = str(points.x.iloc[0])
        self.what = f"fitted {quantities.averaged(results, summary, points['class'].iloc[0])}"

    def _height(self, point: pd.Series) -> str:
        return with_unit(number(point.average), quantities.averaged_unit(self.results, self.summary))

    def _along(self, point: pd.Series) -> str:
        return f"“{point.x_level}”" if point.x_level else value_of(self.results, self.x, point.x_value)

    def _course(self, curve: pd.DataFrame) -> str | None:
        """Describes a curve that turns at most once."""
        heights = curve.average.to_numpy()
        first = self._height(curve.iloc[0])
        last = self._height(curve.iloc[-1])
        slack = SLIGHTEST_TURN * np.ptp(heights)

        def only_rises(part: np.typing.NDArray[np.float64]) -> bool:
            return bool((np.maximum.accumulate(part) - part).max() <= slack)

        courses = ((1, "rises", "falls"), (-1, "falls", "rises"))
        for sign, verb, _ in courses:
            if only_rises(sign * heights):
                return f"{verb} from {first} to {last}"
        for sign, verb, other in courses:
            turn = int((sign * heights).argmax())
            if only_rises(sign * heights[: turn + 1]) and only_rises(-sign * heights[turn:]):
                peak = f"{self._height(curve.iloc[turn])} near {self._along(curve.iloc[turn])}"
                return f"{verb} from {first} to {peak}, then {other} to {last}"
        return None

    def _located(self, point: pd.Series) -> str:
        place = ", ".join(filter(None, [f"{self.results.label(self.x)} {self._along(point)}", point.by]))
        return f"{self._height(point)} ({place})"

    def _range(self) -> str:
        low = self._located(self.points.loc[self.points.average.idxmin()])
        high = self._located(self.points.loc[self.points.average.idxmax()])
        return f"The {self.what} runs from {low} to {high}"

    def sentence(self) -> str:
        curves = dict(list(self.points.groupby("by", sort=False)))
        if self.points.x_level.iloc[0] or len(curves) > MOST_CURVES:
            return self._range()
        courses = {by: self._course(curve) for by, curve in curves.items()}
        if None in courses.values():
            return self._range()
        first = self._along(self.points.loc[self.points.x_value.idxmin()])
        last = self._along(self.points.loc[self.points.x_value.idxmax()])
        changes = "; it ".join(
            f"{course} where {by}" if by else str(course) for by, course in courses.items()
        )
        return f"As {self.results.label(self.x)} goes from {first} to {last}, the {self.what} {changes}"


def _whole_effects(results: DatasetResults, model: ShownModel) -> list[str]:
    """Returns sentences on the predictors that no single coefficient describes."""
    summary = model.summary
    sentences: list[str] = []
    has_reference = {reference.whole_term for reference in summary.references}
    unread = {
        " × ".join(shape.columns): shape
        for shape in summary.terms
        if shape.kind in ("curve", "interaction", "transform")
        or (shape.kind == "category" and not shape.is_partial and shape.term not in has_reference)
        or shape.term in model.traits.terms_in_several_parts
        or (summary.meaning.effect == "other" and not shape.is_partial)
    }
    table = model.table("effects")
    table = table[table.effect.isin(unread) & table.average.notna()]
    sizes = largest_first(table, ["effect", "class"])
    is_on_training = summary.has_final_fit and summary.n < summary.n_total
    fit = ", in the fit to the training rows" if is_on_training else ""
    for name, label in sizes[(sizes > 0) & ~sizes.index.get_level_values(0).duplicated()].index:
        names = doubts.names_of(unread[name])
        if len(sentences) < READINGS and not doubts.is_unreadable(results, model.name, names):
            others = [
                results.label(other) for other in summary.predictors if other not in unread[name].columns
            ]
            averaging = f", averaged over {listed(others, 3)}" if others else ""
            effect = WholeEffect(results, summary, table[(table.effect == name) & (table["class"] == label)])
            caveat = doubts.caveat(results, model.name, names, has_interval=False)
            sentences.append(f"{effect.sentence()}{averaging}{fit}.{caveat}")
    return sentences


def readings(results: DatasetResults, model: ShownModel) -> list[str]:
    """Coefficients that the audit says should not be read get no sentence."""
    single = [] if model.summary.meaning.effect == "other" else _single_effects(results, model)
    return [*_whole_effects(results, model), *single]
