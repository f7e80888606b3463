"""The statistical terms that pages and the terminal use, and what each means."""

import re
from collections.abc import Container
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    pattern: str
    """Finds it in a text, in any case."""
    meaning: str


TERMS = (
    Term(
        "95% confidence interval (CI)",
        r"95% (CI|interval)|confidence (interval|band)",
        "the values that are compatible with the data. If the assumptions hold, 95% of such intervals "
        "contain the true value.",
    ),
    Term(
        "Prediction interval",
        "prediction interval",
        "a range for one new observation, not for the mean. A 90% one should hold nine rows in ten.",
    ),
    Term(
        "p-value (p)",
        r"p [=<]|p-value|CI p|Statistic p|Pr\(",
        "the probability of a result at least this extreme if there were no association. It is not the "
        "probability that there is none.",
    ),
    Term("Adjusted for", "adjusted for", "comparing rows that the model treats as alike in those columns."),
    Term(
        "Odds ratio",
        "odds ratio",
        "one odds divided by another, where the odds of a probability p are p / (1 − p). 1 means no "
        "association. It is near the ratio of the probabilities only for a rare event.",
    ),
    Term(
        "Rate ratio", "rate ratio", "one expected count or rate divided by another. 1 means no association."
    ),
    Term(
        "Hazard ratio",
        "hazard",
        "one hazard divided by another, where the hazard is the rate of events among those who are still at "
        "risk. 1 means no association. It is not a ratio of risks, nor of times.",
    ),
    Term(
        "Time ratio", "time ratio", "how many times as long it takes until the event. 1 means no association."
    ),
    Term(
        "Censored", "censored", "known only to lie beyond a value, as when follow-up ends before the event."
    ),
    Term(
        "Kaplan–Meier estimate",
        "Kaplan–Meier",
        "the share without an event by each time, which counts everyone for as long as they were followed.",
    ),
    Term(
        "Brier score",
        "Brier",
        "the mean squared error of a predicted probability. Rows are weighted to stand in for those that "
        "were censored earlier. Lower is better.",
    ),
    Term(
        "Concordance",
        "concordance",
        "the share of pairs of rows in which the one with the earlier event was given the higher risk. 0.5 "
        "is guessing, and 1 is perfect.",
    ),
    Term("Risk ratio", "risk ratio", "one probability divided by another. 1 means no association."),
    Term(
        "Tukey’s method",
        "Tukey",
        "widens the intervals so that those of all pairs hold together with 95% confidence.",
    ),
    Term(
        "Training and held-out rows",
        "held.out|(test|training) (rows?|RMSE|error|period)",
        "a model is fitted to the training rows. Held-out rows, such as the test rows, are kept from the "
        "fit, and so show how it predicts new data.",
    ),
    Term(
        "Cross-validation",
        "cross-validat",
        "the training rows are cut into parts (folds), and a part is predicted by a fit that did not use it.",
    ),
    Term(
        "Baseline model",
        r"(the|that|its|a) baseline|baseline [−$£€¥]*\d",
        "a model with no predictor, which predicts alike for every row. A useful model must beat it.",
    ),
    Term(
        "RMSE",
        "RMSE",
        "root mean squared error, the typical size of a prediction's error in the response's unit. Lower is "
        "better.",
    ),
    Term("MAE", "MAE", "mean absolute error, the average size of a prediction's error. Lower is better."),
    Term("Error rate", "error rate", "the share of rows whose most probable class is not the observed one."),
    Term(
        "Log loss",
        "log loss",
        "minus the logarithm of the probability (or density) that the model gave to what was observed, "
        "averaged over rows. Lower is better. It judges the stated uncertainty as well as the prediction.",
    ),
    Term(
        "Pinball loss",
        "pinball loss",
        "an absolute error that weighs the two sides unequally, so that the true quantile has the least.",
    ),
    Term(
        "R²",
        "R²",
        "the share of the squared error about the training mean that the model removes. Adjusted R² allows "
        "for the number of coefficients.",
    ),
    Term(
        "ROC curve",
        "ROC",
        "the share of events that are caught against the share of non-events that are mistaken for one, as "
        "the threshold of probability varies.",
    ),
    Term("Overfitting", "overfit", "fitting the noise in the training rows, which new rows do not share."),
    Term(
        "Bootstrap", "bootstrap", "measuring uncertainty by drawing again, with replacement, from the data."
    ),
    Term(
        "Family and link",
        r"\w+ link\b",
        "the family is the distribution assumed for the response. The link is the function of its mean that "
        "the terms add up to; the identity link is the mean itself.",
    ),
    Term(
        "Standard error",
        r"standard error|Std\. error",
        "how much an estimate would vary from sample to sample. Classical ones assume independent rows that "
        "vary as the family says; robust and clustered ones assume less.",
    ),
    Term(
        "Log-likelihood",
        "log-likelihood",
        "the logarithm of the probability (or density) of the fitted rows under the model. Higher is closer.",
    ),
    Term(
        "AIC",
        "AIC",
        "Akaike's information criterion, which weighs the fit against the number of parameters. Among models "
        "of the same rows and response, lower is better.",
    ),
    Term("Deviance", "deviance", "how far the fit is from a perfect one, like a residual sum of squares."),
    Term(
        "Dispersion",
        "dispersion",
        "the parameter that sets how widely the response varies about its fitted mean. Larger is wider.",
    ),
    Term(
        "Residual degrees of freedom",
        "residual degrees of freedom",
        "the number of fitted rows less the number of estimated coefficients.",
    ),
    Term(
        "Type II test",
        "type II",
        "tests a term after all the others, except the interactions that contain it.",
    ),
    Term(
        "Mixed model",
        "mixed model",
        "a model in which each group departs from the common coefficients by random amounts of its own.",
    ),
    Term(
        "Laplace's approximation",
        "Laplace.s approximation",
        "averages the likelihood over the random effects by treating it as a normal curve about its peak.",
    ),
    Term(
        "Absorbed (fixed) effects",
        "absorbed effect|absorbs fixed effects",
        "an intercept for each level, such as each firm, which is fitted but not reported. They adjust for "
        "everything that is constant within a level.",
    ),
    Term(
        "Instrument",
        r"as (instruments|the instrument)|two-stage least squares",
        "a column that moves a confounded (endogenous) predictor, and is otherwise unrelated to the "
        "response. Two-stage least squares uses only the part of that predictor that the instruments "
        "explain.",
    ),
    Term(
        "Multiple imputation",
        "imputed|Rubin.s rules",
        "each missing value is drawn several times from what the other columns predict. Rubin's rules "
        "average the fits, and add the variance between them to the standard errors.",
    ),
    Term(
        "Sampling weight",
        "survey sample|weighted to the population",
        "the number of members of the population that a sampled row stands for.",
    ),
    Term(
        "REML",
        "REML",
        "restricted maximum likelihood, which estimates variances while allowing for the coefficients having "
        "been estimated too.",
    ),
    Term(
        "Satterthwaite's degrees of freedom",
        "Satterthwaite",
        "an approximation that widens intervals where there are few groups.",
    ),
    Term(
        "Ridge penalty", "ridge penalty", "shrinks the coefficients towards 0, the more so the larger λ is."
    ),
    Term(
        "Lasso penalty",
        "lasso penalty",
        "shrinks the coefficients and sets some to exactly 0, the more so the larger λ is.",
    ),
    Term(
        "Quantile residual",
        "quantile residual",
        "where an observation lies in its predicted distribution, on the scale of a standard normal. A Q-Q "
        "plot sets their sorted values against those that a normal sample would have.",
    ),
    Term(
        "Principal components",
        "principal component",
        "the weighted sums of many columns that capture most of their variation.",
    ),
    Term("tf-idf", "tf-idf", "a word's weight in a text: higher if it is frequent there and rare elsewhere."),
)


def terms_in(text: str, but: Container[Term] = ()) -> list[Term]:
    """Returns the terms that a text uses, in the order in which they first appear. Names are in quotes."""
    prose = " ".join(re.sub("“[^”]*”", "“”", text).split())
    places = {}
    for term in TERMS:
        # An abbreviation is a whole word in capitals.
        pattern = rf"\b{term.pattern}\b" if term.pattern.isupper() else rf"(?i)\b(?:{term.pattern})"
        if term not in but and (found := re.search(pattern, prose)):
            places[term] = found.start()
    return sorted(places, key=places.__getitem__)
