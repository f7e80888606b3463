"""A model's summary, from its dataset file and its fit."""

from heldout.config.model import CLUSTER_ROLES, Model
from heldout.design.learning import coded_otherwise_in_r
from heldout.families import Family
from heldout.fitted.model import FittedModel
from heldout.fitted.status import WITHOUT_COLUMN, Status
from heldout.inference.coefficients import RATIOS, aliased_with, reference_levels, terms_with
from heldout.store.summary import ErrorsRecord, Meaning, Summary, TermShape


def described(model: Model, response: str, rows: int, total: int) -> Summary:
    """Returns what is known of a model whether or not it was fitted."""
    first, second = map(model.roles.get, CLUSTER_ROLES)
    return Summary(
        family=model.family if model.formula else None,
        formula=model.formula,
        response=response,
        roles=model.roles,
        combined_keys=model.combined_keys,
        errors=ErrorsRecord(
            kind=model.errors.kind, column=first, second_column=second, lags=model.errors.lags
        ),
        sweep={key: values[0] for key, values in model.sweep.items()},
        quantile=model.quantile,
        zero=model.zero,
        ties=model.ties,
        n=rows,
        n_total=total,
    )


def _meaning(family: Family, model: Model) -> Meaning:
    return Meaning(
        effect=family.link.effect,
        ratio_name=family.ratio_name if family.link.effect in RATIOS else None,
        is_ordered=family.shares_slopes,
        is_per_class=family.is_multinomial,
        loss=family.loss_name if family.link == family.natural_link else None,
        own_errors=family.own_errors,
        wider_family=None if model.parsed.absorbed else family.wider_family,
        has_likelihood=family.has_likelihood,
        has_case_weights=not family.weights_are_precisions,
        has_mass_at_zero=family.reaches_its_bounds,
        odds_of=family.odds_of,
        regression=family.regression if family.link == family.natural_link else None,
    )


def summarise(fit: FittedModel, model: Model, shapes: list[TermShape], total: int) -> Summary:
    family = fit.family
    encoding = fit.encoding
    of_fit = {
        **dict(fit.summary),
        "combined_keys": [*model.combined_keys, *["impute"] * bool(fit.summary.imputation)],
        "link": family.link.name,
        "centre": family.centre,
        "horizon": family.horizon,
        "limits": family.limits or None,
        "meaning": _meaning(family, model),
        "family_parameters": family.reported_parameters,
        "discrete": family.is_discrete,
        "classes": list(family.classes),
        "event": family.classes[1] if len(family.classes) == 2 else None,
        "columns": encoding.width,
        "predictors": encoding.predictors,
        "categories": [factor.inner.value for factor in encoding.categorical_columns],
        "terms": shapes,
        "coded_otherwise_in_r": coded_otherwise_in_r(encoding),
        "references": reference_levels(fit),
        "aliased": terms_with(fit, *WITHOUT_COLUMN),
        "aliased_with": aliased_with(fit),
        "separated": terms_with(fit, Status.SEPARATED),
        "dispersion_ml": family.dispersion if family.has_dispersion else None,
    }
    return described(model, fit.response.node.name, fit.summary.n, total).changed(**of_fit)
