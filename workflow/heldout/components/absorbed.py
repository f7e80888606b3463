"""Absorbed effects."""

from collections.abc import Callable, Iterator

from heldout.components.base import Columns, Component, Traits, Wording
from heldout.display.formats import number
from heldout.language.english import counted, listed
from heldout.store.summary import AbsorbedSummary


class Absorbed(Component):
    def applies(self) -> bool:
        return bool(self.summary.absorbed)

    @property
    def _quoted(self) -> AbsorbedSummary:
        absorbed = self.summary.quoted_fit.absorbed
        assert absorbed
        return absorbed

    @property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys(":".join(self._quoted.levels).split(":")))

    def _left_out(self) -> Iterator[str]:
        if count := self._quoted.singletons:
            yield f"{counted(count, 'singleton')} (a row that is alone in its level)"
        if count := self._quoted.rows_of_zeros:
            yield f"{counted(count, 'row')} of levels whose counts are all 0"

    def amend_traits(self, traits: Traits) -> None:
        assert self.summary.absorbed
        traits.absorbed_columns = self._columns
        traits.absorbed_terms = self.summary.absorbed.predictors

    def _levels(self, label: Callable[[str], str]) -> dict[str, str]:
        """Returns the number of levels of each effect, in words, by the effect's label."""
        levels = self._quoted.levels
        return {" × ".join(map(label, name.split(":"))): counted(levels[name], "level") for name in levels}

    def _effects(self, label: Callable[[str], str]) -> str:
        effects = listed(f"the {levels} of {name}" for name, levels in self._levels(label).items())
        return f"fixed effects for {effects}"

    def amend_wording(self, wording: Wording) -> None:
        wording.held_alike += self._columns
        wording.crude_model += " without the fixed effects"
        wording.methods_settings.append(self._effects(wording.label))
        for name, levels in self._levels(wording.label).items():
            wording.paper_rows[f"Fixed effects, {name}"] = levels
        if left_out := listed(self._left_out()):
            wording.rows_left_out = f"We left out of “{wording.model}” {left_out}."
            wording.paper_notes.append(wording.rows_left_out)
        if self._quoted.within_r2 is not None:
            wording.paper_rows["Within R²"] = number(self._quoted.within_r2)

    def sentences(self, columns: Columns) -> list[str]:
        text = f"The model absorbs {self._effects(columns.label)}, so it uses only the variation within them."
        if (share := self._quoted.within_r2) is not None:
            response = columns.label(columns.response)
            text += f" The predictors explain {share:.1%} of that variation in {response} (the within R²)."
        if left_out := listed(self._left_out()):
            text += f" It leaves out {left_out}, since such rows say nothing about the coefficients."
        return [text]
