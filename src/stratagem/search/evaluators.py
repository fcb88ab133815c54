"""Adapters that turn a heuristic, a function of a state's id, into an evaluator for the loop."""

import math
from collections.abc import Callable

from stratagem.errors import InputError
from stratagem.search.loop import Evaluator, Search
from stratagem.task.space import StateSpace, count_unmet_goals, load
from stratagem.task.state import State
from stratagem.task.table import ABSENT

Heuristic = Callable[[int], float]
"""Estimates the cost from a state to the goal. Infinity must mean that the goal cannot be reached."""


def goal_count(space: StateSpace) -> Heuristic:
    def unmet(state: int) -> float:
        load(space, state)
        return count_unmet_goals(space, -1)

    return unmet


def users_heuristic(function: Callable[[State], float], space: StateSpace) -> Heuristic:
    """None or NaN would pass for a dead end, and so for a proof that there is no plan."""

    def estimate(state: int) -> float:
        value = function(State(space, state))
        if value is None or math.isnan(value):
            raise InputError(f"the heuristic must return a number, not {value}")
        return value

    return estimate


def deferred(heuristic: Heuristic, column: int = 0) -> Evaluator:
    """Give the state being expanded a value, which its edges inherit."""

    def evaluate(search: Search) -> None:
        search.values[column] = heuristic(search.state)

    return evaluate


def eager(heuristic: Heuristic) -> Evaluator:
    """Estimate each edge by the value of its successor, which is computed once. Needs an eager strategy."""
    known: dict[int, float] = {}

    def evaluate(search: Search) -> None:
        for edge, child in enumerate(search.children[: search.n_actions].tolist()):
            if child != ABSENT:
                if child not in known:
                    known[child] = heuristic(child)
                    search.evaluations += 1
                search.estimates[edge] = known[child]

    return evaluate
