"""Every check under its stable id, with what is said when it finds nothing."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from heldout.audit import data_checks, dependence, fit_checks, prediction_checks, score_checks
from heldout.audit.censoring import censoring
from heldout.audit.evidence import Evidence, Finding, for_each_fit
from heldout.audit.few_clusters import few_clusters
from heldout.audit.leakage import FEWEST_ROWS, leakage
from heldout.store.audit import ASPECTS, SEVERITIES, Aspect, FindingRecord

SCORES: tuple[Aspect, ...] = ("scores",)
COEFFICIENTS: tuple[Aspect, ...] = ("coefficients",)
INTERVALS: tuple[Aspect, ...] = ("intervals",)


@dataclass(frozen=True)
class Check:
    run: Callable[[Evidence], Iterator[Finding]]
    undermines: tuple[Aspect, ...]
    all_clear: str


def _left_to_components(check: str) -> Callable[[Evidence], Iterator[Finding]]:
    return for_each_fit(lambda evidence, model: evidence.own_findings(model, check))


CHECKS = {
    "missing": Check(
        data_checks.missing, SCORES + COEFFICIENTS, "no row has a gap in a column that is used."
    ),
    "duplicates": Check(
        data_checks.duplicates, SCORES, "test rows repeat training rows no more than chance explains."
    ),
    "leakage": Check(
        leakage,
        SCORES + COEFFICIENTS,
        "no predictor, and no sum of them, was found to give the response away.",
    ),
    "censoring": Check(
        censoring, ASPECTS, "no column's name suggests that the response is a censored duration."
    ),
    "time-overlap": Check(
        data_checks.time_overlap, SCORES, "the held-out rows come after the training rows."
    ),
    "drift": Check(
        data_checks.drift,
        SCORES,
        "the response and the predictors have much the same means in training and test.",
    ),
    "unseen-level": Check(data_checks.unseen_level, SCORES, "every held-out row could be predicted."),
    "rare-level": Check(data_checks.rare_level, COEFFICIENTS, "no level rests on a handful of rows."),
    "assumption": Check(data_checks.assumption, ASPECTS, "what the dataset file assumes holds on every row."),
    "aliased": Check(fit_checks.aliased, COEFFICIENTS, "no column is a combination of others."),
    "collinearity": Check(
        fit_checks.collinearity,
        COEFFICIENTS,
        "no main effect of an unpenalised fit is nearly given by the others.",
    ),
    "separation": Check(fit_checks.separation, SCORES + COEFFICIENTS, "every estimate is finite."),
    "convergence": Check(fit_checks.convergence, ASPECTS, "every fit reached its optimum."),
    "overdispersion": Check(
        fit_checks.overdispersion,
        SCORES + INTERVALS,
        "no unpenalised model of counts understates their spread.",
    ),
    "excess-zeros": Check(
        fit_checks.excess_zeros, SCORES, "no plain model of counts expects far too few zeros."
    ),
    "unequal-odds": Check(
        _left_to_components("unequal-odds"),
        COEFFICIENTS,
        "no ordinal model's odds ratios differ clearly between thresholds.",
    ),
    "heteroscedasticity": Check(
        fit_checks.heteroscedasticity, INTERVALS, "no continuous model's residuals spread unevenly."
    ),
    "repeated-rows": Check(
        dependence.repeated_rows,
        INTERVALS,
        "no column was found by which residuals cluster while the errors ignore it.",
    ),
    "few-clusters": Check(
        few_clusters, INTERVALS, "the clusters are enough, in all and on each side of every term."
    ),
    "autocorrelation": Check(
        dependence.autocorrelation, INTERVALS, "no standard errors ignore a correlation in time."
    ),
    "influence": Check(fit_checks.influence, COEFFICIENTS, "no single row drives an unpenalised fit."),
    "impossible-prediction": Check(
        prediction_checks.impossible_prediction, SCORES, "the predictions stay near the response's range."
    ),
    "bias": Check(prediction_checks.bias, SCORES, "no model's held-out predictions lie clearly to one side."),
    "overfit": Check(
        score_checks.overfit, SCORES, "no model is clearly much worse on held-out rows than on its own."
    ),
    "baseline": Check(
        score_checks.baseline, SCORES, "every model that was scored beats the baseline of its family."
    ),
    "calibration": Check(
        prediction_checks.calibration,
        SCORES,
        "no intervals or probabilities are clearly off on held-out rows.",
    ),
}


def _why_not_applicable(check: str, evidence: Evidence) -> str | None:
    """A check that could not have fired must not read as a reassurance."""
    unchecked = not any(evidence.has_own_check(model, check) for model in evidence.fitted)
    summaries = [model.summary for model in evidence.fitted]
    has_clusters = any(summary.clusters for summary in summaries)
    has_counts = any(summary.diagnostics.zeros is not None for summary in summaries)
    has_errors = bool(dependence.with_errors(evidence))
    is_judged = any(map(evidence.held_out_splits, evidence.own_models))
    of_scores = ("bias", "overfit", "calibration")
    of_numbers = ("impossible-prediction", "heteroscedasticity", "overdispersion", "censoring")
    reasons = [
        (("duplicates", "drift"), not evidence.table.is_test.any(), "there are no test rows"),
        (
            ("time-overlap", "autocorrelation"),
            not evidence.possible_clocks,
            "the table has no column of times",
        ),
        (("time-overlap", "unseen-level", *of_scores), not evidence.scored.held_out, "no rows are held out"),
        (("duplicates",), bool(evidence.spec.frequency), "with a frequency, rows are meant to repeat"),
        (of_scores, not is_judged, "no model has held-out scores that could judge it"),
        (("few-clusters",), unchecked and not has_clusters, "no errors are clustered"),
        (("repeated-rows", "autocorrelation"), not has_errors, "no model has standard errors"),
        (("excess-zeros",), not has_counts, "there is no plain model of counts"),
        (("unequal-odds",), unchecked, "no ordinal model could be tested"),
        (("leakage",), len(evidence.training) < FEWEST_ROWS, f"it needs {FEWEST_ROWS} training rows"),
        (("assumption",), not evidence.spec.assume, "the dataset file assumes nothing"),
        (of_numbers, evidence.spec.has_classes, "the response is a class"),
        (("overdispersion",), evidence.has_binary_response, "the response is 0 or 1 in every row"),
    ]
    return next((reason for checks, applies, reason in reasons if applies and check in checks), None)


def run_checks(evidence: Evidence) -> list[FindingRecord]:
    """Returns the findings of every check, the gravest first."""
    records = []
    for name, check in CHECKS.items():
        reason = _why_not_applicable(name, evidence)
        passed = Finding("pass", f"does not apply: {reason}." if reason else check.all_clear, undermines=())
        for finding in list(check.run(evidence)) or [passed]:
            undermines = check.undermines if finding.undermines is None else finding.undermines
            fields = asdict(finding)
            fields.update(check=name, undermines=list(undermines), terms=list(finding.terms))
            records.append(FindingRecord(**fields))
    return sorted(records, key=lambda record: -SEVERITIES.index(record.severity))
