import shutil
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from studies import Study

RNG = np.random.default_rng(1)
TABLE = pd.DataFrame(
    {"x": RNG.normal(size=60), "z": RNG.normal(size=60), "part": ["train", "train", "test"] * 20}
)
TABLE["y"] = 1 + 2 * TABLE.x + RNG.normal(size=60)
MODELS = {"m": {"formula": "y ~ x"}}


def build(folder, table=TABLE, **keys):
    folder.mkdir(exist_ok=True)
    with chdir(folder):
        Study(folder).write(
            table, **{"models": MODELS, "split": {"by": "column", "column": "part"}} | keys
        ).run()
    return folder


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return build(tmp_path_factory.mktemp("first"))


@pytest.fixture
def copy(first, tmp_path):
    return shutil.copytree(first, tmp_path / "copy")


def test_two_runs_do_not_differ(first, tmp_path, heldout):
    outcome = heldout("diff", first, build(tmp_path))
    assert outcome.status == 0
    assert "Nothing differs" in outcome.text


def test_new_data_moves_coefficients_by_standard_errors(first, tmp_path, heldout):
    changed = TABLE.assign(y=TABLE.y + 0.5 * TABLE.x)
    outcome = heldout("diff", first, build(tmp_path, changed))
    before = smf.ols("y ~ x", TABLE[TABLE.part == "train"]).fit()
    slope = before.params["x"]
    assert outcome.status == 1
    assert (
        f"m, x: {slope:.5g} → {slope + 0.5:.5g} ({0.5 / before.bse['x']:+.3g} standard errors)"
        in outcome.text
    )
    assert "m, Intercept" not in outcome.text
    assert "source case.csv: " in outcome.text
    assert "baseline, test rmse: " in outcome.text and "m, test rmse" not in outcome.text


def test_rows_models_findings_and_claims(first, tmp_path, heldout):
    claim = {"what": "size", "of": {"rows": "raw"}, "published": 60, "tolerance": 0, "citation": "the file"}
    second = build(
        tmp_path,
        exclude=[{"where": f"x == {TABLE.x[0].item()!r}", "reason": "a typo"}],
        models={"m": {"formula": "y ~ x + I(2 * x)"}, "extra": {"formula": "y ~ z"}},
        claims=[claim],
    )
    text = heldout("diff", first, second).text
    for expected in (
        "config/datasets/case.yaml: ",
        "train: 40 → 39",
        "dropped (a typo): only in B: 1",
        "extra: only in B: y ~ z (gaussian)",
        "m, I(2 * x): only in B",
        'aliased (model "m")',
        "size: only in B: reproduced",
    ):
        assert expected in text


def test_standard_errors_alone(first, tmp_path, heldout):
    second = build(tmp_path, models={"m": {"formula": "y ~ x", "errors": {"kind": "hc3"}}})
    robust = smf.ols("y ~ x", TABLE[TABLE.part == "train"]).fit(cov_type="HC3").bse["x"]
    text = heldout("diff", first, second).text
    assert "m, x: standard error " in text and f"→ {robust:.5g}" in text
    assert "the same in both: rows, scores" in text


def test_an_edit_that_changes_no_number(first, tmp_path, heldout):
    outcome = heldout("diff", first, build(tmp_path, title="Another title"))
    assert outcome.status == 1
    assert "the same in both: rows, coefficients, scores, findings" in outcome.text


def test_predictions_count_beyond_the_tolerance(first, copy, heldout):
    path = copy / "results/case/models/m/predictions.parquet"
    rows = pd.read_parquet(path)
    rows.loc[3, "predicted"] *= 1 + 1e-6
    rows.to_parquet(path)
    assert "models/m/predictions.parquet: 1 of 60 rows differ" in heldout("diff", first, copy).text
    assert heldout("diff", first, copy, "--tolerance", "1e-4").status == 0


def test_a_dataset_that_is_absent_or_unfinished(first, copy, heldout):
    (copy / "results/case").rename(copy / "results/other")
    assert "case: only in A other: only in B" in heldout("diff", first, copy).flat
    (copy / "results/case").mkdir()
    outcome = heldout("diff", first, copy)
    assert outcome.status == 1 and "did not finish" in outcome.text


def test_what_cannot_be_compared_exits_2(first, copy, tmp_path, heldout):
    assert heldout("diff", tmp_path, tmp_path).status == 2
    (copy / "results/case/audit.json").write_text("{")
    outcome = heldout("diff", first, copy)
    assert outcome.status == 2 and "cannot be read" in outcome.text
