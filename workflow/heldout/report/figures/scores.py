"""Training against held-out scores."""

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from heldout.display.formats import SPLIT_NAMES
from heldout.report.figures.gallery import BLUE, COLOURS, GREY, WIDTH, Gallery, wrapped
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import DatasetResults
from heldout.report.tables.scores import metric_heading

LOOKS = {"train": (GREY, "white", -0.18), "cv": (COLOURS[2], COLOURS[2], 0.0), "test": (BLUE, BLUE, 0.18)}
LOGARITHMIC_ABOVE = 15


def score_chart(results: DatasetResults, gallery: Gallery) -> Picture:
    own = next((own for own in results.own_scores if own.loss == results.plain_metric), None)
    names = [name for name, model in results.models.items() if model.traits.own_scores == own]
    known = results.scores[results.scores.value.notna() & results.scores.model.isin(names)]
    metrics = own.metrics if own else [results.plain_metric, "log_loss"]
    sheet = gallery.sheet([1.3 + 0.36 * len(names)] * len(metrics), WIDTH)
    for axes, metric in zip(sheet.panels, metrics, strict=True):
        scores = known[known.metric == metric]
        entries = []
        for split, part in scores.groupby("split"):
            edge, face, shift = LOOKS[split]
            places = np.array([names.index(name) for name in part.model]) + shift
            axes.hlines(places, part.low, part.high, color=edge, lw=1.5)
            (marks,) = axes.plot(part.value, places, "o", mec=edge, mfc=face, ms=5.5)
            entries.append((marks, SPLIT_NAMES[split]))
        label = metric_heading(results, metric)
        values = scores.value
        if metric != "error_rate" and values.min() > 0 and values.max() > LOGARITHMIC_ABOVE * values.min():
            axes.set_xscale("log")
            # An exact fit's training error is rounding, and would squeeze all else into a corner.
            axes.set_xlim(left=max(values.min(), values.median() / 1e3) / 1.5)
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
            label += ", logarithmic scale"
        else:
            axes.xaxis.set_major_locator(MaxNLocator(4))
        if metric == "error_rate":
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel(wrapped(label, 34))
        axes.grid(axis="x", color="#e6e6e6")
        axes.set_yticks(range(len(names)), [wrapped(name, 18, 2) for name in names])
        axes.set_ylim(len(names) - 0.4, -0.6)
        if entries:
            legend_above(axes, "Rows", entries[::-1], 50)
    caption = own.caption if own else "Each model's scores. Further left is better."
    if known.low.notna().any():
        caption += " Lines are 95% confidence intervals."
    if known.split.nunique() > 1 and not own:
        caption += (
            " A held-out dot far to the right of its training dot suggests overfitting, or that the held-out "
            "rows differ from the training rows."
        )
    return gallery.add("scores", sheet, caption)
