"""The remedies that are possible for a model: only those that its family and its response allow."""

from collections.abc import Collection

from heldout.audit.evidence import Evidence
from heldout.components.change import Change, dropping
from heldout.config.combinations import ERRORS, FAMILY_KEYS, PENALTIES, refusal
from heldout.config.model import Errors
from heldout.language.functions import argument
from heldout.store.results import ModelFiles
from heldout.store.summary import Summary

NOTHING_HELD_OUT = {"split": {"by": "none"}, "cross_validation": None}


def takes(summary: Summary, key: str) -> bool:
    """Whether the model could have this key of the table of combinations, with other errors if need be."""
    keys = [other for other in summary.combined_keys if other not in ERRORS]
    return summary.family is not None and refusal(summary.family, [*keys, key]) is None


def either(remedies: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(remedies[:-1]), *remedies[-1:]]))


def simpler(summary: Summary, *others: str) -> str:
    penalty = "a stronger penalty" if set(summary.combined_keys) & set(PENALTIES) else "ridge: cv"
    return either([*others, *([penalty] if takes(summary, "ridge") else [])])


def families_above_zero(evidence: Evidence, summary: Summary) -> list[str]:
    """Returns the families with a log link that could fit this response, if the model has another link."""
    response = evidence.response(evidence.table)
    if summary.meaning.effect != "difference" or response.min() < 0:
        return []
    kinds = ["positive"] if response.min() > 0 else []
    kinds += ["counts"] if (response % 1 == 0).all() else []
    # A penalty or a quantile may be given up for another family, but the parts of the formula remain.
    keys = [key for key in summary.combined_keys if key in ("random", "absorbed", "instruments")]
    families = [name for name, family in FAMILY_KEYS.items() if family.response in (kinds or ["amounts"])]
    possible = [name for name in families if refusal(name, keys) is None]
    return sorted(possible, key=lambda name: refusal(name, summary.combined_keys) is not None)


def robust_errors(summary: Summary) -> Errors | None:
    """Returns HC3, or HC1 for a model that has no leverages."""
    if takes(summary, "hc3"):
        return Errors(kind="hc3")
    return Errors(kind="hc1") if takes(summary, "hc1") else None


def to_errors(errors: Errors) -> Change:
    return Change(model={"errors": errors.model_dump(exclude_none=True)})


def to_family(summary: Summary, family: str) -> Change:
    """Also removes the link, and the keys that the new family does not take."""
    refused = [key for key in summary.combined_keys if refusal(family, [key])]
    removed = ["errors" if key in ERRORS else key for key in refused]
    return Change(model={"family": family, **dict.fromkeys(["link", *removed])})


def to_ridge(summary: Summary) -> Change | None:
    if set(summary.combined_keys) & set(PENALTIES) or not takes(summary, "ridge"):
        return None
    return Change(model={"ridge": "cv", "errors": None})


def without_columns(evidence: Evidence, model: ModelFiles, columns: Collection[str]) -> Change | None:
    """Drops every term that uses these columns, unless a question needs one or no term would be left."""
    terms = evidence.terms_of(model)
    dropped = [term for term in terms if any(set(factor.columns) & set(columns) for factor in term)]
    if evidence.asked_columns & set(columns) or len(dropped) in (0, len(terms)):
        return None
    return Change(formula=dropping(dropped))


def less_flexible(evidence: Evidence, model: ModelFiles, form: str = "ns({}, df=2)") -> Change | None:
    """Puts a natural spline, which is straight beyond its rows, in place of polynomials and B-splines."""
    curves = {factor for term in evidence.terms_of(model) for factor in term if factor.calls("poly", "bs")}
    if not curves:
        return None

    def edit(formula: str) -> str:
        for curve in curves:
            formula = formula.replace(curve.written, form.format(argument(curve).written))
        return formula

    return Change(formula=edit)
