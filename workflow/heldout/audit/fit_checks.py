"""Checks of each fit, which bear on its coefficients and their standard errors."""

from collections.abc import Iterator

import numpy as np

from heldout.audit.evidence import BEYOND_CHANCE, MOST_ROWS, Evidence, Finding, for_each_fit
from heldout.audit.remedies import (
    either,
    families_above_zero,
    robust_errors,
    simpler,
    takes,
    to_errors,
    to_family,
    to_ridge,
    without_columns,
)
from heldout.audit.rows import excluding_row
from heldout.components import traits_of
from heldout.components.change import Change, dropping
from heldout.config.combinations import families_that_take
from heldout.config.model import Errors
from heldout.language.english import listed
from heldout.language.formulas import term_name
from heldout.store.results import ModelFiles

INFLATION = 10
OVERDISPERSION = 1.5
MILD_OVERDISPERSION = 1.2
SPREAD_RATIO = 1.5
SPREAD_FEWEST_ROWS = 30
# Rows that are fitted exactly leave residuals of rounding error, not of 0.
ROUNDING = 1e-8
EXCESS_ZEROS = 0.03
RARE_ZEROS = 5
COOK_NOTE = 0.5
COOK_WARN = 1.0


def _within_interactions(evidence: Evidence, model: ModelFiles) -> set[str]:
    """Returns the terms that an estimated interaction contains. Without them it would be coded otherwise."""
    table = model.table("coefficients")
    estimated = set(table.whole_term[table.estimate.notna()])
    terms = evidence.terms_of(model)
    return {
        term_name(term)
        for term in terms
        if any(set(term) < set(other) and term_name(other) in estimated for other in terms)
    }


def _without_aliased(evidence: Evidence, model: ModelFiles) -> Change | None:
    """Only a term that has no estimate at all can go without changing the fit."""
    table = model.table("coefficients")
    is_aliased = table.term.isin(model.summary.aliased)
    lost = set(table.whole_term[is_aliased]) - _within_interactions(evidence, model)
    terms = [term for term in evidence.terms_of(model) if term_name(term) in lost]
    is_asked = any(set(factor.columns) <= evidence.asked_columns for term in terms for factor in term)
    if (
        not terms
        or lost & set(table.whole_term[~is_aliased])
        or (is_asked and all(len(term) == 1 for term in terms))
    ):
        return None
    return Change(formula=dropping(terms))


def aliased(evidence: Evidence) -> Iterator[Finding]:
    block = evidence.table.frame[evidence.block_columns]
    if not block.empty:
        values = block.to_numpy()[~evidence.table.is_test]
        if dead := list(block.columns[values.min(axis=0) == values.max(axis=0)]):
            noun = "pixels" if evidence.spec.image else "columns"
            yield Finding(
                "note",
                f"{len(dead):,} of the {block.shape[1]:,} {noun} never vary in the training rows "
                f"({listed(dead, 3)}). Their weights say nothing, and only a penalty or principal "
                "components let the block be fitted.",
                undermines=(),
            )
    for model in evidence.fitted:
        traits = traits_of(model.summary)
        if absorbed := traits.absorbed_terms:
            table = model.table("coefficients")
            whole_terms = set(table.whole_term[table.term.isin(absorbed)])
            is_usual = whole_terms <= _within_interactions(evidence, model)
            remedy = (
                "Leave out the term or, to estimate it, use a random intercept or clustered errors in place "
                "of the effect that absorbs it."
            )
            yield Finding(
                "note" if is_usual else "warn",
                f"there is no estimate for {listed(absorbed)}: the absorbed effects of "
                f"{listed(traits.absorbed_columns)} account for all the variation. "
                f"{'The interactions are not affected.' if is_usual else remedy}",
                model.name,
                terms=tuple(absorbed),
                only_coefficients=True,
                change=_without_aliased(evidence, model),
            )
        if terms := [term for term in model.summary.aliased if term not in absorbed]:
            others = model.summary.aliased_with
            harm = f" Its effect is mixed into the coefficients of {listed(others)}." if others else ""
            if "strata" in model.summary.roles and not others:
                text = f"{listed(terms)} does not vary within the strata, so it has no estimate."
                yield Finding("note", text, model.name, terms=tuple(terms), only_coefficients=True)
                continue
            yield Finding(
                "warn",
                f"{listed(terms)} cannot be told from the other columns in the training rows (it is a linear "
                f"combination of them), so it has no estimate.{harm} Leave out its term"
                f"{', or theirs' if others else ''}.",
                model.name,
                terms=(*terms, *others),
                only_coefficients=True,
                change=_without_aliased(evidence, model),
            )


