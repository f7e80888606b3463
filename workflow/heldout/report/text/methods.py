"""A methods section, computed from the run."""

import math
from collections.abc import Iterator

from heldout.display.formats import SPLIT_NAMES, metric_in_sentence
from heldout.language.english import counted, listed
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text.quantities import averaged
from heldout.store.answers import Answer
from heldout.store.overview import QuestionAbout

LIBRARIES = ("python", "statsmodels", "numpy", "scipy", "pandas")
ROLES = {
    "weights": "weights from {}",
    "exposure": "the logarithm of {} as an offset",
    "offset": "{} as an offset",
    "trials": "{} as the number of trials",
}
TESTS = {"F": "F test", "LR": "likelihood-ratio test", "Wald": "Wald test"}


def _all_of(items: list[str]) -> str:
    return listed(items, len(items))


def describe_rows(results: DatasetResults) -> str:
    keys = results.overview.row_keys
    lines = results.audit.rows.lines
    sentences = []
    if lines is not None:
        sentences.append(
            f"Each of the source's {lines:,} lines stands for as many rows as its frequency, "
            f"{results.label(keys['frequency'])}, and every count here is of those rows."
        )
    if "group" in keys:
        sentences.append(f"Rows with the same {results.label(keys['group'])} are measurements of one unit.")
    if weights := results.overview.sampling_weights:
        sentences.append(
            f"The rows are a survey sample, so estimates, descriptions and scores are weighted by "
            f"{results.label(weights)}."
        )
    return " ".join(sentences)


def describe_split(results: DatasetResults) -> str:
    split = results.overview.split
    periods = results.overview.periods
    column = results.label(split.column or "")
    within = " of each class" if results.has_classes else ""
    by_time = (
        f"from {split.test_from} on" if split.test_from else f"with the latest {split.test:.0%} of the times"
    )
    text = {
        "random": f"A random {split.test:.0%} of the rows{within} were held out (seed {split.seed}).",
        "group": f"A random {split.test:.0%} of the values of {column} were held out, each with all its rows "
        f"(seed {split.seed}).",
        "time": f"The rows {by_time} were held out.",
        "column": f"The column {column} said which rows were held out.",
        "none": "There was no test set.",
    }[split.by]
    if folds := results.overview.cross_validation:
        by_group = f"by {results.label(folds.group or 'group')}"
        how = {"time": "forward in time", "group": by_group}.get(folds.by, "at random")
        text += (
            f" The training rows were cross-validated in {folds.folds} folds, {how}, with every step of the "
            "fit repeated in each."
        )
    if periods:
        spans = [
            f"from {' to '.join(ends)} in the {SPLIT_NAMES[part]} rows"
            for part, ends in (("train", periods.train), ("test", periods.test))
            if ends
        ]
        text += f" The column {results.label(periods.column)} runs {', and '.join(spans)}."
    return text


def _rows(results: DatasetResults) -> Iterator[str]:
    rows = results.audit.rows
    yield describe_rows(results)
    yield f"The data had {counted(rows.raw, 'row')}."
    if dropped := [f"{line.count:,} ({line.reason})" for line in rows.dropped if line.count]:
        yield f"Of these, we left out {_all_of(dropped)}."
    if rows.test:
        yield f"We used {rows.train:,} for training and {rows.test:,} for testing."
    findings = [finding for finding in results.audit.findings if finding.check == "missing"]
    for change in results.overview.changes:
        if change.kind == "filled" and any(change.column in finding.terms for finding in findings):
            yield f"Missing values of {results.label(change.column)} were filled in {change.how}."
    yield describe_split(results)


