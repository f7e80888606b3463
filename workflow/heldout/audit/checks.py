"""Every check under its stable id, with what is said when it finds nothing and when it warns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from heldout.audit import data_checks, dependence, fit_checks, panels, prediction_checks, score_checks
from heldout.audit.censoring import censoring
from heldout.audit.evidence import Evidence, Finding, for_each_fit
from heldout.audit.few_clusters import few_clusters
from heldout.audit.leakage import leakage
from heldout.audit.seasons import season
from heldout.audit.weights import sampling_weights
from heldout.store.audit import ASPECTS, Aspect

SCORES: tuple[Aspect, ...] = ("scores",)
COEFFICIENTS: tuple[Aspect, ...] = ("coefficients",)
INTERVALS: tuple[Aspect, ...] = ("intervals",)


@dataclass(frozen=True)
class Check:
    run: Callable[[Evidence], Iterator[Finding]]
    undermines: tuple[Aspect, ...]
    all_clear: str
    brief: str
    """Goes with a number that a warning bears on, unless the finding has a sentence of its own."""


def _left_to_components(check: str) -> Callable[[Evidence], Iterator[Finding]]:
    return for_each_fit(lambda evidence, model: evidence.own_findings(model, check))


CHECKS = {
    "missing": Check(
        data_checks.missing,
        SCORES + COEFFICIENTS,
        "no row has a missing value in a column that is used.",
        "Some of the data is missing, so the estimates may be biased.",
    ),
    "sampling-weights": Check(
        sampling_weights,
        ASPECTS,
        "no model's weights look like those of a survey.",
        "Sampling weights seem to be used without the survey's design, so the answers and intervals may be "
        "wrong.",
    ),
    "duplicates": Check(
        data_checks.duplicates,
        SCORES,
        "test rows repeat training rows no more than chance explains.",
        "Some test rows are copies of training rows, so the test scores are too good.",
    ),
    "leakage": Check(
        leakage,
        SCORES + COEFFICIENTS,
        "no predictor, and no sum of them, was found to give the response away.",
        "A predictor seems to give the response away, so the results may mislead.",
    ),
    "censoring": Check(
        censoring,
        ASPECTS,
        "no column's name suggests that the response is a censored duration.",
        "The response seems to be a censored duration, so the estimates are probably biased.",
    ),
    "time-overlap": Check(
        data_checks.time_overlap,
        SCORES,
        "the held-out rows come after the training rows.",
        "Held-out rows lie among the training rows in time, so the scores are not those of a forecast.",
    ),
    "drift": Check(
        data_checks.drift,
        SCORES,
        "the response and the predictors have much the same means in training and test.",
        "The test rows differ from the training rows, and the test scores partly reflect that.",
    ),
    "unseen-level": Check(
        data_checks.unseen_level,
        SCORES,
        "every held-out row could be predicted.",
        "Some held-out rows could not be predicted, and the scores leave them out.",
    ),
    "rare-level": Check(
        data_checks.rare_level,
        COEFFICIENTS,
        "no level rests on a handful of rows.",
        "A level has very few rows, so its estimate is unreliable.",
    ),
    "assumption": Check(
        data_checks.assumption,
        ASPECTS,
        "what the dataset file assumes holds on every row.",
        "An assumption in the dataset file is false on some rows.",
    ),
    "aliased": Check(
        fit_checks.aliased,
        COEFFICIENTS,
        "no column of the design matrix is a linear combination of others.",
        "Some terms cannot be told apart, so their effects are mixed together.",
    ),
    "collinearity": Check(
        fit_checks.collinearity,
        COEFFICIENTS,
        "no main effect of an unpenalised fit has a variance inflation factor of 10 or more.",
        "Some predictors are highly correlated, so their separate effects are poorly estimated.",
    ),
    "separation": Check(
        fit_checks.separation,
        SCORES + COEFFICIENTS,
        "every estimate is finite.",
        "Some rows are predicted perfectly, so some estimates are not finite.",
    ),
    "convergence": Check(
        fit_checks.convergence,
        ASPECTS,
        "every fit reached its optimum.",
        "A fit did not converge, so some results are missing.",
    ),
    "overdispersion": Check(
        fit_checks.overdispersion,
        SCORES + INTERVALS,
        "no unpenalised model of counts understates their spread.",
        "The counts vary more than the model allows, so the intervals are too narrow.",
    ),
    "excess-zeros": Check(
        fit_checks.excess_zeros,
        SCORES,
        "no plain model of counts expects far too few zeros.",
        "The data has more zeros than the model expects, so its prediction intervals are wrong.",
    ),
    "unequal-odds": Check(
        _left_to_components("unequal-odds"),
        COEFFICIENTS,
        "no ordinal model's odds ratios differ clearly between thresholds.",
        "The odds are not proportional, so each odds ratio is an average of unequal ones.",
    ),
    "proportional-hazards": Check(
        _left_to_components("proportional-hazards"),
        COEFFICIENTS,
        "no Cox model's hazard ratios change clearly during follow-up.",
        "A hazard ratio changes during follow-up, so its estimate is an average over that time.",
    ),
    "few-events": Check(
        _left_to_components("few-events"),
        COEFFICIENTS + INTERVALS,
        "every model has ten events or more for each coefficient.",
        "The events are too few for the coefficients, so the estimates may be too large.",
    ),
    "no-events": Check(
        _left_to_components("no-events"),
        COEFFICIENTS,
        "every level has an event.",
        "A level has no events, so its ratio cannot be estimated.",
    ),
    "nesting": Check(
        _left_to_components("nesting"),
        COEFFICIENTS + INTERVALS,
        "no crossed groups look as if they were nested.",
        "Groups that the model crosses may be nested.",
    ),
    "staggered-treatment": Check(
        panels.staggered_treatment,
        COEFFICIENTS,
        "no treatment was found that starts at different times.",
        "Units start treatment at different times, so effects for units and periods can mislead.",
    ),
    "weak-instrument": Check(
        _left_to_components("weak-instrument"),
        COEFFICIENTS + INTERVALS,
        "every first stage has an F of 10 or more.",
        "The instruments are weak, so the estimate may be biased and its interval too narrow.",
    ),
    "overidentification": Check(
        _left_to_components("overidentification"),
        COEFFICIENTS,
        "no model's instruments are shown to disagree.",
        "The instruments disagree about the effect, so one of them may be invalid.",
    ),
    "heteroscedasticity": Check(
        fit_checks.heteroscedasticity,
        INTERVALS,
        "no continuous model's residuals spread unevenly.",
        "The residuals do not have a constant variance, so the intervals may be wrong.",
    ),
    "repeated-rows": Check(
        lambda evidence: chain(dependence.repeated_rows(evidence), panels.correlated_within_units(evidence)),
        INTERVALS,
        "no column was found by which residuals cluster while the standard errors ignore it.",
        "The rows are not independent, so the intervals may be wrong.",
    ),
    "few-clusters": Check(
        few_clusters,
        INTERVALS,
        "the clusters are enough, in all and on each side of every term.",
        "The standard errors rest on few clusters, so the intervals may be too narrow.",
    ),
    "season": Check(
        season,
        COEFFICIENTS,
        "no model's residuals follow the time of day, the day of the week or the time of year.",
        "The model misses a seasonal pattern, which may confound the estimates.",
    ),
    "autocorrelation": Check(
        dependence.autocorrelation,
        INTERVALS,
        "no standard errors ignore a correlation in time.",
        "Rows close in time are not independent, so the intervals are too narrow.",
    ),
    "influence": Check(
        fit_checks.influence,
        COEFFICIENTS,
        "no single row drives an unpenalised fit.",
        "A single row has a large influence on the estimates.",
    ),
    "impossible-prediction": Check(
        prediction_checks.impossible_prediction,
        SCORES,
        "the predictions stay near the response's range.",
        "Some predictions lie outside the range that the response can take.",
    ),
    "bias": Check(
        prediction_checks.bias,
        SCORES,
        "no model's held-out predictions lie clearly to one side.",
        "The held-out predictions are systematically too high or too low.",
    ),
    "overfit": Check(
        score_checks.overfit,
        SCORES,
        "no model is clearly much worse on held-out rows than on its own.",
        "The model does much worse on held-out rows than on the rows that it was fitted to.",
    ),
    "baseline": Check(
        score_checks.baseline,
        SCORES,
        "every model that was scored beats the baseline of its family.",
        "The model is not shown to predict better than one without predictors.",
    ),
    "calibration": Check(
        prediction_checks.calibration,
        SCORES,
        "no prediction intervals or probabilities are clearly wrong on held-out rows.",
        "The prediction intervals or probabilities do not match what the held-out rows show.",
    ),
}
