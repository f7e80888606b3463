"""What a run prints."""

import re

DATA = {"x": range(40), "y": [3 * x + x % 3 for x in range(40)]}


def test_a_run_shows_progress_and_ends_with_its_answer(study):
    study.write(DATA, models={"line": {"formula": "y ~ x"}})
    first, second = study.snakemake().stdout, study.snakemake().stdout
    assert re.search(r"^\[\d/\d\] fit_model case line$", first, re.MULTILINE)
    assert len(first.splitlines()) < 20
    rmse = study.results().score("rmse", "line").value
    for text in (first, second):
        (row,) = re.findall(r"^case +real +line: test RMSE ([\d.]+) .* results/case/report.html$", text, re.M)
        assert abs(float(row) - rmse) < 0.005
    (log,) = sorted(study.folder.glob(".snakemake/log/*"))[:1]
    assert "rule fit_model:" in log.read_text()
    assert "rule report_dataset:" in study.snakemake("--verbose", "-R", "report_dataset").stdout


def test_a_failure_of_a_named_target_ends_with_its_reason(study):
    done = study.write(DATA, models={"m": {"formula": "y ~ z"}}).snakemake("results/case/report.html")
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith(
        'FAILED: config/datasets/case.yaml, model "m": there is no'
    )
    assert not re.search("shell:|CalledProcessError|HELDOUT_PYTHON", done.stdout)
