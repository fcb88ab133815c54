"""The colour-separation panels of The Witness, from blocks of keys or from nested lists."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stratagem.pddl.model import Action, Atom, AtomSet, GroundAtom, Not, Problem
from stratagem.puzzles.canvas import FLOOR, GOAL, PALETTE, PLAYER, Canvas, places_with
from stratagem.puzzles.grid import (
    Level,
    LevelError,
    Line,
    Place,
    check_size,
    name_of,
    place_of,
    rectangle,
    steps,
    whole_numbers,
)

DOMAIN = """\
; The Witness. Cell cR-C is in row R and column C, and vR-C is its corner before that row and column.
(define (domain witness)
  (:requirements :typing :negative-preconditions :equality :existential-preconditions
                 :disjunctive-preconditions :derived-predicates)
  (:types corner cell colour)
  (:predicates
    (tip ?at - corner)
    (visited ?at - corner)
    (border ?from ?to - corner)
    (between ?from ?to - corner ?one ?other - cell)
    (joined ?one ?other - cell)
    (painted ?cell - cell ?colour - colour)
    (region-has ?cell - cell ?colour - colour)
    (mixed))

  (:derived (region-has ?cell - cell ?colour - colour)
    (or (painted ?cell ?colour)
        (exists (?other - cell) (and (joined ?cell ?other) (region-has ?other ?colour)))))

  (:derived (mixed)
    (exists (?cell - cell ?own ?other - colour)
      (and (painted ?cell ?own) (region-has ?cell ?other) (not (= ?own ?other)))))

  (:action skirt
    :parameters (?from ?to - corner)
    :precondition (and (tip ?from) (border ?from ?to) (not (visited ?to)))
    :effect (and (not (tip ?from)) (tip ?to) (visited ?to)))

  (:action cut
    :parameters (?from ?to - corner ?one ?other - cell)
    :precondition (and (tip ?from) (between ?from ?to ?one ?other) (not (visited ?to)))
    :effect (and (not (tip ?from)) (tip ?to) (visited ?to)
                 (not (joined ?one ?other)) (not (joined ?other ?one)))))
