"""results/index.html: the datasets side by side."""

from collections import Counter
from dataclasses import dataclass

from heldout import paths
from heldout.config.dataset import BASELINE
from heldout.report import formats
from heldout.report.answers import answer_sentences
from heldout.report.doubts import Standing, standings
from heldout.report.page import render
from heldout.report.results import SPLIT_NAMES, DatasetResults
from heldout.report.wording import leading_model, stated_score
from heldout.store.files import write_text
from heldout.store.listing import Entry, Unreachable


@dataclass(frozen=True)
class IndexRow:
    results: DatasetResults
    model: str | None
    split: str
    score: str
    interval: str
    training: str
    baseline: str
    standings: list[Standing]
    answers: list[str]
    claims: Counter[str]


def _summary(name: str) -> IndexRow:
    results = DatasetResults(name)
    model, split = leading_model(results), results.held_out or "train"
    row = results.score(model or "", split, results.plain_metric)
    return IndexRow(
        results=results,
        model=model,
        split=SPLIT_NAMES[split],
        score=stated_score(results, model or "", split, with_interval=False),
        interval=formats.interval(row.low, row.high, results.plain_metric) if row else "",
        training=stated_score(results, model or "", "train"),
        baseline=stated_score(
            results, (results.baseline_of(model) or model) if model else BASELINE, split, with_interval=False
        ),
        standings=standings(results, results.asked_model or model),
        answers=answer_sentences(results),
        claims=Counter(claim.status for claim in results.audit.claims),
    )


def write_index(listing: list[Entry], unreachable: list[Unreachable], has_lessons: bool) -> None:
    summaries = {entry.dataset: _summary(entry.dataset) for entry in listing if entry.status == "current"}
    tally: Counter[str] = sum((summary.claims for summary in summaries.values()), Counter())
    # A failed run leaves the lessons as they were, quoting results that may be gone.
    lessons = (
        has_lessons
        and all(entry.status != "failed" for entry in listing)
        and (paths.RESULTS / "lessons.html").is_file()
    )
    page = render(
        "index.html",
        entries=listing,
        summaries=summaries,
        unreachable=unreachable,
        tally=tally,
        has_lessons=lessons,
    )
    write_text(paths.RESULTS / "index.html", page)
