"""Sokoban, from Boxoban and XSB files."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from stratagem.pddl.model import Action, Atom, AtomSet, GroundAtom, Problem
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
    shifted,
    steps,
)

DOMAIN = """\
; Sokoban. Cell cR-C is in row R and column C. Walls are left out.
(define (domain sokoban)
  (:requirements :typing :negative-preconditions)
  (:types cell)
  (:predicates
    (player ?at - cell)
    (box ?at - cell)
    (next ?from ?to - cell)
    (in-line ?from ?to ?beyond - cell))

  (:action walk
    :parameters (?from ?to - cell)
    :precondition (and (player ?from) (next ?from ?to) (not (box ?to)))
    :effect (and (not (player ?from)) (player ?to)))

  (:action push
    :parameters (?from ?to ?beyond - cell)
    :precondition (and (player ?from) (in-line ?from ?to ?beyond) (box ?to) (not (box ?beyond)))
    :effect (and (not (player ?from)) (player ?to) (not (box ?to)) (box ?beyond))))
"""

_SYMBOLS = frozenset("#@+$*. -_")


def read(lines: Sequence[Line]) -> Iterator[Level]:
    for is_grid, rows in groupby(lines, lambda line: _is_row(line[1])):
        if is_grid:
            yield _level([(number, text.rstrip()) for number, text in rows])


def _is_row(text: str) -> bool:
    """All else is a title or a comment. A row between two walls counts even if it has a wrong symbol."""
    inner = text.strip().strip("-_")
    return "#" in inner and (_SYMBOLS.issuperset(inner) or inner[0] == inner[-1] == "#")


def _level(rows: list[Line]) -> Level:
    first = rows[0][0]
    check_size(first, len(rows), *(len(text) for _, text in rows))
    for number, text in rows:
        for symbol in text:
            if symbol not in _SYMBOLS:
                raise LevelError(number, f"{symbol!r} is none of the symbols # @ + $ * . - _")
    grid = {(row, column): symbol for row, (_, text) in enumerate(rows) for column, symbol in enumerate(text)}
    players, boxes, targets = ([at for at in grid if grid[at] in kind] for kind in ("@+", "$*", ".*+"))
    if len(players) != 1:
        line = first + players[1][0] if players else first
        raise LevelError(line, f"the level needs one player, and has {len(players)}")
    if len(boxes) != len(targets):
        raise LevelError(
            first, f"the level's boxes ({len(boxes)}) and targets ({len(targets)}) must be as many"
        )

    floor = _floor(grid, players[0], first)
    init: list[GroundAtom] = [("player", name_of(players[0])), *(("box", name_of(box)) for box in boxes)]
    for place, neighbour, direction in steps(sorted(floor), floor):
        init.append(("next", name_of(place), name_of(neighbour)))
        if (beyond := shifted(neighbour, direction)) in floor:
            init.append(("in-line", name_of(place), name_of(neighbour), name_of(beyond)))
    cells = [name_of(place) for place in sorted({*floor, *boxes, *targets})]
    return Level({"cell": cells}, init, [Atom("box", (name_of(target),)) for target in targets])


def _floor(grid: dict[Place, str], player: Place, first_line: int) -> set[Place]:
    """Where the player could walk if there were no boxes."""
    floor, queue = {player}, [player]
    for place in queue:
        for neighbour in (shifted(place, direction) for direction in DIRECTIONS):
            if neighbour not in grid:
                raise LevelError(first_line + place[0], f"the wall is open in column {place[1] + 1}")
            if grid[neighbour] != "#" and neighbour not in floor:
                floor.add(neighbour)
                queue.append(neighbour)
    return floor


def draw(problem: Problem, state: AtomSet, goal: AtomSet, taken: Sequence[Action]) -> Canvas:
    floor, targets = set(map(place_of, problem.objects)), places_with(goal, "box")
    canvas = Canvas(floor)
    for place in floor:
        canvas.square(place, FLOOR)
    for place in targets:
        canvas.disc(place, GOAL, 0.3)
    for place in places_with(state, "box"):
        canvas.square(place, GOAL if place in targets else PALETTE[0], 0.8, rounding=0.12)
    for place in places_with(state, "player"):
        canvas.disc(place, PLAYER, 0.7)
    return canvas
