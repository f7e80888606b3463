"""The tables of scores, of the data and of predictions."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from heldout.display import formats
from heldout.display.formats import METRICS, number
from heldout.display.grid import Grid
from heldout.report import noise
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.store.results import ModelFiles, read_result

PREVIEW_ROWS = 10
MOST_CLASSES, MOST_CONFUSIONS = 15, 20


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


def description_grid(results: DatasetResults) -> Grid:
    table = noise.in_description(read_result(results.folder / "description.csv"))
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
                mean, span = (
                    formats.measure(row.mean, row.min, row.max),
                    f"{row.min:,.6g} to {row.max:,.6g}".replace("-", "−"),
                )
                if formats.may_be_years(row.min, row.max):
                    span = span.replace(",", "")
                cells.append(f"{mean} ± {number(row.sd)}\n{span}{filled}")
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
        ["time", "forecast_for", *(["predicted", "decision"] if results.has_classes else [])],
    )
    table = table[
        table.model == (model if (table.model == model).any() else next(iter(table.model[-1:]), ""))
    ]
    dates = {
        name: title for name, title in (("time", "Time"), ("forecast_for", "Forecast for")) if name in table
    }
    header = [
        "Row",
        *dates.values(),
        "Predicted",
        "Probability" if results.has_classes else "90% prediction interval",
    ]
    rows = []
    for _, row in table.head(PREVIEW_ROWS).iterrows():
        place = [str(row.row), *(re.sub(r"(:\d\d):00$", r"\1", row[name]) for name in dates)]
        if row.note:
            rows.append([*place, formats.NOTHING, "no prediction"])
        elif results.has_classes:
            rows.append([*place, row.predicted, number(row.get(f"probability[{row.predicted}]"))])
        else:
            rows.append([*place, number(row.predicted), formats.interval(row.low_90, row.high_90)])
    unit = (
        ""
        if results.has_classes or not results.unit(results.response)
        else f", in {results.unit(results.response)}"
    )
    return Grid(
        header, rows, f"{len(rows)} of {len(table):,} rows, by {next(iter(table.model), 'no model')}{unit}."
    )


def confusion_grid(results: DatasetResults, model: ModelFiles) -> Grid | None:
    classes, split = model.summary.classes, results.held_out or "train"
    if not classes or not model.summary.converged or not model.has_predictions(split):
        return None
    rows = model.predictions(split, ["observed", "predicted"]).dropna()
    counts = rows.groupby(["observed", "predicted"], observed=True).size()
    of_what = f"{len(rows):,} {SPLIT_NAMES[split]} rows, as “{model.name}” classes them."
    if len(classes) > MOST_CLASSES:
        wrong = counts[[observed != predicted for observed, predicted in counts.index]].nlargest(
            MOST_CONFUSIONS
        )
        return Grid(
            ["Observed", "Predicted", "Rows"],
            [[*pair, f"{count:,}"] for pair, count in wrong.items()],
            f"The {len(wrong)} commonest confusions among {of_what}",
            text_columns=(0, 1),
        )
    return Grid(
        ["", *classes],
        [[observed, *(f"{counts.get((observed, one), 0):,}" for one in classes)] for observed in classes],
        f"{of_what} Each line is an observed class and each column a predicted one, so the diagonal is "
        f"right.",
        is_matrix=True,
    )


def change_grid(results: DatasetResults) -> Grid | None:
    kinds = {"missing": "read as missing", "filled": "gaps filled"}
    rows = [[one.column, kinds.get(one.kind, one.kind), one.how] for one in results.overview.changes]
    return Grid(["Column", "Change", "How"], rows, text_columns=(0, 1, 2)) if rows else None
