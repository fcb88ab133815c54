"""What a plan tells the robots to do, as steps and as one timed trajectory."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stratagem.files import FilePath, write_atomically
from stratagem.robots.poses import Array, nearest_turn
from stratagem.robots.world import Indices, World

_SAME = 1e-9


class Move(NamedTuple):
    joints: Indices
    path: Array
    """Waypoints, joined by straight lines."""


class Event(NamedTuple):
    kind: str
    """`grasp`, `release`, `pour`, `press`, or a task's own."""
    actor: str
    """An arm or a robot."""
    body: str


@dataclass(frozen=True, eq=False, repr=False)
class Command:
    """The output of a motion stream."""

    steps: tuple[Move | Event, ...]

    def __repr__(self) -> str:
        return f"path({sum(len(step.path) for step in self.steps if isinstance(step, Move))})"


@dataclass(frozen=True, eq=False)
class Trajectory:
    joints: list[str]
    times: Array
    """Seconds, for each row of the positions."""
    positions: Array
    events: list[tuple[int, Event]]
    """Each with the row at which it happens."""

    @classmethod
    def of(cls, world: World, steps: Iterable[Move | Event]) -> Trajectory:
        """Between two waypoints, the joint that needs longest moves at its velocity limit."""
        times, rows, events = [0.0], [world.home], []
        for step in steps:
            if isinstance(step, Event):
                events.append((len(rows) - 1, step))
                continue
            start, is_endless = step.path[0], np.isinf(world.upper[step.joints])
            turns = np.where(is_endless, nearest_turn(start, rows[-1][step.joints]) - start, 0)
            for at, values in enumerate(step.path + turns):
                row = rows[-1].copy()
                row[step.joints] = values
                if (change := abs(row - rows[-1])).max() > _SAME:
                    # A move that starts in the wrong place stays a jump, for the replay to find.
                    times.append(times[-1] + (float((change / world.velocities).max()) if at else 0.0))
                    rows.append(row)
        return cls(world.joints, np.array(times), np.array(rows), events)

    def at(self, time: float) -> Array:
        return np.array([np.interp(time, self.times, column) for column in self.positions.T])

    def to_json(self) -> dict[str, Any]:
        events = [{"time": float(self.times[row]), **event._asdict()} for row, event in self.events]
        return {
            "joints": self.joints,
            "times": self.times.tolist(),
            "positions": self.positions.tolist(),
            "events": events,
        }

    def save(self, file: FilePath) -> None:
        write_atomically(file, json.dumps(self.to_json()).encode())
