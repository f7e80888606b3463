"""How each model's predictions and residuals behave."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from heldout.display.formats import SPLIT_NAMES
from heldout.report.figures.gallery import BLUE, COLOURS, GREY, ORANGE, Gallery, wrapped
from heldout.report.figures.marks import DENSE_ABOVE, DENSITY, cloud, dots, set_ticks
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text.quantities import averaged
from heldout.scoring.calibration import calibration_bins
from heldout.scoring.censored import calibration_at
from heldout.store.results import probability_column

MOST_ROWS = 100_000
CURVE_POINTS = 400
LARGEST_RESIDUAL = 7
MOST_COUNTS_SHOWN = 6
FEWEST_ROWS_JOINED = 10
RESIDUAL_LABEL = "Quantile residual\n(std. deviations)"
CONFUSION_LABELS = {
    "predicted": ("Confusion matrix", "Predicted class"),
    "decision": ("Least-cost decisions", "Decision"),
}
COLUMNS = ("observed", "predicted", "quantile_residual", "probability", "decision", "event", "start")


def _diagonal(axes: Axes, through: float = 0.0) -> None:
    axes.axline((through, through), slope=1, color=ORANGE, lw=1)


def _judged_class(classes: list[str]) -> str:
    return f"the class “{classes[1]}”" if len(classes) == 2 else "the predicted class"


def _residual_panel(axes: Axes, rows: pd.DataFrame, classes: list[str], response: str) -> None:
    fitted = rows.predicted
    label = f"Fitted {response}"
    if classes:
        probabilities = rows[list(map(probability_column, classes))]
        fitted = probabilities.iloc[:, 1] if len(classes) == 2 else probabilities.max(axis=1)
        label = f"Probability given to {_judged_class(classes)}"
    cloud(axes, fitted, rows.quantile_residual)
    axes.axhline(0, color=ORANGE, lw=1)
    axes.set(title="Residuals (training)", xlabel=wrapped(label, 36), ylabel=RESIDUAL_LABEL)
    set_ticks(axes.xaxis, [])


def _qq_panel(axes: Axes, residuals: pd.Series) -> None:
    ordered = np.sort(residuals.to_numpy())
    expected = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    # Points are spread evenly along the axis, so that the tails keep every one.
    places = expected.searchsorted(np.linspace(expected[0], expected[-1], CURVE_POINTS))
    shown = np.unique(places.clip(0, len(ordered) - 1))
    dots(axes, expected[shown], ordered[shown])
    _diagonal(axes)
    axes.set(title="Q-Q plot (training)", xlabel="Normal quantile", ylabel=RESIDUAL_LABEL)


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


def _confusion_panel(axes: Axes, rows: pd.DataFrame, classes: list[str], column: str, split: str) -> None:
    table = pd.crosstab(rows.observed, rows[column])
    counts = table.reindex(index=classes, columns=classes, fill_value=0).to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap=DENSITY, vmin=0, vmax=1, aspect="auto")
    for (row, place), count in np.ndenumerate(counts) if len(classes) <= MOST_COUNTS_SHOWN else ():
        colour = "white" if shares[row, place] > 0.35 else "black"
        size = 11 if len(classes) <= 4 else 9
        axes.text(place, row, str(count), ha="center", va="center", color=colour, size=size)
    set_ticks(axes.xaxis, classes, letters=12)
    set_ticks(axes.yaxis, classes, letters=12)
    title, x_label = CONFUSION_LABELS[column]
    axes.set(title=f"{title} ({SPLIT_NAMES[split]})", xlabel=x_label, ylabel="Observed class")


def _roc_panel(axes: Axes, rows: pd.DataFrame, classes: list[str], split: str) -> None:
    shown = classes[1:] if len(classes) == 2 else classes[: len(COLOURS)]
    entries = []
    for label in shown:
        by_threshold = (rows.observed == label).groupby(-rows[probability_column(label)])
        true_positives = np.append(0, by_threshold.sum().cumsum())
        false_positives = np.append(0, by_threshold.size().cumsum()) - true_positives
        if true_positives[-1] and false_positives[-1]:
            sensitivity = true_positives / true_positives[-1]
            (line,) = axes.plot(false_positives / false_positives[-1], sensitivity, lw=1.3)
            entries.append((line, wrapped(label, 14, 1)))
    axes.plot([0, 1], [0, 1], color=GREY, lw=1, ls=":")
    axes.set(
        title=f"ROC curve ({SPLIT_NAMES[split]})", xlabel="False positive rate", ylabel="True positive rate"
    )
    if entries:
        legend_above(axes, "Class", entries, 36)


def _calibration_panel(axes: Axes, rows: pd.DataFrame, classes: list[str], split: str) -> None:
    bins = calibration_bins(rows, classes)
    _diagonal(axes)
    solid = bins[bins.rows >= FEWEST_ROWS_JOINED]
    axes.plot(solid.predicted, solid.observed, color=BLUE, lw=1)
    axes.scatter(bins.predicted, bins.observed, 10 + 90 * bins.rows / bins.rows.max(), BLUE, clip_on=False)
    axes.set(
        title=f"Calibration ({SPLIT_NAMES[split]})",
        xlabel=wrapped(f"Probability given to {_judged_class(classes)}", 36),
        ylabel="Share in which it occurs",
        xlim=(0, 1),
        ylim=(0, 1),
    )


def _survival_panel(axes: Axes, rows: pd.DataFrame, horizon: float, outcome: str, split: str) -> None:
    bins = calibration_at(rows, horizon)
    _diagonal(axes)
    axes.vlines(bins.predicted, bins.low, bins.high, color=BLUE, lw=1.5)
    axes.plot(bins.predicted, bins.observed, "o", color=BLUE, ms=5, clip_on=False)
    axes.set(
        title=f"Calibration ({SPLIT_NAMES[split]})",
        xlabel=wrapped(f"Predicted {outcome}", 36),
        ylabel="Kaplan–Meier estimate",
        xlim=(0, 1),
        ylim=(0, 1),
    )


def diagnostic_figure(results: DatasetResults, model: ShownModel, gallery: Gallery) -> Picture | None:
    classes = model.summary.classes
    share_below = model.traits.share_below
    split = results.quoted_split if model.has_predictions(results.quoted_split) else "train"
    training = model.predictions("train", COLUMNS, MOST_ROWS).dropna(subset="predicted")
    held = model.predictions(split, COLUMNS, MOST_ROWS).dropna(subset="predicted")
    if held.empty:
        split = "train"
        held = training
    if held.empty:
        return None
    residuals = training.get("quantile_residual")
    has_residuals = residuals is not None and residuals.notna().any() and not share_below
    panels: list[Callable[[Axes], None]] = []
    if classes:
        panels.append(lambda axes: _confusion_panel(axes, held, classes, "predicted", split))
        caption = (
            "The confusion matrix sets the observed class against the predicted one: correct predictions are "
            "on the diagonal, and a darker cell holds more of its observed class."
        )
        if "decision" in held:
            panels.append(lambda axes: _confusion_panel(axes, held, classes, "decision", split))
            caption += " The least-cost decisions are laid out in the same way."
        if probability_column(classes[0]) in held:
            panels.append(lambda axes: _roc_panel(axes, held, classes, split))
            panels.append(lambda axes: _calibration_panel(axes, held, classes, split))
            caption += (
                " A better ROC curve bends further to the top left. In the calibration plot, accurate "
                "probabilities lie on the diagonal, and larger dots hold more rows."
            )
    elif horizon := model.summary.horizon:
        caption = "A censored time gets a residual that is drawn at random from beyond it."
        if "start" not in held:
            outcome = averaged(results, model.summary)
            panels.append(lambda axes: _survival_panel(axes, held, horizon, outcome, split))
            bars = "" if results.overview.sampling_weights else " Bars are 95% confidence intervals."
            caption = (
                "Rows are grouped by their predictions, and accurate probabilities lie on the diagonal."
                f"{bars} {caption}"
            )
    else:
        panels.append(lambda axes: _observed_panel(axes, held, results, split))
        if has_residuals and split != "train":
            panels.append(lambda axes: _observed_panel(axes, training, results, "train"))
        caption = "Observed against predicted values: perfect predictions would lie on the diagonal."
        if share_below:
            caption = f"All along the diagonal, {share_below:.0%} of the rows should lie below it."
    if has_residuals:
        response = results.axis_label(results.response)
        response = response if model.traits.predicts_the_response else averaged(results, model.summary)
        if "start" not in training:
            panels.append(lambda axes: _residual_panel(axes, training, classes, response))
        panels.append(lambda axes: _qq_panel(axes, residuals))
        caption += (
            " If the family is right, the quantile residuals form an even band about 0 and their Q-Q plot "
            "is straight."
        )
        if training.quantile_residual.abs().max() >= LARGEST_RESIDUAL:
            caption += f" They are cut off at ±{LARGEST_RESIDUAL}."
        if not (model.summary.meaning.has_likelihood or classes):
            caption += " This model has no likelihood, so scaled deviance residuals stand in for them."
    if (has_residuals and len(training) > DENSE_ABOVE) or (not classes and len(held) > DENSE_ABOVE):
        caption += " Where rows are too many for dots, darker cells hold more of them."
    if max(results.audit.rows.train, results.audit.rows.test) > MOST_ROWS:
        caption += f" At most {MOST_ROWS:,} evenly spaced rows of each split are shown."
    sheet = gallery.sheet([2.8] * len(panels))
    for draw, axes in zip(panels, sheet.panels, strict=True):
        draw(axes)
    return gallery.add(f"diagnostics_{model.name}", sheet, caption)
