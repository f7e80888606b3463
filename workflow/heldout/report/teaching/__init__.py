"""The sections of a page that explain a sweep, an exact fit or a known generating process."""

from heldout.report.gallery import Gallery
from heldout.report.page import Section
from heldout.report.results import DatasetResults


def sections(results: DatasetResults, gallery: Gallery) -> list[Section]:
    return []
