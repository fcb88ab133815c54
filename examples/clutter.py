"""Clutter: a Panda puts three cubes on a tray. The bench is full of other cubes, and of tall cartons.

A carton that stands close to a cube keeps the hand from it, and must be moved first. Needs the `robots` extra.

    python examples/clutter.py [N_BODIES [MODEL]]
"""

import math
import sys

import numpy as np

from stratagem.robots import Arm, Pose, Robot, World, box, model_file, rearrangement, table
from stratagem.streams import print_solution

HEIGHT = 0.7
CUBE, CARTON = (0.04, 0.04, 0.04), (0.04, 0.04, 0.14)
NEAREST, FURTHEST = 0.35, 0.68
"""Of a body from the robot's axis."""
SPACING = 0.08


def panda():
    rest = [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
    home = {f"panda_joint{number}": value for number, value in enumerate(rest, 1)}
    arm = Arm("arm", home, tool="panda_hand_tcp", finger="panda_finger_joint1")
    return Robot("panda", model_file("panda_description/urdf/panda.urdf"), [arm], height=HEIGHT)


def task(size=8, seed=0):
    """The bodies fill a sector around the robot, which widens with their number. At most 64 fit."""
    rng, spots = np.random.default_rng(seed), []
    while len(spots) < size:
        radius, angle = math.sqrt(rng.uniform(NEAREST**2, FURTHEST**2)), rng.uniform(0, 0.07 * size) - 1.9
        spot = (radius * math.cos(angle), radius * math.sin(angle))
        if all(math.dist(spot, other) >= SPACING for other in spots):
            spots.append(spot)
    bodies = [
        table("bench", (1.5, 1.5, HEIGHT), Pose.at()),
        box("tray", (0.22, 0.22, 0.005), Pose.at(-0.4, -0.35, HEIGHT), colour=(0.3, 0.7, 0.3)),
    ]
    for number, (x, y) in enumerate(spots):
        shape = CARTON if number >= 3 and rng.random() < 0.6 else CUBE
        colour = (0.9, 0.3, 0.2) if number < 3 else (0.6, 0.6, 0.7)
        pose = Pose.at(x, y, HEIGHT, rng.uniform(0, math.pi))
        bodies.append(box(f"body{number}", shape, pose, movable=True, colour=colour))
    goal = {f"body{number}": "tray" for number in range(3)}
    return rearrangement(World([panda()], bodies, seed), goal, ["bench"], sides=["top"])


def features(world):
    """Of a pose, where it is on the bench. Of a body, its height."""

    def vector(value):
        if isinstance(value, Pose):
            return value.position[:2]
        return world.body(value).size[2] if value in world.movables else None

    return vector
