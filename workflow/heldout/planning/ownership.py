"""Telling the files that heldout wrote from the user's."""

from pathlib import Path

from heldout import paths
from heldout.config.dataset import Dataset
from heldout.planning.job import jobs_of, receipt_of, record_of
from heldout.store import journal
from heldout.store.journal import writer_of
from heldout.store.outputs import DATASET_FILES, FIT

# How the index and the lessons begin, in every release.
PAGE_START = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
"""


def is_our_page(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(PAGE_START.encode())


def occupied_outputs(name: str, spec: Dataset) -> list[Path]:
    """The files that exist, of those whose names the dataset file settles."""
    results = [*DATASET_FILES, *(f"predictions/{table}.csv" for table in spec.predict)]
    outputs = [
        paths.clean_table(name),
        paths.clean_record(name),
        *(paths.model_folder(name, model) / file for model in spec.all_models for file in FIT.files),
        *(paths.RESULTS / name / file for file in results),
    ]
    return [path for path in outputs if path.is_file()]


def written_by_us(name: str, spec: Dataset) -> set[Path]:
    """By the journal and by the records: format 1 has no journal, and .heldout/ may be deleted."""
    noted = {path for writer in journal.writers(name) for path in writer.files()}
    writers = [writer for job in jobs_of(name, spec) for writer in job.writers(spec)]
    receipts = {writer: receipt for writer in writers if (receipt := receipt_of(writer))}
    listed = {path for writer, one in receipts.items() for path in (record_of(writer), *one.files)}
    if receipts and not noted:
        # The dataset has been run, but a job that failed left no list of its files.
        has_list = [writer for writer, receipt in receipts.items() if receipt.files]
        listed.update(path for path in occupied_outputs(name, spec) if writer_of(path) not in has_list)
    return noted | listed


def adopt(name: str, spec: Dataset) -> None:
    """Complete the journal, since Snakemake deletes a job's record before it runs."""
    journal.note(written_by_us(name, spec))
