"""Checks of the rows and of their split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from heldout.audit.evidence import BEYOND_CHANCE, Evidence, Finding
from heldout.audit.remedies import NOTHING_HELD_OUT, without_columns
from heldout.audit.rows import can_be_filled, can_be_imputed, excluding_copies, filling, merging_levels
from heldout.components import traits_of
from heldout.components.change import Change
from heldout.config.sample import Impute
from heldout.display.formats import SPLIT_NAMES
from heldout.language.english import counted, listed
from heldout.language.evaluate import Evaluator
from heldout.language.expressions import parse_expression
from heldout.language.values import Floats, as_labels, as_numbers, kind_of
from heldout.store.audit import Severity

MISSING_WARN = 0.05
MISSING_FAIL = 0.5
COPIES_SHARE = 0.01
COPIES_FEWEST = 3
COPIES_OVER_CHANCE = 5
RARE_PATTERN = 3
OVERLAP_SHARE = 0.05
OVERLAP_CORRELATION = 0.1
RESPONSE_DRIFT = 0.25
CLASS_DRIFT = 0.1
PREDICTOR_DRIFT = 1.0
RARE_ROWS = 5
RARE_SHARE = 0.05


def users_of(evidence: Evidence, column: str) -> list[str]:
    """Returns the models that need a column, which are all of them for the response and the split."""
    spec = evidence.spec
    is_shared = column in (*spec.response.columns, spec.split.column, *spec.row_keys.values())
    return [
        model.name
        for model in evidence.own_models
        if is_shared or column in (*model.summary.predictors, *model.summary.roles.values())
    ]


def _severity_of_loss(share: float) -> Severity:
    return "fail" if share >= MISSING_FAIL else "warn" if share >= MISSING_WARN else "note"


def missing(evidence: Evidence) -> Iterator[Finding]:
    for absent in evidence.record.reading.absent_hours:
        yield Finding(
            "warn",
            f"no file of {listed(absent.stations)} has the {counted(absent.count, 'hour')} from "
            f"{absent.first} to {absent.last} UTC, so the results say nothing of that time there. Around New "
            "Year, MeteoSwiss's historical and recent files need not meet: delete them all, and fetch them "
            "again once last year is in the historical ones.",
            undermines=(),
        )
    rows = evidence.record.rows
    for line in (line for line in rows.dropped if line.kind == "unmatched"):
        share = line.count / (line.count + rows.train + rows.test)
        yield Finding(
            _severity_of_loss(share),
            f"{counted(line.count, 'row')} ({share:.1%}) had {line.reason}, and left every model. Every "
            "coefficient and score describes only the matched rows. Add their keys to that table.",
            brief=f"{counted(line.count, 'row')} had {line.reason}, so the estimates may be biased.",
        )
    lines = sorted((line for line in rows.dropped if line.kind == "missing"), key=lambda line: -line.count)
    if lost := sum(line.count for line in lines):
        total = lost + rows.train + rows.test
        share = lost / total
        causes = []
        for line in lines:
            users = users_of(evidence, line.column or "")
            whose = "" if len(users) == len(evidence.own_models) > 1 else f", used by {listed(users)}"
            causes.append(f'"{line.column}" ({line.count:,}{whose})')
        fillable = [line for line in lines if can_be_filled(evidence, line.column or "")]
        imputed = [line for line in lines if can_be_imputed(evidence, line.column or "")]
        remedy = "Only more complete data can bring these rows back."
        change = None
        if imputed and not evidence.spec.impute:
            remedy = "To keep the rows that lack only predictors, impute their missing values."
            regained = sum(line.count for line in imputed) / total
            if regained >= MISSING_WARN or share >= MISSING_WARN > share - regained:
                change = Change(dataset={"impute": Impute().model_dump()})
        elif fillable:
            remedy = "To keep such rows, leave the predictor out or fill its missing values, and compare."
            if share >= MISSING_WARN > (lost - sum(line.count for line in fillable)) / total:
                change = filling(evidence, [line.column or "" for line in fillable])
        left_out = f"{lost:,} of {total:,} rows {'was' if lost == 1 else 'were'} left out for missing values"
        yield Finding(
            _severity_of_loss(share),
            f"{left_out} ({share:.1%}), in {listed(causes)}. All models use the same rows, so every "
            f"coefficient and score describes only the complete rows. {remedy}",
            change=change,
            brief=f"{left_out}, so the estimates may be biased.",
        )
    plan = evidence.record.imputation
    counts = {name: evidence.column(name).isna().sum() for name in (plan.imputed if plan else ())}
    if drawn := [f'"{name}" ({count:,})' for name, count in counts.items() if count]:
        text = (
            f"missing values were imputed in {listed(drawn)}. The estimates hold if those are missing at "
            "random, which the data cannot test. Compare them with those of the complete cases."
        )
        if any(model.trials or model.weights for model in evidence.spec.own_models.values()):
            text += (
                " Each row gets one value, so a row that pools different people needs a frequency instead."
            )
        yield Finding("note", text, undermines=("coefficients",))
    for column, count in evidence.record.filled.items():
        is_median = evidence.spec.column(column).fill == "median"
        how = "the training median" if is_median else 'the level "missing"'
        yield Finding(
            "note",
            f'{counted(count, "missing value")} in "{column}" {"was" if count == 1 else "were"} filled with '
            f"{how}. Its coefficient and standard error treat them as measured. Compare with a fit that "
            "drops those rows.",
            undermines=("coefficients", "intervals"),
            terms=(column,),
        )


def _compared_columns(evidence: Evidence) -> list[str]:
    table = evidence.table
    dividing = (evidence.spec.split.column, evidence.spec.row_keys.get("cross_validation.group"))
    names = [name for name in evidence.record.used if name in table.frame and name not in dividing]
    return [*names, *table.words]


def _row_hashes(evidence: Evidence, shuffled: bool) -> Any:
    table = evidence.table
    generator = np.random.default_rng(0)
    total = np.zeros(len(table), np.uint64)
    for name in _compared_columns(evidence):
        if name in table.words:
            counts = table.words[name].counts
            part = pd.util.hash_array(counts @ generator.integers(1, 2**40, counts.shape[1]))
        else:
            part = pd.util.hash_array(table.frame[name].values)
        total = total * np.uint64(1_000_003) + (generator.permutation(part) if shuffled else part)
    return total


def _training_copies(hashes: Any, is_test: Any) -> Any:
    """Counts, for each test row, the training rows that equal it."""
    training = np.sort(hashes[~is_test])
    test = np.sort(hashes[is_test])
    return training.searchsorted(test, "right") - training.searchsorted(test, "left")


def duplicates(evidence: Evidence) -> Iterator[Finding]:
    for line in evidence.record.rows.dropped:
        if line.kind == "copies" and line.count:
            yield Finding(
                "note",
                f"{counted(line.count, 'row')} were copies of another ({line.where}) and were removed "
                "before the split. Left in, they would have made the test scores too good.",
                undermines=(),
            )
    is_test = evidence.table.is_test
    if not is_test.any() or evidence.spec.frequency:
        return
    copies = _training_copies(_row_hashes(evidence, shuffled=False), is_test)
    # A row that training holds many times over is a common combination of values, not a copy.
    count = int(((copies > 0) & (copies <= RARE_PATTERN)).sum())
    if count < max(COPIES_FEWEST, COPIES_SHARE * len(copies)):
        return
    by_chance = int((_training_copies(_row_hashes(evidence, shuffled=True), is_test) > 0).sum())
    if count > COPIES_OVER_CHANCE * by_chance:
        yield Finding(
            "warn",
            f"{counted(count, 'test row')} ({count / len(copies):.1%}) also occur in training, where "
            f"chance would give about {by_chance:,}. The test scores are therefore too good. Exclude the "
            "copies, or split by group.",
            change=excluding_copies(_compared_columns(evidence)),
        )
    elif evidence.table.words:
        # Shuffling moves a text whole, so it cannot show whether equal texts are chance.
        yield Finding(
            "note",
            f"{counted(count, 'test row')} ({count / len(copies):.1%}) have the same words, as often, as a "
            "training row. If they are copies of it, the test scores are a little too good.",
        )


def time_overlap(evidence: Evidence) -> Iterator[Finding]:
    spec = evidence.spec
    table = evidence.table
    split = evidence.scored.held_out
    is_forward = spec.folded_by[0] == "time" and spec.split.by != "column"
    if not evidence.possible_clocks or not split or is_forward:
        return
    response = evidence.response(table)
    rows = np.arange(len(table))
    values = response.cat.codes.to_numpy(float) if spec.has_classes else response.to_numpy(float)
    correlation, clock = evidence.serial_correlation(values, rows)
    times = evidence.column(clock)
    share = float((times[table.is_test] < times[~table.is_test].max()).mean()) if table.is_test.any() else 1.0
    if share < OVERLAP_SHARE:
        if not (spec.cross_validation and spec.folded_by[0] != "time"):
            return
        split = "cv"
        share = 1.0
    is_alike = correlation > max(OVERLAP_CORRELATION, BEYOND_CHANCE / np.sqrt(len(table)))
    # With whole series or whole times held out, a row's neighbours go with it.
    is_whole = spec.folded_by[0] == "group" and spec.folded_by[1] in (clock, spec.group)
    yield Finding(
        "warn" if (is_alike or evidence.record.look_ahead) and not is_whole else "note",
        f'{share:.0%} of the {SPLIT_NAMES[split]} rows are earlier in "{clock}" than some training row, '
        f"and neighbouring responses have a correlation of {correlation:.2f}. Their scores measure "
        "interpolation, not forecasting. To judge a forecast, hold out the latest rows, with by: time.",
        undermines=() if is_whole else None,
        change=Change(dataset={"split": {"by": "time", "column": clock, "test": spec.split.test}}),
    )


def _shift(evidence: Evidence, training: Floats, test: Floats) -> float:
    """Returns the shift of the mean in training standard deviations, or 0 where chance could explain it."""
    parts = [values[~np.isnan(values)] for values in (training, test)]
    if min(map(len, parts)) < 2 or not (spread := parts[0].std()) > 0:
        return 0.0
    difference = parts[1].mean() - parts[0].mean()
    if evidence.spec.split.by == "group":
        groups = (rows.frame[evidence.spec.split.column] for rows in (evidence.training, evidence.test))
        parts = [
            pd.Series(values).groupby(group, observed=True).mean().dropna().to_numpy()
            for values, group in zip((training, test), groups, strict=True)
        ]
    by_chance = np.concatenate(parts).std(ddof=1) * np.sqrt(sum(1 / len(part) for part in parts))
    return float(difference / spread) if abs(difference) > BEYOND_CHANCE * by_chance else 0.0


def drift(evidence: Evidence) -> Iterator[Finding]:
    training = evidence.training
    test = evidence.test
    name = evidence.spec.response.name
    if not len(test):
        return
    before = evidence.response(training)
    after = evidence.response(test)
    remedy = "Compare models with each other on the test rows, and model the change if it will go on."
    if evidence.spec.has_classes:
        parts = {"before": before.value_counts(normalize=True), "after": after.value_counts(normalize=True)}
        shares = pd.DataFrame(parts).fillna(0)
        label = (shares.after - shares.before).abs().idxmax()
        was, now = shares.loc[label]
        indicators = [(labels == label).to_numpy(float) for labels in (before, after)]
        if abs(now - was) >= CLASS_DRIFT and _shift(evidence, *indicators):
            yield Finding(
                "warn",
                f'"{label}" is {was:.0%} of the training rows and {now:.0%} of the test rows. The '
                "difference between training and test scores is partly this change, and the predicted "
                "probabilities are wrong. " + remedy,
            )
    elif evidence.spec.has_follow_up:
        pass  # Rows that are recruited later are followed for less long, which the scores allow for.
    elif abs(shift := _shift(evidence, before.to_numpy(float), after.to_numpy(float))) >= RESPONSE_DRIFT:
        yield Finding(
            "warn",
            f'the mean of "{name}" {"grows" if shift > 0 else "falls"} from {before.mean():.4g} in training '
            f"to {after.mean():.4g} in the test rows ({abs(shift):.2f} standard deviations). The difference "
            "between training and test scores is partly this change, which also flatters the test R². "
            + remedy,
        )
    numbers = [
        column for column in evidence.predictors if kind_of(training.frame[column]) in ("number", "time")
    ]
    shifts = {
        column: _shift(evidence, *(as_numbers(rows.frame[column], column) for rows in (training, test)))
        for column in numbers
    }
    for model in evidence.fitted:
        used = evidence.narrow_predictors(model)
        if moved := [name for name in used if abs(shifts.get(name, 0)) >= PREDICTOR_DRIFT]:
            sizes = listed(f'"{name}" ({shifts[name]:+.1f} standard deviations)' for name in moved)
            yield Finding(
                "warn",
                f"the mean of {sizes} shifts between the training and the test rows, so this model's test "
                "scores rest on extrapolation. Leave the predictor out, unless you mean to extend its trend.",
                model.name,
                change=None if evidence.clock in moved else without_columns(evidence, model, moved),
            )


def unseen_level(evidence: Evidence) -> Iterator[Finding]:
    table = evidence.table
    unseen = []
    with_new_levels = []
    columns = {name: as_labels(table.frame[name]) for name in evidence.categories}
    columns |= {evidence.spec.response.name: evidence.response(table)} if evidence.spec.has_classes else {}
    for name, labels in columns.items():
        new = set(labels[table.is_test].dropna().unique()) - set(labels[~table.is_test].unique())
        unseen += [f'"{label}" of {name}' for label in sorted(new)]
        with_new_levels += [name] if new else []
    strata = [model.summary.roles["strata"] for model in evidence.fitted if "strata" in model.summary.roles]
    for split, lost in evidence.scored.unscored.items():
        if not lost.by_model:
            continue
        cause = (
            "the training rows lack their level or combination of values, a link takes the mean out of its "
            "range, or a column of predictions has missing values"
        )
        change = None
        if unseen and split == "test":
            if set(with_new_levels) <= set(evidence.categories):
                change = merging_levels(evidence, with_new_levels, RARE_ROWS)
            cause = f"training has no {listed(unseen)}"
        counts = listed(f"{name} ({count:,})" for name, count in lost.by_model.items())
        remedy = "Merge the rare levels into one, or leave the column out."
        if (group := evidence.spec.validated_by[1]) in (*evidence.categories, *strata):
            cause = f'whole values of "{group}" are held out, and it is also a term'
            remedy = "Leave it out of the formula, or hold out no rows."
            change = Change(dataset=NOTHING_HELD_OUT)
        elif absorbed := [
            name
            for model in evidence.fitted
            if model.name in lost.by_model
            for name in traits_of(model.summary).absorbed_columns
        ]:
            cause = (
                f"the fit has no absorbed effect for their level of {' or '.join(dict.fromkeys(absorbed))}"
            )
            remedy = (
                "Such a model cannot predict a new level. To estimate its coefficients, hold out no rows."
            )
            change = Change(dataset=NOTHING_HELD_OUT)
        left_out = f" {lost.left_out:,} are left out of every model's scores, which say nothing of such rows."
        worst = max(lost.by_model.values()) / lost.rows
        yield Finding(
            "fail" if worst >= MISSING_FAIL else "warn",
            f"of {lost.rows:,} {SPLIT_NAMES[split]} rows, {'some get no' if worst < 1 else 'none gets a'} "
            f"prediction from {counts}, as {cause}.{left_out if lost.left_out else ''} {remedy}",
            change=change,
        )


def rare_levels(labels: pd.Series) -> pd.Series:
    """Returns the number of rows of each level that has few."""
    counts = labels.value_counts()
    return counts[(counts > 0) & (counts < min(RARE_ROWS, RARE_SHARE * counts.sum()))]


def rare_level(evidence: Evidence) -> Iterator[Finding]:
    rare: dict[str, int] = {}
    columns = []
    for name in evidence.categories:
        few = rare_levels(as_labels(evidence.column(name))[~evidence.table.is_test])
        rare |= {f"{name}[{label}]": count for label, count in few.sort_values(kind="stable").items()}
        columns += [name] if len(few) else []
    if rare:
        levels = listed(f"{level} ({counted(count, 'row')})" for level, count in rare.items())
        yield Finding(
            "warn",
            f"few training rows have {levels}. The coefficient and interval of such a level rest on "
            "those rows alone. Merge it with other levels, preferably with similar ones.",
            terms=tuple(rare),
            change=merging_levels(evidence, columns, RARE_ROWS),
        )


def assumption(evidence: Evidence) -> Iterator[Finding]:
    for assumed in evidence.spec.assume:
        condition = parse_expression(assumed.that)
        if lacking := [name for name in condition.columns if name not in evidence.record.columns]:
            yield Finding("note", f'{assumed.that} was not checked, since there is no column "{lacking[0]}".')
            continue
        broken = Evaluator(evidence.table.frame).truth(condition) == 0
        if count := int(broken.sum()):
            yield Finding(
                "warn",
                f"{assumed.that} is false on {counted(count, 'row')} ({broken.mean():.1%}). "
                f"{assumed.otherwise}",
                change=Change(
                    exclusion={"where": f"not ({assumed.that})", "reason": "an assumption is false"}
                ),
                brief=f"The assumption {assumed.that} is false on {counted(count, 'row')}.",
            )
