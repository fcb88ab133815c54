"""Solves one layer's finite task with the core's searches, within an allowance of work.

A small task is searched blindly, which gives the cheapest plan sooner than it could be grounded. Any other is
grounded and searched greedily, and a little more work then goes to making its plan cheaper.
"""

import math
from collections.abc import Callable
from enum import Enum

import numpy as np

from stratagem.grounding.ground import Ground
from stratagem.grounding.instances import Allowance, TooLargeError
from stratagem.grounding.pruning import UnreachableError, ground_space
from stratagem.pddl.model import Action
from stratagem.search.lifted import width_search
from stratagem.search.loop import Outcome, Search
from stratagem.search.optimal import optimal_search
from stratagem.search.satisficing import greedy_search, portfolio, weighted_search
from stratagem.search.shortening import eliminate_actions
from stratagem.search.strategy import Queue, Strategy
from stratagem.streams.layer import Layer, Optimist
from stratagem.streams.prices import Prices
from stratagem.streams.settings import Settings
from stratagem.task.space import StateSpace

_UNIFORM_COST = Strategy((Queue(g_weight=1),))
_BLIND_STEPS = 3e5
"""Steps are the budget's, of a few nanoseconds each."""
_FIRST_STEPS = 1e7
_STEPS_TO_OPTIMISE = 3e7
_ATOMS_PER_ALLOWANCE = 20_000
"""Grounding may take the steps of a search, and as many again for so many atoms."""
_ACTIONS_PER_ALLOWANCE = 2000
_LARGEST_GROUNDING = 5e7
_ROUND_OF_REALISM = 8
"""One in so many searches for a cheaper plan takes unknown costs at their lower bounds."""
_WEIGHT = 2.0
_QUICK, _THOROUGH = ((_WEIGHT, 1e6),), ((_WEIGHT, 3e6), (1.0, 2e6))
"""The weight and the steps of each search for a cheaper plan."""


class Failure(Enum):
    NO_PLAN = "proved"
    TOO_HARD = "the allowance is spent, and the next is larger"
    STALE = "a cost proved infinite, so the next layer differs"


class Discrete:
    def __init__(self, optimist: Optimist, settings: Settings) -> None:
        self._budget, self._has_costs = optimist.knowledge.budget, optimist.encoding.has_costs
        self._prices, self._is_optimal = Prices(optimist), settings.wants_optimal_search
        self._ladder = _THOROUGH if settings.wants_cheap_plans else _QUICK
        self._knowledge, self._is_small = optimist.knowledge, True
        self._n_hard = self._n_bounded = 0
        self._steps = _FIRST_STEPS if optimist.knowledge.problem.streams else math.inf

    def search(self, layer: Layer, cost_bound: float) -> list[Action] | Failure:
        """Most searches for a cheaper plan expect unknown costs to be as before. They prove nothing."""
        self._n_bounded += cost_bound < math.inf and self._prices.are_needed
        if self._n_bounded % _ROUND_OF_REALISM:
            found = self._search(layer, cost_bound, is_realist=True)
            if not isinstance(found, Failure) or found == Failure.STALE:
                return found
        return self._search(layer, cost_bound, is_realist=False)

    def _search(self, layer: Layer, cost_bound: float, is_realist: bool) -> list[Action] | Failure:
        if cost_bound <= 0:
            return Failure.NO_PLAN
        cost_bound = cost_bound if self._has_costs else math.inf
        task = layer.task()
        self._budget.check()
        space = StateSpace(task, self._budget)
        price = self._prices.pricer(layer, space, is_realist) if self._prices.are_needed else None
        found: list[int] | Failure = Failure.TOO_HARD
        if self._is_small:
            found = self._run(_priced(Search(space, _UNIFORM_COST), price), cost_bound, _BLIND_STEPS)
            self._is_small = found != Failure.TOO_HARD
        if found == Failure.TOO_HARD:
            found = self._search_ground(space, price, cost_bound)
        if isinstance(found, Failure):
            if found == Failure.TOO_HARD:
                self._steps, self._n_hard = 2 * self._steps, self._n_hard + 1
            return found
        rows, schemas = map(space.actions.row, found), space.program.schemas
        return [(schemas[schema].name, *map(layer.name, objects)) for schema, *objects in rows]

    def _search_ground(
        self, space: StateSpace, price: Callable[[], None] | None, cost_bound: float
    ) -> list[int] | Failure:
        try:
            steps = self._steps * (1 + space.n_static / _ATOMS_PER_ALLOWANCE)
            ground = ground_space(space, Allowance(steps, _LARGEST_GROUNDING))
        except UnreachableError:
            return Failure.NO_PLAN
        except TooLargeError:
            lifted = width_search(space) if cost_bound == math.inf else Search(space, _UNIFORM_COST)
            return self._run(_priced(lifted, price), cost_bound, self._steps)
        if price:
            price()
            ground.costs[: ground.n_actions] = space.costs[ground.action_ids]
            if np.isinf(ground.costs).any():
                return Failure.STALE
        steps = self._steps * (1 + ground.n_actions / _ACTIONS_PER_ALLOWANCE)
        found = self._run(self._first_search(ground, cost_bound), cost_bound, steps)
        if isinstance(found, Failure) or not found:
            return found
        plan = eliminate_actions(ground, found)
        for weight, steps in self._ladder if self._has_costs else ():
            plan = self._improve(weighted_search(ground, weight), plan, steps)
        if self._is_optimal or cost_bound < math.inf:
            plan = self._improve(optimal_search(ground), plan, _STEPS_TO_OPTIMISE)
        return plan

    def _first_search(self, ground: Ground, cost_bound: float) -> Search:
        """After each search that was too hard, the other kind has a turn."""
        is_usual = self._n_hard % 2 == 0
        if cost_bound < math.inf:
            return weighted_search(ground, _WEIGHT) if is_usual else optimal_search(ground)
        return greedy_search(ground) if is_usual and self._steps < math.inf else next(portfolio(ground))

    def _improve(self, search: Search, plan: list[int], steps: float) -> list[int]:
        found = self._run(search, float(search.space.costs[plan].sum()), steps)
        return plan if isinstance(found, Failure) else found and eliminate_actions(search.ground, found)

    def _run(self, search: Search, cost_bound: float, steps: float) -> list[int] | Failure:
        search.cost_bound = cost_bound
        end, outcome = self._budget.steps + steps, Outcome.PAUSED
        while outcome == Outcome.PAUSED and self._budget.steps < end:
            outcome = search.run(search.expansions + 32 + search.expansions // 4)
        self._knowledge.expansions += search.expansions
        self._knowledge.evaluations += search.evaluations
        if outcome == Outcome.PAUSED:
            return Failure.TOO_HARD
        return search.plan() if outcome == Outcome.SOLVED else Failure.NO_PLAN


def _priced(search: Search, price: Callable[[], None] | None) -> Search:
    if price:
        search.evaluators += (lambda _: price(),)
        search.has_evaluators = True
    return search
