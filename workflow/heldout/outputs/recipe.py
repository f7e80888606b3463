"""A few lines of plain pandas and statsmodels that give a model's coefficients from the clean table."""

from pathlib import Path
from typing import Any

import numpy as np

from heldout.design.encoding import INTERCEPT, EncodedTerm
from heldout.design.factors import Factor, Levels, Polynomial, Spline
from heldout.language.evaluate import CONSTANTS, Evaluator
from heldout.language.functions import argument, numbers
from heldout.language.syntax import Node, column_node
from heldout.language.values import kind_of, label_of, matching_labels
from heldout.models.fitting import Fit
from heldout.prepare.table import stored_name

# The optimisers of statsmodels drop what they take for rounding, from about this condition number.
ILL_CONDITIONED = 1e5
HELPERS = {
    "levels": """
def levels(name, x, labels):
    return pd.DataFrame({f'{name}[{one}]': x == one for one in labels})""",
    "cross": """
def cross(a, b):
    return pd.DataFrame({f'{i}:{j}': a[i] * b[j] for j in b for i in a})""",
    "block": """
def block(name, values):
    return pd.DataFrame(values, data.index).rename(columns=lambda k: f'{name}[{k + 1}]')""",
    "orthogonal": """
def orthogonal(x, degree):
    q, r = np.linalg.qr(np.vander((x - x.mean()) / x.std(), degree + 1, increasing=True))
    return (q * np.sign(np.diag(r)))[:, 1:]""",
    "components": """
def components(prefix, x, count):
    axes = np.linalg.eigh(np.cov(x.T))[1][:, ::-1][:, :count]
    axes *= np.sign(axes[abs(axes).argmax(axis=0), range(count)])
    return ((x - x.mean()) @ axes).rename(columns=lambda k: f'PC{k + 1}[{prefix}]')""",
    "words": r"""
def words(name, text, chosen):
    found = text.str.lower().map(lambda one: set(re.findall(r'\w\w+', one)))
    return pd.DataFrame({f'{name}[{w}]': [w in one for one in found] for w in chosen}, text.index)""",
    "BSpline.design_matrix": "from scipy.interpolate import BSpline",
}
GLM_FAMILIES = {
    "gamma": "Gamma(sm.families.links.Log())",
    "poisson": "Poisson()",
    "negative_binomial": "NegativeBinomial(alpha={alpha!r})",
    "binomial": "Binomial()",
}


