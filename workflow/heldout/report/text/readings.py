"""A model's largest effects, in sentences that stay true when they are pasted into a paper."""

import math

import numpy as np
import pandas as pd

from heldout.display.formats import number, with_unit
from heldout.language.english import listed
from heldout.language.formulas import WIDE
from heldout.report import doubts
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text import quantities
from heldout.report.text.comparisons import DIFFERENCE, Estimate, adjusted_for, subject
from heldout.report.text.quantities import level_of, settings_of, singular, value_of
from heldout.store.summary import Summary, TermShape

READINGS = 3
MOST_CURVES = 3
MOST_NAMED = 3
MOST_LEVELS_NAMED = 8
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


def _adjustment(results: DatasetResults, model: ShownModel, shape: TermShape) -> str:
    summary = model.summary
    others = [term for term in summary.terms if term is not shape]
    labels = [results.label(name) for term in others for name in term.columns or [term.term]]
    labels += map(results.label, model.wording.held_alike)
    if len(set(labels)) > MOST_NAMED or any(term.kind in WIDE for term in summary.terms):
        return "Adjusted for the other predictors"
    if any(set(term.columns) & set(shape.columns) for term in others):
        return "Adjusted for the other terms"
    return adjusted_for(labels, MOST_NAMED)


def _estimate(results: DatasetResults, summary: Summary, row: pd.Series, step: float) -> Estimate:
    values = step * np.array([row.estimate, row.low, row.high], float)
    if summary.meaning.effect == "difference":
        value, low, high = values
        return Estimate(DIFFERENCE, value, low, high, quantities.averaged_unit(results, summary))
    value, low, high = np.exp(np.minimum(values, 700))
    is_of_predictions = summary.meaning.effect == "ratio" and not summary.horizon
    name = quantities.ratio_name(summary) if is_of_predictions else str(summary.meaning.ratio_name)
    return Estimate(name, value, low, high)


def _step(summary: Summary, shape: TermShape, spread: float) -> float:
    """Returns a round increase to quote, in the column's own units."""
    is_ordinary = 0.3 <= spread <= (1000 if summary.meaning.effect == "difference" else 30)
    step = 1.0 if is_ordinary else 10.0 ** math.floor(math.log10(spread))
    return max(step, 1.0) if shape.is_whole else step


def _compared(
    results: DatasetResults, summary: Summary, shape: TermShape, row: pd.Series
) -> tuple[Estimate, str]:
    """Returns a coefficient as an estimate, and the words that say what it compares."""
    column = shape.columns[0] if shape.columns else row.term
    label = results.label(column)
    word = row.term[len(column) + 1 : -1]

    def between(here: str, there: str, step: float = 1) -> tuple[Estimate, str]:
        estimate = _estimate(results, summary, row, step)
        return estimate, estimate.between(here, there)

    def for_each(increase: str, step: float) -> tuple[Estimate, str]:
        estimate = _estimate(results, summary, row, step)
        return estimate, f"{estimate.change} for each increase of {increase}"

    if shape.kind == "words":
        return between(f"the word “{word}” occurs", "it does not")
    if shape.kind == "category":
        reference = next(level.term for level in summary.references if level.whole_term == row.whole_term)
        level, reference = (term[len(row.whole_term) + 1 : -1] for term in (row.term, reference))
        name = label if row.whole_term == column else row.whole_term
        return between(f"{name} is “{level}”", f"it is “{reference}”")
    if shape.two_values:
        low, high = (value_of(results, column, value) for value in shape.two_values)
        return between(f"{label} is {high}", f"it is {low}", shape.two_values[1] - shape.two_values[0])
    if results.is_time(column):
        name = next((name for name, days in STEPS_OF_TIME.items() if days <= 2 * row.column_sd), "second")
        return for_each(f"one {name} in {label}", STEPS_OF_TIME[name])
    step = _step(summary, shape, row.column_sd * shape.divisor)
    if shape.kind == "tfidf":
        return for_each(f"{step:g} in the tf-idf weight of the word “{word}”", step)
    unit = singular(results.unit(column)) if step == 1 else results.unit(column)
    amount = f"{step:,.0f}" if 1 <= step < 1e15 else f"{step:g}"
    return for_each(f"{with_unit(amount, unit)} in {label}", step / shape.divisor)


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
        is_of_one_cluster = shape.kind == "category" and set(shape.columns) & set(summary.errors.columns)
        if is_of_one_cluster or doubts.is_unreadable(results, model.name, names):
            continue
        estimate, comparison = _compared(results, summary, shape, row)
        outcome = model.wording.coefficients_of or quantities.averaged(results, summary)
        if summary.meaning.effect == "odds ratio":
            outcome = quantities.odds(results, model, row.get("class"))
        caveat = doubts.caveat(results, model.name, names, has_interval=not pd.isna(row.low))
        clause = f"{subject(outcome)} {comparison}{estimate.in_brackets()}"
        clauses = [_adjustment(results, model, shape), model.wording.coefficient_clause, clause]
        sentences.append(f"{', '.join(filter(None, clauses))}.{estimate.doubt}{caveat}")
        if len(sentences) == READINGS:
            break
    return sentences


