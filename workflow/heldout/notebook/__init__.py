"""`heldout.fit` and `heldout.load`: the workflow's jobs and results, in a working directory in memory."""

from heldout.notebook.fitting import fit
from heldout.notebook.loading import load

__all__ = ["fit", "load"]
