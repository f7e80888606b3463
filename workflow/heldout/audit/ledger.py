"""The row ledger as the audit gives it."""

from heldout.audit.data_checks import users_of
from heldout.audit.evidence import Evidence
from heldout.store.clean import LedgerLine, Rows


def _with_models(line: LedgerLine, evidence: Evidence) -> LedgerLine:
    if line.column is None:
        return line
    users = users_of(evidence, line.column)
    reason = line.reason
    if len(users) == 1:
        reason += f", which model {users[0]} needs"
    elif len(users) < len(evidence.own_models):
        reason += f", which models {', '.join(users)} need"
    return line.changed(models=users, reason=reason)


def ledger(evidence: Evidence) -> Rows:
    """A line about a column names the models that need it."""
    rows = evidence.record.rows
    return rows.changed(dropped=[_with_models(line, evidence) for line in rows.dropped])