def _model(results: DatasetResults, model: ShownModel) -> Iterator[str]:
    summary = model.summary
    settings = [ROLES[key].format(results.label(name)) for key, name in summary.roles.items() if key in ROLES]
    settings += model.wording.methods_settings
    response = model.wording.response + (f" being “{summary.event}”" if summary.event else "")
    rows = f"all {summary.n:,} rows" if summary.n == summary.n_total else f"the {summary.n:,} training rows"
    rows = counted(summary.n, "row") if summary.n < results.audit.rows.train else rows
    yield (
        f"We modelled {response} by a {model.wording.regression} (“{model.name}”: {summary.formula})"
        f"{f' with {_all_of(settings)}' if settings else ''}, fitted to {rows} by {model.wording.fitted_by}."
    )
    yield model.wording.rows_left_out
    overview = results.overview
    if summary.sweep and model.name == results.best and overview.best_by:
        score = f"{SPLIT_NAMES[results.quoted_split]} {metric_in_sentence(overview.best_by)}"
        yield f"Of the values of {listed(summary.sweep)} that were tried, it had the best {score}."


def _errors(results: DatasetResults, model: ShownModel) -> str:
    """Returns a clause on the standard errors of the coefficients, and on their intervals."""
    summary = model.summary
    errors = summary.errors
    if summary.exact_fit:
        return "no standard errors are given, because the fit is exact"
    if model.wording.methods_errors:
        return model.wording.methods_errors
    group = results.overview.row_keys.get("group")
    within = f" within each {results.label(group)}" if group else ""
    scaled = "model-based and scaled by Pearson's estimate of the dispersion"
    is_scaled = summary.r2 is None and (summary.df_tests or not summary.meaning.has_likelihood)
    clusters = " and for each ".join(map(results.label, errors.columns))
    kind = {
        "classical": scaled if is_scaled else "model-based",
        "quasi": scaled,
        "hc1": "robust (HC1)",
        "survey": model.wording.errors,
        "hc3": "heteroscedasticity-consistent (HC3)",
        "cluster": f"cluster-robust (HC1), with a cluster for each {clusters}",
        "hac": f"robust to autocorrelation (Newey–West, {counted(errors.lags or 0, 'lag')}{within})",
    }[errors.kind]
    df = " on one degree of freedom fewer than there were clusters" if errors.column else ""
    df += " of the kind with fewer" if errors.second_column else ""
    distribution = model.wording.methods_distribution or (
        f"t distribution{df}" if summary.df_tests else "normal distribution"
    )
    wald = "" if summary.r2 is not None and errors.kind == "classical" else "Wald "
    return f"standard errors were {kind}, and {wald}intervals and tests used the {distribution}"


def _term_tests(model: ShownModel) -> str:
    tests = [f"{TESTS[test]}s" for test in model.quoted("terms").test.unique() if test]
    return f"whole terms were tested by type II {listed(tests)}" if tests else ""


def _for_models(clauses: dict[str, str]) -> Iterator[str]:
    """Yields each distinct clause once, and names its models unless it holds for all."""
    for clause in filter(None, dict.fromkeys(clauses.values())):
        names = [f"“{name}”" for name, own in clauses.items() if own == clause]
        text = clause if len(names) == len(clauses) else f"for {_all_of(names)}, {clause}"
        yield f"{text[0].upper()}{text[1:]}."


def _models(results: DatasetResults) -> Iterator[str]:
    models = [model for model in results.featured if model.is_fitted]
    for model in models:
        yield from _model(results, model)
    rows = results.audit.rows
    refit = (
        f"the reported estimates come from repeating the whole fit on all {rows.train + rows.test:,} rows, "
        "after the scoring"
    )
    yield from _for_models(
        {model.name: refit if model.summary.has_final_fit and rows.test else "" for model in models}
    )
    yield from _for_models({model.name: model.wording.methods_missing for model in models})
    yield from _for_models({model.name: _errors(results, model) for model in models})
    yield from _for_models({model.name: _term_tests(model) for model in models})


def _odds_ratios(results: DatasetResults, question: QuestionAbout, model: ShownModel) -> str:
    """Unlike other answers, these do not compare averaged predictions, and so are conditional."""
    asked = {*question.columns, question.by}
    terms = [shape for shape in model.summary.terms if question.column in shape.columns]
    how = "the exponential of a difference in predicted log odds, averaged over the fitted rows"
    if model.summary.meaning.effect == "odds ratio" and all(set(shape.columns) <= asked for shape in terms):
        how = "the exponential of a coefficient, or of a contrast of coefficients"
    label = results.label(question.column or "")
    return f"Odds ratios for {label} were conditional on any other predictors: each is {how}."


