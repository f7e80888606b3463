"""Ridge, lasso and elastic net fits."""

from heldout.components.base import Columns, Component, Curves, Traits, Wording
from heldout.display.formats import number
from heldout.store.results import ModelFiles
from heldout.store.summary import Penalty

MOST_NAMED = 8


def _described(name: str, penalty: Penalty) -> str:
    chosen = ", chosen by cross-validation within the training rows" if penalty.cross_validation else ""
    return f"{name} penalty λ = {number(penalty.strength)}{chosen}"


class Penalised(Component):
    def applies(self) -> bool:
        return self.summary.is_penalised

    def amend_traits(self, traits: Traits) -> None:
        traits.has_standard_errors = False
        traits.has_classical_errors = False

    def amend_wording(self, wording: Wording) -> None:
        penalties = {"lasso": self.summary.lasso, "ridge": self.summary.ridge}
        text = " and ".join(_described(name, penalty) for name, penalty in penalties.items() if penalty)
        is_standardised = any(penalty.standardize for penalty in penalties.values() if penalty)
        columns = "standardised" if is_standardised else "unscaled"
        wording.errors = "none (penalised)"
        wording.estimation = f"{text[0].upper()}{text[1:]}, on {columns} columns."
        wording.settings.append(text)
        wording.fitted_by = f"penalised {wording.fitted_by}"
        wording.methods_settings.append(f"a {text}, on {columns} predictors")
        wording.methods_errors = "no standard errors or intervals are given, because of the penalty"

    def sentences(self, columns: Columns) -> list[str]:
        return ["The penalty shrinks the estimates towards no association, so they have no intervals."]


class Lasso(Component):
    def applies(self) -> bool:
        return bool(self.summary.lasso)

    def amend_wording(self, wording: Wording) -> None:
        wording.selected_by = "lasso"
        wording.paper_notes.append(f"Of {wording.model}, only the columns that the lasso kept are listed.")

    def curves(self, model: ModelFiles) -> list[Curves]:
        if not model.wrote("path.csv") or (path := model.table("path")).empty:
            return []
        sizes = path.assign(size=path.estimate * path.column_sd).pivot_table("size", "strength", "term")
        largest_first = sizes.iloc[0].abs().sort_values(ascending=False, kind="stable").index
        named = min(MOST_NAMED, len(largest_first))
        caption = (
            "Each line is a column that the lasso lets in as its penalty weakens, down to this model's at "
            f"the right edge. The {named} largest are named."
        )
        x_label = "Strength λ, weakening to the right"
        y_label = "Coefficient × its column's\nstandard deviation"
        return [
            Curves(
                "path", sizes[largest_first], x_label, y_label, "Column", caption, named, is_log_reversed=True
            )
        ]
