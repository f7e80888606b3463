"""Predictors that all but give the response away."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heldout.audit.evidence import Evidence, Finding
from heldout.audit.remedies import without_columns
from heldout.language.english import listed
from heldout.language.values import Floats, as_labels, kind_of
from heldout.store.words import WordCounts

EXPLAINED = 0.999
CLASSES_EXPLAINED = 0.99
EXACT = 1 - 1e-10
FEWEST_ROWS = 30
ROWS_A_PARAMETER = 5
WORD_REACH = 0.2
WORD_PURITY = 0.999
WORD_FEWEST_ROWS = 50
# A column marks a class from this share of its rows, if chance would do as much less often than that.
MARKED_SHARE = 0.5
MARKED_CHANCE = 1e-5
REMEDY = "Leave out a predictor that is not known before the response is."


def _r2(correlations: Floats, columns: list[int]) -> float:
    """Returns the R² of the last variable on some others, from their correlations."""
    with_response = correlations[columns, -1]
    weights = np.linalg.lstsq(correlations[np.ix_(columns, columns)], with_response, rcond=1e-13)[0]
    return float(with_response @ weights)


def smallest_sum(numbers: pd.DataFrame, response: pd.Series, least_r2: float) -> tuple[list[str], float]:
    """Returns a smallest set of columns whose weighted sum explains that much of the response, and its R²."""
    if numbers.empty or not response.std() > 0:
        return [], 0.0
    correlations = np.corrcoef(np.column_stack([numbers, response]), rowvar=False)
    chosen = list(range(numbers.shape[1]))
    if not np.isfinite(correlations).all() or _r2(correlations, chosen) < least_r2:
        return [], 0.0
    for weakest in np.argsort(np.abs(correlations[:-1, -1])):
        rest = [column for column in chosen if column != weakest]
        if rest and _r2(correlations, rest) >= least_r2:
            chosen = rest
    return list(numbers.columns[chosen]), _r2(correlations, chosen)


def _telling_sum(numbers: pd.DataFrame, response: pd.Series) -> tuple[list[str], float]:
    numbers = numbers.loc[:, numbers.std() > 0]
    if len(numbers) < ROWS_A_PARAMETER * numbers.shape[1]:
        return [], 0.0
    return smallest_sum(numbers.fillna(numbers.median()), response, EXPLAINED)


def _tells_alone(column: pd.Series, response: pd.Series) -> bool:
    if kind_of(response) == "number":
        if kind_of(column) != "category" or column.nunique() * ROWS_A_PARAMETER > len(column):
            return False
        within = response - response.groupby(column, observed=True).transform("mean")
        return bool(within.var() <= (1 - EXPLAINED) * response.var())
    allowed = (1 - CLASSES_EXPLAINED) * (len(response) - response.value_counts().max())
    if column.nunique() * ROWS_A_PARAMETER <= len(column):
        counts = response.groupby([as_labels(column), response], observed=True).size()
        return bool(counts.sum() - counts.groupby(level=0, observed=True).max().sum() <= allowed)
    # In the order of a number that gives the class, the class changes only at the thresholds.
    order = column.dropna().sample(frac=1, random_state=0).sort_values(kind="stable").index
    changes = (np.diff(response.cat.codes[order]) != 0).sum()
    return kind_of(column) != "category" and bool(changes <= response.nunique() - 1 + 2 * allowed)


def _marked_class(column: pd.Series, response: pd.Series) -> str:
    """Describes a column that has one value, such as 0, in all rows but most of those of one class."""
    response = response[column.notna()]
    column = column.dropna()
    for usual in column.value_counts().index[:2] if kind_of(column) == "category" else [0]:
        marked = response[column != usual]
        if marked.nunique() != 1:
            continue
        label = marked.iloc[0]
        size = int((response == label).sum())
        by_chance = np.prod((size - np.arange(len(marked))) / (len(response) - np.arange(len(marked))))
        if len(marked) > MARKED_SHARE * size and by_chance < MARKED_CHANCE:
            value = f'"{usual}"' if usual else usual
            return (
                f'"{column.name}" differs from {value} in {len(marked):,} of the {size:,} training rows of '
                f'the class "{label}", and in no other row'
            )
    return ""


def word_counts_by_class(words: WordCounts, response: pd.Series) -> pd.DataFrame:
    """Counts the rows of each class (in columns) in which each word occurs."""
    members = pd.get_dummies(response.cat.remove_unused_categories(), dtype=int)
    return pd.DataFrame((words.counts > 0).T @ members.to_numpy(), words.vocabulary, list(members.columns))


def _marking_words(evidence: Evidence, column: str) -> Iterator[Finding]:
    response = evidence.response(evidence.training)
    counts = word_counts_by_class(evidence.training.words[column], response)
    total = counts.sum(axis=1)
    for label in counts.columns:
        own = counts[label]
        least = max(WORD_FEWEST_ROWS, WORD_REACH * (response == label).sum())
        for word, count in own[(own >= least) & (own >= WORD_PURITY * total)].nlargest(1).items():
            yield Finding(
                "warn",
                f'the word "{word}" alone marks {label}: it is in {count:,} {label} training rows '
                f"({count / (response == label).sum():.0%} of them) and {total[word] - count:,} of the "
                "rest. It may tell where the text came from rather than what it is, so the test scores may "
                "not carry over to text from elsewhere. Test on such text before relying on them.",
                undermines=("scores",),
            )


def leakage(evidence: Evidence) -> Iterator[Finding]:
    frame = evidence.training.frame
    name = evidence.spec.response.name
    if len(frame) < FEWEST_ROWS:
        return
    response = evidence.response(evidence.training)
    # A leak is a common reason for a fit to fail, so a model without a fit is looked at too.
    used = {model.name: evidence.narrow_predictors(model) for model in evidence.own_models}
    names = dict.fromkeys(name for predictors in used.values() for name in predictors)
    telling = {name for name in names if _tells_alone(frame[name], response)}
    marking = {name: _marked_class(frame[name], response) for name in names if evidence.spec.has_classes}
    for model in evidence.own_models:
        predictors = used[model.name]
        if alone := [column for column in predictors if column in telling]:
            quoted = listed(f'"{column}"' for column in alone)
            text = (
                f'{quoted} alone all but gives "{name}", so the scores of this model are too good. {REMEDY}'
            )
            yield Finding("warn", text, model.name, change=without_columns(evidence, model, alone))
        elif marked := [name for name in predictors if marking.get(name)]:
            marks = [marking[name] for name in marked]
            text = (
                f"{listed(marks)}. It may be a result of the response, which would make the scores of "
                f"this model too good and its other coefficients misleading. {REMEDY}"
            )
            yield Finding("warn", text, model.name, change=without_columns(evidence, model, marked))
        elif not evidence.spec.has_classes:
            numeric = [column for column in predictors if kind_of(frame[column]) == "number"]
            numbers = frame[numeric].astype(float)
            columns, share = _telling_sum(numbers, response)
            how = "a weighted sum"
            if not columns and (response > 0).all():
                positive = numbers.loc[:, numbers.min() > 0]
                columns, share = _telling_sum(np.log(positive), np.log(response))
                how = "a product"
            if columns:
                quoted = listed(f'"{column}"' for column in columns)
                culprit = f"{how} of {quoted}" if len(columns) > 1 else quoted
                yield Finding(
                    "fail" if share >= EXACT else "warn",
                    f'{culprit} all but gives "{name}" (R² {min(share, 1):.4f}), so the scores of this model '
                    f"are too good and its other coefficients mean little. {REMEDY}",
                    model.name,
                    change=without_columns(evidence, model, columns),
                )
    for column in evidence.training.words if evidence.spec.has_classes else ():
        yield from _marking_words(evidence, column)
