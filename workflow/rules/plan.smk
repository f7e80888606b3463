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
from heldout.store.outputs import BY_STAGE, FIT

ENVIRONMENT = str(WORKFLOW.parent / "environment.yml")
# The caption, subcategory and labels of each file that `snakemake --report` gathers.
GATHERED = {
    "coefficients.csv": ("coefficients", "Coefficients", {"model": "{model}"}),
    "scores.csv": ("scores", "Results", {"result": "scores"}),
    "audit.json": ("audit", "Results", {"result": "audit"}),
    "report.html": ("page", "Results", {"result": "report"}),
    "pairs.png": ("pairs", "Results", {"result": "pairs plot"}),
}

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


def files_of(stage):
    """Those that every job of a stage writes under results/."""
    if stage == "fit":
        return [f"results/{{dataset}}/models/{{model}}/{file}" for file in FIT.always]
    return [f"results/{{dataset}}/{file}" for file in BY_STAGE[stage].always]


def outputs_of(stage):
    """The same, with those marked that `snakemake --report` gathers."""
    marked = []
    for path in files_of(stage):
        if gathered := GATHERED.get(Path(path).name):
            caption, subcategory, labels = gathered
            path = report(
                path,
                caption=f"../report/{caption}.rst",
                category="{dataset}",
                subcategory=subcategory,
                labels=labels,
            )
        marked.append(path)
    return marked


def of_each_model(file):
    return lambda w: [
        f"results/{w.dataset}/models/{model}/{file}" for model in plan.models(w.dataset)
    ]
