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
        """Returns the mean, with its standard error where the inputs are a random sample."""
        error = float(np.std(values, ddof=1) / np.sqrt(len(values))) if self.method == SAMPLED else None
        return Expectation(value=self.mean(values), std_error=error)


def _span(variable: Input, reach: float) -> tuple[float, float]:
    if variable.low is not None and variable.high is not None:
        return variable.low, variable.high
    centre, spread = variable.mean or 0.0, variable.sd or 1.0
    return centre - reach * spread, centre + reach * spread


def _nodes(variable: Input) -> tuple[Any, Floats]:
    if variable.values:
        values = np.array(variable.values)
        weights = np.array(variable.probabilities or [1.0] * len(values))
    else:
        places, weights = np.polynomial.legendre.leggauss(NODES_A_PANEL)
        edges, width = np.linspace(*_span(variable, NORMAL_REACH), PANELS, endpoint=False, retstep=True)
        values, weights = (edges[:, None] + width * (places + 1) / 2).ravel(), np.tile(weights, PANELS)
        if variable.sd and variable.mean is not None:
            weights = weights * np.exp(-(((values - variable.mean) / variable.sd) ** 2) / 2)
    return values, weights / weights.sum()


def population_of(process: Process, generator: np.random.Generator) -> Population:
    inputs = process.spec.inputs
    nodes = [_nodes(variable) for variable in inputs.values()]
    sizes = [len(weights) for _, weights in nodes]
    if math.prod(sizes) > MOST_NODES:
        drawn = process.inputs(Rows(size=MOST_NODES), generator)
        return Population(drawn, np.full(MOST_NODES, 1 / MOST_NODES), SAMPLED)
    places = np.unravel_index(np.arange(math.prod(sizes)), sizes)
    values = {name: node[0][place] for name, node, place in zip(inputs, nodes, places, strict=True)}
    weights = np.prod([node[1][place] for node, place in zip(nodes, places, strict=True)], axis=0)
    method = SUMMED if all(variable.values for variable in inputs.values()) else INTEGRATED
    return Population(process.frame_of(values), weights, method)


def _typical(variable: Input) -> float | str:
    if variable.values:
        return variable.values[int(np.argmax(variable.probabilities or [1.0]))]
    return sum(_span(variable, 0.0)) / 2


def line_through(process: Process) -> tuple[str | None, pd.DataFrame]:
    """The first continuous input over its range, with the others at their centres; else one typical row."""
    inputs = process.spec.inputs
    along = next((name for name, variable in inputs.items() if not variable.values), None)
    values: dict[str, Any] = {
        name: [_typical(variable)] * (LINE_POINTS if along else 1) for name, variable in inputs.items()
    }
    if along:
        values[along] = np.linspace(*_span(inputs[along], NORMAL_SHOWN), LINE_POINTS)
    return along, process.frame_of(values)
