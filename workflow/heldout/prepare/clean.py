"""From the table that a reader gave to the clean table and its record."""

from collections import Counter
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from heldout.config.combinations import FAMILY_KEYS
from heldout.config.dataset import Dataset, is_pattern
from heldout.config.usage import needed_columns, require_columns
from heldout.errors import HeldoutError, located
from heldout.language.english import listed
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.values import as_labels, as_numbers, kind_of
from heldout.prepare import frequency
from heldout.prepare.clock import find_clock
from heldout.prepare.follow_up import check_follow_up, has_recurrent_events
from heldout.prepare.imputable import deciding_eligibility, plan_imputation
from heldout.prepare.ledger import Ledger, drop_excluded, drop_look_ahead, drop_unmatched, drop_unusable
from heldout.prepare.levels import why_no_scale
from heldout.prepare.shaping import Shaped, inputs_of, refuse_faults, shape
from heldout.prepare.splitting import declared_test_rows, drawn_test_rows, look_ahead, refuse_stray_labels
from heldout.prepare.survey import strata_of, with_design_columns
from heldout.readers.raw import RawTable
from heldout.store.clean import Cleaning, LedgerLine, LookAhead, Reading, ReadingNote, Rows
from heldout.store.tables import Table

MOST_CLASSES = 1000


class Cleaned(NamedTuple):
    table: Table
    record: Cleaning
    everything: Table
    """Every source row as shaped, before any was dropped."""
    ledger: Ledger


def _cannot_be_filled(column: str) -> HeldoutError:
    return HeldoutError(
        f'column "{column}" is not a predictor, so its missing values cannot be filled. Remove its fill.'
    )


def _used_columns(spec: Dataset, raw: RawTable, kinds: dict[str, str], tested: list[str]) -> list[str]:
    with located("columns"):
        require_columns([name for name in spec.columns if not is_pattern(name)], kinds)
    with located("split"):
        used = [spec.split.column] if spec.split.column else []
        require_columns(used, kinds)
    for key, name in spec.row_keys.items():
        with located(key):
            require_columns([name], kinds)
            if spec.column(name).fill == "median":
                raise HeldoutError(
                    f'column "{name}" defines the unit of observation, so its missing values cannot be '
                    "filled. Remove its fill."
                )
        used.append(name)
    # The user's own models come first, so that a fault that all share is named after one of theirs.
    for name, model in sorted(spec.all_models.items(), key=lambda item: item[0] in spec.baselines):
        with located(f'model "{name}"'):
            used += needed_columns(spec, model, kinds)
            refuse_faults(raw, set(model.roles.values()) - set(spec.derived))
        for column in (*model.roles.values(), spec.split.column):
            if column and spec.column(column).fill == "median":
                raise _cannot_be_filled(column)
    for column in spec.response.columns:
        if spec.column(column).fill:
            raise _cannot_be_filled(column)
    refuse_faults(raw, [name for name in (*used, *tested) if name not in spec.derived])
    return list(dict.fromkeys([*spec.response.columns, *used]))


def _refuse_problems(shaped: Shaped, everything: Table, ledger: Ledger, relevant: set[str | None]) -> None:
    for problem in shaped.problems:
        rows = problem.rows & ledger.kept
        if problem.column in relevant and rows.any():
            raise HeldoutError(f"{problem.what} ({everything.locate(rows)}). {problem.remedy}")


def _refuse_too_few(table: Table, ledger: Ledger) -> None:
    if len(table) < 2:
        lost = "; ".join(f"{line.reason}: {line.count:,}" for line in ledger.lines if line.count)
        state = f"{'only one row' if len(table) else 'no rows'}{f' left ({lost})' if lost else ''}"
        raise HeldoutError(f"{table.origin} has {state}. A model needs at least two rows.")


