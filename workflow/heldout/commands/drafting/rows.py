"""The unit of observation: a row may be a frequency, a repeated measurement, a time or some trials."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heldout.audit.censoring import start_column, status_column
from heldout.commands.drafting.counts import exposure_column, failures_column, frequency_column, trials_column
from heldout.commands.drafting.draft import Draft
from heldout.commands.drafting.units import group_column
from heldout.config.combinations import families_that_take
from heldout.language.syntax import quote
from heldout.language.values import as_numbers, is_whole, kind_of
from heldout.prepare.frequency import MOST_ROWS

MOST_GAPS = 0.05
MOST_LOOKED_AT = 50_000
SHORTEST_SERIES = 8
YEAR_NAME = re.compile(r"(?i)year|yr|jahr|année|año|anno")
STEP_NAME = re.compile(r"(?i)t|time|period|quarter|month|week|day")
BIRTH_NAME = re.compile(r"(?i)birth|born|(\b|_)dob(\b|_)")
# The share of the steps between times that must be alike, and how far they may differ, as months do.
REGULAR_SHARE, REGULAR_STEP = 0.7, 0.15


@dataclass(frozen=True)
class RowStructure:
    frequency: str | None = None
    group: str | None = None
    time: str | None = None
    """Only of a regular series or a panel. Any other column of times may still decide the split."""
    trials: str | None = None
    failures: str | None = None
    exposure: str | None = None
    status: str | None = None
    start: str | None = None

    def without(self, column: str | None) -> "RowStructure":
        """The user has said that this column is a predictor. It may still be the time column."""
        return replace(
            self, **{key: None for key, name in vars(self).items() if name == column and key != "time"}
        )

    @property
    def has_trials(self) -> bool:
        return bool(self.trials or self.failures)

    @property
    def not_predictors(self) -> dict[str, str]:
        """With the reason for each."""
        reasons = {
            self.frequency: "it counts identical observations.",
            self.group: "it identifies the groups.",
            self.trials: "it is the number of trials.",
            self.failures: "it counts the other outcome.",
            self.exposure: "it is the exposure.",
            self.status: "it is part of the outcome.",
            self.start: "it is the start of each row's follow-up.",
        }
        return {name: reason for name, reason in reasons.items() if name}


def is_clock(column: pd.Series) -> bool:
    if column.isna().mean() > MOST_GAPS or BIRTH_NAME.search(str(column.name)):
        return False
    if kind_of(column) == "number" and YEAR_NAME.fullmatch(str(column.name)):
        return is_whole(column) and 1500 < column.min() < column.max() < 2200
    return kind_of(column) == "time"


def _is_a_series(column: pd.Series, groups: pd.Series | None) -> bool:
    """One row for each of some evenly spaced times, in each group."""
    counts_steps = (
        kind_of(column) == "number" and bool(STEP_NAME.fullmatch(str(column.name))) and groups is None
    )
    if not (is_clock(column) or counts_steps):
        return False
    keys = pd.DataFrame({"time": column, "group": 0 if groups is None else groups}).dropna()
    steps = np.diff(np.unique(as_numbers(keys.time, "")))
    if keys.duplicated().any() or len(steps) + 1 < (SHORTEST_SERIES if groups is None else 2):
        return False
    return bool((np.abs(steps / np.median(steps) - 1) <= REGULAR_STEP).mean() >= REGULAR_SHARE)


def find_structure(frame: pd.DataFrame, response: str, family: str | None) -> RowStructure:
    """`family` is the one that was asked for."""
    # The first rows, since a random sample would leave few of each unit.
    frame = frame.head(MOST_LOOKED_AT)
    if (frequency := frequency_column(frame, response)) and frame[frequency].sum() <= MOST_ROWS:
        return RowStructure(frequency=frequency)
    others, observed = frame.drop(columns=response), frame[response]
    status = status_column(observed, others, others.__getitem__)
    start = start_column(response, others) if status else None
    trials = failures = exposure = None
    if not status and family in (None, *families_that_take("trials")):
        failures = failures_column(others, observed)
        trials = None if failures else trials_column(others, observed)
    if not (status or trials or failures) and family in (None, *families_that_take("exposure")):
        exposure = exposure_column(others, observed)
    others = others.drop(columns=list(filter(None, [trials, failures, exposure, start])))
    if others.columns.empty:
        return RowStructure()
    group = group_column(others, observed)
    groups = others[group] if group else None
    time = next((name for name, column in others.items() if _is_a_series(column, groups)), None)
    return RowStructure(
        group=group,
        time=time,
        trials=trials,
        failures=failures,
        exposure=exposure,
        status=status,
        start=start,
    )


def declare_structure(draft: Draft, found: RowStructure, frame: pd.DataFrame, response: str) -> None:
    if name := found.frequency:
        draft.keys["frequency"] = name
        draft.reasons["frequency"].append(
            f'"{name}" seems to count identical observations, so the {len(frame):,} lines stand for '
            f"{frame[name].sum():,.0f} observations. If it is a measurement, remove frequency and add it to "
            "the formula."
        )
    if name := found.group:
        draft.keys["group"] = name
        draft.reasons["group"].append(
            f'"{name}" seems to identify {frame[name].nunique():,} units that are measured repeatedly. So '
            "the standard errors allow for correlation between the rows of one unit (they are clustered), "
            "and cross-validation keeps those rows together. If it is an ordinary predictor, remove group, "
            "split at random, and add it to the formula."
        )
    if name := found.time:
        draft.keys["time"] = name
        draft.reasons["time"].append(
            f'The rows seem to be a time series, ordered by "{name}". If their order means nothing, remove '
            "time and any hac errors, and split at random."
        )
    for name, what in ((found.trials, "trials"), (found.exposure, "exposure")):
        if name and (frame[name] == 0).any():
            draft.keys["exclude"] = [{"where": f"{quote(name)} == 0", "reason": f"no {what}"}]
            draft.reasons["exclude"].append(f"A row with no {what} gives no information about a rate.")
    if name := found.failures:
        if (frame[name] + frame[response] == 0).any():
            draft.keys["exclude"] = [
                {"where": f"{quote(response)} + {quote(name)} == 0", "reason": "no trials"}
            ]
        draft.reasons["models"].append(
            f'"{response}" and "{name}" seem to count the two outcomes of the same trials. If they do not, '
            "remove cbind() and choose another family."
        )
    if name := found.trials:
        draft.reasons["models"].append(
            f'"{response}" never exceeds "{name}", so it is taken to count successes in that many trials. '
            "If it does not, remove trials and choose another family."
        )
    if name := found.exposure:
        draft.reasons["models"].append(
            f'"{response}" grows in proportion to "{name}", so that is taken to be the exposure, and the '
            f'models describe the rate per unit of "{name}". If it is not an exposure, remove exposure and '
            f"add log({quote(name)}) to the formula."
        )
