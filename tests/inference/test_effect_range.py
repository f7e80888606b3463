import numpy as np
import pytest


def test_a_collinear_predictor_varies_only_as_far_as_it_does_beside_the_others(study):
    x, gap, z, y = np.random.default_rng(0).normal(size=(4, 2000))
    results = study.fit({"x": x, "near": x + gap / 20, "z": z, "y": y}, "y ~ x + near + z", extent="all")
    spans = results.table("models/m/effects.csv").groupby("effect").x_value.agg(np.ptp)
    assert spans["near"] == pytest.approx(2 * 4 / 20, rel=0.1)
    assert spans["z"] == pytest.approx(np.ptp(z))