def _check_split(spec: Dataset, table: Table) -> None:
    span = ""
    if spec.split.by == "time":
        times = table.frame[spec.split.column]
        span = f": {spec.split.column} runs from {times.min()} to {times.max()}"
        if spec.split.test_from is not None:
            span += f", and test_from is {spec.split.test_from}"
    if spec.split.by != "none" and not table.is_test.any():
        raise HeldoutError(f"the test set is empty{span}. Change the split, or use split: {{by: none}}.")
    if (training := int((~table.is_test).sum())) < 2:
        raise HeldoutError(f"the training set has {training} of {len(table)} rows{span}. Change the split.")


def _check_response(spec: Dataset, table: Table) -> None:
    response = Evaluator(table.frame).value(spec.response)[~table.is_test].dropna()
    if (
        len(response)
        and (response == response.iloc[0]).all()
        and not spec.first_model.roles.keys() & {"trials", "exposure", "offset", "event"}
    ):
        raise HeldoutError(
            f'the response "{spec.response.name}" is constant: it is {as_labels(response.iloc[:1]).iloc[0]} '
            "on every training row, so there is nothing to predict."
        )


def _check_scale(spec: Dataset, raw: RawTable, shaped: Shaped) -> list[ReadingNote]:
    """Refuse an ordinal response whose order nobody chose, and note one that only a plain factor gives."""
    is_ordinal = any(FAMILY_KEYS[model.family].is_ordered for model in spec.models.values())
    if not is_ordinal or spec.column(spec.response.name).levels is not None:
        return []
    response = Evaluator(shaped.frame).value(spec.response)
    notes: list[ReadingNote] = []
    for name in sorted(inputs_of(spec, spec.response.columns)[0] & raw.codings.keys()):
        is_the_response = kind_of(response) == "category" and response.dtype == raw.frame[name].dtype
        if not is_the_response or spec.column(name).levels is not None:
            continue
        levels = listed(f'"{level}"' for level in response.cat.categories)
        remedy = f"List them from the lowest: columns: {{{name}: {{levels: […]}}}}."
        if reason := why_no_scale(raw.codings[name]):
            raise HeldoutError(
                f'the ordinal family needs the order of the classes of "{name}" ({levels}), but {reason}. '
                + remedy
            )
        if raw.codings[name].kind == "factor":
            note = f"It is not an ordered factor, but its levels were taken to rise in their order: {levels}."
            notes.append(ReadingNote(column=name, note=note))
    return notes


def _raw_classes(spec: Dataset, shaped: Shaped, ledger: Ledger) -> dict[str, int]:
    if not spec.has_classes:
        return {}
    labels = as_labels(Evaluator(shaped.frame).value(spec.response))
    if len(labels.cat.categories) > MOST_CLASSES:
        return {}
    copies = np.ones(len(labels), int) if ledger.copies is None else ledger.copies
    if spec.frequency:
        copies = np.where(shaped.frame[spec.frequency] > 0, copies, 0)
    totals = np.bincount(labels.cat.codes.to_numpy(int) + 1, copies, len(labels.cat.categories) + 1)[1:]
    return dict(zip(labels.cat.categories, map(int, totals), strict=True))


