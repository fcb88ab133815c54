"""SOAP (Vyas et al., 2024): Adam in the axes along which each matrix's gradients vary.

A step costs a few products for each matrix, which is little beside a batch of graphs, and goes much further.
Axes and variances are not saved: a resumed run finds them, and the mean, again in its first steps.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from typing import override

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from stratagem.network.optimizer import Adam
from stratagem.structs import Float32Rows, Float32s

_VARIANCE_DECAY = 0.99
_PERIOD = 100
"""Steps between new axes, except at first."""
_WARM_UP = 100
_EPSILON = 1e-20
"""Added to averages, so that none is zero or decays into the slow denormal numbers."""


class _Stack:
    """The matrices that do one job, in every layer."""

    def __init__(self, places: NDArray[np.int64]) -> None:
        self.places, (count, *sides) = places, places.shape
        self.steps = 0
        self.variance = np.zeros(places.shape, np.float32)
        self.covariances = [np.zeros((count, side, side), np.float32) for side in sides]
        self.axes = [np.eye(side, dtype=np.float32) for side in sides]

    def direction(self, gradient: Float32s, mean: Float32s) -> Float32s:
        self.steps = steps = self.steps + 1
        rate, (left, right) = max(1 - _VARIANCE_DECAY, 1 / steps), self.axes
        _blend(self.variance, np.square(left.mT @ gradient @ right), rate)
        direction = left @ (left.mT @ mean @ right / np.sqrt(self.variance)) @ right.mT
        _blend(self.covariances[0], gradient @ gradient.mT, rate)
        _blend(self.covariances[1], gradient.mT @ gradient, rate)
        if steps % _PERIOD == 0 or (steps < _PERIOD and steps.bit_count() == 1):
            self._turn()
        return direction.astype(np.float32, copy=False)

    def _turn(self) -> None:
        """Take new axes, and share out the variance of the old ones among them."""
        axes = [np.linalg.eigh(covariance)[1] for covariance in self.covariances]
        left, right = (np.square(old.mT @ new) for old, new in zip(self.axes, axes, strict=True))
        self.axes, self.variance = axes, left.mT @ self.variance @ right


def _blend(average: Float32s, news: Float32s, rate: float) -> None:
    average += rate * (news + _EPSILON - average)


class Soap(Adam):
    """`cut` must be called before the first step. Adam's `variance` stays unused."""

    def cut(self, named: Callable[[Float32s], dict[str, Float32Rows]]) -> None:
        """`named` gives the matrices of a vector that is laid out like the parameters."""
        shapes = defaultdict(list)
        for name, places in named(np.arange(len(self.mean))).items():  # type: ignore[arg-type]
            shapes[re.sub(r"layer\d+", "", name)].append(places)
        self._stacks = [_Stack(np.stack(places)) for places in shapes.values()]
        self._own_steps, self._pools = 0, ThreadpoolController()

    @override
    def step(
        self, parameters: Float32s, gradient: Float32s, rate: float, scale: Float32s | None = None
    ) -> float:
        with self._pools.limit(limits=1):  # for small matrices, more threads only take cores from searchers
            if not math.isfinite(norm := float(np.linalg.norm(gradient))):
                return norm
            gradient = gradient * min(1, self.max_norm / norm) if norm else gradient
            self.steps, self._own_steps = self.steps + 1, self._own_steps + 1
            _blend(self.mean, gradient, max(1 - self.betas[0], 1 / self._own_steps))
            change = self.weight_decay * parameters
            for stack in self._stacks:
                if (own := gradient[stack.places]).any():  # many relations never have an atom
                    change[stack.places] += stack.direction(own, self.mean[stack.places])
        rate *= min(1, self._own_steps / _WARM_UP)
        parameters -= rate * (change if scale is None else scale * change)
        _blend(self.average, parameters, max(1 - self.average_decay, 1 / self.steps))
        return norm
