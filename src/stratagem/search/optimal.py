"""A* with LM-cut and deferred evaluation.

A state's cuts bound the cost that remains after each of its edges, so a successor is generated and evaluated
only when its edge leaves the frontier.
"""

import numpy as np

from stratagem.grounding.ground import Ground, is_doomed
from stratagem.heuristics.cuts import Cuts, sum_cuts
from stratagem.jit import kernel
from stratagem.search.loop import Search
from stratagem.search.strategy import Queue, Strategy
from stratagem.search.symmetry import Symmetry, drop_symmetric_edges
from stratagem.structs import Int32s, Struct, reserve
from stratagem.task.table import ABSENT

_BOUND, _AGE = range(2)
_TICK = 1e-9
"""Ties on the estimate go to the newest state, which crosses plateaus of free actions depth first (Asai and
Fukunaga, 2016)."""


class _Bounds(Struct):
    cuts: Cuts
    symmetry: Symmetry
    records: Int32s
    """[n_states]: the record of each state's last evaluation."""


def optimal_search(ground: Ground) -> Search:
    bounds = _Bounds(cuts=Cuts(ground), symmetry=Symmetry(ground))
    strategy = Strategy((Queue(tie=_AGE, g_weight=1),), n_values=2, reopen=True)
    return Search(ground.space, strategy, [lambda search: _bound(bounds, search)], ground)


@kernel
def _bound(bounds: _Bounds, search: Search) -> None:
    cuts, state = bounds.cuts, search.state
    ground, parent = cuts.ground, search.parents[state]
    if is_doomed(ground):
        search.values[_BOUND] = np.inf
        return
    record = arrival = ABSENT
    if parent != ABSENT:
        record, arrival = bounds.records[parent], ground.operators[search.arrivals[state]]
    reserve(bounds, "records", state + 1)
    bounds.records[state] = cuts.n_records
    search.values[_BOUND] = total = sum_cuts(cuts, record, arrival)
    search.values[_AGE] = -_TICK * search.evaluations
    if total < np.inf:
        for edge in range(search.n_actions):
            action = ground.operators[search.actions[edge]]
            search.estimates[edge] = max(0.0, total - (ground.costs[action] - cuts.left[action]))
        drop_symmetric_edges(bounds.symmetry, search)
