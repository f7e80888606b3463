"""The test rows along the clock, for the plot against time."""

import numpy as np
import pandas as pd

from heldout.audit.evidence import Evidence
from heldout.components import traits_of
from heldout.config.dataset import Dataset
from heldout.language.durations import Duration
from heldout.language.values import as_numbers, kind_of
from heldout.prepare.splitting import look_ahead
from heldout.store.overview import Course, Timeline
from heldout.store.results import ModelFiles, probability_column

MOST_POINTS, MOST_ROWS = 400, 200_000
# A close-up needs this many times, and shows this many where a week has fewer.
FEWEST_CLOSE, CLOSE_TIMES = 14, 60
STEPS = {"minutes": 1 / 1440, "hours": 1 / 24, "days": 1.0, "weeks": 7.0, "30 days": 30.0, "years": 365.25}
VALUES = ["observed", "predicted", "low_90", "high_90"]


def response_ahead(spec: Dataset, clock: str | None) -> Duration | None:
    """Returns how far the response lies ahead of its row's time."""
    found = look_ahead(spec, spec.response.columns)
    return found[1] if found and found[0] == clock else None


def _course(rows: pd.DataFrame, is_time: bool) -> Course:
    span, keys = np.ptp(rows.time), rows.time
    averaged_over = "each time" if rows.time.duplicated().any() else ""
    if rows.time.nunique() > MOST_POINTS:
        steps = STEPS.items() if is_time else ()
        fitting = ((name, step) for name, step in steps if CLOSE_TIMES / 2 < span / step <= MOST_POINTS)
        averaged_over, step = next(fitting, ("short stretches", span / MOST_POINTS))
        keys = rows.time // step
    means = rows.groupby(keys.to_numpy()).mean()
    observed, predicted, low, high = (means[name].tolist() for name in VALUES)
    return Course(
        times=means.time.tolist(),
        observed=observed,
        predicted=predicted,
        low=low,
        high=high,
        averaged_over=averaged_over,
    )


def timeline(evidence: Evidence, model: ModelFiles | None) -> Timeline | None:
    clock = evidence.clock or evidence.spec.split.column
    if model is None or evidence.spec.split.by != "time" or not clock or len(model.summary.classes) > 2:
        return None
    if not traits_of(model.summary).predicts_the_response:
        return None
    rows = model.predictions("test", [*VALUES, "probability"], MOST_ROWS).dropna(subset="predicted")
    if classes := model.summary.classes:
        event = probability_column(classes[-1])
        rows["predicted"] = rows[event] if event in rows else rows.predicted == classes[-1]
        rows["observed"] = rows.observed == classes[-1]
    table = evidence.table
    ahead = response_ahead(evidence.spec, evidence.clock) if evidence.clock else None
    times = table.frame[clock][table.is_test]
    by_row = pd.Series(as_numbers(ahead.after(times) if ahead else times, clock), table.row[table.is_test])
    row_times = rows.row.map(by_row.groupby(level=0).first())
    rows = rows.reindex(columns=VALUES).astype(float).assign(time=row_times)
    distinct, is_time = np.unique(rows.time.dropna()), kind_of(times) == "time"
    if len(distinct) < 2:
        return None
    # The middle, so that it is not chosen by how well it was predicted. Day 4 was a Monday.
    middle = len(distinct) // 2
    monday = (distinct[middle] - 4) // 7 * 7 + 4
    week = rows[(rows.time >= monday) & (rows.time < monday + 7)]
    is_a_week = bool(is_time and np.ptp(distinct) > 10 and week.time.nunique() >= FEWEST_CLOSE)
    middle_times = distinct[max(0, middle - CLOSE_TIMES // 2) :][:CLOSE_TIMES]
    close = week if is_a_week else rows[rows.time.isin(middle_times)]
    return Timeline(
        model=model.name,
        clock=clock,
        is_ahead=ahead is not None,
        whole=_course(rows, is_time),
        close_up=_course(close, is_time) if is_a_week or len(distinct) > 2 * CLOSE_TIMES else None,
        is_a_week=is_a_week,
    )
