"""The natural order of labels that do not sort into it: bands of numbers, and the usual scales."""

import re

import pandas as pd

from heldout.commands.drafting.draft import Draft
from heldout.language.english import words_of
from heldout.language.values import kind_of, sort_levels
from heldout.prepare.levels import why_no_scale
from heldout.readers.raw import Coding

MOST_LEVELS = 30
NEITHER = r"neutral|neither.*|undecided|mixed"


def _two_sided(against: str, in_favour: str) -> tuple[str, ...]:
    strong, weak = "(strongly|very|extremely|completely|totally)", "(somewhat|slightly|fairly|mostly|tend to)"
    lower, upper = (
        (f"{strong} ({side})|({side}) strongly", side, f"{weak} ({side})|({side}) somewhat")
        for side in (against, in_favour)
    )
    return (*lower, NEITHER, *reversed(upper))


# Each has a pattern for each step, from the lowest.
SCALES = (
    _two_sided("disagree", "agree"),
    _two_sided("dissatisfied|unsatisfied", "satisfied"),
    _two_sided("unlikely", "likely"),
    _two_sided("unhappy", "happy"),
    _two_sided("unimportant", "important"),
    _two_sided("oppose", "support"),
    _two_sided("negative", "positive"),
    ("none", "very low", "low", "medium|med|mid|middle|moderate|average|normal", "high", "very high"),
    (
        "never",
        "rarely|seldom",
        "occasionally",
        "sometimes",
        "often|frequently",
        "very often|usually",
        "always",
    ),
    ("never", "yearly", "monthly", "weekly", "daily"),
    ("very (poor|bad)", "poor|bad", "fair|average|ok|okay", "good", "very good", "excellent"),
    ("none|absent", "mild", "moderate", "severe", "very severe|critical"),
    (
        "not at all",
        "slightly|a little",
        "somewhat|moderately",
        "quite a bit|quite",
        "very|very much",
        "extremely",
    ),
    ("much worse", "worse", "(about )?(the )?same|unchanged|no change", "better", "much better"),
    ("very small", "small", "medium", "large", "very large"),
)
OFF_THE_SCALE = re.compile(
    r"(i )?(don.?t|do not) know|unknown|not sure|unsure|other|no (answer|opinion)"
    r"|not applicable|n/a|prefer not.*|refused"
)
NUMBER = r"[$£€]?\s*(\d[\d,]*(?:\.\d+)?)\s*(k\b)?"
UNIT = r"\s*[^\W\d]*[%/]?[^\W\d]*"
BAND_WORDS = re.findall(
    r"\w+", "under below less than up to or and fewer younger over above more older none inf k"
)
# The rank puts an open band before or after one that starts at the same number.
BANDS = (
    (re.compile(rf"(?:<=?|≤|under|below|less than|up to)\s*{NUMBER}{UNIT}"), -1),
    (re.compile(rf"{NUMBER}{UNIT}\s*(?:or|and) (?:less|under|below|fewer|younger)"), -1),
    (re.compile(rf"(?:>=?|≥|over|above|more than)\s*{NUMBER}{UNIT}"), 1),
    (re.compile(rf"{NUMBER}{UNIT}\s*(?:\+|-|(?:or|and) (?:more|over|above|older|up)){UNIT}"), 1),
    (re.compile(rf"{NUMBER}{UNIT}\s*(?:[-–—]|to)\s*{NUMBER}{UNIT}"), 0),
    (re.compile(r"[(\[](-?inf|-?\d+(?:\.\d+)?)(),\s*-?(?:inf|[\d.]+)[)\]]"), 0),
    (re.compile(rf"{NUMBER}{UNIT}"), 0),
)


def _place_of_band(label: str) -> tuple[float, int] | None:
    if label == "none":
        return 0.0, -2
    for pattern, rank in BANDS:
        if found := pattern.fullmatch(label):
            # In 10-20k, the thousands belong to both ends.
            in_thousands = any(found.groups()[1::2])
            return float(found[1].replace(",", "")) * (1000 if in_thousands else 1), rank
    return None


def _place_on(scale: tuple[str, ...], label: str) -> tuple[float, int] | None:
    return next(((index, 0) for index, step in enumerate(scale) if re.fullmatch(step, label)), None)


def natural_order(labels: list[str], is_strict: bool = False) -> list[str] | None:
    """Returns None unless they are all bands or all steps of one scale. An answer such as "unknown" goes
    last or, if `is_strict`, leaves them without an order."""
    plain = {label: " ".join(label.casefold().replace("_", " ").split()) for label in labels}
    others = [label for label in labels if OFF_THE_SCALE.fullmatch(plain[label])]
    if others and is_strict:
        return None
    steps = [label for label in labels if label not in others]
    # Months and years cannot be ordered by their numbers.
    units = {
        word.removesuffix("s") for label in steps for word in words_of(plain[label]) if word not in BAND_WORDS
    }
    readings = [[_place_of_band(plain[label]) for label in steps]] if len(units) <= 1 else []
    readings += [[_place_on(scale, plain[label]) for label in steps] for scale in SCALES]
    for places in readings:
        if len(set(places)) == len(steps) > 1 and None not in places:
            return [*(label for _, label in sorted(zip(places, steps, strict=True))), *sorted(others)]
    return None


def declare_scale(draft: Draft, response: pd.Series, coding: Coding | None) -> None:
    """Put an ordinal response in its natural order, where the order of its file is no scale."""
    name = str(response.name)
    if not coding or "levels" in draft.declared(name):
        return
    labels = list(response.cat.categories)
    order = natural_order(labels)
    was_chosen = coding.kind == "ordered factor" and labels != sorted(labels)
    is_a_scale = was_chosen or order in (labels, labels[::-1])
    if order and (why_no_scale(coding) or not is_a_scale):
        draft.declare(name, levels=order)
        draft.reasons["columns"].append(
            f'The levels of "{name}" are put in their natural order, from "{order[0]}", since the file does '
            "not give them in that order."
        )


def declare_orders(draft: Draft, frame: pd.DataFrame, response: str) -> None:
    for name, column in frame.items():
        if kind_of(column) != "category" or column.cat.ordered or len(column.cat.categories) > MOST_LEVELS:
            continue
        labels = [str(label) for label in column.cat.categories]
        order = natural_order(labels)
        is_needed = order != sort_levels(labels) or name == response
        if order and is_needed and "levels" not in draft.declared(name):
            draft.declare(name, levels=order)
            draft.reasons["columns"].append(
                f'The levels of "{name}" are put in their natural order, from "{order[0]}". '
                "Remove levels to sort them as text."
            )
