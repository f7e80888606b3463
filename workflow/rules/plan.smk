# Finds the package, which need not be installed, and reads the dataset files.

import sys
from pathlib import Path

WORKFLOW = Path(str(workflow.current_basedir)).resolve().parent
# In a clone the package is beside the rules; installed, it holds them.
PACKAGE = (
    WORKFLOW / "heldout" if (WORKFLOW / "heldout").is_dir() else WORKFLOW.parents[1]
)
if str(PACKAGE.parent) not in sys.path:
    sys.path.insert(0, str(PACKAGE.parent))

from heldout.errors import HeldoutError, require_posix
from heldout.planning.plan import Plan

ENVIRONMENT = str(WORKFLOW.parent / "environment.yml")

try:
    require_posix()
    plan = Plan(config, workflow, checkpoints)
except HeldoutError as error:
    raise WorkflowError(str(error)) from None
plan.export()
plan.take_terminal(logger)


wildcard_constraints:
    source="[^/]+",
    dataset="[^/]+",
    model="[^/]+",
