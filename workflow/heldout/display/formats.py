"""Numbers and names as pages show them. Only pages round."""

import math
from typing import Any

import pandas as pd

from heldout.language.english import counted

METRICS = {
    "log_loss": "Log loss",
    "rmse": "RMSE",
    "mse": "Mean squared error",
    "mae": "MAE",
    "r2": "R²",
    "pinball": "Pinball loss",
    "share_below": "Share below",
    "coverage_90": "90% coverage",
    "error_rate": "Error rate",
    "auc": "AUC",
    "cost": "Mean cost",
    "brier": "Brier score",
    "concordance": "Concordance",
}
SPLIT_NAMES = {"train": "training", "test": "test", "cv": "cross-validated"}
PERCENTAGES = ("error_rate", "coverage_90", "share_below")
NOTHING = "–"
ROUNDING = 1e-12
CURRENCY_SIGNS = ("$", "£", "€", "¥")


def number(value: Any, digits: int = 3) -> str:
    """Rounds to some significant digits, keeping all those before the point."""
    if value is None or pd.isna(value):
        return NOTHING
    if value == 0 or math.isinf(value):
        return f"{value + 0:g}".replace("inf", "∞").replace("-", "−")
    if not 1e-4 <= abs(value) < 1e10:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits - 1}e}")))))
    return f"{value:,.{decimals}f}".replace("-", "−")


def signed(value: float) -> str:
    return ("+" if value > 0 else "") + number(value)


def with_unit(text: str, unit: str) -> str:
    """A range such as "0 to 1" describes a scale, and does not read as a unit after a number."""
    if unit.partition(" per ")[0] in CURRENCY_SIGNS:
        sign = text[0] if text.startswith(("−", "+")) else ""
        return f"{sign}{unit[0]}{text.removeprefix(sign)}{unit[1:]}"
    return text if not unit or " to " in unit else f"{text} {unit}"


def rounded(value: Any, decimals: int | None, otherwise: int = 3) -> str:
    """Rounds to the decimal places that an author chose, or `otherwise` to that many significant digits.

    A number that would read as 0 keeps one digit, since that may decide whether an interval holds 0.
    """
    if decimals is None or pd.isna(value) or math.isinf(value):
        return number(value, otherwise)
    if value and not round(value, decimals):
        return number(value, 1)
    return f"{value + 0:,.{decimals}f}".replace("-", "−")


def may_be_years(least: float, most: float) -> bool:
    """Anything else of that size reads as well without a thousands mark."""
    return least >= 1000 and most < 2200


def measure(value: float, least: float, most: float, decimals: int | None = None) -> str:
    """Formats a value of a column that has this range."""
    text = rounded(value, decimals)
    return text.replace(",", "") if may_be_years(least, most) else text


def _ratio_digits(value: float) -> int:
    if pd.isna(value) or value == 1 or math.isinf(value):
        return 3
    return min(max(3, 1 + (value > 1) - math.floor(math.log10(abs(value - 1)))), 10)


def ratio(value: Any) -> str:
    """Gives enough digits to show how far it is from 1."""
    return number(value, _ratio_digits(value))


def ratio_interval(estimate: float, low: float, high: float) -> str:
    """The ends are as precise as the estimate, unless one would then read as 1."""
    ends = [number(end, min(_ratio_digits(end), _ratio_digits(estimate))) for end in (low, high)]
    return " to ".join(
        ratio(end) if text.rstrip("0") == "1." else text for end, text in zip((low, high), ends, strict=True)
    )


def exact(value: Any) -> str:
    """Formats a figure that is being compared digit by digit."""
    return NOTHING if value is None else f"{value:,.8g}".replace("-", "−")


def p_value(value: Any) -> str:
    return NOTHING if pd.isna(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def score(value: Any, metric: str) -> str:
    if metric == "r2" and abs(value) < ROUNDING:
        return "0"
    if metric in PERCENTAGES and not pd.isna(value):
        return f"{number(100 * value, 3 if value >= 0.01 else 2)}%"
    return number(value, 4 if metric in ("log_loss", "auc") and abs(value) >= 0.1 else 3)


def interval(low: Any, high: Any, metric: str = "") -> str:
    return "" if pd.isna(low) or pd.isna(high) else f"{score(low, metric)} to {score(high, metric)}"


def metric_in_sentence(metric: str) -> str:
    name = METRICS[metric]
    return name if name.isupper() or name in ("R²", "Brier score") else name.lower()


def stated_p(value: float) -> str:
    return f"p {p_value(value)}" if value < 0.001 else f"p = {p_value(value)}"


def statistic(value: float, df: float, df_residual: float) -> str:
    """Returns an F where there are residual degrees of freedom, and otherwise a χ²."""
    name = f"χ²({df:.0f})" if pd.isna(df_residual) else f"F({df:.0f}, {round(df_residual, 1):,.10g})"
    return f"{name} = {number(0 if abs(value) < ROUNDING else value)}"


def name_of_errors(kind: str, columns: list[str], lags: int | None) -> str:
    """Returns the words that follow "the standard errors are"."""
    return {
        "quasi": "scaled by the dispersion (quasi-likelihood)",
        "survey": "those of the survey's design",
        "hc1": "robust (HC1)",
        "hc3": "robust (HC3)",
        "cluster": f"clustered by {' and by '.join(columns)}",
        "hac": f"robust to autocorrelation (Newey–West, {counted(lags or 0, 'lag')})",
    }.get(kind, kind)


def as_loss(value: float, metric: str) -> float:
    """Returns a score with the sign under which lower is better."""
    return -value if metric == "concordance" else value
