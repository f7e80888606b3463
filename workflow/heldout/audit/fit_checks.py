"""Checks of each fit, which bear on its coefficients and their standard errors."""

from collections.abc import Iterator

import numpy as np

from heldout.audit.evidence import BEYOND_CHANCE, MOST_ROWS, Evidence, Finding
from heldout.audit.remedies import either, families_above_zero, simpler, takes
from heldout.language.english import listed

INFLATION = 10
OVERDISPERSION = 1.5
MILD_OVERDISPERSION = 1.2
SPREAD_RATIO, SPREAD_FEWEST_ROWS = 1.5, 30
# Rows that are fitted exactly leave residuals of rounding error, not of 0.
ROUNDING = 1e-8
EXCESS_ZEROS, RARE_ZEROS = 0.03, 5
UNEQUAL_CHANCE, UNEQUAL_SIZE = 0.002, 0.01
COOK_NOTE, COOK_WARN = 0.5, 1.0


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
        if terms := model.summary.aliased:
            others = model.summary.aliased_with
            harm = f" Its effect is mixed into the coefficients of {listed(others)}." if others else ""
            yield Finding(
                "warn",
                f"{listed(terms)} cannot be told from the other columns in the training rows, and has no "
                f"estimate.{harm} Leave out its term{', or theirs' if others else ''}.",
                model.name,
                terms=(*terms, *others),
                only_coefficients=True,
            )


def collinearity(evidence: Evidence) -> Iterator[Finding]:
    for model in evidence.fitted:
        inflation = model.summary.diagnostics.inflation_within_units
        if inflation is None:
            inflation = model.summary.diagnostics.variance_inflation or {}
        high = sorted(
            ((value, name) for name, value in inflation.items() if value and value >= INFLATION), reverse=True
        )
        if high:
            yield Finding(
                "warn",
                "the other predictors nearly give "
                f"{listed(f'{name} (VIF {value:,.0f})' for value, name in high)}. Their standard errors are "
                f"up to {np.sqrt(high[0][0]):,.0f} times what they would be alone, and their single "
                "coefficients should not be read; the scores stand. To read them, drop or combine some.",
                model.name,
                terms=tuple(name for _, name in high),
            )


