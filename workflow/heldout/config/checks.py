"""What can be checked about a dataset file across its sections, before any data is read."""

from heldout.config.combinations import FAMILY_KEYS
from heldout.config.dataset import BASELINE, Dataset, is_pattern
from heldout.config.model import Model
from heldout.config.questions import Question
from heldout.errors import HeldoutError, located, require_known
from heldout.language.expressions import parse_expression


def check_dataset(dataset: Dataset, file: str) -> None:
    expressions = [(f'derive "{name}"', expression) for name, expression in dataset.derive.items()]
    expressions += [("exclude", exclusion.where) for exclusion in dataset.exclude]
    expressions += [("assume", assumption.that) for assumption in dataset.assume]
    for key, expression in expressions:
        with located(f"{file}, {key}"):
            parse_expression(expression)
    for name, model in dataset.models.items():
        with located(f'{file}, model "{name}"'):
            for member in model.members(name).values():
                if member.formula:
                    member.require_combinable(*dataset.sample_keys)
            if model.errors.kind == "survey" and not dataset.survey:
                raise HeldoutError("errors: kind: survey needs the key survey at the top of the file.")
    with located(f"{file}, models"):
        _check_names(dataset)
    for name, model in dataset.models.items():
        with located(f'{file}, model "{name}"'):
            if model.errors.kind == "cluster" and not (model.errors.columns or dataset.group):
                raise HeldoutError(
                    "errors: kind: cluster needs column, or else group at the top of the file."
                )
            for member in model.members(name).values() if model.formula else ():
                if member.parsed.response != dataset.response:
                    raise HeldoutError(
                        "all models of a dataset share one response, but this one has "
                        f'"{member.parsed.response.name}" '
                        f'and the first "{dataset.response.name}". Make a second dataset, with extends; '
                        "to model a logarithm and keep the scores comparable, use family: lognormal."
                    )
                if member.predicts_classes != dataset.has_classes:
                    raise HeldoutError(
                        "models of classes and models of numbers cannot share a dataset, since their scores "
                        "cannot be compared. Make a second dataset, with extends."
                    )
    with located(file):
        _check_follow_up(dataset)
    _check_row_keys(dataset, file)
    for key, column in dataset.columns.items():
        if is_pattern(key) and column.model_fields_set != {"unit"}:
            raise HeldoutError(
                f"{file}, columns > {key}: a name that starts with * takes a unit, and nothing else."
            )
    if dataset.costs and not dataset.has_classes:
        raise HeldoutError(f"{file}, costs: a cost table needs a response of classes.")
    if len(set(dataset.rename.values())) < len(dataset.rename):
        raise HeldoutError(f"{file}, rename: two columns are given the same name.")
    for name, question in dataset.questions.items():
        with located(f'{file}, question "{name}"'):
            _check_question(dataset, question)
    for claim in dataset.claims:
        with located(f'{file}, claim "{claim.what}"'):
            if claim.of.question:
                require_known("question", claim.of.question, dataset.questions)
            if claim.of.model:
                require_known("model", claim.of.model, dataset.all_models)


def _check_question(dataset: Dataset, question: Question) -> None:
    names = dataset.models_asked(question)
    if len(names) > 1 and not question.test:
        raise HeldoutError(f"say which model to ask, with model. The choices are: {', '.join(names)}.")
    for name in names:
        require_known("model", name, dataset.all_models)
        if not (model := dataset.all_models[name]).formula:
            raise HeldoutError(f'"{name}" is a column of predictions, which has no effects to ask about.')
        if question.scale == "ratio" and dataset.response.calls("log", "log1p", "log2", "log10"):
            raise HeldoutError(
                "a ratio of mean logarithms means nothing. For a ratio of the response itself, leave the "
                "logarithm out and use family: lognormal."
            )
        if question.scale == "odds_ratio" and "logit" not in FAMILY_KEYS[model.family].links:
            raise HeldoutError(f"a model of the {model.family} family has no odds. Use as: ratio.")
        if not question.test:
            _check_scale(dataset, model, question)


def _check_scale(dataset: Dataset, model: Model, question: Question) -> None:
    scale = dataset.scale_of(question)
    if not dataset.has_follow_up:
        if question.at or scale == "hazard_ratio":
            raise HeldoutError(
                "at and hazard_ratio are for a time to an event, which is written with Surv()."
            )
        if model.parsed.strata and scale != "odds_ratio":
            raise HeldoutError(
                "a conditional logit estimates only odds ratios. Use compare, with as: odds_ratio."
            )
    elif scale in ("hazard_ratio", "time_ratio") and scale not in FAMILY_KEYS[model.family].ratios:
        other = "as: hazard_ratio" if scale == "time_ratio" else "as: ratio, which is a ratio of times"
        raise HeldoutError(
            f"a {model.family} model has no constant {scale.replace('_', ' ')}. Use {other}, or give a time "
            "as at, to compare the probabilities of no event by then."
        )


def _check_follow_up(dataset: Dataset) -> None:
    first = dataset.first_model.parsed
    for name, model in dataset.own_models.items():
        if dataset.has_follow_up and not model.formula:
            raise HeldoutError(f'model "{name}": a time to an event takes no column of predictions.')
        parsed = model.parsed if model.formula else first
        if (parsed.event, parsed.start) != (first.event, first.start):
            raise HeldoutError(
                f'all models of a dataset share one response, but "{name}" has {parsed.left} and the first '
                f"{first.left}. Make a second dataset, with extends."
            )
        if not dataset.has_follow_up and parsed.strata != first.strata:
            raise HeldoutError(
                "a conditional logit predicts within its strata, so every model of its dataset needs the "
                "same strata(). Make a second dataset for the others, with extends."
            )
    if dataset.horizon and not dataset.has_follow_up:
        raise HeldoutError("horizon is for a time to an event, which is written with Surv().")


def _check_row_keys(dataset: Dataset, file: str) -> None:
    for key, column in dataset.row_keys.items():
        if column in dataset.response.columns:
            raise HeldoutError(f'{file}, {key}: "{column}" is the response. Name another column.')
    if dataset.frequency and any(model.weights == dataset.frequency for model in dataset.models.values()):
        raise HeldoutError(
            f'{file}, frequency: "{dataset.frequency}" is also a model\'s weights, so each row would count '
            "twice over. Remove weights."
        )
    for key in dataset.sample_keys:
        if dataset.source.simulate:
            raise HeldoutError(f"{file}, {key}: simulated rows are a complete random sample. Remove {key}.")
    if dataset.frequency and dataset.survey:
        raise HeldoutError(
            f"{file}, survey: with a frequency, the sampled rows are not known one by one. Remove frequency, "
            "and give the table a row for each."
        )
    if dataset.frequency and dataset.source.simulate:
        raise HeldoutError(f"{file}, frequency: simulated rows are drawn one by one, and take no frequency.")


def _check_names(dataset: Dataset) -> None:
    if not any(model.formula for model in dataset.models.values()):
        raise HeldoutError("at least one model needs a formula, which names the response.")
    # Names become folders, and some file systems ignore case.
    taken = {BASELINE}
    for name, model in dataset.models.items():
        for member in dict.fromkeys([name, *model.members(name)]):
            if member.casefold() in taken:
                whose = "the model that is added to every dataset" if member == BASELINE else "another model"
                raise HeldoutError(f'"{member}" is the name of {whose}. Choose another.')
            taken.add(member.casefold())
