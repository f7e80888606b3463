"""refit.py: a few lines of plain statsmodels that give a model's coefficients from its stored design."""

import os
from importlib import metadata
from pathlib import Path

from heldout import paths
from heldout.estimators.fitted import FittedModel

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


def _call(fit: FittedModel, design: str) -> str | None:
    """None for a model that statsmodels does not have."""
    family, response = fit.family, fit.response
    if family.is_least_squares:
        y = "rows.y / rows.exposure" if response.exposure else "rows.y"
        y = y if family.link.effect == "difference" else f"np.{family.link.name}({y})"
        y += " - rows.offset" if response.offset else ""
        if response.weights:
            return f"WLS({y}, {design}, rows.weights).fit(method='qr')"
        return f"OLS({y}, {design}).fit(method='qr')"
    if family.is_least_absolute:
        data = f"rows.y, {design}"
        if response.weights:
            data = f"rows.y * rows.weights, {design}.mul(rows.weights, axis=0)"
        return (
            f"QuantReg({data}).fit(q={getattr(family, 'level', 0.5)}, p_tol=1e-9, max_iter=5000)  # exact "
            "to about 1e-6; its errors assume an even spread, and the report's do not"
        )
    if family.is_multinomial:
        return None if response.weights else f"MNLogit(rows.y, {design}).fit(disp=False)"
    if (glm := family.glm_family) is None:
        return None
    settings = [f"sm.families.links.{family.link.in_statsmodels}()"]
    settings += [f"{key}={value!r}" for key, value in glm.arguments.items()]
    arguments = ["rows.y / rows.trials" if response.trials else "rows.y", design]
    arguments.append(f"sm.families.{glm.name}({', '.join(settings)})")
    if response.exposure:
        arguments.append("exposure=rows.exposure")
    if response.offset:
        arguments.append("offset=rows.offset")
    if weights := [f"rows.{key}" for key in ("weights", "trials") if getattr(response, key)]:
        arguments.append(f"var_weights={' * '.join(weights)}")
    # Reweighting can circle the optimum for ever where the link is not the canonical one.
    method = "method='newton', " if family.has_dispersion else ""
    return f"GLM({', '.join(arguments)}).fit({method}tol=1e-12)"


def recipe_for(fit: FittedModel, folder: Path) -> str | None:
    """None for the fits that statsmodels does not have, such as a penalised one."""
    if fit.summary.is_penalised or fit.random or _call(fit, "X") is None:
        return None
    lines = [
        *_imports(),
        "",
        "# The training rows of the clean table, in the columns of this formula. Aliased ones are left out.",
        f"rows = training_design({folder.as_posix()!r})",
        "X = rows.X",
    ]
    if fit.family.is_least_squares or (fit.summary.diagnostics.condition_number or 1.0) <= ILL_CONDITIONED:
        lines += [f"result = sm.{_call(fit, 'X')}", "coefficients = result.params"]
    else:
        lines += [
            "Q, R = np.linalg.qr(X)  # X itself is too ill-conditioned for the optimiser",
            f"result = sm.{_call(fit, 'pd.DataFrame(Q)')}",
            "coefficients = pd.DataFrame(np.linalg.solve(R, result.params), X.columns).squeeze(axis=1)",
        ]
    return "\n".join([*lines, "print(coefficients)", ""])
