"""Which columns a dataset's models use. `kinds` maps each column of the table to its type."""

from collections.abc import Iterable, Mapping
from typing import Any

from heldout.config.dataset import Dataset
from heldout.config.model import Model
from heldout.config.source import SOURCE_FILE
from heldout.errors import HeldoutError, require_known
from heldout.language.expressions import parse_expression
from heldout.language.formulas import Term, factor_columns
from heldout.language.functions import argument

Kinds = Mapping[str, str]


def require_columns(names: Iterable[str], available: Iterable[str]) -> None:
    known = dict.fromkeys(available)
    for name in names:
        require_known("column", name, known)


def _prediction_columns(spec: Dataset) -> list[str]:
    return [model.prediction for model in spec.models.values() if model.prediction]


def model_terms(spec: Dataset, model: Model, kinds: Kinds) -> list[Term]:
    if model.prediction:
        require_columns([model.prediction], kinds)
        return []
    require_columns([*model.parsed.named_columns, *model.roles.values()], kinds)
    return model.parsed.terms(dot_columns(spec, model, kinds))


def dot_columns(spec: Dataset, model: Model, kinds: Kinds) -> list[str]:
    """The dot leaves out text, and every column that has another job in this model."""
    taken = {*spec.response.columns, *model.roles.values(), *_prediction_columns(spec)}
    dividing = [spec.split.column, spec.group, spec.frequency, spec.row_keys.get("cross_validation.group")]
    taken.update(filter(None, dividing), spec.derived.keys() - spec.derive)
    taken.update(name for node in model.parsed.beside_response for name in node.columns)
    # As in R, the dot takes in what is only written inside offset().
    taken -= {name for node in model.parsed.offsets for name in node.columns} - set(spec.response.columns)
    taken.update(model.parsed.random.group_columns if model.parsed.random else ())
    taken.update(names[0] for names in model.parsed.absorbed if len(names) == 1)
    taken.update(model.parsed.instrumented.own_columns if model.parsed.instrumented else ())
    if spec.survey:
        taken.update(spec.survey.named_columns, spec.survey.design_columns)
    if spec.source.may_stack:
        taken.add(SOURCE_FILE)
    return [name for name, kind in kinds.items() if name not in taken and kind != "text"]


def predictor_columns(spec: Dataset, model: Model, kinds: Kinds) -> list[str]:
    names: dict[str, None] = {}
    for term in model_terms(spec, model, kinds):
        for factor in term:
            found = [
                name
                for name in factor_columns(factor, kinds)
                if factor.columns or name not in spec.response.columns
            ]
            if not found:
                raise HeldoutError(f"{factor.written} matches no column.")
            names.update(dict.fromkeys(found))
    return list(names)


def needed_columns(spec: Dataset, model: Model, kinds: Kinds) -> list[str]:
    """The columns in which a missing value drops the row. A column of predictions may have some."""
    roles = [column for key, column in model.roles.items() if key != "prediction"]
    others = model.parsed.columns_beside_terms if model.formula else []
    others += spec.survey.design_columns if spec.survey else []
    return list(
        dict.fromkeys([*spec.response.columns, *predictor_columns(spec, model, kinds), *roles, *others])
    )


def text_columns(spec: Dataset) -> list[str]:
    formulas = [model.parsed for model in spec.all_models.values() if model.formula]
    calls = [node for formula in formulas for node in formula.right.walk() if node.calls("words", "tfidf")]
    return sorted({argument(call).value for call in calls})


def named_columns(spec: Dataset) -> set[str]:
    """Every column that the dataset file writes out."""
    names = {*spec.columns, *spec.pairs, *filter(None, [spec.split.column]), *spec.row_keys.values()}
    asked = [name for question in spec.questions.values() for name in (*question.columns, question.by)]
    names.update(filter(None, [spec.describe_by, *asked]), spec.tables.description.rows)
    names.update(spec.survey.named_columns if spec.survey else ())
    names.update(key for join in spec.join for key in join.keys)
    for text in (*spec.derive.values(), *(exclusion.where for exclusion in spec.exclude)):
        names.update(parse_expression(text).columns)
    for model in spec.all_models.values():
        names.update(model.roles.values(), model.parsed.named_columns if model.formula else ())
    return names


def usage_signature(spec: Dataset) -> dict[str, Any]:
    """All that the clean table takes from the models, known without reading any data."""
    models = [model for model in spec.all_models.values() if model.formula]
    columns = set(spec.response.columns)
    for_new_tables: set[str] = set()
    prefixes: set[str] = set()
    dots: set[tuple[str, ...]] = set()
    for model in models:
        nodes = [node for term in model.parsed.terms() for factor in term for node in factor.walk()]
        predictors = [node.value for node in nodes if node.kind == "column"]
        predictors += model.parsed.columns_beside_terms
        columns.update(predictors, model.roles.values())
        for_new_tables.update(predictors, filter(None, [model.exposure, model.trials, model.offset]))
        prefixes.update(argument(node, "prefix").value for node in nodes if node.calls("starts_with"))
        if model.parsed.has_dot:
            # The dot's reach depends on what is subtracted from it, which a trial expansion shows.
            named = model.parsed.right.columns
            kept = {factor.value for term in model.parsed.terms(named) for factor in term}
            dots.add(tuple(sorted({*named, *model.roles.values()} - kept)))
    return {
        "response": spec.response.name,
        "has_classes": spec.has_classes,
        "follow_up": sorted({(role.key, role.column) for model in models for role in model.follow_up_roles}),
        "columns": sorted(columns),
        # A new table is not given the columns that only name clusters.
        "for_new_tables": sorted(for_new_tables) if any(one.path for one in spec.predict.values()) else [],
        "prefixes": sorted(prefixes),
        "dots": sorted(dots),
        "weights": sorted({model.weights for model in models if model.weights}),
        # What is imputed, and from what, depends on the part that each column has in every model.
        "imputed_for": [(model.formula, model.zero, model.roles) for model in models] if spec.impute else [],
        "text": text_columns(spec),
        "predictions": sorted(set(_prediction_columns(spec))),
    }
