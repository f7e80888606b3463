"""results/index.html: the datasets side by side."""

from collections import Counter
from dataclasses import dataclass

from heldout import paths
from heldout.config.dataset import BASELINE
from heldout.display import formats
from heldout.display.formats import SPLIT_NAMES
from heldout.report.doubts import Standing, standings_of_leader
from heldout.report.figures.pictures import Picture, Room
from heldout.report.pages.render import render
from heldout.report.results import DatasetResults
from heldout.report.text.answers import answer_sentences
from heldout.report.text.verdict import answer, leading_model, stated_score
from heldout.store.audit import Manifest
from heldout.store.files import write_text
from heldout.store.listing import Entry, Unreachable


@dataclass(frozen=True)
class Card:
    results: DatasetResults
    picture: Picture | None
    answers: list[str]
    verdict: str
    """Says how well the response is predicted."""
    model: str | None
    split: str
    score: str
    interval: str
    training: str
    baseline: str
    standings: list[Standing]
    claims: Counter[str]


def _picture(results: DatasetResults, room: Room) -> Picture | None:
    if (lead := Manifest.read(results.folder / "manifest.json").picture) is None:
        return None
    picture = Picture.saved(results.folder / "figures" / f"{lead.name}.png", lead.caption, room)
    # Of the plot against time, the close-up says more at a glance.
    panel = -1 if lead.name == "timeline" else lead.panel
    return picture if panel is None else picture.panel(panel, lead.caption)


def _card(name: str, room: Room) -> Card:
    results = DatasetResults(name)
    model = leading_model(results)
    split = results.quoted_split
    row = results.score(model or "", split, results.plain_metric)
    baseline = (results.baseline_of(model) or model) if model else BASELINE
    return Card(
        results=results,
        picture=_picture(results, room),
        answers=answer_sentences(results),
        verdict=answer(results),
        model=model,
        split=SPLIT_NAMES[split],
        score=stated_score(results, model or "", split, with_interval=False),
        interval=formats.interval(row.low, row.high, results.plain_metric) if row else "",
        training=stated_score(results, model or "", "train"),
        baseline=stated_score(results, baseline, split, with_interval=False),
        standings=standings_of_leader(results, results.asked_model or model),
        claims=Counter(claim.status for claim in results.audit.claims),
    )


def write_index(listing: list[Entry], unreachable: list[Unreachable], has_lessons: bool) -> None:
    entries = sorted(listing, key=lambda entry: (entry.is_for_teaching, entry.status == "unavailable"))
    room = Room()
    cards = {entry.dataset: _card(entry.dataset, room) for entry in entries if entry.status == "current"}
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
    write_text(paths.RESULTS / "index.html", page)
