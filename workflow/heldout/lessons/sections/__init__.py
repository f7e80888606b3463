"""The sections of a page that explain a sweep, an exact fit or a known generating process."""

from heldout.lessons.sections.learning import learning_section
from heldout.lessons.sections.limits import exact_fit_section, wide_section
from heldout.lessons.sections.lines import line_section
from heldout.lessons.sections.members import sweeps_of
from heldout.lessons.sections.process import process_section
from heldout.lessons.sections.shared import truth_of
from heldout.lessons.sections.sweeps import sweep_section
from heldout.report.figures.gallery import Gallery
from heldout.report.pages.render import Section
from heldout.report.results import DatasetResults


def sections(results: DatasetResults, gallery: Gallery) -> list[Section]:
    truth = truth_of(results)
    known = truth if truth and not truth.unavailable else None
    found = [
        line_section(results, gallery),
        *(sweep_section(results, sweep, known, gallery) for sweep in sweeps_of(results)),
        exact_fit_section(results),
        wide_section(results),
        process_section(results, truth, gallery) if truth else None,
        learning_section(results, known, gallery) if known else None,
    ]
    return [section for section in found if section]
