"""The schema of model.npz: a JSON tree of records, with its arrays beside it. Nothing is pickled.

A record is stored under a tag and keys that are written out here, and not under the names of its class and
fields. The code may rename those, but a change to a tag or a key needs a new FORMAT and a migration.
"""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from heldout.design import encoding, factors, wide
from heldout.design.scaling import Scaling
from heldout.errors import HeldoutError
from heldout.families import Family, family_named
from heldout.families.choice import BY_KEY
from heldout.families.cox import BaselineHazard
from heldout.families.links import LINKS
from heldout.families.mixed import MIXED
from heldout.families.response import Response
from heldout.families.zero_inflated import ZERO_INFLATED
from heldout.fitted import format_1
from heldout.fitted.absorbed_effects import AbsorbedEffect, AbsorbedEffects, ConnectedSets
from heldout.fitted.combinations import Aliasing
from heldout.fitted.covariance import Covariance, PredictiveCovariance
from heldout.fitted.lasso_path import LassoPath
from heldout.fitted.model import Coefficients, FittedModel
from heldout.fitted.random_effects import Grouping, RandomEffects
from heldout.fitted.samples import DesignEffects, MissingInformation
from heldout.fitted.status import Unavailable
from heldout.fitted.wald import Test
from heldout.language.random_effects import RandomPart
from heldout.language.syntax import Node
from heldout.store.files import created, opened
from heldout.store.summary import FitSummary

FORMAT = 2
# For each tag: the class, and a key for each of its fields, in their order.
RECORDS: dict[str, tuple[type, str]] = {
    "model": (
        FittedModel,
        "response encoding family coefficients summary scaling standardised aliasing covariance "
        "predictive_covariance term_tests compares_deviances statsmodels_call components",
    ),
    "response": (Response, "node weights exposure trials offset event start strata sampling_weights"),
    "coefficients": (Coefficients, "values std_errors status column_sd"),
    "scaling": (Scaling, "centre scale"),
    "aliasing": (Aliasing, "null_space rounding"),
    "covariance": (Covariance, "cholesky df separated undefined variation draws"),
    "predictive covariance": (PredictiveCovariance, "cholesky df"),
    "test": (Test, "name df statistic p_value df_residual"),
    "unavailable": (Unavailable, "reason df"),
    "expression": (Node, "kind value arguments options written start depth"),
    "encoding": (encoding.Encoding, "intercept terms predictors medians learned seen_cells"),
    "term": (encoding.EncodedTerm, "nodes factors first_columns position"),
    "levels": (factors.Levels, "node levels"),
    "number": (factors.Number, "node"),
    "polynomial": (factors.Polynomial, "node width recurrence"),
    "spline": (factors.Spline, "node width knots degree"),
    "natural spline": (factors.NaturalSpline, "node width knots"),
    "block": (wide.Block, "node members divisor"),
    "principal components": (wide.Components, "node block mean loadings degree"),
    "words": (wide.Words, "node vocabulary rarity"),
    "baseline hazard": (BaselineHazard, "strata stratum times cumulative"),
    "lasso path": (LassoPath, "strengths coefficients"),
    "random effects": (RandomEffects, "part standardising groupings mean_variance learned"),
    "random term": (RandomPart, "intercept slopes groupings written"),
    "absorbed effects": (AbsorbedEffects, "effects connected mean"),
    "absorbed effect": (AbsorbedEffect, "columns labels effects variances"),
    "connected sets": (ConnectedSets, "first second of_first of_second"),
    "design effects": (DesignEffects, "ratios"),
    "missing information": (MissingInformation, "fractions complete_case complete_case_errors"),
    "grouping": (Grouping, "columns labels prior effects covariances"),
}
TAGS = {kind: tag for tag, (kind, _) in RECORDS.items()}


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    match value:
        case np.ndarray():
            name = f"array {len(arrays)}"
            arrays[name] = value
            return {"array": name}
        case np.generic():
            return value.item()
        case None | str() | int() | float():
            return value
        case pd.Index():
            return {"index": value.tolist()}
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": [_encode(item, arrays) for item in value]}
        case dict():
            return {"pairs": [_encode(list(pair), arrays) for pair in value.items()]}
        case FitSummary():
            return {"summary": value.model_dump()}
        case Family():
            names = ("dispersion", "classes", *value.stored_fields)
            parameters = {name: _encode(getattr(value, name), arrays) for name in names}
            return {
                "family": value.name,
                "variant": value.variant,
                "link": value.link.name,
                "fields": parameters,
            }
    tag = TAGS[type(value)]
    pairs = zip(RECORDS[tag][1].split(), fields(value), strict=True)
    return {
        "record": tag,
        "fields": {key: _encode(getattr(value, field.name), arrays) for key, field in pairs},
    }


def _variant_of(family: type[Family], variant: str) -> type[Family]:
    """A variant descends from the family of its name, unless a key chooses it."""
    candidates = [family, *ZERO_INFLATED.values(), *BY_KEY.values(), *MIXED.values()]
    for candidate in candidates:
        if (candidate.name, candidate.variant) == (family.name, variant):
            return candidate
        candidates += candidate.__subclasses__()
    raise LookupError(f"{family.name} has no variant {variant}")


def _decode(tree: Any, arrays: Any) -> Any:
    """Builds only what the schema lists, so that a stranger's file runs no code."""
    match tree:
        case list():
            return [_decode(item, arrays) for item in tree]
        case {"array": name}:
            return arrays[name]
        case {"index": labels}:
            return pd.Index(labels, dtype="str")
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"pairs": pairs}:
            return dict(_decode(pairs, arrays))
        case {"summary": summary}:
            return FitSummary.model_validate(summary)
        case {"family": name, "variant": variant, "link": link, "fields": stored}:
            parameters = {key: _decode(item, arrays) for key, item in stored.items()}
            return _variant_of(family_named(name), variant)(LINKS[link], **parameters)
        case {"record": tag, "fields": stored}:
            kind, keys = RECORDS[tag]
            # Keys are only ever added at the end, and a file without them leaves their defaults.
            return kind(*(_decode(stored[key], arrays) for key in keys.split()[: len(stored)]))
    return tree


def _path(folder: Path, is_final: bool) -> Path:
    return folder / ("final_model.npz" if is_final else "model.npz")


def save_model(folder: Path, fit: FittedModel, is_final: bool = False) -> None:
    arrays: dict[str, Any] = {}
    tree = json.dumps({"format": FORMAT, "value": _encode(fit, arrays)})
    with created(_path(folder, is_final)) as file:
        np.savez(file, tree=np.frombuffer(tree.encode(), np.uint8), **arrays)


def load_model(folder: Path, is_final: bool = False) -> FittedModel:
    path = _path(folder, is_final)
    try:
        with opened(path) as file, np.load(file, allow_pickle=False) as arrays:
            tree = json.loads(arrays["tree"].tobytes())
            if tree["format"] > FORMAT:
                raise HeldoutError(
                    f"{path} is from a later release. Upgrade heldout, or run snakemake again."
                )
            value = format_1.migrated(tree["value"]) if tree["format"] == 1 else tree["value"]
            fit: FittedModel = _decode(value, arrays)
    except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile) as error:
        raise HeldoutError(f"{path} cannot be read ({error}). Run snakemake again.") from None
    return fit