class Writer:
    """All text from the data or the dataset file goes through repr()."""

    def __init__(self, fit: Fit, stored: list[str]) -> None:
        self.fit, self.stored = fit, stored
        self.evaluator = Evaluator(fit.training.frame.iloc[:1], fit.encoding.learned)

    def kind(self, node: Node) -> str:
        return kind_of(self.evaluator.value(node))

    def categories(self, node: Node) -> list[str]:
        return list(self.evaluator.value(node).cat.categories)

    def number(self, node: Node) -> str:
        if node.kind == "text":
            return f"pd.Timestamp({node.value!r}).timestamp() / 86400"
        if self.kind(node) == "time":
            return f"(({self.value(node)} - pd.Timestamp(0)) / pd.Timedelta(days=1))"
        if self.kind(node) == "category":
            return f"({self.value(node)}.astype(str).str.lower() == 'true').astype(float)"
        is_whole = node.kind == "column" and self.evaluator.value(node).dtype.kind != "f"
        return self.value(node) + ".astype(float)" * is_whole

    def equal(self, left: Node, right: Node) -> str:
        if not left.columns:
            left, right = right, left
        if self.kind(left) != "category":
            return f"({self.number(left)} == {self.number(right)})"
        if right.columns:
            return f"({self.value(left)}.astype(str) == {self.value(right)}.astype(str))"
        wanted = label_of(float(right.value)) if right.kind == "number" else right.value
        return f"{self.value(left)}.isin({matching_labels(wanted, self.categories(left))!r})"

    def operation(self, node: Node) -> str:
        left, right = node.arguments[0], node.arguments[-1]
        match node.value:
            case "negate":
                return f"(-{self.number(left)})"
            case "not":
                return f"(1.0 * ({self.number(left)} == 0))"
            case "and" | "or":
                return f"(1.0 * np.logical_{node.value}({self.number(left)}, {self.number(right)}))"
            case "==" | "!=" | "in" | "not in":
                tests = " | ".join(
                    self.equal(left, one) for one in (right.arguments if right.kind == "list" else [right])
                )
                return f"(1.0 {'-' if node.value in ('!=', 'not in') else '*'} ({tests}))"
            case "<" | "<=" | ">" | ">=":
                return f"(1.0 * ({self.number(left)} {node.value} {self.number(right)}))"
        return f"({self.number(left)} {node.value.replace('^', '**')} {self.number(right)})"

    def value(self, node: Node) -> str:
        if node.kind == "column":
            median = self.fit.encoding.medians.get(node.value)
            return f"data[{stored_name(node.value, self.stored)!r}]" + (
                f".fillna({median!r})" * (median is not None)
            )
        if node.kind in ("number", "constant"):
            return "np.pi" if node.value == "pi" else repr(float(CONSTANTS.get(node.value, node.value)))
        if node.kind == "operator":
            return self.operation(node)
        inner = argument(node)
        match node.value:
            case "I":
                return self.value(inner)
            case "center" | "scale":
                mean, spread = self.fit.encoding.learned.get(node, (0.0, 1.0))
                return f"(({self.number(inner)} - {mean!r}) / {spread!r})"
            case "hour" | "month" | "year":
                return f"{self.value(inner)}.dt.{node.value}.astype(float)"
            case "weekday":
                return f"({self.value(inner)}.dt.day_of_week + 1.0)"
            case "cut":
                breaks = repr(numbers(argument(node, "breaks"))).replace("inf", "np.inf")
                return f"pd.cut({self.number(inner)}, {breaks}, labels={self.categories(node)!r})"
        return f"np.{node.value}({self.number(inner)})"

    def labels(self, node: Node, labels: list[str]) -> list[Any]:
        if self.kind(node) != "number":
            return labels
        return [int(label) if label.lstrip("-").isdigit() else float(label) for label in labels]

    def factor(self, factor: Any, skip: int) -> str:
        name = repr(factor.name)
        if isinstance(factor, Levels):
            labels = self.labels(factor.inner, factor.levels[skip:])
            return f"levels({name}, {self.value(factor.inner)}, {labels!r})"
        if isinstance(factor, Spline):
            x, knots = self.number(factor.inner), factor.knots.tolist()
            basis = f"BSpline.design_matrix({x}, {knots!r}, {factor.degree})"
            return f"block({name}, {basis}.toarray()[:, 1:])"
        if isinstance(factor, Polynomial):
            x = self.number(factor.inner)
            powers = f"np.vander({x}, {factor.width + 1}, increasing=True)[:, 1:]"
            return f"block({name}, {f'orthogonal({x}, {factor.width})' if factor.recurrence else powers})"
        if factor.node.calls("words"):
            text = argument(factor.node)
            return f"words({text.value!r}, {self.value(text)}, {' '.join(factor.vocabulary)!r}.split())"
        if factor.node.calls("pca"):
            prefix = argument(factor.block.node, "prefix").value
            return f"components({prefix!r}, {self.factor(factor.block, 0)}, {len(factor.loadings)})"
        if factor.node.calls("starts_with"):
            prefix = argument(factor.node, "prefix").value
            matching = [column for column in self.stored if column.startswith(prefix)]
            chosen = (
                f"data.columns.str.startswith({prefix!r})"
                if matching == factor.members
                else repr(factor.members)
            )
            medians = {key: one for key, one in self.fit.encoding.medians.items() if key in factor.members}
            return f"data.loc[:, {chosen}]{f'.fillna({medians!r})' * bool(medians)} / {factor.divisor!r}"
        return f"{self.number(factor.node)}.to_frame({name})"

    def term(self, term: EncodedTerm) -> str:
        parts = [self.factor(factor, skip) for factor, skip in zip(term.factors, term.skips, strict=True)]
        code = parts[0]
        for part in parts[1:]:
            code = f"cross({code}, {part})"
        return code

    def is_plain(self, factor: Factor) -> bool:
        node = factor.node
        return (
            node.kind == "column"
            and self.kind(node) == "number"
            and self.value(node) == f"data[{node.value!r}]"
        )

    def design(self) -> list[str]:
        terms = self.fit.encoding.terms
        plain = [term for term in terms if len(term.factors) == 1 and self.is_plain(term.factors[0])]
        parts = [f"pd.Series(1.0, data.index, name={INTERCEPT!r})"] * self.fit.encoding.intercept
        parts += [f"data[{[term.name for term in plain]!r}]"] * bool(plain)
        parts += [self.term(term) for term in terms if not any(term is one for one in plain)]
        lines = ["X = pd.concat([", *(f"    {part}," for part in parts), "], axis=1).astype(float)"]
        aliased = [
            name
            for name, unused in zip(self.fit.encoding.column_names, self.fit.unused, strict=True)
            if unused
        ]
        return lines + [f"X = X.drop(columns={aliased!r})  # aliased"] * bool(aliased)

    def estimate(self) -> list[str]:
        family, response = self.fit.family, self.fit.task.spec.response
        roles = {
            key: self.number(column_node(name))
            for key, name in self.fit.task.model.roles.items()
            if key != "errors"
        }
        weights = roles.get("weights")
        if family.classes:
            classes = self.labels(response, list(family.classes))
            y = f"pd.Index({classes!r}).get_indexer({self.value(response)})"
        elif family.name == "lognormal":
            y = f"np.log({' / '.join(filter(None, [self.number(response), roles.get('exposure')]))})"
        else:
            y = self.number(response)
        if "trials" in roles:
            y, weights = f"{y} / {roles['trials']}", " * ".join(filter(None, [weights, roles["trials"]]))
        if family.is_least_squares or not self.is_ill_conditioned():
            call = self.call("X", weights, roles.get("exposure"))
            return [f"y = {y}", f"result = sm.{call}", "coefficients = result.params"]
        return [
            f"y = {y}",
            "Q, R = np.linalg.qr(X)  # X itself is too ill-conditioned for the optimiser",
            f"result = sm.{self.call('pd.DataFrame(Q, X.index)', weights, roles.get('exposure'))}",
            "coefficients = pd.DataFrame(np.linalg.solve(R, result.params), X.columns).squeeze(axis=1)",
        ]

    def is_ill_conditioned(self) -> bool:
        assert self.fit.solution
        basis = self.fit.solution.columns.basis
        return bool(np.linalg.cond(basis.to_user(np.eye(basis.rank))) > ILL_CONDITIONED)

    def call(self, x: str, weights: str | None, exposure: str | None) -> str:
        family = self.fit.family
        if family.is_least_squares:
            return f"WLS(y, {x}, {weights}).fit(method='qr')" if weights else f"OLS(y, {x}).fit(method='qr')"
        if family.name == "laplace":
            data = f"y * {weights}, {x}.mul({weights}, axis=0)" if weights else f"y, {x}"
            return f"QuantReg({data}).fit(q=0.5, p_tol=1e-9, max_iter=5000)  # exact to about 1e-6"
        if family.name == "categorical":
            return f"MNLogit(y, {x}).fit(disp=False)"
        name = "poisson" if family.name == "negative_binomial" and not family.dispersion else family.name
        given = {"exposure": exposure, "var_weights": weights}
        extra = "".join(f", {key}={code}" for key, code in given.items() if code)
        # Reweighting can circle the optimum for ever where the link is not the canonical one.
        method = "method='newton', " * family.has_dispersion
        chosen = GLM_FAMILIES[name].format(alpha=family.dispersion)
        return f"GLM(y, {x}, sm.families.{chosen}{extra}).fit({method}tol=1e-12)"


def recipe_for(fit: Fit, clean_table: Path, stored: list[str]) -> str | None:
    """None for the fits that statsmodels does not have: ridge, tf-idf and a weighted categorical."""
    weighted_classes = fit.family.name == "categorical" and fit.task.model.weights
    if fit.solution is None or weighted_classes or any(node.calls("tfidf") for node in fit.encoding.factors):
        return None
    if len(set(fit.encoding.column_names)) < fit.encoding.width:
        return None  # The script finds columns by name, and `g + C(g)` gives two the same.
    writer = Writer(fit, stored)
    body = "\n".join([*writer.design(), *writer.estimate(), "print(coefficients)"])
    helpers = [code.strip() for name, code in HELPERS.items() if f"{name}(" in body]
    imports = ["import re"] * ("words(" in body) + [
        "import numpy as np",
        "import pandas as pd",
        "import statsmodels.api as sm",
    ]
    data = f"data = pd.read_parquet({clean_table.as_posix()!r}).query(\"split == 'train'\")"
    return "\n".join([*imports, "", data, *helpers, body]) + "\n"
