"""Contrasts of levels, against emmeans' contrast()."""

import math

import pytest

from estimators.in_memory import ROWS, close
from heldout.errors import HeldoutError

TREATED = {"g": {"b": "1/2", "c": 0.5, "a": -1}}
DOUBLE = {"g": {"b": 1, "a": -1}, "h": {"q": 1, "p": -1}}


def asked(study, formula, questions, until="assess", **model):
    results = study.fit(ROWS, formula, until, {"questions": questions}, **model)
    return results, results.table("answers.csv").set_index("question")


def test_contrasts_of_means(study):
    questions = {"treated": TREATED, "uneven": {"g": {"a": -3, "b": 1, "c": 2}}, "double": DOUBLE}
    questions = {name: {"contrast": weights} for name, weights in questions.items()}
    results, answers = asked(study, "real ~ g * h + x", questions, "report")
    close(answers.estimate, [-0.0894295323, -0.6367226478, 0.221884477])
    close(answers.std_error, [0.242635365, 0.774197229, 0.53952423])
    close(answers.p_value, [0.713641664, 0.413839374, 0.682235083])
    means = ROWS.groupby(["g", "h"]).real.mean()
    close(answers.crude["double"], means["b", "q"] - means["a", "q"] - means["b", "p"] + means["a", "p"])
    assert "0.0894 lower where g is “b” or “c”, on average, than where it is “a”" in results.page
    assert "the contrast b + 2 × c − 3 × a of g is −0.637" in results.page
    assert "the difference is 0.222 higher where h is “q” than where it is “p”" in results.page


def test_a_ratio_of_odds_ratios(study):
    weights = {"g": {"a": 1, "b": -0.5, "c": -0.5}, "h": {"p": 1, "q": -1}}
    question = {"contrast": weights, "as": "odds_ratio"}
    results, answers = asked(study, "event ~ g * h + x", {"q": question}, "report", family="binomial")
    close(math.log(answers.estimate["q"]), 0.905232979)
    close(answers.p_value["q"], 0.381694734)
    assert "(ratio of odds ratios; 95% CI" in results.page


def test_a_difference_of_differences_needs_the_interaction(study):
    _, answers = asked(study, "event ~ g + h", {"q": {"contrast": DOUBLE}}, family="binomial")
    assert math.isnan(answers.estimate["q"])
    assert "no interaction of g and h" in answers.note["q"]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"a": 1, "b": -0.33, "c": -0.66}, "these add up to 0.01"),
        ({"a": 1, "b": "half"}, '"half" is neither a number nor a fraction'),
        ({"a": 0}, "two levels or more"),
        ({"a": 1, "d": -1}, 'no level "d" of "g"'),
    ],
)
def test_a_faulty_contrast_is_refused(study, weights, message):
    with pytest.raises(HeldoutError, match=message):
        asked(study, "real ~ g", {"q": {"contrast": {"g": weights}}})
