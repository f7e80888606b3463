"""Every check under its stable id, with what is said when it finds nothing."""

from collections.abc import Callable, Iterator

from heldout.audit import data_checks, fit_checks, result_checks
from heldout.audit.evidence import Evidence, Finding
from heldout.audit.leakage import FEWEST_ROWS, leakage
from heldout.store.audit import SEVERITIES, FindingRecord

Check = Callable[[Evidence], Iterator[Finding]]
CHECKS: dict[str, tuple[Check, str]] = {
    "missing": (data_checks.missing, "no row has a gap in a column that is used."),
    "duplicates": (data_checks.duplicates, "test rows repeat training rows no more than chance explains."),
    "leakage": (leakage, "no predictor, and no sum of them, was found to give the response away."),
    "time-overlap": (data_checks.time_overlap, "the held-out rows come after the training rows."),
    "drift": (
        data_checks.drift,
        "the response and the predictors have much the same means in training and test.",
    ),
    "unseen-level": (data_checks.unseen_level, "every held-out row could be predicted."),
    "rare-level": (data_checks.rare_level, "no level rests on a handful of rows."),
    "assumption": (data_checks.assumption, "what the dataset file assumes holds on every row."),
    "aliased": (fit_checks.aliased, "no column is a combination of others."),
    "collinearity": (
        fit_checks.collinearity,
        "no main effect of an unpenalised fit is nearly given by the others.",
    ),
    "separation": (fit_checks.separation, "every estimate is finite."),
    "convergence": (fit_checks.convergence, "every fit reached its optimum."),
    "overdispersion": (fit_checks.overdispersion, "no unpenalised model of counts understates their spread."),
    "heteroscedasticity": (fit_checks.heteroscedasticity, "no continuous model's residuals spread unevenly."),
    "autocorrelation": (fit_checks.autocorrelation, "no standard errors ignore a correlation in time."),
    "influence": (fit_checks.influence, "no single row drives an unpenalised fit."),
    "impossible-prediction": (
        result_checks.impossible_prediction,
        "the predictions stay near the response's range.",
    ),
    "overfit": (result_checks.overfit, "no model is clearly much worse on held-out rows than on its own."),
    "baseline": (result_checks.baseline, "every model that was scored beats the baseline."),
    "calibration": (
        result_checks.calibration,
        "no intervals or probabilities are clearly off on held-out rows.",
    ),
}


def _why_not_applicable(check: str, evidence: Evidence) -> str | None:
    """A check that could not have fired must not read as a reassurance."""
    reasons = [
        (("duplicates", "drift"), not evidence.table.is_test.any(), "there are no test rows"),
        (("time-overlap", "autocorrelation"), not evidence.clock, "the table has no column of times"),
        (
            ("time-overlap", "unseen-level", "overfit", "calibration"),
            not evidence.scored.held_out,
            "no rows are held out",
        ),
        (("leakage",), len(evidence.training) < FEWEST_ROWS, f"it needs {FEWEST_ROWS} training rows"),
        (("assumption",), not evidence.spec.assume, "the dataset file assumes nothing"),
        (
            ("impossible-prediction", "heteroscedasticity", "overdispersion"),
            evidence.spec.has_classes,
            "the response is a class",
        ),
    ]
    return next((reason for checks, applies, reason in reasons if applies and check in checks), None)


def run_checks(evidence: Evidence) -> list[FindingRecord]:
    """The gravest first."""
    findings = []
    for name, (check, all_clear) in CHECKS.items():
        reason = _why_not_applicable(name, evidence)
        found = list(check(evidence)) or [
            Finding("pass", f"does not apply: {reason}." if reason else all_clear)
        ]
        findings += [
            FindingRecord(check=name, severity=one.severity, model=one.model, message=one.message)
            for one in found
        ]
    return sorted(findings, key=lambda one: -SEVERITIES.index(one.severity))
