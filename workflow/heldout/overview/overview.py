"""overview.json and sample.parquet: what the pages show of the data, so that they need only result files."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from heldout.audit.evidence import Evidence
from heldout.audit.leakage import word_counts_by_class
from heldout.design.factors import Bound
from heldout.design.wide import principal_axes
from heldout.errors import HeldoutError
from heldout.language.values import Floats, kind_of
from heldout.overview.changes import changes
from heldout.overview.description import FOLLOW_UP, describing_column
from heldout.overview.follow_up import follow_up
from heldout.overview.layouts import checked_layouts
from heldout.overview.stand_ins import irreducible_loss
from heldout.overview.timeline import timeline
from heldout.store.overview import (
    ColumnAbout,
    Folds,
    Images,
    Mistake,
    Mistakes,
    ModelAbout,
    Overview,
    Pairs,
    Periods,
    QuestionAbout,
    SplitAbout,
    TellingWord,
)
from heldout.store.results import ModelFiles
from heldout.store.tables import Table

MOST_ROWS, MOST_WIDE_ROWS = 30_000, 5000
PAIRED_PREDICTORS, COMPONENTS = 3, 3
MOST_MISTAKES = 18
ROUND_EXPOSURES = (1, 100, 1000, 10_000, 100_000, 10**6, 10**9)
IMAGES_A_CLASS, WORDS_A_CLASS, MOST_CLASSES_SHOWN = 12, 15, 12


def _components(evidence: Evidence, rows: Table) -> Floats | None:
    """Returns the leading principal components of a block or of the commonest words, for figures only."""
    if evidence.block_columns:
        values = rows.frame[evidence.block_columns].astype(float).fillna(0).to_numpy()
    elif rows.words:
        counts = next(iter(rows.words.values())).counts > 0
        common = np.argsort(-counts.sum(axis=0), kind="stable")[:500]
        values = counts[:, common].toarray().astype(float)
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1)
    else:
        return None
    training = values[~rows.is_test]
    wanted = min(COMPONENTS, *training.shape)
    mean, axes = principal_axes(
        Bound(lambda block: training[block].T), len(training), values.shape[1], wanted
    )
    return np.asarray((values - mean) @ axes.T)


def _paired_columns(evidence: Evidence) -> list[str]:
    """Returns the predictors that are most correlated with the response, numbers first."""
    response = evidence.response(evidence.training)
    target = (response.cat.codes if evidence.spec.has_classes else response).to_numpy(float)

    def interest(name: str) -> float:
        column = evidence.training.frame[name]
        if kind_of(column) != "number":
            return -2.0
        values = column.to_numpy(float)
        if (distinct := len(np.unique(values[~np.isnan(values)]))) < 2:
            return -2.0
        is_known = ~np.isnan(values + target)
        correlation = np.corrcoef(values[is_known], target[is_known])[0, 1] if is_known.sum() > 1 else 0.0
        return float(np.nan_to_num(abs(correlation)) - (distinct < 3))

    with np.errstate(all="ignore"):
        return sorted(evidence.predictors, key=interest, reverse=True)[:PAIRED_PREDICTORS]


def display_sample(evidence: Evidence) -> tuple[Table, Pairs]:
    """Returns the rows and columns that figures of the data show, and which of them are paired."""
    spec = evidence.spec
    name = spec.response.name
    is_wide = not spec.pairs and bool(evidence.block_columns or evidence.table.words)
    rows = evidence.table.sampled(MOST_WIDE_ROWS if is_wide else MOST_ROWS)
    for column in spec.pairs:
        if evidence.record.columns[column] == "text":
            raise HeldoutError(f'pairs: "{column}" is text, which cannot be plotted.')
    paired = list(spec.pairs) or _paired_columns(evidence)
    of_models = map(evidence.narrow_predictors, evidence.fitted)
    few = [column for predictors in of_models if len(predictors) <= 2 for column in predictors]
    frame = rows.frame[list(dict.fromkeys([*paired, *few]))].assign(**{name: evidence.response(rows)})
    components = _components(evidence, rows) if is_wide else None
    named = dict.fromkeys(column for question in spec.questions.values() for column in question.columns)
    asked = [column for column in named if column in evidence.predictors]
    frame = frame.assign(**{column: rows.frame[column] for column in asked})
    if components is not None:
        paired = [f"component {index + 1}" for index in range(components.shape[1])]
        frame = frame.assign(**dict(zip(paired, components.T, strict=True)))
    absent = [column for column in asked if column not in paired]
    if spec.pairs:
        paired += absent[:PAIRED_PREDICTORS]
    else:
        paired = sorted([*absent, *paired], key=lambda column: column not in asked)[:PAIRED_PREDICTORS]
    if not spec.pairs and not (paired and (spec.has_classes or spec.has_follow_up)):
        paired.append(name)
    about = Pairs(
        columns=paired,
        components_of=None if components is None else "columns" if evidence.block_columns else "words",
        rows=len(rows),
        sampled=len(rows) < len(evidence.table),
        stored=list(frame.columns),
    )
    return replace(rows, frame=frame, line=None, words={}), about


def _as_text(pixels: Iterable[float]) -> str:
    return " ".join(f"{value:g}" for value in pixels)


def _images(evidence: Evidence) -> Images | None:
    image = evidence.spec.image
    if image is None:
        return None
    names = [name for name in evidence.table.frame.columns if name.startswith(image.prefix)]
    if not names or len(names) % image.width:
        raise HeldoutError(
            f'image: the models use {len(names):,} columns that start with "{image.prefix}", which is not a '
            f"multiple of {image.width}."
        )
    rows = evidence.training.sampled(MOST_WIDE_ROWS)
    labels = evidence.response(rows) if evidence.spec.has_classes else pd.Series("", rows.frame.index)
    groups = list(rows.frame[names].groupby(labels, observed=True))[:MOST_CLASSES_SHOWN]
    examples = {
        str(label): list(map(_as_text, part.head(IMAGES_A_CLASS).to_numpy())) for label, part in groups
    }
    return Images(columns=names, width=image.width, examples=examples)


def _shown_model(evidence: Evidence) -> ModelFiles | None:
    """Returns the best model on held-out rows or, where that is a baseline, the first of the user's."""
    usable = [model for model in evidence.own_models if model.summary.converged]
    best = evidence.scored.best.model if evidence.scored.best else None
    return next((model for model in usable if model.name == best), next(iter(usable), None))


