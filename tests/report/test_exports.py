"""The tables and the methods paragraph for a paper."""

import shutil
from contextlib import chdir

import docx
import pytest
import statsmodels.formula.api as smf

from browser import DESKTOP, chromium, needs_chromium
from estimators.in_memory import ROWS, close
from heldout.config.load import Catalogue
from heldout.config.settings import load_settings
from heldout.display.formats import rounded
from heldout.errors import HeldoutError
from heldout.planning.digests import Digests
from heldout.report.export.files import write_exports
from heldout.report.results import DatasetResults
from report.test_escaping import typeset
from studies import Study

COLUMNS = {
    "real": {"label": "Pressure", "unit": "mmHg"},
    "x": {"label": "Dose", "unit": "mg"},
    "g": {"label": "Arm"},
    "firm": {"label": "Clinic"},
}
MODELS = {
    "line": {"formula": "real ~ g * h + x", "weights": "w"},
    "mixed": {"formula": "real ~ g + x + (1 | firm)"},
    "robust": {"formula": "real ~ g + x", "errors": {"kind": "hc3"}},
    "small": {"formula": "real ~ x", "weights": "w"},
    "small_mixed": {"formula": "real ~ x + (1 | firm)"},
}
QUESTIONS = {
    "arms": {"model": "mixed", "compare": "g"},
    "by_squares": {"test": ["small", "line"]},
    "by_wald": {"test": ["small_mixed", "mixed"]},
}


def exported(results):
    """Writes the tables alone, since the figures and the page take most of a report's time."""
    write_exports(DatasetResults("case"), results.folder / "tables")
    return results


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("exports"))
    with chdir(study.folder):
        keys = {"columns": COLUMNS, "split": {"by": "none"}, "questions": QUESTIONS}
        return exported(study.write(ROWS, models=MODELS, **keys).run(until="assess"))


def word_tables(results, name):
    tables = docx.Document(results.folder / f"tables/{name}.docx").tables
    return [{row.cells[0].text: [cell.text for cell in row.cells[1:]] for row in one.rows} for one in tables]


def word_text(results, name):
    return " ".join(one.text for one in docx.Document(results.folder / f"tables/{name}.docx").paragraphs)


def test_the_analysis_of_variance_is_that_of_car(results):
    """In R: car::Anova(lm(real ~ g * h + x, d, weights = w))."""
    terms = results.terms("line")
    squares = {"g": 7.121657287, "h": 3.613282268, "x": 27.384963809, "g:h": 2.895783403}
    assert terms.sum_of_squares.to_dict() == pytest.approx(squares)
    assert terms.residual_sum_of_squares.to_numpy() == close([98.629459919] * 4)
    line, mixed, robust, *_ = word_tables(results, "anova")
    assert line["Term"] == ["df", "Sum of squares", "Mean square", "F", "p"]
    assert line["Arm"] == ["2", "7.122", "3.561", "2.35", "0.104"]
    assert line["Residuals"] == ["65", "98.63", "1.517", "", ""]
    assert mixed["Term"] == ["df", "Denominator df", "F", "p"]
    assert robust["Term"] == ["df", "Denominator df", "Wald F", "p"]
    assert results.terms("mixed").sum_of_squares.isna().all()


def test_the_analysis_of_deviance_is_that_of_car(study):
    """In R: car::Anova(glm(event ~ g + x, binomial, d))."""
    (table,) = word_tables(exported(study.fit(ROWS, "event ~ g + x", "assess", family="binomial")), "anova")
    assert table == {
        "Term": ["df", "Likelihood-ratio χ²", "p"],
        "g": ["2", "3.48", "0.176"],
        "x": ["1", "0.818", "0.366"],
    }


def test_the_methods_of_mixed_models_and_of_tests(results):
    text = word_text(results, "methods")
    for fact in (
        "We modelled Pressure by a linear mixed model (“mixed”: real ~ g + x + (1 | firm)) with a random "
        "intercept for each firm, fitted to all 72 rows by restricted maximum likelihood (REML).",
        "For “mixed” and “small_mixed”, intervals and tests of the fixed effects used the t distribution, "
        "with Satterthwaite's degrees of freedom.",
        "“mixed” was compared with the nested model “small_mixed” by a Wald test.",
        "“line” was compared with the nested model “small” by an F test.",
        "For “robust”, whole terms were tested by type II Wald tests.",
    ):
        assert fact in text


