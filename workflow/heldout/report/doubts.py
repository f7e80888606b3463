"""What the audit's findings undermine. The header, the index and the sentences all ask here, and so agree."""

from collections.abc import Collection
from dataclasses import dataclass

from heldout.language.english import listed
from heldout.report.results import DatasetResults
from heldout.store.audit import ASPECTS, SEVERITIES, Aspect, FindingRecord, Severity
from heldout.store.summary import TermShape


@dataclass(frozen=True)
class Standing:
    """Of a model's scores, coefficients or intervals: the gravest findings on them."""

    aspect: Aspect
    severity: Severity
    checks: list[str]


def findings_on(results: DatasetResults, model: str | None, aspect: Aspect) -> list[FindingRecord]:
    return [one for one in results.audit.findings if one.model in (None, model) and aspect in one.undermines]


def standings(results: DatasetResults, model: str | None) -> list[Standing]:
    found = []
    for aspect in ASPECTS:
        findings = findings_on(results, model, aspect)
        severity = max((one.severity for one in findings), key=SEVERITIES.index, default=SEVERITIES[0])
        checks = dict.fromkeys(one.check for one in findings if one.severity == severity or one.is_raised)
        found.append(Standing(aspect, severity, list(checks)))
    return found


def standings_of_leader(results: DatasetResults, model: str | None) -> list[Standing]:
    """None where a baseline wins, since its clean record would read as that of the reader's own models."""
    return [] if model and not results.baseline_of(model) else standings(results, model)


@dataclass(frozen=True)
class Subject:
    """What a sentence or a row of a table rests on."""

    names: set[str]
    """All by which a finding may name it."""
    coefficients: tuple[str, ...] = ()
    """Those that it quotes as they stand."""

    def is_named_by(self, finding: FindingRecord) -> bool:
        names = self.coefficients if finding.only_coefficients else self.names
        return not finding.terms or any(name in names for name in finding.terms)


def names_of(shape: TermShape, *coefficients: str) -> Subject:
    """Returns a term, or these of its coefficients, as the subject of findings."""
    return Subject({shape.term, *shape.columns, ", ".join(shape.columns), *coefficients}, coefficients)


def warnings_on(results: DatasetResults, model: str, aspect: Aspect, names: Subject) -> list[FindingRecord]:
    """Those on the whole model, and those that name one of these terms."""
    findings = findings_on(results, model, aspect)
    return [finding for finding in findings if finding.is_raised and names.is_named_by(finding)]


def against_reading(results: DatasetResults, model: str, names: Subject) -> list[str]:
    """The checks which say of these very coefficients that they should not be read."""
    return [one.check for one in warnings_on(results, model, "coefficients", names) if one.terms]


def caveat(results: DatasetResults, model: str, names: Subject, has_interval: bool) -> str:
    """What must go with a sentence on an effect, wherever it is pasted."""
    parts = []
    aspects: list[tuple[Aspect, str]] = [("coefficients", "this figure"), ("intervals", "its interval")]
    for aspect, what in aspects if has_interval else aspects[:1]:
        if checks := dict.fromkeys(one.check for one in warnings_on(results, model, aspect, names)):
            parts.append(f"{what} ({', '.join(checks)})")
    return f" The audit doubts {listed(parts)}." if parts else ""


def gravest(results: DatasetResults, models: Collection[str | None]) -> list[FindingRecord]:
    """The warnings on the data and on these models, and failures on any. The audit has them in order."""
    raised = (one for one in results.audit.findings if one.is_raised)
    return [one for one in raised if one.model is None or one.model in models or one.severity == "fail"]
