"""Priority queues of edges, as skew heaps in one pool of entries.

An entry stands for a run of one state's edges that share a key, so deferred evaluation costs one entry for
each state and queue. Ties on both keys go to the edge that was listed first.
"""

import numpy as np

from stratagem.jit import kernel
from stratagem.structs import Float64Rows, Int32Rows, Int32s, Struct, reserve
from stratagem.task.table import ABSENT

_LEFT, _RIGHT, _STATE, _NEXT_EDGE, _END_EDGE = range(5)


class Frontier(Struct):
    roots: Int32s
    """[n_queues]: each queue's best entry, or ABSENT."""
    keys: Float64Rows
    """[n_entries, 2]: the key and the tie-breaker."""
    entries: Int32Rows
    n_entries: int
    edges: Int32s
    """[n_edges]: the actions of all runs."""
    n_edges: int

    def __init__(self, n_queues: int) -> None:
        super().__init__(roots=np.full(n_queues, ABSENT), keys=np.zeros((0, 2)), entries=np.zeros((0, 5)))


@kernel(inline=True)
def add_edge(frontier: Frontier, action: int) -> None:
    reserve(frontier, "edges", frontier.n_edges + 1)
    frontier.edges[frontier.n_edges] = action
    frontier.n_edges += 1


@kernel
def push(frontier: Frontier, queue: int, key: float, tie: float, state: int, first: int, end: int) -> None:
    """Queue the edges `first` to `end`, which leave `state`."""
    entry = frontier.n_entries
    if entry and len(frontier.roots) == 1:
        last, keys = frontier.entries[entry - 1], frontier.keys[entry - 1]
        is_waiting = last[_NEXT_EDGE] < last[_END_EDGE] == first
        if is_waiting and last[_STATE] == state and keys[0] == key and keys[1] == tie:
            last[_END_EDGE] = end
            return
    frontier.n_entries += 1
    reserve(frontier, "keys", entry + 1)
    reserve(frontier, "entries", entry + 1)
    frontier.keys[entry, 0], frontier.keys[entry, 1] = key, tie
    row = frontier.entries[entry]
    row[_LEFT] = row[_RIGHT] = ABSENT
    row[_STATE], row[_NEXT_EDGE], row[_END_EDGE] = state, first, end
    frontier.roots[queue] = _merge(frontier, frontier.roots[queue], entry)


@kernel
def pop(frontier: Frontier, queue: int) -> tuple[int, int]:
    """Take the best edge of a queue that is not empty, as its state and action."""
    row = frontier.entries[frontier.roots[queue]]
    action = frontier.edges[row[_NEXT_EDGE]]
    row[_NEXT_EDGE] += 1
    if row[_NEXT_EDGE] == row[_END_EDGE]:
        frontier.roots[queue] = _merge(frontier, row[_LEFT], row[_RIGHT])
    return row[_STATE], action


@kernel(inline=True)
def empty(frontier: Frontier) -> None:
    frontier.n_entries = frontier.n_edges = 0
    for queue in range(len(frontier.roots)):
        frontier.roots[queue] = ABSENT


@kernel(inline=True)
def _precedes(frontier: Frontier, a: int, b: int) -> bool:
    keys = frontier.keys
    if keys[a, 0] != keys[b, 0]:
        return keys[a, 0] < keys[b, 0]
    return keys[a, 1] < keys[b, 1] if keys[a, 1] != keys[b, 1] else a < b


@kernel
def _merge(frontier: Frontier, a: int, b: int) -> int:
    if a == ABSENT or b == ABSENT:
        return max(a, b)
    entries = frontier.entries
    if _precedes(frontier, b, a):
        a, b = b, a
    root = a
    while True:
        rest = entries[a, _RIGHT]
        entries[a, _RIGHT] = entries[a, _LEFT]
        if rest == ABSENT:
            entries[a, _LEFT] = b
            return root
        if _precedes(frontier, b, rest):
            rest, b = b, rest
        entries[a, _LEFT] = rest
        a = rest