@pytest.mark.parametrize(
    ("formula", "model", "question", "said", "unsaid"),
    [
        (
            "event ~ h + x",
            {"family": "binomial"},
            {"compare": "h", "as": "odds_ratio"},
            ["logistic regression", "exponential of a coefficient", "likelihood-ratio tests", "normal distr"],
            ["standardisation", "averaged"],
        ),
        (
            "event ~ h + x",
            {"family": "binomial", "link": "probit"},
            {"compare": "h", "as": "odds_ratio"},
            ["binomial family, probit link", "log odds, averaged over the fitted rows"],
            ["logistic", "of a coefficient"],
        ),
        (
            "count ~ h + x",
            {"family": "poisson", "errors": {"kind": "quasi"}},
            {"compare": "h", "as": "ratio"},
            ["quasi-Poisson", "by quasi-likelihood", "Pearson's", "standardisation", "by their ratios"],
            ["maximum likelihood"],
        ),
        (
            "real ~ h + x",
            {"ridge": 5},
            {"slope": "x"},
            ["penalised least squares", "average marginal effect", "No standard errors"],
            ["delta method", "type II"],
        ),
    ],
)
def test_the_methods_follow_the_model_and_the_question(study, formula, model, question, said, unsaid):
    results = exported(study.fit(ROWS, formula, "assess", {"questions": {"q": question}}, **model))
    text = word_text(results, "methods")
    assert [words for words in said if words not in text] == []
    assert [words for words in unsaid if words in text] == []


def test_a_table_carries_the_warnings_on_its_scores_and_on_its_estimates(study):
    rows = ROWS.assign(twin=ROWS.x + ROWS.z / 100, day=range(72))
    rows.loc[50:, "real"] += 30
    keys = {"split": {"by": "time", "column": "day", "test": 0.3}, "questions": {"q": {"slope": "x"}}}
    results = exported(study.fit(rows, "real ~ x + twin", "assess", keys))
    for name, checks in {"models": ["drift", "collinearity"], "answers": ["collinearity"]}.items():
        for check in ("drift", "collinearity"):
            assert (results.findings(check)[0] in word_text(results, name)) == (check in checks)
    assert "Warning on the model “m”" in (results.folder / "tables/anova.md").read_text()


def test_each_participant_is_counted_once(study):
    rows = {
        "id": [1, 1, 1, 1, 2, 3, 3, 4],
        "arm": list("aaaaabbb"),
        "sex": list("ffffmffm"),
        "age": [20, 20, 20, 20, 60, 30, 30, 50],
        "y": [1, 2, 3, 4, 10, 5, 7, 9],
    }
    keys = {"group": "id", "describe_by": "arm", "columns": {"id": {"label": "patient"}}}
    results = exported(study.fit(rows, "y ~ arm + sex + age", "assess", keys))
    assert word_tables(results, "description_by") == [
        {
            "": ["arm: a\nn = 2", "arm: b\nn = 2", "All\nn = 4"],
            "Rows": ["5", "3", "8"],
            "y†": ["4.00 (3.54)", "7.00 (2.00)", "5.12 (3.27)"],
            "sex: f": ["1 (50.0%)", "1 (50.0%)", "2 (50.0%)"],
            "sex: m": ["1 (50.0%)", "1 (50.0%)", "2 (50.0%)"],
            "age": ["40.0 (28.3)", "40.0 (14.1)", "40.0 (18.3)"],
        }
    ]
    assert "† It varies within the same patient" in word_text(results, "description_by")
    assert word_tables(results, "description")[0]["age"][0] == "40.0 ± 18.3\n20 to 60"


def test_in_a_crossover_a_participant_is_counted_in_each_arm(study):
    rows = {"id": [1, 1, 1, 2, 2, 3], "arm": list("aababa"), "age": [20] * 3 + [30] * 2 + [70], "y": range(6)}
    results = study.fit(rows, "y ~ arm + age", "assess", {"group": "id", "describe_by": "arm"})
    ages = results.table("description_by.csv").query("column == 'age'")
    assert ages[["n", "mean"]].to_numpy().tolist() == [[3, 40], [2, 25], [3, 40]]