def separation(evidence: Evidence) -> Iterator[Finding]:
    for model in evidence.fitted:
        if model.summary.separation:
            yield Finding(
                "warn",
                "some training rows are predicted perfectly, so there is no finite estimate for "
                f"{listed(model.summary.separated)}. Predictions for such rows are all but "
                "certain, and one miss among them inflates the log loss. "
                "If such a predictor is a result of the response, leave it out. Otherwise try "
                f"{simpler(model.summary, 'merging the level', 'dropping the term')}.",
                model.name,
                terms=tuple(model.summary.separated),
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
        if summary.random and summary.random.on_boundary:
            text = (
                "its fit lies on the boundary: a variance is 0, or a correlation is ±1, so the rows cannot "
                "support all of its random effects. The fixed effects stand. A random effect without "
                "variance can be left out."
            )
            yield Finding("note", text, model.name, ("intervals",))
        if not summary.diagnostics.is_unique:
            text = (
                "its estimates are not unique: other coefficients have the same loss, as when a quantile "
                "falls between two rows of a small group. Another program may give one of those. Quote the "
                "intervals, and not the estimates alone."
            )
            yield Finding("note", text, model.name, ("coefficients",))
        if summary.exact_fit:
            yield Finding(
                "note",
                "the fit passes through every training row, so the residual variance is 0 and the "
                "likelihood has no maximum. It has no standard errors, intervals or log loss. "
                f"Use {simpler(summary, 'fewer terms', 'more rows')}.",
                model.name,
                ("intervals",),
            )


def overdispersion(evidence: Evidence) -> Iterator[Finding]:
    if evidence.has_binary_response:
        return
    for model in evidence.fitted:
        summary = model.summary
        ratio = summary.diagnostics.pearson_dispersion
        if ratio and ratio >= max(
            MILD_OVERDISPERSION, 1 + BEYOND_CHANCE * np.sqrt(2 / (summary.df_residual or 1))
        ):
            wider, factor = summary.meaning.wider_family, f"about {np.sqrt(ratio):.1f} times too small"
            remedy = f"Use family: {wider}." if wider else "Look for a missing term."
            if summary.errors.kind == "classical":
                harm = f"standard errors and prediction intervals are {factor}"
                remedy += (
                    " errors: {kind: quasi} mends both, without a likelihood."
                    if takes(summary, "quasi")
                    else ""
                )
            else:
                harm = f"prediction intervals are {factor}; its robust standard errors stand"
            yield Finding(
                "warn" if ratio >= OVERDISPERSION else "note",
                f"the counts vary {ratio:.1f} times as much as the {summary.family} family allows, so "
                f"its {harm}. {remedy}",
                model.name,
                ("scores", "intervals") if summary.errors.kind == "classical" else ("scores",),
            )


def excess_zeros(evidence: Evidence) -> Iterator[Finding]:
    for model in (one for one in evidence.fitted if takes(one.summary, "zero")):
        summary = model.summary
        seen, expected = summary.diagnostics.zeros or 0, summary.diagnostics.expected_zeros or 0
        if seen - expected >= max(EXCESS_ZEROS * summary.n, BEYOND_CHANCE * np.sqrt(expected), RARE_ZEROS):
            first = (
                f"Try family: {summary.meaning.wider_family}, which may be enough, or add"
                if summary.meaning.wider_family
                else "Add"
            )
            yield Finding(
                "warn",
                f"{seen:,.0f} training rows are 0, where it expects {expected:,.0f}, so its probabilities "
                f"and its prediction intervals are off. {first} zero: ~ 1.",
                model.name,
            )


def unequal_odds(evidence: Evidence) -> Iterator[Finding]:
    for model in evidence.fitted:
        test, rows = model.summary.diagnostics.unequal_odds, model.summary.n
        if test and test.p_value < UNEQUAL_CHANCE and test.statistic - test.df >= UNEQUAL_SIZE * rows:
            yield Finding(
                "warn",
                f"the predictors do not move the odds alike at every threshold (score test: χ²({test.df}) = "
                f"{test.statistic:,.1f}), so each of its odds ratios averages unequal ones. Compare with "
                "family: categorical.",
                model.name,
            )


def heteroscedasticity(evidence: Evidence) -> Iterator[Finding]:
    for model in evidence.fitted:
        summary = model.summary
        if summary.discrete or summary.exact_fit or summary.quantile:
            continue
        rows = model.predictions("train", ["predicted", "quantile_residual"], MOST_ROWS)
        thirds = rows.quantile_residual.groupby((rows.predicted.round(9).rank() - 1) * 3 // len(rows))
        spreads, sizes = thirds.std(), thirds.size()
        if len(rows) < SPREAD_FEWEST_ROWS or len(spreads.dropna()) < 2 or spreads.min() < ROUNDING:
            continue
        ratio = spreads.max() / spreads.min()
        if ratio >= SPREAD_RATIO and np.log(ratio) > (BEYOND_CHANCE + 0.5) / np.sqrt(sizes.min()):
            exposed = (
                summary.errors.kind == "classical"
                and not summary.is_penalised
                and not summary.meaning.own_errors
            )
            harmed = "standard errors and prediction intervals" if exposed else "prediction intervals"
            remedies = ["errors: {kind: hc3}"] if exposed and takes(summary, "errors") else []
            if spreads.idxmax() > spreads.idxmin() and (families := families_above_zero(evidence, summary)):
                remedies.append(f"a family whose spread grows with the mean ({either(families)})")
            yield Finding(
                "warn" if exposed else "note",
                f"the residuals spread {ratio:.1f} times as widely in one third of the fitted values as in "
                f"another, so its {harmed} are too narrow in places. "
                f"Use {either(remedies or ['weights, if you know how precise each row is'])}.",
                model.name,
                ("intervals",) if exposed else ("scores",),
            )


def influence(evidence: Evidence) -> Iterator[Finding]:
    for model in evidence.fitted:
        found = model.summary.diagnostics
        # Small tables give exactly these limits, and rounding must not decide.
        distance = round(found.largest_cooks_distance or 0, 9)
        if distance > COOK_NOTE:
            yield Finding(
                "warn" if distance >= COOK_WARN else "note",
                f"one row ({found.most_influential}) has a Cook's distance of {distance:,.1f}: without "
                "it, the coefficients would move by about as much as their intervals, or more. Check that "
                "row, and fit again with it excluded.",
                model.name,
            )
