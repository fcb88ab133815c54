"""Whole motions, checked against everything in a state. An arm's motion starts and ends at its home.

Each sampler yields a `Command`, or None for a failed attempt, and tries harder each time. It ends at once if
something blocks a part of the motion that no attempt could change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from stratagem.robots.bases import Base, parked
from stratagem.robots.collisions import ARM_CLEARANCE, BASE_CLEARANCE, TIGHT_CLEARANCE, Checker
from stratagem.robots.kinematics import Solver
from stratagem.robots.motion import plan_level_path, plan_path
from stratagem.robots.poses import Array, nearest_turn
from stratagem.robots.reaches import Reach, Stroke
from stratagem.robots.shapes import is_below
from stratagem.robots.trajectory import Command, Event, Move
from stratagem.robots.world import Limb, State, World

_MOST_EFFORT = 4


def drives(world: World, state: State, start: Base, end: Base) -> Iterator[Command | None]:
    group, subject = world.base(start.robot), f"{start.robot} driving"
    checker = Checker(world, group, state, BASE_CLEARANCE)
    ends = np.array([start[1:], (end.x, end.y, nearest_turn(end.yaw, start.yaw))], float)
    if cause := checker.first_hit(ends):
        world.failures.note(subject, cause)
        return
    for effort in count(1):
        path = plan_path(checker, ends[0], ends[1], min(effort, _MOST_EFFORT))
        world.failures.note(subject, path if isinstance(path, str) else None)
        yield None if isinstance(path, str) else Command((Move(group.joints, path),))


def picks(world: World, state: State, reach: Reach, is_place: bool = False) -> Iterator[Command | None]:
    """Open, swing out, approach, close, lift and swing home. A place is the same backwards."""
    limb, (bare, laden) = world.limb(reach.arm), reach.strokes
    others = {name: pose for name, pose in state.poses.items() if name != reach.body}
    below = [
        *laden.below,
        *(name for name, pose in others.items() if is_below(world, name, pose, reach.pose)),
    ]
    without = replace(_around(world, state, reach), poses=others)
    beside = replace(without, poses=others | {reach.body: reach.pose})
    opening = _fingers(world, limb, limb.closed, bare.opening)
    closing = _fingers(world, limb, bare.opening, laden.opening)
    hand = replace(limb, joints=limb.fingers)
    cause = Checker(world, hand, beside, TIGHT_CLEARANCE).sweep(opening.path)
    inside = without.moved(limb.joints, reach.paths[0][-1])
    if cause := cause or Checker(world, hand, inside, TIGHT_CLEARANCE).sweep(closing.path):
        world.failures.note(_subject(reach), cause)
        return
    for paths in _ways_in(world, reach, [(bare, beside), (laden._replace(below=below), without)]):
        if paths is None:
            yield None
            continue
        event = Event("release" if is_place else "grasp", reach.arm, reach.body)
        out, back = Move(limb.joints, paths[0]), Move(limb.joints, paths[1][::-1])
        steps: tuple[Move | Event, ...] = opening, out, closing, event, back
        yield Command(tuple(map(_backwards, steps[::-1])) if is_place else steps)


def visits(world: World, state: State, reach: Reach, kind: str) -> Iterator[Command | None]:
    """Out to the end of a pour or a press, an event of this kind, and home the same way."""
    for paths in _ways_in(world, reach, [(reach.strokes[0], _around(world, state, reach))]):
        out = paths and Move(world.limb(reach.arm).joints, paths[0])
        yield Command((out, Event(kind, reach.arm, reach.body), _backwards(out))) if out else None


def _subject(reach: Reach) -> str:
    return f"{reach.arm} moving to {reach.body}"


def _around(world: World, state: State, reach: Reach) -> State:
    grasps = tuple(grasp for grasp in state.grasps if grasp.arm != reach.arm)
    return replace(parked(world, state, reach.base), grasps=grasps)


def _fingers(world: World, limb: Limb, *openings: float) -> Move:
    return Move(limb.fingers, np.array([world.finger_values(limb, opening) for opening in openings]))


def _backwards(step: Move | Event) -> Move | Event:
    return Move(step.joints, step.path[::-1]) if isinstance(step, Move) else step


def _ways_in(
    world: World, reach: Reach, strokes: Sequence[tuple[Stroke, State]]
) -> Iterator[list[Array] | None]:
    """For each stroke, a path from home to its inner end."""
    limb, subject = world.limb(reach.arm), _subject(reach)
    home, swings = world.home[limb.joints], []
    for (stroke, around), path in zip(strokes, reach.paths, strict=True):
        state = stroke.state(world, limb, around)
        swings.append(Checker(world, limb, state, ARM_CLEARANCE))
        cause = swings[-1].first_hit(np.array([home, path[0]]))
        if cause := cause or Checker(world, limb, state, TIGHT_CLEARANCE, stroke.below).sweep(path):
            world.failures.note(subject, cause)
            return
    for effort in count(1):
        ways = []
        for (stroke, around), checker, path in zip(strokes, swings, reach.paths, strict=True):
            if stroke.grasp and world.body(stroke.grasp.body).upright:
                up = stroke.grasp.tool.matrix[2, :3]
                swing = plan_level_path(checker, Solver(world, limb, around), up, home, path[0])
            else:
                swing = plan_path(checker, home, path[0], min(effort, _MOST_EFFORT))
            if isinstance(swing, str):
                break
            ways.append(np.concatenate([swing, path[1:]]))
        yield ways if world.failures.note(subject, swing if isinstance(swing, str) else None) else None
