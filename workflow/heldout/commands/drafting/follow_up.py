"""The left side of a formula, which for a duration with a status is Surv()."""

import pandas as pd

from heldout.audit.censoring import event_of, surv_of
from heldout.commands.drafting.draft import Draft
from heldout.commands.drafting.rows import RowStructure
from heldout.config.combinations import families_that_take
from heldout.errors import HeldoutError
from heldout.language.english import listed
from heldout.language.syntax import quote
from heldout.language.values import as_labels


def left_side(draft: Draft, frame: pd.DataFrame, response: str, structure: RowStructure, family: str) -> str:
    if structure.failures:
        return f"cbind({quote(response)}, {quote(structure.failures)})"
    if (status := structure.status) is None:
        return quote(response)
    seen = f'"{response}" looks like a duration and "{status}" like its status'
    if family not in families_that_take("Surv"):
        draft.reasons["models"].append(
            f"{seen}, so it is probably censored, which the {family} family ignores. Without --family, a Cox "
            "model is drafted."
        )
        return quote(response)
    labels = as_labels(frame[status])
    if labels.nunique() > 2:
        raise HeldoutError(
            f"{seen}, which has three values ({listed(labels.cat.categories)}). Several kinds of event are "
            "competing risks, which heldout does not model. For a cause-specific model, merge the other "
            f"kinds with the censored ones: --columns '{{{status}: {{levels: {{…: event, …: censored, …: "
            "censored}}}'."
        )
    event = event_of(frame[status], frame[response])
    draft.reasons["models"].append(
        f'{seen}. The value "{event}" is taken for the event ({(labels == event).sum():,} rows), and the '
        "other for a censored time. Check that: the wrong way round, every result is wrong."
    )
    return surv_of(frame[response], frame[status], structure.start)
