"""Inverse kinematics for a whole pick, pour or press, with a pose for the base if it moves.

A *stroke* is a short path of the tool, such as the straight way in to a grasp. A *reach* has the joint
values for an action's strokes, clear of fixed bodies and of the robot. `commands` joins it to the arm's home.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stratagem.robots.bases import Base, base_hit, parked
from stratagem.robots.collisions import ARM_CLEARANCE, BASE_CLEARANCE, TIGHT_CLEARANCE, Checker
from stratagem.robots.grasps import tool_axes
from stratagem.robots.kinematics import Solver
from stratagem.robots.poses import Array, Pose, inverse, rigid, shifted, transform
from stratagem.robots.shapes import body_shape, hand_hit, hand_shape, is_below
from stratagem.robots.world import Grasp, Limb, State, World

POURING_TILT = 1.9
_ABOVE_BOWL = 0.08
_SHARES = np.linspace(1, 0, 5)
"""How much of a straight stroke is left at each waypoint."""
_SOLVES, _BASES = 6, 40
"""One attempt makes at most so many tries at the arm, and so many at the base for each."""


class Stroke(NamedTuple):
    targets: Sequence[Array]
    """Frames of the tool, from the outer end to the inner."""
    opening: float
    grasp: Grasp | None = None
    below: Sequence[str] = ()
    """The bodies that the carried one may touch."""

    def state(self, world: World, limb: Limb, around: State) -> State:
        state = around.moved(limb.fingers, world.finger_values(limb, self.opening))
        return State(state.configuration, state.poses, (*state.grasps, self.grasp)) if self.grasp else state


@dataclass(frozen=True, eq=False, repr=False)
class Reach:
    arm: str
    body: str
    """What is picked, poured into or pressed."""
    pose: Pose
    base: Base | None
    strokes: Sequence[Stroke]
    paths: Sequence[Array]
    """The arm's values at each stroke's targets."""

    def __repr__(self) -> str:
        return repr(self.base) if self.base else "reach"


def reaches(world: World, grasp: Grasp, pose: Pose) -> Iterator[Reach | None]:
    """For a pick or a place. None is a failed attempt, and it ends if no attempt could succeed."""
    limb, contact = world.limb(grasp.arm), pose.matrix @ grasp.tool.matrix
    subject, fixed = f"{grasp.arm} reaching {grasp.body}", [b for b in world.bodies.values() if not b.movable]
    for body in fixed:
        if cause := hand_hit(world, grasp, pose, body.name, body.pose):
            world.failures.note(subject, cause)
            return iter(())
    below = [body.name for body in fixed if is_below(world, body.name, body.pose, pose)]
    bare = Stroke(_straight(contact, -limb.arm.standoff * contact[:3, :3] @ limb.arm.approach), grasp.opening)
    laden = Stroke(_straight(contact, np.array([0, 0, limb.arm.lift])), grasp.grip, grasp, below)
    return _attempts(world, limb, subject, grasp.body, pose, lambda: (bare, laden), 0.0)


def pours(world: World, grasp: Grasp, bowl: str, pose: Pose) -> Iterator[Reach | None]:
    """The cup tips over sideways, with its lip above the centre of the bowl."""
    limb, (diameter, _, height) = world.limb(grasp.arm), world.body(grasp.body).size
    across = grasp.tool.matrix[:3, :3] @ limb.arm.closing
    to_lip = transform(yaw=-math.atan2(across[1], across[0]))
    top = pose.position + np.array([0, 0, world.body(bowl).size[2] + _ABOVE_BOWL])

    def strokes() -> Sequence[Stroke]:
        yaw, side, targets = world.rng.uniform(0, math.tau), world.rng.choice((-1, 1)), []
        for angle in np.linspace(0, side * POURING_TILT, 12):
            cos, sin = math.cos(angle), math.sin(angle)
            lip = transform(top[0], top[1], top[2] + height * max(cos, 0), yaw) @ rigid(
                [cos, 0, sin, 0, 1, 0, -sin, 0, cos]
            )
            targets.append(lip @ transform(-side * diameter / 2, 0, -height) @ to_lip @ grasp.tool.matrix)
        return [Stroke(targets, grasp.grip, grasp)]

    return _attempts(
        world, limb, f"{grasp.arm} pouring into {bowl}", bowl, pose, strokes, 2 * (height + diameter)
    )


def presses(world: World, arm: str, button: str) -> Iterator[Reach | None]:
    """The closed fingers come down to the top of a fixed body."""
    limb, body, (_, y, z) = world.limb(arm), world.body(button), np.eye(3)
    hand, shape = hand_shape(world, limb, limb.closed), body_shape(world, button)
    high = body.pose.matrix @ rigid(tool_axes(limb, -z, y), (body.size[2] + limb.arm.standoff) * z)
    drop = min(hand.put(high).gaps(shape.put(body.pose.matrix), 1.0)) - 1.5 * TIGHT_CLEARANCE
    contact = inverse(body.pose.matrix) @ shifted(high, -drop * z)

    def strokes() -> Sequence[Stroke]:
        turned = body.pose.matrix @ transform(yaw=math.pi / 2 * world.rng.integers(4)) @ contact
        return [Stroke(_straight(turned, limb.arm.standoff * z), limb.closed)]

    return _attempts(world, limb, f"{arm} pressing {button}", button, body.pose, strokes, TIGHT_CLEARANCE)


def _straight(contact: Array, away: Array) -> list[Array]:
    return [shifted(contact, share * away) for share in _SHARES]


class _Span(NamedTuple):
    shoulder: Array
    """Where the first joint is at the start."""
    wrist: Array
    """Where the last joint is in the tool's frame, with a 1 appended."""
    length: float
    """The two are never further apart."""


