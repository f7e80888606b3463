"""Clean tables, word counts and answers come back as they were stored."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from heldout.store import tables
from heldout.store.answers import Answer, answer_table, read_answers
from heldout.store.clean import FilePart
from heldout.store.csv_files import write_csv
from heldout.store.memory import in_memory
from heldout.store.tables import Table, read_table, write_table
from heldout.store.words import count_words, load_words, save_words

FRAME = pd.DataFrame(
    {
        "row": [9.5, 8.5, 7.5, 6.5],
        "row (source)": [1, 2, 3, 4],
        "split": pd.Categorical(list("baab"), categories=["b", "a"]),
    }
)
TABLE = Table(FRAME, np.array([1, 2, 2, 3]), np.array([False, False, True, True]), np.array([2, 5, 5, 2]))


@pytest.mark.parametrize("rows_in_group", [3, 1000])
def test_columns_with_our_own_names_stay_the_users(tmp_path, monkeypatch, rows_in_group):
    monkeypatch.setattr(tables, "ROW_GROUP", rows_in_group)
    write_table(tmp_path / "t.parquet", TABLE)
    read = read_table(tmp_path / "t.parquet", FRAME.columns)
    pd.testing.assert_frame_equal(read.frame, FRAME.set_axis(FRAME.columns.astype(object), axis=1))
    assert (read.row.tolist(), read.line.tolist()) == ([1, 2, 2, 3], [2, 5, 5, 2])
    assert read.is_test.tolist() == [False, False, True, True]


def test_threads_read_a_long_table_that_is_held_in_memory(monkeypatch):
    monkeypatch.setattr(tables, "ROW_GROUP", 3)
    monkeypatch.setenv("HELDOUT_THREADS", "2")
    with in_memory({}):
        write_table(Path("t.parquet"), TABLE)
        read = tables.read_parquet(Path("t.parquet"), ["source_line", "row"], np.array([3, 0]))
    assert read.to_dict("list") == {"source_line": [2, 2], "row": [3, 1]}


@pytest.mark.parametrize("positions", [[1, 2], [3, 0], [0, 2, 2], []])
def test_taken_rows_keep_their_places(positions):
    taken = TABLE.take(np.array(positions, int))
    assert taken.frame["row (source)"].tolist() == [position + 1 for position in positions]
    assert taken.line.tolist() == [[2, 5, 5, 2][position] for position in positions]


def test_a_row_is_located_in_its_own_file_and_its_copies_count_once():
    parts = [FilePart(path="a.csv", rows=2), FilePart(path="b.csv", rows=1)]
    table = Table(FRAME, TABLE.row, TABLE.is_test, TABLE.line, parts=parts)
    assert table.locate(table.row >= 2) == "a.csv, line 5, and 1 more"
    assert table.locate(table.row == 3) == "b.csv, line 2"


def test_words_are_counted_as_scikit_learn_does(tmp_path):
    texts = ["Buy now, buy NOW!", "", "a café_2 e-mail\tto\nZoë", "now 42"]
    save_words(tmp_path / "w.npz", {"text": count_words(pd.Series(texts))})
    words, reference = load_words(tmp_path / "w.npz", "text"), CountVectorizer()
    np.testing.assert_equal(words.counts.toarray(), reference.fit_transform(texts).toarray())
    assert words.vocabulary.tolist() == reference.get_feature_names_out().tolist()


def test_an_answers_levels_stay_text(tmp_path):
    write_csv(
        tmp_path / "a.csv",
        answer_table([Answer(level="007", against="NA", by="=1", estimate=0.25)]),
        "sample",
    )
    (answer,) = read_answers(tmp_path / "a.csv")
    assert (answer.level, answer.against, answer.by, answer.note) == ("007", "NA", "=1", "")
    assert answer.estimate == 0.25 and np.isnan(answer.low)
