"""Migrates the tree of a model.npz of format 1, which named the classes and fields of its release."""

from typing import Any

# The other classes have their names, in lower case, as their tags.
TAGS = {
    "FittedModel": "model",
    "Relations": "aliasing",
    "Uncertainty": "predictive covariance",
    "Node": "expression",
    "EncodedTerm": "term",
    "NaturalSpline": "natural spline",
    "Components": "principal components",
    "Trace": "lasso path",
    "RandomEffects": "random effects",
    "RandomPart": "random term",
}
KEYS = {
    "relations": "aliasing",
    "uncertainty": "predictive_covariance",
    "vanishing": "null_space",
    "root": "cholesky",
    "usual_variance": "mean_variance",
}
LINKS = {"ComplementaryLogLog": "cloglog"}
FAMILIES = {
    "Quantile": ("laplace", "quantile"),
    "PoissonOfAmounts": ("poisson", "amounts"),
    "QuasiPoisson": ("poisson", "quasi"),
    "NegativeBinomial": ("negative_binomial", ""),
    "QuasiBinomial": ("binomial", "quasi"),
    "ZeroInflatedPoisson": ("poisson", "zero-inflated"),
    "ZeroInflatedNegativeBinomial": ("negative_binomial", "zero-inflated"),
}


def _record(name: str, old: dict[str, Any]) -> dict[str, Any]:
    link = old.pop("link", None)
    new = {KEYS.get(key, key): migrated(value) for key, value in old.items()}
    if link:
        family, variant = FAMILIES.get(name, (name.lower(), ""))
        link_name = LINKS.get(link["class"], link["class"].lower())
        return {"family": family, "variant": variant, "link": link_name, "fields": new}
    if name == "FittedModel":
        new["components"] = {"tuple": [new[key] for key in ("trace", "random") if new[key]]}
        # It did not say whether its errors were robust, and a Wald test holds either way.
        new["compares_deviances"] = False
        new["statsmodels_call"] = None
    elif name == "Trace":
        new["coefficients"] = new["values"]
    elif name == "RandomEffects":
        new["learned"] = {"pairs": []}
    return {"record": TAGS.get(name, name.lower()), "fields": new}


def migrated(tree: Any) -> Any:
    match tree:
        case list():
            return [migrated(item) for item in tree]
        case {"record": "FitSummary", "fields": summary}:
            return {"summary": summary}
        case {"class": name, "fields": fields}:
            return _record(name, fields)
        case dict():
            return {key: migrated(value) for key, value in tree.items()}
    return tree
