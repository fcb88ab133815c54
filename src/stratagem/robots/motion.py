"""Paths for a base or an arm: straight if that is free, and else by OMPL's RRT-Connect, shortened.

Every edge is checked as `collisions` describes. Effort is counted in checks, never in seconds.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from ompl import base as ob
from ompl import geometric as og
from ompl import util as ou

from stratagem.robots.collisions import Checker
from stratagem.robots.kinematics import Solver
from stratagem.robots.poses import Array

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
    with _quiet_ompl(int(checker.world.rng.integers(1, 2**31))):
        path = _connect(checker, start, goal, checker.n_checks + effort * _CHECKS)
    return f"no way round where {cause}" if path is None else path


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


@contextmanager
def _quiet_ompl(seed: int) -> Iterator[None]:
    """OMPL has one log level and one seed for the process. It complains of a new seed, but takes it."""
    level = ou.getLogLevel()
    ou.setLogLevel(ou.LOG_NONE)
    ou.RNG.setSeed(seed)
    try:
        yield
    finally:
        ou.setLogLevel(level)


class _Edges(ob.MotionValidator):
    def __init__(self, information: Any, checker: Checker) -> None:
        super().__init__(information)
        self._checker = checker

    def checkMotion(self, start: Any, end: Any) -> bool:
        return not self._checker.sweep([_values(self._checker, start), _values(self._checker, end)])


def _values(checker: Checker, state: Any) -> Array:
    """OMPL's coordinates are scaled by the levers, so that distances are about those that links travel."""
    return np.array([state[at] for at in range(len(checker.levers))]) / checker.levers


def _connect(checker: Checker, start: Array, goal: Array, most_checks: float) -> Array | None:
    world, joints, size = checker.world, checker.group.joints, len(start)
    lower = np.where(np.isinf(world.lower[joints]), np.minimum(start, goal) - 1, world.lower[joints])
    upper = np.where(np.isinf(world.upper[joints]), np.maximum(start, goal) + 1, world.upper[joints])
    space, bounds = ob.RealVectorStateSpace(size), ob.RealVectorBounds(size)
    for at, lever in enumerate(checker.levers):
        bounds.setLow(at, lower[at] * lever)
        bounds.setHigh(at, upper[at] * lever)
    space.setBounds(bounds)
    information = ob.SpaceInformation(space)
    information.setStateValidityChecker(lambda state: not checker.hit(_values(checker, state)))
    information.setMotionValidator(_Edges(information, checker))
    information.setup()
    ends = [space.allocState(), space.allocState()]
    for state, values in zip(ends, (start, goal), strict=True):
        for at, value in enumerate(values * checker.levers):
            state[at] = value
    problem = ob.ProblemDefinition(information)
    problem.setStartAndGoalStates(*ends)
    planner = og.RRTConnect(information)
    planner.setProblemDefinition(problem)
    planner.setRange(0.15 * space.getMaximumExtent())
    planner.setup()
    planner.solve(ob.PlannerTerminationCondition(lambda: checker.n_checks > most_checks))
    if not problem.hasExactSolution():
        return None
    path = problem.getSolutionPath()
    og.PathSimplifier(information).reduceVertices(path, rangeRatio=1.0)
    return np.array([start, *(_values(checker, state) for state in path.getStates()[1:-1]), goal])
