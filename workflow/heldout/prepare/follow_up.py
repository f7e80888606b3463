"""The checks of times to an event and of matched sets, and the time at which predictions are made."""

import numpy as np
import pandas as pd

from heldout.config.dataset import Dataset
from heldout.errors import HeldoutError
from heldout.language.english import listed
from heldout.language.evaluate import Evaluator
from heldout.language.syntax import quote
from heldout.language.values import TRUTHS, Floats, as_labels, as_numbers, kind_of, number_in
from heldout.prepare.splitting import sorted_codes
from heldout.store.tables import Table

# A stratum with this share of the rows must be followed until the horizon.
LARGE_STRATUM = 0.05


def event_condition(column: str, label: str) -> str:
    return f"{quote(column)} == {label if number_in(label) is not None else repr(label)}"


def _events(table: Table, column: str, time: str) -> Floats:
    """Codes other than 0 and 1 are used both ways round, so the author must say which is the event."""
    labels = as_labels(table.frame[column])
    codes = [str(label) for label in labels.cat.remove_unused_categories().cat.categories]
    if set(codes) <= {"0", "1"} and kind_of(table.frame[column]) == "category":
        raise HeldoutError(
            f'the event "{column}" is read as labels. Write Surv({time}, {quote(column)} == 1).'
        )
    if set(codes) <= {"0", "1"} or {code.casefold() for code in codes} <= TRUTHS.keys():
        return as_numbers(table.frame[column], column)
    example = f"Surv({time}, {event_condition(column, codes[-1])})"
    if len(codes) > 2:
        raise HeldoutError(
            f'the event "{column}" has {len(codes):,} values ({listed(codes)}), with "{codes[2]}" in '
            f"{table.locate((labels == codes[2]).to_numpy())}. Several kinds of event are competing risks, "
            f"which heldout does not model. The nearest is a cause-specific model, as in {example}, which "
            "treats the other kinds as censored. If the value is a mistake, correct it."
        )
    raise HeldoutError(
        f'the event "{column}" holds {listed(codes)}, and not 0 and 1. Say which means that the event was '
        f"seen, as in {example}."
    )


def _times(table: Table, name: str, content: pd.Series) -> Floats:
    if kind_of(content) == "time":
        raise HeldoutError(
            f'"{name}" is a date, and Surv() needs the time since follow-up began. Subtract the date on '
            f"which it began, as in Surv({quote(name)} - entry, event), which counts in days."
        )
    times = as_numbers(content, name)
    if (times < 0).any():
        raise HeldoutError(
            f'the time "{name}" is negative: it is {times[times < 0][0]:g} ({table.locate(times < 0)}). '
            "Correct those rows, or exclude them."
        )
    return times


def _refuse_overlaps(table: Table, group: str, start: Floats, stop: Floats) -> None:
    people = sorted_codes(table.frame[group])
    order = np.lexsort([start, people])
    # The copies that a frequency makes are different people.
    is_same = (np.diff(people[order]) == 0) & (np.diff(table.row[order]) != 0)
    overlaps = np.zeros(len(table), bool)
    overlaps[order[1:]] = is_same & (start[order][1:] < stop[order][:-1])
    if overlaps.any():
        raise HeldoutError(
            f'the intervals of {group} "{as_labels(table.frame[group])[overlaps].iloc[0]}" overlap: one '
            f"starts at {start[overlaps][0]:g}, before another has stopped ({table.locate(overlaps)}). "
            f'Correct those rows. If "{group}" names clusters and not people, give it as the column of '
            "errors, not as group."
        )


def _require_whole_units(spec: Dataset, table: Table, column: str, unit: str) -> None:
    units = sorted_codes(table.frame[column])
    is_divided = np.isin(units[table.is_test], units[~table.is_test]).any()
    if is_divided or (spec.cross_validation and spec.validated_by[0] != "group"):
        raise HeldoutError(
            f"the rows of {unit} must be held out together. Write split: {{by: group, column: {column}}}, or "
            f"use split: {{by: none}} and give cross_validation the group {column}."
        )


def _check_intervals(spec: Dataset, table: Table, start: Floats, stop: Floats) -> None:
    if (is_empty := stop <= start).any():
        raise HeldoutError(
            f"an interval stops at {stop[is_empty][0]:g}, which is not after its start at "
            f"{start[is_empty][0]:g} ({table.locate(is_empty)}). Correct those rows, or exclude them."
        )
    if spec.group:
        _refuse_overlaps(table, spec.group, start, stop)
    person = spec.group or (spec.validated_by[1] if spec.validated_by[0] == "group" else None)
    if person and table.frame[person].duplicated().any():
        _require_whole_units(spec, table, person, "one person")
    elif not person and (table.is_test.any() or spec.cross_validation) and np.isin(start, stop).any():
        raise HeldoutError(
            "some intervals start where others stop, and the rows of one person must be held out together. "
            "Name the column that identifies a person as group, or use split: {by: none}."
        )


def end_of_follow_up(
    spec: Dataset, table: Table, strata: str | None, least_share: float = 0
) -> tuple[float, str]:
    """Returns the time until which every stratum with that share of the rows is followed, and says so."""
    times = Evaluator(table.frame).value(spec.response).astype(float)
    ends = pd.Series(dtype=float)
    if strata:
        by_stratum = times.groupby(as_labels(table.frame[strata]), observed=True)
        ends = by_stratum.max()[by_stratum.size() >= least_share * len(times)]
    if ends.empty:
        return times.max(), f"the longest follow-up ends at {times.max():,.10g}"
    return ends.min(), f'follow-up ends at {ends.min():,.10g} where {strata} is "{ends.idxmin()}"'


def has_recurrent_events(spec: Dataset, table: Table) -> bool:
    roles = spec.first_model.roles
    if not (spec.group and "start" in roles):
        return False
    is_event = as_numbers(table.frame[roles["event"]], roles["event"]) == 1
    # The copies that a frequency makes are different people.
    return bool(table.frame[spec.group][is_event & ~pd.Index(table.row).duplicated()].duplicated().any())


def check_follow_up(spec: Dataset, table: Table) -> float | None:
    """Refuses invalid rows, and returns the horizon if the response is a time to an event."""
    roles = spec.first_model.roles
    if not spec.has_follow_up:
        if "strata" in roles:
            _require_whole_units(spec, table, roles["strata"], "a matched set")
        return None
    stop = _times(table, spec.response.name, Evaluator(table.frame).value(spec.response))
    written = spec.first_model.parsed.left.removeprefix("Surv(").rpartition(",")[0]
    is_event = _events(table, roles["event"], written) == 1
    if "start" in roles:
        _check_intervals(spec, table, _times(table, roles["start"], table.frame[roles["start"]]), stop)
    training = ~table.is_test
    event_times = stop[is_event & training & (stop > 0)]
    if not len(event_times):
        raise HeldoutError(f'no training row has an event: "{roles["event"]}" is 1 for none of them.')
    rows = table.take(training)
    all_strata = {model.roles.get("strata") for model in spec.all_models.values()}
    end, why = min(end_of_follow_up(spec, rows, strata, LARGE_STRATUM) for strata in all_strata)
    if spec.horizon and spec.horizon > end:
        raise HeldoutError(f"horizon: {spec.horizon:,.10g} is too late, since in the training rows {why}.")
    # Half of the events lie on each side of it, so that both outcomes are common.
    median = float(np.median(event_times))
    return spec.horizon or min(float(f"{median:.2g}"), end or median)
