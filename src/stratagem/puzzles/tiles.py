"""The sliding-tile puzzle on any square board, from files with one board a line."""

import math
from collections.abc import Iterator, Sequence

from stratagem.pddl.model import Action, Atom, AtomSet, GroundAtom, Problem
from stratagem.puzzles.canvas import GOAL, PALETTE, Canvas
from stratagem.puzzles.grid import (
    Level,
    LevelError,
    Line,
    check_size,
    name_of,
    place_of,
    rectangle,
    steps,
    whole_numbers,
)

DOMAIN = """\
; The sliding-tile puzzle. Cell cR-C is in row R and column C.
(define (domain tiles)
  (:requirements :typing :disjunctive-preconditions)
  (:types tile cell)
  (:predicates
    (at ?tile - tile ?cell - cell)
    (blank ?cell - cell)
    (left-of ?one ?other - cell)
    (above ?one ?other - cell))

  (:action slide
    :parameters (?tile - tile ?from ?to - cell)
    :precondition (and (at ?tile ?from) (blank ?to)
                       (or (left-of ?from ?to) (left-of ?to ?from) (above ?from ?to) (above ?to ?from)))
    :effect (and (not (at ?tile ?from)) (at ?tile ?to) (not (blank ?to)) (blank ?from))))
"""


def read(lines: Sequence[Line]) -> Iterator[Level]:
    for number, text in lines:
        if (words := text.replace(",", " ").split()) and words[0][0] not in "#;":
            yield _level(number, whole_numbers(number, words))


def _level(line: int, board: list[int]) -> Level:
    side = math.isqrt(len(board))
    check_size(line, side)
    if side < 2 or side * side != len(board):
        raise LevelError(line, f"a board needs 4, 9, 16, 25, ... numbers, and this one has {len(board)}")
    if missing := set(range(len(board))).difference(board):
        raise LevelError(
            line, f"each number from 0 to {len(board) - 1} must appear, but {min(missing)} does not"
        )
    cells = {place: name_of(place) for place in rectangle(side, side)}
    names, tiles = list(cells.values()), [f"t{tile}" for tile in range(len(board))]
    init: list[GroundAtom] = [
        ("at", tiles[tile], at) if tile else ("blank", at) for tile, at in zip(board, names, strict=True)
    ]
    init += [
        ("left-of" if place[0] == neighbour[0] else "above", cells[place], cells[neighbour])
        for place, neighbour, _ in steps(cells, cells)
        if place < neighbour
    ]
    goal = (Atom("at", pair) for pair in zip(tiles[1:], names[1:], strict=True))
    return Level({"tile": tiles[1:], "cell": names}, init, [*goal])


def draw(problem: Problem, state: AtomSet, goal: AtomSet, taken: Sequence[Action]) -> Canvas:
    canvas = Canvas([place_of(cell) for cell in problem.objects_of(("cell",))])
    for atom in state:
        if atom[0] == "at":
            canvas.square(place_of(atom[2]), GOAL if atom in goal else PALETTE[0], 0.92, rounding=0.12)
            canvas.text(place_of(atom[2]), atom[1].removeprefix("t")[:5])
    return canvas
