"""Pick and place for one robot, bolted down or mobile, as a stream problem that other actions can join.

Samplers know only the fixed bodies. Tests between two bodies tell the planner which one is at fault. Motions
get the whole state, and are planned last.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from stratagem.errors import InputError
from stratagem.robots.bases import Base, parked, start_of
from stratagem.robots.collisions import TIGHT_CLEARANCE, Checker
from stratagem.robots.commands import drives, picks
from stratagem.robots.grasps import SIDES, grasps
from stratagem.robots.placements import placements
from stratagem.robots.poses import Pose
from stratagem.robots.reaches import Reach, reaches
from stratagem.robots.replay import Replay, ReplayError
from stratagem.robots.shapes import body_hit, hand_hit
from stratagem.robots.task import Task, sampler
from stratagem.robots.trajectory import Trajectory
from stratagem.robots.world import Grasp, State, World
from stratagem.streams import And, Or, PDDLProblem, from_list_fn, from_test

COST_PER_METRE = 4.0
"""Of the straight line between two poses of the base. Each action costs 1 besides."""

_PREDICATES = """(Arm ?a) (Movable ?o) (Fixed ?s) (Fits ?o ?s) (Tops ?o ?s) (Pose ?o ?p) (Rests ?o ?p ?s)
    (Atop ?p ?below) (Grasp ?a ?o ?g) (Stance ?k) (Reaches ?a ?o ?p ?g ?k) (Lifting ?k) (Route ?from ?to ?t)
    (PickPath ?k ?t) (PlacePath ?k ?t) (Apart ?o ?p ?other ?at) (HandClear ?a ?o ?p ?g ?other ?at)
    (ArmClear ?k ?other ?at) (At ?o ?p) (On ?o ?s) (Loaded ?s) (Holding ?a ?o ?g) (Empty ?a) (Parked ?k)
    (MayDrive) (Crowded ?o ?p) (Hindered ?a ?o ?p ?g) (Obstructed ?k)"""

_ACTIONS = """
  (:action pick
    :parameters (?a ?o ?s ?p ?g ?k ?t)
    :precondition (and (Empty ?a) (At ?o ?p) (Rests ?o ?p ?s) (Reaches ?a ?o ?p ?g ?k) (PickPath ?k ?t) (HERE)
                       (not (Loaded ?o)) (not (Hindered ?a ?o ?p ?g)) (not (Obstructed ?k)))
    :effect (and (Holding ?a ?o ?g) (not (Empty ?a)) (not (At ?o ?p)) (not (On ?o ?s)) (not (Loaded ?s))
                 (DONE)))

  (:action place
    :parameters (?a ?o ?s ?p ?g ?k ?t)
    :precondition (and (Holding ?a ?o ?g) (Rests ?o ?p ?s) (Reaches ?a ?o ?p ?g ?k) (PlacePath ?k ?t) (HERE)
                       (Fixed ?s) (not (Crowded ?o ?p)) (not (Hindered ?a ?o ?p ?g)) (not (Obstructed ?k)))
    :effect (and (At ?o ?p) (On ?o ?s) (Empty ?a) (not (Holding ?a ?o ?g)) (DONE)))

  (:derived (Crowded ?o ?p)
    (exists (?other ?at) (and (Pose ?o ?p) (Pose ?other ?at) (At ?other ?at)
                              (not (Apart ?o ?p ?other ?at)))))
  (:derived (Hindered ?a ?o ?p ?g)
    (exists (?other ?at) (and (Pose ?o ?p) (Grasp ?a ?o ?g) (Pose ?other ?at) (At ?other ?at)
                              (not (HandClear ?a ?o ?p ?g ?other ?at)))))
  (:derived (Obstructed ?k)
    (exists (?other ?at) (and (Lifting ?k) (Pose ?other ?at) (At ?other ?at)
                              (not (ArmClear ?k ?other ?at)))))"""

_STREAMS = """
  (:stream placement
    :inputs (?o ?s) :domain (Fits ?o ?s) :outputs (?p) :certified (and (Pose ?o ?p) (Rests ?o ?p ?s)))
  (:stream grasp
    :inputs (?a ?o) :domain (and (Arm ?a) (Movable ?o)) :outputs (?g) :certified (Grasp ?a ?o ?g))
  (:stream reach
    :inputs (?a ?o ?p ?g) :domain (and (Pose ?o ?p) (Grasp ?a ?o ?g))
    :outputs (?k) :certified (and (Stance ?k) (Lifting ?k) (Reaches ?a ?o ?p ?g ?k)))
  (:stream apart
    :inputs (?o ?p ?other ?at) :domain (and (Pose ?o ?p) (Pose ?other ?at))
    :certified (Apart ?o ?p ?other ?at))
  (:stream hand-clear
    :inputs (?a ?o ?p ?g ?other ?at) :domain (and (Pose ?o ?p) (Grasp ?a ?o ?g) (Pose ?other ?at))
    :certified (HandClear ?a ?o ?p ?g ?other ?at))
  (:stream arm-clear
    :inputs (?k ?other ?at) :domain (and (Lifting ?k) (Pose ?other ?at)) :certified (ArmClear ?k ?other ?at))
  (:stream pick-path
    :inputs (?k) :domain (Lifting ?k) :fluents (At Holding) :outputs (?t) :certified (PickPath ?k ?t))
  (:stream place-path
    :inputs (?k) :domain (Lifting ?k) :fluents (At Holding) :outputs (?t) :certified (PlacePath ?k ?t))"""

_MOVE = """
  (:action move
    :parameters (?from ?to ?t)
    :precondition (and (MayDrive) (Parked ?from) (Route ?from ?to ?t))
    :effect (and (Parked ?to) (not (Parked ?from)) (not (MayDrive))
                 (increase (total-cost) (Travel ?from ?to))))"""

_MOVE_STREAMS = """
  (:stream route
    :inputs (?from ?to) :domain (and (Stance ?from) (Stance ?to)) :fluents (At Holding)
    :outputs (?t) :certified (Route ?from ?to ?t))
  (:function (Travel ?from ?to) (and (Stance ?from) (Stance ?to)))"""

_STACK = """
  (:action stack
    :parameters (?a ?o ?s ?p ?g ?k ?t ?below)
    :precondition (and (Holding ?a ?o ?g) (Rests ?o ?p ?s) (Reaches ?a ?o ?p ?g ?k) (PlacePath ?k ?t) (HERE)
                       (Atop ?p ?below) (At ?s ?below) (not (Loaded ?s))
                       (not (Crowded ?o ?p)) (not (Hindered ?a ?o ?p ?g)) (not (Obstructed ?k)))
    :effect (and (At ?o ?p) (On ?o ?s) (Loaded ?s) (Empty ?a) (not (Holding ?a ?o ?g)) (DONE)))"""

_STACK_STREAMS = """
  (:stream stacking
    :inputs (?o ?s ?below) :domain (and (Tops ?o ?s) (Pose ?s ?below))
    :outputs (?p) :certified (and (Pose ?o ?p) (Rests ?o ?p ?s) (Atop ?p ?below)))"""


def travel(start: Base, end: Base) -> float:
    return 1 + COST_PER_METRE * math.hypot(end.x - start.x, end.y - start.y)


class Manipulation:
    """The parts of the problem. Add to them, and then call `task`.

    In an action's text, `(HERE)` asks that the base stands at `?k`, and the effect `(DONE)` pays for it.
    """

    def __init__(
        self,
        world: World,
        supports: Mapping[str, Collection[str]],
        arms: Collection[str] | None = None,
        sides: Collection[str] = SIDES,
        tidy: bool = True,
    ) -> None:
        """`supports` says what each movable body may be put on."""
        if len(world.robots) != 1 or not world.limbs:
            raise InputError("manipulation needs one robot, with at least one arm")
        self.world = world
        self.predicates, self.actions, self.streams = [_PREDICATES], [_ACTIONS], [_STREAMS]
        self.init: list[tuple[Any, ...]] = [("MayDrive",), *self._standing()]
        for arm in _several(arms or world.limbs):
            self.init += [("Arm", world.limb(arm).arm.name), ("Empty", arm)]
        for name, own in supports.items():
            if not world.body(name).movable:
                raise InputError(f"{name} cannot be put anywhere: it needs movable=True")
            if name in own:
                raise InputError(f"{name} cannot be put on itself")
            self.init += [("Tops" if world.body(s).movable else "Fits", name, s) for s in own]
        self.procedures = {
            "placement": sampler(partial(placements, world, tidy=tidy)),
            "grasp": from_list_fn(
                lambda arm, name: [(g,) for g in grasps(world, arm, name, _several(sides))]
            ),
            "reach": sampler(lambda arm, name, pose, grasp: reaches(world, grasp, pose)),
            "apart": from_test(self._is_apart),
            "hand-clear": from_test(self._is_hand_clear),
            "arm-clear": from_test(self._is_arm_clear),
            "pick-path": sampler(lambda reach, fluents: picks(world, self.state(fluents), reach)),
            "place-path": sampler(lambda reach, fluents: picks(world, self.state(fluents), reach, True)),
        }
        if any(fact[0] == "Tops" for fact in self.init):
            self.add(_STACK, _STACK_STREAMS, {"stacking": self.procedures["placement"]})
        for robot in world.bases:
            self.init += [("Stance", start_of(world, robot)), ("Parked", start_of(world, robot))]
            route = sampler(lambda a, b, fluents: drives(world, self.state(fluents), _base(a), _base(b)))
            self.add(
                _MOVE, _MOVE_STREAMS, {"route": route, "travel": lambda a, b: travel(_base(a), _base(b))}
            )

    def add(self, actions: str, streams: str, procedures: Mapping[str, Any], predicates: str = "") -> None:
        self.predicates.append(predicates)
        self.actions.append(actions)
        self.streams.append(streams)
        self.procedures |= procedures

    def state(self, fluents: Sequence[Sequence[Any]]) -> State:
        """From the facts that a stream with `:fluents (At Holding)` gets."""
        poses = {fact[1]: fact[2] for fact in fluents if fact[0].lower() == "at"}
        return State(
            self.world.home, poses, tuple(fact[3] for fact in fluents if fact[0].lower() == "holding")
        )

    def task(self, goal: Any, check_goal: Callable[[Replay], None]) -> Task:
        is_mobile, actions = bool(self.world.bases), "\n".join(self.actions)
        actions = actions.replace("(HERE)", "(Parked ?k)" if is_mobile else "")
        actions = actions.replace("(DONE)", "(MayDrive) (increase (total-cost) 1)")
        functions = "(:functions (Travel ?from ?to))" if is_mobile else ""
        domain = (
            f"(define (domain manipulation) (:predicates {' '.join(self.predicates)}) {functions}{actions})"
        )
        streams = f"(define (stream manipulation) {' '.join(self.streams)})"
        return Task(
            self.world, PDDLProblem(domain, {}, streams, self.procedures, self.init, goal), check_goal
        )

    def _standing(self) -> Iterator[tuple[Any, ...]]:
        world, start = self.world, Replay(self.world)
        try:
            start.run(Trajectory.of(world, ()), {})
        except ReplayError as error:
            raise InputError(f"the scene is not valid: {error}") from None
        loaded: set[str] = set()
        for name, body in world.bodies.items():
            if not body.movable:
                yield ("Fixed", name)
            elif (support := start.support(name)) is None:
                raise InputError(f"{name} does not stand flat and wholly on top of another body")
            elif support in loaded:
                raise InputError(f"{support} is movable, so at most one movable body may stand on it")
            else:
                loaded |= {support} if world.bodies[support].movable else set()
                yield from [("Movable", name), ("Pose", name, body.pose), ("At", name, body.pose)]
                yield from [("Rests", name, body.pose, support), ("On", name, support)]
        yield from (("Loaded", name) for name in sorted(loaded))

    def _is_apart(self, name: str, pose: Pose, other: str, at: Pose) -> bool:
        cause = None if name == other else body_hit(self.world, name, pose, other, at)
        return self.world.failures.note(f"fitting {name} in", cause)

    def _is_hand_clear(self, arm: str, name: str, pose: Pose, grasp: Grasp, other: str, at: Pose) -> bool:
        cause = None if name == other else hand_hit(self.world, grasp, pose, other, at)
        return self.world.failures.note(f"{arm} getting at {name}", cause)

    def _is_arm_clear(self, reach: Reach, other: str, at: Pose) -> bool:
        world, limb = self.world, self.world.limb(reach.arm)
        state = reach.strokes[0].state(world, limb, parked(world, State(world.home, {other: at}), reach.base))
        checker = Checker(world, limb, state, TIGHT_CLEARANCE)
        cause = None if other == reach.body else checker.first_hit(reach.paths[0][::2])
        return world.failures.note(f"{reach.arm} getting past {other}", cause)


def _several(names: str | Collection[str]) -> Collection[str]:
    return [names] if isinstance(names, str) else names


def _base(stance: Any) -> Base:
    return getattr(stance, "base", stance)


def rearrangement(
    world: World, goal: Mapping[str | tuple[str, ...], str], spare: Collection[str] = (), **options: Any
) -> Task:
    """Put each body of the goal on its support. A tuple of bodies means any one of them.

    Any movable body may also be put on the `spare` ones. The options are `arms`, `sides` and `tidy`.
    """
    wanted = [(_several(names), support) for names, support in goal.items()]
    supports = {name: [s for s in _several(spare) if s != name] for name in world.movables}
    for names, support in wanted:
        for name in names:
            supports[name] = list(dict.fromkeys([support, *supports.get(name, ())]))

    def check_goal(replay: Replay) -> None:
        for names, support in wanted:
            is_met = any(replay.stands_on(name, support) for name in names)
            replay.require(is_met, f"{' or '.join(names)} is not on {support}")

    formula = And(*(Or(*(("On", name, support) for name in names)) for names, support in wanted))
    return Manipulation(world, supports, **options).task(formula, check_goal)
