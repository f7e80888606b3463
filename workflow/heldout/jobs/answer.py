"""Put a dataset's questions to its stored fits. It is part of the job that assesses the dataset."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from heldout.config.dataset import Dataset
from heldout.config.model import Errors, Model
from heldout.config.questions import Question
from heldout.config.settings import Settings
from heldout.config.usage import require_columns
from heldout.errors import FitError, HeldoutError, located
from heldout.estimators.fitting import fit_model
from heldout.estimators.imputation.imputer import Imputer
from heldout.estimators.task import Detail, Task
from heldout.fitted.model import FittedModel
from heldout.fitted.schema import load_model
from heldout.inference.nested import nested_test
from heldout.inference.questions import Inquiry, shares_one_effect
from heldout.jobs.fit import load_rows
from heldout.language.syntax import quote
from heldout.prepare.follow_up import end_of_follow_up
from heldout.store.answers import Answer
from heldout.store.audit import OtherInterval
from heldout.store.clean import CleanRecord
from heldout.store.results import ModelFiles
from heldout.store.tables import Table


def crude_model(model: Model, fit: FittedModel, question: Question) -> Model | None:
    """Returns the unadjusted model, of the question's column within `by`, unless `model` is that."""
    by_column = [
        " + ".join(
            node.written
            for node in fit.encoding.factors
            if node.columns == [name] and not node.calls("strata")
        )
        for name in question.columns
    ]
    has_covariates = not set(fit.encoding.predictors) <= {*question.columns, question.by}
    has_covariates |= bool(model.parsed.absorbed or model.parsed.instrumented)
    if not all(by_column) or not (has_covariates or shares_one_effect(fit, question)):
        return None
    factors = " * ".join(f"({factors})" for factors in by_column)
    # Under a log link an offset is an exposure. Under any other it is an adjustment.
    offset = model.offset if fit.family.link.effect == "ratio" else None
    zero = model.zero and f"~ {factors}"
    within = f" * C({quote(question.by)})" if question.by else ""
    formula = f"{model.parsed.left} ~ {factors}{within}"
    formula += (
        f" + {model.parsed.strata.written}" if fit.family.is_conditional and model.parsed.strata else ""
    )
    formula += f" + {model.parsed.random.written}" if model.parsed.random else ""
    changes = {"formula": formula, "ridge": None, "lasso": None, "offset": offset, "zero": zero}
    return model.model_copy(update=changes)


@dataclass(frozen=True)
class Questioner:
    dataset: str
    spec: Dataset
    record: CleanRecord
    settings: Settings
    models: Mapping[str, ModelFiles]

    def _task(self, model: Model, at: float | None = None) -> Task:
        task = Task.of(self.spec, model, self.record, self.settings)
        return replace(task, horizon=at or task.horizon, imputer=task.imputer and self._imputer)

    @cached_property
    def _imputer(self) -> Imputer | None:
        """A question may divide the rows by an imputed column that its own model lacks."""
        plan = self.record.imputation
        return Imputer(self.spec, self.record.columns, plan) if plan and plan.imputed else None

    def _rows(self, model: Model, more: list[str]) -> Table:
        more = [*more, *(self._imputer.columns if self._imputer else ())]
        table = load_rows(self.dataset, self.record, self._task(model), more)
        return table if self.spec.final_fit else table.take(~table.is_test)

    def _completed(self, rows: Table) -> Table:
        """Returns the rows that answers average over."""
        return self._imputer.stacked(rows) if self._imputer else rows

    def _fit(self, name: str) -> FittedModel:
        return load_model(self.models[name].folder, is_final=self.spec.final_fit)

    def _estimate(self, question: Question, name: str) -> list[Answer]:
        """Returns the adjusted answers, each with the crude one beside it where there is one."""
        fit = self._fit(name)
        rows = self._rows(self.spec.all_models[name], [question.by] if question.by else [])
        if (time := question.at or fit.family.horizon) and self.spec.scale_of(question) in (
            "difference",
            "ratio",
        ):
            end, why = end_of_follow_up(self.spec, rows, fit.response.strata)
            if time > end:
                return [
                    Answer(what=question.column or "", note=f"time {time:,.10g} is too late, since {why}")
                ]
        if question.at:
            # The baseline hazard at another time is another coefficient.
            fit = fit_model(self._task(self.spec.all_models[name], question.at), rows, Detail.ERRORS)
        completed = self._completed(rows)
        answers = Inquiry(self.spec, question, fit, completed).answers()
        model = crude_model(self.spec.all_models[name], fit, question)
        if model is None:
            return answers
        if question.by and completed.frame[question.by].isna().any():
            rows, completed = (
                table.take(table.frame[question.by].notna().to_numpy()) for table in (rows, completed)
            )
        try:
            crude_fit = fit_model(self._task(model, question.at), rows, Detail.ERRORS)
            crudes = Inquiry(self.spec, question, crude_fit, completed).answers()
        except (FitError, HeldoutError):
            return answers
        if [(answer.by, answer.what) for answer in answers] != [(crude.by, crude.what) for crude in crudes]:
            return answers
        return [
            replace(answer, crude=crude.estimate, crude_low=crude.low, crude_high=crude.high)
            for answer, crude in zip(answers, crudes, strict=True)
        ]

    def _test(self, names: list[str]) -> Answer:
        fits = {name: self._fit(name) for name in names}
        smaller, larger = sorted(names, key=lambda name: fits[name].summary.rank or 0)
        about = Answer(model=larger, what=f"{larger} against {smaller}", against=smaller)
        rows = self._completed(self._rows(self.spec.all_models[larger], fits[smaller].encoding.predictors))
        return nested_test(fits[smaller], fits[larger], fits[larger].fitted_rows(rows), about)

    def answer(self, question: Question) -> list[Answer]:
        names = self.spec.models_asked(question)
        require_columns(filter(None, [*question.columns, question.by]), self.record.columns)
        for name in names:
            summary = self.models[name].summary
            if not summary.converged or (self.spec.final_fit and not summary.has_final_fit):
                note = f'the model "{name}" could not be fitted'
                return [Answer(model=name, what=question.column or "", note=note)]
        if question.test:
            return [self._test(names)]
        return [replace(answer, model=names[0]) for answer in self._estimate(question, names[0])]

    def answer_all(self) -> list[Answer]:
        answers = []
        for name, question in self.spec.questions.items():
            with located(f'question "{name}"'):
                answers += [replace(answer, question=name) for answer in self.answer(question)]
        return answers

    def with_other_errors(self, name: str, errors: Errors) -> list[OtherInterval]:
        """Fits a model again with these standard errors, and returns the intervals of its answers."""
        model = self.spec.all_models[name].model_copy(update={"errors": errors})
        questions = {
            key: question
            for key, question in self.spec.questions.items()
            if not question.test and self.spec.models_asked(question)[0] == name
        }
        if not questions:
            return []
        subgroups = [question.by for question in questions.values() if question.by]
        try:
            rows = self._rows(model, subgroups)
            completed = self._completed(rows)
            times = {question.at for question in questions.values()}
            fits = {at: fit_model(self._task(model, at), rows, Detail.ERRORS) for at in times}
            answers = {
                key: Inquiry(self.spec, question, fits[question.at], completed).answers()
                for key, question in questions.items()
            }
        except (FitError, HeldoutError):
            return []
        return [
            OtherInterval(
                question=key,
                by=answer.by,
                what=answer.what,
                response_class=answer.response_class,
                low=answer.low,
                high=answer.high,
            )
            for key, found in answers.items()
            for answer in found
            if math.isfinite(answer.low) and math.isfinite(answer.high)
        ]
