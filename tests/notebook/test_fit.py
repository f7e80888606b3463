"""heldout.fit: against statsmodels, and against the workflow on what it saves."""

import contextlib
import io
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from matplotlib.figure import Figure

import heldout
from estimators.in_memory import ROWS, close
from manual import blocks
from studies import ROOT


def test_it_gives_statsmodels_numbers_and_leaves_no_trace(study):
    data = ROWS.set_axis(ROWS.index[::-1].astype(str))
    before = data.copy()
    fit = heldout.fit("event ~ x + h", data, family="binomial")
    expected = smf.logit("event ~ x + h", ROWS).fit(disp=0)
    assert fit.coefficients.std_error.tolist() == close(expected.bse[["Intercept", "x", "h[T.q]"]])
    assert fit.ask(compare="h", as_="odds_ratio").estimate[0] == close(np.exp(expected.params["h[T.q]"]))
    predictions = fit.predict(data.iloc[[4, 2, 2]].drop(columns="event"))
    assert list(predictions.index) == ["67", "69", "69"]
    assert predictions["probability[1]"].tolist() == close(expected.predict(ROWS.iloc[[4, 2, 2]]))
    assert fit.figures and repr(fit) and fit._repr_html_()
    pd.testing.assert_frame_equal(data, before)
    assert list(study.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("column", "terms"),
    [
        (pd.Categorical(ROWS.g, ["c", "never", "a", "b"]), ["v[a]", "v[b]"]),
        (pd.Categorical(ROWS.g.map({"a": 10, "b": 2, "c": 1})), ["v[2]", "v[10]"]),
        (pd.cut(ROWS.x, [-9, 0, 9]), ["v[(0, 9]]"]),
        (ROWS.g.astype("string[pyarrow]"), ["v[b]", "v[c]"]),
        ((ROWS.x > 0).astype("boolean").mask(ROWS.x > 1), ["v[true]"]),
        (ROWS.years.astype("Int64").mask(ROWS.x > 1), ["v"]),
        (ROWS.x.astype("double[pyarrow]"), ["v"]),
        (pd.period_range("2000", periods=len(ROWS), freq="M"), ["v"]),
    ],
)
def test_the_types_of_pandas(column, terms):
    data = ROWS.assign(v=column, unused=[1, "a"] * 36)
    fit = heldout.fit("real ~ v", data)
    assert fit.coefficients.term.tolist()[1:] == terms
    assert fit.coefficients.n.max() == data.v.count()
    assert fit.predict(data).predicted.isna().tolist() == data.v.isna().tolist()


@pytest.mark.parametrize(("is_ordered", "terms"), [(True, ["g[a]", "g[b]"]), (False, ["g[b]", "g[c]"])])
def test_an_arrow_table_keeps_only_an_order_that_was_chosen(is_ordered, terms):
    codes = pa.array(ROWS.g.map({"c": 0, "a": 1, "b": 2}), pa.uint32())
    labels = pa.DictionaryArray.from_arrays(codes, pa.array(list("cab")), ordered=is_ordered)
    table = pa.table({"real": ROWS.real, "g": labels})
    assert heldout.fit("real ~ g", table).coefficients.term.tolist()[1:] == terms


def test_an_alphabetical_categorical_is_no_scale():
    with pytest.raises(heldout.HeldoutError, match="levels"):
        heldout.fit("kind ~ x", ROWS.astype({"kind": "category"}), family="ordinal")


def test_a_named_index_with_a_zone_is_the_time_column():
    times = pd.date_range("2024-03-30", periods=len(ROWS), freq="h", tz="Europe/Zurich", name="when")
    fit = heldout.fit("real ~ x", ROWS.set_axis(times), time="when")
    predictions = fit.predict(ROWS.set_axis(times).tail(2))
    assert predictions.index.equals(times[-2:])
    assert predictions.time.tolist() == times[-2:].tz_convert(None).tolist()
    assert "converted to UTC" in repr(fit)


