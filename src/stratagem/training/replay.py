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


class Replay[Item]:
    """Holds the newest items."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._items: list[Item] = []
        self._added = 0

    def __len__(self) -> int:
        return len(self._items)

    def extend(self, items: Iterable[Item]) -> None:
        for item in items:
            if self._added < self._size:
                self._items.append(item)
            else:
                self._items[self._added % self._size] = item
            self._added += 1

    def draw(self, count: int, rng: np.random.Generator) -> list[Item]:
        return [self._items[index] for index in rng.integers(len(self), size=count).tolist()]
