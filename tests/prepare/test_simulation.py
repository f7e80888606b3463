import numpy as np
import pandas as pd
import pytest
from scipy import stats

from heldout.config.load import Catalogue
from heldout.config.source import Source
from heldout.errors import HeldoutError
from heldout.prepare.simulation import Process, simulated_table

UNIFORM = {"distribution": "uniform", "low": 0, "high": 1}
LINE = {"inputs": {"x": UNIFORM}, "mean": "2 * x - 1", "noise": {"sd": 0.5}}


def drawn(**keys):
    return simulated_table(Source(simulate=LINE | keys)).frame


@pytest.mark.parametrize(
    ("keys", "law"),
    [
        ({"noise": {"sd": 2}}, stats.norm(4, 2)),
        ({"family": "laplace", "noise": {"scale": 2}}, stats.laplace(4, 2)),
        ({"family": "lognormal", "noise": {"sdlog": 0.5}}, stats.lognorm(0.5, scale=4 * np.exp(-0.125))),
        ({"family": "gamma", "noise": {"shape": 3}}, stats.gamma(3, scale=4 / 3)),
        ({"family": "poisson"}, stats.poisson(4)),
        ({"family": "negative_binomial", "noise": {"alpha": 0.5}}, stats.nbinom(2, 1 / 3)),
        ({"family": "binomial", "mean": 0.4, "trials": 10}, stats.binom(10, 0.4)),
    ],
)
def test_a_response_follows_its_family_about_the_mean(keys, law):
    source = Source(simulate=LINE | {"mean": 4, "noise": {}, "train": 20_000} | keys)
    frame = simulated_table(source).frame
    places = law.ppf([0.05, 0.25, 0.5, 0.75, 0.95])
    assert [(frame.y <= place).mean() for place in places] == pytest.approx(law.cdf(places), abs=0.012)
    process = Process(source.simulate)
    assert process.mean(frame)[0] == pytest.approx(law.mean())
    assert process.variance(frame)[0] == pytest.approx(law.var())


def test_classes_come_in_proportion_to_their_expressions():
    classes = {"b": 1, "a": "1 + 2 * (x > 0.5)", "c": 4}
    frame = drawn(family="categorical", mean=None, noise={}, classes=classes, train=30_000)
    shares = pd.crosstab(frame.x > 0.5, frame.y, normalize="index")[["b", "a", "c"]].to_numpy()
    assert shares == pytest.approx(np.array([[1 / 6, 1 / 6, 4 / 6], [1 / 8, 3 / 8, 4 / 8]]), abs=0.012)


def test_inputs_follow_their_distributions():
    inputs = {
        "x": {"distribution": "uniform", "low": 2, "high": 5},
        "z": {"distribution": "normal", "mean": -1, "sd": 3},
        "g": {"distribution": "choice", "values": ["a", "b"], "probabilities": [0.2, 0.8]},
    }
    frame = drawn(inputs=inputs, mean="z + 10 * (g == 'b')", train=10_000)
    assert stats.kstest(frame.x, stats.uniform(2, 3).cdf).pvalue > 0.001
    assert stats.kstest(frame.z, stats.norm(-1, 3).cdf).pvalue > 0.001
    assert (frame.g == "b").mean() == pytest.approx(0.8, abs=0.015)
    assert (frame.y - frame.z)[frame.g == "b"].mean() == pytest.approx(10, abs=0.03)


def test_the_seed_alone_decides_the_training_rows():
    assert drawn(train=5, test=3)[:5].equals(drawn(train=5, test=50)[:5])
    assert not drawn(seed=1).y.isin(drawn(seed=0).y).any()
    assert not drawn(train=5, test=5).x.duplicated().any()


def test_given_points_and_even_spacing():
    frame = drawn(train={"size": 3, "evenly_spaced": True}, test={"points": [{"x": 0.25, "y": 7}]})
    assert frame.x.tolist() == [0, 0.5, 1, 0.25]
    assert frame.y.iloc[-1] == 7
    assert frame.split.tolist() == ["train", "train", "train", "test"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mean": "__import__('os')"}, "is not a function"),
        ({"mean": "2 * xx"}, 'no input "xx". Did you mean "x"'),
        ({"mean": "lead_rows(x, 1)"}, "each row is drawn on its own"),
        ({"mean": "scale(x)"}, "learned from the training rows"),
        ({"noise": {"scale": 1}}, "needs noise: {sd"),
        ({"family": "poisson"}, "takes no noise"),
        ({"trials": 3}, "trials is for the binomial"),
        ({"response": "x"}, 'two columns would be named "x"'),
        ({"inputs": {"x": UNIFORM | {"sd": 1}}}, "takes high and low"),
        ({"inputs": {"x": UNIFORM | {"low": 2}}}, "low must be below high"),
        ({"inputs": {"x": {"distribution": "choice", "values": [1, 2], "probabilities": [1, 1]}}}, "up to 1"),
        ({"train": {"points": [{"x": 0}]}}, "point 1: give a value for each of x, y"),
        ({"at": [{"x": 5}]}, "cannot give x = 5"),
        ({"test": {"size": 5, "evenly_spaced": True}}, "must be a sample"),
    ],
)
def test_a_faulty_process_is_refused_when_its_file_is_loaded(study, keys, message):
    study.write(source={"simulate": LINE | keys}, models={"m": {"formula": "y ~ x"}})
    with pytest.raises(HeldoutError, match=r"case\.yaml, source > simulate") as refusal:
        Catalogue()["case"]
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"family": "poisson", "noise": {}}, r"needs a mean from 0 .* 2 \* x - 1 is -0\.\d+ at x = 0\.\d+"),
        ({"mean": "log(x - 0.5)"}, "has no value at x = "),
    ],
)
def test_a_mean_that_the_family_cannot_have_is_refused_with_its_place(keys, message):
    with pytest.raises(HeldoutError, match=message):
        drawn(**keys)
