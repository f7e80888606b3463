"""How often 95% confidence intervals hold the true coefficient, on simulated tables of harder kinds."""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from heldout.config.dataset import Dataset
from heldout.config.settings import Settings
from heldout.estimators.fitting import fit_model
from heldout.estimators.task import Detail, Task
from heldout.inference.coefficients import coefficient_table
from heldout.prepare.clean import clean
from heldout.readers.raw import RawTable

TABLES = 2000
PROCESSES = 2
COVERAGE = (0.93, 0.97)
# This is the coefficient of x and of z in every kind of table.
EFFECT = 0.5


def missing_at_random(generator: Generator) -> pd.DataFrame:
    """About 30% of x is missing, mostly where y is high, and 20% of the binary z, mostly where w is."""
    w, own, noise = generator.normal(size=(3, 400))
    z = (generator.random(len(w)) < expit(w)).astype(float)
    x = 0.5 * z + 0.3 * w + own
    y = EFFECT * (x + z + w) + noise
    x[generator.random(len(x)) < expit(y - 1.5)] = np.nan
    z[generator.random(len(x)) < expit(w - 1.6)] = np.nan
    return pd.DataFrame({"x": x, "z": z, "w": w, "y": y})


def stratified_clusters(generator: Generator) -> pd.DataFrame:
    """Within 100 clusters in 10 strata, a row is more likely to be sampled where its noise is high."""
    cluster = np.repeat(np.arange(100), 30)
    x, noise = 0.5 * generator.normal(size=(2, 100))[:, cluster] + generator.normal(size=(2, len(cluster)))
    z = generator.normal(size=len(cluster))
    chance = (0.25 + 0.03 * (cluster // 10)) * np.where(noise * x > 0, 1, 0.5)
    rows = {"x": x, "z": z, "y": EFFECT * (x + z) + noise, "weight": 1 / chance}
    table = pd.DataFrame(rows | {"stratum": cluster // 10, "cluster": cluster % 10})
    return table[generator.random(len(table)) < chance].reset_index(drop=True)


def censored_times(generator: Generator) -> pd.DataFrame:
    """About 40% of the times are censored, and many are tied."""
    x = generator.normal(size=300)
    z = generator.integers(0, 2, len(x))
    until = 100 * generator.exponential(np.exp(-EFFECT * (x + z))) ** 0.7
    censoring = generator.uniform(0, 180, len(x))
    return pd.DataFrame(
        {"x": x, "z": z, "y": np.ceil(np.minimum(until, censoring)), "event": 1 * (until < censoring)}
    )


def grouped_binary_rows(generator: Generator) -> pd.DataFrame:
    """There are 60 groups of 12 rows, and z is given to whole groups."""
    group = np.repeat(np.arange(60), 12)
    x = generator.normal(size=len(group))
    chance = expit(EFFECT * (x + group % 2) + generator.normal(size=60)[group] - 0.5)
    return pd.DataFrame({"x": x, "z": group % 2, "group": group, "y": generator.binomial(1, chance)})


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Generator], pd.DataFrame]
    model: dict[str, Any]
    dataset: dict[str, Any]


KINDS = {
    "missing at random": Kind(missing_at_random, {"formula": "y ~ x + z + w"}, {"impute": {"draws": 20}}),
    "stratified cluster sample": Kind(
        stratified_clusters,
        {"formula": "y ~ x + z"},
        {"survey": {"weights": "weight", "strata": "stratum", "clusters": "cluster"}},
    ),
    "censored times": Kind(censored_times, {"formula": "Surv(y, event) ~ x + z", "family": "cox"}, {}),
    "grouped binary rows": Kind(
        grouped_binary_rows, {"formula": "y ~ x + z + (1 | group)", "family": "binomial"}, {}
    ),
}


def covers(name: str, number: int) -> list[bool]:
    """Returns whether the intervals of x and of z hold the truth. One that is missing does not."""
    kind = KINDS[name]
    frame = kind.draw(np.random.default_rng([list(KINDS).index(name), number]))
    keys = {"source": {"path": "simulated.csv"}, "split": {"by": "none"}, "models": {"m": kind.model}}
    spec = Dataset.model_validate(keys | kind.dataset)
    table, record, _, _ = clean(RawTable(frame), spec, "the simulated table")
    fit = fit_model(
        Task.of(spec, spec.all_models["m"], record, Settings(blockwise_above=0)), table, Detail.ERRORS
    )
    rows = coefficient_table(fit, table, []).set_index("term").loc[["x", "z"]]
    return list((rows.low <= EFFECT) & (rows.high >= EFFECT))


if __name__ == "__main__":
    print(f"\nCoverage of 95% confidence intervals, on {TABLES:,} simulated tables of each kind")
    missed = []
    with ProcessPoolExecutor(PROCESSES) as pool:
        for name in KINDS:
            x, z = np.mean(list(pool.map(covers, [name] * TABLES, range(TABLES), chunksize=20)), axis=0)
            print(f"  {name:<28}x {x:.1%}   z {z:.1%}", flush=True)
            if min(x, z) < COVERAGE[0] or max(x, z) > COVERAGE[1]:
                missed.append(name)
    if missed:
        sys.exit(f"  missed: {', '.join(missed)}")
