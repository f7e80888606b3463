"""The answers to a dataset's questions, in sentences and in tables."""

import math
from dataclasses import dataclass
from functools import cached_property

from heldout.display import formats
from heldout.display.formats import number, stated_p
from heldout.display.grid import Grid
from heldout.language.english import listed
from heldout.report import doubts
from heldout.report.results import DatasetResults
from heldout.report.text import quantities
from heldout.report.text.quantities import signed, singular, with_unit
from heldout.store.answers import Answer
from heldout.store.audit import FindingRecord
from heldout.store.overview import QuestionAbout
from heldout.store.summary import Summary

MOST_SENTENCES, MOST_NAMED = 3, 10
LEVEL = 0.05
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
    def model(self) -> str:
        return self.answers[0].model

    @property
    def _summary(self) -> Summary:
        return self.results.models[self.model].summary

    @property
    def label(self) -> str:
        return self.results.label(self.question.column or "")

    @property
    def is_ratio(self) -> bool:
        return self.question.scale != "difference"

    @cached_property
    def _names(self) -> doubts.Subject:
        """All by which a finding may name the terms that the answers rest on."""
        shapes = [one for one in self._summary.terms if self.question.column in (None, *one.columns)]
        table = self.results.models[self.model].table("coefficients")
        coefficients = table.term[table.whole_term.isin([one.term for one in shapes])]
        names = {name for shape in shapes for name in doubts.names_of(shape).names}
        return doubts.Subject(names | set(coefficients))

    @property
    def findings(self) -> list[FindingRecord]:
        found = [
            one
            for aspect in ("coefficients", "intervals")
            for one in doubts.warnings_on(self.results, self.model, aspect, self._names)
        ]
        return [one for one in self.results.audit.findings if one in found]

    @property
    def adjustment(self) -> str:
        shapes, asked = self._summary.terms, (self.question.column, self.question.by)
        names = [self.results.label(name) for shape in shapes for name in shape.columns if name not in asked]
        names += [shape.term for shape in shapes if not shape.columns]
        return f"adjusted for {listed(dict.fromkeys(names), MOST_NAMED)}" if names else "with no adjustment"

    def outcome(self, answer: Answer) -> str:
        label = answer.response_class or None
        if self.question.scale == "odds_ratio":
            return quantities.odds(self.results, self._summary, label)
        return quantities.averaged(self.results, self._summary, label, per_exposure=False)

    @property
    def unit(self) -> str:
        return "" if self.is_ratio else quantities.averaged_unit(self.results, self._summary)

    @property
    def per(self) -> str:
        """Of a slope."""
        column = self.question.column or ""
        unit = "day" if self.results.is_time(column) else singular(self.results.unit(column))
        return unit if unit and " to " not in unit else "unit"

    def figure(self, value: float) -> str:
        if self.is_ratio:
            return formats.ratio(value)
        return number(value, 4) if self.question.kind == "means" else signed(value)

    def _bounds(self, value: float, low: float, high: float) -> str:
        if math.isnan(low):
            return ""
        return (
            formats.ratio_interval(value, low, high)
            if self.is_ratio
            else f"{self.figure(low)} to {self.figure(high)}"
        )

    def _level(self, level: str) -> str:
        column = self.question.column or ""
        is_label = column in self._summary.categories or self.results.is_time(column)
        return f"“{level}”" if is_label else with_unit(level, self.results.unit(column))

    def _stated(self, answer: Answer) -> str:
        size, outcome = with_unit(self.figure(answer.estimate), self.unit), self.outcome(answer)
        if self.question.kind == "slope":
            return f"the {outcome} changes with {self.label} by an average of {size} per {self.per}"
        if self.question.kind == "means":
            return f"with {self.label} at {self._level(answer.level)}, the {outcome} is {size}"
        change = (
            f"{size} times the {outcome}" if self.is_ratio else f"a difference of {size} in the {outcome}"
        )
        return (
            f"{self.label} at {self._level(answer.level)} rather than {self._level(answer.against)} goes "
            f"with {change}"
        )

    def _tested(self, answer: Answer) -> str:
        verdict = "fits better" if answer.p_value < LEVEL else "is not shown to fit better"
        statistic = formats.statistic(answer.statistic, answer.df, answer.df_residual)
        return (
            f"The model “{answer.model}” {verdict} than “{answer.against}”: {statistic}, "
            f"{stated_p(answer.p_value)}."
        )

    def sentence(self, answer: Answer) -> str:
        where = f"where {self.results.label(self.question.by or '')} is “{answer.by}”" if answer.by else ""
        if math.isnan(answer.statistic if self.question.kind == "test" else answer.estimate):
            asked = ", ".join(
                filter(None, [self.label, answer.what if answer.what != self.question.column else "", where])
            )
            return f"There is no answer for {asked}: {answer.note}."
        caveat = doubts.caveat(
            self.results,
            self.model,
            self._names,
            has_interval=not math.isnan(answer.p_value) or not math.isnan(answer.low),
        )
        if self.question.kind == "test":
            return self._tested(answer) + caveat.replace("its interval", "its p-value")
        text = ", ".join(filter(None, [where, self._stated(answer)]))
        # A column's own name keeps its case.
        text = text[0].upper() + text[1:] if where or self.question.kind != "compare" else text
        if bounds := self._bounds(answer.estimate, answer.low, answer.high):
            p_value = "" if math.isnan(answer.p_value) else f"; {stated_p(answer.p_value)}"
            text += (
                " (95% interval "
                f"{bounds}{p_value}{', by Tukey’s method' if self.question.has_all_pairs else ''})"
            )
        text += f", {self.adjustment}."
        if not math.isnan(answer.crude):
            bounds = self._bounds(answer.crude, answer.crude_low, answer.crude_high)
            text += (
                " The crude figure is "
                f"{with_unit(self.figure(answer.crude), self.unit)}{f' ({bounds})' if bounds else ''}."
            )
        return text + (f" Note: {answer.note}." if answer.note else "") + caveat

    @property
    def sentences(self) -> list[str]:
        """Of many answers, the outermost."""
        given = [one for one in self.answers if not math.isnan(one.estimate)]
        if len(self.answers) <= MOST_SENTENCES or len(given) < 2:
            return [
                self.sentence(one)
                for one in (
                    self.answers if len(self.answers) <= MOST_SENTENCES else given or self.answers[:1]
                )
            ]
        if self.question.kind == "means":
            ends = min(given, key=lambda one: one.estimate), max(given, key=lambda one: one.estimate)
            return [
                f"The {which} of {len(given)} means: {self.sentence(one)}"
                for which, one in zip(("lowest", "highest"), ends, strict=True)
            ]
        largest = max(
            given, key=lambda one: abs(math.log(one.estimate or math.inf) if self.is_ratio else one.estimate)
        )
        return [f"The largest of {len(given)} estimates: {self.sentence(largest)}"]

    def row_label(self, answer: Answer) -> str:
        where = f"{self.results.label(self.question.by or '')} {answer.by}" if answer.by else ""
        what = (
            answer.what.removeprefix(self.question.column or "").removeprefix(", ")
            if self.question.kind == "slope"
            else answer.what
        )
        return "; ".join(filter(None, [where, what])) or self.label

    @property
    def heading(self) -> str:
        """What its figures are."""
        if self.question.kind == "test":
            return "Test"
        outcome = self.outcome(self.answers[0])
        is_one_ratio = self._summary.meaning.is_ordered and self.question.scale == "odds_ratio"
        if len(classes := self._summary.classes) > 2 and not is_one_ratio:
            outcome = (
                f"odds of each class against “{classes[0]}”"
                if self.question.scale == "odds_ratio"
                else "probability of each class"
            )
        unit = " per ".join(filter(None, [self.unit, self.per if self.question.kind == "slope" else ""]))
        unit = f"per {unit}" if self.question.kind == "slope" and not self.unit else unit
        name = {"means": "Adjusted", "slope": "Average slope of the"}.get(
            self.question.kind, "Ratio of the" if self.is_ratio else "Difference in the"
        )
        return f"{name} {outcome}" + (f" ({unit})" if unit else "")

    def _cell(self, value: float, low: float, high: float) -> str:
        return (
            formats.NOTHING
            if math.isnan(value)
            else f"{self.figure(value)}\n{self._bounds(value, low, high)}".strip()
        )

    @property
    def grid(self) -> Grid:
        if self.question.kind == "test":
            (one,) = self.answers
            statistic = one.note or formats.statistic(one.statistic, one.df, one.df_residual)
            return Grid(
                ["Models", "Statistic", "p"],
                [[one.what, statistic, formats.p_value(one.p_value)]],
                self._doubts,
            )
        name = SCALE_NAMES[self.question.scale if self.question.kind == "compare" else self.question.kind]
        header = [self.label, f"{name}\n95% interval"]
        cells = [
            [self.row_label(one) for one in self.answers],
            [self._cell(one.estimate, one.low, one.high) for one in self.answers],
        ]
        if any(not math.isnan(one.p_value) for one in self.answers):
            header.append("p")
            cells.append([formats.p_value(one.p_value) for one in self.answers])
        if any(not math.isnan(one.crude) for one in self.answers):
            header.append("Crude\n95% interval")
            cells.append([self._cell(one.crude, one.crude_low, one.crude_high) for one in self.answers])
        notes = [f"{self.heading}, from the model “{self.model}”, {self.adjustment}."]
        if self.question.has_all_pairs:
            notes.append("Intervals and p-values are adjusted for all pairs by Tukey’s method.")
        for note in dict.fromkeys(one.note for one in self.answers if one.note):
            if all(one.note == note for one in self.answers):
                notes.append(f"Note: {note}.")
                continue
            notes.append(
                f"{listed(self.row_label(one) for one in self.answers if one.note == note)}: {note}."
            )
        return Grid(
            header, [list(row) for row in zip(*cells, strict=True)], " ".join([*notes, self._doubts]).strip()
        )

    @property
    def _doubts(self) -> str:
        checks = dict.fromkeys(one.check for one in self.findings)
        return f"The audit has warnings that bear on this table ({', '.join(checks)})." if checks else ""


def answered(results: DatasetResults) -> list[Answered]:
    return [Answered(results, question) for question in results.overview.questions]


def answer_sentences(results: DatasetResults) -> list[str]:
    return [sentence for one in answered(results) for sentence in one.sentences]
