"""`heldout init`: a working directory for the installed workflow."""

import shlex
from contextlib import suppress
from pathlib import Path

from heldout import paths
from heldout.commands.schema import schema_text
from heldout.errors import USE_WSL, HeldoutError, is_posix

SNAKEFILE = """\
# The rules come with the heldout package. The datasets are in config/datasets/.
from heldout.paths import BUNDLE


include: BUNDLE / "workflow" / "Snakefile"


# Snakemake forgets the default target of an included file.
rule default:
    default_target: True
    input:
        rules.all.input,
"""
IGNORED = ("/.snakemake/", "/.heldout/", "/data/raw/", "/data/clean/", "/results/", "/logs/")


def _files(examples: bool) -> dict[Path, str]:
    patterns = ["profiles/*/*.yaml", "config/config.yaml", "config/README.md"]
    patterns += ["config/datasets/*.yaml"] if examples else []
    copied = [file for pattern in patterns for file in sorted(paths.BUNDLE.glob(pattern))]
    return {
        Path("Snakefile"): SNAKEFILE,
        Path(".gitignore"): "".join(f"{line}\n" for line in IGNORED),
        Path("config/dataset.schema.json"): schema_text(),
        **{file.relative_to(paths.BUNDLE): file.read_text(encoding="utf-8") for file in copied},
    }


def write_absent(folder: Path, examples: bool) -> dict[Path, bool]:
    """Writes the files of a working directory that it lacks, and returns whether each was written."""
    if folder.exists() and not folder.is_dir():
        raise HeldoutError(f"{folder} is a file. Name a folder, which need not exist yet.")
    (folder / paths.DATASETS).mkdir(parents=True, exist_ok=True)
    written = {}
    for name, text in _files(examples).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        written[path] = False
        with suppress(FileExistsError), path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
            written[path] = True
    return written


def init(folder: Path, examples: bool) -> None:
    for path, was_written in write_absent(folder, examples).items():
        print(f"wrote  {path}" if was_written else f"kept   {path}, which was already there")
    if not is_posix():
        print(f"\n{USE_WSL}")
    print("\nNext:")
    if folder.resolve() != Path.cwd().resolve():
        print(f"  cd {shlex.quote(str(folder))}")
    if not examples:
        print("  heldout add FILE --response COLUMN")
    print("  snakemake --cores 2")
