"""The tables of a page, as rows of text."""

from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import pandas as pd

from heldout.report import doubts, formats
from heldout.report.formats import METRICS, number
from heldout.report.readings import effect_sizes
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.report.wording import coefficient_unit
from heldout.store.results import ModelFiles, read_result
from heldout.store.summary import Reference

LONG_TABLE, TOP_ROWS, MOST_KEPT = 30, 20, 100
PREVIEW_ROWS, MOST_TERMS = 10, 200
TEST_NAMES = {"F": "F test", "LR": "likelihood ratio", "Wald": "Wald"}


@dataclass(frozen=True)
class Grid:
    """A cell may have a second, quieter line after a newline."""

    header: list[str]
    rows: list[list[str]]
    note: str = ""
    text_columns: tuple[int, ...] = (0,)
    strong_row: int | None = None


def score_cell(results: DatasetResults, model: str, split: str | None, metric: str) -> str:
    row = results.score(model, split, metric)
    if row is None:
        return formats.NOTHING
    return f"{formats.score(row.value, metric)}\n{formats.interval(row.low, row.high, metric)}".strip()


def metric_heading(results: DatasetResults, metric: str) -> str:
    unit = results.unit(results.response) if metric in ("rmse", "mae", "pinball") else ""
    return f"{METRICS[metric]} ({unit})" if unit else METRICS[metric]


def _score_grid(results: DatasetResults, names: list[str], columns: list[tuple[str, str]]) -> Grid | None:
    if not (names and columns):
        return None
    header = [
        "Model",
        *(f"{metric_heading(results, metric)}\n{SPLIT_NAMES[split]}" for metric, split in columns),
    ]
    rows = []
    for name in names:
        summary = results.models[name].summary
        kind = summary.centre if summary.quantile else summary.family_name or "given predictions"
        cells = [score_cell(results, name, split, metric) for metric, split in columns]
        rows.append([f"{name}\n{kind if summary.converged else 'could not be fitted'}", *cells])
    return Grid(header, rows, strong_row=names.index(results.best) if results.best in names else None)


@dataclass(frozen=True)
class ScoreGrids:
    main: Grid | None
    """Training against held-out rows."""
    quantiles: Grid | None
    others: Grid | None


def score_grids(results: DatasetResults) -> ScoreGrids:
    splits = [split for split in SPLIT_NAMES if (results.scores.split == split).any()]
    quantiles = [name for name, model in results.models.items() if model.summary.quantile]
    means = [name for name in results.models if name not in quantiles]
    main, of_quantiles = (
        ("error_rate" if results.has_classes else "rmse", "log_loss"),
        ("pinball", "share_below"),
    )
    others = [
        one for one in METRICS if one not in main + of_quantiles and (results.scores.metric == one).any()
    ]
    return ScoreGrids(
        main=_score_grid(results, means, list(product(main, splits))),
        quantiles=_score_grid(results, quantiles, list(product(of_quantiles, splits))),
        others=_score_grid(results, means, [(metric, results.held_out or "train") for metric in others]),
    )


def backtest_grid(results: DatasetResults) -> Grid | None:
    """None where it would only repeat the test scores."""
    table = read_result(results.folder / "backtest.csv", ["held_out"])
    has_season = not table.model.isin(list(results.models)).all()
    if not has_season and not (table.split == "cv").any():
        return None
    metric, periods = table.metric.iloc[0], table.drop_duplicates(["split", "held_out"])
    header = [
        metric_heading(results, metric),
        *(f"{one.held_out}\n{one.n:,} {SPLIT_NAMES[one.split]} rows" for one in periods.itertuples()),
    ]
    # The seasonal forecast stands beside the mean.
    names = sorted(
        table.model.unique(), key=lambda name: bool(name in results.models and results.baseline_of(name))
    )
    rows = [
        [name, *(formats.score(value, metric) for value in table.value[table.model == name])]
        for name in names
    ]
    note = "The seasonal-naive forecast repeats the last season before each period." if has_season else ""
    return Grid(header, rows, note, strong_row=names.index(results.best) if results.best in names else None)


def comparison_grid(results: DatasetResults) -> Grid | None:
    def cell(model: str, against: str) -> str:
        row = results.comparison(model, against)
        if row is None:
            return "is the best" if against == "best" and model == results.best else formats.NOTHING
        bounds = formats.interval(row.low, row.high, row.metric)
        difference = ("+" if row.difference > 0 else "") + formats.score(row.difference, row.metric)
        return (
            f"{row.verdict}\n{formats.metric_in_sentence(row.metric)} "
            f"{difference}{f' ({bounds})' if bounds else ''}"
        )

    if results.comparisons.empty:
        return None
    rows = [
        [name, cell(name, "baseline"), cell(name, "best")]
        for name in results.models
        if results.baseline_of(name)
    ]
    return Grid(
        ["Model", "Against the baseline of its family", f"Against the best ({results.best or 'none'})"],
        rows,
        text_columns=(0, 1, 2),
    )


