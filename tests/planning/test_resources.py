import pandas as pd
import pytest

from heldout.planning.resources import threads_among


@pytest.mark.parametrize(("datasets", "megabytes", "threads"), [(1, 50, 8), (2, 50, 1), (2, 500, 8)])
def test_beside_other_datasets_only_a_long_fit_waits_for_several_cores(datasets, megabytes, threads):
    assert threads_among(datasets, 8, megabytes) == threads


@pytest.mark.slow
@pytest.mark.parametrize(("datasets", "threads"), [("1", 2), ("2", 1)])
def test_a_job_on_a_cluster_asks_for_the_cores_that_its_run_asked_for(study, datasets, threads):
    study.write(pd.DataFrame({"x": range(20), "y": [1, 4, 2, 8] * 5}), models={"m": {"formula": "y ~ x"}})
    inherited = {"HELDOUT_RUN": str(study.folder), "HELDOUT_DATASETS_IN_RUN": datasets}
    printed = study.snakemake("results/case/report.html", "-n", "-p", **inherited).stdout
    assert f"stage report case --threads {threads}" in printed
