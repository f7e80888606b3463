"""What is particular to a kind of model. Pages, exports and the audit lay out what its components give."""

from collections.abc import Callable

from heldout.components.absorbed import Absorbed
from heldout.components.base import Component, Traits, Wording
from heldout.components.censored import Cox, Matched, Stratified, TimeToEvent, Tobit
from heldout.components.instruments import Instruments
from heldout.components.mixed import GeneralisedMixed, Mixed
from heldout.components.multinomial import Multinomial
from heldout.components.ordinal import Ordinal
from heldout.components.penalised import Lasso, Penalised
from heldout.components.quantile import Laplace, Quantile
from heldout.components.samples import Imputed, Surveyed
from heldout.components.zero_inflated import ZeroInflated
from heldout.store.summary import Summary

# Each amends the traits and the wording that the earlier ones leave.
KINDS = (
    *(Multinomial, Ordinal, ZeroInflated, Laplace, Quantile, Penalised, Lasso),
    *(Mixed, GeneralisedMixed, Absorbed, Instruments),
    *(Stratified, Matched, TimeToEvent, Cox, Tobit),
    *(Surveyed, Imputed),
)


def components_of(summary: Summary) -> list[Component]:
    return [component for kind in KINDS if (component := kind(summary)).applies()]


def traits_of(summary: Summary) -> Traits:
    traits = Traits(has_classical_errors=summary.errors.kind == "classical")
    for component in components_of(summary):
        component.amend_traits(traits)
    return traits


def wording_of(summary: Summary, model: str, response: str, label: Callable[[str], str] = str) -> Wording:
    """Returns the wording for the model of that name, given the response's label."""
    wording = Wording.of_plain_model(summary, model, response, label)
    for component in components_of(summary):
        component.amend_wording(wording)
    return wording
