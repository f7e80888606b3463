"""The steps of the central differences that give an average slope."""

import numpy as np
import pandas as pd

from heldout.design.matrix import DesignMatrix
from heldout.fitted.model import FittedModel
from heldout.language.values import Floats
from heldout.store.tables import Table

# The widest step, in standard deviations of the column.
WIDEST_STEP = 1e-5
MOST_NARROWINGS = 14
AGREEMENT = 1e-7
ROUNDING = 1e-14


def steps_for(fit: FittedModel, rows: Table, name: str, sd: float) -> Floats:
    """Returns a step for each row, over which every term in the column is all but straight.

    No one step serves all rows: log1p(income) bends within 1 of 0, however widely incomes spread. So a
    row's step is narrowed until one of a tenth of its width gives the same slopes.
    """
    terms = [term for term in fit.encoding.terms if name in term.predictors]
    encoding = fit.encoding.of_terms(terms)
    usual_slopes = fit.coefficients.column_sd[fit.encoding.columns_of(terms)] / sd

    def design_at(frame: pd.DataFrame, values: Floats) -> Floats:
        matrix = DesignMatrix.of(encoding, Table.of(frame.assign(**{name: values})), strict=False)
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
