"""Write a dataset's figures, tables and page, and last its manifest."""

import shutil

from heldout.lessons.sections import sections
from heldout.report.dataset_page import dataset_page
from heldout.report.exports import write_exports
from heldout.report.gallery import Gallery
from heldout.report.results import DatasetResults
from heldout.report.wording import short_answer
from heldout.store.audit import Manifest
from heldout.store.files import PARTIAL_SUFFIX, sha256_of, write_text

MANIFEST = "manifest.json"


def report(name: str, digest: str, code: str, libraries: dict[str, str]) -> None:
    results = DatasetResults(name)
    folder = results.folder
    for made_here in ("figures", "tables"):
        shutil.rmtree(folder / made_here, ignore_errors=True)
    for leftover in list(folder.rglob(f".*{PARTIAL_SUFFIX}")):
        leftover.unlink()
    page = dataset_page(results, Gallery(folder / "figures", results.mark), sections)
    write_exports(results, folder / "tables")
    write_text(folder / "report.html", page)
    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    Manifest(
        digest=digest,
        code=code,
        libraries=libraries,
        answer=short_answer(results),
        verdict=results.audit.verdict,
        files={
            path.relative_to(folder).as_posix(): sha256_of(path)
            for path in files
            if path != folder / MANIFEST
        },
    ).write(folder / MANIFEST)
