"""Clutter: a PR2 brings two red cubes to a tray, past tables that are full of other cubes and tall cartons.

A carton that stands close to a cube can keep the hand from it. Needs the `robots` extra.

    python examples/clutter.py [N_BODIES [MODEL]]
"""

import math
import sys

import numpy as np

from stratagem.robots import Pose, World, box, pr2, rearrangement, table
from stratagem.robots.scenes.layout import BLUE, GREEN, RED, TABLE, scatter
from stratagem.streams import print_solution

CUBE, CARTON = (0.05, 0.05, 0.06), (0.05, 0.05, 0.16)
PER_TABLE, AISLE = 12, 2.2


def task(size=8, seed=0):
    """A table for each twelve bodies stands in a row, and any body may be put on any of them."""
    rng, height = np.random.default_rng(seed), TABLE[2]
    tables = {f"table{number}": AISLE * number for number in range(math.ceil(size / PER_TABLE))}
    bodies = [table(name, TABLE, Pose.at(x)) for name, x in tables.items()]
    bodies += [table("counter", TABLE, Pose.at(-AISLE))]
    bodies += [box("tray", (0.3, 0.4, 0.005), Pose.at(-AISLE, 0, height), colour=GREEN)]
    spots = [
        (x + offset, y)
        for offset in tables.values()
        for x, y in scatter(rng, PER_TABLE, (-0.18, 0.18, -0.22, 0.22), 0.085)
    ][:size]
    wanted = rng.choice(size, 2, replace=False).tolist()
    for number, (x, y) in enumerate(spots):
        shape = CARTON if number not in wanted and rng.random() < 0.7 else CUBE
        pose = Pose.at(x, y, height, rng.uniform(0, math.pi))
        bodies.append(
            box(f"body{number}", shape, pose, movable=True, colour=RED if number in wanted else BLUE)
        )
    robot = pr2(base=(-AISLE / 2, -1.5, 0.0), area=(-AISLE - 1.5, AISLE * len(tables), -2.5, 2.5))
    goal = {f"body{number}": "tray" for number in wanted}
    return rearrangement(World([robot], bodies, seed), goal, list(tables), arms=["left"], sides=["top"])


def features(world):
    """Of a pose, where it is in the room. Of a body, its height."""

    def vector(value):
        if isinstance(value, Pose):
            return value.position[:2]
        return world.body(value).size[2] if value in world.movables else None

    return vector


if __name__ == "__main__":
    posed, model = task(int(sys.argv[1]) if sys.argv[1:] else 8), sys.argv[2] if sys.argv[2:] else None
    print_solution(posed.solve(model=model, features=features(posed.world)).solution)