@for_each_fit
def collinearity(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    vifs = model.summary.diagnostics.inflation_within_units
    where = "within the levels that have effects of their own, "
    if vifs is None:
        vifs = model.summary.diagnostics.variance_inflation or {}
        where = ""
    if high := sorted(((vif, name) for name, vif in vifs.items() if vif and vif >= INFLATION), reverse=True):
        changes = (without_columns(evidence, model, name.split(", ")) for _, name in high)
        yield Finding(
            "warn",
            f"{where}{listed(f'{name} (VIF {vif:,.0f})' for vif, name in high)} can be predicted almost "
            "exactly from the other predictors. The variance inflation factor (VIF) says that their standard "
            f"errors are up to {np.sqrt(high[0][0]):,.0f} times those of uncorrelated predictors, so do not "
            "interpret their coefficients one by one. The scores are not affected. Drop one at a time, "
            "starting from the highest VIF, or combine them.",
            terms=tuple(name for _, name in high),
            change=next(filter(None, changes), None),
        )


@for_each_fit
def separation(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    if model.summary.separation:
        yield Finding(
            "warn",
            "some training rows are predicted perfectly, so there is no finite estimate for "
            f"{listed(model.summary.separated)}. Predictions for such rows are all but certain, and one miss "
            "among them inflates the log loss. If such a predictor is a result of the response, leave it "
            f"out. Otherwise try {simpler(model.summary, 'merging the level', 'dropping the term')}.",
            terms=tuple(model.summary.separated),
            change=to_ridge(model.summary),
        )


def convergence(evidence: Evidence) -> Iterator[Finding]:
    for model in evidence.models:
        summary = model.summary
        if not summary.converged:
            text = (
                f"no fit was found: {summary.reason}. It has no coefficients or scores. Try a simpler model."
            )
            yield Finding("fail", text, model.name)
            continue
        if failure := summary.cv_failure:
            text = (
                f"{failure.rstrip('.')}. It has no cross-validated scores. Use more folds or a simpler model."
            )
            yield Finding("warn", text, model.name, ("scores",))
        if (final := summary.final_fit) and not final.converged:
            text = (
                f"the fit on all rows failed: {final.reason}. It has no final coefficients or new "
                "predictions."
            )
            yield Finding("fail", text, model.name)
        if model in evidence.own_models:
            yield from evidence.own_findings(model, "convergence")
        if summary.exact_fit:
            yield Finding(
                "note",
                "the fit passes through every training row, so the residual variance is 0 and the "
                "likelihood has no maximum. It has no standard errors, intervals or log loss. "
                f"Use {simpler(summary, 'fewer terms', 'more rows')}.",
                model.name,
                ("intervals",),
            )


@for_each_fit
def overdispersion(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    summary = model.summary
    ratio = summary.diagnostics.pearson_dispersion
    if not ratio or evidence.has_binary_response:
        return
    if ratio >= max(MILD_OVERDISPERSION, 1 + BEYOND_CHANCE * np.sqrt(2 / (summary.df_residual or 1))):
        wider = summary.meaning.wider_family
        remedy = f"Use family: {wider}." if wider else "Look for a missing term."
        if traits_of(summary).group_columns and not wider:
            remedy += " A random intercept for each row, by a column that numbers them, also allows for it."
        factor = f"about {np.sqrt(ratio):.1f} times too small"
        is_classical = summary.errors.kind == "classical"
        harm = f"prediction intervals are {factor}; its robust standard errors stand"
        if is_classical:
            harm = f"standard errors and prediction intervals are {factor}"
        errors = None
        if is_classical and takes(summary, "quasi"):
            remedy += " Quasi-likelihood, with errors: {kind: quasi}, also corrects both."
            errors = Errors(kind="quasi")
        yield Finding(
            "warn" if ratio >= OVERDISPERSION else "note",
            f"the counts vary {ratio:.1f} times as much as the {summary.family} family allows, so "
            f"its {harm}. {remedy}",
            undermines=("scores", "intervals") if is_classical else ("scores",),
            change=to_family(summary, wider) if wider else to_errors(errors) if errors else None,
            errors=errors,
        )


@for_each_fit
def excess_zeros(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    summary = model.summary
    seen = summary.diagnostics.zeros or 0
    expected = summary.diagnostics.expected_zeros or 0
    least_excess = max(EXCESS_ZEROS * summary.n, BEYOND_CHANCE * np.sqrt(expected), RARE_ZEROS)
    if summary.family in families_that_take("zero") and seen - expected >= least_excess:
        wider = summary.meaning.wider_family
        remedy = f"Try family: {wider}, which may be enough, or add" if wider else "Add"
        if not takes(summary, "zero"):
            remedy = "With the default link, add"
        yield Finding(
            "warn",
            f"the response is 0 in {seen:,.0f} training rows, where the model expects {expected:,.0f}, so "
            f"its probabilities and its prediction intervals are wrong. {remedy} zero: ~ 1, which makes the "
            "model zero-inflated.",
            change=Change(model={"zero": "~ 1"}),
        )


@for_each_fit
def heteroscedasticity(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    summary = model.summary
    traits = traits_of(summary)
    if summary.discrete or summary.exact_fit or traits.share_below or not traits.predicts_the_response:
        return
    rows = model.predictions("train", ["predicted", "quantile_residual"], MOST_ROWS)
    rows = rows.dropna(subset="predicted")
    thirds = rows.quantile_residual.groupby((rows.predicted.round(9).rank() - 1) * 3 // len(rows))
    spreads = thirds.std()
    if len(rows) < SPREAD_FEWEST_ROWS or len(spreads.dropna()) < 2 or spreads.min() < ROUNDING:
        return
    ratio = spreads.max() / spreads.min()
    if ratio >= SPREAD_RATIO and np.log(ratio) > (BEYOND_CHANCE + 0.5) / np.sqrt(thirds.size().min()):
        is_classical = traits.has_classical_errors
        harmed = "standard errors and prediction intervals" if is_classical else "prediction intervals"
        errors = robust_errors(summary) if is_classical else None
        remedies = [f"robust ({errors.kind}) standard errors"] if errors else []
        change = to_errors(errors) if errors else None
        if spreads.idxmax() > spreads.idxmin() and (families := families_above_zero(evidence, summary)):
            remedies.append(f"a family whose spread grows with the mean ({either(families)})")
            change = change or to_family(summary, families[0])
        yield Finding(
            "warn" if is_classical else "note",
            f"the residuals do not have a constant variance: they spread {ratio:.1f} times as widely in one "
            f"third of the fitted values as in another, so its {harmed} are too narrow in places. "
            f"Use {either(remedies or ['weights, if you know how precise each row is'])}.",
            undermines=("intervals",) if is_classical else ("scores",),
            change=change,
            errors=errors,
        )


@for_each_fit
def influence(evidence: Evidence, model: ModelFiles) -> Iterator[Finding]:
    diagnostics = model.summary.diagnostics
    # Small tables give exactly these limits, and rounding must not decide.
    distance = round(diagnostics.largest_cooks_distance or 0, 9)
    if distance > COOK_NOTE:
        yield Finding(
            "warn" if distance >= COOK_WARN else "note",
            f"one row ({diagnostics.most_influential}) has a Cook's distance of {distance:,.1f}: without it, "
            "the coefficients would move by about the width of their intervals, or more. Check that row in "
            "the source, and report the fit both with it and without it.",
            change=excluding_row(evidence, model, diagnostics.most_influential_row),
        )
