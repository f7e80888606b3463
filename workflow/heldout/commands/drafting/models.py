"""A simple and a full model for a table."""

import copy
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from heldout.commands.drafting.draft import Draft, named
from heldout.commands.drafting.family import check_response, choose_family, is_skewed
from heldout.commands.drafting.follow_up import left_side
from heldout.commands.drafting.leaks import find_leaks
from heldout.commands.drafting.orders import declare_scale
from heldout.commands.drafting.predictors import (
    ROW_NUMBERS,
    TIMES,
    fill_gaps,
    impute_gaps,
    merge_rare_levels,
    numbers_the_rows,
    reason_to_leave_out,
)
from heldout.commands.drafting.question import check_effect, draft_question
from heldout.commands.drafting.rows import RowStructure, declare_structure, find_structure
from heldout.commands.drafting.seasons import seasonal_terms
from heldout.commands.drafting.split import choose_split
from heldout.commands.drafting.units import is_named_as_unit
from heldout.config.combinations import FAMILY_KEYS, families_that_take, may_be_classes, refusal
from heldout.config.dataset import Dataset
from heldout.config.source import Column
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.families import family_named
from heldout.families.links import Log
from heldout.language.syntax import quote
from heldout.language.values import as_labels, as_numbers, is_whole, kind_of
from heldout.prepare.clean import clean
from heldout.prepare.imputable import has_too_many_levels
from heldout.prepare.splitting import in_test_period
from heldout.readers.raw import RawTable

MOST_ROWS = 50_000
MOST_WRITTEN_OUT = 30
MOST_CODES, MOST_CODED_TREATMENTS = 12, 6
# Fewer rows than this for each coefficient call for a penalty. A class says less than a number.
ROWS_A_COEFFICIENT = {False: 2, True: 5}
FEWEST_ROWS_FOR_RIDGE = 8
RIDGE_FOLDS = 5
TIMES_TO_EVENTS = ("cox", "is a time to an event")


