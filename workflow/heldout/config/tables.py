"""The `tables` section: the rows and the digits of the tables for a paper."""

from typing import Annotated

from pydantic import Field

from heldout.config.base import Label, Section


class Layout(Section):
    rows: tuple[Label, ...] = ()
    """The columns, terms or questions to show, in this order. By default it shows all."""
    digits: Annotated[int, Field(ge=0, le=10)] | None = None
    """The decimal places of its estimates."""


class ModelsLayout(Layout):
    scores: tuple[Label, ...] | None = None
    """The measures of fit below the terms: aic, or any metric of scores.csv."""


class Tables(Section):
    description: Layout = Layout()
    models: ModelsLayout = ModelsLayout()
    anova: Layout = Layout()
    answers: Layout = Layout()
