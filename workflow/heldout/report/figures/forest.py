"""Estimates with their intervals, one under another."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator

from heldout.display.formats import number
from heldout.report.figures.gallery import BLUE, GREY, WIDTH, Gallery, wrapped
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.coefficients import output_label, sign_notes, signs_of
from heldout.report.text import quantities
from heldout.report.text.answers import Answered
from heldout.report.text.readings import effect_sizes
from heldout.report.text.terms import labelled_term
from heldout.store.summary import TermShape

MOST_ROWS = 20
MOST_PANELS = 6
ROW_HEIGHT = 0.25
LABEL_WIDTH = 27
LARGEST_EXPONENT = 100
NULL_LINE = "The vertical line marks no association."


class Point(NamedTuple):
    label: str
    value: float
    low: float
    high: float


def _draw(axes: Axes, points: list[Point], shift: float, colour: str, face: str) -> Line2D:
    places = np.arange(len(points)) + shift
    _, values, lows, highs = zip(*points, strict=True)
    axes.hlines(places, lows, highs, color=colour, lw=1.5)
    return axes.plot(values, places, "s", mec=colour, mfc=face, ms=5)[0]


def _finish(axes: Axes, points: list[Point], label: str, is_ratio: bool, has_null: bool = True) -> None:
    if has_null:
        axes.axvline(1 if is_ratio else 0, color="black", lw=0.8)
    locator: Locator = MaxNLocator(4, steps=[1, 2, 5, 10])
    if is_ratio:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        if high >= 5 * low:
            locator = LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,), numticks=4)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_major_locator(locator)
    axes.set_yticks(range(len(points)), [wrapped(point.label, LABEL_WIDTH, 2) for point in points])
    axes.set_ylim(len(points) - 0.4, -0.6)
    axes.set_xlabel(wrapped(label + (" (log scale)" if is_ratio else ""), 40))


def _height(points: list[Point]) -> float:
    has_long_labels = any(len(point.label) > LABEL_WIDTH for point in points)
    return 0.95 + ROW_HEIGHT * len(points) * (1.4 if has_long_labels else 1)


def _is_an_amount(shape: TermShape, categories: list[str]) -> bool:
    is_levelled = bool(shape.columns) and set(shape.columns) <= set(categories)
    return not (is_levelled or shape.kind in ("category", "words") or shape.two_values)


def _coefficient_point(results: DatasetResults, model: ShownModel, row: pd.Series) -> Point:
    shape = model.shapes[row.whole_term]
    step = 1.0
    label = wrapped(labelled_term(results, shape, row.term), 36, 1) + output_label(row)
    if shape.two_values:
        step = shape.two_values[1] - shape.two_values[0]
    elif _is_an_amount(shape, model.summary.categories):
        step = float(f"{row.column_sd * shape.divisor:.2g}") / shape.divisor
        label += f", per {number(step * shape.divisor, 2)}"
    values = step * np.array([row.estimate, row.low, row.high], float)
    if model.summary.meaning.ratio_name:
        values = np.exp(np.clip(values, -LARGEST_EXPONENT, LARGEST_EXPONENT))
    return Point(f"{label} {signs_of(results, model, row)}".strip(), *values)


def _coefficient_axis(results: DatasetResults, model: ShownModel) -> str:
    summary = model.summary
    if summary.meaning.effect == "other":
        return f"Coefficient, on the {summary.link} scale"
    if model.wording.coefficients_of:
        ratio_name = summary.meaning.ratio_name
        return ratio_name.capitalize() if ratio_name else f"Difference in the {model.wording.coefficients_of}"
    if ratio_name := summary.meaning.ratio_name:
        outcome = (
            quantities.event(results, summary.event) if summary.event else f"of {model.wording.response}"
        )
        return f"{ratio_name.capitalize()} {outcome}"
    unit = quantities.averaged_unit(results, summary)
    return f"Difference in {quantities.averaged(results, summary)}" + (f" ({unit})" if unit else "")


def model_forest(results: DatasetResults, model: ShownModel, gallery: Gallery) -> Picture | None:
    table = model.quoted("coefficients")
    # Pixels are read as a picture, and their components cannot be read one by one.
    if results.overview.images and len(table) > MOST_ROWS:
        return None
    table = table[table.whole_term.isin(model.shapes) & table.estimate.notna() & (table.estimate != 0)]
    if table.empty:
        return None
    # Coefficients that can be read on their own have the first claim on the room.
    is_whole = table.whole_term.map(lambda term: not model.shapes[term].is_partial)
    chosen = table[is_whole] if len(table) > MOST_ROWS and is_whole.any() else table
    shown = chosen.loc[effect_sizes(chosen).nlargest(MOST_ROWS).index.sort_values()]
    points = [_coefficient_point(results, model, row) for _, row in shown.iterrows()]
    sheet, axes = gallery.panel(_height(points))
    _draw(axes, points, 0, BLUE, BLUE)
    _finish(axes, points, _coefficient_axis(results, model), bool(model.summary.meaning.ratio_name))
    has_amounts = any(
        _is_an_amount(model.shapes[term], model.summary.categories) for term in shown.whole_term
    )
    captions = [
        "Each estimate, with its 95% confidence interval." if shown.low.notna().any() else "The estimates.",
        NULL_LINE,
        *["A numeric term's label gives the increase that it is for: about one standard deviation."]
        * has_amounts,
        model.wording.coefficients_note,
        *sign_notes(point.label for point in points),
    ]
    if len(shown) < len(table):
        among = ", outside curves and interactions" if len(chosen) < len(table) else ""
        captions.append(f"These are {len(shown)} of {len(table):,}: the largest{among}.")
    return gallery.add(f"forest_{model.name}", sheet, " ".join(filter(None, captions)))


def drawn_questions(questions: list[Answered]) -> list[Answered]:
    """Returns the questions that have an estimate to draw."""
    return [
        question
        for question in questions
        if any(not math.isnan(answer.estimate) for answer in question.answers)
    ]


def answer_caption(questions: list[Answered]) -> str:
    answers = [answer for question in questions for answer in question.answers[:MOST_ROWS]]
    are_several = len(answers) > 1 or not math.isnan(answers[0].crude)
    caption = "The estimates" if are_several else "The estimate"
    if any(not math.isnan(answer.low) for answer in answers):
        caption += ", with 95% confidence intervals" if are_several else ", with its 95% confidence interval"
    caption += "."
    if any(question.question.kind != "means" for question in questions):
        caption += f" {NULL_LINE}"
    if any(len(question.answers) > MOST_ROWS for question in questions):
        caption += f" Only the first {MOST_ROWS} answers of a question are drawn."
    return caption


def _answer_panel(axes: Axes, question: Answered) -> None:
    answers = question.answers[:MOST_ROWS]

    def points(is_crude: bool) -> list[Point]:
        estimates = [question.estimate(answer, is_crude) for answer in answers]
        return [
            Point(question.figure_label(answer), estimate.value, estimate.low, estimate.high)
            for answer, estimate in zip(answers, estimates, strict=True)
        ]

    has_crude = any(not math.isnan(answer.crude) for answer in answers)
    adjusted = _draw(axes, points(False), -0.15 * has_crude, BLUE, BLUE)
    title = wrapped(f"{question.question.name}: {question.label}", 44, 1)
    if has_crude:
        crude = _draw(axes, points(True), 0.15, GREY, "white")
        legend_above(axes, title, [(adjusted, "adjusted"), (crude, "crude")])
    else:
        axes.set_title(title)
    _finish(axes, points(False), question.heading, question.is_ratio, question.question.kind != "means")


def answer_forest(questions: list[Answered], gallery: Gallery) -> Picture | None:
    drawable = drawn_questions(questions)
    if not drawable:
        return None
    shown = drawable[:MOST_PANELS]
    rows = [min(len(question.answers), MOST_ROWS) for question in shown]
    sheet = gallery.sheet([1.55 + 1.4 * ROW_HEIGHT * count for count in rows], WIDTH)
    for axes, question in zip(sheet.panels, shown, strict=True):
        _answer_panel(axes, question)
    more = f" Only the first {MOST_PANELS} questions are drawn." if len(drawable) > MOST_PANELS else ""
    return gallery.add("answers", sheet, answer_caption(shown) + more)
