"""The events, follow-up and median times of each Kaplan–Meier curve, with the log-rank test."""

import math

from heldout.config.dataset import BASELINE
from heldout.display import formats
from heldout.display.grid import Grid
from heldout.report.results import DatasetResults


def _time(value: float | None) -> str:
    return "not reached" if value is None else f"{float(f'{value:.6g}'):,.15g}"


def follow_up_grid(results: DatasetResults) -> Grid | None:
    if (follow_up := results.overview.follow_up) is None:
        return None
    unit = results.unit(results.response)
    header = [
        results.label(follow_up.by) if follow_up.by else "",
        "n",
        "Events",
        f"Total follow-up\n{unit}".strip(),
        f"Median time{f' ({unit})' if unit else ''}"
        + ("" if results.overview.sampling_weights else "\n95% CI"),
    ]
    rows = []
    for curve in follow_up.curves:
        median, low, high = map(_time, curve.median)
        bounds = "" if curve.median[1] is None else f"\n{low} to {high}"
        counts = [f"{curve.people:,}", f"{curve.events:,}"]
        rows.append([curve.label, *counts, formats.number(curve.person_time), median + bounds])
    notes = [results.models[BASELINE].wording.coefficients_note, *follow_up.notes]
    if test := follow_up.log_rank:
        statistic = formats.statistic(test.statistic, test.df, math.nan)
        notes.append(
            f"The log-rank test of equal curves gives {statistic}, {formats.stated_p(test.p_value)}."
        )
    return Grid(header, rows, " ".join(notes))
