"""A working directory for tests, run stage by stage in this process or through Snakemake."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from heldout.config.load import Catalogue
from heldout.config.settings import load_settings
from heldout.errors import HeldoutError
from heldout.jobs.assess import assess
from heldout.jobs.fit import fit
from heldout.jobs.prepare import prepare
from heldout.jobs.run import run_stage
from heldout.planning.state import State
from heldout.store import journal
from heldout.store.audit import Software
from heldout.store.results import read_result

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data in ../shared is absent")


class Study:
    def __init__(self, folder):
        self.folder = Path(folder)

    def write(self, data=None, name="case", **keys):
        """A dataset file. `data` is a DataFrame, a dict of columns or the path of a table."""
        if data is not None:
            path = self.folder / f"{name}{data.suffix if isinstance(data, Path) else '.csv'}"
            shutil.copyfile(data, path) if isinstance(data, Path) else pd.DataFrame(data).to_csv(
                path, index=False
            )
            keys["source"] = {"path": path.name, **keys.get("source", {})}
        file = self.folder / "config" / "datasets" / f"{name}.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        YAML().dump(keys, file)
        return self

    def run(self, name="case", until="assess", **settings):
        """In this process, which must be in the folder. Raises HeldoutError with what the user would read."""
        spec, order = Catalogue()[name].spec, ["prepare", "fit", "assess", "truth", "report"]
        jobs = [("prepare", ""), *(("fit", group) for group in spec.fit_groups), ("assess", "")]
        jobs += [("truth", "")] * bool(spec.source.simulate) + [("report", "")]
        log, loaded = Path("logs/test.log"), load_settings(settings)
        for stage, model in jobs:
            if order.index(stage) <= order.index(until) and run_stage(loaded, stage, name, model, log):
                assert "Traceback" not in log.read_text(), log.read_text()
                raise HeldoutError(State(loaded).failures(name)[0])
        return Results(self.folder / "results" / name)

    def fit(self, data, formula, until="own models", dataset=None, extent="estimates", **model):
        """One model, `m`, on all rows unless `dataset` gives a split."""
        keys = {"split": {"by": "none"}, **(dataset or {})}
        self.write(data, models={"m": {"formula": formula, **model}}, **keys)
        return self.run(until=until) if until == "report" else self.compute(until=until, extent=extent)

    def compute(self, name="case", until="assess", extent="estimates"):
        """The jobs as a notebook runs them, without digests or logs. The extent "all" adds the effects."""
        dataset, settings = Catalogue()[name], load_settings({})
        for writer in journal.writers(name):
            writer.withdraw()
        prepare(dataset, settings, "")
        for group in dataset.spec.fit_groups if until != "prepare" else ():
            if group not in dataset.spec.baselines:
                fit(dataset, group, settings, "", extent)
            elif until != "own models":
                fit(dataset, group, settings, "", "predictions")
        if until == "assess":
            assess(dataset, settings, [], Software(code={}, libraries={}), "")
        return self.results(name)

    def command(self, *arguments, cores=2, root=ROOT):
        """With no `root`, the study's own Snakefile."""
        snakefile = ["-s", str((root or self.folder) / "Snakefile"), "-d", str(self.folder)]
        return [sys.executable, "-m", "snakemake", *snakefile, "--cores", str(cores), *arguments]

    def snakemake(self, *arguments, cores=2, root=ROOT, **environment):
        return subprocess.run(
            self.command(*arguments, cores=cores, root=root),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
            env={**os.environ, "HELDOUT_OFFLINE": "1", **environment},
            cwd=self.folder,
        )

    def results(self, name="case"):
        return Results(self.folder / "results" / name)


class Results:
    def __init__(self, folder):
        self.folder = folder

    def coefficients(self, model="m"):
        return read_result(self.folder / "models" / model / "coefficients.csv").set_index("term")

    def terms(self, model="m"):
        return read_result(self.folder / "models" / model / "terms.csv").set_index("term")

    def summary(self, model="m"):
        return json.loads((self.folder / "models" / model / "summary.json").read_text())

    def predictions(self, model="m"):
        return pd.read_parquet(self.folder / "models" / model / "predictions.parquet")

    def table(self, name, text=()):
        return read_result(self.folder / name, ["x"] if name.endswith("effects.csv") else text)

    def score(self, metric, model="m", split="test"):
        return self.table("scores.csv").set_index(["model", "split", "metric"]).loc[model, split, metric]

    @property
    def clean(self):
        return pd.read_parquet(self.folder.parents[1] / "data" / "clean" / f"{self.folder.name}.parquet")

    @property
    def audit(self):
        return json.loads((self.folder / "audit.json").read_text())

    def findings(self, check, severities=("warn", "fail")):
        found = self.audit["findings"]
        return [one["message"] for one in found if one["check"] == check and one["severity"] in severities]

    @property
    def page(self):
        return (self.folder / "report.html").read_text(encoding="utf-8")
