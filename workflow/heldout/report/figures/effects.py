"""Each term's effect on the response's own scale."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from heldout.language.english import listed
from heldout.report.figures.gallery import COLOURS, Gallery, wrapped
from heldout.report.figures.marks import set_ticks
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text import quantities
from heldout.report.text.readings import coverage, largest_first
from heldout.store.summary import Summary

PANELS_A_SHEET = 12
JOINED_FROM = 9


def _has_bars(effect: pd.DataFrame) -> bool:
    """Levels are drawn apart, unless they are many whole numbers, such as hours."""
    levels = effect.x_level.unique()
    return bool(levels[0]) and not (len(levels) >= JOINED_FROM and all(map(str.isdigit, levels)))


def _panel(axes: Axes, effect: pd.DataFrame, results: DatasetResults, summary: Summary) -> None:
    x = effect.x.iloc[0]
    levels = list(dict.fromkeys(effect.x_level)) if effect.x_level.iloc[0] else []
    several_classes = effect["class"].nunique() > 1
    entries = []
    curves = list(effect.groupby(["class", "by"], sort=False))[: len(COLOURS)]
    for index, (((label, by), curve), colour) in enumerate(zip(curves, COLOURS, strict=False)):
        settings = quantities.settings_of(by, summary.predictors)
        values = [quantities.level_of(results, summary, *setting).strip("“”") for setting in settings.items()]
        name = ", ".join([label] * several_classes + values)
        places = np.array(list(map(levels.index, curve.x_level)), float) if levels else curve.x_value
        if _has_bars(effect):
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
        names = [results.response] * several_classes + list(settings)
        legend_above(axes, wrapped(", ".join(map(results.label, names)), 34, 2), entries)


def _height(effect: pd.DataFrame) -> float:
    """Returns a panel's height, with room for its labels and its legend."""
    curves = min(int(effect.groupby(["class", "by"]).ngroups), len(COLOURS))
    longest = int(effect.x_level.str.len().max())
    labels = 0.05 * min(longest, 15) * (longest > 6)
    legend = (0.2 + 0.1 * curves) * (curves > 1)
    return 2.3 + labels + legend


def _caption(results: DatasetResults, model: ShownModel, effects: list[pd.DataFrame]) -> str:
    summary = model.summary
    caption = "What the model predicts at each value shown"
    if any(
        len(summary.predictors) > 1 + len(quantities.settings_of(effect.by.iloc[0], summary.predictors))
        for effect in effects
    ):
        count = int(max(effect.average_rows.max() for effect in effects))
        rows = f"{'a random sample of' if count < summary.n else 'the'} {count:,} training rows"
        caption += f", averaged over the other predictors as they are in {rows}"
        caption += ", each counted once whatever its exposure" * ("exposure" in summary.roles)
    caption += f", {model.wording.average_clause}" if model.wording.average_clause else ""
    caption += ". Each panel has its own scale." if effects[1:] else "."
    marks = {
        "bars" if _has_bars(effect) else "bands" for effect in effects if effect.average_low.notna().any()
    }
    if marks:
        caption += f" {listed(sorted(marks)).capitalize()} are 95% confidence intervals."
    covered = dict.fromkeys(part for effect in effects for part in coverage(results, summary, effect))
    if covered:
        caption += f" {'Some panels show' if effects[1:] else 'It shows'} only {listed(covered)}."
    if any(effect.groupby(["class", "by"]).ngroups > len(COLOURS) for effect in effects):
        caption += f" A panel shows only its first {len(COLOURS)} curves; effects.csv has more."
    if any(finding.check == "collinearity" and finding.model for finding in results.findings_on(model.name)):
        caption += " A collinear predictor is varied only as far as it varies when the others are held fixed."
    return caption


def effect_figures(results: DatasetResults, model: ShownModel, gallery: Gallery) -> list[Picture]:
    """The largest effects come first. Only the first sheet is shown on the page."""
    table = model.table("effects")
    summary = model.summary
    if table.average.isna().all():
        return []
    heights = ["average", "average_low", "average_high"]
    table = table.assign(**table[heights] * quantities.rate_per(results, summary))
    sizes = largest_first(table, "effect")
    by_effect = table.groupby("effect")
    effects = [by_effect.get_group(name) for name in sizes.dropna().index]
    outcome = quantities.averaged(results, summary)
    if summary.classes and not summary.event:
        outcome = "probability of each class"
    label = quantities.axis_label(outcome, quantities.averaged_unit(results, summary))
    undrawn = ""
    if len(sizes) > len(effects):
        undrawn = (
            f" Of {len(sizes):,} effects, only the {len(effects)} largest that can be averaged are drawn."
        )
    pictures = []
    for number, start in enumerate(range(0, len(effects), PANELS_A_SHEET), start=1):
        shown = effects[start : start + PANELS_A_SHEET]
        sheet = gallery.sheet(list(map(_height, shown)), across=2 if len(shown) <= 4 else 3)
        for axes, effect in zip(sheet.panels, shown, strict=True):
            _panel(axes, effect, results, summary)
            axes.set_ylabel(wrapped(label, 24, 4))
        suffix = f" {number}" if number > 1 else ""
        pictures.append(
            gallery.add(f"effects_{model.name}{suffix}", sheet, _caption(results, model, shown) + undrawn)
        )
    return pictures