def _estimates(results: DatasetResults, question: QuestionAbout, answers: list[Answer]) -> Iterator[str]:
    model = results.models[answers[0].model]
    label = _all_of(list(map(results.label, question.columns)))
    by = results.label(question.by or "")
    if question.scale == "odds_ratio":
        yield _odds_ratios(results, question, model)
    elif question.scale in ("hazard_ratio", "time_ratio"):
        yield (
            f"The {question.scale.replace('_', ' ')} for {label} was the exponential of a difference in the "
            f"linear predictor of the {model.wording.regression}, averaged over the fitted rows."
        )
    elif question.kind == "slope":
        yield (
            f"The slope in {label} was the average marginal effect: the derivative of the prediction, "
            "averaged over the fitted rows."
        )
    else:
        yield (
            f"Adjusted means by {label} were found by marginal standardisation: each value was given to "
            "every fitted row in turn, and the predictions were averaged."
        )
        if question.kind == "compare":
            yield f"The adjusted means by {label} were compared by their {question.scale}s."
    if model.summary.horizon and question.scale in ("difference", "ratio"):
        yield f"Each prediction was the {averaged(results, model.summary, at=question.at)}."
    if question.contrast:
        of = {
            "difference": "adjusted means",
            "ratio": "logarithms of the adjusted means",
            "odds_ratio": "log odds",
        }
        summed = of.get(question.scale, "linear predictors")
        yield f"The contrast of {label} was a weighted sum of the {summed}: {answers[0].what}."
    if by:
        yield f"Estimates for {label} within a level of {by} used the rows of that level."
    yield model.wording.methods_predictions
    with_intervals = [answer for answer in answers if not math.isnan(answer.low)]
    if with_intervals and question.scale != "difference":
        yield "Intervals for ratios were found on the log scale, by the delta method."
    elif with_intervals:
        yield "Standard errors of averaged predictions were found by the delta method."
    if question.kind == "means" and not all(map(_is_symmetric, with_intervals)):
        yield "An interval that would have held impossible means was found on the scale of the link."
    if with_intervals and question.has_all_pairs:
        yield f"Intervals and p-values for all pairs of levels of {label} were adjusted by Tukey's method."
    if any(not math.isnan(answer.crude) for answer in answers):
        kept = f"{label}, {by} and their interaction" if by else label
        penalty = " and no penalty" if not model.traits.has_standard_errors else ""
        yield f"Crude estimates came from {model.wording.crude_model}, with no predictor but {kept}{penalty}."


def _is_symmetric(answer: Answer) -> bool:
    return math.isclose(answer.high - answer.estimate, answer.estimate - answer.low, rel_tol=1e-4)


def _questions(results: DatasetResults) -> Iterator[str]:
    for question in results.overview.questions:
        answers = results.answers[question.name]
        if test := answers[0].test:
            models = f"“{answers[0].model}” was compared with the nested model “{answers[0].against}”"
            yield f"The model {models} by {'an' if test == 'F' else 'a'} {TESTS[test]}."
        elif given := [answer for answer in answers if not math.isnan(answer.estimate)]:
            yield from _estimates(results, question, given)


def _curves(results: DatasetResults) -> Iterator[str]:
    if follow_up := results.overview.follow_up:
        compared = ", and were compared by the log-rank test" if follow_up.log_rank else ""
        bands = "" if results.overview.sampling_weights else ", with bands on the log-log scale"
        yield f"Survival curves were Kaplan–Meier estimates{bands}{compared}."
        yield from follow_up.notes


def methods(results: DatasetResults) -> str:
    provenance = results.audit.provenance
    versions = [f"{name} {provenance.libraries[name]}" for name in LIBRARIES if name in provenance.libraries]
    sentences = [
        f"{results.mark}." if results.mark else "",
        *_rows(results),
        *_curves(results),
        *_models(results),
        *dict.fromkeys(_questions(results)),
        "Confidence intervals are at 95%, and p-values are two-sided.",
        f"The analysis was made with heldout {provenance.heldout} ({', '.join(versions)}).",
    ]
    return " ".join(filter(None, sentences))
