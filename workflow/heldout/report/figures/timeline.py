"""Observed and predicted values against time."""

import numpy as np
from matplotlib.axes import Axes

from heldout.report.figures.gallery import BLUE, WIDTH, Gallery, wrapped
from heldout.report.figures.marks import set_ticks
from heldout.report.figures.pictures import Picture
from heldout.report.figures.sheet import legend_above
from heldout.report.results import DatasetResults
from heldout.report.text.quantities import event
from heldout.store.overview import Course, Timeline

LONGEST_STEP = 4


def _panel(axes: Axes, course: Course, title: str, timeline: Timeline, results: DatasetResults) -> None:
    # The line breaks where rows are missing for long.
    steps = np.diff(course.times)
    gaps = np.flatnonzero(steps > LONGEST_STEP * np.median(steps)) + 1
    times, observed, predicted, low, high = (
        np.insert(np.array(values, float), gaps, np.nan)
        for values in (course.times, course.observed, course.predicted, course.low, course.high)
    )
    band = axes.fill_between(times, low, high, color=BLUE, alpha=0.2, lw=0)
    (line,) = axes.plot(times, predicted, color=BLUE, lw=1.2)
    (marks,) = axes.plot(times, observed, "o", color="#222222", mew=0, ms=4 if len(observed) < 70 else 2.2)
    classes = results.models[timeline.model].summary.classes
    label = f"Share {event(results, classes[-1])}" if classes else results.axis_label(results.response)
    axes.set(ylabel=wrapped(label, 20))
    is_time = results.is_time(timeline.clock)
    set_ticks(axes.xaxis, [], is_time, 6)
    set_ticks(axes.yaxis, [])
    if not is_time:
        axes.set_xlabel(wrapped(results.axis_label(timeline.clock), 40, 1))
    name = "mean 90% interval" if course.averaged_over else "90% interval"
    interval = [(band, name)] if np.isfinite(low).any() else []
    legend_above(axes, wrapped(title, 50), [(marks, "observed"), (line, "predicted"), *interval], 50)


def time_plot(results: DatasetResults, gallery: Gallery) -> Picture | None:
    if (timeline := results.overview.timeline) is None:
        return None
    courses = {"The test period": timeline.whole}
    if timeline.close_up:
        courses["The middle test week" if timeline.is_a_week else "The middle test rows"] = timeline.close_up
    sheet = gallery.sheet([2.35] * len(courses), WIDTH, across=1)
    caption = (
        f"What “{timeline.model}” predicts for test rows, which are later than any that it was fitted to."
    )
    if any(end is not None for end in timeline.whole.low):
        caption += " The band shows the rows' 90% prediction intervals."
    caption += " Each forecast stands at the time that it is for." if timeline.is_ahead else ""
    for axes, (title, course) in zip(sheet.panels, courses.items(), strict=True):
        means = f", as means over {course.averaged_over}" if course.averaged_over else ""
        _panel(axes, course, title + means, timeline, results)
    return gallery.add("timeline", sheet, caption)
