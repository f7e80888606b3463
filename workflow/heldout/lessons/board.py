"""The blackboard's line, worked out again in each of the ways that the lessons compare."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize

from heldout.config.simulation import Rows
from heldout.language.values import Floats
from heldout.lessons.sections.shared import truth_of
from heldout.lessons.truth.records import Truth
from heldout.prepare.simulation import Process
from heldout.report.results import DatasetResults
from heldout.store.results import ModelFiles

MOST_ROWS = 2000
UNDERFLOW_SIZES = (10, 100, 1000, 10_000)


def log_densities(residuals: Floats, sigma: float) -> Floats:
    return np.asarray(-np.log(2 * np.pi * sigma**2) / 2 - residuals**2 / (2 * sigma**2))


@dataclass(frozen=True)
class Board:
    results: DatasetResults
    model: ModelFiles
    truth: Truth

    def _column(self, name: str, is_test: bool) -> Floats:
        sample = self.results.sample
        return np.asarray(sample.frame[name][sample.is_test == is_test], float)

    @property
    def input(self) -> str:
        return str(self.model.summary.predictors[0])

    @cached_property
    def x(self) -> Floats:
        return self._column(self.input, False)

    @cached_property
    def y(self) -> Floats:
        return self._column(self.results.response, False)

    @cached_property
    def theta(self) -> Floats:
        """Returns the intercept and the slope, as the pipeline fitted them."""
        return np.asarray(self.model.table("coefficients").estimate, float)

    @property
    def variance(self) -> float:
        return self.model.summary.dispersion_ml or 0.0

    @property
    def reach(self) -> Floats:
        """Returns how far from its best value each parameter is shown: well up the sides of the bowl."""
        slope = 1.5 * float(np.std(self.y) / np.std(self.x))
        return np.array([slope * float(np.sqrt(np.mean(self.x**2))), slope])

    def loss(self, intercept: Any, slope: Any) -> Any:
        """Returns the training mean squared error. Either parameter may be a grid of values."""
        squares = ((y - intercept - slope * x) ** 2 for x, y in zip(self.x, self.y, strict=True))
        return sum(squares) / len(self.x)

    def test_rows(self) -> list[dict[str, float]]:
        x, y = (self._column(name, True) for name in (self.input, self.results.response))
        fitted = self.theta[0] + self.theta[1] * x
        return [{"x": a, "y": b, "fitted": c} for a, b, c in zip(x, y, fitted, strict=True)]

    def normal_equations(self) -> tuple[Floats, Floats]:
        design = np.column_stack([np.ones_like(self.x), self.x])
        return design.T @ design, design.T @ self.y

    def solutions(self) -> dict[str, Floats]:
        centred = self.x - self.x.mean()
        slope = centred @ (self.y - self.y.mean()) / (centred @ centred)
        searched = optimize.minimize(
            lambda theta: self.loss(*theta), [0.0, 0.0], method="BFGS", jac="3-point"
        )
        return {
            "The closed form": np.array([self.y.mean() - slope * self.x.mean(), slope]),
            "The normal equations": np.asarray(np.linalg.solve(*self.normal_equations()), float),
            f"heldout's fit, by {self.model.summary.estimator}": self.theta,
            "A numerical search, starting from 0 and 0": searched.x,
        }

    def most_likely(self) -> dict[str, float]:
        """Maximises the likelihood by a search over θ₀, θ₁ and log σ that knows nothing of least squares."""

        def cost(point: Floats) -> float:
            return -float(log_densities(self.y - point[0] - point[1] * self.x, np.exp(point[2])).mean())

        found = optimize.minimize(
            cost, [0.0, 0.0, np.log(np.std(self.y))], method="BFGS", jac="3-point", tol=1e-9
        )
        return {
            "intercept": found.x[0],
            "slope": found.x[1],
            "variance": np.exp(2 * found.x[2]),
            "log_likelihood": -found.fun * len(self.x),
        }

    def underflow(self) -> dict[str, Any]:
        """Returns the fitted line's likelihood on more and more fresh rows, as a product and as a sum."""
        process = Process(self.truth.process)
        rows = process.draw(Rows(size=UNDERFLOW_SIZES[-1]), np.random.default_rng([process.spec.seed, 3]))
        residuals = rows[self.results.response] - self.theta[0] - self.theta[1] * rows[self.input]
        logs = log_densities(residuals.to_numpy(), self.variance**0.5)
        with np.errstate(all="ignore"):
            products = np.cumprod(np.exp(logs))
        lost = np.flatnonzero((products == 0) | np.isinf(products))
        return {
            "rows": [(size, products[size - 1], logs[:size].sum()) for size in UNDERFLOW_SIZES],
            "lost_at": int(lost[0]) + 1 if len(lost) else None,
            "lost_as": products[lost[0]] if len(lost) else None,
            "smallest": np.finfo(float).smallest_subnormal,
        }

    def for_sliders(self) -> dict[str, Any]:
        sigma = self.variance**0.5
        best = {"intercept": self.theta[0], "slope": self.theta[1], "sigma": sigma}
        ranges = {
            name: [best[name] - reach, best[name] + reach]
            for name, reach in zip(("intercept", "slope"), self.reach, strict=True)
        }
        spread = float(np.std(self.y))
        return {
            "x": self.x.tolist(),
            "y": self.y.tolist(),
            "names": [self.input, self.results.response],
            "best": best,
            "start": {
                "intercept": self.theta[0] + self.reach[0] / 4,
                "slope": self.theta[1] - self.reach[1] / 3,
                "sigma": max(sigma, spread / 2),
            },
            "ranges": ranges | {"sigma": [sigma / 4, 1.5 * spread]},
        }


def board_of(results: DatasetResults | None) -> Board | None:
    """Returns None unless the dataset file fits a plain least-squares line to a small, known process."""
    truth = truth_of(results) if results else None
    if not results or not truth or truth.unavailable or results.overview.pairs.sampled:
        return None
    for model in (model for model in results.featured if model.is_fitted):
        summary = model.summary
        is_plain = summary.meaning.loss == "squared" and not (summary.is_penalised or summary.roles)
        is_line = list(model.table("coefficients").term) == ["Intercept", *truth.process.inputs]
        if is_plain and is_line and summary.rank == summary.columns == 2 and not summary.exact_fit:
            return Board(results, model, truth) if summary.n <= MOST_ROWS else None
    return None
