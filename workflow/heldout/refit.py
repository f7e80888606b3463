"""What each model's refit.py imports. It is public: see docs/outputs.md."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from heldout import paths
from heldout.design.matrix import DesignMatrix
from heldout.families.response import observe
from heldout.fitted.schema import load_model
from heldout.store.clean import CleanRecord
from heldout.store.tables import load_clean

__all__ = ["TrainingDesign", "training_design"]


@dataclass(frozen=True)
class TrainingDesign:
    X: pd.DataFrame
    y: pd.Series
    """Classes are numbered from 0, in the order of `classes` in summary.json."""
    weights: pd.Series
    exposure: pd.Series
    trials: pd.Series
    offset: pd.Series


def training_design(folder: str | Path) -> TrainingDesign:
    """For results/<dataset>/models/<model>, from the working directory. What the model lacks is 1, or as an
    offset 0."""
    dataset, fit = Path(folder).parent.parent.name, load_model(Path(folder))
    columns = [*fit.response.node.columns, *fit.response.condition_columns, *fit.encoding.predictors]
    columns += filter(None, [fit.response.sampling_weights])
    table = load_clean(dataset, CleanRecord.read(paths.clean_record(dataset)), columns)
    training = table.take(~table.is_test)
    design = pd.DataFrame(
        DesignMatrix.of(fit.encoding, training).block(slice(None)), columns=fit.encoding.column_names
    )
    observed = observe(fit.response, fit.family, training)
    offset = fit.response.offsets(training)
    return TrainingDesign(
        X=design.loc[:, ~fit.coefficients.aliased],
        y=pd.Series(observed.y, name=fit.response.node.name),
        weights=pd.Series(observed.weights * fit.response.represented(training)),
        exposure=pd.Series(np.exp(observed.offset - offset)),
        trials=pd.Series(observed.trials),
        offset=pd.Series(offset, index=design.index),
    )
