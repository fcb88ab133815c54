"""Poses for a body on top of another. The sampler knows the fixed bodies, and nothing of the movable ones."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from stratagem.robots.poses import Array, Pose, shifted, transform
from stratagem.robots.shapes import body_hit
from stratagem.robots.world import World

_SHARE_SQUARE = 0.75
"""Of poses that are square with the support. The others have any yaw."""
_PATIENCE = 50
"""One in so many draws that overhang counts as a failed attempt, so that a time limit can stop the rest."""
_OVERSHOOT = 1.5
"""Positions are drawn from a range so much too wide, and pushed back in, so many are flush with an edge."""


def placements(
    world: World, name: str, support: str, at: Pose | None = None, tidy: bool = True
) -> Iterator[Pose | None]:
    """The body stands wholly on the support, which is `at` a pose, or where it started. None is a failure.

    Poses are uniform unless `tidy`, which favours those that are square with the support and at its edge.
    """
    body, base, rng = world.body(name), world.body(support), world.rng
    subject, frame = f"placing {name} on {support}", (at or base.pose).matrix
    fixed = [other for other in world.bodies.values() if not other.movable]
    centred = (transform(z=base.size[2], yaw=turn * math.pi / 32) for turn in range(32))
    if not any(base.bears(body, relative) for relative in centred):
        world.failures.note(subject, "it does not fit")
        return
    for attempt in count(1):
        yaw = math.pi / 2 * (rng.integers(4) if tidy and rng.random() < _SHARE_SQUARE else 4 * rng.random())
        room = np.maximum(base.half_extents(0) - body.half_extents(yaw), 0)
        x, y = room * np.clip(rng.uniform(-1, 1, 2) * (_OVERSHOOT if tidy else 1), -1, 1)
        relative = transform(x, y, base.size[2], yaw)
        if base.bears(body, relative) or base.bears(body, relative := _drawn_in(relative, rng.random())):
            pose = Pose(frame @ relative)
            causes = (body_hit(world, name, pose, other.name, other.pose) for other in fixed)
            yield pose if world.failures.note(subject, next(filter(None, causes), None)) else None
        elif attempt % _PATIENCE == 0:
            world.failures.note(subject, "it overhangs")
            yield None


def _drawn_in(relative: Array, share: float) -> Array:
    """Towards the centre, for a support that is round."""
    return shifted(relative, (*(-share * relative[:2, 3]), 0))
