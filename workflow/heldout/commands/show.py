"""`heldout show`: a dataset's answer and one model, in the manner of R's summary()."""

import textwrap
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from heldout import paths
from heldout.config.settings import load_settings
from heldout.display.changes import lines_to_write
from heldout.display.formats import SPLIT_NAMES, metric_in_sentence, number
from heldout.display.glossary import terms_in
from heldout.errors import HeldoutError, suggest
from heldout.planning.state import State
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.tables.coefficients import own_grids, sign_notes, signs_of, term_label
from heldout.report.text import intervals, verdict
from heldout.report.text.answers import answer_sentences
from heldout.report.text.readings import effect_sizes, readings

Remedy = Callable[[dict[str, Any]], str]
"""Says how to make a finding's change."""
OUT_OF_DATE = "OUT OF DATE: the data, settings or code have changed since this run. Run snakemake again."
WIDTH = 100
MOST_ROWS = 200
LARGEST_ROWS = 20
STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
SMALLEST_P = 2e-16
STATISTICS = {
    "r2": "R²",
    "adjusted_r2": "Adjusted R²",
    "deviance": "Deviance",
    "dispersion": "Dispersion",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
}


def _paragraph(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def _figure(value: float) -> str:
    return "NA" if pd.isna(value) else f"{value:.5g}"


def _p_value(value: float) -> str:
    if pd.isna(value):
        return "NA    "
    stars = next((mark for level, mark in STARS if value < level), "")
    return f"{f'<{SMALLEST_P:g}' if value < SMALLEST_P else f'{value:.3g}'} {stars:<3}"


def _coefficients(results: DatasetResults, model: ShownModel, table: pd.DataFrame) -> Iterator[str]:
    if table.empty:
        yield "It has none."
        return
    if len(table) > MOST_ROWS:
        yield f"The {LARGEST_ROWS} of {len(table):,} that move the prediction most:"
        table = table.loc[effect_sizes(table).nlargest(LARGEST_ROWS).index]
    columns = {"Estimate": table.estimate.map(_figure)}
    has_tests = table.std_error.notna().any()
    if has_tests:
        letter = "t" if model.summary.df_tests else "z"
        columns["Std. Error"] = table.std_error.map(_figure)
        columns[f"{letter} value"] = table.statistic.map(lambda value: _figure(round(value, 3)))
        columns[f"Pr(>|{letter}|)    "] = table.p_value.map(_p_value)
    signs = [signs_of(results, model, row) for _, row in table.iterrows()]
    labels = [
        f"{term_label(row)} {sign}".strip() for (_, row), sign in zip(table.iterrows(), signs, strict=True)
    ]
    yield from map(str.rstrip, pd.DataFrame(columns).set_axis(labels).to_string().splitlines())
    if has_tests:
        yield "Signif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
    yield from sign_notes(signs)
    for note, terms in pd.Series(labels).groupby(table.note.to_numpy(), sort=False):
        if note:
            yield _paragraph(f"{'Every row' if len(terms) == len(table) else ', '.join(terms)}: {note}.")


def _model(results: DatasetResults, model: ShownModel) -> Iterator[str]:
    summary = model.summary
    if not summary.formula:
        yield f'Model {model.name}: the column "{summary.roles["prediction"]}", scored as it stands.'
        return
    yield _paragraph(f"Model {model.name}: {summary.formula}", rest="  ")
    if not summary.converged:
        yield _paragraph(f"It could not be fitted: {summary.reason}.")
        return
    facts = [f"Family: {summary.family}", f"link: {summary.link}"]
    if summary.event:
        facts.append(f"event: {summary.event}")
    facts += model.wording.settings
    if model.traits.has_standard_errors:
        facts.append(f"errors: {model.wording.errors}")
    yield "; ".join(facts)
    yield from (_paragraph(sentence, "- ", "  ") for sentence in readings(results, model))
    rows = f"all {summary.n_total:,}" if summary.has_final_fit else f"{summary.n:,} of {summary.n_total:,}"
    yield f"\nCoefficients, fitted on {rows} rows:"
    yield from _coefficients(results, model, model.quoted("coefficients"))
    for title, grid in own_grids(model).items():
        yield f"\n{title}:"
        cells = [[cell.replace("\n", ", ") for cell in row] for row in grid.rows]
        yield from map(
            str.rstrip, pd.DataFrame(cells, columns=grid.header).to_string(index=False).splitlines()
        )
        yield _paragraph(grid.note)
    names = STATISTICS | {"log_likelihood": model.wording.log_likelihood}
    if summary.dispersion_ml is None and summary.meaning.has_likelihood:
        del names["dispersion"]
    statistics = [
        f"{name} {number(getattr(summary, key), 5)}" for key, name in names.items() if getattr(summary, key)
    ]
    if summary.df_residual is not None and model.traits.has_residual_df:
        statistics.append(f"{summary.df_residual:,} residual degrees of freedom")
    yield "\n" + _paragraph(f"On the training rows: {'; '.join(statistics)}.")


def _scores(results: DatasetResults, model: str) -> Iterator[str]:
    for split, name in SPLIT_NAMES.items():
        if results.score(model, split, results.plain_metric):
            metric = metric_in_sentence(results.plain_metric)
            yield f"{name.capitalize()} {metric}: {verdict.stated_score(results, model, split)}"


def reading_notes(results: DatasetResults, model: str) -> list[str]:
    """Returns the choices that were made in reading the columns of that model."""
    notes = results.audit.provenance.reading.notes
    summary = results.models[model].summary
    used = {results.response, *summary.predictors, *results.overview.row_keys.values()}
    return [f'Column "{note.column}": {note.note}' for note in notes if note.column in used]


def in_the_file(change: dict[str, Any]) -> str:
    lines = textwrap.indent(lines_to_write(change), "  ")
    return f"Write this in the dataset file, under the keys that it has already:\n\n{lines}"


def _warnings(results: DatasetResults, model: str, remedy: Remedy) -> Iterator[str]:
    raised = [finding for finding in results.audit.findings if finding.is_raised]
    bearing = [finding for finding in raised if finding.model in (None, model)]
    yield "\nWarnings:" if bearing else "\nNo warning on the data or on this model."
    for finding in bearing:
        yield _paragraph(f"{finding.severity}, {finding.check}: {finding.message}", "- ", "  ")
        if finding.change:
            yield textwrap.indent(remedy(finding.change), "  ") + "\n"
    if len(raised) > len(bearing):
        yield f"The page has {len(raised) - len(bearing):,} on other models."


def require_results(state: State, name: str) -> bool:
    """Refuses a dataset that has no results, and returns whether those that it has are current."""
    state.catalogue.require(name, str(paths.DATASETS))
    if fault := state.catalogue.fault(name):
        raise HeldoutError(fault)
    entry = state.entry(name)
    if entry.status == "failed":
        raise HeldoutError(f'the last run of "{name}" failed: {entry.reasons[0]}')
    if entry.status == "not built":
        built = [other for other in state.catalogue.fallbacks(name) if state.is_current(other)]
        instead = f' "{built[0]}" was built in its place.' if built else ""
        raise HeldoutError(
            f'"{name}" has no results.{instead} Build it with: '
            f"snakemake --cores 2 {paths.RESULTS / name / 'report.html'}"
        )
    return entry.status == "current"


def described(results: DatasetResults, model: str, remedy: Remedy = in_the_file) -> str:
    opening = [f"{results.mark}."] if results.mark else []
    lines = [
        f"{_paragraph(sentence)}\n" for sentence in [*answer_sentences(results), verdict.answer(results)]
    ]
    lines += [*_model(results, results.models[model]), *_scores(results, model)]
    lines += [
        f"\n{_paragraph(choice.text)}" for choice in intervals.choices(results) if model in choice.models
    ]
    lines += [f"\n{_paragraph(note)}" for note in reading_notes(results, model)]
    terms = [_paragraph(f"{term.name}: {term.meaning}", "- ", "  ") for term in terms_in(" ".join(lines))]
    return "\n".join([*opening, *lines, *_warnings(results, model, remedy), "\nTerms:", *terms])


def show(name: str, model: str | None) -> None:
    if not require_results(State(load_settings({})), name):
        print(f"{OUT_OF_DATE}\n")
    results = DatasetResults(name)
    model = model or results.asked_model or verdict.leading_model(results) or list(results.models)[-1]
    if model not in results.models:
        raise HeldoutError(f'"{name}" has no model "{model}". {suggest(model, results.models)}')
    print(results.title)
    print(described(results, model))
    print(f"\nModels: {', '.join(results.models)}\nPage: {results.folder / 'report.html'}")
