"""Models compared in pairs, on the same resampled rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from heldout.display.formats import as_loss
from heldout.scoring.bootstrap import Bootstrap
from heldout.scoring.metrics import Score
from heldout.scoring.verdicts import BETTER, NOT_JUDGED, TOO_FEW, UNCLEAR, WORSE


@dataclass(frozen=True)
class Weighting:
    has_case_weights: bool = False
    """A model's weights multiply its rows in the fit, while the scores count each row once."""
    may_have_case_weights: bool = False
    """Its weights are taken for precisions, but are whole numbers, as counts would be."""


@dataclass(frozen=True)
class Contender:
    scores: Mapping[str, Score]
    probability_share: float
    """The share of rows whose log loss is of a probability. That of the others is of a density."""
    quantile: float | None
    baseline: str | None
    """It is None for a baseline itself."""
    weighting: Weighting

    def has(self, metric: str) -> bool:
        return metric in self.scores and bool(np.isfinite(self.scores[metric].value))


@dataclass(frozen=True)
class Comparison:
    """A row of comparisons.csv."""

    model: str
    against: str
    other: str
    split: str
    metric: str
    difference: float
    low: float
    high: float
    verdict: str


@dataclass(frozen=True)
class Best:
    model: str
    metric: str


@dataclass(frozen=True)
class Contest:
    """The models that were scored on one held-out split."""

    split: str
    contenders: Mapping[str, Contender]
    bootstrap: Bootstrap
    plain_metric: str

    def compare(
        self, name: str, against: str, other: str | None, metric: str | None = None
    ) -> Comparison | None:
        """Unless the metric is given, it is log loss where both models have one of the same kind."""
        if other is None or name == other or name not in self.contenders or other not in self.contenders:
            return None
        model = self.contenders[name]
        rival = self.contenders[other]
        if model.quantile != rival.quantile:
            return None
        have_log_loss = model.has("log_loss") and rival.has("log_loss")
        is_alike = have_log_loss and model.probability_share == rival.probability_share
        metric = "pinball" if model.quantile else metric or ("log_loss" if is_alike else self.plain_metric)
        if not (model.has(metric) and rival.has(metric)):
            return None
        first = model.scores[metric]
        second = rival.scores[metric]
        assert first.replicates is not None and second.replicates is not None
        low, high = self.bootstrap.interval(first.replicates - second.replicates)
        # Two spellings of one model differ by rounding, which can have the same sign on every row.
        rounding = 1e-9 * max(abs(first.value), abs(second.value))
        least, most = sorted(as_loss(end, metric) for end in (low, high))
        verdict = BETTER if most < -rounding else WORSE if least > rounding else UNCLEAR
        verdict = TOO_FEW if np.isnan(low) else verdict
        is_doubtful = model.weighting.may_have_case_weights and against == "baseline" and verdict != BETTER
        if model.weighting.has_case_weights or rival.weighting.has_case_weights or is_doubtful:
            verdict = NOT_JUDGED
        difference = first.value - second.value
        return Comparison(name, against, other, self.split, metric, difference, low, high, verdict)

    def to_baseline(self, name: str, metric: str | None = None) -> Comparison | None:
        contender = self.contenders.get(name)
        return self.compare(name, "baseline", contender.baseline, metric) if contender else None

    def _verdict(self, name: str, metric: str | None = None) -> str | None:
        comparison = self.to_baseline(name, metric)
        return comparison.verdict if comparison else None

    def _least(self, names: list[str], metric: str) -> Best | None:
        scored = [name for name in names if self.contenders[name].has(metric)]
        losses = {name: as_loss(self.contenders[name].scores[metric].value, metric) for name in scored}
        return Best(min(losses, key=losses.__getitem__), metric) if losses else None

    @property
    def unjudged(self) -> list[str]:
        return [name for name in self.contenders if self._verdict(name) == NOT_JUDGED]

    def best(self) -> Best | None:
        """A density is not a probability, so only the models with the most of those compete on log loss."""
        with_loss = {name: model for name, model in self.contenders.items() if model.has("log_loss")}
        candidates = [model for model in with_loss.values() if model.baseline]
        most = max((model.probability_share for model in candidates), default=0.0)
        names = [name for name, model in with_loss.items() if model.probability_share == most]
        if candidates:
            best = self._least(names, "log_loss")
        else:
            best = self._least(list(self.contenders), self.plain_metric)
        levels = [model.quantile for model in self.contenders.values() if model.baseline]
        if levels and all(levels):
            # With no model of the mean, those of the first quantile compete.
            rivals = [name for name, model in self.contenders.items() if model.quantile == levels[0]]
            best = self._least(rivals, "pinball")
        if best is None or best.model in self.unjudged:
            return None
        if self.contenders[best.model].baseline:
            return best
        if self.unjudged:
            return None
        # Narrow intervals can cost a model its log loss, although it predicts far more closely.
        closer = [
            name
            for name in self.contenders
            if self._verdict(name, self.plain_metric) == BETTER and best.metric == "log_loss"
        ]
        return self._least(closer, self.plain_metric) or best

    def comparisons(self, best: Best | None) -> Iterator[Comparison]:
        for name in self.contenders:
            yield from filter(None, [self.to_baseline(name), best and self.compare(name, "best", best.model)])
