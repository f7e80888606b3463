"""Each term's effect on the response's own scale."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from heldout.report.figures.gallery import COLOURS, Gallery, wrapped
from heldout.report.figures.marks import set_ticks
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text.quantities import event, labelled
from heldout.report.text.readings import largest_first

PANELS_A_SHEET = 12
JOINED_FROM = 9


def _panel(axes: Axes, effect: pd.DataFrame, results: DatasetResults) -> None:
    x = effect.x.iloc[0]
    levels = list(dict.fromkeys(effect.x_level)) if effect.x_level.iloc[0] else []
    several_classes = effect["class"].nunique() > 1
    entries = []
    curves = list(effect.groupby(["class", "by"], sort=False))[: len(COLOURS)]
    for index, (((label, by), curve), colour) in enumerate(zip(curves, COLOURS, strict=False)):
        settings = labelled(results, by, effect.effect.iloc[0].split(" × "))
        name = ", ".join(filter(None, [label if several_classes else "", settings]))
        places = np.array(list(map(levels.index, curve.x_level)), float) if levels else curve.x_value
        if levels and not (len(levels) >= JOINED_FROM and all(level.isdigit() for level in levels)):
            places = places + 0.5 * (index - (len(curves) - 1) / 2) / len(curves)
            axes.vlines(places, curve.average_low, curve.average_high, color=colour, lw=1.5)
            (line,) = axes.plot(places, curve.average, "o", color=colour, ms=4)
            axes.set_xlim(-0.5, len(levels) - 0.5)
        else:
            axes.fill_between(places, curve.average_low, curve.average_high, color=colour, alpha=0.2, lw=0)
            (line,) = axes.plot(places, curve.average, color=colour, lw=1.4, marker="." if levels else "")
        entries.append((line, wrapped(name, 30, 2)))
    set_ticks(axes.xaxis, levels, results.is_time(x))
    set_ticks(axes.yaxis, [])
    axes.set_xlabel(wrapped(results.axis_label(x), 34, 2))
    if len(curves) > 1:
        legend_above(axes, entries)


def _height(effect: pd.DataFrame) -> float:
    """Returns a panel's height, with room for its labels and its legend."""
    curves = min(int(effect.groupby(["class", "by"]).ngroups), len(COLOURS))
    longest = int(effect.x_level.str.len().max())
    labels = 0.05 * min(longest, 15) * (longest > 6)
    legend = 0.17 * curves if effect.by.iloc[0] else 0.06 * curves * (curves > 1)
    return 2.3 + labels + legend


def effect_figures(results: DatasetResults, model: ShownModel, gallery: Gallery) -> list[Picture]:
    """The largest effects come first. Only the first sheet is shown on the page."""
    table = model.table("effects")
    summary = model.summary
    if table.average.isna().all():
        return []
    sizes = largest_first(table, "effect")
    by_effect = table.groupby("effect")
    effects = [by_effect.get_group(name) for name in sizes.dropna().index]
    if summary.classes:
        label = "Probability " + (event(results, summary.event) if summary.event else "of each class")
    else:
        per = "".join(
            f" per 1 of {summary.roles[key]}" for key in ("exposure", "trials") if key in summary.roles
        )
        label = f"{summary.centre.capitalize()} {results.axis_label(results.response)}{per}"
    count = int(table.average_rows.max())
    caption = (
        "What the model predicts as one term varies, averaged over the other predictors as they are in "
        f"{'a random sample of' if count < summary.n else 'the'} {count:,} training rows. Each panel has "
        f"its own scale. {model.wording.confidence_band}"
    )
    if any(finding.check == "collinearity" and finding.model for finding in results.findings_on(model.name)):
        caption += " A predictor that the others nearly give varies only as far as it does beside them."
    if len(sizes) > len(effects):
        caption += (
            f" Of {len(sizes):,} effects, {len(effects)} are drawn: the largest that the rows allow an "
            "average for."
        )
    if any(effect.groupby(["class", "by"]).ngroups > len(COLOURS) for effect in effects):
        caption += f" A panel shows only its first {len(COLOURS)} curves; effects.csv has them all."
    pictures = []
    for number, start in enumerate(range(0, len(effects), PANELS_A_SHEET), start=1):
        shown = effects[start : start + PANELS_A_SHEET]
        sheet = gallery.sheet(list(map(_height, shown)), across=2 if len(shown) <= 4 else 3)
        for axes, effect in zip(sheet.panels, shown, strict=True):
            _panel(axes, effect, results)
            axes.set_ylabel(wrapped(label, 22))
        suffix = f" {number}" if number > 1 else ""
        pictures.append(gallery.add(f"effects_{model.name}{suffix}", sheet, caption))
    return pictures