def _worst_mistakes(evidence: Evidence, images: Images | None) -> Mistakes | None:
    """Returns the held-out images whose true class got the least probability."""
    model, split = _shown_model(evidence), evidence.scored.held_out
    if not (images and split and model and model.is_fitted and model.summary.classes):
        return None
    rows = model.predictions(split, ["observed", "predicted", "log_likelihood"]).dropna()
    wrong = rows[rows.observed.astype("str") != rows.predicted.astype("str")].drop_duplicates("row")
    worst = []
    for row in wrong.nsmallest(MOST_MISTAKES, "log_likelihood").itertuples():
        pixels = _as_text(evidence.table.frame.iloc[np.argmax(evidence.table.row == row.row)][images.columns])
        worst.append(Mistake(row=row.row, observed=row.observed, predicted=row.predicted, pixels=pixels))
    return Mistakes(model=model.name, worst=worst) if worst else None


def _telling_words(evidence: Evidence) -> list[TellingWord]:
    """Returns words of letters, ranked by how much more widespread they are in one class than in the rest."""
    if not evidence.spec.has_classes or not evidence.training.words:
        return []
    response = evidence.response(evidence.training)
    counts = word_counts_by_class(next(iter(evidence.training.words.values())), response)
    counts = counts[counts.index.str.isalpha()]
    found = []
    for label in counts.columns[:MOST_CLASSES_SHOWN]:
        size = int((response == label).sum())
        own, rest = counts[label], counts.sum(axis=1) - counts[label]
        share, other_share = (own + 1) / (size + 2), (rest + 1) / (len(response) - size + 2)
        for word in (share * np.log(share / other_share)).nlargest(WORDS_A_CLASS).index:
            found.append(
                TellingWord(
                    word=word,
                    label=label,
                    rows_of_class=int(own[word]),
                    other_rows=int(rest[word]),
                    class_size=size,
                    other_size=len(response) - size,
                )
            )
    return found


