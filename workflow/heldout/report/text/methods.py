"""A methods section, computed from the run."""

from heldout.language.english import counted, listed
from heldout.report.results import DatasetResults
from heldout.report.text.verdict import describe_rows, describe_split, penalty_name
from heldout.store.results import ModelFiles
from heldout.store.summary import Summary

LIBRARIES = ("python", "statsmodels", "numpy", "scipy", "pandas")


def _rows(results: DatasetResults) -> str:
    rows = results.audit.rows
    dropped = [f"{line.count:,} ({line.reason})" for line in rows.dropped if line.count]
    lost = f"These were dropped: {listed(dropped, len(dropped))}." if dropped else "None was dropped."
    used = (
        f"{rows.train:,} for training and {rows.test:,} for testing"
        if rows.test
        else f"all {rows.train:,} for fitting"
    )
    filled = [
        one.message.partition(". Its")[0] + "."
        for one in results.audit.findings
        if one.check == "missing" and one.terms
    ]
    parts = [
        describe_rows(results),
        f"The data had {counted(rows.raw, 'row')}.",
        lost,
        f"That left {used}.",
        *filled,
    ]
    return " ".join(filter(None, [*parts, describe_split(results)]))


def _errors(summary: Summary, group: str | None) -> str:
    errors = summary.errors
    if summary.is_penalised:
        return f"It had a {penalty_name(summary)}, and so no standard errors"
    if summary.random:
        return "It was fitted by REML, with Satterthwaite's degrees of freedom for its tests"
    if summary.meaning.own_errors:
        return f"Its standard errors were from {summary.meaning.own_errors}"
    kinds = {
        "classical": "classical",
        "quasi": "scaled by Pearson's dispersion",
        "hc3": "robust to uneven spread (HC3)",
        "cluster": f"clustered by {errors.column}",
        "hac": f"Newey and West's, with {errors.lags} lags"
        + (f" within each value of {group}" if group else ""),
    }
    return f"Its standard errors were {kinds[errors.kind]}, with {'t' if summary.df_tests else 'z'} tests"


def _model(results: DatasetResults, model: ModelFiles) -> str:
    summary = model.summary
    roles = [f"{key} from {column}" for key, column in summary.roles.items() if key != "errors"]
    roles += [f"zero inflation by a logit ({summary.zero})"] if summary.zero else []
    roles += [f"the pinball loss of the {summary.centre}"] if summary.quantile else []
    rows = (
        f"all {summary.n_total:,} rows"
        if summary.has_final_fit or summary.n == summary.n_total
        else f"the {summary.n:,} training rows"
    )
    return (
        f"The model “{model.name}”, {summary.formula}, was fitted to {rows}, with "
        f"{listed([f'the {summary.family} family', f'the {summary.link} link', *roles])}. "
        f"{_errors(summary, results.overview.row_keys.get('group'))}."
    )


def _questions(results: DatasetResults) -> str:
    questions, sentences = results.overview.questions, []
    if any(one.kind != "test" for one in questions):
        sentences.append(
            "Means, comparisons and slopes were averaged over the fitted rows, with the column in question "
            "set or moved in every row. Their standard errors were by the delta method, and for ratios on "
            "the log scale."
        )
    if any(one.has_all_pairs for one in questions):
        sentences.append("Comparisons of all pairs were adjusted by Tukey's method.")
    if any(one.kind == "test" for one in questions):
        sentences.append(
            "Nested models were compared by their deviances or, under robust errors, by a Wald test."
        )
    return " ".join(sentences)


def methods(results: DatasetResults) -> str:
    provenance = results.audit.provenance
    versions = [f"{name} {provenance.libraries[name]}" for name in LIBRARIES if name in provenance.libraries]
    sentences = [
        f"{results.mark}." if results.mark else "",
        _rows(results),
        *(_model(results, model) for model in results.featured if model.is_fitted),
        _questions(results),
        f"Intervals are at 95%. The analysis was made with heldout {provenance.heldout} "
        f"({', '.join(versions)}).",
    ]
    return " ".join(filter(None, sentences))
