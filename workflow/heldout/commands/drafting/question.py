"""A study of one column's effect: a crude model, an adjusted one, and the question."""

import copy
from typing import Any

import pandas as pd

from heldout.commands.drafting.draft import Draft, named
from heldout.commands.drafting.predictors import reason_to_leave_out
from heldout.config.combinations import FAMILY_KEYS
from heldout.errors import HeldoutError
from heldout.families import family_named
from heldout.language.values import kind_of

SCALES = {"ratio": "ratio", "odds ratio": "odds_ratio"}


def check_effect(column: pd.Series, response: str) -> None:
    if column.name == response:
        raise HeldoutError(
            f'--effect: "{response}" is the response. Name the column whose effect on it you want.'
        )
    if kind_of(column) != "time" and (reason := reason_to_leave_out(column)):
        raise HeldoutError(f'--effect: "{column.name}" cannot be a predictor: {reason}')


def draft_question(
    draft: Draft, column: pd.Series, terms: dict[str, str], left: str, adjusted: dict[str, Any]
) -> None:
    effect, others = str(column.name), [name for name in terms if name != column.name]
    draft.keys["models"] = {"crude": copy.deepcopy(adjusted) | {"formula": f"{left} ~ {terms[effect]}"}}
    advice = "The table has no other column to adjust for, so the effect may be confounded."
    if adjusted["formula"] != draft.keys["models"]["crude"]["formula"]:
        draft.keys["models"]["adjusted"] = adjusted
        advice = (
            f'crude has "{effect}" alone, and adjusted adds {named(others) or "the season"}. '
            "Which columns to adjust for is "
            f'your judgement, and no table can make it: keep those that may cause both "{effect}" and the '
            f'response, and take out any that "{effect}" or the response may cause.'
        )
    draft.reasons["models"].insert(0, advice)
    question = {"model": list(draft.keys["models"])[-1]}
    if kind_of(column) == "category" or column.nunique() == 2 or terms[effect].startswith("C("):
        scale = SCALES.get(family_named(adjusted["family"]).natural_link.effect, "difference")
        if FAMILY_KEYS[adjusted["family"]].ratios == ("hazard_ratio",):
            scale = "hazard_ratio"
        question |= {"compare": effect, "as": scale}
        reason = (
            f'Each level of "{effect}" is compared with the first, the reference level. To choose another, '
            "give reference under columns."
        )
    else:
        question["slope"] = effect
        reason = (
            f'This asks for the average change in the response when "{effect}" rises by one unit. To compare '
            f"two values instead, write compare: {{{effect}: [from, to]}}."
        )
    draft.keys["questions"] = {"effect": question}
    draft.reasons["questions"].append(reason)
