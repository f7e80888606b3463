"""The `heldout` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from heldout import __version__
from heldout.errors import HeldoutError


def _run_stage(arguments: argparse.Namespace) -> int:
    # BLAS stays on one thread, since its sums change with their number. Ours are in blocks.py.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
    os.environ["HELDOUT_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(max(1, arguments.threads))

    from heldout.config.settings import load_settings
    from heldout.pipeline.jobs import run_stage

    given = {key: value for key in ("datasets", "fallback") if (value := getattr(arguments, key)) is not None}
    return run_stage(load_settings(given), arguments.stage, arguments.dataset, arguments.model, arguments.log)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="heldout", description="From a dataset to an audited regression report."
    )
    parser.add_argument("--version", action="version", version=f"heldout {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    stage = commands.add_parser("stage", help="run one stage by hand, as the workflow's rules do")
    stage.add_argument(
        "stage", choices=("probe", "fetch", "prepare", "fit", "assess", "truth", "report", "lessons", "index")
    )
    stage.add_argument("dataset", nargs="?", default="")
    stage.add_argument("model", nargs="?", default="")
    stage.add_argument("--threads", type=int, default=1)
    stage.add_argument("--log", type=Path)
    stage.add_argument("--datasets", help="for the index: the run's `datasets` setting")
    stage.add_argument("--fallback", help="for the index: the run's `fallback` setting")
    stage.set_defaults(run=_run_stage)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except (HeldoutError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
