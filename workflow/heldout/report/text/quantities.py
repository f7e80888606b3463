"""The response, its events and the predictors' values, as sentences and axes name them."""

from collections.abc import Iterable

import pandas as pd

from heldout.display.formats import may_be_years, number
from heldout.report.results import DatasetResults
from heldout.store.summary import Summary

CURRENCY_SIGNS = ("$", "£", "€", "¥")
PLURAL_UNITS = (
    "years",
    "months",
    "weeks",
    "days",
    "hours",
    "minutes",
    "seconds",
    "points",
    "pounds",
    "miles",
)


def singular(unit: str) -> str:
    return unit.removesuffix("s") if unit in PLURAL_UNITS else unit


def with_unit(text: str, unit: str) -> str:
    """A range such as "0 to 1" describes a scale, and does not read as a unit after a number."""
    if unit in CURRENCY_SIGNS:
        return f"{text[0]}{unit}{text[1:]}" if text.startswith(("−", "+")) else unit + text
    return text if not unit or " to " in unit else f"{text} {unit}"


def signed(value: float) -> str:
    return ("+" if value > 0 else "") + number(value)


def value_of(results: DatasetResults, column: str, value: float) -> str:
    """A time is given in days since 1970."""
    if results.is_time(column):
        return str(pd.Timestamp(value, unit="D").round("min")).removesuffix(":00").removesuffix(" 00:00")
    text = f"{value:,.0f}".replace("-", "−") if value == round(value) and abs(value) < 1e15 else number(value)
    may_be_a_year = may_be_years(value, value) and results.unit(column) in ("", "year", "years")
    return with_unit(text.replace(",", "") if may_be_a_year else text, results.unit(column))


def labelled(results: DatasetResults, settings: str, columns: Iterable[str]) -> str:
    """A `by` of effects.csv, such as "day = 1, sky = rain", under the columns' labels."""
    for name in columns:
        settings = f", {settings}".replace(f", {name} = ", f", {results.label(name)} = ").removeprefix(", ")
    return settings


def event(results: DatasetResults, label: str) -> str:
    """To follow "the odds" or "the probability"."""
    return f"that {results.label(results.response)} is “{label}”"


def averaged(
    results: DatasetResults, summary: Summary, label: str | None = None, per_exposure: bool = True
) -> str:
    """What a model predicts of a row: for classes, of the one with that label."""
    response = results.label(results.response)
    if summary.classes:
        return f"probability {event(results, label or summary.classes[-1])}"
    if trials := summary.roles.get("trials"):
        return f"share of {response} in {results.label(trials)}"
    exposure = summary.roles.get("exposure")
    if exposure and not per_exposure:
        return f"{summary.centre} {response} at the rows' own {results.label(exposure)}"
    return f"{summary.centre} {response}" + (f" per unit of {results.label(exposure)}" if exposure else "")


def averaged_unit(results: DatasetResults, summary: Summary) -> str:
    return "" if summary.classes or "trials" in summary.roles else results.unit(results.response)


def odds(results: DatasetResults, summary: Summary, label: str | None = None) -> str:
    if not summary.classes:
        return f"odds of {results.label(results.response)} in each trial"
    if summary.meaning.is_ordered:
        return f"odds of a higher class of {results.label(results.response)}"
    text = f"odds {event(results, label or summary.classes[-1])}"
    if not summary.meaning.is_per_class:
        return text
    return (
        f"{text} against the average class" if summary.ridge else f"{text} rather than “{summary.classes[0]}”"
    )
