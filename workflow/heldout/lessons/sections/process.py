"""A known generating process: true coefficients, and expected losses beside their estimates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from heldout.config.simulation import Input, Point
from heldout.display import formats
from heldout.display.formats import METRICS, NOTHING, number
from heldout.display.grid import Grid
from heldout.language.english import counted
from heldout.lessons.sections.shared import loss_label, panels, section, short
from heldout.lessons.truth.records import Expectation, Line, Target, Truth
from heldout.report.figures.gallery import GREY, ORANGE, Gallery, wrapped
from heldout.report.figures.marks import dots
from heldout.report.figures.pictures import Picture
from heldout.report.noise import NOISE
from heldout.report.pages.render import Section
from heldout.report.results import DatasetResults
from heldout.report.tables.coefficients import term_label
from heldout.report.tables.scores import score_cell

MOST_MODELS, MOST_TERMS = 4, 30
NOISE_NAMES = {
    "sd": "standard deviation",
    "sdlog": "log-scale standard deviation",
    "alpha": "dispersion α =",
}


def describe_noise(noise: Mapping[str, float]) -> str:
    return " and ".join(f"{NOISE_NAMES.get(key, key)} {short(value)}" for key, value in noise.items())


def describe_input(variable: Input) -> str:
    if variable.distribution == "uniform":
        return f"uniform from {short(variable.low)} to {short(variable.high)}"
    if variable.distribution == "normal":
        return f"normal with mean {short(variable.mean)} and standard deviation {short(variable.sd)}"
    chances = ", ".join(map(short, variable.probabilities))
    values = ", ".join(map(short, variable.values))
    return f"one of {values}, " + (f"with probabilities {chances}" if chances else "all equally likely")


def _place(point: Point) -> str:
    return ", ".join(f"{name} = {short(value)}" for name, value in point.items())


def _expectation(found: Expectation, metric: str) -> str:
    error = found.std_error
    return formats.score(found.value, metric) + (f"\n±{formats.score(error, metric)}" if error else "")


def _joint_grid(results: DatasetResults, truth: Truth) -> Grid:
    metrics = list(truth.irreducible)
    headings = [f"{METRICS[name]}\n{kind}" for name in metrics for kind in ("expected", "on the test rows")]
    rows = [["the true process"]]
    for metric in metrics:
        rows[0] += [_expectation(truth.irreducible[metric], metric), ""]
    for name, model in truth.models.items():
        rows.append([name])
        for metric in metrics:
            joint = model.joint[metric]
            rows[-1] += [
                NOTHING if joint.value is None else _expectation(joint, metric),
                score_cell(results, name, "test", metric),
            ]
    has_missing = any(NOTHING in row[1::2] for row in rows)
    note = f"{NOTHING}: the loss is infinite, or the fit cannot predict every input that the process gives."
    return Grid(["Model", *headings], rows, note if has_missing else "")


def _coefficient_grid(results: DatasetResults, name: str, target: Target) -> Grid:
    values = {(value.term, value.label): value.value for value in target.values}
    table, rows = results.models[name].table("coefficients"), []
    for _, row in table.head(MOST_TERMS).iterrows():
        value = values[row.term, row.get("class")]
        is_judged = target.kind == "true" and np.isfinite(row.low)
        held = ("yes" if row.low <= value <= row.high else "no") if is_judged else NOTHING
        fitted = f"{number(row.estimate, 4)}\n{formats.interval(row.low, row.high)}".strip()
        rows.append([term_label(row), number(value, 4), fitted, *([held] if target.kind == "true" else [])])
    compared_with = "True value" if target.kind == "true" else "Best approximation"
    header = ["Term", compared_with, "Estimate\n95% confidence interval", "Interval contains\nthe true value"]
    note = f"The first {MOST_TERMS} of {len(table):,}." if len(table) > MOST_TERMS else ""
    return Grid(header[: len(rows[0])], rows, note)


def conditional_grid(truth: Truth, name: str) -> Grid:
    found = truth.models[name].conditional
    has_rows = any(loss.test_rows for loss in found)
    rows = []
    for point, least, loss in zip(truth.points, truth.irreducible_at_points, found, strict=True):
        drawn = f"{number(loss.drawn, 4)}\n±{number(loss.drawn_std_error, 2)}"
        is_noise = loss.test is not None and loss.test <= NOISE**2 * (least or 0)
        tested = f"{number(0 if is_noise else loss.test, 4)}\n{counted(loss.test_rows, 'row')}"
        cells = [_place(point), number(least, 4), number(loss.expected, 4), drawn]
        rows.append([*cells, tested] if has_rows else cells)
    header = ["Input", "Irreducible loss", "Expected loss\ncomputed exactly"]
    header += [f"Simulated loss\nmean of {truth.draws_at_a_point:,} draws"]
    header += ["Test loss\nat this input"] if has_rows else []
    text_columns = (0,) if len(truth.points[0]) > 1 else ()
    note = "± gives one standard error, the typical size of the simulation's own error."
    return Grid(header, rows, note, text_columns)


def conditional_formula(results: DatasetResults, truth: Truth, name: str) -> str | None:
    """Returns a fitted line's expected loss at x₀, if the truth is a line with constant Gaussian noise."""
    target, process = truth.models[name].coefficients, truth.process
    summary = results.models[name].summary
    is_least_squares = summary.meaning.loss == "squared" and summary.family == process.family
    if not target or target.kind != "true" or not is_least_squares:
        return None
    true = {value.term: value.value for value in target.values}
    if list(true) != ["Intercept", *process.inputs] or len(true) != 2:
        return None
    fitted = results.models[name].table("coefficients").set_index("term").estimate
    (_, offset), (column, tilt) = ((term, fitted[term] - value) for term, value in true.items())
    gap = f"{tilt:.4g} {column}₀"
    if abs(offset) > 1e-9 * abs(tilt):
        gap += f" {'-' if offset < 0 else '+'} {abs(offset):.4g}"
    return f"({gap.replace('-', '−')})² + σ²"