def coverage(results: DatasetResults, summary: Summary, points: pd.DataFrame) -> list[str]:
    """Names the columns of which an effect of effects.csv has only some values, and those values."""
    settings = [settings_of(by, summary.predictors) for by in points.by.unique()]
    levels = {name: list(dict.fromkeys(setting[name] for setting in settings)) for name in settings[0]}
    if points.x_level.iloc[0]:
        levels[points.x.iloc[0]] = list(points.x_level.unique())
    parts = []
    for name, shown in levels.items():
        if len(shown) < (total := results.about(name).distinct or 0):
            values = listed([level_of(results, summary, name, level) for level in shown], len(shown))
            named = f" ({values})" if len(shown) <= MOST_LEVELS_NAMED else ""
            parts.append(f"{len(shown)} of the {total:,} values of {results.label(name)}{named}")
    return parts


class WholeEffect:
    """One effect of effects.csv, for one class."""

    def __init__(self, results: DatasetResults, summary: Summary, points: pd.DataFrame) -> None:
        self.results = results
        self.summary = summary
        self.points = points
        self.x = str(points.x.iloc[0])
        self.what = f"fitted {quantities.averaged(results, summary, points['class'].iloc[0])}"

    def _height(self, point: pd.Series) -> str:
        height = point.average * quantities.rate_per(self.results, self.summary)
        return with_unit(number(height), quantities.averaged_unit(self.results, self.summary))

    def _conditions(self, by: str) -> list[str]:
        return [
            f"{self.results.label(name)} is {level_of(self.results, self.summary, name, level)}"
            for name, level in settings_of(by, self.summary.predictors).items()
        ]

    def _along(self, point: pd.Series) -> str:
        if point.x_level:
            return level_of(self.results, self.summary, self.x, point.x_level)
        return value_of(self.results, self.x, point.x_value)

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
        conditions = [f"{self.results.label(self.x)} is {self._along(point)}", *self._conditions(point.by)]
        return f"{self._height(point)}, where {listed(conditions)}"

    def _range(self) -> str:
        low = self._located(self.points.loc[self.points.average.idxmin()])
        high = self._located(self.points.loc[self.points.average.idxmax()])
        return f"the {self.what} is lowest, at {low}, and highest, at {high}"

    def _description(self) -> str:
        curves = dict(list(self.points.groupby("by", sort=False)))
        if self.points.x_level.iloc[0] or len(curves) > MOST_CURVES:
            return self._range()
        courses = {by: self._course(curve) for by, curve in curves.items()}
        if None in courses.values():
            return self._range()
        first = self._along(self.points.loc[self.points.x_value.idxmin()])
        last = self._along(self.points.loc[self.points.x_value.idxmax()])
        changes = "; it ".join(
            f"{course} where {listed(self._conditions(by))}" if by else str(course)
            for by, course in courses.items()
        )
        return f"as {self.results.label(self.x)} goes from {first} to {last}, the {self.what} {changes}"

    def sentence(self, average_clause: str) -> str:
        """What it leaves out comes first, so that it is not read as covering more."""
        varied = [self.x, *settings_of(self.points.by.iloc[0], self.summary.predictors)]
        others = [self.results.label(name) for name in self.summary.predictors if name not in varied]
        covered = coverage(self.results, self.summary, self.points)
        clauses = [f"for only {listed(covered)}"] if covered else []
        if others:
            clauses.append(
                f"averaged over {listed(others) if len(others) <= MOST_NAMED else 'the other predictors'}"
            )
        text = ", ".join(filter(None, [*clauses, average_clause, self._description()]))
        return text[0].upper() + text[1:]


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
    if not unread:
        return []
    table = model.table("effects")
    if "average" not in table:
        return []  # Earlier releases stored only the predictions at typical values.
    table = table[table.effect.isin(unread) & table.average.notna()]
    sizes = largest_first(table, ["effect", "class"])
    is_on_training = summary.has_final_fit and summary.n < summary.n_total
    fit = " This is from the fit to the training rows." if is_on_training else ""
    for name, label in sizes[(sizes > 0) & ~sizes.index.get_level_values(0).duplicated()].index:
        names = doubts.names_of(unread[name])
        if len(sentences) < READINGS and not doubts.is_unreadable(results, model.name, names):
            effect = WholeEffect(results, summary, table[(table.effect == name) & (table["class"] == label)])
            caveat = doubts.caveat(results, model.name, names, has_interval=False)
            sentences.append(f"{effect.sentence(model.wording.average_clause)}.{fit}{caveat}")
    return sentences


def readings(results: DatasetResults, model: ShownModel) -> list[str]:
    """Coefficients that the audit says should not be read get no sentence."""
    single = [] if model.summary.meaning.effect == "other" else _single_effects(results, model)
    own = [sentence for component in model.components for sentence in component.sentences(results)]
    return [*_whole_effects(results, model), *single, *own]
