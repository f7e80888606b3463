"""The remedies that are possible for a model: only those that its family and its response allow."""

from heldout.audit.evidence import Evidence
from heldout.config.combinations import ERRORS, FAMILY_KEYS, PENALTIES, refusal
from heldout.store.summary import Summary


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
    # A penalty or a quantile may be given up for another family, but the groups of a random term remain.
    keys = [key for key in summary.combined_keys if key == "random"]
    families = [name for name, family in FAMILY_KEYS.items() if family.response in (kinds or ["amounts"])]
    return [name for name in families if refusal(name, keys) is None]
