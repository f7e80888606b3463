"""What the audit's findings undermine. The header, the index and the sentences all ask here, and so agree."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from heldout.report.results import DatasetResults
from heldout.store.audit import ASPECTS, SEVERITIES, Aspect, FindingRecord, Severity
from heldout.store.summary import TermShape


@dataclass(frozen=True)
class Standing:
    """The gravest findings on a model's scores, coefficients or intervals."""

    aspect: Aspect
    severity: Severity
    checks: list[str]


def warnings_on(results: DatasetResults, model: str | None, *aspects: Aspect) -> list[FindingRecord]:
    """Returns the warnings and failures that undermine any of these aspects of a model."""
    raised = (finding for finding in results.findings_on(model) if finding.is_raised)
    return [finding for finding in raised if set(aspects) & set(finding.undermines)]


def on_estimates(results: DatasetResults, model: str) -> list[FindingRecord]:
    return warnings_on(results, model, "coefficients", "intervals")


def checks_of(findings: Iterable[FindingRecord]) -> list[str]:
    return list(dict.fromkeys(finding.check for finding in findings))


def standings(results: DatasetResults, model: str | None) -> list[Standing]:
    """Intervals get no pass where the model has none, or where the coefficients inside them are in doubt."""
    has_intervals = model is None or results.models[model].traits.has_standard_errors
    is_doubted = bool(warnings_on(results, model, "coefficients"))
    found = []
    for aspect in ASPECTS:
        findings = [finding for finding in results.findings_on(model) if aspect in finding.undermines]
        severity = max([SEVERITIES[0], *(finding.severity for finding in findings)], key=SEVERITIES.index)
        named = [finding for finding in findings if finding.severity == severity or finding.is_raised]
        is_raised = any(finding.is_raised for finding in findings)
        if aspect != "intervals" or is_raised or (has_intervals and not is_doubted):
            found.append(Standing(aspect, severity, checks_of(named)))
    return found


def standings_of_leader(results: DatasetResults, model: str | None) -> list[Standing]:
    """A baseline gets none, since its clean record would read as that of the reader's own models."""
    return [] if model and not results.baseline_of(model) else standings(results, model)


@dataclass(frozen=True)
class Subject:
    """What a sentence or a row of a table rests on."""

    names: set[str]
    """A finding may name it by any of these."""
    coefficients: tuple[str, ...] = ()
    """It quotes these as they stand."""

    def is_named_by(self, finding: FindingRecord) -> bool:
        names = self.coefficients if finding.only_coefficients else self.names
        return not finding.terms or any(name in names for name in finding.terms)


def names_of(shape: TermShape, *coefficients: str) -> Subject:
    """Returns a term, or these of its coefficients, as the subject of findings."""
    return Subject({shape.term, *shape.columns, ", ".join(shape.columns), *coefficients}, coefficients)


def is_unreadable(results: DatasetResults, model: str, names: Subject) -> bool:
    """Tells whether a warning says of these very coefficients that they should not be read."""
    warnings = warnings_on(results, model, "coefficients")
    return any(finding.terms and names.is_named_by(finding) for finding in warnings)


def briefs(findings: Iterable[FindingRecord]) -> list[str]:
    return list(dict.fromkeys(finding.brief or finding.message for finding in findings))


def caveat(results: DatasetResults, model: str, names: Subject, has_interval: bool) -> str:
    """Returns the sentences that must go with a sentence on an effect, wherever it is pasted."""
    findings = warnings_on(results, model, "coefficients")
    findings += warnings_on(results, model, "intervals") if has_interval else []
    return "".join(f" {brief}" for brief in briefs(filter(names.is_named_by, findings)))


def gravest(results: DatasetResults, models: Collection[str | None]) -> list[FindingRecord]:
    """Returns the warnings on the data and on these models, and failures on any, in the audit's order."""
    raised = (finding for finding in results.audit.findings if finding.is_raised)
    return [finding for finding in raised if finding.model in (None, *models) or finding.severity == "fail"]
