"""`heldout verify`: a finished working directory against its own records."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from heldout import paths
from heldout.commands.tables import DAMAGED, differing_cells
from heldout.config.load import DatasetFile
from heldout.config.settings import load_settings
from heldout.errors import HeldoutError
from heldout.language.english import counted
from heldout.planning.code import software_of
from heldout.planning.job import Job, jobs_of, record_of
from heldout.planning.state import PAGES, State, page_record
from heldout.scoring.tables import score
from heldout.sources.locate import local_paths, recorded_name
from heldout.sources.patterns import is_pattern_or_list, side_paths
from heldout.store.audit import Audit, Manifest, PageRecord, Provenance
from heldout.store.clean import CleanRecord
from heldout.store.files import sha256_of
from heldout.store.results import ModelFiles, read_result

# Sums may be taken in another order on another processor.
TOLERANCE = 1e-9


def _against(path: Path, recorded: str, change: str = "altered") -> Iterator[str]:
    if not path.is_file():
        yield f"{path}: missing"
    elif (found := sha256_of(path)) != recorded:
        yield f"{path}: {change} (its SHA-256 starts {found[:12]}, and the record says {recorded[:12]})"


def _inputs(dataset: DatasetFile, provenance: Provenance) -> Iterator[str]:
    changed = "changed since the run"
    for file, sha256 in provenance.dataset_files.items():
        yield from _against(Path(file), sha256, changed)
    source = dataset.spec.source
    is_stacked = is_pattern_or_list(source)
    # Files in different folders may be recorded under one name, and a table may be joined twice.
    local = defaultdict(list)
    for path in local_paths(source):
        local[recorded_name(path) if is_stacked else path.name].append(path)
    for path in side_paths(dataset.spec):
        local[recorded_name(path)].append(path)
    # An edited dataset file may name another source, and then says nothing on where the old one is.
    if (
        local.keys() == {one.name for one in provenance.sources}
        or provenance.dataset_files == dataset.file_hashes
    ):
        folder = Path() if source.path else paths.RAW / dataset.source_name
        for one in provenance.sources:
            path = local[one.name].pop(0) if local[one.name] else folder / one.name
            yield from _against(path, one.sha256, changed)
        left = (path for files in local.values() for path in files)
        yield from (f"{path}: new since the run" for path in left if is_stacked and path.exists())
    yield from _against(paths.clean_table(dataset.name), provenance.clean_table.sha256)
    for file, sha256 in provenance.clean_files.items():
        yield from _against(Path(file), sha256)


def _why_stale(state: State, dataset: DatasetFile, manifest: Manifest, provenance: Provenance) -> str:
    code = {**provenance.code, "report": manifest.code}
    now = software_of(code, dataset.spec)
    reasons = [
        f"the code of the {stage} stage has changed" for stage in code if code[stage] != now.code[stage]
    ]
    for name, version in {**provenance.libraries, **manifest.libraries}.items():
        if now.libraries.get(name, version) != version:
            reasons.append(f"{name} was {version} and is {now.libraries[name]}")
    if not reasons and not state.is_made_from_current(Job("prepare", dataset.name)):
        tables = [table.path for table in dataset.spec.predict.values() if table.path]
        reasons.append(f"{' or '.join(['the data', dataset.file, *tables])} has changed")
    return "; ".join(reasons) or "a dataset file or a run setting has changed"


def _scores(dataset: DatasetFile, folder: Path) -> Iterator[str]:
    models = [ModelFiles(folder, name) for name in dataset.spec.all_models]
    scored = score(dataset.name, dataset.spec, CleanRecord.read(paths.clean_record(dataset.name)), models)
    for file, again in (("scores.csv", scored.scores), ("comparisons.csv", scored.comparisons)):
        stored = read_result(folder / file).drop(columns="data", errors="ignore")
        if stored.shape != again.shape or list(stored.columns) != list(again.columns):
            yield f"{folder / file}: does not have the rows and columns that the stored predictions give"
            continue
        cells = differing_cells(stored, again, TOLERANCE).stack()
        for row, column in cells[cells].index[:1]:
            yield (
                f"{folder / file}: the {column} of {again.metric[row]} "
                f"({again.model[row]}, {again.split[row]}) is "
                f"{stored[column][row]}, but the stored predictions give {again[column][row]}"
            )


def _problems(state: State, name: str, fail_on: str | None) -> Iterator[str]:
    if fault := state.catalogue.fault(name):
        yield fault
        return
    dataset, folder = state.catalogue[name], paths.RESULTS / name
    reading = manifest_file = folder / "manifest.json"
    if not manifest_file.is_file():
        yield f"{manifest_file}: missing, so the dataset was not built, or its run did not finish"
        yield from (f"the last run failed: {reason.strip()}" for reason in state.failures(name))
        return
    try:
        manifest = Manifest.read(manifest_file)
        for file, sha256 in manifest.files.items():
            yield from _against(folder / file, sha256)
        audit = Audit.read(reading := folder / "audit.json")
        yield from _inputs(dataset, audit.provenance)
        for finding in audit.findings if fail_on else ():
            if finding.severity in (fail_on, "fail"):
                yield f"{reading}: {finding}"
        reading = manifest_file
        if manifest.digest != state.digests.report(name):
            why = _why_stale(state, dataset, manifest, audit.provenance)
            yield f"{folder / 'report.html'}: out of date: {why}"
            yield from (f"the last run failed: {reason.strip()}" for reason in state.failures(name))
            return
        for job in jobs_of(name, dataset.spec):
            if not state.is_made_from_current(job):
                record = record_of(job.writers(dataset.spec)[-1])
                yield f"{record}: not made from the same data, settings and code as the page"
    except DAMAGED:
        yield f"{reading}: {'damaged, so the rest cannot be checked' if reading.exists() else 'missing'}"
        return
    try:
        yield from _scores(dataset, folder)
    except DAMAGED as error:
        yield f"{folder / 'scores.csv'}: cannot be computed again from the stored predictions ({error})"


def _check(state: State, fail_on: str | None) -> int:
    """Prints the problems, and returns their number."""
    count = 0
    entries = {entry.dataset: entry for entry in state.listing()}
    # A folder with neither of these is the user's own.
    records = [path for file in ("manifest.json", "audit.json") for path in paths.RESULTS.glob(f"*/{file}")]
    folders = sorted({path.parent for path in records})
    for name in state.settings.datasets or dict.fromkeys([*entries, *(folder.name for folder in folders)]):
        entry, folder = entries.get(name), paths.RESULTS / name
        if entry and entry.status == "unavailable" and not (folder / "manifest.json").exists():
            print(f"{name}: not checked, as its source was unreachable")
            continue
        if name in state.catalogue.paths:
            problems = list(dict.fromkeys(_problems(state, name, fail_on)))
        else:
            problems = [f"{folder}: unexpected, as {paths.DATASETS} has no such dataset"]
        stand_in = f" (in place of {', '.join(entry.replaces)})" if entry and entry.replaces else ""
        verdict = counted(len(problems), "problem") if problems else "verified"
        print(f"{name}{stand_in}: {verdict}", *problems, sep="\n  ")
        count += len(problems)
    for page in (page for page in PAGES if page_record(page).is_file() and not state.settings.datasets):
        for problem in _against(paths.RESULTS / f"{page}.html", PageRecord.read(page_record(page)).sha256):
            print(problem)
            count += 1
    return count


def verify(folder: Path, fail_on: str | None, datasets: str | None) -> int:
    if not (folder / paths.DATASETS).is_dir():
        raise HeldoutError(f"{folder} is not a working directory: it has no {paths.DATASETS}.")
    with contextlib.chdir(folder):
        state = State(load_settings({"datasets": datasets} if datasets else {}))
        for name in state.settings.datasets:
            state.catalogue.require(name, "--datasets")
        if not any(entry.status != "unavailable" for entry in state.listing()):
            raise HeldoutError(f"{folder} has no dataset to verify.")
        count = _check(state, fail_on)
    if count:
        print(f"Not verified: {counted(count, 'problem')}.")
        return 1
    print("Verified: files match their records, and scores their predictions.")
    return 0
