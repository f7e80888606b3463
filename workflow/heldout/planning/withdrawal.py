"""Taking away what is out of date, so that nobody quotes it."""

from heldout import paths
from heldout.config.dataset import Dataset
from heldout.planning.job import RANKS, Job, jobs_of, receipt_of, record_of
from heldout.planning.ownership import PAGE_START, adopt, is_our_page
from heldout.planning.state import PAGES, page_record
from heldout.store import journal
from heldout.store.files import sha256_of, write_text
from heldout.store.journal import Writer

NOTICE = """\
<title>Out of date</title>
</head>
<body style="font-family: system-ui, sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em">
<h1>This page is out of date</h1>
<p>A run has begun to replace the results, and has not finished this page.</p>
<p>Run <code>snakemake --cores 2</code> to write it again.</p>
</body></html>
"""


def withdraw_pages() -> None:
    for page in PAGES:
        if is_our_page(path := paths.RESULTS / f"{page}.html"):
            page_record(page).unlink(missing_ok=True)
            write_text(path, PAGE_START + NOTICE)


def _altered(name: str) -> list[Writer]:
    """Those whose record was edited. Only the manifest can tell, so they must not outlive it."""
    manifest = receipt_of(Writer(name, "report"))
    hashes = manifest.files if manifest else {}
    records = {writer: record_of(writer) for writer in journal.writers(name)}
    return [
        writer
        for writer, record in records.items()
        if record in hashes and record.is_file() and sha256_of(record) != hashes[record]
    ]


def withdraw(job: Job, spec: Dataset) -> None:
    """Its own files, all that followed from them, and those of models that are gone."""
    adopt(job.dataset, spec)
    for writer in _altered(job.dataset):
        writer.withdraw()
    own, rank = job.writers(spec), RANKS[job.stage]
    wanted = {writer for one in jobs_of(job.dataset, spec) for writer in one.writers(spec)}
    # The page goes first, since a kill may come at any moment.
    for writer in sorted(journal.writers(job.dataset), key=lambda one: -RANKS[one.stage]):
        if writer in own or RANKS[writer.stage] > rank or writer not in wanted:
            writer.withdraw()
