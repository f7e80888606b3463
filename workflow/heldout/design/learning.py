"""Learning a formula's encoding from the training rows."""

from itertools import chain

import numpy as np

from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.config.usage import Kinds, model_terms, predictor_columns
from heldout.design.encoding import EncodedTerm, Encoding
from heldout.design.factors import Factor, Levels, Number, learn_plain
from heldout.design.matrix import DesignMatrix, refuse_undefined
from heldout.design.wide import learn_wide
from heldout.errors import HeldoutError
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import COMPARISONS
from heldout.language.formulas import WIDE, Term
from heldout.language.functions import argument
from heldout.language.syntax import Node
from heldout.store.tables import Table

WIDEST_DESIGN = 2_000_000


def _first_columns(
    terms: list[Term], level_counts: dict[Node, int], intercept: bool
) -> list[tuple[int, ...]]:
    """Follows R: a category drops its reference level where the rest of its term is in the model."""
    has_constant = intercept
    of_terms = []
    for index, term in enumerate(terms):
        firsts = []
        for node in term:
            rest = set(term) - {node}
            if node not in level_counts:
                firsts.append(0)
                continue
            covered = any(rest <= set(earlier) for earlier in terms[:index]) if rest else has_constant
            has_constant = has_constant or not rest
            # A lone level keeps its column, so that the table shows the term as aliased.
            firsts.append(int(covered and level_counts[node] > 1))
        of_terms.append(tuple(firsts))
    return of_terms


def _level_counts(factors: dict[Node, Factor]) -> dict[Node, int]:
    return {node: len(factor.levels) for node, factor in factors.items() if isinstance(factor, Levels)}


def is_comparison(node: Node) -> bool:
    inner = argument(node) if node.calls("I") else node
    return inner.kind == "operator" and inner.value in (*COMPARISONS, "and", "or", "not")


def coded_otherwise_in_r(encoding: Encoding) -> list[str]:
    """Returns the comparisons that get one 0/1 column here, but two in R, which takes them for factors."""
    comparisons = {node: 2 for node in encoding.factors if is_comparison(node)}
    if not comparisons:
        return []
    terms = [term.nodes for term in encoding.terms]
    in_r = _first_columns(terms, _level_counts(encoding.factors) | comparisons, encoding.intercept)
    pairs = zip(chain(*terms), chain(*in_r), strict=True)
    return list(dict.fromkeys(node.written for node, first in pairs if node in comparisons and not first))


def learn(
    spec: Dataset, model: Model, kinds: Kinds, training: Table, in_formula: list[Term] | None = None
) -> DesignMatrix:
    """Returns the design matrix of the training rows, for the model's terms unless others are given.

    Its `encoding` replays it on other rows.
    """
    predictors = predictor_columns(spec, model, kinds)
    if in_formula is None:
        in_formula = model_terms(spec, model, kinds)
    else:
        predictors += [name for node in chain(*in_formula) for name in node.columns if name not in predictors]
    filled = [name for name in predictors if name in spec.columns and spec.columns[name].fill == "median"]
    medians = {name: float(training.frame[name].median()) for name in filled}
    for name, median in medians.items():
        if np.isnan(median):
            raise HeldoutError(f'column "{name}" has no value in the training rows, so it has no median.')
    evaluator = Evaluator(training.frame.fillna(medians) if medians else training.frame)
    factors: dict[Node, Factor] = {}
    for node in dict.fromkeys(chain(*in_formula)):
        if node.calls(*WIDE):
            factors[node] = learn_wide(node, training, evaluator, predictors)
        elif text := next((name for name in node.columns if kinds[name] == "text"), None):
            raise HeldoutError(f'column "{text}" is text. Use words({text}, 100) or tfidf({text}).')
        elif node.kind == "column" and kinds[node.value] == "number":
            factors[node] = Number(node)
        else:
            factors[node] = learn_plain(node, evaluator, spec)
    refuse_undefined(evaluator, training)
    positions = {term: index for index, term in enumerate(in_formula)}
    ordered = sorted(in_formula, key=len)
    first_columns = _first_columns(ordered, _level_counts(factors), model.parsed.intercept)
    terms = [
        EncodedTerm(term, tuple(factors[node] for node in term), firsts, positions[term])
        for term, firsts in zip(ordered, first_columns, strict=True)
    ]
    terms = [term for term in terms if term.width]
    encoding = Encoding(model.parsed.intercept, terms, predictors, medians, evaluator.learned)
    if encoding.width > WIDEST_DESIGN:
        widest = encoding.describe_widest()
        raise HeldoutError(f"{encoding.width:,} columns are too many for memory: {widest}.")
    if not encoding.width:
        raise HeldoutError("the formula gives no columns and no intercept.")
    return DesignMatrix.of(encoding, training)
