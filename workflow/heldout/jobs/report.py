"""Write a dataset's figures, tables and page, and last its manifest."""

from heldout import paths
from heldout.lessons.sections import sections
from heldout.report.export.files import write_exports
from heldout.report.figures.drawings import Drawings
from heldout.report.figures.gallery import Gallery
from heldout.report.pages.dataset import dataset_page
from heldout.report.results import DatasetResults
from heldout.report.text.answers import answer_sentences
from heldout.report.text.verdict import short_answer
from heldout.store.audit import LeadPicture, Manifest
from heldout.store.files import hashes_of, sha256_of, write_text
from heldout.store.journal import Writer


def _earlier_files(results: DatasetResults) -> dict[str, str]:
    """As the jobs that wrote them recorded them. A user's own files are no part of the results."""
    files, records = dict(results.audit.files), ["audit.json"]
    fates = paths.row_fates(results.name)
    files[fates.name] = results.audit.provenance.clean_files[fates.as_posix()]
    for name, model in results.models.items():
        files |= {f"models/{name}/{file}": sha256 for file, sha256 in model.summary.files.items()}
        records.append(f"models/{name}/summary.json")
    if results.overview.has_process:
        records.append("truth.json")
    return files | {name: sha256_of(results.folder / name) for name in records}


def report(name: str, digest: str, code: str, libraries: dict[str, str]) -> None:
    results = DatasetResults(name)
    folder = results.folder
    # Figures also run code and libraries of the earlier stages.
    earlier = results.audit.provenance
    software = [code, libraries, earlier.code, earlier.libraries]
    drawings = Drawings(paths.STATE / "drawings" / name, software=software)
    write_exports(results, folder / "tables")
    files, writer = _earlier_files(results), Writer(name, "report")

    def every_file() -> list[str]:
        return [*files, "manifest.json", *(path.relative_to(folder).as_posix() for path in writer.files())]

    page, lead = dataset_page(
        results, Gallery(folder / "figures", results.mark, drawings), sections, every_file
    )
    drawings.forget_unused()
    write_text(folder / "report.html", page)
    files |= hashes_of(writer, folder)
    Manifest(
        digest=digest,
        code=code,
        libraries=libraries,
        answer=short_answer(results),
        answers=answer_sentences(results),
        verdict=results.audit.verdict,
        picture=LeadPicture(name=lead.name, panel=lead.only, caption=lead.caption) if lead else None,
        files=dict(sorted(files.items())),
    ).write(folder / "manifest.json")
