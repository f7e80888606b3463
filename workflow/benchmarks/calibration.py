"""How often the conclusions are wrong on simulated tables, each run through `heldout add` and the audit."""

import contextlib
import io
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator

from heldout.commands.add import add
from heldout.config.load import Catalogue
from heldout.config.settings import Settings
from heldout.jobs.assess import assess
from heldout.jobs.fit import fit
from heldout.jobs.prepare import prepare
from heldout.report.doubts import warnings_on
from heldout.report.results import DatasetResults
from heldout.scoring.verdicts import BETTER
from heldout.store.audit import Aspect, Software

TABLES, PROCESSES = 200, 2
# Of x and of z, in standard deviations of the noise, or for counts on the log scale.
EFFECT = 0.5
MOST_FALSE_CLAIMS, MOST_WARNED, COVERAGE = 0.07, 0.10, (0.87, 0.93)


def independent(generator: Generator, effect: float) -> pd.DataFrame:
    x, z, noise = generator.normal(size=(3, generator.integers(60, 600)))
    return pd.DataFrame({"x": x, "z": z, "y": effect * (x + z) + noise})


def grouped(generator: Generator, effect: float) -> pd.DataFrame:
    """A trial: x is given to whole units. The name of their column tells nothing."""
    count, correlation = generator.integers(20, 100), generator.uniform(0.2, 0.7)
    unit = np.repeat(np.arange(count), generator.integers(3, 9, count))
    x, z = generator.permutation(np.arange(count) % 2)[unit], generator.normal(size=len(unit))
    noise = np.sqrt(correlation) * generator.normal(size=count)[unit]
    noise += np.sqrt(1 - correlation) * generator.normal(size=len(unit))
    return pd.DataFrame({"k": 101 + unit, "x": x, "z": z, "y": effect * (2 * x + z) + noise})


def panel(generator: Generator, effect: float) -> pd.DataFrame:
    """Both x and the noise have a level for each unit, and carry over from month to month."""
    count, months = generator.integers(20, 60), generator.integers(8, 25)
    series = generator.normal(size=(2, count, months))
    for month in range(1, months):
        series[:, :, month] = 0.6 * series[:, :, month - 1] + 0.8 * series[:, :, month]
    x, noise = (0.8 * series + 0.6 * generator.normal(size=(2, count, 1))).reshape(2, -1)
    z = generator.normal(size=len(x))
    keys = {
        "k": np.repeat([f"k{index}" for index in range(count)], months),
        "month": np.tile(pd.date_range("2020-01-01", periods=months, freq="MS"), count),
    }
    return pd.DataFrame({**keys, "x": x, "z": z, "y": effect * (x + z) + noise})


def tallied(generator: Generator, effect: float) -> pd.DataFrame:
    """A score in whole points, with a line for each combination that occurs."""
    rows = generator.integers(300, 1500)
    x, z = generator.integers(0, 2, rows), generator.integers(0, 3, rows)
    y = np.round(50 + 6 * (effect * (x + z) + generator.normal(size=rows)))
    return pd.DataFrame({"x": x, "z": z, "y": y}).groupby(["x", "z", "y"]).size().reset_index(name="n")


def overdispersed(generator: Generator, effect: float) -> pd.DataFrame:
    x, z = generator.normal(size=(2, generator.integers(60, 600)))
    shape = 1 / generator.uniform(0.3, 1)
    mean = 4 * np.exp(effect * (x + z)) * generator.gamma(shape, 1 / shape, len(x))
    return pd.DataFrame({"x": x, "z": z, "y": generator.poisson(mean)})


KINDS: dict[str, Callable[[Generator, float], pd.DataFrame]] = {
    one.__name__: one for one in (independent, grouped, panel, tallied, overdispersed)
}


@dataclass(frozen=True)
class Outcome:
    kind: str
    has_effect: bool
    claims_an_effect: bool
    """With no warning that bears on the claim."""
    coverage: float
    warnings: list[str]


