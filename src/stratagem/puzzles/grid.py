"""What the puzzles share: levels, their errors, and places on a grid, whose names give row and column."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from stratagem.errors import InputError
from stratagem.pddl.model import Formula, GroundAtom

Place = tuple[int, int]
Line = tuple[int, str]
"""A line's number, and its text."""

MAX_SIDE = 250
DIRECTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_PLACE = re.compile(r"[a-z]+([0-9]{1,3})-([0-9]{1,3})")


class Level(NamedTuple):
    objects: dict[str, list[str]]
    """By type."""
    init: list[GroundAtom]
    goal: list[Formula]


class LevelError(Exception):
    """Its arguments are a line's number and the cause."""


def check_size(line: int, *sides: int) -> None:
    if max(sides) > MAX_SIDE:
        raise LevelError(line, f"the level is larger than the limit of {MAX_SIDE} rows and columns")


def whole_numbers(line: int, words: Iterable[str]) -> list[int]:
    words = list(words)
    for word in words:
        if not (word.isdecimal() and len(word) < 10):
            raise LevelError(line, f"expected a whole number, found {word[:40]!r}")
    return [int(word) for word in words]


def name_of(place: Place, prefix: str = "c") -> str:
    return f"{prefix}{place[0]}-{place[1]}"


def place_of(name: str) -> Place:
    if not (match := _PLACE.fullmatch(name)) or max(map(int, match.groups())) > MAX_SIDE:
        raise InputError(f"{name!r} does not name a place, as the objects of an imported puzzle do")
    return int(match[1]), int(match[2])


def rectangle(n_rows: int, n_columns: int) -> list[Place]:
    return [(row, column) for row in range(n_rows) for column in range(n_columns)]


def shifted(place: Place, direction: str) -> Place:
    return place[0] + DIRECTIONS[direction][0], place[1] + DIRECTIONS[direction][1]


def steps(places: Iterable[Place], within: Container[Place]) -> Iterator[tuple[Place, Place, str]]:
    """Each place with each of its neighbours `within`, and the direction to it."""
    for place in places:
        for direction in DIRECTIONS:
            if (neighbour := shifted(place, direction)) in within:
                yield place, neighbour, direction