def clean(raw: RawTable, spec: Dataset, origin: str) -> Cleaned:
    with located("rename"):
        renamed = raw.names
        require_columns([old for old, new in spec.rename.items() if new not in renamed], renamed)
    shaped = shape(raw, spec, spec.derived, check_labels=True)
    if spec.survey:
        with located("survey"):
            refuse_faults(raw, [name for name in spec.survey.named_columns if name not in spec.derived])
            shaped.frame = with_design_columns(spec.survey, shaped.frame)
    frame = shaped.frame
    kinds: dict[str, str] = {name: kind_of(content) for name, content in frame.items()}
    tested = [name for exclusion in spec.exclude for name in parse_expression(exclusion.where).columns]
    used = _used_columns(spec, raw, dict.fromkeys(raw.faults, "unreadable") | kinds, tested)
    everything = replace(Table.of(frame, origin), line=raw.lines, parts=raw.parts)

    ledger = Ledger(np.ones(len(frame), bool))
    if spec.frequency:
        with located("frequency"):
            frequencies = as_numbers(frame[spec.frequency], spec.frequency)
        ledger.copies = frequency.copies_of(frequencies)
    total = ledger.count(ledger.kept)
    for reason, count in Counter(row.reason for row in raw.dropped).items():
        ledger.lines.append(LedgerLine(reason=reason, count=count, kind="reader"))
    drop_excluded(ledger, shaped, spec)
    sources, derived = inputs_of(spec, [*used, *tested])
    _refuse_problems(shaped, everything, ledger, {None, *sources, *derived})
    drop_unmatched(ledger, frame, spec, used, raw.unmatched)
    plan = plan_imputation(spec, frame[ledger.kept], kinds, used) if spec.impute else None
    # A missing part of a survey's design is an error, since dropping its row would bias the estimates.
    spared = [
        *(plan.imputed + plan.derived if plan else ()),
        *(spec.survey.design_columns if spec.survey else ()),
    ]
    needed = [name for name in used if name not in spared]
    if plan:
        deciding = deciding_eligibility(ledger.lines, total)
        needed += [name for name in dict.fromkeys(deciding) if name in plan.imputed + plan.derived]
    drop_unusable(ledger, frame, spec, needed)
    strata = None
    if spec.survey:
        with located("survey"):
            strata = strata_of(spec.survey, everything, ledger.kept)
        name = spec.survey.weight_column
        ledger.drop((frame[name] == 0).to_numpy(), f'a weight of 0 in "{name}"', "weight", column=name)
    if spec.frequency:
        with located("frequency"):
            frequency.refuse_unusable(spec.frequency, frequencies, ledger.kept, everything)
    with located("split"):
        declared = declared_test_rows(spec.split, frame, ledger.kept)
    if declared is not None:
        drop_look_ahead(ledger, frame, spec, used, declared)

    table = everything.take(ledger.written_out)
    _refuse_too_few(table, ledger)
    with located("split"):
        if spec.split.by == "column":
            refuse_stray_labels(str(spec.split.column), table)
        is_test = drawn_test_rows(spec, table) if declared is None else declared[ledger.written_out]
        table = replace(table, is_test=is_test)
        _check_split(spec, table)
    _check_response(spec, table)
    scale_notes = _check_scale(spec, raw, shaped)

    filled = {name: ledger.count(rows & ledger.kept) for name, rows in shaped.filled.items()}
    filled |= {
        name: int(table.frame[name].isna().sum()) for name in used if spec.column(name).fill == "median"
    }
    has_gaps = frame[used].isna().any()
    gaps = {name: ledger.count(frame[name].isna().to_numpy()) if has_gaps[name] else 0 for name in used}
    gaps |= {name: ledger.count(rows) for name, rows in shaped.filled.items() if name in gaps}
    gaps.setdefault(
        spec.response.name, ledger.count(frame[spec.response.columns].isna().any(axis=1).to_numpy())
    )
    ahead = look_ahead(spec, used)
    record = Cleaning(
        origin=origin,
        columns=kinds,
        used=used,
        rows=Rows(
            raw=total + len(raw.dropped),
            lines=len(frame) + len(raw.dropped) if spec.frequency else None,
            dropped=ledger.lines,
            train=int((~table.is_test).sum()),
            test=int(table.is_test.sum()),
        ),
        raw_classes=_raw_classes(spec, shaped, ledger),
        gaps={name: count for name, count in gaps.items() if count},
        filled={name: count for name, count in filled.items() if count and name in used},
        look_ahead=LookAhead(clock=ahead[0], **asdict(ahead[1])) if ahead else None,
        clock=find_clock(spec, table.frame),
        reading=Reading(
            detected=raw.detected,
            notes=[ReadingNote(column=column, note=note) for column, note in raw.notes] + scale_notes,
            unreadable=raw.faults,
            absent_hours=raw.absent_hours,
        ),
        parts=raw.parts,
        labels=raw.labels,
        horizon=check_follow_up(spec, table),
        has_recurrent_events=has_recurrent_events(spec, table),
        strata=strata,
        imputation=plan,
    )
    return Cleaned(table, record, everything, ledger)