@pytest.mark.parametrize(
    ("formula", "keys", "message"),
    [
        ("real ~ xx", {}, 'there is no column "xx". Did you mean "x"?'),
        ("real ~ x", {"famly": "gamma"}, 'Did you mean "family"?'),
        ("real ~ x", {"family": "gamma"}, "holds -1.78 (the data, row 1,"),
        ("real ~ x", {"weights": ROWS.w}, "give the name of a column"),
        ("real ~ x", {"models": {}}, "it fits one model"),
        ("real ~ mixed", {}, 'the values of "mixed" are mixed'),
    ],
)
def test_invalid_input_is_refused(formula, keys, message):
    with pytest.raises(heldout.HeldoutError) as error:
        heldout.fit(formula, ROWS.assign(mixed=[1.5, "n/a"] * 36), **keys)
    assert message in str(error.value)


def test_a_warning_comes_with_keywords_that_mend_it():
    data = ROWS.assign(count=np.random.default_rng(0).negative_binomial(2, 0.1, len(ROWS)), h="<b>" + ROWS.h)
    fit = heldout.fit("count ~ x + h", data, family="poisson")
    assert "Fit it again with: family='negative_binomial'" in repr(fit)
    assert "Fit it again with: family=" in fit._repr_html_() and "<b>" not in fit._repr_html_()
    findings = heldout.fit("count ~ x + h", data, family="negative_binomial").findings
    assert findings.set_index("check").severity["overdispersion"] == "pass"


@pytest.mark.draws
def test_figures_leave_the_users_style_alone():
    with mpl.rc_context({"font.size": 23, "axes.spines.top": True}):
        before = mpl.rcParams.copy()
        figures = heldout.fit("real ~ x + g", ROWS).figures
        assert [
            key
            for key in ("font.size", "axes.spines.top", "text.parse_math")
            if mpl.rcParams[key] != before[key]
        ] == []
    assert {"effects", "forest", "diagnostics", "pairs"} <= figures.keys()
    assert isinstance(figures["effects"], Figure) and figures["effects"]._repr_png_().startswith(b"\x89PNG")


def test_importing_the_package_loads_no_numerical_library():
    script = "import sys, heldout; print({'numpy', 'pandas', 'pydantic'} & sys.modules.keys())"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "workflow", text=True)
    assert printed.strip() == "set()"


def test_what_is_saved_gives_the_same_numbers_and_overwrites_nothing(study):
    data = ROWS.assign(g=pd.Categorical(ROWS.g, list("cab")), x=ROWS.x.astype("Float64").mask(ROWS.z > 9))
    keys = {"split": {"by": "random"}, "final_fit": True, "questions": {"q": {"compare": "g"}}}
    fit = heldout.fit("count ~ x + g", data, family="poisson", errors={"kind": "hc3"}, **keys)
    Path("Snakefile").write_text("# mine")
    fit.save(".", name="case")
    with pytest.raises(heldout.HeldoutError, match="is there already"):
        fit.save(".", name="CASE")
    with pytest.raises(heldout.HeldoutError, match="has no results"):
        heldout.load(".", "case")
    assert Path("Snakefile").read_text() == "# mine"
    study.run(until="report")
    results = heldout.load(study.folder, "case")
    loaded = results.models["main"]
    for table in ("coefficients", "terms", "scores"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(fit, table))
    assert loaded.findings.message.str.replace("data/case.parquet", "the data").equals(fit.findings.message)
    pd.testing.assert_frame_equal(loaded.predict(data), fit.predict(data))
    assert results.answers.estimate.tolist() == close(fit.ask(compare="g").estimate, 1e-12)
    assert len(results.table) == data.x.count()

    file = Path("config/datasets/case.yaml")
    file.write_text(file.read_text().replace("x + g", "z + g"))
    with pytest.warns(UserWarning, match="OUT OF DATE"):
        stale = heldout.load(".", "case").models["main"]
    assert repr(stale).startswith("OUT OF DATE")
    with pytest.raises(heldout.HeldoutError, match="has changed since this run"):
        stale.predict(data)
    study.run(until="report")
    assert "x" in loaded.coefficients.term.tolist()


@pytest.mark.slow
def test_the_examples_of_the_manual_print_what_is_shown(study, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "workflow"))
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed):
        exec("\n".join(block.text for block in blocks("python", ["docs/python.md"])), {})
    assert all(block.text.strip() in printed.getvalue() for block in blocks("text", ["docs/python.md"]))
