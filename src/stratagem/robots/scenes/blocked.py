"""The paper's second domain: the near block is walled in, and the free ones are far away."""

import numpy as np

from stratagem.robots.bodies import box, table
from stratagem.robots.manipulation import rearrangement
from stratagem.robots.models import pr2
from stratagem.robots.poses import Pose
from stratagem.robots.scenes.layout import BLUE, GREEN, RED, TABLE, scatter
from stratagem.robots.task import Task
from stratagem.robots.world import World

BLOCK = (0.07, 0.07, 0.14)
_AWAY = 4.5
"""Of each table from the robot."""


def blocked(size: int = 1, seed: int = 0) -> Task:
    """Any blue block must reach the plate. The seed scatters `size` of them over the far table."""
    rng, height = np.random.default_rng(seed), TABLE[2]
    bodies = [
        table("near_table", TABLE, Pose.at(_AWAY)),
        table("far_table", TABLE, Pose.at(-_AWAY)),
        box("plate", (0.6, 0.6, 0.002), Pose.at(_AWAY, -0.3, height), colour=GREEN),
        box("near", BLOCK, Pose.at(_AWAY, 0.3, height), movable=True, colour=BLUE),
        box("red", BLOCK, Pose.at(_AWAY - 0.15, 0.3, height), movable=True, colour=RED),
        box("back_wall", (0.01, 0.31, BLOCK[2]), Pose.at(_AWAY + 0.15, 0.3, height)),
        box("left_wall", (0.19, 0.01, BLOCK[2]), Pose.at(_AWAY + 0.05, 0.45, height)),
        box("right_wall", (0.19, 0.01, BLOCK[2]), Pose.at(_AWAY + 0.05, 0.15, height)),
    ]
    far = [f"far{number}" for number in range(1, size + 1)]
    for name, (x, y) in zip(far, scatter(rng, size, (-0.24, 0.24, -0.54, 0.54), 0.2), strict=True):
        pose = Pose.at(x - _AWAY, y, height, rng.uniform(0, np.pi))
        bodies.append(box(name, BLOCK, pose, movable=True, colour=BLUE))
    world = World([pr2("level", area=(-6.5, 6.5, -2.5, 2.5))], bodies, seed)
    return rearrangement(
        world, {("near", *far): "plate"}, ["near_table", "far_table"], arms=["left"], sides=["side"]
    )
