"""The sections of a page that explain a sweep, an exact fit or a known generating process."""

from heldout.report.gallery import Gallery
from heldout.report.page import Section
from heldout.report.results import DatasetResults
from heldout.report.teaching.learning import learning_section
from heldout.report.teaching.limits import exact_fit_section, wide_section
from heldout.report.teaching.lines import line_section
from heldout.report.teaching.process import process_section
from heldout.report.teaching.shared import truth_of
from heldout.report.teaching.sweeps import sweep_sections


def sections(results: DatasetResults, gallery: Gallery) -> list[Section]:
    truth = truth_of(results)
    known = truth if truth and not truth["unavailable"] else None
    found = [
        line_section(results, gallery),
        *sweep_sections(results, known, gallery),
        exact_fit_section(results),
        wide_section(results),
        process_section(results, truth, gallery) if truth else None,
        learning_section(results, known, gallery) if known else None,
    ]
    return [section for section in found if section]
