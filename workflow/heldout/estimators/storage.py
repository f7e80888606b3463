"""Storing a FittedModel, and loading it."""

from collections.abc import Iterator
from pathlib import Path

import heldout.design.wide  # noqa: F401  # Its factors must be among the subclasses.
from heldout.design.encoding import EncodedTerm, Encoding
from heldout.design.factors import Factor
from heldout.design.scaling import Scaling
from heldout.estimators.fitted import (
    Coefficients,
    Covariance,
    FittedModel,
    Relations,
    Test,
    Trace,
    Unavailable,
    Uncertainty,
)
from heldout.estimators.random_effects import Grouping, RandomEffects
from heldout.families import Family
from heldout.families.links import Link
from heldout.families.response import Response
from heldout.language.random_effects import RandomPart
from heldout.language.syntax import Node
from heldout.store.archive import read_archive, write_archive
from heldout.store.summary import FitSummary

PARTS = (
    *(FittedModel, FitSummary, Coefficients, Covariance, Relations, Test, Trace, Unavailable, Uncertainty),
    *(Response, Family, Link, Encoding, EncodedTerm, Factor, Scaling, Node),
    *(RandomEffects, Grouping, RandomPart),
)


def _with_subclasses(kind: type[object]) -> Iterator[type]:
    yield kind
    for subclass in kind.__subclasses__():
        yield from _with_subclasses(subclass)


def _path(folder: Path, is_final: bool) -> Path:
    return folder / ("final_model.npz" if is_final else "model.npz")


def save_model(folder: Path, fit: FittedModel, is_final: bool = False) -> None:
    write_archive(_path(folder, is_final), fit)


def load_model(folder: Path, is_final: bool = False) -> FittedModel:
    allowed = [kind for part in PARTS for kind in _with_subclasses(part)]
    fit: FittedModel = read_archive(_path(folder, is_final), allowed)
    return fit
