"""The last lines on the terminal: what could not be fetched, each dataset's answer, and what failed."""

import textwrap

from heldout import paths
from heldout.display.glossary import terms_in
from heldout.store.audit import Manifest
from heldout.store.listing import Entry, Unreachable

RETRY = "snakemake --cores 2 -R probe"
WIDTH = 110
HEADER = ["Dataset", "Data", "Best prediction", "Audit", "Page"]


def _unreachable_lines(sources: list[Unreachable]) -> list[str]:
    lines = []
    for source in sources:
        lines.append(f"UNREACHABLE: {', '.join(source.datasets)} could not be fetched.")
        lines += [f"  {attempt}" for attempt in source.attempts]
        lines.append(f"  For this data, put {', '.join(source.files)} in {source.folder}/.")
    if sources:
        lines.append(f"A mirror does as well (--config mirror=DIR). To try the network again: {RETRY}")
    return lines


def _row(entry: Entry) -> list[str]:
    data = entry.kind or "-"
    if entry.kind and entry.replaces:
        data += f", {'in place of' if entry.kind == 'real' else 'stand-in for'} {entry.replaces[0]}"
    if entry.status != "current":
        return [entry.dataset, "-" if entry.status == "unavailable" else data, entry.status, "-", "-"]
    folder = paths.RESULTS / entry.dataset
    manifest = Manifest.read(folder / "manifest.json")
    return [entry.dataset, data, manifest.answer, manifest.verdict, f"{folder}/report.html"]


def _table(entries: list[Entry]) -> list[str]:
    rows = [HEADER, *map(_row, entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    for term in terms_in(" ".join(row[2] for row in rows)):
        lines += textwrap.wrap(
            f"{term.name}: {term.meaning}", WIDTH, initial_indent="  ", subsequent_indent="    "
        )
    return lines


def _answers(entry: Entry) -> list[str]:
    lines = []
    for sentence in Manifest.read(paths.RESULTS / entry.dataset / "manifest.json").answers:
        lines += textwrap.wrap(sentence, WIDTH, initial_indent="- ", subsequent_indent="  ")
    mark = "" if entry.kind == "real" else f" ({entry.kind} data)"
    return [f"{entry.dataset}{mark}:", *lines] if lines else []


def closing_text(entries: list[Entry], sources: list[Unreachable], has_index: bool) -> str:
    """A failure's reason comes last, where it is read first."""
    paragraphs = [_unreachable_lines(sources)]
    paragraphs += [_answers(entry) for entry in entries if entry.status == "current"]
    if any(entry.status == "current" for entry in entries):
        paragraphs.append(_table(entries))
    if has_index:
        paragraphs.append([f"Open {paths.RESULTS}/index.html, or read one here: heldout show DATASET"])
    reasons = dict.fromkeys(reason for entry in entries for reason in entry.reasons)
    paragraphs.append([f"FAILED: {reason}" for reason in reasons])
    return "".join("\n" + "\n".join(lines) + "\n" for lines in paragraphs if lines)
