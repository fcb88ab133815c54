"""PushWorld, from files with one puzzle each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from stratagem.pddl.model import Action, Atom, AtomSet, Formula, GroundAtom, Problem
from stratagem.puzzles.canvas import FLOOR, GOAL, PALETTE, PLAYER, Canvas, places_with
from stratagem.puzzles.grid import (
    DIRECTIONS,
    Level,
    LevelError,
    Line,
    Place,
    check_size,
    name_of,
    place_of,
    rectangle,
    steps,
)

DOMAIN = """\
; PushWorld. Cell cR-C is in row R and column C. No step leads into a wall. A blocked move changes nothing.
(define (domain pushworld)
  (:requirements :adl :derived-predicates)
  (:types cell body direction)
  (:predicates
    (agent ?body - body)
    (covers ?body - body ?cell - cell)
    (step ?from ?to - cell ?way - direction)
    (agent-wall ?cell - cell)
    (moves ?body - body ?way - direction)
    (blocked ?way - direction))

  (:derived (moves ?body - body ?way - direction)
    (or (agent ?body)
        (exists (?pusher - body ?from ?to - cell)
          (and (moves ?pusher ?way) (covers ?pusher ?from) (step ?from ?to ?way) (covers ?body ?to)))))

  (:derived (blocked ?way - direction)
    (exists (?body - body ?from - cell)
      (and (moves ?body ?way) (covers ?body ?from)
           (not (exists (?to - cell)
                  (and (step ?from ?to ?way) (not (and (agent ?body) (agent-wall ?to)))))))))

  (:action move
    :parameters (?way - direction)
    :effect (forall (?body - body ?from ?to - cell)
              (when (and (moves ?body ?way) (covers ?body ?from) (step ?from ?to ?way) (not (blocked ?way)))
                (and (not (covers ?body ?from)) (covers ?body ?to))))))
"""

_THING = re.compile(r"a|w|aw|[mg][0-9]{1,9}")
_AGENT, _WALL, _AGENT_WALL = "a", "w", "aw"


def read(lines: Sequence[Line]) -> Iterator[Level]:
    rows = [(number, text.lower().split()) for number, text in lines if text.strip()]
    if not rows:
        return
    things = _things(rows)
    if _AGENT not in things:
        raise LevelError(rows[0][0], "the puzzle has no agent, A")
    bodies = [_AGENT, *sorted(name for name in things if name[0] == "m")]
    goal: list[Formula] = []
    for name in sorted(name for name in things if name[0] == "g"):
        body, line = f"m{name[1:]}", rows[things[name][0][0]][0]
        if body not in things:
            raise LevelError(line, f"the goal {name.upper()} has no object {body.upper()}")
        if _outline(things[name]) != _outline(things[body]):
            raise LevelError(line, f"the goal {name.upper()} is not shaped like {body.upper()}")
        goal += [Atom("covers", (body, name_of(place))) for place in things[name]]

    floor = set(rectangle(len(rows), len(rows[0][1]))).difference(things.pop(_WALL, ()))
    init: list[GroundAtom] = [("agent", _AGENT)]
    init += [("covers", body, name_of(place)) for body in bodies for place in things[body]]
    init += [("agent-wall", name_of(place)) for place in things.get(_AGENT_WALL, ())]
    init += [("step", name_of(one), name_of(other), way) for one, other, way in steps(sorted(floor), floor)]
    cells = [name_of(place) for place in sorted(floor.union(*things.values()))]
    yield Level({"cell": cells, "body": bodies, "direction": list(DIRECTIONS)}, init, goal)


def _things(rows: list[tuple[int, list[str]]]) -> dict[str, list[Place]]:
    things, width = defaultdict(list), len(rows[0][1])
    check_size(rows[0][0], len(rows), width)
    for row, (number, cells) in enumerate(rows):
        if len(cells) != width:
            raise LevelError(number, f"this row has {len(cells)} cells, and the first has {width}")
        for column, cell in enumerate(cells):
            names = sorted(set(cell.split("+")) - {"."})
            for name in names:
                if not _THING.fullmatch(name):
                    raise LevelError(number, f"{name[:40].upper()!r} is none of . A W AW Mk Gk")
                things[name].append((row, column))
            solid = [name for name in names if name[0] != "g" and name != _AGENT_WALL]
            if len(solid) > 1 or {_AGENT, _AGENT_WALL}.issubset(names):
                raise LevelError(number, f"the things in {cell[:40].upper()} cannot share a cell")
    return dict(things)


def _outline(places: list[Place]) -> list[Place]:
    return [(row - places[0][0], column - places[0][1]) for row, column in places]


def draw(problem: Problem, state: AtomSet, goal: AtomSet, taken: Sequence[Action]) -> Canvas:
    floor = set(map(place_of, problem.objects_of(("cell",))))
    canvas, agent_walls = Canvas(floor), places_with(state, "agent-wall")
    for place in sorted(floor):
        canvas.square(place, "#cfd3dc" if place in agent_walls else FLOOR)
    bodies = problem.objects_of(("body",))
    targets = {body: places for body in bodies if (places := places_with(goal, "covers", body))}
    colours = {body: PALETTE[index % len(PALETTE)] for index, body in enumerate(targets)}
    for body in bodies:
        places = places_with(state, "covers", body)
        colour = GOAL if places == targets.get(body) else colours.get(body, "#9097a6")
        canvas.shape(places, PLAYER if ("agent", body) in state else colour, 0.86)
    for body, places in targets.items():
        for place in places:
            canvas.disc(place, FLOOR, 0.4)
            canvas.disc(place, colours[body], 0.3)
    return canvas
