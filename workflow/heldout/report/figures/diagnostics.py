"""How each model's predictions and residuals behave."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from heldout.report.figures.gallery import BLUE, COLOURS, GREY, ORANGE, Gallery, wrapped
from heldout.report.figures.marks import DENSE_ABOVE, DENSITY, cloud, dots, set_ticks
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.scoring.calibration import calibration_bins
from heldout.store.results import ModelFiles, probability_column

MOST_ROWS, CURVE_POINTS, MOST_COUNTS_SHOWN = 100_000, 400, 6
FEWEST_ROWS_JOINED = 10
COLUMNS = ("observed", "predicted", "quantile_residual", "probability", "decision")


def _diagonal(axes: Axes, through: float = 0.0) -> None:
    axes.axline((through, through), slope=1, color=ORANGE, lw=1)


def _residual_panels(
    against: Axes, quantiles: Axes, fitted: pd.Series, residuals: pd.Series, label: str
) -> None:
    cloud(against, fitted, residuals)
    against.axhline(0, color=ORANGE, lw=1)
    against.set(
        title="Residuals (training)", xlabel=wrapped(label, 36), ylabel="Quantile residual\n(std. deviations)"
    )
    set_ticks(against.xaxis, [])
    ordered = np.sort(residuals.to_numpy())
    expected = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    # Evenly along the axis, so that the tails keep every point.
    shown = np.unique(
        expected.searchsorted(np.linspace(expected[0], expected[-1], CURVE_POINTS)).clip(0, len(ordered) - 1)
    )
    dots(quantiles, expected[shown], ordered[shown])
    _diagonal(quantiles)
    quantiles.set(
        title="Q-Q plot (training)", xlabel="Normal quantile", ylabel="Quantile residual\n(std. deviations)"
    )


def _observed_panel(axes: Axes, rows: pd.DataFrame, results: DatasetResults, split: str) -> None:
    label = results.axis_label(results.response)
    cloud(axes, rows.predicted, rows.observed)
    _diagonal(axes, float(rows.observed.mean()))
    axes.set(
        title=f"Predictions ({SPLIT_NAMES[split]})",
        xlabel=wrapped(f"Predicted {label}", 36),
        ylabel=wrapped(f"Observed {label}", 26),
    )
    set_ticks(axes.xaxis, [])


def _confusion_panel(axes: Axes, rows: pd.DataFrame, classes: list[str], column: str, title: str) -> None:
    counts = (
        pd.crosstab(rows.observed, rows[column])
        .reindex(index=classes, columns=classes, fill_value=0)
        .to_numpy()
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap=DENSITY, vmin=0, vmax=1, aspect="auto")
    for (row, place), count in np.ndenumerate(counts) if len(classes) <= MOST_COUNTS_SHOWN else ():
        colour, size = "white" if shares[row, place] > 0.35 else "black", 11 if len(classes) <= 4 else 9
        axes.text(place, row, str(count), ha="center", va="center", color=colour, size=size)
    set_ticks(axes.xaxis, classes, letters=12)
    set_ticks(axes.yaxis, classes, letters=12)
    axes.set(
        title=title,
        xlabel="Predicted class" if column == "predicted" else "Decision",
        ylabel="Observed class",
    )


def _roc_panel(axes: Axes, rows: pd.DataFrame, classes: list[str], split: str) -> None:
    shown = classes[1:] if len(classes) == 2 else classes[: len(COLOURS)]
    entries = []
    for label in shown:
        counts = (
            (rows.observed == label).groupby(-rows[probability_column(label)]).agg(["sum", "size"]).cumsum()
        )
        hits, alarms = np.append(0, counts["sum"]), np.append(0, counts["size"] - counts["sum"])
        if hits[-1] and alarms[-1]:
            (line,) = axes.plot(alarms / alarms[-1], hits / hits[-1], lw=1.3)
            entries.append((line, wrapped(label, 14, 1)))
    axes.plot([0, 1], [0, 1], color=GREY, lw=1, ls=":")
    axes.set(
        title=f"ROC curve ({SPLIT_NAMES[split]})", xlabel="False positive rate", ylabel="True positive rate"
    )
    if entries:
        legend_above(axes, entries, 36)


def _calibration_panel(axes: Axes, rows: pd.DataFrame, classes: list[str], split: str) -> None:
    bins = calibration_bins(rows, classes)
    _diagonal(axes)
    solid = bins[bins.rows >= FEWEST_ROWS_JOINED]
    axes.plot(solid.predicted, solid.observed, color=BLUE, lw=1)
    axes.scatter(bins.predicted, bins.observed, 10 + 90 * bins.rows / bins.rows.max(), BLUE, clip_on=False)
    of = f"the class “{classes[1]}”" if len(classes) == 2 else "the predicted class"
    axes.set(
        title=f"Calibration ({SPLIT_NAMES[split]})",
        xlabel=wrapped(f"Probability given to {of}", 36),
        ylabel="Share in which it occurs",
        xlim=(0, 1),
        ylim=(0, 1),
    )


def diagnostic_figure(results: DatasetResults, model: ModelFiles, gallery: Gallery) -> Picture | None:
    split, classes = results.held_out or "train", model.summary.classes
    split = split if model.has_predictions(split) else "train"
    training, held = (
        model.predictions(part, COLUMNS, MOST_ROWS).dropna(subset="predicted") for part in ("train", split)
    )
    if held.empty:
        split, held = "train", training
    if held.empty:
        return None
    has_probabilities = bool(classes) and probability_column(classes[0]) in held
    has_residuals = "quantile_residual" in training and bool(training.quantile_residual.notna().any())
    has_residuals &= not model.summary.quantile
    count = (
        1 + ("decision" in held) + 2 * has_probabilities
        if classes
        else 1 + (has_residuals and split != "train")
    ) + 2 * has_residuals
    sheet = gallery.sheet([2.8] * count)
    panels = iter(sheet.panels)
    if classes:
        _confusion_panel(next(panels), held, classes, "predicted", f"Confusion matrix ({SPLIT_NAMES[split]})")
        caption = (
            "In the confusion matrix, a darker cell holds more of its observed class; the diagonal is right."
        )
        if "decision" in held:
            _confusion_panel(
                next(panels), held, classes, "decision", f"Least-cost decisions ({SPLIT_NAMES[split]})"
            )
        if has_probabilities:
            _roc_panel(next(panels), held, classes, split)
            _calibration_panel(next(panels), held, classes, split)
            caption += (
                " A better ROC curve bends further to the top left. Honest probabilities lie on the "
                "calibration diagonal; larger dots hold more rows."
            )
    else:
        for part, rows in {split: held, **({"train": training} if has_residuals else {})}.items():
            _observed_panel(next(panels), rows, results, part)
        caption = "Perfect predictions lie on the diagonal."
        if level := model.summary.quantile:
            caption = f"All along the diagonal, {level:.0%} of the rows should lie below it."
    if has_residuals:
        fitted, label = training.predicted, f"Fitted {results.axis_label(results.response)}"
        if classes:
            probabilities = training[[probability_column(one) for one in classes]]
            fitted = probabilities.iloc[:, 1] if len(classes) == 2 else probabilities.max(axis=1)
            label = (
                "Probability given to "
                f"{f'the class “{classes[1]}”' if len(classes) == 2 else 'the predicted class'}"
            )
        _residual_panels(next(panels), next(panels), fitted, training.quantile_residual, label)
        caption += (
            " If the family is right, the quantile residuals form an even band about 0 and their Q-Q plot "
            "is straight; they stop at ±7."
        )
        if not (model.summary.meaning.has_likelihood or classes):
            caption += " This model has no likelihood, so scaled deviance residuals stand in for them."
    caption += " Darker cells hold more rows." if len(training) > DENSE_ABOVE else ""
    caption += (
        f" At most {MOST_ROWS:,} evenly spaced rows of each split are shown."
        if max(results.audit.rows.train, results.audit.rows.test) > MOST_ROWS
        else ""
    )
    return gallery.add(f"diagnostics_{model.name}", sheet, caption)
