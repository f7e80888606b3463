"""The `heldout` command. Each subcommand imports what it needs, so that a job starts quickly."""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from heldout import __version__
from heldout.errors import HeldoutError, require_posix


def use_one_blas_thread() -> None:
    """The sums of BLAS change with its number of threads. Our own threads are in blocks.py."""
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"


def _run_stage(arguments: argparse.Namespace) -> int:
    use_one_blas_thread()
    os.environ["HELDOUT_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(max(1, arguments.threads))

    from heldout.config.settings import load_settings
    from heldout.jobs.run import run_stage

    given = {key: value for key in ("datasets", "fallback") if (value := getattr(arguments, key)) is not None}
    return run_stage(load_settings(given), arguments.stage, arguments.dataset, arguments.model, arguments.log)


def _run_add(arguments: argparse.Namespace) -> None:
    from heldout.commands.add import add
    from heldout.config.source import TableFormat

    saved_as = {
        key: value for key in TableFormat.model_fields if (value := getattr(arguments, key, None)) is not None
    }
    add(
        arguments.file,
        arguments.response,
        arguments.name,
        arguments.family,
        saved_as,
        arguments.columns,
        arguments.effect,
    )


def _run(arguments: argparse.Namespace) -> int:
    """Returns the exit status."""
    if arguments.command not in ("init", "schema", "diff"):
        require_posix()
    match arguments.command:
        case "stage":
            return _run_stage(arguments)
        case "init":
            from heldout.commands.init import init

            init(arguments.folder, arguments.examples)
        case "add":
            _run_add(arguments)
        case "show":
            from heldout.commands.show import show

            show(arguments.dataset, arguments.model)
        case "verify":
            from heldout.commands.verify import verify

            return verify(arguments.folder, arguments.fail_on, arguments.datasets)
        case "diff":
            from heldout.commands.diff import diff

            return diff(arguments.a, arguments.b, arguments.tolerance)
        case "schema":
            from heldout.commands.schema import schema_text

            # A schema is a file for editors, which expect UTF-8 whatever the locale.
            sys.stdout.buffer.write(schema_text().encode())
    return 0


def _tolerance(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text} is not a number from 0 to below 1")


def _options_of_add(add: argparse.ArgumentParser) -> None:
    add.add_argument("file", metavar="FILE", help="the path or URL of a table, or a pattern in quotes")
    add.add_argument("--response", required=True, metavar="COLUMN", help="the column to predict")
    add.add_argument(
        "--effect",
        metavar="COLUMN",
        help="draft a study of what this column does, in place of one that predicts",
    )
    add.add_argument("--name", help="the dataset's name (default: the file's)")
    add.add_argument("--family", help="such as gaussian or poisson (default: one that suits the response)")
    table = add.add_argument_group("how the table was saved", "Give only what cannot be detected.")
    table.add_argument("--sheet", help="the sheet of a workbook")
    table.add_argument(
        "--delimiter", type=lambda text: text.replace("\\t", "\t"), help="one character, or \\t"
    )
    table.add_argument("--decimal", metavar="MARK", help=". or ,")
    table.add_argument("--thousands", metavar="MARK", help="the mark between thousands")
    table.add_argument("--encoding", help="such as cp1250")
    table.add_argument("--header-line", type=int, metavar="N", help="the line of the column names, from 1")
    table.add_argument("--data-line", type=int, metavar="N", help="the first line of data")
    table.add_argument("--comment", metavar="MARK", help="what lines to leave out start with")
    table.add_argument("--quote", metavar="MARK", help="the character around cells, or none")
    table.add_argument(
        "--row-names", action=argparse.BooleanOptionalAction, help="whether rows start with a name"
    )
    table.add_argument("--catalog", metavar="FILE", help="the value labels of a SAS table")
    table.add_argument(
        "--totals-row", action=argparse.BooleanOptionalAction, help="whether the last row holds totals"
    )
    table.add_argument(
        "--missing",
        action="append",
        metavar="CELL",
        help="a cell that means a missing value; may be repeated",
    )
    table.add_argument(
        "--columns",
        action="append",
        default=[],
        metavar="YAML",
        help="settings of columns, such as '{zip: {type: category}}'; may be repeated",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="heldout", description="From a dataset to an audited regression report."
    )
    parser.add_argument("--version", action="version", version=f"heldout {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=does, description=f"{does[0].upper()}{does[1:]}.")

    init = command("init", "make a working directory")
    init.add_argument("folder", metavar="DIR", type=Path)
    init.add_argument("--examples", action="store_true", help="add the datasets that ship with heldout")

    _options_of_add(command("add", "look at a table and write its dataset file"))

    show = command("show", "print a dataset's answer, and a model's coefficients and warnings")
    show.add_argument("dataset", metavar="DATASET")
    show.add_argument("model", metavar="MODEL", nargs="?", help="(default: the best)")

    verify = command("verify", "check finished results against their records")
    verify.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path())
    verify.add_argument("--fail-on", choices=("warn", "fail"), help="also exit 1 on findings this grave")
    verify.add_argument("--datasets", metavar="A,B", help="check only these")

    diff = command("diff", "show what changed between two working directories")
    diff.add_argument("a", metavar="A", type=Path)
    diff.add_argument("b", metavar="B", type=Path)
    diff.add_argument("--tolerance", type=_tolerance, default=1e-8, help="relative (default: %(default)s)")

    command("schema", "print the JSON Schema of a dataset file")

    stage = command("stage", "run one stage by hand, as the workflow's rules do (internal)")
    stage.add_argument(
        "stage", choices=("probe", "fetch", "prepare", "fit", "assess", "truth", "report", "lessons", "index")
    )
    stage.add_argument("dataset", nargs="?", default="")
    stage.add_argument("model", nargs="?", default="")
    stage.add_argument("--threads", type=int, default=1)
    stage.add_argument("--log", type=Path)
    stage.add_argument("--datasets", help="for the index: the run's `datasets` setting")
    stage.add_argument("--fallback", help="for the index: the run's `fallback` setting")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(arguments)
    except BrokenPipeError:
        # As under `| head`. Python would flush the closed pipe once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (HeldoutError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        # As with diff(1), since 1 means that they differ.
        return 2 if arguments.command == "diff" else 1
    except KeyboardInterrupt:
        return 130
