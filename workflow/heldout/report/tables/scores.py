"""The tables of scores and of predictions."""

import re
from itertools import product

from heldout.components.base import OwnScores
from heldout.config.dataset import BASELINE
from heldout.display import formats
from heldout.display.formats import METRICS, SPLIT_NAMES, number
from heldout.display.grid import Grid
from heldout.report.results import DatasetResults
from heldout.report.text.quantities import averaged
from heldout.store.results import ModelFiles, probability_column, read_result

PREVIEW_ROWS = 10
MOST_CLASSES = 15
MOST_CONFUSIONS = 20
SEASONAL_NAIVE = "seasonal naive"


def score_cell(results: DatasetResults, model: str, split: str | None, metric: str) -> str:
    row = results.score(model, split, metric)
    if row is None:
        return formats.NOTHING
    return f"{formats.score(row.value, metric)}\n{formats.interval(row.low, row.high, metric)}".strip()


def metric_heading(results: DatasetResults, metric: str) -> str:
    unit = results.unit(results.response) if metric in ("rmse", "mae", "pinball") else ""
    return f"{METRICS[metric]} ({unit})" if unit else METRICS[metric]


def _with_best(results: DatasetResults, header: list[str], rows: dict[str, list[str]], note: str) -> Grid:
    """Returns a table with a row for each model, in which the best stands out."""
    strong_row = list(rows).index(results.best) if results.best in rows else None
    return Grid(header, list(rows.values()), note, strong_row=strong_row)


def _score_grid(
    results: DatasetResults, metrics: list[str], splits: list[str], own: OwnScores | None
) -> Grid | None:
    """Returns the scores of the models that have these scores of their own, or that have none."""
    columns = list(product(metrics, splits))
    headings = [f"{metric_heading(results, metric)}\n{SPLIT_NAMES[split]}" for metric, split in columns]
    rows = {}
    for name, model in results.models.items():
        if model.traits.own_scores == own:
            kind = model.wording.kind if model.summary.converged else "could not be fitted"
            cells = [score_cell(results, name, split, metric) for metric, split in columns]
            rows[name] = [f"{name}\n{kind}", *cells]
    naive = results.seasonal_naive
    if naive and "rmse" in metrics:
        cells = [
            number(naive[split].rmse) if metric == "rmse" and split in naive else formats.NOTHING
            for metric, split in columns
        ]
        season = next(iter(naive.values())).season
        rows[SEASONAL_NAIVE] = [f"{SEASONAL_NAIVE}\nrepeats the last {season}", *cells]
    note = own.note if own else ""
    return _with_best(results, ["Model", *headings], rows, note) if rows and columns else None


def score_grids(results: DatasetResults) -> list[Grid]:
    """Returns training against held-out scores, in a table for each set of models that compete."""
    splits = [split for split in SPLIT_NAMES if (results.scores.split == split).any()]
    usual = ["error_rate" if results.has_classes else "rmse", "log_loss"]
    grids = [_score_grid(results, usual, splits, None)]
    grids += [_score_grid(results, own.metrics, splits, own) for own in results.own_scores]
    return [grid for grid in grids if grid]


def other_score_grid(results: DatasetResults) -> Grid | None:
    shown = {"error_rate", "rmse", "log_loss"}
    shown |= {metric for own in results.own_scores for metric in own.metrics}
    others = set(results.scores.metric) - shown
    metrics = [metric for metric in METRICS if metric in others]
    return _score_grid(results, metrics, [results.quoted_split], None)


def backtest_grid(results: DatasetResults) -> Grid | None:
    """There is none where it would only repeat the test scores."""
    table = results.backtest
    if not (table.split == "cv").any():
        return None
    has_season = not table.model.isin(list(results.models)).all()
    metric = table.metric.iloc[0]
    header = [metric_heading(results, metric)]
    for period in table.drop_duplicates(["split", "held_out"]).itertuples():
        header.append(f"{period.held_out}\n{period.n:,} {SPLIT_NAMES[period.split]} rows")
    # The seasonal forecast stands beside the mean.
    names = sorted(table.model.unique(), key=lambda name: name in results.own_models)
    rows = {
        name: [name, *(formats.score(value, metric) for value in table.value[table.model == name])]
        for name in names
    }
    note = "The seasonal-naive forecast repeats the last season before each period." if has_season else ""
    return _with_best(results, header, rows, note)


