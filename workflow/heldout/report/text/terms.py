"""Terms and coefficients under their columns' labels."""

import re

from heldout.report.results import DatasetResults
from heldout.store.summary import TermShape

# These only say how a column is coded, which the rows of its levels show.
CODINGS = r"(?:C|relevel)\({0}(?:, [^()]*)?\)|{0}"


def _labelled_factor(results: DatasetResults, shape: TermShape, factor: str) -> str:
    for column in shape.columns:
        if found := re.fullmatch(rf"(?s)(?:{CODINGS.format(re.escape(column))})(?:\[(.*)\])?", factor):
            return results.axis_label(column) if found[1] is None else f"{results.label(column)}: {found[1]}"
    # In an expression, a name is a column unless it is quoted, called or the name of an argument.
    expression, bracket, level = factor.partition("[")
    labels = {column: results.label(column) for column in shape.columns}
    words = r"""'[^']*'|"[^"]*"|`[^`]*`|[\w.]+(?:\(|=(?!=))?"""
    return re.sub(words, lambda word: labels.get(word[0], word[0]), expression) + bracket + level


def labelled_term(results: DatasetResults, shape: TermShape | None, name: str) -> str:
    """Returns the name of a term, or of one of its coefficients, as a reader should see it."""
    if shape is None:
        return name
    factors = name.split(":")
    # A level may hold a colon of its own.
    if shape.kind != "interaction" or len(factors) != shape.term.count(":") + 1:
        factors = [name]
    return " × ".join(_labelled_factor(results, shape, factor) for factor in factors)
