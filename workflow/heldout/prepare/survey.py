"""The design of a survey sample. It is read from every row, so that the kept rows are a domain of it."""

import numpy as np
import pandas as pd

from heldout.config.sample import Survey
from heldout.config.usage import require_columns
from heldout.errors import HeldoutError
from heldout.language.english import listed
from heldout.language.syntax import quote
from heldout.language.values import Mask, as_labels, as_numbers, label_of
from heldout.store.clean import Stratum
from heldout.store.tables import Table


def stratum_labels(survey: Survey, frame: pd.DataFrame) -> pd.Series:
    return as_labels(frame[survey.strata]) if survey.strata else pd.Series("", frame.index, "category")


def _sampled_clusters(survey: Survey, frame: pd.DataFrame) -> pd.Series:
    """Returns, for each row, the number of clusters that were sampled in its stratum."""
    clusters = frame[survey.clusters] if survey.clusters else frame.index.to_series()
    return clusters.groupby(stratum_labels(survey, frame), observed=True).transform("nunique")


def with_design_columns(survey: Survey, frame: pd.DataFrame) -> pd.DataFrame:
    """Adds the clusters within their strata, and any weights that were not given."""
    require_columns(survey.named_columns, frame.columns)
    added = {}
    if survey.clusters and survey.strata:
        strata, clusters = (as_labels(frame[name]).astype("str") for name in (survey.strata, survey.clusters))
        added[survey.cluster_column] = (strata + ": " + clusters).astype("category")
    if not survey.weights:
        sampled = _sampled_clusters(survey, frame)
        population = as_numbers(frame[survey.population], survey.population) if survey.population else sampled
        added[survey.weight_column] = population / sampled
    return frame.assign(**{str(name): column for name, column in added.items()})


def _refuse_unusable(survey: Survey, table: Table, kept: Mask) -> None:
    for name in survey.named_columns:
        is_missing = table.frame[name].isna().to_numpy() & kept
        if is_missing.any():
            zero = " A weight of 0 also keeps a row out of the estimates." if name == survey.weights else ""
            raise HeldoutError(
                f'column "{name}" has no value ({table.locate(is_missing)}), and the design needs one in '
                f"every row. Fill it in, or exclude those rows where is_missing({quote(name)}).{zero}"
            )
    weights = as_numbers(table.frame[survey.weight_column], survey.weight_column)
    if (is_negative := (weights < 0) & kept).any():
        raise HeldoutError(
            f'a sampling weight cannot be negative, but column "{survey.weight_column}" holds '
            f"{label_of(weights[is_negative][0])} ({table.locate(is_negative)}). Correct those rows, exclude "
            "them or, if that is a code for no weight, make it 0 under derive."
        )


def strata_of(survey: Survey, table: Table, kept: Mask) -> dict[str, Stratum]:
    """Checks the design of the `kept` rows, and returns their strata."""
    _refuse_unusable(survey, table, kept)
    frame = table.frame
    sampled = _sampled_clusters(survey, frame).to_numpy(float)
    population = np.full(len(frame), np.inf)
    labels = stratum_labels(survey, frame)
    unit = "cluster" if survey.clusters else "row"
    if survey.population:
        population = as_numbers(frame[survey.population], survey.population)
        first = pd.Series(population).where(kept).groupby(labels, observed=True).transform("first").to_numpy()
        if (is_wrong := ((population != first) | (population < sampled)) & kept).any():
            raise HeldoutError(
                f"population is the number of {unit}s in a stratum's population, so it is the same "
                f"throughout a stratum, and no less than the {sampled[is_wrong][0]:,.0f} that were sampled. "
                f'But column "{survey.population}" holds {label_of(population[is_wrong][0])} '
                f"({table.locate(is_wrong)})."
            )
    if (is_lonely := (sampled == 1) & (population > 1) & kept).any():
        names = listed(f'"{label}"' for label in labels[is_lonely].unique())
        where = f'the stratum {names} of "{survey.strata}"' if survey.strata else "the sample"
        raise HeldoutError(
            f"{where} has only one {unit} ({table.locate(is_lonely)}), from which no variance can be "
            "estimated. Merge it with a similar stratum, by levels under columns; give it a population of 1, "
            "if it was certain to be sampled; or leave out strata, which gives somewhat wider intervals."
        )
    places = np.flatnonzero(kept)[~labels[kept].duplicated().to_numpy()]
    return {
        labels.iloc[place]: Stratum(clusters=int(sampled[place]), fraction=sampled[place] / population[place])
        for place in places
    }
