"""The response, its events and the predictors' values, as sentences and axes name them."""

from collections.abc import Iterable

import pandas as pd

from heldout.display.formats import may_be_years, number
from heldout.report.results import DatasetResults, ShownModel
from heldout.store.summary import Summary, TermShape

CURRENCY_SIGNS = ("$", "£", "€", "¥")
TIME_UNITS = ("years", "months", "weeks", "days", "hours", "minutes", "seconds")
PLURAL_UNITS = (*TIME_UNITS, "points", "pounds", "miles")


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
    """Puts a `by` of effects.csv, such as "day = 1, sky = rain", under the columns' labels."""
    for name in columns:
        settings = f", {settings}".replace(f", {name} = ", f", {results.label(name)} = ").removeprefix(", ")
    return settings


def event(results: DatasetResults, label: str) -> str:
    """Returns the words that follow "the odds" or "the probability"."""
    return f"that {results.label(results.response)} is “{label}”"


def averaged(
    results: DatasetResults, summary: Summary, label: str | None = None, per_exposure: bool = True
) -> str:
    """Names what a model predicts of a row. For classes, that is the probability of the one with `label`."""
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


def odds(results: DatasetResults, model: ShownModel, label: str | None = None) -> str:
    classes = model.summary.classes
    if not classes:
        return (model.summary.meaning.odds_of or "odds of {} in each trial").format(
            results.label(results.response)
        )
    of_class = f"odds {event(results, label or classes[-1])}{model.wording.odds_against}"
    return model.wording.common_odds or of_class


def one_unit(results: DatasetResults, column: str) -> str:
    """Returns the word that follows "per", in a slope on that column."""
    unit = "day" if results.is_time(column) else singular(results.unit(column))
    return unit if unit and " to " not in unit else "unit"


def coefficient_unit(results: DatasetResults, summary: Summary, shape: TermShape | None) -> str:
    """The intercept has no `shape`."""
    unit = averaged_unit(results, summary)
    scale = {
        "difference": unit,
        "ratio": "log ratio" if shape else f"log {unit}".strip(),
        "odds ratio": "log odds",
        "other": summary.link or "",
    }[summary.meaning.effect]
    if shape is None or shape.kind in ("category", "words", "curve") or shape.two_values == [0, 1]:
        return scale
    if shape.divisor != 1:
        return f"{scale} per {shape.divisor:,g} units".strip()
    numbers = [name for name in shape.columns if name not in summary.categories]
    if not numbers and shape.columns:
        return scale
    if shape.kind == "column" and (scale or results.is_time(numbers[0]) or results.unit(numbers[0])):
        return f"{scale} per {one_unit(results, numbers[0])}"
    return f"{scale} per unit" if scale else ""
