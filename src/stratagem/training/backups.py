"""Costs to go in a graph that grows: a node's is the least cost of a path plus the value at its end."""

import numpy as np

from stratagem.jit import kernel
from stratagem.structs import Bools, Float64s, Int32Rows, Int32s, Struct, reserve
from stratagem.task.table import ABSENT

_SOURCE, _NEXT = range(2)


class Backups(Struct):
    n_nodes: int
    values: Float64s
    """[n_nodes]: right after `spread`, and infinite without a path to a node that was offered a value."""
    first_arrival: Int32s
    is_queued: Bools
    edges: Int32Rows
    """[n_edges, 2]: the source, and the next edge with the same target."""
    costs: Float64s
    n_edges: int
    queue: Int32s
    n_queued: int

    def __init__(self) -> None:
        super().__init__(edges=np.zeros((0, 2)))


@kernel
def cover(backups: Backups, n_nodes: int) -> None:
    reserve(backups, "values", n_nodes)
    reserve(backups, "first_arrival", n_nodes)
    reserve(backups, "is_queued", n_nodes)
    for node in range(backups.n_nodes, n_nodes):
        backups.values[node], backups.first_arrival[node] = np.inf, ABSENT
    backups.n_nodes = max(backups.n_nodes, n_nodes)


@kernel(inline=True)
def link(backups: Backups, source: int, target: int, cost: float) -> None:
    edge = backups.n_edges
    reserve(backups, "edges", edge + 1)
    reserve(backups, "costs", edge + 1)
    backups.edges[edge, _SOURCE], backups.edges[edge, _NEXT] = source, backups.first_arrival[target]
    backups.first_arrival[target], backups.costs[edge], backups.n_edges = edge, cost, edge + 1


@kernel(inline=True)
def offer(backups: Backups, node: int, value: float) -> None:
    if value < backups.values[node]:
        backups.values[node] = value
        if not backups.is_queued[node]:
            reserve(backups, "queue", backups.n_queued + 1)
            backups.queue[backups.n_queued], backups.is_queued[node] = node, True
            backups.n_queued += 1


@kernel
def spread(backups: Backups) -> None:
    """Bellman and Ford's method with a queue, which is a breadth-first search where all costs are equal."""
    done = 0
    while done < backups.n_queued:
        node, done = backups.queue[done], done + 1
        backups.is_queued[node], edge = False, backups.first_arrival[node]
        while edge != ABSENT:
            offer(backups, backups.edges[edge, _SOURCE], backups.values[node] + backups.costs[edge])
            edge = backups.edges[edge, _NEXT]
    backups.n_queued = 0


def back_up(sources: Int32s, targets: Int32s, costs: Float64s, ends: Float64s) -> Float64s:
    """For each edge, the least cost that begins with it.

    An edge leads to a node, or to none if its target is ABSENT; or the path ends after it, for `ends` more.
    """
    result = costs + ends
    _back_up(Backups(), sources, targets, costs, result)
    return result


@kernel
def _back_up(backups: Backups, sources: Int32s, targets: Int32s, costs: Float64s, result: Float64s) -> None:
    for edge in range(len(sources)):
        cover(backups, max(sources[edge], targets[edge]) + 1)
        offer(backups, sources[edge], result[edge])
        if targets[edge] != ABSENT:
            link(backups, sources[edge], targets[edge], costs[edge])
    spread(backups)
    for edge in range(len(sources)):
        if targets[edge] != ABSENT:
            result[edge] = min(result[edge], costs[edge] + backups.values[targets[edge]])
