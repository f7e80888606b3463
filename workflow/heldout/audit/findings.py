"""Runs the checks, and turns what they find into the records of audit.json."""

from collections.abc import Callable

from heldout.audit import dependence
from heldout.audit.checks import CHECKS
from heldout.audit.evidence import Evidence
from heldout.audit.leakage import FEWEST_ROWS
from heldout.audit.panels import panels_of
from heldout.audit.patches import patch_for
from heldout.audit.seasons import dated_column
from heldout.config.load import DatasetFile
from heldout.config.model import Errors
from heldout.display.formats import name_of_errors
from heldout.store.audit import SEVERITIES, FindingRecord, OtherInterval


def _why_not_applicable(check: str, evidence: Evidence) -> str | None:
    """A check that could not have fired must not read as a reassurance."""
    unchecked = not any(evidence.has_own_check(model, check) for model in evidence.fitted)
    summaries = [model.summary for model in evidence.fitted]
    has_clusters = any(summary.clusters for summary in summaries)
    has_counts = any(summary.diagnostics.zeros is not None for summary in summaries)
    has_times = bool(evidence.possible_clocks)
    has_errors = bool(dependence.with_errors(evidence))
    is_judged = any(map(evidence.held_out_splits, evidence.own_models))
    panels = (panels_of(evidence, model) for model in evidence.fitted)
    has_panel = check == "staggered-treatment" and any(panels)
    has_weights = any("weights" in summary.roles for summary in summaries)
    spec = evidence.spec
    of_scores = ("bias", "overfit", "calibration")
    of_numbers = ("impossible-prediction", "heteroscedasticity", "overdispersion", "censoring")
    reasons = [
        (("duplicates", "drift"), not evidence.table.is_test.any(), "there are no test rows"),
        (("time-overlap", "autocorrelation"), not has_times, "the table has no column of times"),
        (("time-overlap", "unseen-level", *of_scores), not evidence.scored.held_out, "no rows are held out"),
        (("season",), not dated_column(evidence), "the table has no column of dates"),
        (("duplicates",), bool(spec.frequency), "with a frequency, rows are meant to repeat"),
        (of_scores, not is_judged, "no model has held-out scores that could judge it"),
        (("few-clusters",), unchecked and not has_clusters, "no errors are clustered"),
        (("sampling-weights",), not has_weights, "no model has weights"),
        (("repeated-rows", "autocorrelation"), bool(spec.survey), "the errors follow the survey's design"),
        (("repeated-rows", "autocorrelation"), not has_errors, "no model has standard errors"),
        (("excess-zeros",), not has_counts, "there is no plain model of counts"),
        (("unequal-odds",), unchecked, "no ordinal model could be tested"),
        (("proportional-hazards",), unchecked, "no Cox model could be tested"),
        (("few-events", "no-events"), unchecked, "no model is of a time to an event"),
        (("nesting",), unchecked, "there is no mixed model"),
        (("staggered-treatment",), not has_panel, "no model has effects for both units and periods"),
        (("weak-instrument",), unchecked, "no model has instruments"),
        (("overidentification",), unchecked, "no model has more instruments than it needs"),
        (("censoring",), spec.has_follow_up, "the models allow for censoring"),
        ((*of_numbers, "bias"), spec.has_follow_up, "the response is a time to an event"),
        (("calibration", "overfit"), "start" in spec.first_model.roles, "rows start during follow-up"),
        (("leakage",), len(evidence.training) < FEWEST_ROWS, f"it needs {FEWEST_ROWS} training rows"),
        (("assumption",), not spec.assume, "the dataset file assumes nothing"),
        (of_numbers, spec.has_classes, "the response is a class"),
        (("overdispersion",), evidence.has_binary_response, "the response is 0 or 1 in every row"),
    ]
    return next((reason for checks, applies, reason in reasons if applies and check in checks), None)


def run_checks(
    evidence: Evidence, dataset: DatasetFile, answer_again: Callable[[str, Errors], list[OtherInterval]]
) -> list[FindingRecord]:
    """Returns the findings of every check, the gravest first.

    `answer_again` answers the questions that were put to a model, with other standard errors.
    """
    records = []
    for name, check in CHECKS.items():
        findings = list(check.run(evidence))
        if not findings:
            reason = _why_not_applicable(name, evidence)
            message = f"does not apply: {reason}." if reason else check.all_clear
            records.append(
                FindingRecord(check=name, severity="pass", model=None, message=message, applies=not reason)
            )
        for finding in findings:
            record = FindingRecord(
                check=name,
                severity=finding.severity,
                model=finding.model,
                message=finding.message,
                undermines=list(check.undermines if finding.undermines is None else finding.undermines),
                terms=list(finding.terms),
                only_coefficients=finding.only_coefficients,
                change=patch_for(finding.change, dataset, finding.model) if finding.change else None,
            )
            if record.is_raised:
                record = record.changed(brief=finding.brief or check.brief)
            if record.is_raised and (errors := finding.errors) and finding.model:
                intervals = answer_again(finding.model, errors)
                labels = [evidence.spec.column(name).label or name for name in errors.columns]
                kind = name_of_errors(errors.kind, labels, errors.lags)
                record = record.changed(other_errors=kind, other_intervals=intervals)
            records.append(record)
    return sorted(records, key=lambda record: -SEVERITIES.index(record.severity))
