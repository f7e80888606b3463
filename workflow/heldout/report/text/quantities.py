"""The response, its events and the predictors' values, as sentences and axes name them."""

import re
from collections.abc import Iterable

import pandas as pd

from heldout.display.formats import may_be_years, number, with_unit
from heldout.language.values import number_in
from heldout.report.results import DatasetResults, ShownModel
from heldout.store.summary import Summary, TermShape

TIME_UNITS = ("years", "months", "weeks", "days", "hours", "minutes", "seconds")
PLURAL_UNITS = (*TIME_UNITS, "points", "pounds", "miles")
LONGEST_NUMBER = 8


def singular(unit: str) -> str:
    return unit.removesuffix("s") if unit.rpartition("-")[2] in PLURAL_UNITS else unit


def value_of(results: DatasetResults, column: str, value: float) -> str:
    """A time is given in days since 1970."""
    if results.is_time(column):
        return str(pd.Timestamp(value, unit="D").round("min")).removesuffix(":00").removesuffix(" 00:00")
    text = f"{value:,.0f}".replace("-", "−") if value == round(value) and abs(value) < 1e15 else number(value)
    may_be_a_year = may_be_years(value, value) and results.unit(column) in ("", "year", "years")
    return with_unit(text.replace(",", "") if may_be_a_year else text, results.unit(column))


def level_of(results: DatasetResults, summary: Summary, column: str, level: str) -> str:
    """Returns a stored level as a sentence gives it: a label in quotes, or a number with its unit."""
    if column in summary.categories or results.is_time(column) or (value := number_in(level)) is None:
        return f"“{level}”"
    is_long = len(level) > LONGEST_NUMBER
    return value_of(results, column, value) if is_long else with_unit(level, results.unit(column))


def settings_of(by: str, columns: Iterable[str]) -> dict[str, str]:
    """Returns the level of each column in a `by` of effects.csv, such as "day = 1, sky = rain"."""
    if not by:
        return {}
    parts = re.split(f"(?:^|, )({'|'.join(map(re.escape, columns))}) = ", by)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def event(results: DatasetResults, label: str) -> str:
    """Returns the words that follow "the odds" or "the probability"."""
    return f"that {results.label(results.response)} is “{label}”"


def averaged(
    results: DatasetResults, summary: Summary, label: str | None = None, at: float | None = None
) -> str:
    """Names what a model predicts of a row. For classes, that is the probability of the one with `label`."""
    response = results.label(results.response)
    if horizon := at or summary.horizon:
        unit = results.unit(results.response)
        time = f"{horizon:,.10g}"
        return f"probability of no event by {with_unit(time, unit) if unit else f'time {time}'}"
    if summary.classes:
        return f"probability {event(results, label or summary.classes[-1])}"
    if trials := summary.roles.get("trials"):
        return f"share of {response} in {results.label(trials)}"
    return f"{'rate' if 'exposure' in summary.roles else summary.centre} of {response}"


def rate_per(results: DatasetResults, summary: Summary) -> int:
    """Returns the round amount of exposure for which a model's rates are given."""
    return results.about(summary.roles["exposure"]).rate_per if "exposure" in summary.roles else 1


def _response_unit(results: DatasetResults, summary: Summary) -> str:
    is_share = summary.classes or summary.horizon or "trials" in summary.roles
    return "" if is_share else results.unit(results.response)


def averaged_unit(results: DatasetResults, summary: Summary) -> str:
    """Returns the unit of what `averaged` names. That of a rate is such as "per 1,000 person-years"."""
    unit = _response_unit(results, summary)
    if (exposure := summary.roles.get("exposure")) is None:
        return unit
    per = rate_per(results, summary)
    exposure_unit = results.unit(exposure)
    if exposure_unit:
        amount = singular(exposure_unit) if per == 1 else with_unit(f"{per:,}", exposure_unit)
    else:
        amount = f"{'unit' if per == 1 else f'{per:,} units'} of {results.label(exposure)}"
    return f"{unit} per {amount}".lstrip()


def axis_label(name: str, unit: str) -> str:
    return name[0].upper() + name[1:] + (f" ({unit})" if unit else "")


def ratio_name(summary: Summary) -> str:
    """Names a ratio of what `averaged` names."""
    if summary.horizon:
        return "ratio of probabilities"
    if summary.classes or "trials" in summary.roles:
        return "risk ratio"
    is_rate = "exposure" in summary.roles or summary.meaning.ratio_name == "rate ratio"
    return "rate ratio" if is_rate else f"ratio of {summary.centre}s"


def odds(results: DatasetResults, model: ShownModel, label: str | None = None) -> str:
    classes = model.summary.classes
    if not classes:
        return (model.summary.meaning.odds_of or "odds of {} in each trial").format(model.wording.response)
    of_class = f"odds {event(results, label or classes[-1])}{model.wording.odds_against}"
    return model.wording.common_odds or of_class


def one_unit(results: DatasetResults, column: str) -> str:
    """Returns the word that follows "per", in a slope on that column."""
    unit = "day" if results.is_time(column) else singular(results.unit(column))
    return unit if unit and " to " not in unit else "unit"


def coefficient_unit(results: DatasetResults, summary: Summary, shape: TermShape | None) -> str:
    """The intercept has no `shape`."""
    unit = "rate" if "exposure" in summary.roles else _response_unit(results, summary)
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
