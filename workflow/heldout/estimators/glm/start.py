"""Starting values for a GLM."""

import contextlib
from dataclasses import replace

import numpy as np

from heldout.blocks import slices, sum_blocks
from heldout.design.matrix import dense
from heldout.errors import FitError
from heldout.estimators.glm.likelihood import Likelihood
from heldout.estimators.glm.newton import is_well_conditioned, minimise
from heldout.language.values import Floats
from heldout.linear_algebra import LARGE, solve_if_regular

# A pilot fit has at least this many rows: in all, and for each parameter.
PILOT_ROWS = 100_000
PILOT_ROWS_EACH = 20
SINGULAR = 1e-10


def _least_squares(likelihood: Likelihood) -> Floats:
    """Regresses the response, on the scale of the link, on the columns."""

    def sums(rows: slice) -> tuple[Floats, ...]:
        block = likelihood.working(rows) @ likelihood.transform
        observed = likelihood.observed[rows]
        linked = likelihood.family.linked_response(observed).reshape(len(observed), -1)
        return dense(block.T @ block), block.T @ (linked - observed.offset[:, None])

    products, targets = sum_blocks(sums, likelihood.blocks)
    start = solve_if_regular(products, targets, SINGULAR) if len(products) > LARGE else None
    if start is None:
        start = np.linalg.lstsq(products, targets, rcond=SINGULAR)[0]
    return np.asarray(start.T.ravel())


def _constant(likelihood: Likelihood) -> Floats:
    """Gives every row the mean response."""
    family = likelihood.family
    observed = likelihood.observed
    mean = np.average(observed.y / observed.trials, weights=observed.weights * observed.trials)
    offset = observed.offset.max() if family.reaches_its_bounds else observed.offset.mean()
    with np.errstate(all="ignore"):
        intercept = family.link(np.array([mean]))[0] - offset
    (totals,) = sum_blocks(
        lambda rows: (dense(likelihood.working(rows) @ likelihood.transform).sum(axis=0),), likelihood.blocks
    )
    return np.asarray(totals * intercept / len(observed))


def _plain_start(likelihood: Likelihood) -> Floats:
    """Under another link than the natural one, least squares may leave the range of the mean."""
    is_natural = likelihood.family.link == likelihood.family.natural_link
    return _least_squares(likelihood) if is_natural else _constant(likelihood)


def pilot_start(likelihood: Likelihood) -> Floats:
    """For a long table, a fit to evenly spaced rows saves most of the passes over all of them."""
    family = likelihood.family
    rows = len(likelihood.observed)
    # A row of several outputs costs at least as much as that many rows.
    stride = min(rows * family.outputs // PILOT_ROWS, rows // (PILOT_ROWS_EACH * likelihood.size))
    if stride < 3 or family.link != family.natural_link:
        return _plain_start(likelihood)
    blocks = [
        slice(block.start, block.stop, stride) for block in slices(rows, likelihood.blocks[0].stop * stride)
    ]
    pilot = replace(likelihood, blocks=blocks)
    start = _least_squares(pilot)
    with contextlib.suppress(FitError):
        point = minimise(pilot, start)
        # A rare level can be separated in the pilot alone.
        if is_well_conditioned(point):
            return point.parameters
    return start
