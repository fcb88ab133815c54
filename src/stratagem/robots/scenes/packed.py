"""The paper's first domain: a PR2 packs blocks tightly onto a plate."""

import numpy as np

from stratagem.robots.bodies import box, table
from stratagem.robots.manipulation import rearrangement
from stratagem.robots.models import pr2
from stratagem.robots.poses import Pose
from stratagem.robots.scenes.layout import BLUE, GREEN, TABLE, scatter
from stratagem.robots.task import Task
from stratagem.robots.world import World

BLOCK, PLATE = (0.07, 0.07, 0.1), (0.27, 0.27, 0.002)


def packed(size: int = 5, seed: int = 0, tidy: bool = True) -> Task:
    """So many blocks, which the seed scatters over the table."""
    rng, height = np.random.default_rng(seed), TABLE[2]
    bodies = [table("table", TABLE, Pose.at()), box("plate", PLATE, Pose.at(z=height), colour=GREEN)]
    spots = scatter(rng, size, (-0.24, 0.24, -0.54, 0.54), 0.16, lambda x, y: max(abs(x), abs(y)) > 0.2)
    names = [f"block{number}" for number in range(1, size + 1)]
    for name, (x, y) in zip(names, spots, strict=True):
        bodies.append(
            box(name, BLOCK, Pose.at(x, y, height, rng.uniform(0, np.pi)), movable=True, colour=BLUE)
        )
    world = World([pr2(base=(-1.0, 0.0, 0.0), area=(-2.5, 2.5, -2.5, 2.5))], bodies, seed)
    return rearrangement(
        world, dict.fromkeys(names, "plate"), ["table"], arms=["left"], sides=["top"], tidy=tidy
    )
