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

from heldout.errors import HeldoutError
from heldout.planning.plan import Plan, any_of, results_of, rule_name
from heldout.planning.run import index_options

ENVIRONMENT = str(WORKFLOW.parent / "environment.yml")

# Each rule's `trigger` is an input that is newer than its outputs whenever they were not made from the data,
# settings and code of now, or one of their files is missing. See planning/trigger.py.
try:
    plan = Plan(config, checkpoints, logger, only_touches=lambda: workflow.touch)
except HeldoutError as error:
    raise WorkflowError(str(error)) from None


wildcard_constraints:
    source="[^/]+",
    dataset=any_of(dataset.name for dataset in plan.catalogue.valid()),
    model="[^/]+",


def of_each_model(file):
    return lambda w: [
        f"results/{w.dataset}/models/{model}/{file}" for model in plan.models(w.dataset)
    ]
