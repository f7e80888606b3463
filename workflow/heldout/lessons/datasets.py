"""The datasets of this run, side by side, each named as what it is."""

from dataclasses import asdict
from typing import Any

from heldout.lessons.sections.process import describe_input, describe_noise
from heldout.lessons.sections.shared import truth_of
from heldout.report.results import DatasetResults
from heldout.store.listing import Entry

# What made the real data of each shipped dataset, by the first word of its name.
MADE_BY = {
    "weather": "the atmosphere, and the instruments that measure it",
    "bikes": "people deciding whether to ride",
    "enron": "people and programs writing mail",
    "mnist": "people writing digits, and a scanner",
    "houses": "buyers and sellers agreeing on prices",
    "lymphoma": "disease, and the arrays that measure it",
}


def built(listing: list[Entry], name: str) -> DatasetResults | None:
    """Returns the dataset or its stand-in, if its results are current."""
    current = (entry for entry in listing if entry.status == "current")
    found = (entry.dataset for entry in current if name in (entry.dataset, *entry.replaces))
    return next(map(DatasetResults, found), None)


def _process(results: DatasetResults) -> str:
    if truth := truth_of(results):
        process = truth.process
        inputs = "; ".join(f"{name} is {describe_input(process.inputs[name])}" for name in process.inputs)
        family = process.family.replace("_", " ")
        mean = f" with mean {process.mean}" if process.mean else ""
        noise = f" and {describe_noise(process.noise)}" if process.noise else ""
        return f"A known process: {inputs}; {process.response} is {family}{mean}{noise}"
    if results.audit.data == "simulated":
        return "A program that imitates the real files"
    maker = MADE_BY.get(results.name.partition("_")[0])
    return f"An unknown process: {maker}" if maker else "An unknown process"


def _described(results: DatasetResults) -> dict[str, Any]:
    summaries = [model.summary for model in results.models.values() if model.is_fitted]
    names = list(dict.fromkeys(name for summary in summaries for name in summary.predictors))
    counted = [
        term.width for summary in summaries for term in summary.terms if term.kind in ("words", "tfidf")
    ]
    classes = max((len(summary.classes) for summary in summaries), default=0)
    first = ", ".join(results.label(name) for name in names[:2])
    return {
        "task": f"classification, {classes} classes" if results.has_classes else "regression",
        "input": f"the words of {first}" if counted else first + (", …" if len(names) > 2 else ""),
        "output": results.axis_label(results.response),
        "n": results.audit.rows.train,
        "p": len(names) - 1 + max(counted) if counted else len(names),
        "process": _process(results),
    }


def described_datasets(listing: list[Entry]) -> list[dict[str, Any]]:
    return [
        asdict(entry) | (_described(DatasetResults(entry.dataset)) if entry.status == "current" else {})
        for entry in listing
    ]


def spam_word(results: DatasetResults | None) -> dict[str, Any] | None:
    """Returns the most telling word of spam that also occurs in other mail, with its table of counts."""
    words = [word for word in results.overview.words if word.label == "spam"] if results else []
    if not words:
        return None
    word = next((word for word in words if word.other_rows), words[0])
    return {
        "word": word.word,
        "both": word.rows_of_class,
        "spam": word.class_size,
        "with_word": word.rows_of_class + word.other_rows,
        "all": word.class_size + word.other_size,
    }
