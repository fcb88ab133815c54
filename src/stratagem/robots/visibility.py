"""Lines of sight, from a robot's camera to the centre of a body."""

from collections.abc import Iterator

import mujoco
import numpy as np

from stratagem.errors import InputError
from stratagem.robots.bases import Base, alone, base_hit, base_near, is_connected, parked
from stratagem.robots.world import State, World

_ATTEMPTS = 25


def sight_hit(world: World, state: State, robot: str, target: str, furthest: float) -> str | None:
    """None if the target is in range and nothing hides it, or else why not."""
    own = world.base(robot).robot
    if own.camera is None:
        raise InputError(f"{robot} has no camera")
    world.show(state)
    eye = world.data.xpos[world.link(own, own.camera)].copy()
    ray = world.frame(world.body_link(target))[:3] @ (0, 0, world.body(target).size[2] / 2, 1) - eye
    if np.linalg.norm(ray) > furthest:
        return "out of range"
    geom = np.zeros(1, np.int32)
    mujoco.mj_ray(world.model, world.data, eye, ray, None, True, -1, geom)
    return None if world.owner(geom[0]) == target else f"{world.owner(geom[0])} hides {target}"


def viewpoints(world: World, robot: str, target: str, furthest: float) -> Iterator[Base | None]:
    """Poses to which the robot can drive, and from which it faces and sees a fixed body."""
    state, point = alone(world, robot), world.body(target).pose.position
    while True:
        for _ in range(_ATTEMPTS):
            base = base_near(world, robot, point, 0.0, furthest)
            cause = None if is_connected(world, base) else "the base cannot get there"
            cause = cause or base_hit(world, base)
            cause = cause or sight_hit(world, parked(world, state, base), robot, target, furthest)
            if world.failures.note(f"{robot} looking at {target}", cause):
                yield base
                break
        else:
            yield None
