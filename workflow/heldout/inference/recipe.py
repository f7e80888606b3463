"""refit.py: a few lines of plain statsmodels that give a model's coefficients from its stored design."""

import os
from importlib import metadata
from pathlib import Path

from heldout import paths
from heldout.fitted.model import FittedModel

# The optimisers of statsmodels drop what they take for rounding, from about this condition number.
ILL_CONDITIONED = 1e5


def _imports() -> list[str]:
    libraries = ["import numpy as np", "import pandas as pd", "import statsmodels.api as sm", ""]
    ours = "from heldout.refit import training_design"
    try:
        metadata.distribution("heldout")
    except metadata.PackageNotFoundError:
        clone = os.path.relpath(paths.PACKAGE.parent)
        return ["import sys", "", *libraries, f"sys.path.append({clone!r})  # heldout is not installed", ours]
    return [*libraries, ours]


def recipe_for(fit: FittedModel, folder: Path) -> str | None:
    """Returns None for a fit that statsmodels does not have, such as a penalised one."""
    if fit.statsmodels_call is None:
        return None
    lines = [
        *_imports(),
        "",
        "# The training rows of the clean table, in the columns of this formula. Aliased ones are left out.",
        f"rows = training_design({folder.as_posix()!r})",
        "X = rows.X",
    ]
    if fit.family.is_least_squares or (fit.summary.diagnostics.condition_number or 1.0) <= ILL_CONDITIONED:
        lines += [f"result = sm.{fit.statsmodels_call.format(X='X')}", "coefficients = result.params"]
    else:
        lines += [
            "Q, R = np.linalg.qr(X)  # X itself is too ill-conditioned for the optimiser",
            f"result = sm.{fit.statsmodels_call.format(X='pd.DataFrame(Q)')}",
            "coefficients = pd.DataFrame(np.linalg.solve(R, result.params), X.columns).squeeze(axis=1)",
        ]
    return "\n".join([*lines, "print(coefficients)", ""])
