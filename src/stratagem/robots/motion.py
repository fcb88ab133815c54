"""Paths for a base or an arm: straight if that is free, and else by RRT-Connect, shortened.

Every edge is checked as `collisions` describes. Effort is counted in checks, never in seconds.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from stratagem.robots.collisions import Checker
from stratagem.robots.kinematics import Solver
from stratagem.robots.poses import Array
from stratagem.robots.trees import connect, shortened

_CHECKS = 8000
_DETOURS, _DETOUR = 8, 0.5
_LEVEL_STEP, _LEVEL_ENOUGH = 0.1, 0.998
"""In radians between waypoints, and the least cosine of the tilt halfway between two."""


def plan_path(checker: Checker, start: Array, goal: Array, effort: float = 1.0) -> Array | str:
    """Waypoints for the checker's joints, or why none are found."""
    if cause := checker.hit(start) or checker.hit(goal):
        return cause
    if not (cause := checker.sweep([start, goal])):
        return np.array([start, goal])
    path = connect(checker, start, goal, effort * _CHECKS)
    return f"no way round where {cause}" if path is None else shortened(checker, path)


def plan_level_path(checker: Checker, solver: Solver, axis: Array, start: Array, goal: Array) -> Array | str:
    """A path on which this axis of the tool points up: straight or by a random point, and then levelled."""
    if cause := checker.hit(start) or checker.hit(goal):
        return cause
    for attempt in range(_DETOURS):
        middle = (start + goal) / 2 + checker.world.rng.normal(0, _DETOUR if attempt else 0, len(start))
        path = _levelled(solver, axis, [start, solver.level(axis, solver.clipped(middle)), goal])
        cause = "it cannot stay upright" if path is None else checker.sweep(path)
        if path is not None and not cause:
            return path
    return str(cause)


def _levelled(solver: Solver, axis: Array, corners: list[Any]) -> Array | None:
    if corners[1] is None:
        return None
    path = [corners[0]]
    for start, end in pairwise(corners):
        guesses = np.linspace(start, end, 2 + int(abs(end - start).max() / _LEVEL_STEP))[1:-1]
        for values in (*(solver.level(axis, guess) for guess in guesses), end):
            if values is None or abs(values - path[-1]).max() > 3 * _LEVEL_STEP:
                return None
            if solver.direction(axis, (path[-1] + values) / 2)[2] < _LEVEL_ENOUGH:
                return None
            path.append(values)
    return np.array(path)
