from pathlib import Path

import pytest

from heldout.config.load import Catalogue
from heldout.config.settings import load_settings
from heldout.errors import HeldoutError
from studies import ROOT

GOOD = "source: {path: a.csv}\nmodels:\n  m: {formula: y ~ x}\n"


def load(study, text, **others):
    folder = study.folder / "config" / "datasets"
    folder.mkdir(parents=True)
    for name, content in {"case": text, **others}.items():
        (folder / f"{name}.yaml").write_text(content)
    return Catalogue()["case"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GOOD + "titel: x", ['unknown key "titel"', 'Did you mean "title"']),
        (GOOD + "  n: {formula: y ~ z, famly: poisson}", ["models > n", '"famly"', '"family"']),
        (
            GOOD + "  n: {formula: y ~ z, family: poison}",
            ["models > n > family", "negative_binomial", '"poison"'],
        ),
        (GOOD + "  n: {formula: y ~ z, errors: {kind: hac, lag: 2}}", ["errors", "kind, column, lags"]),
        (GOOD + "  m: {formula: y ~ z}", ["line 4", 'repeated key "m"']),
        (GOOD + "  n: {formula: z ~ x}", ['model "n"', "share one response"]),
        (GOOD + "  n: {formula: y ~ x, family: binomial}", ["classes", "numbers"]),
        (GOOD + "  n: {formula: y ~ x, family: gamma, ridge: 1}", ["ridge is for", "poisson"]),
        (GOOD + "  n: {formula: y ~ x, exposure: e}", ["exposure is for"]),
        (GOOD + "  n: {formula: y ~ x, ridge: -1}", ["ridge", "greater than 0"]),
        (GOOD + "  baseline: {formula: y ~ x}", ["added to every dataset"]),
        (GOOD + "  ../n: {formula: y ~ x}", ["becomes a folder"]),
        (GOOD + "  n: {formula: y ~ x, sweep: {k: [1]}}", ["no {k}"]),
        (GOOD + "split: {by: time, column: t}", ["split", "needs test_from"]),
        (GOOD + "split: {by: none, seed: 1}", ["takes no seed"]),
        (GOOD + "derive: {z: x +}", ['derive "z"', "^"]),
        (GOOD + "columns: {x: {type: number, levels: [a]}}", ["levels is for type category"]),
        (GOOD + "extends: other", ["extends", 'no dataset "other"']),
        (GOOD + "extends: case", ["circle"]),
        (GOOD + "fallback: other", ["fallback", 'no dataset "other"']),
        (GOOD + "title: !!python/object/apply:os.getcwd []", ["not valid YAML"]),
        ("source: {path: a.csv}", ['"models" is needed']),
        ("models: {m: {formula: y ~ x}}\nsource: {}", ["exactly one of"]),
        ("", ["source:"]),
    ],
    ids=range(24),
)
def test_a_bad_file_is_refused_with_its_name_and_key(study, text, words):
    with pytest.raises(HeldoutError) as caught:
        load(study, text)
    for word in ["config/datasets/case.yaml", *words]:
        assert word in str(caught.value)


def test_extends_replaces_whole_keys_and_leaves_three_behind(study):
    parent = GOOD + "title: Parent\ndefault: false\noptional: true\nfallback: case\nderive: {a: x, b: x}"
    dataset = load(study, "extends: parent\nderive: {c: x}", parent=parent)
    assert (dataset.spec.title, dataset.spec.derive, dataset.source_name) == ("Parent", {"c": "x"}, "parent")
    assert (dataset.spec.default, dataset.spec.optional, dataset.spec.fallback) == (True, False, None)


def test_yes_and_no_stay_labels(study):
    spec = load(study, GOOD + "columns: {x: {levels: {0: no, 1: yes}}}").spec
    assert spec.columns["x"].levels == {"0": "no", "1": "yes"}


def test_the_baseline_takes_the_first_models_family_and_exposure(study):
    text = (
        "source: {path: a.csv}\nmodels: {m: {formula: y ~ x, family: poisson, exposure: e}, n: {formula: y "
        "~ z}}"
    )
    baseline = load(study, text).spec.all_models["baseline"]
    assert (baseline.formula, baseline.family, baseline.exposure) == ("y ~ 1", "poisson", "e")


def test_every_shipped_chain_of_fallbacks_ends_in_a_stand_in_that_is_not_a_default():
    catalogue = Catalogue(ROOT / "config" / "datasets")
    fallbacks = [catalogue[one.spec.fallback].spec for one in catalogue.valid() if one.spec.fallback]
    assert len(fallbacks) == 5
    assert all(not spec.default for spec in fallbacks if spec.source.kind != "real")
    assert all(spec.fallback for spec in fallbacks if spec.source.kind == "real")


def test_settings_come_from_the_command_line_then_the_environment_then_the_file(study, monkeypatch):
    (study.folder / "config").mkdir()
    (study.folder / "config" / "config.yaml").write_text("mirror: file\noffline: false\ndatasets: [a]")
    monkeypatch.setenv("HELDOUT_MIRROR", "environment")
    settings = load_settings({"fallback": "false", "datasets": "b,c"})
    assert (settings.mirror, settings.offline, settings.fallback) == (Path("environment"), True, False)
    assert settings.datasets == ("b", "c")
    assert load_settings({"mirror": "given"}).mirror == Path("given")
    with pytest.raises(HeldoutError, match='Did you mean "offline"'):
        load_settings({"ofline": True})


def test_a_tab_in_the_indentation_is_named(tmp_path):
    (tmp_path / "a.yaml").write_text("source:\n\tpath: a.csv\n")
    with pytest.raises(HeldoutError, match=r"line 2.*tab.*Indent with spaces"):
        Catalogue(tmp_path)["a"]
