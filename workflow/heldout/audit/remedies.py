"""The remedies that are possible for a model: only those that its family and its response allow."""

from heldout.audit.evidence import Evidence
from heldout.config.families import FAMILY_KEYS
from heldout.store.summary import Summary


def takes(summary: Summary, key: str) -> bool:
    """`cluster` stands for those errors, and `errors` for all the robust kinds."""
    if summary.random or ((summary.zero or summary.meaning.is_ordered) and key != "cluster"):
        return False
    key = "errors" if key == "cluster" else key
    return summary.family in FAMILY_KEYS and key in FAMILY_KEYS[summary.family].takes


def either(remedies: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(remedies[:-1]), *remedies[-1:]]))


def simpler(summary: Summary, *others: str) -> str:
    penalty = "a stronger penalty" if summary.is_penalised else "ridge: cv"
    return either([*others, *([penalty] if takes(summary, "ridge") else [])])


def families_above_zero(evidence: Evidence, summary: Summary) -> list[str]:
    """Those with a log link that could fit this response, unless the model has such a link already."""
    response = evidence.response(evidence.table)
    if summary.random or summary.meaning.effect != "difference" or response.min() < 0:
        return []
    kinds = ["positive"] if response.min() > 0 else []
    kinds += ["counts"] if (response % 1 == 0).all() else []
    return [name for name, keys in FAMILY_KEYS.items() if keys.response in kinds]
