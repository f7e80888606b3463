"""The central differences that give an average slope."""

from dataclasses import replace

import numpy as np
import pandas as pd

from heldout.design.factors import Levels
from heldout.design.learning import is_comparison
from heldout.design.matrix import DesignMatrix
from heldout.fitted.model import FittedModel
from heldout.fitted.status import WITHOUT_COLUMN, Status
from heldout.inference.averages import ALIASED, SEPARATED, RowBlock
from heldout.language.values import Floats, kind_of
from heldout.store.tables import Table

# The widest step, in standard deviations of the column.
WIDEST_STEP = 1e-5
MOST_NARROWINGS = 14
AGREEMENT = 1e-7
ROUNDING = 1e-14
STEP_FUNCTIONS = ("hour", "weekday", "month", "year", "cut", "round")


def _steps(fit: FittedModel, rows: Table, name: str, sd: float) -> Floats:
    """Returns a step for each row, over which every term in the column is all but straight.

    No one step serves all rows: log1p(income) bends within 1 of 0, however widely incomes spread. So a
    row's step is narrowed until one of a tenth of its width gives the same slopes.
    """
    terms = fit.encoding.terms_with(name)
    encoding = fit.encoding.of_terms(terms)
    usual_slopes = fit.coefficients.column_sd[fit.encoding.columns_of(terms)] / sd

    def design_at(frame: pd.DataFrame, values: Floats) -> Floats:
        matrix = DesignMatrix.at(encoding, frame.assign(**{name: values}))
        return np.where(matrix.known[:, None], matrix.block(slice(None)), np.nan)

    def slopes_and_rounding(frame: pd.DataFrame, step: float) -> tuple[Floats, Floats]:
        values = frame[name].to_numpy(float)
        widths = ((values + step) - (values - step))[:, None]
        above = design_at(frame, values + step)
        below = design_at(frame, values - step)
        return (above - below) / widths, ROUNDING * np.abs(above) / widths

    step = WIDEST_STEP * sd
    steps = np.full(len(rows), step)
    unsettled = np.arange(len(rows))
    for _ in range(MOST_NARROWINGS):
        frame = rows.frame[encoding.predictors].iloc[unsettled]
        with np.errstate(all="ignore"):
            wide, _ = slopes_and_rounding(frame, step)
            narrow, rounding = slopes_and_rounding(frame, step / 10)
        allowed = AGREEMENT * (np.abs(narrow) + usual_slopes) + rounding
        agrees = (np.abs(wide - narrow) <= allowed).all(axis=1)
        steps[unsettled[agrees]] = step
        unsettled = unsettled[~agrees]
        if not len(unsettled):
            break
        step /= 10
    return steps


def shifted(fit: FittedModel, rows: Table, name: str, sd: float, side: int) -> RowBlock:
    """Returns one side of a central difference, with each row divided by the width of its difference."""
    column = rows.frame[name]
    if kind_of(column) == "time":
        step = pd.Timedelta(days=WIDEST_STEP * sd).ceil("us").as_unit("us")
        widths = 2 * step / pd.Timedelta(days=1)
    else:
        column = column.astype(float)
        step = _steps(fit, rows, name, sd)
        widths = ((column + step) - (column - step)).to_numpy()
    rows = replace(rows, frame=rows.frame.assign(**{name: column + side * step}))
    return RowBlock(fit, rows, fit.response.conditions(rows), 1 / widths)


def why_no_slope(fit: FittedModel, name: str) -> str:
    for factor in fit.encoding.factors.values():
        has_steps = any(is_comparison(node) or node.calls(*STEP_FUNCTIONS) for node in factor.node.walk())
        if name in factor.node.columns and (has_steps or isinstance(factor, Levels)):
            return f"the model changes in steps with {name}, so it has no slope; compare two values"
    status = fit.coefficients.status[fit.encoding.columns_of(fit.encoding.terms_with(name))]
    if (status == Status.SEPARATED).any():
        return SEPARATED
    return ALIASED if np.isin(status, WITHOUT_COLUMN).all() else ""
