"""Nothing of the user's is lost, and nothing out of date looks current."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from heldout.cli import main
from heldout.config.load import Catalogue
from heldout.errors import HeldoutError
from heldout.jobs import fit
from studies import ROOT, Study

pytestmark = pytest.mark.slow

DATA = pd.DataFrame({"x": range(40), "z": [3, 1, 4, 1, 5] * 8, "y": [2 * x + x % 7 for x in range(40)]})
MODELS = {"m": {"formula": "y ~ x"}}
KEYS = {"models": MODELS, "cross_validation": {"folds": 3}, "split": {"by": "none"}}
RESULTS = Path("results/case")
OWN_RULES = """
rule make_table:
    input: "raw.txt"
    output: "{name,made}.csv"
    shell: "cp {input} {output}"

rule use_result:
    input: "results/second/models/m/cv_predictions.parquet"
    output: "used.parquet"
    shell: "cp {input} {output}"
"""


def finish(study, *arguments, **options):
    done = study.snakemake(*arguments, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("finished")).write(DATA, **KEYS)
    finish(study)
    return study.folder


@pytest.fixture
def built(finished, study):
    shutil.copytree(finished, study.folder, dirs_exist_ok=True)
    return study


def contents(folder, suffixes=(".csv", ".parquet", ".png", ".svg", ".tex", ".md", ".html", ".py", ".npz")):
    files = [path for part in ("results", "data/clean") for path in (folder / part).rglob("*")]
    assert [path for path in files if path.name.endswith(".partial")] == []
    return {path.relative_to(folder): path.read_bytes() for path in files if path.suffix in suffixes}


def start(study):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(study.command(), start_new_session=True, cwd=study.folder, **quiet)


def wait_for(run, is_time):
    deadline = time.monotonic() + 120
    while not is_time():
        assert run.poll() is None and time.monotonic() < deadline, "the moment never came"
        time.sleep(0.005)


def processes_in(folder):
    found = psutil.process_iter(["cwd", "status"])
    inside = [one for one in found if one.info["cwd"] == str(folder) and one.info["status"] != "zombie"]
    return [one for one in inside if one.pid != os.getpid()]


def test_a_source_where_the_clean_table_goes_is_refused_by_add_and_by_a_run(study, capsys):
    table = Path("data/clean/sales.parquet")
    table.parent.mkdir(parents=True)
    DATA.to_parquet(table)
    before = table.read_bytes()
    assert main(["add", str(table), "--response", "y"]) == 1
    assert "Move it out of data/clean/" in capsys.readouterr().err
    Path("link.parquet").symlink_to(table)
    done = study.write(name="sales", source={"path": "link.parquet"}, models=MODELS).snakemake()
    assert (done.returncode, 'where dataset "sales" writes' in done.stdout) == (1, True)
    assert table.read_bytes() == before


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("results/case/predictions/new.csv", {"predict": "results/case/predictions/new.csv"}),
        ("results/case/models/m/coefficients.csv", {}),
        ("data/clean/case.parquet", {}),
        ("results/case/report.html", {}),
        ("results/index.html", {}),
    ],
)
def test_a_file_of_the_users_where_an_output_goes_is_refused(study, file, keys):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text("x\n1\n")
    done = study.write(DATA, models=MODELS, **keys).snakemake()
    assert (done.returncode, file in done.stdout, Path(file).read_text()) == (1, True, "x\n1\n")


def test_a_file_of_the_users_where_a_new_output_goes_is_refused(built):
    mine = [RESULTS / "models/m/final_coefficients.csv", RESULTS / "predictions/new.csv"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    done = built.write(DATA, final_fit=True, predict={"new": "case.csv"}, **KEYS).snakemake()
    assert [(str(path) in done.stdout, path.read_text()) for path in mine] == [(True, "mine")] * 2


@pytest.mark.parametrize("suffix", ["png", "svg"])
def test_a_figure_of_the_users_with_the_name_of_a_new_one_is_kept(built, suffix):
    mine = RESULTS / f"figures/diagnostics_new.{suffix}"
    mine.write_text("mine")
    built.write(DATA, **KEYS | {"models": {"new": {"formula": "y ~ x"}}})
    with pytest.raises(HeldoutError, match=mine.name):
        built.run(until="report")
    assert mine.read_text() == "mine"


def test_what_a_failed_job_left_is_ours_even_with_no_journal(built, finished):
    shutil.rmtree(".heldout")
    for name in ("models/m/summary.json", "manifest.json"):
        (RESULTS / name).unlink()
    finish(built)
    assert contents(built.folder) == contents(finished)


def test_a_copy_with_no_journal_runs_after_delete_all_output(built):
    shutil.rmtree(".heldout")
    finish(built, "--delete-all-output")
    assert "rule fit_model" in finish(built, "-n")


def test_an_edited_record_does_not_outlive_the_manifest_that_shows_it(built):
    summary = RESULTS / "models/m/summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"aic": 12345}))
    assert main(["stage", "fit", "case", "baseline"]) == 0
    assert not summary.exists()


def test_a_users_files_beside_the_results_survive_and_are_no_part_of_them(built):
    mine = [RESULTS / name for name in ("figures/mine.png", "models/my_xgboost/a.csv", "models/m/notes.txt")]
    mine.append(Path("results/lessons.html"))
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    shutil.rmtree(".heldout")
    finish(built.write(DATA, models={"other": {"formula": "y ~ z"}}))
    assert [path.read_text() for path in mine] == ["mine"] * 4
    assert list((RESULTS / "models/m").iterdir()) == [mine[2]]
    assert not list(RESULTS.glob("figures/*_m.*"))
    listed = json.loads((RESULTS / "manifest.json").read_text())["files"]
    assert not {RESULTS / name for name in listed} & set(mine)
    assert main(["verify"]) == 0


@pytest.mark.parametrize("during", ["before", "within"])
def test_a_job_whose_settings_change_under_it_stops_and_says_so(study, monkeypatch, during):
    def exclude():
        study.write(DATA, exclude=[{"where": "x > 30", "reason": "late"}], **KEYS)

    study.write(DATA, **KEYS).run(until="prepare")
    real = fit.fit
    if during == "before":
        exclude()
    else:
        monkeypatch.setattr(fit, "fit", lambda *arguments: (real(*arguments), exclude()))
    assert main(["stage", "fit", "case", "m"]) == 1
    assert "changed while the run was going" in Path(".heldout/failures/case/fit m.txt").read_text()
    assert not (RESULTS / "models/m").exists()


def test_every_missing_or_altered_file_is_made_again(built, finished):
    for name in ("models/m/cv_predictions.parquet", "models/baseline/effects.csv", "tables/models.tex"):
        (RESULTS / name).unlink()
    finish(built)
    assert contents(built.folder) == contents(finished)
    (RESULTS / "figures/diagnostics_m.svg").unlink()
    for path in RESULTS.rglob("*"):
        os.utime(path, (time.time() + 1e6,) * 2)
    assert "rule report_dataset" in finish(built, "-n")
    (RESULTS / "models/m/coefficients.csv").write_text("term\n")
    assert "rule fit_model" in finish(built, "-n")


def test_a_dry_run_changes_no_result(built, finished):
    finish(built.write(DATA.assign(y=DATA.y + 1), **KEYS), "-n")
    assert contents(built.folder) == contents(finished)
    assert "Nothing to be done" in finish(built.write(DATA, **KEYS), "-n")


@pytest.mark.parametrize("arguments", [["-tc1"], ["--executor", "touch"], ["--profile", "touching"]])
def test_a_touch_changes_no_result_and_makes_none_current(built, finished, arguments):
    Path("touching").mkdir()
    Path("touching/config.yaml").write_text("touch: true\n")
    finish(built.write(DATA.assign(y=DATA.y + 1), **KEYS), *arguments)
    assert contents(built.folder) == contents(finished)
    assert main(["verify"]) == 1


def test_a_touch_keeps_results_that_are_dated_in_the_future(built, finished):
    for path in RESULTS.rglob("*"):
        os.utime(path, (time.time() + 1e6,) * 2)
    finish(built.write(DATA.assign(y=DATA.y + 1), **KEYS), "--touch")
    assert contents(built.folder) == contents(finished)


def test_a_refused_touch_changes_no_result(built, finished):
    assert built.snakemake("-tc1", "--config", "datasets=absent").returncode == 1
    assert contents(built.folder) == contents(finished)


@pytest.mark.parametrize(
    "profile", ["keep-going: true\n", "rerun-triggers: [code]\n"], ids=["new", "released"]
)
def test_own_rules_and_other_datasets_before_and_after_in_one_call(study, profile):
    main(["init", "."])
    Path("profiles/default/config.yaml").write_text(profile)
    Path("Snakefile").write_text(Path("Snakefile").read_text() + OWN_RULES)
    study.write(name="first", source={"path": "made.csv"}, predict={"again": "made.csv"}, **KEYS)
    keys = KEYS | {"models": {"m": {"formula": "predicted ~ row"}}}
    keys["exclude"] = [{"where": "model != 'm'", "reason": "the baseline"}]
    study.write(name="second", source={"path": "results/first/predictions/again.csv"}, **keys)
    for slope in (2, 5):
        DATA.assign(y=slope * DATA.x + DATA.z / 100).to_csv("raw.txt", index=False)
        finish(study, "all", "used.parquet", root=None)
        assert study.results("second").coefficients().estimate["row"] == pytest.approx(slope, abs=0.01)
        assert pd.read_parquet("used.parquet").observed.max() == pytest.approx(39 * slope, abs=0.1)
        assert main(["verify"]) == 0
    assert "Nothing to be done" in finish(study, "all", "used.parquet", root=None)


def test_a_missing_table_fails_its_own_dataset_alone(study):
    study.write(DATA, **KEYS).write(name="lost", source={"path": "lost.csv"}, **KEYS)
    done = study.snakemake()
    assert done.returncode == 1
    assert done.stdout.splitlines()[-1].startswith("FAILED: config/datasets/lost.yaml")
    assert "lost.csv" in done.stdout.splitlines()[-1]
    assert (RESULTS / "report.html").is_file()


def test_an_invalid_file_fails_a_dry_run_which_leaves_the_index(built):
    done = built.write(name="broken", models=3).snakemake("-np")
    assert (done.returncode, "FAILED: config/datasets/broken.yaml" in done.stdout) == (1, True)
    assert "RMSE" in Path("results/index.html").read_text()


def test_invalid_files_of_every_kind_stop_no_other_dataset(study, capsys):
    study.write(DATA, **KEYS).write(
        DATA, name="asking", questions={"q": {"slope": "x", "model": "n"}}, **KEYS
    )
    study.write(name="child", extends="asking").write(name="-my {data}", extends="case")
    Path("config/datasets/torn.yaml").write_text("models: [")
    Path("config/datasets/gone.yaml").symlink_to("nowhere")
    done = study.snakemake()
    assert (done.returncode, "Traceback" in done.stdout) == (1, False), done.stdout
    failed = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
    index = Path("results/index.html").read_text()
    names = ["-my {data}", "asking", "gone", "torn"]
    for name, line in zip(names, sorted(failed), strict=True):
        assert line.startswith(f"FAILED: config/datasets/{name}.yaml")
        assert f"config/datasets/{name}.yaml" in index
    assert "case/report.html" in index
    assert (main(["show", "case"]), main(["verify", "--datasets", "case"])) == (0, 0)
    assert (main(["show", "torn"]), main(["verify"])) == (1, 1)
    assert "case: verified" in capsys.readouterr().out.partition("Verified:")[2]


def test_an_invalid_dataset_keeps_its_results_and_nothing_is_made_from_them(built, finished):
    saved = Path("config/datasets/case.yaml").read_bytes()
    built.write(name="case", models=3)
    keys = KEYS | {"models": {"m": {"formula": "predicted ~ observed"}}}
    built.write(name="reader", source={"path": "results/case/models/m/predictions.parquet"}, **keys)
    for targets in ([], ["-F", "results/case/report.html"]):
        done = built.snakemake(*targets)
        assert done.returncode == 1
        assert done.stdout.splitlines()[-1].startswith(
            ("FAILED: config/datasets/case.yaml", "config/datasets")
        )
        assert "RMSE" not in Path("results/index.html").read_text()
    assert not Path("results/reader").exists()
    Path("config/datasets/reader.yaml").unlink()
    Path("config/datasets/case.yaml").write_bytes(saved)
    assert "fit_model" not in finish(built)
    assert contents(built.folder) == contents(finished)


def test_a_target_of_a_valid_dataset_is_built_beside_an_invalid_file(study):
    done = study.write(DATA, **KEYS).write(name="broken", models=3).snakemake("data/clean/case.json")
    assert (done.returncode, "FAILED: config/datasets/broken.yaml" in done.stdout) == (1, True)
    assert len(study.results().clean) == len(DATA)


@pytest.mark.parametrize("kill", [os.killpg, os.kill], ids=["all", "snakemake alone"])
def test_a_kill_leaves_no_old_score_on_the_index_and_no_process(built, kill):
    run = start(built.write(DATA.assign(y=DATA.z), **KEYS))
    wait_for(run, lambda: not (RESULTS / "report.html").exists())
    kill(run.pid, signal.SIGKILL)
    run.wait()
    assert "RMSE" not in Path("results/index.html").read_text()
    _, alive = psutil.wait_procs(processes_in(built.folder), timeout=10)
    assert [one for one in alive if one.status() != "zombie"] == []


def test_a_failed_prepare_leaves_nothing_to_quote(built):
    assert built.write(DATA.assign(y=1), **KEYS).snakemake().returncode == 1
    assert list(contents(built.folder)) == [Path("results/index.html")]
    assert "is constant" in Path("results/index.html").read_text()
    assert processes_in(built.folder) == []


def test_only_the_figures_that_changed_are_drawn_again(built, monkeypatch):
    from heldout.report.figures.gallery import Gallery

    drawn, real = [], Gallery.add
    monkeypatch.setattr(
        Gallery,
        "add",
        lambda self, name, *rest, **more: drawn.append(name) or real(self, name, *rest, **more),
    )
    built.write(DATA, **KEYS | {"models": MODELS | {"curve": {"formula": "y ~ poly(x, 2)"}}}).run(
        until="report"
    )
    assert sorted(drawn) == ["diagnostics_curve", "effects_curve", "fit", "forest_curve", "scores"]


def test_a_new_interaction_leaves_the_figures_of_the_other_models(study, monkeypatch):
    from heldout.report.figures.gallery import Gallery

    study.write(DATA, models=MODELS | {"both": {"formula": "y ~ x + z"}}).run(until="report")
    drawn, real = [], Gallery.add
    monkeypatch.setattr(
        Gallery, "add", lambda self, name, *rest: drawn.append(name) or real(self, name, *rest)
    )
    study.write(DATA, models=MODELS | {"both": {"formula": "y ~ x * z"}}).run(until="report")
    assert "effects_both" in drawn and not {"pairs", "effects_m", "diagnostics_m"} & set(drawn)


def test_figures_are_drawn_again_when_the_code_of_an_earlier_stage_changes(built, monkeypatch):
    from heldout.planning import code
    from heldout.planning.code import code_hash

    before = set(Path(".heldout/drawings/case").iterdir())
    monkeypatch.setattr(
        code, "code_hash", lambda stage, *rest: code_hash(stage, *rest) + "x" * (stage == "assess")
    )
    built.run(until="report")
    assert before and not before & set(Path(".heldout/drawings/case").iterdir())


def test_files_in_data_raw_are_never_outputs(study):
    Path("mirror/case").mkdir(parents=True)
    DATA.to_csv("mirror/case/t.csv", index=False)
    study.write(source={"url": "http://127.0.0.1:9/t.csv"}, models=MODELS)
    for arguments in (["data/clean/case.parquet"], ["--delete-all-output"]):
        finish(study, *arguments, HELDOUT_MIRROR="mirror")
        assert Path("data/raw/case/t.csv").is_file()


ALIASES = "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(13))
HUNDRED = list(range(100))
INPUTS = {f"x{n}": {"distribution": "normal", "mean": 0, "sd": 1} for n in HUNDRED}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{ALIASES}pairs: *a13", "aliases"),
        (f"{ALIASES}extends: *a13", "aliases"),
        ("pairs: &a [*a]", "aliases"),
        (
            f"source: {{files: [{{name: a, urls: [http://127.0.0.1:9/a], for_each: "
            f"{dict.fromkeys('abcd', HUNDRED)}}}]}}",
            "100,000,000 files",
        ),
        (
            f"source: {{simulate: {{inputs: {INPUTS}, mean: x1, noise: {{sd: 1}}, "
            "train: 10000000, test: 10000000}}",
            "limit",
        ),
    ],
    ids=["pairs", "extends", "itself", "for_each", "simulate"],
)
def test_a_small_file_that_expands_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "case.yaml").write_text(f"models: {MODELS}\n{text}\n")
    with pytest.raises(HeldoutError, match=message):
        Catalogue(tmp_path)["case"]


def test_names_that_differ_only_in_case_are_refused(tmp_path):
    for name in ("sales.yaml", "Sales.yml"):
        shutil.copy(ROOT / "config/datasets/sine.yaml", tmp_path / name)
    with pytest.raises(HeldoutError, match="name the same dataset"):
        Catalogue(tmp_path)["sales"]


@pytest.mark.parametrize("seed", [0, 1])
def test_any_history_ends_as_a_clean_build_does(built, tmp_path, seed):
    chance, data, keys = random.Random(seed), DATA.copy(), dict(KEYS)

    def edit_data():
        data.loc[chance.randrange(40), "y"] += 3
        built.write(data, **keys)
        os.utime("case.csv", (0, 0))

    def edit_file():
        formula = chance.choice(["y ~ x + z", "y ~ poly(x, 2)", "y ~ C(z)", "y ~ nothing"])
        choices = {
            "models": {chance.choice("ab"): {"formula": formula}, **MODELS},
            "title": f"Title {chance.random()}",
            "columns": {"x": {"unit": chance.choice(["m", "s"])}},
            "final_fit": chance.random() < 0.5,
            "exclude": [{"where": f"x == {chance.randrange(40)}", "reason": "odd"}],
        }
        keys.update(chance.sample(sorted(choices.items()), 2))
        built.write(data, **keys)

    def delete():
        for path in chance.sample(
            sorted(Path("results").rglob("*.*")) + sorted(Path("data").rglob("*.*")), 1
        ):
            path.unlink(missing_ok=True)
        shutil.rmtree(chance.choice([".snakemake", ".heldout/drawings", "logs"]), ignore_errors=True)

    def interrupt():
        run = start(built)
        time.sleep(chance.uniform(2, 7))
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
        finish(built, "--unlock")

    for _ in range(4):
        for step in (
            *chance.sample([edit_data, edit_file, delete], 2),
            chance.choice([interrupt, built.snakemake]),
        ):
            step()
    keys["models"] = {
        name: model for name, model in keys["models"].items() if "nothing" not in model["formula"]
    }
    finish(built.write(data, **keys))
    (clean := tmp_path / "clean").mkdir()
    finish(Study(clean).write(data, **keys))
    assert contents(built.folder) == contents(clean)
    assert main(["verify"]) == 0


def test_a_table_dated_in_the_future_is_read(study):
    study.write(DATA, models=MODELS)
    for path in ("case.csv", "config/datasets/case.yaml"):
        os.utime(path, (time.time() + 1e6,) * 2)
    finish(study, "data/clean/case.parquet")
    assert len(study.results().clean) == len(DATA)
