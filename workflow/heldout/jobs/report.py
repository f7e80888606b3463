"""Write a dataset's figures, tables and page, and last its manifest."""

import contextlib
import multiprocessing
import tempfile
from pathlib import Path

from heldout import paths
from heldout.blocks import thread_count
from heldout.lessons.sections import sections
from heldout.report.export.files import write_exports
from heldout.report.figures.drawings import Drawings
from heldout.report.figures.gallery import Gallery
from heldout.report.pages.dataset import Figures, dataset_page
from heldout.report.pages.models import model_figures, model_views
from heldout.report.results import DatasetResults, ShownModel
from heldout.report.text.answers import answer_sentences
from heldout.report.text.verdict import short_answer
from heldout.store.audit import LeadPicture, Manifest
from heldout.store.files import sha256_of, write_text
from heldout.store.hashes import hashes_of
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


def _draw_models(results: DatasetResults, drawings: Drawings, models: list[ShownModel]) -> None:
    """Leaves their figures among the kept drawings, unless they are there already."""
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder), results.mark, drawings)
        for model in models:
            model_figures(results, model, gallery)


def _help_to_draw(results: DatasetResults, drawings: Drawings) -> None:
    """The job meets any fault again, and reports it."""
    with contextlib.suppress(Exception, KeyboardInterrupt):
        _draw_models(results, drawings, results.featured)


def report(name: str, digest: str, code: str, libraries: dict[str, str]) -> None:
    results = DatasetResults(name)
    folder = results.folder
    # Figures also run code and libraries of the earlier stages.
    earlier = results.audit.provenance
    software = [code, libraries, earlier.code, earlier.libraries]
    drawings = Drawings(paths.STATE / "drawings" / name, software=software)
    gallery = Gallery(folder / "figures", results.mark, drawings)
    # matplotlib draws on one core, so a second core takes a second process.
    helper = multiprocessing.get_context("fork").Process(target=_help_to_draw, args=(results, drawings))
    if thread_count() > 1:
        helper.start()
    try:
        write_exports(results, folder / "tables")
        models = model_views(results)
        figures = Figures(results, gallery)
        if helper.pid:
            # The two processes work towards each other from the ends of the list.
            _draw_models(results, drawings, results.featured[:0:-1])
    finally:
        if helper.pid:
            helper.join()
    files = _earlier_files(results)
    writer = Writer(name, "report")

    def every_file() -> list[str]:
        return [*files, "manifest.json", *(path.relative_to(folder).as_posix() for path in writer.files())]

    page, lead = dataset_page(results, models, figures, gallery, sections, every_file)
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