def _periods(evidence: Evidence) -> Periods | None:
    if not evidence.clock:
        return None
    times, is_test = evidence.table.frame[evidence.clock], evidence.table.is_test
    parts = {split: times[rows].dropna() for split, rows in (("train", ~is_test), ("test", is_test))}
    ends = {
        split: [str(end).removesuffix(" 00:00:00").removesuffix(".0") for end in (part.min(), part.max())]
        for split, part in parts.items()
        if len(part)
    }
    return Periods(column=evidence.clock, train=ends.get("train"), test=ends.get("test"))


def _rate_per(evidence: Evidence, exposure: str) -> int:
    """Returns the least round amount of exposure in which the training rows average 1 or more."""
    rate = evidence.response(evidence.training).sum() / evidence.training.frame[exposure].sum()
    return next((amount for amount in ROUND_EXPOSURES if rate * amount >= 1), ROUND_EXPOSURES[-1])


def _columns(evidence: Evidence, names: list[str]) -> dict[str, ColumnAbout]:
    summaries = [model.summary for model in evidence.fitted]
    shapes = [shape for summary in summaries for shape in summary.terms]
    counted = {
        name for shape in shapes if shape.kind in ("category", "interaction") for name in shape.columns
    }
    exposures = {summary.roles.get("exposure") for summary in summaries}
    return {
        name: ColumnAbout(
            label=evidence.spec.column(name).label or evidence.record.labels.get(name, ""),
            unit=evidence.spec.column(name).unit,
            type=evidence.record.columns[name],
            distinct=evidence.training.frame[name].nunique() if name in counted else None,
            rate_per=_rate_per(evidence, name) if name in exposures else 1,
        )
        for name in dict.fromkeys(names)
    }


def overview(evidence: Evidence, pairs: Pairs) -> Overview:
    spec = evidence.spec
    scored = evidence.scored
    roles = [name for model in spec.own_models.values() for name in model.roles.values()]
    strata = [question.by for question in spec.questions.values()]
    asked = filter(None, [spec.describe_by, spec.split.column, evidence.clock, *strata])
    shown = [*spec.response.columns, *evidence.predictors, *spec.pairs, *roles, *asked]
    shown += [*spec.row_keys.values(), *spec.tables.description.rows]
    images = _images(evidence)
    return Overview(
        title=spec.title,
        description=spec.description,
        credit=spec.source.credit,
        terms=spec.source.terms,
        response=spec.response.name,
        has_classes=spec.has_classes,
        has_process=spec.source.simulate is not None,
        columns=_columns(evidence, shown)
        | ({FOLLOW_UP: ColumnAbout(unit=spec.column(spec.response.name).unit)} if spec.has_follow_up else {}),
        split=SplitAbout(**dict(spec.split)),
        cross_validation=Folds(**dict(spec.cross_validation), by=spec.validated_by[0])
        if spec.cross_validation
        else None,
        periods=_periods(evidence),
        models=[
            ModelAbout(
                name=name,
                group=group,
                description=model.description,
                baseline=None if name in spec.baselines else spec.baseline_of(model),
            )
            for group, members in spec.fit_groups.items()
            for name, model in members.items()
        ],
        held_out=scored.held_out,
        best=scored.best.model if scored.best else None,
        best_by=scored.best.metric if scored.best else None,
        unjudged=scored.unjudged,
        questions=[
            QuestionAbout(
                name=name,
                kind=question.kind,
                column=question.column,
                by=question.by,
                scale=spec.scale_of(question),
                at=question.at,
                has_all_pairs=bool(question.pairs),
                contrast=question.contrast or {},
            )
            for name, question in spec.questions.items()
        ],
        described_by=describing_column(evidence),
        row_keys=spec.row_keys,
        sampling_weights=spec.survey.weight_column if spec.survey else None,
        unscored=scored.unscored,
        bootstrap=scored.bootstrap,
        irreducible=irreducible_loss(evidence),
        costs=spec.costs,
        predict=list(spec.predict),
        pairs=pairs,
        images=images,
        mistakes=_worst_mistakes(evidence, images),
        timeline=timeline(evidence, _shown_model(evidence)),
        changes=list(changes(spec)),
        follow_up=follow_up(evidence),
        words=_telling_words(evidence),
        tables=checked_layouts(evidence),
    )