def _attempts(
    world: World,
    limb: Limb,
    subject: str,
    body: str,
    pose: Pose,
    draw: Callable[[], Sequence[Stroke]],
    spread: float,
) -> Iterator[Reach | None]:
    """If the tool's frames differ from one `draw` to the next, their origins stay within the `spread`."""
    span, is_mobile = _span(world, limb), limb.robot.name in world.bases
    offset = draw()[0].targets[-1][:3] @ span.wrist - span.shoulder
    slack = spread and spread + 2 * math.hypot(*span.wrist[:3])
    if np.linalg.norm(offset[2:] if is_mobile else offset) > span.length + slack:
        world.failures.note(subject, "out of reach")
        return
    while True:
        for attempt in range(_SOLVES):
            strokes = draw()
            base = _base(world, limb, strokes[0].targets[-1]) if is_mobile else None
            if isinstance(base, str):
                world.failures.note(subject, base)
                continue
            from_home = attempt < (_SOLVES - 1 if is_mobile else 1)
            paths = _solve(world, limb, parked(world, State(world.home), base), strokes, from_home)
            world.failures.note(subject, paths if isinstance(paths, str) else None)
            if not isinstance(paths, str):
                yield Reach(limb.arm.name, body, pose, base, strokes, paths)
                break
        else:
            yield None


def _span(world: World, limb: Limb) -> _Span:
    if limb not in world.memo:
        world.show(State(world.home))
        anchors = world.data.xanchor[limb.joints]
        travel = (world.upper - world.lower)[limb.joints][~world.turns[limb.joints]].sum()
        length = np.linalg.norm(np.diff(anchors, axis=0), axis=1).sum() + travel
        world.memo[limb] = _Span(
            anchors[0], inverse(world.frame(limb.tool)) @ (*anchors[-1], 1), float(length)
        )
    return world.memo[limb]


def _base(world: World, limb: Limb, target: Array) -> Base | str:
    """A free pose with the wrist within reach in front of the shoulder, and the hand pointing away."""
    span, robot, rng = _span(world, limb), limb.robot, world.rng
    mount = inverse(transform(*robot.base[:2], 0, robot.base[2]))[:2] @ (*span.shoulder, 1)
    wrist, (dx, dy, dz) = target[:3] @ span.wrist, target[:3, :3] @ limb.arm.approach
    furthest = math.sqrt(max(0, span.length**2 - (wrist[2] - span.shoulder[2]) ** 2))
    spread = math.pi * (0.45 + 0.55 * abs(dz))
    checker, cause = Checker(world, world.base(robot.name), State(world.home), BASE_CLEARANCE), ""
    for _ in range(_BASES):
        heading, distance = math.atan2(dy, dx) + rng.uniform(-spread, spread), furthest * rng.uniform(0.4, 1)
        yaw = math.remainder(heading + rng.uniform(-1, 1), math.tau)
        x, y = (
            transform(wrist[0], wrist[1], 0, heading)[:2] @ (-distance, 0, 0, 1)
            - transform(yaw=yaw)[:2, :2] @ mount
        ).tolist()
        if not (cause := base_hit(world, Base(robot.name, x, y, yaw), checker) or ""):
            return Base(robot.name, x, y, yaw)
    return cause


def _solve(
    world: World, limb: Limb, state: State, strokes: Sequence[Stroke], from_home: bool
) -> list[Array] | str:
    solver, paths = Solver(world, limb, state), []
    inner = solver.solve(strokes[0].targets[-1], world.home[limb.joints] if from_home else solver.random())
    if inner is None:
        return "out of reach"
    for stroke in strokes:
        if (path := solver.follow(stroke.targets[-2::-1], solver.unwound(inner))) is None:
            return "the way in is out of reach"
        own = stroke.state(world, limb, state)
        cause = Checker(world, limb, own, ARM_CLEARANCE).hit(path[-1])
        if cause := cause or Checker(world, limb, own, TIGHT_CLEARANCE, stroke.below).first_hit(path[:-1]):
            return cause
        paths.append(path[::-1])
    return paths
