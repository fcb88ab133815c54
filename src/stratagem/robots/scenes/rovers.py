"""The paper's third domain: two rovers take samples and photographs, and report them to a lander.

A low wall parts the rovers, so each can reach only some of the places. Pillars block both wheels and sight.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import mujoco
import numpy as np

from stratagem.robots.bases import Base, base_hit, is_connected, parked, start_of
from stratagem.robots.bodies import Body, box, cylinder
from stratagem.robots.commands import drives
from stratagem.robots.manipulation import travel
from stratagem.robots.models import rover
from stratagem.robots.poses import Pose, shifted
from stratagem.robots.replay import Replay
from stratagem.robots.scenes.layout import BLUE, BROWN, RED, scatter
from stratagem.robots.task import Action, Task, commanded, sampler
from stratagem.robots.trajectory import Event, Move
from stratagem.robots.visibility import sight_hit, viewpoints
from stratagem.robots.world import State, World
from stratagem.streams import And, Or, PDDLProblem, from_test

CAMERA_RANGE, RADIO_RANGE = 2.0, 4.0
_FIELD_OF_VIEW, _OVER = math.radians(60), 0.05
_SIDE, _MOUND, _N_PILLARS, _N_SITES = 2.5, (0.3, 0.3, 0.3), 8, 3

DOMAIN = """
(define (domain rovers)
  (:predicates (Rover ?v) (Pair ?v ?other) (Target ?x) (Objective ?x) (Lander ?x) (Site ?x) (Spot ?v ?q)
               (Sees ?v ?q ?x) (Over ?v ?q ?x) (Route ?v ?from ?to ?t) (Unhidden ?v ?q ?x ?other ?at)
               (Parked ?v ?q) (MayDrive ?v) (Calibrated ?v) (Full ?v) (Knows ?v ?x) (Received ?x)
               (Hidden ?v ?q ?x))
  (:functions (Travel ?v ?from ?to))

  (:action drive
    :parameters (?v ?from ?to ?t)
    :precondition (and (MayDrive ?v) (Parked ?v ?from) (Route ?v ?from ?to ?t))
    :effect (and (Parked ?v ?to) (not (Parked ?v ?from)) (not (MayDrive ?v))
                 (increase (total-cost) (Travel ?v ?from ?to))))

  (:action sample
    :parameters (?v ?x ?q)
    :precondition (and (Parked ?v ?q) (Over ?v ?q ?x) (not (Full ?v)))
    :effect (and (Knows ?v ?x) (Full ?v) (MayDrive ?v) (increase (total-cost) 1)))

  (:action drop
    :parameters (?v)
    :precondition (and (Rover ?v) (Full ?v))
    :effect (and (not (Full ?v)) (increase (total-cost) 1)))

  (:action calibrate
    :parameters (?v ?x ?q)
    :precondition (and (Parked ?v ?q) (Objective ?x) (Sees ?v ?q ?x) (not (Hidden ?v ?q ?x)))
    :effect (and (Calibrated ?v) (MayDrive ?v) (increase (total-cost) 1)))

  (:action photograph
    :parameters (?v ?x ?q)
    :precondition (and (Parked ?v ?q) (Objective ?x) (Sees ?v ?q ?x) (Calibrated ?v) (not (Hidden ?v ?q ?x)))
    :effect (and (Knows ?v ?x) (not (Calibrated ?v)) (MayDrive ?v) (increase (total-cost) 1)))

  (:action report
    :parameters (?v ?x ?lander ?q)
    :precondition (and (Parked ?v ?q) (Knows ?v ?x) (Lander ?lander) (Sees ?v ?q ?lander)
                       (not (Hidden ?v ?q ?lander)))
    :effect (and (Received ?x) (MayDrive ?v) (increase (total-cost) 1)))

  (:derived (Hidden ?v ?q ?x)
    (exists (?other ?at) (and (Sees ?v ?q ?x) (Pair ?v ?other) (Spot ?other ?at) (Parked ?other ?at)
                              (not (Unhidden ?v ?q ?x ?other ?at))))))
