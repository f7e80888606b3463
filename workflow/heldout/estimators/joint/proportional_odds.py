"""The score test of an ordinal model's shared slopes (Peterson and Harrell, 1990)."""

from dataclasses import replace

import numpy as np
from scipy import linalg, special

from heldout.estimators.joint.likelihood import JointLikelihood
from heldout.language.values import Floats
from heldout.store.summary import ScoreTest

MOST_CELLS = 50_000_000


def unequal_slopes(likelihood: JointLikelihood, parameters: Floats) -> ScoreTest | None:
    """Tests the model in which each output has slopes of its own. The intercepts come first."""
    outputs = likelihood.family.outputs
    slope_columns = likelihood.designs[0, :, outputs:]
    columns = np.column_stack([np.ones(len(slope_columns)), slope_columns])
    if not slope_columns.size or columns.size * outputs**2 > MOST_CELLS:
        return None
    larger = replace(likelihood, designs=np.stack([np.kron(unit, columns) for unit in np.eye(outputs)]))
    point = larger.at(
        np.column_stack([parameters[:outputs], np.tile(parameters[outputs:], (outputs, 1))]).ravel()
    )
    inverse, rank = linalg.pinvh(point.information, rtol=1e-9, return_rank=True)
    statistic = float(point.score @ inverse @ point.score)
    df = int(rank) - len(parameters)
    return (
        ScoreTest(statistic=statistic, df=df, p_value=float(special.chdtrc(df, statistic)))
        if df > 0
        else None
    )
