"""The fixed names of the files that each job writes, for the rules, the journal and planning."""

from dataclasses import dataclass

FIGURE_SUFFIXES = (".png", ".svg")
TABLE_SUFFIXES = (".tex", ".md", ".docx")


@dataclass(frozen=True)
class Outputs:
    """A fit's names count from its model's folder, and the others' from their dataset's results."""

    always: tuple[str, ...]
    """These are its rule's outputs. The last is its record, unless that is in data/clean/."""
    sometimes: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """Those in which it also writes files whose names vary."""

    @property
    def files(self) -> tuple[str, ...]:
        return (*self.always, *self.sometimes)


def _in_formats(folder: str, names: tuple[str, ...], suffixes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{folder}/{name}{suffix}" for name in names for suffix in suffixes)


FIT = Outputs(
    always=("coefficients.csv", "terms.csv", "effects.csv", "predictions.parquet", "summary.json"),
    sometimes=(
        *("final_coefficients.csv", "final_terms.csv", "cv_predictions.parquet", "surface.csv", "path.csv"),
        *("covariance.csv", "final_covariance.csv", "covariance.parquet", "final_covariance.parquet"),
        *("model.npz", "final_model.npz", "refit.py"),
    ),
    folders=("new",),
)
BY_STAGE = {
    "prepare": Outputs(always=("rows.csv",)),
    "assess": Outputs(
        always=(
            *("scores.csv", "comparisons.csv", "answers.csv", "backtest.csv"),
            *("description.csv", "description_by.csv", "overview.json", "sample.parquet", "audit.json"),
        ),
        folders=("predictions",),
    ),
    "truth": Outputs(always=("truth.json",)),
    "report": Outputs(
        always=(
            "report.html",
            *_in_formats("figures", ("pairs", "scores"), FIGURE_SUFFIXES),
            *_in_formats("tables", ("models", "description", "methods"), TABLE_SUFFIXES),
            "manifest.json",
        ),
        sometimes=_in_formats("tables", ("answers", "description_by", "anova", "follow_up"), TABLE_SUFFIXES),
        folders=("figures", "tables"),
    ),
}
DATASET_FILES = tuple(file for outputs in BY_STAGE.values() for file in outputs.files)