def _conditional_figure(
    results: DatasetResults, truth: Truth, line: Line, names: list[str], gallery: Gallery
) -> Picture:
    sample = results.sample
    column = line.input
    shows_rows = not line.others and not results.has_classes and column in sample.frame
    sheet = panels(gallery, len(names))
    for axes, name in zip(sheet.panels, names, strict=True):
        expected = np.array(truth.models[name].loss_along_line, float)
        top = np.nan_to_num(expected).max()
        if shows_rows:
            rows = results.models[name].predictions("test", ["observed", "predicted"]).set_index("row")
            errors = ((rows.observed - rows.predicted) ** 2)[sample.row[sample.is_test]]
            dots(axes, sample.frame[column][sample.is_test], errors, "#444444")
            top = max(top, errors.quantile(0.99, interpolation="higher"))
        axes.plot(line.x, expected, color=ORANGE, lw=2)
        axes.plot(line.x, np.array(line.irreducible, float), ":", color=GREY, lw=2)
        axes.set(
            title=wrapped(name, 32),
            xlabel=results.axis_label(column),
            ylabel=wrapped(loss_label(results), 26),
        )
        if top > 0:
            axes.set_ylim(-0.04 * top, 1.1 * top)
    caption = "The expected loss at each input (solid) and the irreducible loss (dotted)"
    caption += f", with {_place(line.others)}." if line.others else "."
    caption += " Each dot is one test row's squared error." if shows_rows else ""
    if shows_rows and sample.is_test.sum() > 100:
        caption += " The largest 1% of these may be too high to be shown."
    return gallery.add("conditional_loss", sheet, caption)


def process_section(results: DatasetResults, truth: Truth, gallery: Gallery) -> Section:
    process = truth.process
    values: dict[str, Any] = {
        "truth": truth,
        "process": process,
        "inputs": {name: describe_input(variable) for name, variable in process.inputs.items()},
        "noise": describe_noise(process.noise),
    }
    if not truth.unavailable:
        wanted = dict.fromkeys([*(model.name for model in results.featured), *truth.learning_curves])
        names = [name for name in wanted if name in truth.models and name in results.own_models]
        names = [name for name in names if results.models[name].is_fitted][:MOST_MODELS]
        targets = {name: truth.models[name].coefficients for name in names}
        values |= {
            "joint": _joint_grid(results, truth),
            "targets": targets,
            "coefficients": {
                name: _coefficient_grid(results, name, target) for name, target in targets.items() if target
            },
            "conditional": {name: conditional_grid(truth, name) for name in names},
            "formulas": {name: conditional_formula(results, truth, name) for name in names},
            "figure": _conditional_figure(results, truth, truth.line, names, gallery)
            if names and truth.line
            else None,
        }
    return section("truth", "Comparison with the true process", "process", **values)