def comparison_grid(results: DatasetResults) -> Grid | None:
    def cell(model: str, against: str) -> str:
        row = results.comparison(model, against)
        if row is None:
            return "is the best" if against == "best" and model == results.best else formats.NOTHING
        bounds = formats.interval(row.low, row.high, row.metric)
        difference = ("+" if row.difference > 0 else "") + formats.score(row.difference, row.metric)
        measured = f"{formats.metric_in_sentence(row.metric)} {difference}{f' ({bounds})' if bounds else ''}"
        return f"{row.verdict}\n{measured}"

    if results.comparisons.empty:
        return None
    header = ["Model", "Against the baseline of its family", f"Against the best ({results.best or 'none'})"]
    rows = [[name, cell(name, "baseline"), cell(name, "best")] for name in results.own_models]
    return Grid(header, rows, text_columns=(0, 1, 2))


def new_prediction_grid(results: DatasetResults, name: str, model: str | None) -> Grid:
    date_titles = {"time": "Time", "forecast_for": "Forecast for"}
    text_columns = [*date_titles, *(["predicted", "decision"] if results.has_classes else [])]
    table = read_result(results.folder / "predictions" / f"{name}.csv", text_columns)
    if not (table.model == model).any():
        model = next(iter(table.model[-1:]), "no model")
    table = table[table.model == model]
    dates = {column: title for column, title in date_titles.items() if column in table}
    outcome = results.models[BASELINE].summary
    if outcome.horizon:
        table = table.assign(low_90=table.mean_low, high_90=table.mean_high)
    certainty = "Probability" if results.has_classes else "90% prediction interval"
    certainty = "95% CI" if outcome.horizon else certainty
    rows = []
    for _, row in table.head(PREVIEW_ROWS).iterrows():
        place = [str(row.row), *(re.sub(r"(:\d\d):00$", r"\1", row[column]) for column in dates)]
        if row.note:
            rows.append([*place, formats.NOTHING, "no prediction"])
        elif results.has_classes:
            rows.append([*place, row.predicted, number(row.get(probability_column(row.predicted)))])
        else:
            rows.append([*place, number(row.predicted), formats.interval(row.low_90, row.high_90)])
    unit = "" if results.has_classes or outcome.horizon else results.unit(results.response)
    predicted = averaged(results, outcome).capitalize() if outcome.horizon else "Predicted"
    note = f"{len(rows)} of {len(table):,} rows, by {model}{f', in {unit}' if unit else ''}."
    return Grid(["Row", *dates.values(), predicted, certainty], rows, note)


def confusion_grid(results: DatasetResults, model: ModelFiles) -> Grid | None:
    classes = model.summary.classes
    split = results.quoted_split
    if not classes or not model.has_predictions(split):
        return None
    predictions = model.predictions(split, ["observed", "predicted"]).dropna()
    counts = predictions.groupby(["observed", "predicted"], observed=True).size()
    of_what = f"{len(predictions):,} {SPLIT_NAMES[split]} rows, as “{model.name}” classifies them."
    if len(classes) > MOST_CLASSES:
        is_wrong = [observed != predicted for observed, predicted in counts.index]
        wrong = counts[is_wrong].nlargest(MOST_CONFUSIONS)
        rows = [[*pair, f"{count:,}"] for pair, count in wrong.items()]
        note = f"The {len(wrong)} commonest confusions among {of_what}"
        return Grid(["Observed", "Predicted", "Rows"], rows, note, text_columns=(0, 1))
    rows = [
        [observed, *(f"{counts.get((observed, label), 0):,}" for label in classes)] for observed in classes
    ]
    note = "Rows are observed classes and columns predicted ones, so correct predictions are on the diagonal."
    return Grid(["", *classes], rows, f"{of_what} {note}", is_matrix=True)
