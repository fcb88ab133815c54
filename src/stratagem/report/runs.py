"""Reads files of results, and names each run and problem as briefly as keeps them apart."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stratagem.errors import InputError
from stratagem.files import FilePath, is_cut_off_result
from stratagem.pddl.messages import printable


class Outcome(NamedTuple):
    status: str
    seconds: float
    cost: float | None
    """None without a plan."""
    expansions: int


@dataclass(frozen=True)
class Run:
    name: str
    outcomes: dict[str, Outcome]
    """By problem."""

    @property
    def costs(self) -> dict[str, float]:
        return {name: each.cost for name, each in self.outcomes.items() if each.cost is not None}


def read_runs(paths: Sequence[FilePath]) -> list[Run]:
    files = [_read(path) for path in paths]
    problems = _shortened([problem for outcomes in files for problem in outcomes])
    names = _shortened([os.path.normpath(path) for path in paths])
    return [
        Run(
            names[os.path.normpath(path)].removesuffix(".jsonl"),
            {problems[problem]: outcome for problem, outcome in outcomes.items()},
        )
        for path, outcomes in zip(paths, files, strict=True)
    ]


def _read(path: FilePath) -> dict[str, Outcome]:
    outcomes = {}
    try:
        with Path(path).open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip() and not is_cut_off_result(line):
                    problem, outcome = _parse(line, f"{os.fspath(path)}:{number}")
                    outcomes[problem] = outcome
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot read this file: {error.strerror}") from None
    if not outcomes:
        raise InputError(f"{os.fspath(path)}: the file has no results")
    return outcomes


def _parse(line: bytes, place: str) -> tuple[str, Outcome]:
    try:
        record = json.loads(line)
        seconds, cost = float(record["seconds"]), record["cost"]
        if not (0 <= seconds < 1e30 and 0 <= (cost or 0) < 1e30):
            raise ValueError
        outcome = Outcome(printable(str(record["status"])), seconds, cost, int(record["expansions"]))
        return os.path.normpath(record["problem"]), outcome
    except ValueError, KeyError, TypeError, OverflowError, RecursionError:
        raise InputError(f"{place}: this is not a result of 'evaluate'") from None


def _shortened(paths: Sequence[str]) -> dict[str, str]:
    """Without the folders that all share."""
    shared = os.path.commonprefix(list(paths)).rfind(os.sep) + 1  # noqa: RUF071, as some may be absolute
    return {path: printable(path[shared:]) for path in paths}
