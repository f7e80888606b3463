"""results/index.html: the datasets side by side."""

from collections import Counter

from heldout import paths
from heldout.config.dataset import BASELINE
from heldout.display import formats
from heldout.report.doubts import standings_of_leader
from heldout.report.figures.pictures import Picture, Room
from heldout.report.pages.definitions import with_definitions
from heldout.report.pages.render import render
from heldout.report.results import DatasetResults
from heldout.report.text.answers import answer_sentences
from heldout.report.text.verdict import answer, leading_model, stated_score, with_its_unit
from heldout.store.audit import Manifest
from heldout.store.files import write_text
from heldout.store.listing import Entry, Unreachable


def _picture(results: DatasetResults, room: Room) -> Picture | None:
    if (lead := Manifest.read(results.folder / "manifest.json").picture) is None:
        return None
    picture = Picture.saved(results.folder / "figures" / f"{lead.name}.png", lead.caption, room)
    # Of the plot against time, the close-up says more at a glance.
    panel = -1 if lead.name == "timeline" else lead.panel
    return picture if panel is None else picture.panel(panel, lead.caption)


class Card:
    """What the index shows of one dataset."""

    def __init__(self, results: DatasetResults, room: Room) -> None:
        self.results = results
        self.picture = _picture(results, room)
        self.answers = answer_sentences(results)
        self.verdict = answer(results)
        model = leading_model(results)
        self.model = model
        split = results.quoted_split
        self.score = stated_score(results, model or "", split, with_interval=False)
        row = results.score(model or "", split, results.plain_metric)
        self.interval = formats.interval(row.low, row.high, results.plain_metric) if row else ""
        self.training = stated_score(results, model or "", "train")
        baseline = (results.baseline_of(model) or model) if model else BASELINE
        self.baseline = stated_score(results, baseline, split, with_interval=False)
        naive = results.seasonal_naive.get(split)
        self.seasonal_naive = with_its_unit(results, naive.rmse) if naive else ""
        self.standings = standings_of_leader(results, results.asked_model or model)
        self.claims: Counter[str] = Counter(claim.status for claim in results.audit.claims)


def write_index(listing: list[Entry], unreachable: list[Unreachable], has_lessons: bool) -> None:
    entries = sorted(listing, key=lambda entry: (entry.is_for_teaching, entry.status == "unavailable"))
    room = Room()
    current = [entry.dataset for entry in entries if entry.status == "current"]
    cards = {name: Card(DatasetResults(name), room) for name in current}
    tally: Counter[str] = sum((card.claims for card in cards.values()), Counter())
    # A failed run leaves the lessons as they were, quoting results that may be gone.
    has_failure = any(entry.status == "failed" for entry in listing)
    has_lessons = has_lessons and not has_failure and (paths.RESULTS / "lessons.html").is_file()
    page = render(
        "index.html",
        entries=entries,
        cards=cards,
        unreachable=unreachable,
        tally=tally,
        has_lessons=has_lessons,
    )
    write_text(paths.RESULTS / "index.html", with_definitions(page))
