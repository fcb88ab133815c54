"""The puzzles by name, and their files as problems or as a folder of PDDL."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

from stratagem.errors import InputError
from stratagem.files import FilePath, writing
from stratagem.pddl import Action, AtomSet, Domain, Problem, format_problem, parse_domain
from stratagem.pddl.model import And
from stratagem.puzzles import pushworld, sokoban, tiles, witness
from stratagem.puzzles.canvas import Canvas
from stratagem.puzzles.grid import Level, LevelError, Line

_MAX_MEBIBYTES = 64


class Puzzle(Protocol):
    """What each puzzle's module has."""

    DOMAIN: str

    def read(self, lines: Sequence[Line]) -> Iterator[Level]: ...
    def draw(self, problem: Problem, state: AtomSet, goal: AtomSet, taken: Sequence[Action]) -> Canvas:
        """The state that the `taken` actions have led to."""


PUZZLES: dict[str, Puzzle] = {"sokoban": sokoban, "witness": witness, "tiles": tiles, "pushworld": pushworld}


@cache
def puzzle_domain(puzzle: str) -> Domain:
    if puzzle not in PUZZLES:
        raise InputError(f"the puzzle must be one of {', '.join(PUZZLES)}, not {puzzle!r}")
    return parse_domain(PUZZLES[puzzle].DOMAIN)


def read_puzzles(puzzle: str, path: FilePath, name: str | None = None) -> Iterator[Problem]:
    """The levels of a file. Their names begin with `name`, or else with the file's."""
    domain, number = puzzle_domain(puzzle), 0
    name = name or _slug(Path(path).stem)
    try:
        for number, (objects, init, goal) in enumerate(PUZZLES[puzzle].read(_lines(path)), 1):
            typed = {obj: (kind,) for kind, names in objects.items() for obj in names}
            suffix = "" if puzzle == "pushworld" else f"-{number - 1:05}"
            yield Problem(f"p-{name}{suffix}", domain, typed, tuple(init), And(tuple(goal)))
    except LevelError as error:
        raise InputError(f"{os.fspath(path)}:{error.args[0]}: {error.args[1]}") from None
    if not number:
        raise InputError(f"{os.fspath(path)}:1: the file has no {puzzle} level")


def import_puzzles(puzzle: str, paths: Iterable[FilePath], folder: FilePath) -> int:
    """Write FOLDER/domain.pddl and FOLDER/problems/*.pddl, and return the number of problems.

    Nothing is written unless every level is well formed, and no file would change.
    """
    puzzle_domain(puzzle)
    names = _distinct_names(paths)

    def files() -> Iterator[tuple[Path, str | Problem]]:
        yield Path(folder, "domain.pddl"), PUZZLES[puzzle].DOMAIN
        for path, name in names.items():
            for problem in read_puzzles(puzzle, path, name):
                yield Path(folder, "problems", f"{problem.name.removeprefix('p-')}.pddl"), problem

    def encode(content: str | Problem) -> bytes:
        return (content if isinstance(content, str) else format_problem(content)).encode()

    with writing(folder):
        count = -1
        for target, content in files():  # twice, so that memory does not grow with the number of levels
            count += 1
            # An import that was killed may have left the start of a file.
            if target.exists() and not encode(content).startswith(target.read_bytes()):
                raise InputError(f"{target}: the import would change this file; choose another folder")
        Path(folder, "problems").mkdir(parents=True, exist_ok=True)
        for target, content in files():
            target.write_bytes(encode(content))
    return count


def _lines(path: FilePath) -> list[Line]:
    try:
        if Path(path).stat().st_size > _MAX_MEBIBYTES << 20:
            raise InputError(f"{os.fspath(path)}: the file is larger than the limit of {_MAX_MEBIBYTES} MiB")
        return list(enumerate(Path(path).read_text("utf-8-sig", errors="replace").split("\n"), 1))
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot read this file: {error.strerror}") from None


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-") or "level"


def _distinct_names(paths: Iterable[FilePath]) -> dict[FilePath, str]:
    """Files of the same name are told apart by their folders, and else by numbers."""
    unique = {Path(path).resolve(): path for path in paths}
    stems = Counter(_slug(path.stem) for path in unique)
    names: dict[str, FilePath] = {}
    for path, given in unique.items():
        name = _slug(path.stem if stems[_slug(path.stem)] == 1 else f"{path.parent.name}-{path.stem}")
        while name in names:
            name = f"{name}-{len(names)}"
        names[name] = given
    return {given: name for name, given in names.items()}
