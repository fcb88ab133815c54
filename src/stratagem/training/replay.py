"""Transitions, and the buffer that the learner draws them from."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stratagem.network.graph import Graph


class Transition(NamedTuple):
    """An edge that a search took. Costs are the network's (`Vocabulary.step_cost`)."""

    graph: Graph
    action: int
    """Among the graph's action nodes."""
    cost: float
    successor: Graph | None
    """None for a goal state. A graph without actions is a dead end."""
    achieved: float = math.inf
    """The cost of a known plan from here that begins with this edge."""


class Replay:
    """Holds the newest transitions."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._transitions: list[Transition] = []
        self._added = 0

    def __len__(self) -> int:
        return len(self._transitions)

    def extend(self, transitions: Iterable[Transition]) -> None:
        for transition in transitions:
            if self._added < self._size:
                self._transitions.append(transition)
            else:
                self._transitions[self._added % self._size] = transition
            self._added += 1

    def draw(self, count: int, rng: np.random.Generator) -> list[Transition]:
        return [self._transitions[index] for index in rng.integers(len(self), size=count).tolist()]
