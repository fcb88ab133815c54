"""Grasps for a parallel gripper, from above or from the side. The fingers' values come from their shapes."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from stratagem.errors import InputError
from stratagem.pddl.messages import unknown
from stratagem.robots.bodies import Body
from stratagem.robots.poses import Array, Pose, inverse, rigid, shifted, tilt, transform
from stratagem.robots.shapes import GAP, body_shape, hand_shape
from stratagem.robots.world import Grasp, Limb, State, World

SIDES = ("top", "side")
_BELOW_TOP, _SIDE_BELOW_TOP, _DEEPEST = 0.01, 0.03, 0.035
"""Of the tool's origin: below the top for each kind of grasp, and behind the face for one from the side."""
_GRIP = 2e-4
"""The gap at which a finger counts as holding."""
_UPRIGHT = 0.02


def grasps(world: World, arm: str, name: str, sides: Collection[str] = SIDES) -> list[Grasp]:
    """Four directions around a box and eight around a cylinder, less those that the fingers cannot hold."""
    limb, body, found = world.limb(arm), world.body(name), []
    for side in set(sides) - set(SIDES):
        raise InputError(unknown("side", side, SIDES))
    world.show(State(world.home))
    resting = world.frame(limb.tool)
    for frame in _frames(world, limb, body, sides, resting):
        fit = "it would not be upright at home"
        if not body.upright or tilt(resting @ inverse(frame)) < _UPRIGHT:
            if (key := (limb, body.parts, frame.tobytes())) not in world.memo:
                world.memo[key] = _fit(world, limb, name, frame)
            fit = world.memo[key]
        if world.failures.note(f"{arm} grasping {name}", fit if isinstance(fit, str) else None):
            found.append(Grasp(arm, name, *fit))
    return found


def tool_axes(limb: Limb, approach: Array, closing: Array) -> Array:
    """The rotation that gives the tool's two axes these directions."""
    own, wanted = (
        (*axes, np.cross(*axes)) for axes in ((limb.arm.approach, limb.arm.closing), (approach, closing))
    )
    return np.transpose(wanted) @ np.array(own)


def _frames(world: World, limb: Limb, body: Body, sides: Collection[str], resting: Array) -> Iterator[Array]:
    """If the wrist rolls without end, of two frames half a turn apart only one is given."""
    rolls = np.isinf(world.upper[limb.joints[-1]])
    hands = (hand_shape(world, limb, opening) for opening in (limb.opened, limb.closed))
    lowest = max(hand.extent(np.array(limb.arm.approach)) for hand in hands) + 1.5 * GAP
    (x, y, z), height, n_turns = np.eye(3), body.size[2], 8 if body.is_round else 4
    for turn in range(n_turns):
        around = transform(yaw=math.tau * turn / n_turns)
        if "top" in sides and not (rolls and 2 * turn >= n_turns):
            yield around @ rigid(tool_axes(limb, -z, y), (0, 0, max(height / 2, height - _BELOW_TOP, lowest)))
        out = 0 if body.is_round else max(0, body.size[turn % 2] / 2 - _DEEPEST)
        centre = -out, 0, max(height / 2, height - _SIDE_BELOW_TOP)
        flips = [
            around @ rigid(tool_axes(limb, x, closing), centre) for closing in (y, -y) if "side" in sides
        ]
        yield from sorted(flips, key=lambda frame: tilt(resting @ inverse(frame)))[: 1 if rolls else 2]


def _fit(world: World, limb: Limb, name: str, frame: Array) -> tuple[Pose, float, float] | str:
    """The frame, centred between the fingers, with the grip and the opening. Or why there is none."""
    body, closing = body_shape(world, name), np.array(limb.arm.closing)
    wide, shut = (hand_shape(world, limb, opening) for opening in (limb.opened, limb.closed))
    sides = np.sign(((wide.centres - shut.centres) @ closing).round(6))

    def gaps(opening: float, parts: tuple[int, ...] = (1, -1)) -> Array:
        """To the fingers on each side, or with a part of 0 to the palm."""
        each = np.array([*hand_shape(world, limb, opening).put(frame).gaps(body.put(np.eye(4)), 1.0)])
        return np.array([each[sides == part].min(initial=1.0) for part in parts])

    def opening_for(gap: float) -> float:
        low, high = limb.closed, limb.opened
        for _ in range(12):
            middle = (low + high) / 2
            low, high = (middle, high) if gaps(middle).min() < gap else (low, middle)
        return high

    for _ in range(3):
        first, second = gaps(limb.opened)
        frame = shifted(frame, frame[:3, :3] @ closing * (second - first) / 2)
    if gaps(limb.opened).min() < GAP:
        return "the gripper does not open wide enough"
    if gaps(limb.opened, (0,)).min() < GAP:
        return "the palm hits it"
    if gaps(limb.closed).min() > 3 * _GRIP:
        return "the fingers close without touching it"
    grip = opening_for(_GRIP)
    if gaps(grip).max() > 3 * _GRIP:
        return "the fingers do not both touch it"
    return Pose(frame), grip, opening_for(1.5 * GAP)
