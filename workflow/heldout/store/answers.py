"""answers.csv: a row for each figure that a question asks for."""

from dataclasses import dataclass, fields
from math import nan
from pathlib import Path

import pandas as pd

from heldout.store.csv_files import read_csv


@dataclass(frozen=True)
class Answer:
    question: str = ""
    model: str = ""
    by: str = ""
    what: str = ""
    estimate: float = nan
    std_error: float = nan
    low: float = nan
    high: float = nan
    p_value: float = nan
    note: str = ""
    level: str = ""
    against: str = ""
    """The level that it is compared with or, for a test, the smaller model."""
    response_class: str = ""
    crude: float = nan
    crude_low: float = nan
    crude_high: float = nan
    statistic: float = nan
    df: float = nan
    df_residual: float = nan
    mean_exposure: float = nan
    """That of the rows that were averaged over. A mean, a difference or a slope divided by it is of rates."""
    test: str = ""
    """The kind of test of two models, named as in terms.csv."""


def answer_table(answers: list[Answer]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, answers), columns=[field.name for field in fields(Answer)])


def read_answers(path: Path) -> list[Answer]:
    table = read_csv(path, [field.name for field in fields(Answer) if field.type is str])
    return [Answer(**row) for row in table.drop(columns="data", errors="ignore").to_dict("records")]
