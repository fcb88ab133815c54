"""Adam (Kingma and Ba, 2015) on flat vectors, with clipping, decoupled weight decay and averaged weights."""

import math
from dataclasses import dataclass

import numpy as np

from stratagem.jit import kernel
from stratagem.structs import Float32s

_NEGLIGIBLE = np.float32(1e-30)
"""Decaying numbers become zero here, before they turn denormal, which is slow on many processors."""
_SMALLEST_GRADIENT = np.float32(1e-15)
_EPSILON = np.float32(1e-8)


@dataclass
class Adam:
    """The three arrays and `steps` are all the state. `Adam.start` makes them."""

    mean: Float32s
    variance: Float32s
    average: Float32s
    """A moving average of the parameters."""
    steps: int = 0
    max_norm: float = math.inf
    """A longer gradient is scaled down to this length."""
    weight_decay: float = 0.0
    average_decay: float = 0.99
    betas: tuple[float, float] = (0.9, 0.999)

    @classmethod
    def start(
        cls,
        parameters: Float32s,
        max_norm: float = math.inf,
        weight_decay: float = 0.0,
        average_decay: float = 0.99,
    ) -> Adam:
        mean, variance = np.zeros_like(parameters), np.zeros_like(parameters)
        return cls(mean, variance, parameters.copy(), 0, max_norm, weight_decay, average_decay)

    def step(
        self, parameters: Float32s, gradient: Float32s, rate: float, scale: Float32s | None = None
    ) -> float:
        """Change `parameters` in place, each at `rate` times its `scale`. Returns the gradient's length.

        If that is not finite, nothing changes.
        """
        scale = np.ones_like(parameters) if scale is None else scale
        if any(
            array.shape != parameters.shape
            for array in (gradient, scale, self.mean, self.variance, self.average)
        ):
            raise ValueError("the optimizer's vectors differ in length")
        steps = self.steps + 1
        norm = _step(
            parameters,
            gradient,
            scale,
            self.mean,
            self.variance,
            self.average,
            float(self.max_norm),
            np.float32(rate),
            np.float32(self.weight_decay),
            # At first the plain mean, so that the random start leaves no trace in the average.
            np.float32(max(1 - self.average_decay, 1 / steps)),
            (np.float32(self.betas[0]), np.float32(self.betas[1])),
            (np.float32(1 / (1 - self.betas[0] ** steps)), np.float32(1 / (1 - self.betas[1] ** steps))),
        )
        self.steps += math.isfinite(norm)
        return norm


@kernel(reorder=True)
def _step(
    parameters: Float32s,
    gradient: Float32s,
    scale: Float32s,
    mean: Float32s,
    variance: Float32s,
    average: Float32s,
    max_norm: float,
    rate: np.float32,
    weight_decay: np.float32,
    average_rate: np.float32,
    betas: tuple[np.float32, np.float32],
    corrections: tuple[np.float32, np.float32],
) -> float:
    squares = 0.0
    for index in range(len(gradient)):
        squares += np.float64(gradient[index]) ** 2
    norm = math.sqrt(squares)
    if not math.isfinite(norm):
        return norm
    clip, one = np.float32(max_norm / norm if norm > max_norm else 1.0), np.float32(1)
    # LLVM vectorises these loops only while each touches few arrays.
    for index in range(len(gradient)):
        slope = _flush(gradient[index] * clip, _SMALLEST_GRADIENT)
        mean[index] = _flush(betas[0] * mean[index] + (one - betas[0]) * slope, _NEGLIGIBLE)
        variance[index] = _flush(betas[1] * variance[index] + (one - betas[1]) * slope * slope, _NEGLIGIBLE)
    for index in range(len(parameters)):
        direction = mean[index] * corrections[0] / (np.sqrt(variance[index] * corrections[1]) + _EPSILON)
        change = rate * scale[index] * (direction + weight_decay * parameters[index])
        parameters[index] = _flush(parameters[index] - change, _NEGLIGIBLE)
    for index in range(len(parameters)):
        average[index] = _flush(
            average[index] + average_rate * (parameters[index] - average[index]), _NEGLIGIBLE
        )
    return norm


@kernel(inline=True)
def _flush(number: np.float32, least: np.float32) -> np.float32:
    return number if abs(number) > least else np.float32(0)
