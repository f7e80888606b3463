"""Why an estimate has no value, no standard error or no test."""

from dataclasses import dataclass
from enum import IntEnum


class Status(IntEnum):
    """The numbers are stored in model.npz, and so never change."""

    TESTED = 0
    CONSTANT = 1
    ALIASED = 2
    SEPARATED = 3
    EXACT = 4
    NO_HC3 = 5
    NO_ROBUST = 6
    NO_ERROR = 7
    PENALISED = 8
    HELD_AT_ZERO = 9
    NOT_ASKED = 10
    LEFT_OUT = 11
    ABSENT = 12
    NO_EXCESS = 13
    ABSORBED = 14
    NO_DF = 15


WITHOUT_COLUMN = (Status.CONSTANT, Status.ALIASED, Status.ABSORBED)
"""The fit goes ahead as if the design matrix lacked these columns."""
NO_ESTIMATE = (*WITHOUT_COLUMN, Status.SEPARATED, Status.NO_EXCESS)
NOTES = {
    Status.TESTED: "",
    Status.CONSTANT: "aliased: it is constant in the training rows, so it has no estimate",
    Status.ALIASED: (
        "aliased: in the training rows it is a combination of other columns, so it has no estimate"
    ),
    Status.SEPARATED: "separation: some training rows are predicted perfectly, so it has no finite estimate",
    Status.EXACT: "exact fit: no residual variance is left to give a standard error",
    Status.NO_HC3: "HC3 is undefined: it rests on a row of leverage 1, such as the only row of a level",
    Status.NO_ROBUST: (
        "its robust variance is 0, as when it varies only within one cluster, so it cannot be tested"
    ),
    Status.NO_ERROR: "its standard error could not be computed from so few distinct residuals",
    Status.PENALISED: "penalised: a shrunken estimate has no standard error or p-value",
    Status.HELD_AT_ZERO: "constant in the training rows, so the penalty holds it at 0",
    Status.NOT_ASKED: "it was fitted only to predict",
    Status.ABSENT: "it is not in this part of the model",
    Status.NO_EXCESS: "the count part gives all the zeros that there are, so the zero part has no estimate",
    Status.ABSORBED: "aliased: the absorbed effects account for all its variation, so it has no estimate",
    Status.NO_DF: (
        "the model has more coefficients than the survey has clusters beyond one in each stratum, which "
        "leaves no degrees of freedom for a standard error"
    ),
    Status.LEFT_OUT: "the lasso holds it at 0",
}


@dataclass(frozen=True)
class Unavailable:
    """Stands in the place of a covariance or a test that does not exist."""

    reason: str
    df: int | None = None
    """The degrees of freedom that the test would have had."""
