"""Whether a series follows the time of day, the day of the week or the time of year."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heldout.audit.clustering import clustering, unit_means
from heldout.audit.dependence import SERIAL_ROWS, residuals_of
from heldout.audit.evidence import Evidence, Finding
from heldout.components.change import Change, adding, dropping, in_turn
from heldout.language.english import listed
from heldout.language.syntax import quote
from heldout.language.values import Floats
from heldout.store.results import ModelFiles

FEWEST_CYCLES = 3
LEAST_SHARE = 0.05
SIGNIFICANCE = 0.0005


@dataclass(frozen=True)
class Season:
    function: str
    """The function of a formula that gives its levels."""
    name: str
    step: str
    """The NumPy unit of time for which one level lasts."""
    levels: int

    def term(self, time: str) -> str:
        return f"C({self.function}({quote(time)}))"

    def determines(self, column: pd.Series, times: pd.Series) -> bool:
        """Whether each level has one value of the column, which would be aliased with the season's term."""
        levels = times.to_numpy(f"datetime64[{self.step}]").astype(np.int64) % self.levels
        return bool(column.groupby(np.where(times.isna(), np.nan, levels)).nunique().max() == 1)


SEASONS = (
    Season("hour", "the time of day", "h", 24),
    Season("weekday", "the day of the week", "D", 7),
    Season("month", "the time of year", "M", 12),
)


def _share_explained(values: Floats, times: NDArray[np.datetime64], season: Season) -> float:
    """Returns the share of the variance that the season explains, or 0 where chance could explain it."""
    steps, step_of_row = np.unique(times.astype(f"datetime64[{season.step}]"), return_inverse=True)
    level_of_step = np.unique(steps.astype(np.int64) % season.levels, return_inverse=True)[1]
    counts = np.bincount(level_of_step)
    if len(counts) < 2 or counts.min() < FEWEST_CYCLES:
        return 0.0
    # The rows of one hour, day or month are alike for many reasons, so each step counts once.
    means = unit_means(values, step_of_row)
    rest = means - unit_means(means, level_of_step)[level_of_step]
    # A series that merely wanders also differs from month to month. Prewhitening takes that out.
    correlation = rest[1:] @ rest[:-1] / (rest @ rest) if rest.any() else 0.0
    if clustering(means[1:] - correlation * means[:-1], level_of_step[1:]).p_value >= SIGNIFICANCE:
        return 0.0
    return clustering(values, level_of_step[step_of_row]).correlation


def seasons_in(values: Floats, times: pd.Series) -> dict[Season, float]:
    """Returns the seasons that the values follow, each with the share of their variance that it explains."""
    moments = times.to_numpy()
    is_known = np.isfinite(values) & ~np.isnat(moments)
    shares = {season: _share_explained(values[is_known], moments[is_known], season) for season in SEASONS}
    return {season: share for season, share in shares.items() if share >= LEAST_SHARE}


def dated_column(evidence: Evidence) -> str | None:
    """Returns the time column, unless it holds plain numbers."""
    return next((name for name in evidence.possible_clocks if evidence.record.columns[name] == "time"), None)


def _with_seasons(evidence: Evidence, model: ModelFiles, seasons: list[Season], time: str) -> Change | None:
    """A season's term takes the place of a coarser one, such as a straight line in the hour."""
    frame = evidence.table.frame
    coarser = {
        name
        for name in model.summary.narrow_predictors
        if any(season.determines(frame[name], evidence.column(time)) for season in seasons)
    }
    if coarser & evidence.asked_columns:
        return None
    terms = evidence.terms_of(model)
    replaced = [
        term for term in terms if all(factor.columns and coarser >= set(factor.columns) for factor in term)
    ]
    return Change(formula=in_turn(adding(season.term(time) for season in seasons), dropping(replaced)))


def season(evidence: Evidence) -> Iterator[Finding]:
    if not (time := dated_column(evidence)):
        return
    times = evidence.column(time).iloc[evidence.first_training_rows(SERIAL_ROWS)]
    for model in evidence.fitted:
        if model.summary.exact_fit or not (found := seasons_in(residuals_of(model, SERIAL_ROWS), times)):
            continue
        shares = listed(f"{season.name} ({share:.0%})" for season, share in found.items())
        names = listed(season.name for season in found)
        terms = [season.term(time) for season in found]
        yield Finding(
            "warn",
            f"the model misses a seasonal pattern: part of the variance of its residuals follows {shares}. "
            "It predicts less well than it could, and a predictor that varies with the season may be "
            f"credited with the season's effect. Add {listed(terms)} to the formula.",
            model.name,
            change=_with_seasons(evidence, model, list(found), time),
            brief=f"The model does not fully allow for {names}, which may confound the estimates.",
        )
