"""The lymphoma data of the R package spls: a list of gene expressions `x` and classes `y`."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import rdata

from heldout.errors import HeldoutError
from heldout.readers.raw import RawTable

DIAGNOSES = ["DLBCL", "FL", "CLL"]
GENES = 4026


def read_lymphoma(paths: Sequence[Path]) -> RawTable:
    if len(paths) != 1:
        raise HeldoutError(f"the lymphoma reader takes one file, but the source has {len(paths)}.")
    path = paths[0]
    try:
        with warnings.catch_warnings(action="ignore"):
            content = rdata.read_rda(path)["lymphoma"]
        expression, codes = np.asarray(content["x"], dtype=float), np.asarray(content["y"], dtype=float)
    except Exception as error:  # rdata has no error type of its own, and damage raises almost any.
        raise HeldoutError(
            f"{path}: it is not an RData file with lymphoma$x and lymphoma$y ({type(error).__name__}). "
            "Replace it with a good copy."
        ) from None
    if codes.ndim != 1 or expression.shape != (len(codes), GENES):
        raise HeldoutError(
            f"{path}: x should have {GENES:,} genes for each of the {codes.size:,} patients in y, "
            f"but its shape is {expression.shape}."
        )
    if not np.isin(codes, range(len(DIAGNOSES))).all():
        raise HeldoutError(f"{path}: y should hold only 0, 1 and 2, but holds {np.unique(codes).tolist()}.")
    frame = pd.DataFrame(expression, columns=[f"gene{index}" for index in range(1, GENES + 1)])
    frame.insert(0, "diagnosis", pd.Categorical.from_codes(codes.astype(int), DIAGNOSES))
    return RawTable(frame)