def _is_doubted(results: DatasetResults, model: str, *aspects: Aspect) -> bool:
    return bool(warnings_on(results, model, *aspects))


def _claims_an_effect(results: DatasetResults) -> bool:
    """By the interval of x in the full model, or by the verdict that the best model beats its baseline."""
    p_values = results.models["full"].table("coefficients").set_index("term").p_value
    if p_values.get("x", 1.0) < 0.05 and not _is_doubted(results, "full", "coefficients", "intervals"):
        return True
    verdict = results.comparison(results.best or "", "baseline")
    return bool(
        verdict and verdict.verdict == BETTER and not _is_doubted(results, str(results.best), "scores")
    )


def run_table(kind: str, has_effect: bool, number: int) -> Outcome:
    generator = np.random.default_rng([list(KINDS).index(kind), has_effect, number])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        KINDS[kind](generator, EFFECT * has_effect).to_csv("simulated.csv", index=False, float_format="%.4g")
        with contextlib.redirect_stdout(io.StringIO()):
            add("simulated.csv", "y", name=None, family=None, saved_as={}, columns=[])
        dataset, settings = Catalogue()["simulated"], Settings()
        prepare(dataset, settings, digest="")
        for group in dataset.spec.fit_groups:
            fit(dataset, group, settings, digest="")
        assess(dataset, settings, [], Software(code={}, libraries={}), digest="")
        results = DatasetResults("simulated")
        return Outcome(
            kind=kind,
            has_effect=has_effect,
            claims_an_effect=_claims_an_effect(results),
            coverage=results.score("full", results.held_out, "coverage_90").value,
            warnings=sorted({one.check for one in results.audit.findings if one.is_raised}),
        )


def study(tables: int, processes: int = 1, first: int = 0) -> list[Outcome]:
    """That many tables of each kind with an effect, and as many without."""
    cases = list(zip(*product(KINDS, (False, True), range(first, first + tables)), strict=True))
    if processes == 1:
        return list(map(run_table, *cases))
    with ProcessPoolExecutor(processes) as pool:
        return list(pool.map(run_table, *cases, chunksize=10))


@dataclass(frozen=True)
class Rates:
    false_claims: float
    found: float
    coverage: float
    warned: float

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> "Rates":
        return cls(
            false_claims=float(np.mean([one.claims_an_effect for one in outcomes if not one.has_effect])),
            found=float(np.mean([one.claims_an_effect for one in outcomes if one.has_effect])),
            coverage=float(np.mean([one.coverage for one in outcomes])),
            warned=float(np.mean([bool(one.warnings) for one in outcomes if one.has_effect])),
        )


def report(outcomes: list[Outcome]) -> list[str]:
    """Prints the table, and gives the targets that were missed."""
    missed = []
    print(f"\nCalibration, on {len(outcomes):,} simulated tables")
    print(f"  {'':<15}{'false claims':>14}{'effects found':>15}{'90% coverage':>14}{'warned':>8}")
    for kind in (*KINDS, "all"):
        own = [one for one in outcomes if kind in (one.kind, "all")]
        rates = Rates.of(own)
        warnings = Counter(check for one in own if one.has_effect for check in one.warnings)
        print(
            "  "
            f"{kind:<15}{rates.false_claims:>14.1%}{rates.found:>15.1%}{rates.coverage:>14.1%}{rates.warned:>8.1%}"
            f"   {', '.join(f'{check} {count}' for check, count in warnings.most_common())}"
        )
        if rates.coverage < COVERAGE[0] or (
            rates.coverage > COVERAGE[1] and kind not in ("overdispersed", "all")
        ):
            missed.append(f"the coverage of {kind} rows")
    overall = Rates.of(outcomes)
    if overall.false_claims > MOST_FALSE_CLAIMS:
        missed.append("false claims")
    if overall.warned > MOST_WARNED:
        missed.append("warnings")
    return missed


if __name__ == "__main__":
    if missed := report(study(TABLES, PROCESSES)):
        sys.exit(f"  missed: {', '.join(missed)}")
