"""RRT-Connect (Kuffner and LaValle, 2000): two trees grow towards random points and each other."""

import numpy as np

from stratagem.robots.collisions import Checker
from stratagem.robots.poses import Array

_STRIDE = 0.15
"""The longest edge, as a share of the diagonal of the space."""


class _Tree:
    """Distances are scaled by the joints' levers, so that they are about those that links travel."""

    def __init__(self, checker: Checker, root: Array, stride: float) -> None:
        self._checker, self._stride = checker, stride
        self.nodes, self._parents = root[None], [-1]

    def grow(self, target: Array) -> bool:
        """By one edge from the nearest node, if that is free."""
        distances = np.linalg.norm((self.nodes - target) * self._checker.levers, axis=1)
        parent = int(distances.argmin())
        near = self.nodes[parent]
        if distances[parent] > self._stride:
            target = near + (target - near) * self._stride / distances[parent]
        if self._checker.sweep([near, target]):
            return False
        self.nodes = np.vstack([self.nodes, target])
        self._parents.append(parent)
        return True

    def reach(self, target: Array) -> bool:
        while self.grow(target):
            if (self.nodes[-1] == target).all():
                return True
        return False

    def branch(self) -> list[Array]:
        """From the newest node to the root."""
        ats = [len(self.nodes) - 1]
        while ats[-1]:
            ats.append(self._parents[ats[-1]])
        return list(self.nodes[ats])


def connect(checker: Checker, start: Array, goal: Array, n_checks: float) -> list[Array] | None:
    """A free path, if one is found within about so many checks."""
    world, joints, most_checks = checker.world, checker.group.joints, checker.n_checks + n_checks
    lower = np.where(np.isinf(world.lower[joints]), np.minimum(start, goal) - 1, world.lower[joints])
    upper = np.where(np.isinf(world.upper[joints]), np.maximum(start, goal) + 1, world.upper[joints])
    stride = _STRIDE * float(np.linalg.norm((upper - lower) * checker.levers))
    one, other = first, last = _Tree(checker, start, stride), _Tree(checker, goal, stride)
    while checker.n_checks <= most_checks:
        if one.grow(world.rng.uniform(lower, upper)) and other.reach(one.nodes[-1]):
            return first.branch()[::-1] + last.branch()[1:]
        one, other = other, one
    return None


def shortened(checker: Checker, path: list[Array]) -> Array:
    """Goes from each waypoint straight to the last one that it can."""
    kept = [0]
    while (at := kept[-1]) < len(path) - 1:
        leaps = (to for to in range(len(path) - 1, at + 1, -1) if not checker.sweep([path[at], path[to]]))
        kept.append(next(leaps, at + 1))
    return np.array(path)[kept]
