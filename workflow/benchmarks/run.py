"""Times heldout and its peers in turn, on the same data and cores: run.py MIRROR [BENCHMARK ...]."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import contenders
import numpy as np

import inputs

CORES = 2
RELEASE = "6107d8c"
MILLION = 1_000_000
SOFTMAX_OPTIMUM, SOFTMAX_TOLERANCE = 0.2705331, 1e-6
# Solver, tolerance and precision: scikit-learn's fastest settings that come within the tolerance.
SKLEARN_SETTINGS = (("newton-cg", "3e-5", "float32"),)
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", str(CORES)]
WORKFLOW = [*SNAKEMAKE, "-s", str(inputs.ROOT / "Snakefile")]
LIBRARIES = "pandas, pyarrow.parquet, statsmodels.genmod.generalized_linear_model, matplotlib.figure"
ONLY_IMPORTS = f"rule imports:\n    shell: \"{sys.executable} -c 'import os, {LIBRARIES}; os._exit(0)'\"\n"


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    answer: Any = None


def execute(command: list[str], folder: Path, **environment: str) -> Measured:
    """The peak is that of the largest single process. GNU time starts it, so none of ours is inherited."""
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        timed = ["time", "-f", "%M", "-o", peak.name, *command]
        done = subprocess.run(timed, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-3000:]}")
        return Measured(time.perf_counter() - start, int(peak.read()) * 1024 / 1e9, done.stdout + done.stderr)


def contend(folder: Path, name: str, *arguments: str, python: str = sys.executable) -> Measured:
    # heldout runs its own threads over single-threaded BLAS, as its jobs do.
    blas = "1" if name.endswith("heldout") else str(CORES)
    threads = {"OPENBLAS_NUM_THREADS": blas, "OMP_NUM_THREADS": str(CORES), "HELDOUT_THREADS": str(CORES)}
    run = execute([python, contenders.__file__, name, *arguments], folder, **threads)
    result = json.loads(next(line for line in run.answer.splitlines() if line.startswith('{"seconds"')))
    return Measured(result["seconds"], run.gigabytes, result["answer"])


def in_turn(title: str, runs: dict[str, Any], repeats: int) -> dict[str, Measured]:
    """Prints the medians, and each one's ratio to the first."""
    rounds = [{name: run() for name, run in runs.items()} for _ in range(repeats)]
    medians = {
        name: Measured(
            *(
                statistics.median(getattr(one[name], key) for one in rounds)
                for key in ("seconds", "gigabytes")
            ),
            rounds[0][name].answer,
        )
        for name in runs
    }
    first = next(iter(medians.values()))
    print(f"\n{title} (median of {repeats})")
    for name, one in medians.items():
        ratios = (
            f"   {one.seconds / first.seconds:6.2f} × time {one.gigabytes / first.gigabytes:6.2f} × memory"
        )
        print(
            f"  {name:<38}{one.seconds:8.2f} s {one.gigabytes:6.2f} GB{'' if one is first else ratios}",
            flush=True,
        )
    return medians


def require_agreement(results: dict[str, Measured], tolerance: float) -> None:
    if len(results) == 1:
        print("  no peer is installed, so the answer was not checked")
        return
    ours = np.array(results["heldout"].answer)
    worst = max(float(np.abs(np.array(one.answer) / ours - 1).max()) for one in results.values())
    if not worst <= tolerance:
        sys.exit(f"  the answers differ by {worst:.1e}, more than {tolerance:.0e}")
    print(f"  the answers agree to {worst:.0e}")


def prepare(folder: Path, dataset: str) -> None:
    execute([*WORKFLOW, f"data/clean/{dataset}.parquet"], folder)


def both_workflows(parent: Path) -> dict[str, list[str]]:
    """Returns the commands that run the latest release, from a copy of it, and this clone."""
    folder = parent / "release"
    folder.mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=inputs.ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "workflow"], check=True)
    return {RELEASE: [*SNAKEMAKE, "-s", str(folder / "Snakefile")], "heldout": WORKFLOW}


def from_nothing(folder: Path, command: list[str]) -> Measured:
    for made in ("results", "data", ".snakemake", ".heldout"):
        shutil.rmtree(folder / made, ignore_errors=True)
    return execute(command, folder)


