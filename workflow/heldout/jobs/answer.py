"""Put a dataset's questions to its stored fits. It is part of the job that assesses the dataset."""

from dataclasses import dataclass, replace

from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.config.questions import Question
from heldout.config.settings import Settings
from heldout.config.usage import require_columns
from heldout.errors import FitError, HeldoutError, located
from heldout.estimators.fitting import fit_model
from heldout.estimators.task import Detail, Task
from heldout.fitted.model import FittedModel
from heldout.fitted.schema import load_model
from heldout.inference.nested import nested_test
from heldout.inference.questions import Inquiry, shares_one_effect
from heldout.jobs.fit import load_rows
from heldout.language.syntax import quote
from heldout.store.answers import Answer
from heldout.store.clean import CleanRecord
from heldout.store.results import ModelFiles
from heldout.store.tables import Table


def crude_model(model: Model, fit: FittedModel, question: Question) -> Model | None:
    """With the question's column alone, within each level of `by`. None if the model adjusts for nothing."""
    own = [node.written for node in fit.encoding.factors if node.columns == [question.column]]
    is_crude = set(fit.encoding.predictors) <= {question.column, question.by} and not shares_one_effect(
        fit, question
    )
    if not own or is_crude:
        return None
    # Under a log link an offset is an exposure. Under any other it is an adjustment.
    offset = model.offset if fit.family.link.effect == "ratio" else None
    zero = model.zero and f"~ {' + '.join(own)}"
    within = f" * C({quote(question.by)})" if question.by else ""
    formula = f"{model.parsed.response.written} ~ ({' + '.join(own)}){within}"
    formula += f" + {model.parsed.random.written}" if model.parsed.random else ""
    return model.model_copy(
        update={"formula": formula, "ridge": None, "lasso": None, "offset": offset, "zero": zero}
    )


@dataclass(frozen=True)
class Questioner:
    dataset: str
    spec: Dataset
    record: CleanRecord
    settings: Settings
    models: dict[str, ModelFiles]

    def _task(self, model: Model) -> Task:
        return Task.of(self.spec, model, self.record, self.settings)

    def _rows(self, name: str, more: list[str]) -> Table:
        table = load_rows(self.dataset, self.record, self._task(self.spec.all_models[name]), more)
        return table if self.spec.final_fit else table.take(~table.is_test)

    def _fit(self, name: str) -> FittedModel:
        return load_model(self.models[name].folder, is_final=self.spec.final_fit)

    def _with_crude(
        self, question: Question, name: str, fit: FittedModel, rows: Table, found: list[Answer]
    ) -> list[Answer]:
        model = crude_model(self.spec.all_models[name], fit, question)
        if model is None:
            return found
        if question.by:
            rows = rows.take(rows.frame[question.by].notna().to_numpy())
        try:
            crude = Inquiry(
                self.spec, question, fit_model(self._task(model), rows, Detail.ERRORS), rows
            ).answers()
        except (FitError, HeldoutError):
            return found  # The answer stands without it.
        if [(one.by, one.what) for one in found] != [(one.by, one.what) for one in crude]:
            return found
        return [
            replace(answer, crude=plain.estimate, crude_low=plain.low, crude_high=plain.high)
            for answer, plain in zip(found, crude, strict=True)
        ]

    def _test(self, names: list[str]) -> Answer:
        fits = {name: self._fit(name) for name in names}
        smaller, larger = sorted(names, key=lambda name: fits[name].summary.rank or 0)
        about = Answer(model=larger, what=f"{larger} against {smaller}", against=smaller)
        rows = self._rows(larger, fits[smaller].encoding.predictors)
        return nested_test(fits[smaller], fits[larger], rows, about)

    def answer(self, question: Question) -> list[Answer]:
        names, by = self.spec.models_asked(question), list(filter(None, [question.by]))
        require_columns(filter(None, [question.column, question.by]), self.record.columns)
        for name in names:
            summary = self.models[name].summary
            if not summary.converged or (self.spec.final_fit and not summary.has_final_fit):
                return [
                    Answer(
                        model=name, what=question.column or "", note=f'the model "{name}" could not be fitted'
                    )
                ]
        if question.test:
            return [self._test(names)]
        fit, rows = self._fit(names[0]), self._rows(names[0], by)
        found = [replace(one, model=names[0]) for one in Inquiry(self.spec, question, fit, rows).answers()]
        return self._with_crude(question, names[0], fit, rows, found)

    def answer_all(self) -> list[Answer]:
        answers = []
        for name, question in self.spec.questions.items():
            with located(f'question "{name}"'):
                answers += [replace(one, question=name) for one in self.answer(question)]
        return answers
