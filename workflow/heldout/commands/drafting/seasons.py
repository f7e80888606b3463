"""The seasonal terms of a series."""

import numpy as np
import pandas as pd

from heldout.audit.seasons import seasons_in
from heldout.commands.drafting.draft import Draft
from heldout.config.split import Split
from heldout.language.english import listed
from heldout.language.values import as_numbers, kind_of
from heldout.prepare.splitting import in_test_period


def seasonal_terms(draft: Draft, frame: pd.DataFrame, response: str, predictors: list[str]) -> list[str]:
    """Returns a term for each season that the response follows in the training rows, apart from its trend."""
    split = Split.model_validate(draft.keys["split"])
    time = split.column if split.by == "time" else draft.keys.get("time")
    if not time or kind_of(frame[time]) != "time" or kind_of(frame[response]) != "number":
        return []
    rows = frame[frame[time].notna() & np.isfinite(frame[response])]
    if split.by == "time":
        rows = rows[~in_test_period(split, rows[time], np.ones(len(rows), bool))]
    elif split.by != "none":
        return []  # The test rows are not known yet, and must not help to choose the model.
    days = as_numbers(rows[time], time)
    values = rows[response].to_numpy(float)
    trend = np.column_stack([np.ones(len(days)), days - days.mean()])
    found = seasons_in(values - trend @ np.linalg.lstsq(trend, values)[0], rows[time])
    # A season that has a column of its own is among the predictors already.
    seasons = [
        season
        for season in found
        if not any(season.determines(rows[name], rows[time]) for name in predictors)
    ]
    terms = [season.term(time) for season in seasons]
    if seasons:
        draft.reasons["models"].append(
            f'"{response}" is seasonal: it follows {listed(season.name for season in seasons)}. '
            f"The formula allows for that with {listed(terms)}."
        )
    return terms
