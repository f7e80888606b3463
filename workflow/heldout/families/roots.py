"""Two searches that the families need."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from heldout.errors import FitError
from heldout.language.values import Floats, Mask

# Whole numbers are no longer all representable past this.
LARGEST_COUNT = 2.0**52


def decreasing_root(function: Callable[[float], float], guess: float, largest: float = math.inf) -> float:
    """Returns where a function of a positive number falls through 0, or infinity beyond `largest`."""
    from scipy.optimize import brentq

    low = min(guess, largest)
    high = low
    while function(high) > 0:
        if high >= largest:
            return math.inf
        low = high
        high *= 3
    while not function(low) >= 0:
        if not 1e-200 < low < math.inf:
            raise FitError("the dispersion has no finite estimate")
        high = low
        low /= 3
    return low if low == high else float(brentq(function, low, high, xtol=low * 1e-13, rtol=1e-13))


def smallest_whole_number(holds: Callable[[Floats, NDArray[np.intp]], Mask], guess: Floats) -> Floats:
    """Returns, for each row, the smallest count from which `holds(counts, rows)` is true.

    From a good guess this takes two or three evaluations, where scipy's quantiles take dozens.
    """
    result = np.array(guess)
    rows = np.flatnonzero(guess < LARGEST_COUNT)
    below = np.full(len(rows), -1.0)
    above = np.full(len(rows), np.inf)
    trial = np.maximum(np.round(guess[rows]), 0)
    step = 1.0
    while len(rows):
        enough = holds(trial, rows) | (trial >= LARGEST_COUNT)
        below = np.where(enough, below, trial)
        above = np.where(enough, trial, above)
        result[rows] = above
        middle = np.floor((below + above) / 2)
        trial = np.where(enough, np.maximum(above - step, middle), np.minimum(below + step, middle))
        unsettled = above - below > 1
        rows, below, above, trial = (values[unsettled] for values in (rows, below, above, trial))
        step *= 2
    return result
