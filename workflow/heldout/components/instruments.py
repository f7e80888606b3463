"""Two-stage least squares."""

from collections.abc import Iterator

from heldout.components.base import Columns, Component, Finding, ModelCheck, Traits, Wording
from heldout.display.formats import number, p_value, stated_p, statistic
from heldout.display.grid import Grid
from heldout.language.english import listed
from heldout.language.formulas import parse_formula
from heldout.store.results import ModelFiles
from heldout.store.summary import FirstStage, InstrumentsSummary

# This is Staiger and Stock's (1997) rule of thumb.
LEAST_F = 10
SIGNIFICANCE = 0.05


def _f_test(stage: FirstStage) -> str:
    if stage.f_statistic is None:
        return "no F statistic, since the clusters are too few"
    return statistic(stage.f_statistic, stage.df or 0, stage.df_residual or 0)


class Instruments(Component):
    def applies(self) -> bool:
        return bool(self.summary.instruments)

    @property
    def _quoted(self) -> InstrumentsSummary:
        instruments = self.summary.quoted_fit.instruments
        assert instruments
        return instruments

    @property
    def _columns(self) -> tuple[list[str], list[str]]:
        """The endogenous columns, and the instruments, without any that they are only multiplied by."""
        parts = parse_formula(self.summary.formula or "").instrumented
        assert parts
        shared = {*parts.endogenous.columns} & {*parts.instruments.columns}
        endogenous, instruments = (
            [name for name in part.columns if name not in shared] or part.columns
            for part in (parts.endogenous, parts.instruments)
        )
        return endogenous, instruments

    @property
    def _overidentification_test(self) -> str:
        return "Sargan's test" if self.summary.errors.kind == "classical" else "Hansen's J test"

    def amend_traits(self, traits: Traits) -> None:
        traits.competes = False

    def amend_wording(self, wording: Wording) -> None:
        endogenous, instruments = (list(map(wording.label, names)) for names in self._columns)
        role = "instruments" if instruments[1:] else "the instrument"
        instrumenting = f"{listed(instruments)} as {role} for {listed(endogenous)}"
        wording.kind = "two-stage least squares"
        wording.fitted_by = "two-stage least squares"
        wording.estimation = (
            "It is fitted by two-stage least squares to estimate an effect, and so does not compete for the "
            f"best prediction. {wording.estimation}"
        )
        wording.analysis_of = "variance"
        wording.causal_note = (
            "An estimate that uses instruments is a causal effect only if they are related to the response "
            "in no other way."
        )
        wording.methods_settings.append(instrumenting)
        wording.add_clause(f"with {instrumenting}")
        wording.crude_model = "ordinary least squares without instruments or fixed effects"
        for stage in self._quoted.first_stages:
            wording.paper_rows[f"First-stage F, {wording.label(stage.column)}"] = number(stage.f_statistic)
        if test := self._quoted.overidentification:
            wording.paper_rows["Overidentification, p"] = p_value(test.p_value)

    def sentences(self, columns: Columns) -> list[str]:
        endogenous, instruments = (listed(map(columns.label, names)) for names in self._columns)
        text = (
            f"The estimate for {endogenous} is a causal effect only if {columns.label(columns.response)} is "
            f"related to {instruments} in no other way than through {endogenous} and the other predictors. "
            "The data cannot prove that."
        )
        if test := self._quoted.overidentification:
            verdict = "disagree" if test.p_value < SIGNIFICANCE else "are not shown to disagree"
            text += (
                f" The instruments {verdict} about the effect ({self._overidentification_test} of "
                f"overidentification: χ²({test.df}) = {number(test.statistic)}, {stated_p(test.p_value)})."
            )
        return [text]

    def tables(self, model: ModelFiles) -> dict[str, Grid]:
        stages = self._quoted.first_stages
        rows = [
            [stage.column, row.term, number(row.estimate, 4), number(row.std_error, 4)]
            for stage in stages
            for row in stage.coefficients
        ]
        tests = listed((f"{stage.column} has {_f_test(stage)}" for stage in stages), len(stages))
        conditional = ", given the other endogenous columns (Sanderson and Windmeijer)" * (len(stages) > 1)
        note = (
            "The first stage regresses each endogenous column on the instruments and the other predictors. "
            f"In the test of the instruments under this model's standard errors{conditional}, {tests}. "
            f"An F under {LEAST_F} marks weak instruments."
        )
        header = ["Endogenous column", "Instrument", "Coefficient", "Std. error"]
        return {"First stage": Grid(header, rows, note, text_columns=(0, 1))}

    def checks(self) -> dict[str, ModelCheck]:
        checks: dict[str, ModelCheck] = {"weak-instrument": self._weak}
        if self._quoted.overidentification:
            checks["overidentification"] = self._disagreeing
        return checks

    def _weak(self, *_: object) -> Iterator[Finding]:
        for stage in self._quoted.first_stages:
            if (stage.f_statistic or 0) < LEAST_F:
                yield Finding(
                    "warn",
                    f"{stage.column} is not shown to be predicted well by "
                    f"{listed(row.term for row in stage.coefficients)}: the first stage has "
                    f"{_f_test(stage)}, where {LEAST_F} is the usual minimum. The estimate is then biased "
                    "towards that of ordinary least squares, and its interval is unreliable. Find a stronger "
                    "instrument, or report the regression of the response on the instruments themselves.",
                )

    def _disagreeing(self, *_: object) -> Iterator[Finding]:
        test = self._quoted.overidentification
        if test and test.p_value < SIGNIFICANCE:
            yield Finding(
                "warn",
                f"the instruments ({listed(self._columns[1])}) give different estimates of the effect "
                f"({self._overidentification_test}, {stated_p(test.p_value)}). Either one of them is related "
                "to the response in another way, or the effect differs between the rows that they move. Fit "
                "a model with each instrument alone, and keep those that you can defend.",
            )