def poisson(folder: Path, mirror: Path, repeats: int, rows: int = MILLION) -> None:
    inputs.resampled_bikes(folder, mirror, rows)
    prepare(folder, "all_rows")
    # On ten million rows statsmodels would need about 48 GB.
    names = ["heldout", "glum", *(["statsmodels"] if rows <= MILLION else [])]
    runs = {name: partial(contend, folder, f"poisson_{name}", "all_rows") for name in names}
    require_agreement(in_turn(f"Poisson with standard errors, {rows:,} rows", runs, repeats), 1e-4)


def scaling(folder: Path, mirror: Path, repeats: int) -> None:
    workflows = both_workflows(folder)
    for rows in (MILLION, 10 * MILLION):
        inputs.resampled_bikes(folder / "work", mirror, rows)
        runs = {
            name: partial(from_nothing, folder / "work", [*workflow, "results/split/report.html"])
            for name, workflow in workflows.items()
        }
        in_turn(f"{rows:,} rows, from CSV to report", runs, repeats)


def softmax(folder: Path, _mirror: Path, repeats: int) -> None:
    inputs.ridge_datasets(folder)
    prepare(folder, "softmax")
    runs = {"heldout": partial(contend, folder, "softmax_heldout", "softmax")}
    runs |= {
        f"scikit-learn {' '.join(one)}": partial(contend, folder, "softmax_sklearn", "softmax", *one)
        for one in SKLEARN_SETTINGS
    }
    results = in_turn("Ridge softmax on MNIST", runs, repeats)
    os.chdir(folder)
    for name, one in results.items():
        objective = contenders.softmax_objective("softmax", one.answer)
        print(f"  {name} reaches {objective:.8f}")
        if not abs(objective - SOFTMAX_OPTIMUM) <= SOFTMAX_TOLERANCE:
            sys.exit(f"  that is not within {SOFTMAX_TOLERANCE} of {SOFTMAX_OPTIMUM}")


def spam(folder: Path, _mirror: Path, repeats: int) -> None:
    inputs.ridge_datasets(folder)
    prepare(folder, "spam")
    runs = {
        name: partial(contend, folder, f"spam_{key}", "spam")
        for name, key in (("heldout", "heldout"), ("scikit-learn", "sklearn"))
    }
    require_agreement(in_turn("Enron, from messages to a ridge model", runs, repeats), 1e-3)


def after_an_edit(folder: Path, workflow: list[str]) -> Measured:
    file = folder / "config" / "datasets" / "small.yaml"
    old, new = (
        inputs.SMALL_FORMULAS if inputs.SMALL_FORMULAS[0] in file.read_text() else inputs.SMALL_FORMULAS[::-1]
    )
    file.write_text(file.read_text().replace(old, new))
    return execute(workflow, folder)


def small(folder: Path, mirror: Path, repeats: int) -> None:
    workflows = both_workflows(folder)
    for name in workflows:
        inputs.small_table(folder / name, mirror)
    (folder / "Snakefile").write_text(ONLY_IMPORTS)
    for title, run in (("from nothing", from_nothing), ("after one model's edit", after_an_edit)):
        runs = {name: partial(run, folder / name, workflow) for name, workflow in workflows.items()}
        runs["one job that only imports"] = partial(execute, SNAKEMAKE, folder)
        in_turn(f"200 rows and two models, {title}", runs, repeats)


def shapes(folder: Path, _mirror: Path, repeats: int) -> None:
    workflows = both_workflows(folder)
    for index, shape in enumerate(inputs.SHAPES):
        place = folder / str(index)
        inputs.shaped_table(place, shape)
        runs = {name: partial(from_nothing, place, workflow) for name, workflow in workflows.items()}
        in_turn(shape, runs, repeats)


def shipped(folder: Path, _mirror: Path, repeats: int) -> None:
    release = both_workflows(folder)[RELEASE]
    shutil.copytree(folder / "release" / "config", folder / RELEASE / "config")
    runs = {f"{RELEASE}: mirror": partial(execute, release, folder / RELEASE)}
    for name, environment in (("mirror", {}), ("stand-ins", {"HELDOUT_MIRROR": ""})):
        inputs.shipped_datasets(folder / name)
        runs[name] = partial(execute, WORKFLOW, folder / name, **environment)
    in_turn("The default run, from nothing", runs, 1)
    (folder / "empty").mkdir()
    (folder / "empty" / "Snakefile").touch()
    runs = {
        "an empty Snakefile": partial(execute, SNAKEMAKE, folder / "empty"),
        "heldout": partial(execute, WORKFLOW, folder / "mirror"),
    }
    if "Nothing to be done" not in in_turn("A run with nothing to do", runs, 3 * repeats)["heldout"].answer:
        sys.exit("  the second run had something to do")


