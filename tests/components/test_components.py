"""Pages, exports, `show` and the audit lay out whatever a component gives."""

import pandas as pd

from heldout import components
from heldout.cli import main
from heldout.components.base import Component, Curves, Finding
from heldout.display.grid import Grid


class Hazard(Component):
    def applies(self):
        return self.summary.formula == "y ~ x"

    def amend_wording(self, wording):
        wording.errors = "from the partial likelihood"
        wording.estimation = f"It models the hazard of {wording.response}."
        wording.methods_errors = "Ties were broken by Efron's method"

    def tables(self, model):
        return {"Baseline hazard": Grid(["Time", "Hazard"], [["365", "0.125"]])}

    def curves(self, model):
        lines = pd.DataFrame({"treated": [1, 0.8], "control": [1, 0.6]}, [0, 365])
        return [Curves("survival", lines, "Days", "Survival", "Arm", "The chance of no event.", named=2)]

    def checks(self):
        return {"few-clusters": lambda *_: iter([Finding("warn", "it has only three events.")])}


def test_a_new_component_reaches_every_output(study, monkeypatch, capsys):
    monkeypatch.setattr(components, "KINDS", (*components.KINDS, Hazard))
    results = study.fit({"x": range(12), "y": [1, 3, 2, 5, 4, 6, 9, 7, 8, 12, 10, 11]}, "y ~ x", "report")
    for text in ("the hazard of y.", "<h4>Baseline hazard</h4>", "The chance of no event.", "three events"):
        assert text in results.page
    assert (results.folder / "figures/survival_m.svg").is_file()
    assert "from the partial likelihood" in (results.folder / "tables/models.md").read_text()
    assert "Efron" in (results.folder / "tables/methods.md").read_text()
    monkeypatch.chdir(results.folder.parents[1])
    assert main(["show", "case", "m"]) == 0
    shown = capsys.readouterr().out
    for text in (
        "errors: from the partial likelihood",
        "Baseline hazard:",
        "few-clusters: it has only three",
    ):
        assert text in shown


def test_a_quantile_that_is_not_unique_says_so_beside_its_estimates(study, monkeypatch, capsys):
    data = {"g": list("aaaabbbb"), "y": [1, 2, 4, 8, 3, 5, 9, 12]}
    results = study.fit(data, "y ~ g", "report", family="laplace")
    section = results.page.partition('id="model-m"')[2].partition("</section>")[0]
    assert "Its estimates are not unique" in section
    monkeypatch.chdir(results.folder.parents[1])
    assert main(["show", "case", "m"]) == 0
    assert "Its estimates are not unique" in capsys.readouterr().out.partition("Coefficients")[0]
