"""The Kaplan–Meier curves with which the page of a time to an event opens."""

import numpy as np
import pandas as pd

from heldout.audit.evidence import Evidence
from heldout.language.english import counted
from heldout.language.values import Floats, as_labels, as_numbers, kind_of
from heldout.overview.description import describing_column
from heldout.prepare.levels import levels_in
from heldout.prepare.splitting import sorted_codes
from heldout.scoring.kaplan_meier import KaplanMeier, log_rank
from heldout.store.overview import FollowUp, SurvivalCurve

MOST_CURVES = 8
MOST_STEPS = 500
MOST_TICKS = 5


def _ticks(longest: float) -> Floats:
    steps = np.outer([0.1, 1], [1, 2, 2.5, 5]).ravel() * 10 ** np.floor(np.log10(longest))
    step = next(step for step in steps if longest / step < MOST_TICKS)
    return np.asarray(np.arange(longest // step + 1) * step)


def _groups(evidence: Evidence) -> tuple[str | None, pd.Series]:
    """Returns the column that is asked about, and its labels. An amount is cut into thirds."""
    spec = evidence.spec
    asked = next((question.column for question in spec.questions.values() if question.column), None)
    for name in filter(None, [spec.describe_by, asked, describing_column(evidence)]):
        column = evidence.column(name)
        if column.nunique() <= MOST_CURVES:
            labels = as_labels(column)
            return name, labels.cat.set_categories(levels_in(labels, spec.column(name), name))
        if kind_of(column) == "number":
            thirds = column.groupby(pd.qcut(column, 3, labels=False, duplicates="drop"))
            names = [f"{part.min():g} to {part.max():g}" for _, part in thirds]
            return name, pd.Series(pd.Categorical.from_codes(thirds.ngroup().fillna(-1).astype(int), names))
    return None, pd.Series("all", evidence.table.frame.index, "category")


def _curve(label: str, estimate: KaplanMeier, ticks: Floats) -> SurvivalCurve:
    rows = estimate.rows
    steps = estimate.curve[::-1].iloc[:: 1 + len(estimate.curve) // MOST_STEPS][::-1]
    ends = {name: [1.0, *steps[name], [1.0, *steps[name]][-1]] for name in steps}
    # Nobody is at risk at the very time at which they start.
    at_risk = KaplanMeier(rows.drop(columns="weight", errors="ignore")).at_risk(
        np.maximum(ticks, np.nextafter(0, 1)) if "start" in rows else ticks
    )
    return SurvivalCurve(
        label=label,
        people=rows.person.nunique(),
        events=int(rows.event.sum()),
        person_time=float((rows.observed - rows.get("start", 0)).sum()),
        median=[estimate.median(name) for name in ("survival", "low", "high")],
        at_risk=at_risk.astype(int).tolist(),
        times=[0.0, *steps.index, rows.observed.max()],
        **ends,
    )


def follow_up(evidence: Evidence) -> FollowUp | None:
    spec = evidence.spec
    if not spec.has_follow_up:
        return None
    roles = spec.first_model.roles
    by, labels = _groups(evidence)
    rows = pd.DataFrame({"observed": evidence.response(evidence.table), "label": labels})
    for key in roles.keys() & {"event", "start"}:
        rows[key] = as_numbers(evidence.column(roles[key]), roles[key])
    has_people = spec.group and "start" in rows
    rows["person"] = sorted_codes(evidence.column(spec.group or "")) if has_people else rows.index
    notes = []
    first_event = rows.observed.where(rows.event == 1).groupby(rows.person).transform("min")
    if (is_later := rows.observed > first_event).any():
        rows = rows[~is_later]
        notes.append(
            "Some people have several events. The curves follow them until the first, and the models use all."
        )
    if (rows.groupby("person").label.nunique() > 1).any():
        notes.append("People who change groups count in each while they are in it.")
    if spec.survey:
        rows["weight"] = evidence.column(spec.survey.weight_column)
        notes.append(
            "The curves are weighted, and so have no bands and no log-rank test. The counts are of rows."
        )
    elif spec.group and not has_people:
        notes.append(f"The bands and the test take no account of the clusters of {spec.group}.")
    if missing := int(rows.label.isna().sum()):
        notes.append(f"The curves leave out the {counted(missing, 'row')} with no value of {by}.")
    if "weights" in roles:
        notes.append("The rows are not weighted.")
    ticks = _ticks(rows.observed.max())
    groups = {str(label): KaplanMeier(part) for label, part in rows.groupby("label", observed=True)}
    return FollowUp(
        event=roles["event"],
        by=by,
        ticks=ticks.tolist(),
        curves=[_curve(label, estimate, ticks) for label, estimate in groups.items()],
        log_rank=None if spec.survey else log_rank(list(groups.values())),
        notes=notes,
    )
