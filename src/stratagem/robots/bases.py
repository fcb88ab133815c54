"""Poses for a mobile base."""

import math
from typing import NamedTuple

import numpy as np

from stratagem.robots.collisions import BASE_CLEARANCE, Checker
from stratagem.robots.poses import Array
from stratagem.robots.world import State, World

_CELL = 0.1


class Base(NamedTuple):
    robot: str
    x: float
    y: float
    yaw: float

    def __repr__(self) -> str:
        return f"base({self.x:.3f},{self.y:.3f},{self.yaw:.2f})"


def start_of(world: World, robot: str) -> Base:
    return Base(robot, *map(float, world.base(robot).robot.base))


def parked(world: World, state: State, *bases: Base | None) -> State:
    """The state with these robots moved."""
    for base in filter(None, bases):
        state = state.moved(world.base(base.robot).joints, base[1:])
    return state


def alone(world: World, robot: str) -> State:
    """With no movable body, and with the other mobile robots far away."""
    others = (Base(name, 1e3 + 10 * at, 0, 0) for at, name in enumerate(world.bases) if name != robot)
    return parked(world, State(world.home), *others)


def base_hit(world: World, base: Base, checker: Checker | None = None) -> str | None:
    """Whether the base is outside its area, or the robot, with its arms at home, too near a fixed body."""
    group = world.base(base.robot)
    values = np.array(base[1:])
    if (values < world.lower[group.joints]).any() or (values > world.upper[group.joints]).any():
        return "the base would leave its area"
    return (checker or Checker(world, group, alone(world, base.robot), BASE_CLEARANCE)).hit(values)


def base_near(world: World, robot: str, point: Array, nearest: float, furthest: float) -> Base:
    """A random pose that faces a point from within this range. It is not checked."""
    distance = math.sqrt(world.rng.uniform(nearest**2, furthest**2))
    yaw = world.rng.uniform(-math.pi, math.pi)
    return Base(robot, point[0] - distance * math.cos(yaw), point[1] - distance * math.sin(yaw), yaw)


def is_connected(world: World, base: Base) -> bool:
    """Whether the robot can drive here from its start, on a grid of 10 cm and without turning."""
    start = start_of(world, base.robot)
    if start not in world.memo:
        checker = Checker(world, world.base(base.robot), alone(world, base.robot), BASE_CLEARANCE)
        free, seen = [(0, 0)], {(0, 0)}
        for i, j in free:
            for cell in {(i + 1, j), (i - 1, j), (i, j + 1), (i, j - 1)} - seen:
                seen.add(cell)
                there = Base(base.robot, start.x + _CELL * cell[0], start.y + _CELL * cell[1], start.yaw)
                free += [] if base_hit(world, there, checker) else [cell]
        world.memo[start] = set(free)
    i, j = math.floor((base.x - start.x) / _CELL), math.floor((base.y - start.y) / _CELL)
    return not world.memo[start].isdisjoint([(i, j), (i + 1, j), (i, j + 1), (i + 1, j + 1)])
