import numpy as np
import pandas as pd
import pytest

from estimators.in_memory import fitted, table_of
from heldout.design.matrix import DesignMatrix


def test_a_component_past_the_rank_is_aliased_and_two_blocks_keep_their_own_names(study):
    values = np.random.default_rng(0).normal(size=(40, 5))
    data = pd.DataFrame(values, columns=["p1", "p2", "q1", "q2", "y"]).assign(
        p3=lambda rows: rows.p1 + rows.p2
    )
    results = study.fit(data, "y ~ pca(starts_with('p'), 3) + pca(starts_with('q'), 2)")
    table = results.coefficients()
    assert table.index[1:].tolist() == ["PC1[p]", "PC2[p]", "PC3[p]", "PC1[q]", "PC2[q]"]
    assert table.estimate.isna().tolist() == [False, False, False, True, False, False]
    design = np.column_stack([np.ones(40), values[:, :4]])
    expected = design @ np.linalg.lstsq(design, data.y)[0]
    assert results.predictions().predicted.tolist() == pytest.approx(expected)


def test_a_word_that_new_rows_lack_leaves_its_column_empty():
    training = {"text": ["cc bb aa", "cc bb", "cc", "dd"], "y": [1.0, 2, 4, 3]}
    encoding = fitted(training, "y ~ words(text, 3)").encoding
    assert encoding.column_names[1:] == ["text[cc]", "text[bb]", "text[aa]"]
    matrix = DesignMatrix.of(encoding, table_of({"text": ["aa aa zz", "zz", "cc aa"]}))
    assert matrix.block(slice(None))[:, 1:].tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 1]]
