"""Score a dataset's models, audit them, and gather what the pages need."""

from pathlib import Path

import pandas as pd

from heldout import paths
from heldout.audit.claims import check_claim
from heldout.audit.evidence import Evidence
from heldout.audit.findings import run_checks
from heldout.audit.ledger import ledger
from heldout.audit.provenance import provenance, replaced
from heldout.config.dataset import Dataset
from heldout.config.load import DatasetFile
from heldout.config.settings import Settings
from heldout.config.usage import require_columns
from heldout.errors import located
from heldout.jobs.answer import Questioner
from heldout.language.expressions import parse_expression
from heldout.overview.description import describe, describe_by
from heldout.overview.overview import display_sample, overview
from heldout.overview.timeline import response_ahead
from heldout.scoring.backtest import backtest
from heldout.scoring.tables import score
from heldout.store.answers import answer_table
from heldout.store.audit import Audit, Software
from heldout.store.clean import CleanRecord
from heldout.store.csv_files import write_csv
from heldout.store.hashes import hashes_of
from heldout.store.journal import Writer
from heldout.store.results import ModelFiles
from heldout.store.tables import Table, load_clean, read_table, stored_columns, write_table


def gather(dataset: DatasetFile, settings: Settings) -> Evidence:
    spec, record = dataset.spec, CleanRecord.read(paths.clean_record(dataset.name))
    asked = {
        "describe_by": list(filter(None, [spec.describe_by])),
        "pairs": list(spec.pairs),
        "tables, description": list(spec.tables.description.rows),
        "assume": [name for one in spec.assume for name in parse_expression(one.that).columns],
        "claims": [claim.of.column for claim in spec.claims if claim.of.column],
    }
    columns = [*record.used, *filter(None, [record.clock.column])]
    # A variant need not have every column that its parent checks. The audit says what went unchecked.
    for key in dataset.inherited & {"assume", "claims"}:
        asked[key] = [name for name in asked[key] if name in record.columns]
    for key, names in asked.items():
        with located(key):
            require_columns(names, record.columns)
        columns += names
    models = [ModelFiles(paths.RESULTS / dataset.name, name) for name in spec.all_models]
    scored = score(dataset.name, spec, record, models)
    answers = Questioner(dataset.name, spec, record, settings, {one.name: one for one in models}).answer_all()
    return Evidence(
        dataset.name, spec, record, load_clean(dataset.name, record, columns), models, scored, answers
    )


def times_of(dataset: str, spec: Dataset, record: CleanRecord, new: Table) -> dict[str, pd.Series]:
    """Returns the columns that date the predictions of new rows, if those have the time column."""
    clock = record.clock.column
    if clock is None or clock not in new.frame:
        return {}
    times = {"time": new.frame[clock]}
    if ahead := response_ahead(spec, clock):
        # A few new rows alone cannot show whether the series keeps to the ends of months.
        series = pd.concat([new.frame[clock], load_clean(dataset, record, [clock]).frame[clock]])
        times["forecast_for"] = ahead.after(series).iloc[: len(new)]
    return times


def _write_new_predictions(name: str, evidence: Evidence, folder: Path) -> None:
    """One file a table, with each model's predictions in the table's own row order."""
    for table in evidence.spec.predict:
        file = f"new/{table}.parquet"
        rows = paths.clean_new_table(name, table)
        new = read_table(rows, {evidence.clock or ""} & set(stored_columns(rows)))
        times = times_of(name, evidence.spec, evidence.record, new)
        parts = [
            pd.read_parquet(model.folder / file).assign(model=model.name, **times)
            for model in evidence.models
            if model.wrote(file)
        ]
        joined = (
            pd.concat(parts, ignore_index=True)
            if parts
            else pd.DataFrame(columns=["model", "row", "predicted"])
        )
        write_csv(
            folder / f"{table}.csv",
            joined[list(dict.fromkeys(["model", *joined.columns]))],
            evidence.spec.source.kind,
        )


def assess(
    dataset: DatasetFile,
    settings: Settings,
    stands_in_for: list[DatasetFile],
    software: Software,
    digest: str,
) -> None:
    spec, folder, kind = dataset.spec, paths.RESULTS / dataset.name, dataset.spec.source.kind
    evidence = gather(dataset, settings)
    models = {model.name: model for model in evidence.models}
    questioner = Questioner(dataset.name, spec, evidence.record, settings, models)
    findings = run_checks(evidence, dataset, questioner.with_other_errors)
    applies = dataset.claims_apply and not (stands_in_for and spec.source.kind != "real")
    audit = Audit(
        dataset=dataset.name,
        digest=digest,
        data=spec.source.kind,
        stands_in_for=[replaced(one) for one in stands_in_for],
        verdict=findings[0].severity,
        provenance=provenance(dataset, evidence.record, software),
        rows=ledger(evidence),
        findings=findings,
        claims=[check_claim(claim, evidence, applies) for claim in spec.claims],
    )
    sample, pairs = display_sample(evidence)
    write_table(folder / "sample.parquet", sample)
    overview(evidence, pairs).write(folder / "overview.json")
    write_csv(folder / "description.csv", describe(evidence), kind)
    write_csv(folder / "description_by.csv", describe_by(evidence), kind)
    periods = backtest(dataset.name, spec, evidence.record, evidence.models, evidence.scored)
    write_csv(folder / "backtest.csv", periods, kind)
    write_csv(folder / "answers.csv", answer_table(evidence.answers), kind)
    _write_new_predictions(dataset.name, evidence, folder / "predictions")
    write_csv(folder / "comparisons.csv", evidence.scored.comparisons, kind)
    write_csv(folder / "scores.csv", evidence.scored.scores, kind)
    audit.changed(files=hashes_of(Writer(dataset.name, "assess"), folder)).write(folder / "audit.json")
