"""The settings of the search loop, and the named algorithms as presets of them."""

from dataclasses import dataclass
from typing import NamedTuple

PER_EDGE = -1
"""In place of a value's column: each edge's own estimate of the cost that remains after it."""

PATH_COST = -1
"""In place of a tie-breaker's column: the cheaper path goes first."""

NO_TIE = -2


class Queue(NamedTuple):
    """Orders edges by `g_weight * g + h_weight * value`, then by `tie`, then first in, first out.

    With a column of `Search.values`, all edges of a state share its value and its `g`: evaluation is
    deferred. With PER_EDGE, `g` includes the edge, and the estimate is added to `tie`.
    """

    value: int = PER_EDGE
    tie: int = NO_TIE
    g_weight: float = 0.0
    h_weight: float = 1.0
    preferred_only: bool = False


@dataclass(frozen=True)
class Strategy:
    queues: tuple[Queue, ...]
    """They take turns."""
    n_values: int = 0
    """How many values the evaluators give each state. A new lowest value of any is *progress*."""
    boost: int = 0
    """On progress, each preferred queue gets this many turns ahead of the first queue."""
    eager: bool = False
    """Generate successors on expansion, and queue only edges that are the cheapest way yet to theirs."""
    reopen: bool = False
    """Expand a state again when a cheaper path reaches it."""
    skips_visited: bool = False
    """Where a state has few edges, do not even queue those to states that were expanded."""
    commit: bool = False
    """Never go back: drop the frontier at each new state. Exhaustion then proves nothing."""


ASTAR = Strategy((Queue(g_weight=1),), eager=True, reopen=True)
GREEDY = Strategy((Queue(value=0),), n_values=1)
POLICY = Strategy((Queue(g_weight=1),), n_values=2, commit=True)
"""Takes the best edge to a new state. Its values, an estimate and the unmet goals, only measure progress."""


def weighted_astar(weight: float, skips_visited: bool = False) -> Strategy:
    """GSP's search, over edges that an evaluator has scored."""
    return Strategy((Queue(g_weight=1, h_weight=weight),), n_values=2, skips_visited=skips_visited)
