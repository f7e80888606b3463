"""Taking away what is out of date, so that nobody quotes it."""

import html

from heldout import paths
from heldout.config.dataset import Dataset
from heldout.planning.job import RANKS, Job, jobs_of, receipt_of, record_of
from heldout.planning.state import PAGES, page_record
from heldout.store import journal
from heldout.store.files import write_text

UNFINISHED = "A run has begun to replace the results, and has not finished this page."
NOTICE = """\
<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Out of date</title>
<body style="font-family: system-ui, sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em">
<h1>This page is out of date</h1>
<p style="white-space: pre-wrap">{reason}</p>
<p>Run <code>snakemake --cores 2</code> to write it again.</p>
</body></html>
"""


def withdraw_pages(reason: str) -> None:
    for page in PAGES:
        if (path := paths.RESULTS / f"{page}.html").is_file():
            page_record(page).unlink(missing_ok=True)
            write_text(path, NOTICE.format(reason=html.escape(reason)))


def adopt(name: str, spec: Dataset) -> None:
    """Note what the records list: the first release kept no journal, and .heldout/ may be deleted."""
    for writer in (writer for job in jobs_of(name, spec) for writer in job.writers(spec)):
        if receipt := receipt_of(writer):
            journal.note([record_of(writer), *receipt.files])


def withdraw(job: Job, spec: Dataset) -> None:
    """Its own files, all that followed from them, and those of models that are gone."""
    withdraw_pages(UNFINISHED)
    adopt(job.dataset, spec)
    own, rank = job.writers(spec), RANKS[job.stage]
    wanted = {writer for one in jobs_of(job.dataset, spec) for writer in one.writers(spec)}
    # The page goes first, since a kill may come at any moment.
    for writer in sorted(journal.writers(job.dataset), key=lambda one: -RANKS[one.stage]):
        if writer in own or RANKS[writer.stage] > rank or writer not in wanted:
            writer.withdraw()