"""

_KEYS = ("size", "init", "goal", "colors")
_LIST = r"\s*\(([^()]*)\)"
_PANEL = re.compile(rf"\({_LIST * 4}\s*\)")


class _Field(NamedTuple):
    line: int
    numbers: list[int]


def read(lines: Sequence[Line]) -> Iterator[Level]:
    lines = [(number, text.partition(";")[0].strip()) for number, text in lines]
    is_nested = next((text for _, text in lines if text), "").startswith("(")
    return _read_lists(lines) if is_nested else _read_blocks(lines)


def _read_blocks(lines: Sequence[Line]) -> Iterator[Level]:
    blocks: list[dict[str, _Field]] = []
    for number, text in lines:
        if not text or text.startswith("#"):
            continue
        key, _, rest = text.partition(":")
        if (key := key.strip().lower()) not in _KEYS:
            raise LevelError(number, f"expected Size, Init, Goal or Colors, found {text[:40]!r}")
        if key == "colors" and any(len(entry.split()) not in (0, 3) for entry in rest.split("|")):
            raise LevelError(number, "each entry of Colors needs a row, a column and a colour")
        if not blocks or key in blocks[-1]:
            blocks.append({})
        blocks[-1][key] = _Field(number, whole_numbers(number, rest.replace("|", " ").split()))
    for block in blocks:
        if missing := [key for key in _KEYS if key not in block]:
            raise LevelError(min(block.values()).line, f"the panel has no {missing[0].title()}")
        size, start, end, (line, numbers) = (block[key] for key in _KEYS)
        colours: dict[Place, int] = {}
        for row, column, colour in zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True):
            if colours.setdefault((row, column), colour) != colour:
                raise LevelError(line, f"the cell {row} {column} has two colours")
        yield _level(_size(size), start, end, colours, line)


def _read_lists(lines: Sequence[Line]) -> Iterator[Level]:
    text = "\n".join(text for _, text in lines)
    line, done, count = 1, 0, 0

    def skip_to(position: int) -> None:
        """Only the parentheses of the list of all panels may stand between panels."""
        if stray := re.search(r"[^\s()]", text[done:position]):
            cause = f"panel {count + 1} is not of the form ((size) (start) (exit) (colours))"
            raise LevelError(line + text.count("\n", done, done + stray.start()), cause)

    for match in _PANEL.finditer(text):
        skip_to(match.start())
        line, count = line + text.count("\n", done, match.start()), count + 1
        try:
            size, start, end, flat = (_Field(line, whole_numbers(line, s.split())) for s in match.groups())
            cells = rectangle(*_size(size))
            if len(cells) != len(flat.numbers):
                raise LevelError(line, f"{len(cells)} cells need as many colours, not {len(flat.numbers)}")
            yield _level(_size(size), start, end, dict(zip(cells, flat.numbers, strict=True)), line)
        except LevelError as error:
            raise LevelError(line, f"panel {count}: {error.args[1]}") from None
        line, done = line + match[0].count("\n"), match.end()
    skip_to(len(text))


def _pair(field: _Field) -> Place:
    if len(field.numbers) != 2:
        raise LevelError(field.line, f"expected a row and a column, found {len(field.numbers)} numbers")
    return field.numbers[0], field.numbers[1]


def _size(field: _Field) -> Place:
    size = _pair(field)
    check_size(field.line, *size)
    if min(size) == 0:
        raise LevelError(field.line, "the panel has no cells")
    return size


def _level(size: Place, start: _Field, end: _Field, colours: dict[Place, int], line: int) -> Level:
    cells = {place: name_of(place) for place in rectangle(*size)}
    corners = {place: name_of(place, "v") for place in rectangle(size[0] + 1, size[1] + 1)}
    outside = [(field.line, _pair(field)) for field in (start, end) if _pair(field) not in corners]
    outside += [(line, place) for place in colours if place not in cells]
    for where, (row, column) in outside:
        raise LevelError(where, f"{row} {column} lies outside the panel")

    init: list[GroundAtom] = [(name, corners[_pair(start)]) for name in ("tip", "visited")]
    init += [("painted", cells[place], f"colour{colour}") for place, colour in colours.items() if colour]
    init += [("joined", cells[one], cells[other]) for one, other, _ in steps(cells, cells)]
    for one, other, _ in steps(corners, corners):
        # The cell to the right of the edge or below it, then the one on its other side.
        row, column = min(one, other)
        sides = (row, column), (row - 1, column) if one[0] == other[0] else (row, column - 1)
        if all(side in cells for side in sides):
            init.append(("between", corners[one], corners[other], *(cells[side] for side in sides)))
        else:
            init.append(("border", corners[one], corners[other]))
    objects = {"corner": [*corners.values()], "cell": [*cells.values()]}
    objects["colour"] = [f"colour{colour}" for colour in sorted(set(colours.values()) - {0})]
    return Level(objects, init, [Atom("tip", (corners[_pair(end)],)), Not(Atom("mixed"))])


def draw(problem: Problem, state: AtomSet, goal: AtomSet, taken: Sequence[Action]) -> Canvas:
    corners = set(map(place_of, problem.objects_of(("corner",))))
    canvas = Canvas(corners)
    for one, other, _ in steps(corners, corners):
        canvas.bar(one, other, FLOOR, 0.12)
    colours = problem.objects_of(("colour",))
    for _, cell, colour in (atom for atom in state if atom[0] == "painted"):
        row, column = place_of(cell)
        canvas.square((row + 0.5, column + 0.5), PALETTE[colours.index(colour) % len(PALETTE)], 0.5, 0.15)
    for place in places_with(goal, "tip"):
        canvas.disc(place, GOAL, 0.45)
    for _, start, end, *_ in taken:
        canvas.bar(place_of(start), place_of(end), PLAYER, 0.2, rounding=0.09)
    for place in places_with(problem.init, "tip"):
        canvas.disc(place, PLAYER, 0.45)
    return canvas
