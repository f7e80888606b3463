"""The parts of a formula that are no terms, such as offset() and Surv(), as columns with a role."""

from dataclasses import dataclass

from heldout.language.formulas import Formula
from heldout.language.functions import argument


@dataclass(frozen=True)
class Role:
    key: str
    column: str
    expression: str | None = None
    """Where the column must be derived."""


def trials_role(formula: Formula) -> Role | None:
    successes, failures = formula.response, formula.failures
    if failures is None:
        return None
    if failures.kind == "operator" and failures.value == "-":
        total, less = failures.arguments
        if total.kind == "column" and less == successes:
            return Role("trials", total.value)
    return Role(
        "trials", f"{successes.name} + {failures.name}", f"({successes.written}) + ({failures.written})"
    )


def offset_role(formula: Formula, takes_exposure: bool) -> Role | None:
    if not formula.offsets:
        return None
    first, *others = formula.offsets
    if (
        not others
        and takes_exposure
        and first.calls("log")
        and not first.option("base")
        and argument(first).kind == "column"
    ):
        return Role("exposure", argument(first).value)
    if not others and first.kind == "column":
        return Role("offset", first.value)
    name = " + ".join(f"offset({one.written})" for one in formula.offsets)
    return Role("offset", name, " + ".join(f"({one.written})" for one in formula.offsets))


def follow_up_roles(formula: Formula) -> list[Role]:
    """Returns the event, the start and the strata, for which a model has no keys."""
    strata = formula.strata
    if strata and len(columns := argument(strata).arguments) == 1 and columns[0].kind == "column":
        strata = columns[0]
    nodes = {"event": formula.event, "start": formula.start, "strata": strata}
    return [
        Role(key, node.name, None if node.kind == "column" else node.written)
        for key, node in nodes.items()
        if node
    ]