def test_the_author_chooses_rows_and_digits_and_no_fit_is_repeated(study):
    def fit_digest():
        return Digests(Catalogue(), load_settings({})).fit("case", "m")

    keys = {"columns": COLUMNS, "questions": {"first": {"compare": "h"}, "second": {"slope": "x"}}}
    study.fit(ROWS, "real ~ g + h + x", "prepare", keys)
    before = fit_digest()
    keys["tables"] = {
        "models": {"rows": ["x", "h"], "digits": 4, "scores": ["mae"]},
        "anova": {"rows": ["x", "g"]},
        "description": {"rows": ["z", "real"], "digits": 0},
        "answers": {"rows": ["second"], "digits": 4},
    }
    results = exported(study.fit(ROWS, "real ~ g + h + x", "assess", keys))
    assert fit_digest() == before
    fit = smf.ols("real ~ g + h + x", ROWS).fit()
    slope = "{:.4f}\n{:.4f} to {:.4f}".format(fit.params.x, *fit.conf_int().loc["x"]).replace("-", "−")
    (models,) = word_tables(results, "models")
    assert list(models)[1:5] == ["Dose (mg)", "h: p", "h: q", "Model"]
    assert list(models)[-2:] == ["Rows fitted", "MAE (mmHg), training rows"]
    assert models["Dose (mg)"][0] == slope
    assert "“m” also includes Arm." in word_text(results, "models")
    assert list(word_tables(results, "anova")[0]) == ["Term", "Dose (mg)", "Arm", "Residuals"]
    (described,) = word_tables(results, "description_by")
    assert list(described) == ["", "z", "Pressure (mmHg)"]
    assert described["z"][-1] == f"{ROWS.z.mean():.0f} ({ROWS.z.std():.0f})"
    assert [table["Dose"][0] for table in word_tables(results, "answers")] == [slope]


def test_no_number_is_rounded_to_zero():
    assert [rounded(value, 2) for value in (-0.0031, -0.0, 1234.567)] == ["−0.003", "0.00", "1,234.57"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"models": {"rows": ["z"]}}, 'tables, models: there is no term "z"'),
        ({"models": {"scores": ["auc"]}}, 'there is no score "auc"'),
        ({"description": {"rows": ["reel"]}}, 'no column "reel". Did you mean "real"'),
        ({"answers": {"rows": ["q"]}}, 'there is no question "q"'),
    ],
)
def test_an_unknown_row_is_refused(study, tables, message):
    with pytest.raises(HeldoutError, match=message):
        study.fit(ROWS, "real ~ x", "assess", {"tables": tables})


def test_a_variant_with_other_models_does_not_inherit_the_rows(study):
    study.write(ROWS, models={"m": {"formula": "real ~ x"}}, tables={"models": {"rows": ["x"]}})
    study.write(name="same", extends="case")
    study.write(name="other", extends="case", models={"m": {"formula": "real ~ z"}})
    assert [Catalogue()[name].spec.tables.models.rows for name in ("same", "other")] == [("x",), ()]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.slow
def test_the_latex_fits_the_page(results, tmp_path):
    tables = [path for path in results.folder.glob("tables/*.tex") if path.stem != "methods"]
    assert "in alignment" not in typeset(tmp_path, "\n".join(path.read_text() for path in tables))


@needs_chromium
@pytest.mark.slow
def test_text_files_download_and_back_returns_from_a_link(results):
    with chdir(results.folder.parents[1]):
        Study(results.folder.parents[1]).run(until="report")
    with chromium() as browser:
        page = browser.new_page(viewport=DESKTOP)
        page.goto((results.folder / "report.html").as_uri())
        for name in ("models.tex", "answers.md", "methods.md"):
            with page.expect_download() as download:
                page.locator(f'a[href="tables/{name}"]').first.click()
            assert download.value.suggested_filename == name
            assert download.value.path().read_bytes() == (results.folder / "tables" / name).read_bytes()
        link = page.locator('#question-by_squares a[href="#model-line"]').first
        link.scroll_into_view_if_needed()
        before = page.evaluate("scrollY")
        link.click()
        assert 0 <= page.locator("#model-line").bounding_box()["y"] < 100
        page.go_back()
        page.wait_for_function("before => Math.abs(scrollY - before) < 2", arg=before, timeout=5000)