def _sampled(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.sample(MOST_ROWS, random_state=0) if len(frame) > MOST_ROWS else frame


def _choose_predictors(
    draft: Draft,
    raw: RawTable,
    frame: pd.DataFrame,
    response: str,
    has_classes: bool,
    structure: RowStructure,
    effect: str | None,
) -> list[str]:
    others = frame.drop(columns=response)
    reasons = {name: f"it cannot be read. {fault}" for name, fault in raw.faults.items()}
    for name, column in others.items():
        if reason := reason_to_leave_out(column) or (numbers_the_rows(raw.frame[name]) and ROW_NUMBERS):
            reasons[name] = reason
    split = draft.keys["split"]
    reasons |= structure.not_predictors
    if "column" in split:
        reasons.setdefault(split["column"], "it decides the split.")
    clock = split["column"] if split["by"] == "time" else None
    if clock and reasons[clock] == TIMES:
        reasons[clock] = "it decides the split. To use it, derive a month, weekday or hour."
    rows = _sampled(frame)
    usable = [name for name in others if name not in reasons and name != effect]
    leaks = find_leaks(rows[usable], rows[response], has_classes)
    if size := structure.exposure or structure.trials:
        rates = (rows[response] / rows[size].where(rows[size] > 0)).dropna().rename(f"{response} / {size}")
        leaks |= find_leaks(
            rows.loc[rates.index, [name for name in usable if name not in leaks]], rates, False
        )
    chosen = [*filter(None, [effect]), *(name for name in usable if name not in leaks)]
    if not chosen:
        # A series has only its times, an experiment may number its doses, and a law is exact.
        trends = [name for name, reason in reasons.items() if name == clock or reason in (TIMES, ROW_NUMBERS)]
        chosen = trends[:1] if trends and not leaks else list(leaks)
        draft.reasons["models"] += [
            f'"{name}" is used for want of another predictor, although {leaks[name]}'
            if leaks
            else f'"{name}" is used as a straight trend, for want of another predictor.'
            for name in chosen
        ]
    draft.left_out = {name: reason for name, reason in (reasons | leaks).items() if name not in chosen}
    if not chosen:
        why = "".join(f"\n  {name}: {reason}" for name, reason in draft.left_out.items())
        raise HeldoutError(f'no column is left to predict "{response}" from.{why}')
    return chosen


def _are_codes(column: pd.Series, is_effect: bool) -> bool:
    """A slope in a code means nothing, while a comparison of a few amounts is only less sharp."""
    most = MOST_CODED_TREATMENTS if is_effect else MOST_CODES if is_named_as_unit(column) else 0
    return is_whole(column) and 2 < column.nunique() <= most


def _width(column: pd.Series) -> int:
    return int(column.nunique(dropna=False)) - 1 if kind_of(column) == "category" else 1


def _strength(column: pd.Series, targets: pd.DataFrame) -> float:
    """The adjusted R² of the response, or of its classes' indicators, on one column."""
    if kind_of(column) == "category":
        fitted = targets.groupby(column.cat.codes).transform("mean")
        share = (fitted.var() / targets.var()).mean()
    else:
        numbers = pd.Series(as_numbers(column, ""), column.index)
        numbers = numbers.fillna(numbers.median())
        share = (targets.corrwith(numbers) ** 2).mean() if numbers.std() > 0 else 0.0
    return float(
        np.nan_to_num(1 - (1 - share) * (len(column) - 1) / max(1, len(column) - 1 - _width(column)))
    )


def _simplest(draft: Draft, raw: RawTable, predictors: list[str], response: str) -> tuple[str, str]:
    """Cleaning the table as the run will also shows that the file can run."""
    spec = Dataset.model_validate(draft.keys)
    table = clean(raw, spec, str(spec.source.path or "the data")).table
    if not table.is_test.any():
        # Cross-validation would flatter a predictor that was chosen with the help of every row.
        return predictors[0], "the first predictor in the table"
    rows = _sampled(table.frame[~table.is_test])
    observed = rows[response]
    targets = (
        pd.get_dummies(as_labels(observed), dtype=float) if spec.has_classes else observed.rank().to_frame()
    )
    targets = targets.loc[:, targets.std() > 0]
    best = max(predictors, key=lambda name: _strength(rows[name], targets))
    return best, "the strongest predictor in the training rows (a choice that makes its p-value too small)"


def _right_side(draft: Draft, raw: RawTable, terms: dict[str, str]) -> str:
    # The dot would take in a column that cannot be read.
    if len(terms) <= MOST_WRITTEN_OUT or raw.faults:
        return " + ".join(terms.values())
    return " - ".join([".", *(quote(name) for name in draft.left_out)])


def _ridge(draft: Draft, frame: pd.DataFrame) -> Any:
    """Under a split by time, each fold that chooses the strength needs a time of its own."""
    split = draft.keys["split"]
    if split["by"] != "time":
        return {"strength": "cv", "folds": 2} if "time" in draft.keys and "group" not in draft.keys else "cv"
    times = frame[split["column"]]
    folds = times[~in_test_period(Split.model_validate(split), times, times.notna().to_numpy())].nunique() - 1
    return "cv" if folds >= RIDGE_FOLDS else {"strength": "cv", "folds": folds}


def _add_mixed(draft: Draft, structure: RowStructure, full: dict[str, Any]) -> None:
    """Beside the model with clustered errors, which assumes less."""
    group = structure.group
    if (
        group
        and not (structure.time or structure.status)
        and full["family"] in families_that_take("random")
        and "ridge" not in full
        and "impute" not in draft.keys
    ):
        draft.keys["models"]["mixed"] = full | {"formula": f"{full['formula']} + (1 | {quote(group)})"}
        draft.reasons["models"].append(
            f'mixed adds a random intercept for "{group}", which tells how much the units differ. Its '
            "intervals assume that they differ in level alone. Remove it if you need neither."
        )


def _add_within(
    draft: Draft, structure: RowStructure, frame: pd.DataFrame, terms: dict[str, str], full: dict[str, Any]
) -> None:
    """In a panel, an effect can be estimated from the changes within units. It is the first of `terms`."""
    # The Poisson's estimates hold for any spread of the counts, and the errors are clustered.
    family = "poisson" if full["family"] == "negative_binomial" else full["family"]
    if not (structure.group and structure.time) or structure.status or refusal(family, ["absorbed"]):
        return
    effects = [structure.group, structure.time]
    varying = [
        name for name in terms if all(frame.groupby(effect)[name].nunique().max() > 1 for effect in effects)
    ]
    if next(iter(terms)) in varying:
        left = full["formula"].partition(" ~ ")[0]
        formula = (
            f"{left} ~ {' + '.join(terms[name] for name in varying)} | {' + '.join(map(quote, effects))}"
        )
        draft.keys["models"]["within"] = full | {"formula": formula, "family": family}
        draft.reasons["models"].append(
            f"within absorbs fixed effects for {named(effects)}, and so also adjusts for all that is "
            "constant within a unit or a period, whether it was measured or not. To have it answer the "
            "question, name it there."
        )


def draft_models(
    draft: Draft, raw: RawTable, shaped: pd.DataFrame, response: str, family: str | None, effect: str | None
) -> None:
    """`shaped` is the raw table with its declared levels."""
    frame = shaped[shaped[response].notna()]
    check_response(frame[response])
    if effect:
        check_effect(frame[effect], response)
    structure = find_structure(frame, response, family).without(effect)
    declare_structure(draft, structure, frame, response)
    choose_split(draft, frame, response, structure, needs_all_rows=bool(effect))
    if structure.frequency:
        frame = frame.loc[frame.index.repeat(frame[structure.frequency].fillna(0))].reset_index(drop=True)
    declared, exposure = Column.model_validate(draft.declared(response)), frame.get(structure.exposure)
    suited, nature = choose_family(frame[response], declared, exposure, structure.has_trials)
    if structure.status:
        suited, nature = TIMES_TO_EVENTS
    model: dict[str, Any] = {"family": family or suited}
    model |= {key: name for key in ("exposure", "trials") if (name := getattr(structure, key))}
    has_classes = may_be_classes(model["family"]) and not structure.has_trials
    predictors = _choose_predictors(draft, raw, frame, response, has_classes, structure, effect)
    merge_rare_levels(draft, frame[predictors])
    # The missing values in these columns are not filled, so their rows are lost whatever the others hold.
    unfilled = (effect, *astuple(structure))
    usable = frame.dropna(subset=[name for name in unfilled if name and "fill" not in draft.declared(name)])
    covariates = usable[[name for name in predictors if name != effect]]
    is_too_fine = any(has_too_many_levels(frame[name]) for name in predictors if frame[name].hasnans)
    can_impute = model["family"] in families_that_take("impute") and not (structure.has_trials or is_too_fine)
    is_imputed = effect and can_impute and impute_gaps(draft, covariates)
    rows = len(frame) if is_imputed else fill_gaps(draft, covariates)

    width = 1 + sum(_width(frame[name]) for name in predictors)
    penalised = (
        FEWEST_ROWS_FOR_RIDGE <= rows < width * ROWS_A_COEFFICIENT[has_classes]
        and len(predictors) > 1
        and not effect
    )
    takes_ridge = model["family"] in families_that_take("ridge")
    penalised = penalised and not structure.status and (takes_ridge or not family)
    if penalised and not takes_ridge:
        of_numbers = "poisson" if family_named(suited).is_discrete else "gaussian"
        model["family"] = "categorical" if has_classes else of_numbers
        nature += f", but {suited} takes no ridge penalty"
    if FAMILY_KEYS[model["family"]].is_ordered:
        declare_scale(draft, frame[response], raw.codings.get(response))
    says = [
        f"The family is {model['family']}, " + ("as asked." if family else f'since "{response}" {nature}.')
    ]

    numbers = [name for name in predictors if kind_of(frame[name]) == "number"]
    terms = {name: quote(name) for name in predictors}
    if family_named(model["family"]).natural_link == Log() and len(terms) <= MOST_WRITTEN_OUT:
        logged = [name for name in numbers if is_skewed(frame[name].dropna())]
        if logged:
            terms |= {name: f"log({quote(name)})" for name in logged}
            says.append(f"Logarithms are taken of {named(logged)}: this family would blow up a long tail.")
    candidates = numbers if len(terms) <= MOST_WRITTEN_OUT else []
    if labels := [name for name in candidates if _are_codes(frame[name], is_effect=name == effect)]:
        terms |= {name: f"C({quote(name)})" for name in labels}
        numbers = [name for name in numbers if name not in labels]
        says.append(f"The few whole values of {named(labels)} are taken for labels. For amounts, remove C().")
    few = min(MOST_CODES, len(frame) / 4)
    if codes := [name for name in numbers if is_whole(frame[name]) and 2 < frame[name].nunique() <= few]:
        says.append(
            f"Taken as amounts, with a few whole values: {named(codes)}. "
            f"For codes, write C({quote(codes[0])})."
        )

    errors = {}
    if structure.time and not (structure.group or penalised) and model["family"] in families_that_take("hac"):
        # Newey and West's rule.
        lags = int(4 * (rows / 100) ** (2 / 9))
        errors = {"errors": {"kind": "hac", "lags": lags}}
        says.append(f"Standard errors allow for a correlation between rows up to {lags} steps apart.")
    left = left_side(draft, frame, response, structure, model["family"])
    seasons = [] if structure.status else seasonal_terms(draft, frame, response, predictors)
    full = {
        "formula": " + ".join([f"{left} ~ {_right_side(draft, raw, terms)}", *seasons]),
        **model,
        **({"ridge": _ridge(draft, frame)} if penalised else errors),
    }
    if effect:
        draft.reasons["models"][:0] = says
        draft_question(draft, frame[effect], terms, left, full)
        _add_mixed(draft, structure, full)
        _add_within(draft, structure, usable, terms, full)
        return
    draft.keys["models"] = {"full": full}
    first, why = _simplest(draft, raw, predictors, response)
    if len(predictors) == 1:
        draft.keys["models"] = {"full" if seasons else "simple": full}
        says.append("There is one predictor, so there is one model.")
    else:
        simple = {"formula": f"{left} ~ {terms[first]}", **model, **copy.deepcopy(errors)}
        draft.keys["models"] = {"simple": simple, "full": full}
        says.append(f'simple uses "{first}", {why}; full uses all {len(predictors):,}.')
    if penalised:
        says.append(
            f"{rows:,} rows are few for {width:,} coefficients, so full has a ridge penalty, and no p-values."
        )
    draft.reasons["models"][:0] = says
    _add_mixed(draft, structure, full)
