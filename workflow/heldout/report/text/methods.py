"""A methods section, computed from the run."""

from heldout.display.formats import SPLIT_NAMES
from heldout.language.english import counted, listed
from heldout.report.results import DatasetResults, ShownModel
from heldout.store.summary import Summary

LIBRARIES = ("python", "statsmodels", "numpy", "scipy", "pandas")


def describe_rows(results: DatasetResults) -> str:
    keys = results.overview.row_keys
    lines = results.audit.rows.lines
    sentences = []
    if lines is not None:
        sentences.append(
            f"Each of the source's {lines:,} lines stands for as many rows as its frequency, "
            f"{keys['frequency']}, and every count here is of the table written out."
        )
    if "group" in keys:
        sentences.append(f"Rows that share a value of {keys['group']} are of one unit.")
    return " ".join(sentences)


def describe_split(results: DatasetResults) -> str:
    split = results.overview.split
    periods = results.overview.periods
    within = " of each class" if results.has_classes else ""
    by_time = (
        f"from {split.test_from} on" if split.test_from else f"with the latest {split.test:.0%} of the times"
    )
    text = {
        "random": f"A random {split.test:.0%} of the rows{within} are held out (seed {split.seed}).",
        "group": f"A random {split.test:.0%} of the values of {split.column} are held out, each with all "
        f"its rows (seed {split.seed}).",
        "time": f"The rows {by_time} are held out.",
        "column": f"The column {split.column} says which rows are held out.",
        "none": "There is no test set: the coefficients come from all rows.",
    }[split.by]
    if folds := results.overview.cross_validation:
        how = {"time": "forward in time", "group": f"by {folds.group or 'group'}"}.get(folds.by, "at random")
        text += (
            f" The training rows are cross-validated in {folds.folds} folds, {how}, learning everything "
            "again in each."
        )
    if periods:
        spans = [
            f"from {' to '.join(ends)} in the {SPLIT_NAMES[part]} rows"
            for part, ends in (("train", periods.train), ("test", periods.test))
            if ends
        ]
        text += f" The column {periods.column} runs {', and '.join(spans)}."
    return text


def _rows(results: DatasetResults) -> str:
    rows = results.audit.rows
    dropped = [f"{line.count:,} ({line.reason})" for line in rows.dropped if line.count]
    lost = f"These were dropped: {listed(dropped, len(dropped))}." if dropped else "None was dropped."
    used = f"all {rows.train:,} for fitting"
    if rows.test:
        used = f"{rows.train:,} for training and {rows.test:,} for testing"
    filled = [
        finding.message.partition(". Its")[0] + "."
        for finding in results.audit.findings
        if finding.check == "missing" and finding.terms
    ]
    counts = f"The data had {counted(rows.raw, 'row')}. {lost} That left {used}."
    return " ".join(filter(None, [describe_rows(results), counts, *filled, describe_split(results)]))


def _errors(summary: Summary, group: str | None) -> str:
    errors = summary.errors
    within = f" within each value of {group}" if group else ""
    kinds = {
        "classical": "classical",
        "quasi": "scaled by Pearson's dispersion",
        "hc3": "robust to uneven spread (HC3)",
        "cluster": f"clustered by {errors.column}",
        "hac": f"Newey and West's, with {errors.lags} lags{within}",
    }
    return f"Its standard errors were {kinds[errors.kind]}, with {'t' if summary.df_tests else 'z'} tests"


def _model(results: DatasetResults, model: ShownModel) -> str:
    summary = model.summary
    roles = [f"{key} from {column}" for key, column in summary.roles.items() if key != "errors"]
    roles += model.wording.methods_settings
    settings = listed([f"the {summary.family} family", f"the {summary.link} link", *roles])
    is_on_all = summary.has_final_fit or summary.n == summary.n_total
    rows = f"all {summary.n_total:,} rows" if is_on_all else f"the {summary.n:,} training rows"
    errors = model.wording.methods_errors or _errors(summary, results.overview.row_keys.get("group"))
    return f"The model “{model.name}”, {summary.formula}, was fitted to {rows}, with {settings}. {errors}."


def _questions(results: DatasetResults) -> str:
    questions = results.overview.questions
    sentences = []
    if any(question.kind != "test" for question in questions):
        sentences.append(
            "Means, comparisons and slopes were averaged over the fitted rows, with the column in question "
            "set or moved in every row. Their standard errors were by the delta method, and for ratios on "
            "the log scale."
        )
    if any(question.has_all_pairs for question in questions):
        sentences.append("Comparisons of all pairs were adjusted by Tukey's method.")
    if any(question.kind == "test" for question in questions):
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
