"""Weighted inputs that stand for the whole input distribution, so that an expectation is a sum."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heldout.config.simulation import Input, Rows
from heldout.language.values import Floats
from heldout.lessons.truth.records import Expectation
from heldout.prepare.simulation import Process

# Gauss-Legendre on each panel: exact for the squared error of a polynomial up to degree 9.
PANELS, NODES_A_PANEL = 120, 10
# A normal input lies further out than this with probability 2e-19.
NORMAL_REACH, NORMAL_SHOWN = 9.0, 2.5
MOST_NODES = 20_000
LINE_POINTS = 121
SUMMED, INTEGRATED, SAMPLED = "exact sum", "numerical integration", "Monte Carlo"


@dataclass(frozen=True)
class Population:
    inputs: pd.DataFrame
    weights: Floats
    method: str

    def mean(self, values: Floats) -> float:
        return float(self.weights @ values)

    def expectation(self, values: Floats) -> Expectation:
        """With its standard error where the inputs are a random sample."""
        error = float(np.std(values, ddof=1) / np.sqrt(len(values))) if self.method == SAMPLED else None
        return Expectation(value=self.mean(values), std_error=error)


def _span(one: Input, reach: float) -> tuple[float, float]:
    if one.low is not None and one.high is not None:
        return one.low, one.high
    centre, spread = one.mean or 0.0, one.sd or 1.0
    return centre - reach * spread, centre + reach * spread


def _nodes(one: Input) -> tuple[Any, Floats]:
    if one.values:
        values, weights = np.array(one.values), np.array(one.probabilities or [1.0] * len(one.values))
    else:
        places, weights = np.polynomial.legendre.leggauss(NODES_A_PANEL)
        edges, width = np.linspace(*_span(one, NORMAL_REACH), PANELS, endpoint=False, retstep=True)
        values, weights = (edges[:, None] + width * (places + 1) / 2).ravel(), np.tile(weights, PANELS)
        if one.sd and one.mean is not None:
            weights = weights * np.exp(-(((values - one.mean) / one.sd) ** 2) / 2)
    return values, weights / weights.sum()


def population_of(process: Process, generator: np.random.Generator) -> Population:
    inputs = process.spec.inputs
    nodes = [_nodes(one) for one in inputs.values()]
    sizes = [len(weights) for _, weights in nodes]
    if math.prod(sizes) > MOST_NODES:
        drawn = process.inputs(Rows(size=MOST_NODES), generator)
        return Population(drawn, np.full(MOST_NODES, 1 / MOST_NODES), SAMPLED)
    places = np.unravel_index(np.arange(math.prod(sizes)), sizes)
    values = {name: one[0][place] for name, one, place in zip(inputs, nodes, places, strict=True)}
    weights = np.prod([one[1][place] for one, place in zip(nodes, places, strict=True)], axis=0)
    method = SUMMED if all(one.values for one in inputs.values()) else INTEGRATED
    return Population(process.frame_of(values), weights, method)


def _typical(one: Input) -> float | str:
    if one.values:
        return one.values[int(np.argmax(one.probabilities or [1.0]))]
    return sum(_span(one, 0.0)) / 2


def line_through(process: Process) -> tuple[str | None, pd.DataFrame]:
    """The first continuous input over its range, with the others at their centres; else one typical row."""
    inputs = process.spec.inputs
    along = next((name for name, one in inputs.items() if not one.values), None)
    values: dict[str, Any] = {
        name: [_typical(one)] * (LINE_POINTS if along else 1) for name, one in inputs.items()
    }
    if along:
        values[along] = np.linspace(*_span(inputs[along], NORMAL_SHOWN), LINE_POINTS)
    return along, process.frame_of(values)