def with_reference_rows(table: pd.DataFrame, references: list[Reference]) -> list[Any]:
    """The table's rows, with the name of each reference level before the rest of its term."""
    waiting, rows = {one.whole_term: one.term for one in references}, []
    for _, row in table.iterrows():
        rows += [waiting.pop(row.whole_term), row] if row.whole_term in waiting else [row]
    return rows


def output_label(row: pd.Series) -> str:
    """To follow a coefficient's name, where a model has several of that name."""
    output = row.get("class", row.get("part"))
    return "" if output is None else f" | {output}"


def term_label(row: pd.Series) -> str:
    return f"{row.term}{output_label(row)}"


class RowMarks:
    """The signs beside coefficients that must not be read as a predictor's effect."""

    TEXTS: ClassVar = {
        "†": (
            "Only part of the predictor's effect, as in a polynomial, a spline, an interaction or a zero "
            "part."
        ),
        "‡": "The audit says that it should not be read.",
    }

    def __init__(self, results: DatasetResults, model: ModelFiles) -> None:
        self.results, self.model = results, model.name
        self.shapes = {shape.term: shape for shape in model.summary.terms}

    def of(self, row: pd.Series) -> str:
        if (shape := self.shapes.get(row.whole_term)) is None or pd.isna(row.estimate):
            return ""
        is_doubted = doubts.against_reading(self.results, self.model, doubts.names_of(shape, row.term))
        return ("†" if shape.is_partial else "") + ("‡" if is_doubted else "")


def coefficient_grid(
    results: DatasetResults, model: ModelFiles, table: pd.DataFrame, references: list[Reference]
) -> Grid:
    summary, notes = model.summary, []
    if summary.lasso:
        is_slope, is_kept = table.whole_term != "Intercept", table.estimate != 0
        notes.append(
            f"The lasso kept {(is_slope & is_kept).sum():,} of {is_slope.sum():,} columns, and holds the "
            "rest at 0."
        )
        table = table[is_kept] if len(table) > LONG_TABLE else table
    if len(table) > (MOST_KEPT if summary.lasso else LONG_TABLE):
        notes.append(
            f"Of {len(table):,} coefficients, these are the {TOP_ROWS} that move the prediction most for a "
            "standard deviation of their column."
        )
        unusual = table.index[table.estimate.isna()][:5].union(table.index[table.whole_term == "Threshold"])
        first = table.index[:1][table.term[:1] == "Intercept"] if "class" not in table else table.index[:0]
        table = table.loc[
            effect_sizes(table).nlargest(TOP_ROWS).index.union(unusual).union(first).sort_values()
        ]
    shapes = {shape.term: shape for shape in summary.terms}
    has_errors, has_ratios = (
        not summary.is_penalised,
        bool(summary.meaning.ratio_name) and not summary.is_penalised,
    )
    header = ["Term", "Estimate", *(["Std. error", "95% interval", "p"] if has_errors else [])]
    header += [str(summary.meaning.ratio_name).capitalize()] if has_ratios else []
    marks = {
        note: "abcdefghijklmnopqrstuvwxyz"[index % 26]
        for index, note in enumerate(one for one in table.note.unique() if one)
    }
    if len(marks) == 1 and (table.note != "").all():
        notes, marks = [*notes, f"Every row: {next(iter(marks))}."], {}
    rows, signs = [], RowMarks(results, model)
    for row in with_reference_rows(table, references):
        if isinstance(row, str):
            rows.append(
                [row, "0\nreference", *(["", "", ""] if has_errors else []), *(["1"] if has_ratios else [])]
            )
            continue
        unit = coefficient_unit(results, summary, shapes.get(row.whole_term))
        unit = "log odds" if row.get("part") == "zero" else unit
        cells = [
            f"{term_label(row)} {signs.of(row)}".strip()
            + (f" ({marks[row.note]})" if row.note in marks else ""),
            f"{number(row.estimate, 4)}\n{unit}".strip(),
        ]
        if has_errors:
            bounds = formats.NOTHING if pd.isna(row.low) else f"{number(row.low)} to {number(row.high)}"
            cells += [number(row.std_error), bounds, formats.p_value(row.p_value)]
        if has_ratios:
            bounds = (
                ""
                if pd.isna(row.ratio_low)
                else f"\n{formats.ratio_interval(row.ratio, row.ratio_low, row.ratio_high)}"
            )
            cells.append("" if row.whole_term not in shapes else formats.ratio(row.ratio) + bounds)
        rows.append(cells)
    used = "".join(signs.of(row) for _, row in table.iterrows())
    notes += [f"{sign} {text}" for sign, text in RowMarks.TEXTS.items() if sign in used]
    return Grid(header, rows, " ".join([*notes, *(f"({mark}) {note}." for note, mark in marks.items())]))


