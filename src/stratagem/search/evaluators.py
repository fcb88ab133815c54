"""Evaluators for the loop: adapters for a heuristic, a function of a state's id, and one for a model."""

import math
from collections.abc import Callable

from stratagem.errors import InputError
from stratagem.search.loop import Evaluator, Search
from stratagem.structs import Float64s, Int32s
from stratagem.task.space import StateSpace, count_unmet_goals, load
from stratagem.task.state import State
from stratagem.task.table import ABSENT

_TRUSTED_STEPS = 50
"""A model's value of up to so many steps is taken as it is."""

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


def steadying() -> Evaluator:
    """Blend a model's value of a state with what it expected on the edge that led there.

    Noise grows with a value, and each chance rise would send weighted A* back through its frontier.
    """
    earlier: dict[int, tuple[Int32s, Float64s]] = {}

    def evaluate(search: Search) -> None:
        actions, estimates = search.actions[: search.n_actions], search.estimates[: search.n_actions]
        parent, arrival, value = search.parents[search.state], search.arrivals[search.state], search.values[0]
        if parent != ABSENT and value > (trusted := _TRUSTED_STEPS * max(search.space.costs[arrival], 1)):
            siblings, expected = earlier[parent]
            estimates += (1 - trusted / value) * (expected[(siblings == arrival).argmax()] - value)
        earlier[search.state] = actions.copy(), estimates.copy()

    return evaluate
