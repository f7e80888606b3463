"""Drawing rows from the process that a `simulate` source describes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from heldout.config.base import as_label
from heldout.config.simulation import SPLIT_COLUMN, TRIALS_COLUMN, Input, Point, Rows, Simulation
from heldout.config.source import Source
from heldout.errors import HeldoutError, located
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.values import Floats
from heldout.readers.raw import RawTable

# numpy cannot draw a count much beyond this, and floats could not hold it.
LARGEST_COUNT = 1e15


@dataclass(frozen=True)
class Noise:
    """How a response scatters about its mean `m`, given the family's one parameter `k`."""

    draw: Callable[[Generator, Floats, float], Any]
    variance: Callable[[Floats, float], Any]
    allows: Callable[[Floats], Any] = np.isfinite
    needs: str = "a finite mean"
    is_symmetric: bool = False


NOISES = {
    "gaussian": Noise(lambda g, m, k: g.normal(m, k), lambda m, k: np.full_like(m, k**2), is_symmetric=True),
    "laplace": Noise(
        lambda g, m, k: g.laplace(m, k), lambda m, k: np.full_like(m, 2 * k**2), is_symmetric=True
    ),
    "lognormal": Noise(
        lambda g, m, k: g.lognormal(np.log(m) - k**2 / 2, k),
        lambda m, k: m**2 * np.expm1(k**2),
        lambda m: m > 0,
        "a mean above 0",
    ),
    "gamma": Noise(
        lambda g, m, k: g.gamma(k, m / k), lambda m, k: m**2 / k, lambda m: m > 0, "a mean above 0"
    ),
    "poisson": Noise(
        lambda g, m, k: g.poisson(m),
        lambda m, k: m,
        lambda m: (m >= 0) & (m < LARGEST_COUNT),
        "a mean from 0 to 1e15",
    ),
    "negative_binomial": Noise(
        lambda g, m, k: g.poisson(g.gamma(1 / k, m * k)),
        lambda m, k: m + k * m**2,
        lambda m: (m >= 0) & (m < LARGEST_COUNT),
        "a mean from 0 to 1e15",
    ),
    # Here `m` is the probability of one success, and `k` the number of trials.
    "binomial": Noise(
        lambda g, m, k: g.binomial(int(k), m),
        lambda m, k: k * m * (1 - m),
        lambda m: (m >= 0) & (m <= 1),
        "a probability from 0 to 1",
    ),
}


def _draw_input(one: Input, generator: Generator, size: int) -> Any:
    if one.values:
        return np.array(one.values)[generator.choice(len(one.values), size, p=one.probabilities or None)]
    if one.low is not None and one.high is not None:
        return generator.uniform(one.low, one.high, size)
    return generator.normal(one.mean or 0.0, one.sd or 1.0, size)


@dataclass(frozen=True)
class Process:
    spec: Simulation

    @property
    def parameter(self) -> float:
        return next(iter(self.spec.noise.values()), self.spec.trials or 1)

    def frame_of(self, values: dict[str, Any]) -> pd.DataFrame:
        """The inputs as typed columns."""
        return pd.DataFrame(
            {
                name: pd.Categorical(values[name], one.values)
                if one.values and isinstance(one.values[0], str)
                else np.asarray(values[name], float)
                for name, one in self.spec.inputs.items()
            }
        )

    def at(self, points: Sequence[Point]) -> pd.DataFrame:
        return self.frame_of({name: [point[name] for point in points] for name in self.spec.inputs})

    def inputs(self, rows: Rows, generator: Generator) -> pd.DataFrame:
        if rows.size is None:
            return self.at(rows.points)
        if rows.evenly_spaced:
            ((name, one),) = self.spec.inputs.items()
            return self.frame_of({name: np.linspace(one.low or 0.0, one.high or 0.0, rows.size)})
        return self.frame_of(
            {name: _draw_input(one, generator, rows.size) for name, one in self.spec.inputs.items()}
        )

    def _evaluate(
        self, text: str, inputs: pd.DataFrame, allows: Callable[[Floats], Any], needs: str
    ) -> Floats:
        with located("source > simulate"):
            values = Evaluator(inputs, check_labels=True).number(parse_expression(text))
            if (invalid := ~allows(values)).any():
                first = int(np.argmax(invalid))
                place = ", ".join(
                    f"{name} = {value if isinstance(value, str) else format(value, '.4g')}"
                    for name, value in inputs.iloc[first].items()
                )
                found = "has no value" if np.isnan(values[first]) else f"is {values[first]:.4g}"
                raise HeldoutError(
                    f"the {self.spec.family} family needs {needs}, but {text} {found} at {place}. "
                    "Change the expression, or the inputs' distributions."
                )
        return values

    def _centre(self, inputs: pd.DataFrame) -> Floats:
        if self.spec.family not in NOISES:
            raise HeldoutError(f"source > simulate: the {self.spec.family} family cannot be simulated.")
        noise = NOISES[self.spec.family]
        return self._evaluate(self.spec.mean or "", inputs, noise.allows, noise.needs)

    def mean(self, inputs: pd.DataFrame) -> Floats:
        return self._centre(inputs) * (self.spec.trials or 1)

    def variance(self, inputs: pd.DataFrame) -> Floats:
        centre = self._centre(inputs)
        return np.asarray(NOISES[self.spec.family].variance(centre, self.parameter))

    def probabilities(self, inputs: pd.DataFrame) -> Floats:
        """A column for each class: those that are named, or else 0 and 1."""
        if not self.spec.classes:
            return np.column_stack([1 - (success := self._centre(inputs)), success])
        shares = np.column_stack(
            [
                self._evaluate(text, inputs, lambda share: share > 0, "a value above 0 for each class")
                for text in self.spec.classes.values()
            ]
        )
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def responses(self, inputs: pd.DataFrame, generator: Generator) -> Any:
        if not self.spec.classes:
            centre = self._centre(inputs)
            return NOISES[self.spec.family].draw(generator, centre, self.parameter)
        below = self.probabilities(inputs).cumsum(axis=1)[:, :-1]
        return np.array(list(self.spec.classes))[(below <= generator.random((len(inputs), 1))).sum(axis=1)]

    def with_responses(self, inputs: pd.DataFrame, responses: Any) -> pd.DataFrame:
        if self.spec.classes:
            responses = pd.Categorical([as_label(one) for one in responses], list(self.spec.classes))
        trials = {TRIALS_COLUMN: self.spec.trials} if self.spec.trials else {}
        return inputs.assign(**trials, **{self.spec.response: responses})

    def draw(self, rows: Rows, generator: Generator) -> pd.DataFrame:
        inputs = self.inputs(rows, generator)
        given = [point[self.spec.response] for point in rows.points]
        return self.with_responses(inputs, given or self.responses(inputs, generator))


def simulated_table(source: Source) -> RawTable:
    assert source.simulate, "only a simulate source is drawn"
    spec, parts = source.simulate, []
    # A stream for each part, so that more test rows leave the training rows as they were.
    for stream, (name, rows) in enumerate({"train": spec.train, "test": spec.test}.items()):
        drawn = Process(spec).draw(rows, np.random.default_rng([spec.seed, stream]))
        parts.append(drawn.assign(**{SPLIT_COLUMN: name}))
    return RawTable(pd.concat(parts, ignore_index=True).astype({SPLIT_COLUMN: "category"}))