def variance_grid(model: ModelFiles) -> Grid | None:
    """Of the fit whose coefficients are quoted."""
    final = model.summary.final_fit
    if (random := final.random if final and final.random else model.summary.random) is None:
        return None
    rows = [
        [
            f"{one.grouping}\n{random.levels[one.grouping]:,} groups" if one.grouping else "",
            one.term,
            number(one.variance, 4),
            number(one.variance**0.5, 4),
            ", ".join(number(value, 2) for value in one.correlations),
        ]
        for one in random.components
    ]
    note = (
        f"The intraclass correlation is {random.intraclass_correlation:.2f}: that share of the variance "
        "beyond the fixed effects lies between groups."
    )
    note += " The fit lies on the boundary." if random.on_boundary else ""
    return Grid(
        ["Grouping", "Term", "Variance", "Std. deviation", "Correlation"], rows, note, text_columns=(0, 1)
    )


def term_grid(model: ModelFiles) -> Grid | None:
    """Of the fit whose coefficients are quoted."""
    table = model.quoted("terms")
    if table.empty or model.summary.is_penalised:
        return None
    rows = []
    for row in table.head(MOST_TERMS).itertuples():
        statistic = formats.NOTHING
        if row.distribution:
            statistic = formats.statistic(row.statistic, row.df, row.df_residual)
        rows.append([row.term, statistic, formats.p_value(row.p_value), row.note or TEST_NAMES[row.test]])
    note = f"These are the first {MOST_TERMS} of {len(table):,} terms." if len(table) > MOST_TERMS else ""
    return Grid(["Term", "Statistic", "p", "Test"], rows, note, text_columns=(0, 3))


def description_grid(results: DatasetResults) -> Grid:
    table = read_result(results.folder / "description.csv")
    splits = list(dict.fromkeys(table.split))
    rows = []
    by_line: dict[tuple[str, str], list[Any]] = {}
    for row in table.itertuples():
        by_line.setdefault((row.column, row.level), []).append(row)
    for (column, level), part in by_line.items():
        cells = []
        for row in part:
            if level:
                cells.append(f"{row.n:,} ({row.share:.1%})")
            elif pd.isna(row.mean):
                cells.append(f"{row.n:,} values")
            else:
                filled = f"; {row.missing:,.0f} missing" if row.missing else ""
                cells.append(
                    f"{number(row.mean)} ± {number(row.sd)}\n{row.min:,.6g} to {row.max:,.6g}{filled}"
                )
        gaps = "" if level else f"{part[0].missing_in_source:,.0f}"
        rows.append(
            [f"{results.label(column)} = {level}" if level else results.axis_label(column), *cells, gaps]
        )
    header = [
        "Column",
        *(
            f"{SPLIT_NAMES[split].capitalize()}\n{getattr(results.audit.rows, split):,} rows"
            for split in splits
        ),
        "Missing\nin the source",
    ]
    return Grid(header, rows, "Numbers: mean ± standard deviation, and range. Levels: rows, and their share.")


def new_prediction_grid(results: DatasetResults, name: str, model: str | None) -> Grid:
    table = read_result(
        results.folder / "predictions" / f"{name}.csv",
        ["time", *(["predicted", "decision"] if results.has_classes else [])],
    )
    table = table[
        table.model == (model if (table.model == model).any() else next(iter(table.model[-1:]), ""))
    ]
    header, rows = (
        ["Row", "Predicted", "Probability" if results.has_classes else "90% prediction interval"],
        [],
    )
    for _, row in table.head(PREVIEW_ROWS).iterrows():
        place = f"{row.row}\n{row.get('time', '')}".strip()
        if row.note:
            rows.append([place, formats.NOTHING, "no prediction"])
        elif results.has_classes:
            rows.append([place, row.predicted, number(row.get(f"probability[{row.predicted}]"))])
        else:
            rows.append([place, number(row.predicted), formats.interval(row.low_90, row.high_90)])
    unit = (
        ""
        if results.has_classes or not results.unit(results.response)
        else f", in {results.unit(results.response)}"
    )
    return Grid(
        header, rows, f"{len(rows)} of {len(table):,} rows, by {next(iter(table.model), 'no model')}{unit}."
    )
