import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import PolynomialFeatures

from estimators.in_memory import ROWS, close, coefficients, fitted, table_of
from heldout.design.matrix import DesignMatrix
from heldout.errors import HeldoutError

TEXTS = [
    "Buy now, buy CHEAP pills",
    "the meeting is now",
    "cheap cheap offer",
    "the offer is in the mail",
    "a b",
]


def replayed(training, formula, rows):
    encoding = fitted(training, formula, ridge=1.0).encoding
    return pd.DataFrame(
        DesignMatrix.of(encoding, table_of(rows)).block(slice(None)), columns=encoding.column_names
    )


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("g:x + h + x", "Intercept g[b]:x g[c]:x h[q] x"),
        ("0 + h + g", "h[p] h[q] g[b] g[c]"),
        ("g * h - g - 1", "h[p] h[q] g[b]:h[p] g[c]:h[p] g[b]:h[q] g[c]:h[q]"),
        ("C(years * 5)", "Intercept years*5[10] years*5[15] years*5[20]"),
    ],
)
def test_names_come_in_formula_order(right, names):
    assert [
        name.replace(" ", "") for name in coefficients(fitted(ROWS, f"real ~ {right}")).index
    ] == names.split()


def test_scale_replays_the_training_mean_and_spread():
    training = ROWS[:40]
    found = replayed(training, "real ~ scale(x)", ROWS[40:])["scale(x)"].to_numpy()
    assert found == close((ROWS.x[40:] - training.x.mean()) / training.x.std())


@pytest.mark.parametrize("width", [6, 60])
def test_principal_components_are_those_of_the_training_rows(width):
    block = pd.DataFrame(np.random.default_rng(0).normal(3, 1, (len(ROWS), width))).add_prefix("p")
    rows = pd.concat([ROWS, block], axis=1)
    found = replayed(rows[:40], "real ~ 0 + pca(starts_with('p'), 3)", rows[40:])
    assert found.to_numpy() == close(PCA(3, svd_solver="full").fit(block[:40]).transform(block[40:]))


def test_squares_and_products_of_components_are_those_of_scikit_learn():
    block = pd.DataFrame(np.random.default_rng(0).normal(3, 1, (len(ROWS), 5))).add_prefix("p")
    rows = pd.concat([ROWS, block], axis=1)
    found = replayed(rows[:40], "real ~ 0 + pca(starts_with('p'), 3, degree=2)", rows[40:])
    scores = PCA(3, svd_solver="full").fit(block[:40]).transform(block[40:])
    assert found.to_numpy() == close(PolynomialFeatures(2, include_bias=False).fit_transform(scores))
    assert found.columns[3:5].tolist() == ["PC1[p]^2", "PC1[p]:PC2[p]"]


@pytest.mark.parametrize(
    ("term", "vectoriser"),
    [
        ("words(text, 99)", CountVectorizer(binary=True)),
        ("tfidf(text)", TfidfVectorizer(min_df=2, sublinear_tf=True)),
    ],
)
def test_words_are_those_of_the_training_rows(term, vectoriser):
    new = ["cheap new offer, offer now", "nothing known"]
    found = replayed({"text": TEXTS, "y": range(5)}, f"y ~ 0 + {term}", {"text": new})
    expected = vectoriser.fit(TEXTS).transform(new).toarray()
    assert found[[f"text[{word}]" for word in vectoriser.get_feature_names_out()]].to_numpy() == close(
        expected
    )
    assert found.shape == expected.shape


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("poly(event, 2)", "more than 2 distinct"),
        ("bs(z, knots=[20])", "strictly between"),
        ("bs(z, df=2)", "df between"),
        ("I(x * 1e200)", "too large"),
        ("log(g)", "labels"),
    ],
)
def test_refusals(right, message):
    with pytest.raises(HeldoutError, match=message):
        fitted(ROWS, f"real ~ {right}")


@pytest.mark.parametrize(
    ("term", "names"),
    [
        ("C(g, Treatment(reference='b'))", ["g[a]", "g[c]"]),
        ('C(g, Treatment("c"))', ["g[a]", "g[b]"]),
        ("C(years, Treatment(3))", ["years[1]", "years[2]", "years[4]"]),
    ],
)
def test_patsys_treatment_sets_the_reference_level(term, names):
    assert fitted(ROWS, f"real ~ {term}").encoding.column_names == ["Intercept", *names]
