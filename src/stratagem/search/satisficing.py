"""Greedy and weighted searches over a ground task, guided by relaxed plans, landmarks and novelty."""

import copy
from collections.abc import Iterator

import numpy as np

from stratagem.grounding.ground import Ground, enter, is_doomed, operator_of, store
from stratagem.grounding.lists import Integers
from stratagem.heuristics.landmarks import Landmarks, count_landmarks, inherit, pass_by
from stratagem.heuristics.lookahead import Lookahead, look_ahead
from stratagem.heuristics.novelty import Novelty, measure_novelty
from stratagem.heuristics.relaxation import Relaxation, find_relaxed_plan
from stratagem.jit import kernel
from stratagem.search.loop import Search, leap_to, propose_leap
from stratagem.search.strategy import Queue, Strategy
from stratagem.search.symmetry import Symmetry, drop_symmetric_edges
from stratagem.structs import Float64s, Struct
from stratagem.task.table import ABSENT

_RELAXED, _LANDMARKS, _NOVELTY = 2, 3, 4
"""Columns of `Search.values`. The first two are left for a model."""
_N_VALUES = 5
_MAX_PAIR_WORK = 20_000
"""Novelty tracks pairs of atoms if that takes fewer steps for a state."""


def _both(value: int) -> tuple[Queue, Queue]:
    return Queue(value), Queue(value, preferred_only=True)


_CAREFUL = Strategy(
    (
        Queue(_NOVELTY, _RELAXED),
        Queue(_NOVELTY, _RELAXED, preferred_only=True),
        Queue(_RELAXED, preferred_only=True),
        Queue(_LANDMARKS, preferred_only=True),
    ),
    _N_VALUES,
    boost=100,
)
_HASTY = Strategy((*_both(_RELAXED), *_both(_LANDMARKS), Queue(_NOVELTY, _LANDMARKS)), _N_VALUES, boost=1000)
MIXED = Strategy((Queue(), Queue(preferred_only=True), *_both(_RELAXED)), _N_VALUES)
"""A model's estimates for edges take turns with relaxed plans, which also prune dead ends."""


class Scorer(Struct):
    """The evaluator. It values a state by its relaxed plan, and prefers that plan's applicable actions."""

    relaxation: Relaxation
    prices: Float64s
    """[n_operators]: what each adds to the value of a relaxed plan."""
    symmetry: Symmetry
    has_landmarks: bool
    landmarks: Landmarks
    novelty: Novelty
    """Among the states with as many landmarks to come and, unless looking ahead, as long a relaxed plan."""
    looks_ahead: bool
    lookahead: Lookahead

    def __init__(self, ground: Ground, by_cost: bool = False) -> None:
        """Relaxed plans are valued by their length, unless `by_cost`."""
        prices = np.zeros(ground.goal + 1)
        prices[: ground.n_actions] = 1
        super().__init__(
            relaxation=Relaxation(ground, _weights(ground, 16 if by_cost else 2)),
            prices=ground.costs + 1e-6 * prices if by_cost else prices,
            symmetry=Symmetry(ground),
        )

    def __call__(self, search: Search) -> None:
        _score(self, search)

    def search(self, strategy: Strategy) -> Search:
        ground = self.relaxation.ground
        return Search(ground.space, strategy, [self], ground)

    def add_landmarks(self, landmarks: Landmarks) -> None:
        ground = self.relaxation.ground
        pair_work = len(ground.space.task.init.starts) * (16 + ground.n_words)
        self.landmarks, self.has_landmarks = landmarks, True
        self.novelty = Novelty(ground.space, ground.n_words, pair_work < _MAX_PAIR_WORK)


def greedy_search(ground: Ground) -> Search:
    return Scorer(ground).search(Strategy(_both(_RELAXED), _N_VALUES, boost=1000))


def weighted_search(ground: Ground, weight: float) -> Search:
    queues = tuple(Queue(_RELAXED, _RELAXED, 1, weight, preferred) for preferred in (False, True))
    return Scorer(ground, by_cost=True).search(Strategy(queues, _N_VALUES, reopen=True))


def portfolio(ground: Ground) -> Iterator[Search]:
    """A *careful* search led by novelty, then a *hasty* one with LAMA's queues that also looks ahead."""
    careful = Scorer(ground)
    landmarks = Landmarks(careful.relaxation)
    careful.add_landmarks(copy.copy(landmarks))  # each search records its own paths
    yield careful.search(_CAREFUL)
    hasty = Scorer(ground)
    hasty.add_landmarks(landmarks)
    hasty.lookahead, hasty.looks_ahead = Lookahead(hasty.relaxation), True
    yield hasty.search(_HASTY)


def _weights(ground: Ground, mean: int) -> Integers | int:
    """One more than each action's cost, when the positive costs are scaled to about this mean."""
    costs = ground.costs[: ground.n_actions]
    if not len(costs) or costs.min() == costs.max():
        return 1
    return 1 + np.minimum(costs * (mean / costs[costs > 0].mean()), 8 * mean).round().astype(np.int64)


@kernel
def _score(scorer: Scorer, search: Search) -> None:
    relaxation, state, values = scorer.relaxation, search.state, search.values
    ground = relaxation.ground
    enter(ground, state)
    length = ABSENT if is_doomed(ground) else find_relaxed_plan(relaxation)
    if length == ABSENT:
        values[_RELAXED] = np.inf
        return
    values[_RELAXED] = 0.0
    for operator in relaxation.plan[: relaxation.n_plan]:
        values[_RELAXED] += scorer.prices[operator]
    for edge in range(search.n_actions):
        action = operator_of(ground, search.actions[edge])
        search.preferred[edge] = action != ABSENT and relaxation.in_plan[action]
    drop_symmetric_edges(scorer.symmetry, search)
    if scorer.has_landmarks:
        inherit(scorer.landmarks, state, search.parents[state])
        for passed in leap_to(search, state):
            pass_by(scorer.landmarks, state, ground.operators[passed])
        values[_LANDMARKS] = to_come = count_landmarks(scorer.landmarks, state)
        partition = to_come if scorer.looks_ahead else to_come + (length << 14)
        values[_NOVELTY] = measure_novelty(scorer.novelty, state, partition)
    n_taken = look_ahead(scorer.lookahead) if scorer.looks_ahead else 0
    if n_taken > 1:
        propose_leap(search, scorer.lookahead.taken[:n_taken], store(ground))
