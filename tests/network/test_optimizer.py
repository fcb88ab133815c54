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


def test_soap_is_adam_in_the_axes_of_the_gradients_and_skips_idle_matrices():
    rng, parameters = np.random.default_rng(0), np.zeros(20, np.float32)
    soap = Soap.start(parameters)
    soap.cut(lambda vector: {"used": vector[:16].reshape(4, 4), "idle": vector[16:][None]})
    expected, mean, variance, rows, columns = np.zeros((5, 4, 4))
    left = right = np.eye(4)
    for step in range(1, 13):
        gradient = rng.normal(size=(4, 4))
        soap.step(parameters, np.float32([*gradient.flat, 0, 0, 0, 0]), 1.0)
        mean += max(0.1, 1 / step) * (gradient - mean)
        variance += ((left.T @ gradient @ right) ** 2 - variance) / step
        expected -= step / 100 * left @ (left.T @ mean @ right / variance**0.5) @ right.T
        rows, columns = rows + gradient @ gradient.T, columns + gradient.T @ gradient
        if step in (1, 2, 4, 8):
            new_left, new_right = np.linalg.eigh(rows)[1], np.linalg.eigh(columns)[1]
            variance = (new_left.T @ left) ** 2 @ variance @ (right.T @ new_right) ** 2
            left, right = new_left, new_right
    np.testing.assert_allclose(parameters, [*expected.flat, 0, 0, 0, 0], atol=1e-3)
