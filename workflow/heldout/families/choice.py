"""Choosing a model's family, with the classes that its training rows have."""

from dataclasses import replace

from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.errors import HeldoutError
from heldout.families import Family, family_named
from heldout.families.censored import LognormalTimes, Tobit
from heldout.families.conditional import ConditionalLogit
from heldout.families.links import LINKS
from heldout.families.response import share_advice
from heldout.families.zero_inflated import ZERO_INFLATED
from heldout.language.evaluate import Evaluator
from heldout.language.values import is_whole, kind_of, number_in
from heldout.prepare.levels import levels_in
from heldout.store.tables import Table

# The likelihoods that a key of config/combinations.py makes of a family.
BY_KEY: dict[tuple[str, str], type[Family]] = {
    ("gaussian", "censored"): Tobit,
    ("lognormal", "Surv"): LognormalTimes,
    ("binomial", "strata"): ConditionalLogit,
}
MOST_CLASSES = 200
MOST_ORDERED_CLASSES = 20


def _is_share(label: str) -> bool:
    number = number_in(label)
    return number is not None and 0 <= number <= 1


def _classes(spec: Dataset, model: Model, family: Family, training: Table) -> tuple[str, ...]:
    name = spec.response.name
    response = Evaluator(training.frame).value(spec.response)
    classes = levels_in(response, spec.column(name), name)
    listed = ", ".join([*classes[:5], "…"] if len(classes) > 5 else classes)
    found = f'"{name}" has {len(classes):,} in the training rows ({listed})'
    if len(classes) < 2:
        raise HeldoutError(f"a classifier needs two classes or more, but {found}.")
    if family.shares_slopes:
        if not 2 < len(classes) <= MOST_ORDERED_CLASSES:
            nearest = "binomial" if len(classes) == 2 else "gaussian, or merge classes with levels"
            raise HeldoutError(
                f"the ordinal family takes 3 to {MOST_ORDERED_CLASSES} classes, but {found}. Use family: "
                f"{nearest}."
            )
        are_numbers = kind_of(response) != "category" or None not in map(number_in, classes)
        if not (are_numbers or response.cat.ordered) or spec.column(name).reference is not None:
            raise HeldoutError(
                f"the ordinal family needs the order of the classes, and {found}. List them from the lowest, "
                f"with no reference: columns: {{{name}: {{levels: […]}}}}."
            )
    elif not family.is_multinomial and len(classes) > 2:
        if all(map(_is_share, classes)):
            raise HeldoutError(share_advice(spec.response, family, model.weights))
        raise HeldoutError(
            f"the {family.name} family needs two classes, but {found}. Use family: categorical or ordinal, "
            "merge classes with levels, or give trials if these are counts of successes."
        )
    if len(classes) > MOST_CLASSES:
        raise HeldoutError(f"the {family.name} family takes at most {MOST_CLASSES} classes, but {found}.")
    return tuple(classes)


def _is_whole(spec: Dataset, model: Model, training: Table) -> bool:
    """Classical errors insist on whole numbers. A baseline, whose errors nobody quotes, follows the data."""
    is_baseline = any(model is baseline for baseline in spec.baselines.values())
    if model.errors.kind == "classical" and not is_baseline:
        return True
    response = Evaluator(training.frame).value(spec.response)
    return kind_of(response) != "number" or is_whole(response)


def family_for(spec: Dataset, model: Model, training: Table, horizon: float | None = None) -> Family:
    """Returns the family of a model, not yet fitted."""
    if model.zero:
        return ZERO_INFLATED[model.family].unfitted()
    is_quasi = model.errors.kind == "quasi"
    keys = model.combined_keys
    variants = (variant for (name, key), variant in BY_KEY.items() if name == model.family and key in keys)
    definition = next(variants, family_named(model.family))
    family = definition.chosen(model, is_quasi, _is_whole(spec, model, training))
    if horizon:
        family = replace(family, horizon=horizon)
    if model.predicts_classes:
        family = replace(family, classes=_classes(spec, model, family, training))
    return replace(family, link=LINKS[model.link]) if model.link else family