"""

STREAMS = """
(define (stream rovers)
  (:stream viewpoint
    :inputs (?v ?x) :domain (and (Rover ?v) (Target ?x))
    :outputs (?q) :certified (and (Spot ?v ?q) (Sees ?v ?q ?x)))
  (:stream over
    :inputs (?v ?x) :domain (and (Rover ?v) (Site ?x))
    :outputs (?q) :certified (and (Spot ?v ?q) (Over ?v ?q ?x)))
  (:stream unhidden
    :inputs (?v ?q ?x ?other ?at) :domain (and (Sees ?v ?q ?x) (Pair ?v ?other) (Spot ?other ?at))
    :certified (Unhidden ?v ?q ?x ?other ?at))
  (:stream route
    :inputs (?v ?from ?to) :domain (and (Spot ?v ?from) (Spot ?v ?to)) :fluents (Parked)
    :outputs (?t) :certified (Route ?v ?from ?to ?t))
  (:function (Travel ?v ?from ?to) (and (Spot ?v ?from) (Spot ?v ?to))))
"""


def rovers(size: int = 4, seed: int = 0) -> Task:
    """Report a photograph of each of `size` objectives, a rock and some soil. End empty, at the start."""
    area = (0.2 - _SIDE, _SIDE - 0.2) * 2
    starts = {"west": (-1.0, -1.75, 0.0), "east": (1.0, -1.75, 0.0)}
    bodies = _terrain(np.random.default_rng(seed), size, [start[:2] for start in starts.values()])
    world = World([rover(name, base=start, area=area) for name, start in starts.items()], bodies, seed)
    objectives, rocks, soils = (
        [n for n in world.bodies if n.startswith(k)] for k in ("objective", "rock", "soil")
    )
    wanted = [*([name] for name in objectives), rocks, soils]

    init: list[tuple[Any, ...]] = [("Lander", "lander"), ("Target", "lander"), ("Pair", *starts)]
    init += [("Pair", *reversed(starts)), *(("Site", name) for name in rocks + soils)]
    init += [(kind, name) for name in objectives for kind in ("Objective", "Target")]
    goal = [Or(*(("Received", name) for name in names)) for names in wanted]
    for name in starts:
        start = start_of(world, name)
        init += [("Rover", name), ("MayDrive", name), ("Spot", name, start), ("Parked", name, start)]
        goal += [("Parked", name, start), ("not", ("Full", name))]
    procedures = {
        "viewpoint": sampler(lambda name, target: viewpoints(world, name, target, _range_to(target))),
        "over": sampler(partial(_poses_over, world)),
        "unhidden": from_test(partial(_is_unhidden, world)),
        "route": sampler(partial(_routes, world)),
        "travel": lambda name, start, end: travel(start, end),
    }
    problem = PDDLProblem(DOMAIN, {}, STREAMS, procedures, init, And(*goal))
    judges = {"sample": _judge_sample, "calibrate": _judge_sight, "photograph": _judge_sight}
    judges |= {"report": _judge_sight, "drop": _judge_drop}
    return Task(world, problem, partial(_check_goal, wanted), _steps, judges)


def _terrain(rng: np.random.Generator, size: int, starts: Sequence[tuple[float, float]]) -> list[Body]:
    lander = (-1.9, -1.9)
    bodies = [
        box("lander", (0.5, 0.6, 0.7), Pose.at(*lander), colour=(0.9, 0.75, 0.2)),
        box("wall", (0.1, 2 * _SIDE, 0.1), Pose.at()),
    ]

    def is_allowed(x: float, y: float) -> bool:
        return abs(x) > 0.4 and all(math.dist((x, y), taken) > 0.7 for taken in (lander, *starts))

    number = size + _N_PILLARS + 2 * _N_SITES
    poses = (
        Pose.at(*point) for point in scatter(rng, number, (0.3 - _SIDE, _SIDE - 0.3) * 2, 0.6, is_allowed)
    )
    for at in range(1, size + 1):
        bodies.append(box(f"mound{at}", _MOUND, pose := next(poses), colour=BROWN))
        bodies.append(
            box(f"objective{at}", (0.1, 0.1, 0.1), Pose(shifted(pose.matrix, (0, 0, _MOUND[2]))), colour=BLUE)
        )
    bodies += [box(f"pillar{at + 1}", (0.25, 0.25, 1.0), next(poses)) for at in range(_N_PILLARS)]
    for at in range(1, _N_SITES + 1):
        bodies.append(box(f"rock{at}", (0.08, 0.08, 0.015), next(poses), colour=(0.15, 0.15, 0.15)))
        bodies.append(cylinder(f"soil{at}", 0.1, 0.005, next(poses), colour=RED))
    return bodies


def _range_to(target: str) -> float:
    return RADIO_RANGE if target == "lander" else CAMERA_RANGE


def _poses_over(world: World, name: str, site: str) -> Iterator[Base | None]:
    x, y = world.body(site).pose.position[:2].tolist()
    while True:
        base = Base(name, x, y, world.rng.uniform(-math.pi, math.pi))
        cause = base_hit(world, base) if is_connected(world, base) else "the base cannot get there"
        yield base if world.failures.note(f"{name} getting over {site}", cause) else None


def _is_unhidden(world: World, name: str, base: Base, target: str, other: str, at: Base) -> bool:
    cause = sight_hit(world, parked(world, State(world.home), base, at), name, target, math.inf)
    return world.failures.note(f"{name} looking past {other}", cause)


def _routes(
    world: World, name: str, start: Base, end: Base, fluents: Sequence[Sequence[Any]]
) -> Iterator[Any]:
    return drives(world, parked(world, State(world.home), *(fact[2] for fact in fluents)), start, end)


def _steps(action: Action) -> Iterator[Move | Event]:
    kind, (name, *others) = action
    return commanded(action) if kind == "drive" else iter([Event(kind, name, others[0] if others else "")])


def _position(replay: Replay, name: str) -> Any:
    return replay.data.qpos[replay.world.base(name).joints[:2]]


def _last(replay: Replay, name: str, kinds: Sequence[str]) -> list[str]:
    """The kinds of a rover's latest two events among these."""
    return [h.event.kind for h in replay.history if h.event.actor == name and h.event.kind in kinds][-2:]


