"""After the paper's tasks for a real PR2, which stands at a table and uses both arms.

- `serve`: pour the water from the green cup into the bowl, and put the blue cup and the cabbage on the tray.
- `cook`: cook the cabbage, and put it on the tray. Only the right arm reaches it, only the left the stove.
- `stack`: put the red block on the tray, the yellow block on the red one, and the blue cup on top.
"""

from functools import partial
from typing import Any

import numpy as np

from stratagem.errors import InputError
from stratagem.pddl.messages import unknown
from stratagem.robots.bodies import Body, box, cylinder, table
from stratagem.robots.commands import visits
from stratagem.robots.manipulation import Manipulation
from stratagem.robots.models import pr2
from stratagem.robots.poses import Pose
from stratagem.robots.reaches import pours, presses
from stratagem.robots.replay import Replay
from stratagem.robots.scenes.layout import BLUE, BROWN, GREEN, RED, scatter
from stratagem.robots.task import Task, sampler
from stratagem.robots.world import World
from stratagem.streams import And

_HEIGHT = 0.73
_CUP, _BLOCK = (0.05, 0.12), (0.06, 0.06, 0.1)
_GOALS: dict[str, list[tuple[str, ...]]] = {
    "serve": [("Full", "bowl"), ("On", "blue_cup", "tray"), ("On", "cabbage", "tray")],
    "cook": [("Cooked", "cabbage"), ("On", "cabbage", "tray")],
    "stack": [
        ("On", "red_block", "tray"),
        ("On", "yellow_block", "red_block"),
        ("On", "blue_cup", "yellow_block"),
    ],
}
TASKS = tuple(_GOALS)

_PREDICATES = """(Cup ?o) (Bowl ?o) (Food ?o) (Switch ?button ?stove) (Button ?button)
    (Pours ?a ?cup ?g ?bowl ?p ?k) (Presses ?a ?button ?k) (Pouring ?k) (Pressing ?k)
    (PourPath ?k ?t) (PressPath ?k ?t) (Full ?o) (Cooked ?o)"""

_ACTIONS = """
  (:action pour
    :parameters (?a ?cup ?bowl ?g ?p ?k ?t)
    :precondition (and (Holding ?a ?cup ?g) (Full ?cup) (At ?bowl ?p) (Pours ?a ?cup ?g ?bowl ?p ?k)
                       (PourPath ?k ?t) (HERE))
    :effect (and (Full ?bowl) (not (Full ?cup)) (DONE)))

  (:action cook
    :parameters (?a ?o ?stove ?button ?k ?t)
    :precondition (and (Empty ?a) (Food ?o) (On ?o ?stove) (Switch ?button ?stove) (Presses ?a ?button ?k)
                       (PressPath ?k ?t) (HERE))
    :effect (and (Cooked ?o) (DONE)))"""

_STREAMS = """
  (:stream pouring
    :inputs (?a ?cup ?g ?bowl ?p) :domain (and (Cup ?cup) (Grasp ?a ?cup ?g) (Bowl ?bowl) (Pose ?bowl ?p))
    :outputs (?k) :certified (and (Stance ?k) (Pouring ?k) (Pours ?a ?cup ?g ?bowl ?p ?k)))
  (:stream pressing
    :inputs (?a ?button) :domain (and (Arm ?a) (Button ?button))
    :outputs (?k) :certified (and (Stance ?k) (Pressing ?k) (Presses ?a ?button ?k)))
  (:stream pour-path
    :inputs (?k) :domain (Pouring ?k) :fluents (At Holding) :outputs (?t) :certified (PourPath ?k ?t))
  (:stream press-path
    :inputs (?k) :domain (Pressing ?k) :fluents (At Holding) :outputs (?t) :certified (PressPath ?k ?t))"""


def kitchen(task: str = "serve", seed: int = 0) -> Task:
    """The seed moves the things on the table."""
    if task not in TASKS:
        raise InputError(unknown("task", task, TASKS))
    world, goal = World([pr2("level")], _bodies(task, np.random.default_rng(seed)), seed), _GOALS[task]
    supports = {name: ["table", "tray", *(["stove"] if name == "cabbage" else [])] for name in world.movables}
    for _, name, support in (fact for fact in goal if fact[0] == "On" and fact[2] in world.movables):
        supports[name].append(support)
    parts = Manipulation(world, supports, sides=["side"])

    def visit(kind: str) -> Any:
        return sampler(lambda reach, fluents: visits(world, parts.state(fluents), reach, kind))

    procedures = {
        "pouring": sampler(lambda arm, cup, grasp, bowl, pose: pours(world, grasp, bowl, pose)),
        "pressing": sampler(partial(presses, world)),
        "pour-path": visit("pour"),
        "press-path": visit("press"),
    }
    parts.add(_ACTIONS, _STREAMS, procedures, _PREDICATES)
    facts = [("Button", "button"), ("Switch", "button", "stove"), ("Food", "cabbage"), ("Bowl", "bowl")]
    facts += [("Cup", "blue_cup"), ("Cup", "green_cup"), ("Full", "green_cup")]
    parts.init += [fact for fact in facts if fact[1] in world.bodies]
    return parts.task(And(*goal), partial(_check_goal, goal))


def _bodies(task: str, rng: np.random.Generator) -> list[Body]:
    def on_table(x: float, y: float, yaw: float = 0.0) -> Pose:
        return Pose.at(x, y, _HEIGHT, yaw)

    (x, y), yaw = rng.uniform((0.5, -0.68), (0.6, -0.6)), rng.uniform(0, np.pi)
    spots = [
        on_table(*spot, rng.uniform(0, np.pi)) for spot in scatter(rng, 3, (0.55, 0.75, -0.42, 0.08), 0.2)
    ]
    cup = partial(cylinder, diameter=_CUP[0], height=_CUP[1], movable=True, upright=True)
    bodies = [
        table("table", (0.6, 1.6, _HEIGHT), Pose.at(0.72)),
        box("tray", (0.24, 0.3, 0.01), on_table(0.66, 0.33), colour=BROWN),
        box("stove", (0.14, 0.14, 0.03), on_table(0.56, 0.66), colour=(0.15, 0.15, 0.15)),
        cylinder("button", 0.04, 0.03, on_table(0.45, 0.53), colour=RED),
        cup("blue_cup", pose=spots[0], colour=BLUE),
    ]
    if task == "stack":
        bodies.append(box("red_block", _BLOCK, spots[1], movable=True, colour=RED))
        return [*bodies, box("yellow_block", _BLOCK, spots[2], movable=True, colour=(0.95, 0.8, 0.2))]
    bodies.append(box("cabbage", _BLOCK, on_table(x, y, yaw), movable=True, colour=GREEN))
    if task == "serve":
        bodies.append(cup("green_cup", pose=spots[1], colour=(0.1, 0.55, 0.45)))
        bodies.append(cylinder("bowl", 0.14, 0.05, spots[2], movable=True, upright=True, colour=RED))
    return bodies


def _check_goal(goal: list[tuple[str, ...]], replay: Replay) -> None:
    facts: set[tuple[str | None, ...]] = {("Full", "green_cup")}
    for (kind, arm, body), held, supports in replay.history:
        if kind == "pour" and ("Full", held[arm]) in facts:
            facts = facts - {("Full", held[arm])} | {("Full", body)}
        if (kind, body) == ("press", "button"):
            facts |= {("Cooked", name) for name, support in supports.items() if support == "stove"}
    facts |= {("On", name, replay.support(name)) for name in replay.world.movables}
    for fact in goal:
        replay.require(fact in facts, f"the goal ({' '.join(fact)}) does not hold")
