"""How the rows were sampled, and how their missing values are imputed."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from heldout.config.base import Label, Section


def cluster_column(clusters: object, strata: object) -> str:
    """Clusters may be numbered afresh in each stratum, so the clean table gains a column of both."""
    return f"{clusters} within {strata}" if strata else str(clusters)


class Survey(Section):
    weights: Label | None = None
    """The number of members of the population that each row stands for."""
    strata: Label | None = None
    clusters: Label | None = None
    """The primary sampling units."""
    population: Label | None = None
    """The number of clusters in the stratum's population, or of rows where there are no clusters."""

    @model_validator(mode="after")
    def _names_a_column(self) -> Self:
        if not self.named_columns:
            raise ValueError("give one or more of: weights, strata, clusters, population")
        return self

    @property
    def named_columns(self) -> list[str]:
        return list(filter(None, [self.weights, self.strata, self.clusters, self.population]))

    @property
    def weight_column(self) -> str:
        return self.weights or "sampling weight"

    @property
    def cluster_column(self) -> str | None:
        return cluster_column(self.clusters, self.strata) if self.clusters else None

    @property
    def design_columns(self) -> list[str]:
        """The columns of the clean table that a fit reads."""
        return list(filter(None, [self.weight_column, self.strata, self.cluster_column]))


class Impute(Section):
    draws: Annotated[int, Field(ge=2, le=1000)] = 40
    """The number of completed tables."""
    seed: Annotated[int, Field(ge=0)] = 0
