"""The answers to a dataset's questions, in sentences and in tables."""

import math
from dataclasses import dataclass
from functools import cached_property

from heldout.display import formats
from heldout.display.formats import number, stated_p
from heldout.display.grid import Grid
from heldout.language.english import listed
from heldout.report import doubts
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text import quantities
from heldout.report.text.quantities import signed, with_unit
from heldout.store.answers import Answer
from heldout.store.audit import FindingRecord
from heldout.store.overview import QuestionAbout

MOST_SENTENCES = 3
MOST_NAMED = 10
SIGNIFICANCE = 0.05
SCALE_NAMES = {
    "difference": "Difference",
    "ratio": "Ratio",
    "odds_ratio": "Odds ratio",
    "means": "Mean",
    "slope": "Slope",
}


@dataclass(frozen=True)
class Answered:
    results: DatasetResults
    question: QuestionAbout

    @property
    def answers(self) -> list[Answer]:
        return self.results.answers[self.question.name]

    @property
    def model(self) -> ShownModel:
        return self.results.models[self.answers[0].model]

    @property
    def _column(self) -> str:
        return self.question.column or ""

    @property
    def label(self) -> str:
        return self.results.label(self._column)

    @property
    def is_ratio(self) -> bool:
        return self.question.scale != "difference"

    @cached_property
    def _subject(self) -> doubts.Subject:
        """Returns the terms that the answers rest on."""
        shapes = [
            shape for shape in self.model.summary.terms if self.question.column in (None, *shape.columns)
        ]
        table = self.model.table("coefficients")
        coefficients = table.term[table.whole_term.isin([shape.term for shape in shapes])]
        names = {name for shape in shapes for name in doubts.names_of(shape).names}
        return doubts.Subject(names | set(coefficients))

    @property
    def findings(self) -> list[FindingRecord]:
        warnings = doubts.on_estimates(self.results, self.model.name)
        return [finding for finding in warnings if self._subject.is_named_by(finding)]

    @property
    def _adjustment(self) -> str:
        shapes = self.model.summary.terms
        asked = (self.question.column, self.question.by)
        names = [self.results.label(name) for shape in shapes for name in shape.columns if name not in asked]
        names += [shape.term for shape in shapes if not shape.columns]
        return f"adjusted for {listed(dict.fromkeys(names), MOST_NAMED)}" if names else "with no adjustment"

    def _outcome(self, answer: Answer) -> str:
        if self.question.scale == "odds_ratio":
            return quantities.odds(self.results, self.model, answer.response_class)
        summary = self.model.summary
        return quantities.averaged(self.results, summary, answer.response_class, per_exposure=False)

    @property
    def _unit(self) -> str:
        return "" if self.is_ratio else quantities.averaged_unit(self.results, self.model.summary)

    def _figure(self, value: float) -> str:
        if self.is_ratio:
            return formats.ratio(value)
        return number(value, 4) if self.question.kind == "means" else signed(value)

    def _bounds(self, value: float, low: float, high: float) -> str:
        if math.isnan(low):
            return ""
        if self.is_ratio:
            return formats.ratio_interval(value, low, high)
        return f"{self._figure(low)} to {self._figure(high)}"

    def _level(self, level: str) -> str:
        is_label = self._column in self.model.summary.categories or self.results.is_time(self._column)
        return f"“{level}”" if is_label else with_unit(level, self.results.unit(self._column))

    def _stated(self, answer: Answer) -> str:
        size = with_unit(self._figure(answer.estimate), self._unit)
        outcome = self._outcome(answer)
        if self.question.kind == "slope":
            per = quantities.one_unit(self.results, self._column)
            return f"the {outcome} changes with {self.label} by an average of {size} per {per}"
        level = self._level(answer.level)
        if self.question.kind == "means":
            return f"with {self.label} at {level}, the {outcome} is {size}"
        change = f"{size} times the" if self.is_ratio else f"a difference of {size} in the"
        return (
            f"{self.label} at {level} rather than {self._level(answer.against)} goes with {change} {outcome}"
        )

    def _tested(self, answer: Answer) -> str:
        verdict = "fits better" if answer.p_value < SIGNIFICANCE else "is not shown to fit better"
        statistic = formats.statistic(answer.statistic, answer.df, answer.df_residual)
        p_value = stated_p(answer.p_value)
        return f"The model “{answer.model}” {verdict} than “{answer.against}”: {statistic}, {p_value}."

    def sentence(self, answer: Answer) -> str:
        where = f"where {self.results.label(self.question.by or '')} is “{answer.by}”" if answer.by else ""
        if math.isnan(answer.statistic if self.question.kind == "test" else answer.estimate):
            what = answer.what if answer.what != self.question.column else ""
            return (
                f"There is no answer for {', '.join(filter(None, [self.label, what, where]))}: {answer.note}."
            )
        has_interval = not math.isnan(answer.p_value) or not math.isnan(answer.low)
        caveat = doubts.caveat(self.results, self.model.name, self._subject, has_interval)
        if self.question.kind == "test":
            return self._tested(answer) + caveat.replace("its interval", "its p-value")
        text = ", ".join(filter(None, [where, self._stated(answer)]))
        # A column's own name keeps its case.
        text = text[0].upper() + text[1:] if where or self.question.kind != "compare" else text
        if bounds := self._bounds(answer.estimate, answer.low, answer.high):
            p_value = "" if math.isnan(answer.p_value) else f"; {stated_p(answer.p_value)}"
            method = ", by Tukey’s method" if self.question.has_all_pairs else ""
            text += f" (95% interval {bounds}{p_value}{method})"
        text += f", {self._adjustment}."
        if not math.isnan(answer.crude):
            crude = with_unit(self._figure(answer.crude), self._unit)
            bounds = self._bounds(answer.crude, answer.crude_low, answer.crude_high)
            text += f" The crude figure is {crude}{f' ({bounds})' if bounds else ''}."
        return text + (f" Note: {answer.note}." if answer.note else "") + caveat

    def _size(self, answer: Answer) -> float:
        return abs(math.log(answer.estimate or math.inf) if self.is_ratio else answer.estimate)

    @property
    def sentences(self) -> list[str]:
        """Returns a sentence for each answer or, of many, for the most extreme."""
        if len(self.answers) <= MOST_SENTENCES:
            return list(map(self.sentence, self.answers))
        given = [answer for answer in self.answers if not math.isnan(answer.estimate)]
        if len(given) < 2:
            return [self.sentence((given or self.answers)[0])]
        if self.question.kind == "means":
            lowest = self.sentence(min(given, key=lambda answer: answer.estimate))
            highest = self.sentence(max(given, key=lambda answer: answer.estimate))
            means = f"{len(given)} means"
            return [f"The lowest of {means}: {lowest}", f"The highest of {means}: {highest}"]
        return [f"The largest of {len(given)} estimates: {self.sentence(max(given, key=self._size))}"]

    def row_label(self, answer: Answer) -> str:
        where = f"{self.results.label(self.question.by or '')} {answer.by}" if answer.by else ""
        what = answer.what
        if self.question.kind == "slope":
            what = what.removeprefix(self._column).removeprefix(", ")
        return "; ".join(filter(None, [where, what])) or self.label

    @property
    def heading(self) -> str:
        """Says what its figures are."""
        if self.question.kind == "test":
            return "Test"
        outcome = self._outcome(self.answers[0])
        classes = self.model.summary.classes
        if len(classes) > 2 and self.question.scale == "odds_ratio":
            outcome = self.model.wording.common_odds or f"odds of each class against “{classes[0]}”"
        elif len(classes) > 2:
            outcome = "probability of each class"
        unit = self._unit
        name = "Ratio of the" if self.is_ratio else "Difference in the"
        if self.question.kind == "means":
            name = "Adjusted"
        elif self.question.kind == "slope":
            name = "Average slope of the"
            unit = f"{unit} per {quantities.one_unit(self.results, self._column)}".lstrip()
        return f"{name} {outcome}" + (f" ({unit})" if unit else "")

    def _cell(self, value: float, low: float, high: float) -> str:
        if math.isnan(value):
            return formats.NOTHING
        return f"{self._figure(value)}\n{self._bounds(value, low, high)}".strip()

    @property
    def grid(self) -> Grid:
        answers = self.answers
        checks = ", ".join(doubts.checks_of(self.findings))
        warning = f"The audit has warnings that bear on this table ({checks})." if checks else ""
        if self.question.kind == "test":
            (test,) = answers
            statistic = test.note or formats.statistic(test.statistic, test.df, test.df_residual)
            row = [test.what, statistic, formats.p_value(test.p_value)]
            return Grid(["Models", "Statistic", "p"], [row], warning)
        name = SCALE_NAMES[self.question.scale if self.question.kind == "compare" else self.question.kind]
        header = [self.label, f"{name}\n95% interval"]
        columns = [[self._cell(answer.estimate, answer.low, answer.high) for answer in answers]]
        if any(not math.isnan(answer.p_value) for answer in answers):
            header.append("p")
            columns.append([formats.p_value(answer.p_value) for answer in answers])
        if any(not math.isnan(answer.crude) for answer in answers):
            header.append("Crude\n95% interval")
            crude = [self._cell(answer.crude, answer.crude_low, answer.crude_high) for answer in answers]
            columns.append(crude)
        notes = [f"{self.heading}, from the model “{self.model.name}”, {self._adjustment}."]
        if self.question.has_all_pairs:
            notes.append("Intervals and p-values are adjusted for all pairs by Tukey’s method.")
        for note in dict.fromkeys(answer.note for answer in answers if answer.note):
            noted = [self.row_label(answer) for answer in answers if answer.note == note]
            notes.append(f"{'Note' if len(noted) == len(answers) else listed(noted)}: {note}.")
        rows = [list(row) for row in zip(map(self.row_label, answers), *columns, strict=True)]
        return Grid(header, rows, " ".join([*notes, warning]).strip())


def answered(results: DatasetResults) -> list[Answered]:
    return [Answered(results, question) for question in results.overview.questions]


def answer_sentences(results: DatasetResults) -> list[str]:
    return [sentence for question in answered(results) for sentence in question.sentences]
