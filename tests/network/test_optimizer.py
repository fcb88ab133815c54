import numpy as np
import pytest

from stratagem.network.optimizer import Adam
from stratagem.network.soap import Soap


@pytest.mark.parametrize("scaled", [False, True])
def test_steps_match_the_formulas(scaled):
    rng = np.random.default_rng(0)
    parameters, scale = rng.normal(size=37).astype(np.float32), rng.random(37, np.float32)
    adam = Adam.start(parameters, max_norm=6.0, weight_decay=0.1, average_decay=0.8)
    expected, mean, variance, average = parameters.astype(float), 0, 0, 0
    for step in range(1, 20):
        gradient = rng.normal(size=37).astype(np.float32)
        norm = adam.step(parameters, gradient, 0.01, scale if scaled else None)
        assert norm == pytest.approx(np.linalg.norm(gradient))
        clipped = gradient * min(1, 6 / norm)
        mean, variance = 0.9 * mean + 0.1 * clipped, 0.999 * variance + 0.001 * clipped**2
        direction = mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.999**step)) + 1e-8)
        expected -= 0.01 * (scale if scaled else 1) * (direction + 0.1 * expected)
        average += max(0.2, 1 / step) * (expected - average)
    np.testing.assert_allclose(parameters, expected, atol=1e-5)
    np.testing.assert_allclose(adam.average, average, atol=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_gradient_that_is_not_finite_changes_nothing(bad):
    parameters = np.ones(2, np.float32)
    adam = Adam.start(parameters)
    assert not np.isfinite(adam.step(parameters, np.array([1, bad], np.float32), 0.1))
    assert (parameters.tolist(), adam.mean.tolist(), adam.steps) == ([1, 1], [0, 0], 0)


def test_idle_moments_reach_zero_without_turning_denormal():
    parameters = np.ones(1, np.float32)
    adam = Adam.start(parameters)
    adam.step(parameters, np.ones(1, np.float32), 0.1)
    for _ in range(1000):
        adam.step(parameters, np.zeros(1, np.float32), 0.1)
    assert adam.mean[0] == 0


def test_soap_outruns_adam_on_correlated_inputs():
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.normal(size=(8, 8)))[0] * np.geomspace(0.01, 1, 8)
    target, distances = rng.normal(size=(8, 8)), []
    for kind in (Adam, Soap):
        parameters = np.zeros(80, np.float32)
        optimizer = kind.start(parameters)
        if kind is Soap:
            optimizer.cut(lambda vector: {"used": vector[:64].reshape(8, 8), "idle": vector[64:][None]})
        for step in range(500):
            inputs = mixing @ rng.normal(size=(8, 16))
            slope = inputs @ inputs.T @ (parameters[:64].reshape(8, 8) - target)
            optimizer.step(parameters, np.float32([*slope.flat, *[0] * 16]), 0.05 * (1 - step / 500))
        assert abs(parameters[64:]).max() < 1e-9
        distances.append(np.linalg.norm(parameters[:64] - target.ravel()))
    assert distances[1] < distances[0] / 3
