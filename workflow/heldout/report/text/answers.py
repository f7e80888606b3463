"""The answers to a dataset's questions, in sentences and in tables."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from heldout.display import formats
from heldout.display.formats import stated_p, with_unit
from heldout.display.grid import Grid
from heldout.language.english import listed
from heldout.report import doubts
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text import quantities
from heldout.report.text.comparisons import (
    CONTRAST,
    DOUBLE_DIFFERENCE,
    SLOPE,
    Estimate,
    adjusted_for,
    sides,
    split_outcome,
    subject,
)
from heldout.store.answers import Answer
from heldout.store.audit import FindingRecord
from heldout.store.overview import QuestionAbout

MOST_SENTENCES = 3
MOST_NAMED = 10
SIGNIFICANCE = 0.05
OF_TIMES = {"hazard_ratio": "hazard of the event", "time_ratio": "time to the event"}


@dataclass(frozen=True)
class Answered:
    results: DatasetResults
    question: QuestionAbout
    digits: int | None = None
    """The decimal places that the author chose for its table."""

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
    def _by_label(self) -> str:
        return self.results.label(self.question.by or "")

    @property
    def label(self) -> str:
        return listed(map(self.results.label, self.question.columns))

    @property
    def is_ratio(self) -> bool:
        return self.question.scale != "difference"

    @cached_property
    def _subject(self) -> doubts.Subject:
        """Returns the terms that the answers rest on."""
        asked = set(self.question.columns)
        shapes = [shape for shape in self.model.summary.terms if not asked or asked & set(shape.columns)]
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
        asked = (*self.question.columns, self.question.by)
        names = [self.results.label(name) for shape in shapes for name in shape.columns if name not in asked]
        names += [shape.term for shape in shapes if not shape.columns]
        names += [self.results.label(name) for name in self.model.wording.held_alike if name not in asked]
        if not names and self.question.by in self.model.summary.predictors:
            names = [self._by_label]
        wording = self.model.wording
        clause = wording.coefficient_clause if self.question.scale == "odds_ratio" else wording.average_clause
        return ", ".join(filter(None, [adjusted_for(names, MOST_NAMED), clause]))

    @property
    def _is_at_own_exposure(self) -> bool:
        """Results of an earlier release lack the exposure that turns their answers into rates."""
        return "exposure" in self.model.summary.roles and math.isnan(self.answers[0].mean_exposure)

    def _outcome(self, answer: Answer) -> str:
        if self.question.scale == "odds_ratio":
            return quantities.odds(self.results, self.model, answer.response_class)
        if self.question.scale in OF_TIMES:
            return OF_TIMES[self.question.scale]
        if self._is_at_own_exposure:
            return f"mean of {self.model.wording.response}"
        return quantities.averaged(self.results, self.model.summary, answer.response_class, self.question.at)

    @property
    def _unit(self) -> str:
        is_bare = self.is_ratio or self._is_at_own_exposure
        return "" if is_bare else quantities.averaged_unit(self.results, self.model.summary)

    @property
    def _name(self) -> str:
        """Returns what a textbook calls its figures."""
        if self.question.kind == "means":
            return split_outcome(self._outcome(self.answers[0]))[0]
        if self.question.kind == "slope":
            return SLOPE
        if self.question.contrast and not self._sides:
            return f"{CONTRAST}, as a ratio" if self.is_ratio else CONTRAST
        if len(self._sides) == 2:
            return (
                f"ratio of {self._single_name.partition(' of ')[0]}s" if self.is_ratio else DOUBLE_DIFFERENCE
            )
        return self._single_name

    @property
    def _single_name(self) -> str:
        """Returns the name of a comparison of two levels."""
        ratio = quantities.ratio_name(self.model.summary)
        return ratio if self.question.scale == "ratio" else self.question.scale.replace("_", " ")

    @cached_property
    def _sides(self) -> list[tuple[str, str]]:
        """Returns a clause for each side of each column of a contrast, or none if words cannot say it."""
        clauses: list[tuple[str, str]] = []
        for column, weights in self.question.contrast.items():
            if (levels := sides(weights)) is None or len(clauses) == 2:
                return []
            here, there = (self._one_of(column, side) for side in levels)
            clauses.append((f"{self.results.label(column)} is {here}", f"it is {there}"))
        return clauses

    def _one_of(self, column: str, levels: list[str]) -> str:
        named = [quantities.level_of(self.results, self.model.summary, column, level) for level in levels]
        return " or ".join(named) + (", on average," if levels[1:] else "")

    def _contrasted(self, answer: Answer) -> str:
        estimate = self.estimate(answer)
        outcome = self._outcome(answer)
        if not self._sides:
            figure = with_unit(estimate.figure, estimate.unit)
            if self.is_ratio:
                contrast = f"the contrast {answer.what} of {self.label}"
                return f"{contrast}, applied to the logarithm of the {outcome}, gives the ratio {figure}"
            return f"the contrast {answer.what} of {self.label} is {figure} for the {outcome}"
        first, *second = self._sides
        if not second:
            return f"{subject(outcome)} {estimate.between(*first)}".rstrip(",")
        compared = f"the {outcome} where {first[0]} against where {first[1]}".rstrip(",")
        return f"comparing {compared}, the {self._single_name} is {estimate.between(*second[0])}".rstrip(",")

    def estimate(self, answer: Answer, is_crude: bool = False) -> Estimate:
        """Returns an answer as it is shown. With an exposure that is as a rate, and not as a row's count."""
        scale = 1.0
        if not (self.is_ratio or math.isnan(answer.mean_exposure)):
            scale = quantities.rate_per(self.results, self.model.summary) / answer.mean_exposure
        value, low, high = (answer.estimate, answer.low, answer.high)
        if is_crude:
            value, low, high = (answer.crude, answer.crude_low, answer.crude_high)
        return Estimate(self._name, scale * value, scale * low, scale * high, self._unit, self.digits)

    def _level(self, level: str) -> str:
        return quantities.level_of(self.results, self.model.summary, self._column, level)

    def _stated(self, answer: Answer) -> str:
        if self.question.contrast:
            return self._contrasted(answer)
        estimate = self.estimate(answer)
        outcome = self._outcome(answer)
        if self.question.kind == "slope":
            per = quantities.one_unit(self.results, self._column)
            verb = "falls" if estimate.value < 0 else "rises"
            return f"as {self.label} rises, the {outcome} {verb} by an average of {estimate.size} per {per}"
        here = f"{self.label} is {self._level(answer.level)}"
        if self.question.kind == "means":
            return f"{subject(outcome)} {with_unit(estimate.figure, estimate.unit)} where {here}"
        return f"{subject(outcome)} {estimate.between(here, f'it is {self._level(answer.against)}')}"

    def _tested(self, answer: Answer) -> str:
        verdict = "fits better" if answer.p_value < SIGNIFICANCE else "is not shown to fit better"
        statistic = formats.statistic(answer.statistic, answer.df, answer.df_residual)
        p_value = stated_p(answer.p_value)
        return f"The model “{answer.model}” {verdict} than “{answer.against}”: {statistic}, {p_value}."

    def sentence(self, answer: Answer) -> str:
        where = f"among rows where {self._by_label} is “{answer.by}”" if answer.by else ""
        if math.isnan(answer.statistic if self.question.kind == "test" else answer.estimate):
            what = answer.what if answer.what != self.question.column else ""
            return (
                f"There is no answer for {', '.join(filter(None, [self.label, what, where]))}: {answer.note}."
            )
        has_interval = not math.isnan(answer.p_value) or not math.isnan(answer.low)
        caveat = doubts.caveat(self.results, self.model.name, self._subject, has_interval)
        if self.question.kind == "test":
            return self._tested(answer) + caveat
        estimate = self.estimate(answer)
        p_value = "" if math.isnan(answer.p_value) else stated_p(answer.p_value)
        method = "by Tukey’s method" if self.question.has_all_pairs and estimate.bounds else ""
        text = ", ".join(filter(None, [self._adjustment, where, self._stated(answer)]))
        text += f"{estimate.in_brackets(p_value, method)}.{estimate.doubt}"
        if not math.isnan(answer.crude):
            crude = self.estimate(answer, is_crude=True)
            bounds = f" (95% CI {crude.bounds})" if crude.bounds else ""
            text += f" The crude (unadjusted) {crude.name} is {with_unit(crude.figure, crude.unit)}{bounds}."
        note = f" Note: {answer.note}." if answer.note else ""
        return text + note + caveat + self._with_other_errors(answer)

    def _with_other_errors(self, answer: Answer) -> str:
        """Returns the interval under the standard errors that each warning calls for."""
        key = (answer.question, answer.by, answer.what, answer.response_class)
        sentences = [
            f" With standard errors that are {finding.other_errors}, the interval is "
            f"{self.estimate(replace(answer, low=other.low, high=other.high)).bounds}."
            for finding in self.findings
            for other in finding.other_intervals
            if (other.question, other.by, other.what, other.response_class) == key
        ]
        return "".join(dict.fromkeys(sentences))

    def _size(self, answer: Answer) -> float:
        return abs(math.log(answer.estimate or math.inf) if self.is_ratio else self.estimate(answer).value)

    @property
    def sentences(self) -> list[str]:
        """Returns a sentence for each answer or, of many, for the most extreme."""
        if len(self.answers) <= MOST_SENTENCES:
            return list(map(self.sentence, self.answers))
        given = [answer for answer in self.answers if not math.isnan(answer.estimate)]
        if len(given) < 2:
            return [self.sentence((given or self.answers)[0])]
        if self.question.kind == "means":
            lowest = self.sentence(min(given, key=lambda answer: self.estimate(answer).value))
            highest = self.sentence(max(given, key=lambda answer: self.estimate(answer).value))
            among = f"Of the {len(given)} estimates"
            return [f"{among}, this is the lowest. {lowest}", f"{among}, this is the highest. {highest}"]
        strongest = self.sentence(max(given, key=self._size))
        return [f"Of the {len(given)} associations, this is the strongest. {strongest}"]

    def row_label(self, answer: Answer) -> str:
        where = f"{self._by_label} {answer.by}" if answer.by else ""
        what = answer.what
        if self.question.kind == "slope":
            what = what.removeprefix(self._column).removeprefix(", ")
        return "; ".join(filter(None, [where, what])) or self.label

    def figure_label(self, answer: Answer) -> str:
        """Returns the label of its row, with the levels of a comparison spelt out."""
        label = self.row_label(answer)
        if not answer.against:
            return label
        stored = f"{answer.level} {'/' if self.is_ratio else '−'} {answer.against}"
        return label.replace(stored, f"{self._level(answer.level)} against {self._level(answer.against)}")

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
        if self.question.kind == "means":
            return quantities.axis_label(outcome, unit)
        if self.question.kind == "slope":
            unit = f"{unit} per {quantities.one_unit(self.results, self._column)}".lstrip()
            return quantities.axis_label(f"average slope of the {outcome}", unit)
        if self.question.scale in OF_TIMES:
            return self._name.capitalize()
        name = f"{self._name} {split_outcome(outcome)[1] if self.is_ratio else f'in the {outcome}'}"
        return quantities.axis_label(name, unit)

    def _cell(self, answer: Answer, is_crude: bool = False) -> str:
        estimate = self.estimate(answer, is_crude)
        return f"{estimate.figure}\n{estimate.bounds}".strip()

    @property
    def grid(self) -> Grid:
        answers = self.answers
        if self.question.kind == "test":
            (test,) = answers
            statistic = test.note or formats.statistic(test.statistic, test.df, test.df_residual)
            row = [test.what, statistic, formats.p_value(test.p_value)]
            note = f"A test of whether the larger model fits {self.model.wording.response} better."
            return Grid(["Models", "Statistic", "p"], [row], note)
        header = [self.label, f"{self._name.capitalize()}\n95% CI"]
        columns = [list(map(self._cell, answers))]
        if any(not math.isnan(answer.p_value) for answer in answers):
            header.append("p")
            columns.append([formats.p_value(answer.p_value) for answer in answers])
        if any(not math.isnan(answer.crude) for answer in answers):
            header.append("Crude (unadjusted)\n95% CI")
            columns.append([self._cell(answer, is_crude=True) for answer in answers])
        notes = [f"{self.heading}, from the model “{self.model.name}”. {self._adjustment}."]
        if self.question.has_all_pairs:
            notes.append("Intervals and p-values are adjusted for all pairs by Tukey’s method.")
        for note in dict.fromkeys(answer.note for answer in answers if answer.note):
            noted = [self.row_label(answer) for answer in answers if answer.note == note]
            notes.append(f"{'Note' if len(noted) == len(answers) else listed(noted)}: {note}.")
        rows = [list(row) for row in zip(map(self.row_label, answers), *columns, strict=True)]
        return Grid(header, rows, " ".join(notes))


def answered(results: DatasetResults) -> list[Answered]:
    return [Answered(results, question) for question in results.overview.questions]


def answer_sentences(results: DatasetResults) -> list[str]:
    return [sentence for question in answered(results) for sentence in question.sentences]
