import re

import numpy as np
import pytest
from ruamel.yaml import YAML

from heldout.errors import HeldoutError
from heldout.lessons.sections import sections
from heldout.lessons.sections.limits import wide_models
from heldout.lessons.sections.lines import compares_losses
from heldout.report.figures.gallery import Gallery
from heldout.report.results import DatasetResults
from studies import ROOT, SHARED, needs_shared

pytestmark = pytest.mark.slow

# Bishop, Pattern Recognition and Machine Learning (2006), the table of polynomial coefficients.
PUBLISHED = {
    0: [0.19],
    1: [0.82, -1.27],
    3: [0.31, 7.99, -25.43, 17.37],
    9: [
        *(0.35, 232.37, -5321.83, 48568.31, -231639.30),
        *(640042.26, -1061800.52, 1042400.18, -557682.99, 125201.43),
    ],
}


def shipped(name):
    return YAML(typ="safe").load(ROOT / "config" / "datasets" / f"{name}.yaml")


def sections_of(results):
    found = sections(DatasetResults(results.folder.name), Gallery(results.folder / "figures"))
    return {one.anchor: " ".join(re.sub(r"<[^>]+>", " ", one.body).split()) for one in found}


@needs_shared
def test_the_published_table_of_polynomial_coefficients(study):
    sweep = shipped("sine")["models"]["degree"] | {"sweep": {"degree": list(PUBLISHED)}}
    points = SHARED / "reference" / "lecture" / "bishop_curve.csv"
    results = study.write(points, rename={"t": "y"}, split={"by": "none"}, models={"degree": sweep}).run()
    for degree, published in PUBLISHED.items():
        for found, value in zip(results.coefficients(f"degree_{degree}").estimate, published, strict=True):
            assert abs(found - value) <= 0.005 + 1e-6 * abs(value)
    assert "x³ 17.4 48,568" in sections_of(results)["sweep-degree"]


@needs_shared
def test_houses(study):
    results = study.write(name="houses", **shipped("houses")).run("houses", mirror=str(SHARED / "mirror"))
    assert results.table("models/line/final_coefficients.csv").estimate.tolist() == pytest.approx(
        [13_289.634, 111.694], abs=5e-4
    )
    assert ("degree_7", "warn") in {(one["model"], one["severity"]) for one in results.audit["findings"]}
    assert compares_losses(DatasetResults("houses")) and not wide_models(DatasetResults("houses"))
    text = sections_of(results)["line"]
    assert "on all 2,930 rows it is $13,290 plus $111.69 for each sq ft" in text
    assert re.search(r"above the line 4\d\.\d% 50\.0%", text)
    assert re.search(r"At 5,\d{3} sq ft, degree_7 predicts \$\d\d,\d{3} where the line gives \$6", text)


def test_a_lasso_with_more_columns_than_rows_gets_a_page_without_the_lesson_on_ridge(study):
    generator = np.random.default_rng(0)
    data = {f"v{index}": generator.normal(size=20) for index in range(40)}
    data["y"] = 3 * data["v0"] + generator.normal(size=20)
    page = study.fit(data, "y ~ starts_with('v')", "report", lasso=5).page
    assert "The lasso kept" in page and "More coefficients than rows" not in page


@needs_shared
def test_lymphoma(study):
    keys, mirror = shipped("lymphoma"), str(SHARED / "mirror")
    results = study.write(name="lymphoma", **keys).run("lymphoma", mirror=mirror)
    errors = results.score("error_rate", "genes", "cv")
    assert errors.value <= 0.05 < errors.high
    assert wide_models(DatasetResults("lymphoma")) and not compares_losses(DatasetResults("lymphoma"))
    assert "4,027 − 62 = 3,965" in sections_of(results)["wide"]
    del keys["models"]["genes"]["ridge"]
    with pytest.raises(HeldoutError, match="no unique fit"):
        study.write(name="lymphoma", **keys).run("lymphoma", mirror=mirror)


@pytest.mark.parametrize(
    ("process", "model", "phrases"),
    [
        (
            {"family": "binomial", "mean": "1 / (1 + exp(-x - (g == 'b')))"},
            {"formula": "y ~ x + g", "family": "binomial", "sweep": {"ridge": [1, 100]}},
            ["1 trial and probability", "Error rate expected", "g[b] 1.000", "With 2 rows"],
        ),
        (
            {"family": "categorical", "classes": {"p": 1, "q": "exp(x)", "r": "exp(-2 * x)"}},
            {"formula": "y ~ x", "family": "categorical"},
            ["in proportion to 1 for p", "x | r −2.000"],
        ),
        (
            {"family": "poisson", "mean": "exp(1 + x / 2)"},
            {"formula": "y ~ poly(x, {d})", "family": "poisson", "sweep": {"d": [1, 2]}},
            ["estimates from 10 simulated training sets", "poly(x, d)[2]"],
        ),
    ],
)
def test_the_sections_of_other_processes(study, process, model, phrases):
    inputs = {
        "x": {"distribution": "normal", "mean": 0, "sd": 1},
        "g": {"distribution": "choice", "values": ["a", "b"]},
    }
    small = {"inputs": inputs, "test": 30, "repeats": 10, "learning_curves": {"sizes": [2, 80]}}
    keys = {"source": {"simulate": small | process}, "split": {"by": "column", "column": "split"}}
    text = " ".join(sections_of(study.write(**keys, models={"m": model}).run(until="truth")).values())
    assert [phrase for phrase in phrases if phrase not in text] == []
