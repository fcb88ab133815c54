"""What the scenes share."""

import math
from collections.abc import Callable

import numpy as np

from stratagem.errors import InputError

TABLE = (0.6, 1.2, 0.73)
BLUE, GREEN, RED, BROWN = (0.2, 0.4, 0.9), (0.3, 0.75, 0.35), (0.9, 0.25, 0.2), (0.45, 0.3, 0.18)
_ROUNDS, _TRIES_EACH = 20, 100


def scatter(
    rng: np.random.Generator,
    number: int,
    area: tuple[float, float, float, float],
    apart: float,
    is_allowed: Callable[[float, float], bool] = lambda x, y: True,
) -> list[tuple[float, float]]:
    """Random points between the least and greatest x, then y."""
    for _ in range(_ROUNDS):
        points: list[tuple[float, float]] = []
        for _ in range(_TRIES_EACH * min(number, 100)):
            point = rng.uniform(*area[:2]), rng.uniform(*area[2:])
            if (
                len(points) < number
                and is_allowed(*point)
                and all(math.dist(point, p) > apart for p in points)
            ):
                points.append(point)
        if len(points) == number:
            return points
    raise InputError(f"the scene has no room for {number} things; choose a smaller size")
