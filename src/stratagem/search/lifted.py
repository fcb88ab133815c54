"""Best-first width search (Lipovetzky and Geffner, 2017), for tasks that are too large to ground."""

from stratagem.heuristics.novelty import Novelty, measure_novelty
from stratagem.search.loop import Search
from stratagem.search.strategy import Queue, Strategy
from stratagem.task.space import StateSpace, count_unmet_goals

_UNMET, _NOVELTY = range(2)
_SMALL_STATE = 300
"""Pairs are tracked for states with fewer atoms."""


def width_search(space: StateSpace) -> Search:
    """Takes turns between the fewest unmet goals and the most novel state among those with as many."""
    n_atoms = len(space.task.init.starts)
    is_small = n_atoms < _SMALL_STATE
    novelty = Novelty(space, 128 if is_small else max(2048, n_atoms), is_small)

    def evaluate(search: Search) -> None:
        search.values[_UNMET] = unmet = count_unmet_goals(space, -1)
        search.values[_NOVELTY] = measure_novelty(novelty, search.state, unmet)

    return Search(space, Strategy((Queue(_NOVELTY, _UNMET), Queue(_UNMET, _NOVELTY)), n_values=2), [evaluate])
