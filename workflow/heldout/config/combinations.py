"""The keys of a model that do not go together, each refused with the nearest model that is supported."""

from typing import TYPE_CHECKING

from heldout.config.families import FAMILY_KEYS, families_that_take
from heldout.errors import HeldoutError

if TYPE_CHECKING:
    from heldout.config.model import Model

NEAREST = {
    "ridge": "For ordered classes the nearest is categorical, and for counts poisson",
    "lasso": "For several classes the nearest is ridge, and for counts poisson",
    "quasi": (
        "The other families estimate their dispersion anyway; for uneven spread, use errors: {kind: hc3}"
    ),
    "zero": "For amounts with many zeros, use poisson with errors: {kind: hc3}",
    "quantile": "Use family: laplace",
}


def _refuse_for_family(model: "Model") -> None:
    given = {
        **{key: getattr(model, key) for key in ("exposure", "trials", "offset", "quantile", "zero")},
        **{key: getattr(model, key) or key in model.sweep for key in ("ridge", "lasso")},
        "quasi": model.errors.kind == "quasi",
    }
    for key in (key for key, value in given.items() if value and model.family not in families_that_take(key)):
        nearest = f". {NEAREST[key]}" if key in NEAREST else ""
        raise ValueError(f"{key} is for the families {', '.join(families_that_take(key))}{nearest}")
    links = FAMILY_KEYS[model.family].links
    if model.link and model.link not in links:
        raise ValueError(f"the {model.family} family has no {model.link} link. It has: {', '.join(links)}")
    if model.errors.kind != "classical" and model.family not in families_that_take("errors"):
        raise ValueError(f"{model.family} has its own robust standard errors, so it takes no errors")


def _refuse_with_penalty(model: "Model", penalty: str) -> None:
    if model.errors.kind != "classical":
        raise ValueError(f"a {penalty} fit has no standard errors, so it takes no errors")
    if model.has_other_link:
        raise ValueError(f"a {penalty} fit has the default link of its family. Remove link, or the penalty")
    if penalty == "lasso" and model.ridge:
        if model.ridge.strength == "cv" and "ridge" not in model.sweep:
            raise ValueError("in an elastic net only the lasso can be chosen by cv. Give ridge a strength")
        if model.ridge.standardize != (model.lasso.standardize if model.lasso else True):
            raise ValueError("in an elastic net, ridge and lasso must agree in standardize")


def refuse_unsupported(model: "Model") -> None:
    _refuse_for_family(model)
    if model.penalty_key:
        _refuse_with_penalty(model, model.penalty_key)
    if model.zero and (model.penalty_key or model.has_other_link):
        raise ValueError("a zero-inflated model takes no penalty and no other link. Remove that, or zero")
    if (model.zero or model.family == "ordinal") and model.errors.kind not in ("classical", "cluster"):
        nearest = (
            "family: negative_binomial"
            if model.errors.kind == "quasi"
            else "errors: {kind: cluster, column: …}"
        )
        raise ValueError(
            f"{'a zero-inflated' if model.zero else 'an ordinal'} model has no {model.errors.kind} errors. "
            f"The nearest is {nearest}"
        )
    if model.exposure and model.has_other_link:
        raise ValueError("exposure needs the log link. Remove link, or multiply the predictors by it")


def refuse_unsupported_mixed(model: "Model") -> None:
    """Once its formula is known to have a random part."""
    random = model.parsed.random
    assert random
    clustered = (
        f"take {random.written} out of the formula, and use errors: {{kind: cluster, column: "
        f"{random.group_columns[0]}}}"
    )
    if model.family not in families_that_take("random") or model.has_other_link:
        families = " and ".join(families_that_take("random"))
        raise HeldoutError(
            f"random effects are for the families {families}, with their own links. Here, {clustered}."
        )
    if model.penalty_key:
        raise HeldoutError(f"a mixed model takes no {model.penalty_key}. Remove that, or {random.written}.")
    if model.errors.kind != "classical":
        raise HeldoutError(
            f"a mixed model has standard errors of its own. Remove errors, or else {clustered}."
        )