def cox(folder: Path, _mirror: Path, repeats: int) -> None:
    for rows in (100_000, MILLION):
        place = folder / str(rows)
        inputs.censored_times(place, rows)
        prepare(place, "rows")
        runs = {"heldout": partial(contend, place, "slopes_heldout", "rows")}
        if shutil.which("Rscript"):
            runs["R's coxph"] = partial(
                contend,
                place,
                "slopes_r",
                "survival",
                "coxph(Surv(time, event) ~ ., rows)",
                "coef(summary(fit))[, c(1, 3)]",
            )
        require_agreement(in_turn(f"Cox, {rows:,} simulated rows and 20 columns", runs, repeats), 1e-5)


def quantile(folder: Path, _mirror: Path, repeats: int) -> None:
    inputs.spreading_errors(folder)
    prepare(folder, "rows")
    runs = {"heldout": partial(contend, folder, "quantile_heldout", "rows")}
    if shutil.which("Rscript"):
        call = 'rq(y ~ ., 0.9, rows, method = "fn")'
        runs["quantreg"] = partial(contend, folder, "slopes_r", "quantreg", call, "coef(fit)[-1]")
    require_agreement(in_turn("The 0.9 quantile, 100,000 simulated rows and 10 columns", runs, repeats), 1e-5)


def mixed(folder: Path, _mirror: Path, repeats: int) -> None:
    if not shutil.which("Rscript"):
        print("\nThe benchmark of mixed models needs R, with glmmTMB.")
        return
    tables = {"verbagg": inputs.verbal_aggression, "100,000 simulated rows": inputs.grouped_events}
    for title, write in tables.items():
        place = folder / write.__name__
        call = f"glmmTMB({write(place)}, rows, binomial)"
        prepare(place, "rows")
        runs = {
            "heldout": partial(contend, place, "slopes_heldout", "rows"),
            "glmmTMB": partial(
                contend, place, "slopes_r", "glmmTMB", call, "coef(summary(fit))$cond[-1, 1:2]"
            ),
        }
        require_agreement(in_turn(f"A binomial mixed model, {title}", runs, repeats), 1e-3)


def panel(folder: Path, _mirror: Path, repeats: int) -> None:
    inputs.workers_and_firms(folder)
    prepare(folder, "rows")
    runs = {"heldout": partial(contend, folder, "slopes_heldout", "rows")}
    if python := os.environ.get("PYFIXEST_PYTHON"):
        runs["pyfixest"] = partial(contend, folder, "panel_pyfixest", python=python)
    require_agreement(in_turn("Absorbed effects, a million simulated rows", runs, repeats), 1e-5)


def notebook(folder: Path, _mirror: Path, repeats: int) -> None:
    folder.mkdir()
    runs = {"heldout": partial(contend, folder, "notebook_heldout")}
    in_turn("heldout.fit: a Poisson model of 1,000 simulated rows, with its audit", runs, repeats)


def calibration(_folder: Path, _mirror: Path, _repeats: int) -> None:
    for script in map(Path(__file__).with_name, ("intervals.py", "calibration.py")):
        subprocess.run([sys.executable, script], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, check=True)


BENCHMARKS: dict[str, Any] = {
    "poisson": poisson,
    "poisson-10m": partial(poisson, rows=10 * MILLION),
    **{
        one.__name__: one
        for one in (
            scaling,
            softmax,
            spam,
            quantile,
            cox,
            mixed,
            panel,
            small,
            notebook,
            shapes,
            shipped,
            calibration,
        )
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", type=Path, help="a folder with bikes/, enron/ and mnist/, such as data/raw")
    parser.add_argument("benchmarks", nargs="*", metavar="BENCHMARK", help=f"of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    mirror = arguments.mirror.resolve()
    if unknown := set(arguments.benchmarks) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(BENCHMARKS)}")
    if missing := [name for name in ("bikes", "enron", "mnist") if not (mirror / name).is_dir()]:
        parser.error(f"{mirror} has no {', '.join(missing)}. Run `make` first, or give MIRROR=DIR.")
    if not shutil.which("time"):
        parser.error("GNU time is needed to measure memory (the package `time`).")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(HELDOUT_MIRROR=str(mirror), HELDOUT_OFFLINE="1")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    for name in arguments.benchmarks or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            BENCHMARKS[name](Path(folder) / "work", mirror, arguments.repeats)
            os.chdir(inputs.ROOT)


if __name__ == "__main__":
    main()
