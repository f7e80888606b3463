"""The columns that a variant keeps though it replaces `derive` or `columns`.

With them a dataset can gain a column, and models of it, without breaking the variants written before.
"""

from heldout.config.dataset import Dataset
from heldout.config.usage import named_columns
from heldout.errors import HeldoutError
from heldout.language.expressions import parse_expression


def check_always_inherited(spec: Dataset, file: str) -> None:
    for key in ("derive", "columns"):
        for name in getattr(spec.always_inherited, key):
            if name not in getattr(spec, key):
                raise HeldoutError(f'{file}, always_inherited: there is no "{name}" under {key}.')


def with_inherited_columns(spec: Dataset, parent: Dataset) -> Dataset:
    """Only those that the variant has a use for, so that a dot in its formulas takes in no others."""
    needed = named_columns(spec)
    own = set(spec.derive) | (set(spec.rename.values()) - set(parent.rename.values()))
    derive: dict[str, str] = {}
    for name, expression in reversed(parent.derive.items()):
        if name in parent.always_inherited.derive and name in needed - own:
            derive = {name: expression} | derive
            needed.update(parse_expression(expression).columns)
    derive |= spec.derive
    columns = {
        name: column
        for name, column in parent.columns.items()
        if name in parent.always_inherited.columns
        and name not in spec.columns
        and derive.get(name, "") == parent.derive.get(name)
    }
    return Dataset.model_validate(
        {key: getattr(spec, key) for key in spec.model_fields_set}
        | {"derive": derive, "columns": spec.columns | columns}
    )