def _judge_sample(replay: Replay, event: Event) -> None:
    _, name, site = event
    replay.require(
        math.dist(_position(replay, name), replay.frame(site)[:2, 3]) < _OVER, f"{name} misses {site}"
    )
    replay.require(_last(replay, name, ["sample", "drop"]) != ["sample", "sample"], f"{name} is full")


def _judge_drop(replay: Replay, event: Event) -> None:
    replay.require(
        _last(replay, event.actor, ["sample", "drop"]) == ["sample", "drop"], f"{event.actor} is empty"
    )


def _judge_sight(replay: Replay, event: Event) -> None:
    (kind, name, subject), world, geom = event, replay.world, np.zeros(1, np.int32)
    target, camera = (
        "lander" if kind == "report" else subject,
        replay.link_frame(world.link(world.robots[name], "camera")),
    )
    ray = replay.data.geom_xpos[world.geoms(world.body_link(target))[0]] - camera[:3, 3]
    mujoco.mj_ray(replay.model, replay.data, camera[:3, 3].copy(), ray, None, True, -1, geom)
    distance = np.linalg.norm(ray)
    replay.require(distance <= _range_to(target), f"{target} is out of range for {name}")
    replay.require(world.owner(geom[0]) == target, f"{world.owner(geom[0])} hides {target} from {name}")
    if kind == "report":
        learned = {Event("sample", name, subject), Event("photograph", name, subject)}
        replay.require(any(h.event in learned for h in replay.history), f"{name} knows nothing of {subject}")
    else:
        replay.require(ray @ camera[:3, 0] > distance * math.cos(_FIELD_OF_VIEW / 2), f"{name} looks away")
    if kind == "photograph":
        kinds = ["calibrate", "photograph"]
        replay.require(_last(replay, name, kinds) == kinds, f"{name} is not calibrated")


def _check_goal(wanted: Sequence[Sequence[str]], replay: Replay) -> None:
    received = {h.event.body for h in replay.history if h.event.kind == "report"}
    for names in wanted:
        replay.require(received.intersection(names), f"nothing of {' or '.join(names)} is reported")
    for name, robot in replay.world.robots.items():
        replay.require(math.dist(_position(replay, name), robot.base[:2]) < 1e-6, f"{name} is not back")
        replay.require(_last(replay, name, ["sample", "drop"])[-1:] != ["sample"], f"{name} is full")
