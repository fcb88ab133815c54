"""Greedy and weighted searches over a ground task, guided by relaxed plans, landmarks and novelty."""

import numpy as np

from stratagem.grounding.ground import Ground, enter, operator_of, store
from stratagem.grounding.lists import Integers
from stratagem.heuristics.landmarks import Landmarks, count_landmarks, inherit, pass_by
from stratagem.heuristics.lookahead import Lookahead, look_ahead
from stratagem.heuristics.novelty import Novelty, measure_novelty
from stratagem.heuristics.relaxation import Relaxation, find_relaxed_plan
from stratagem.jit import kernel
from stratagem.search.loop import Evaluator, Search, leap_to, propose_leap
from stratagem.search.strategy import Queue, Strategy
from stratagem.structs import Float64s, Struct
from stratagem.task.table import ABSENT

RELAXED, LANDMARKS, NOVELTY = 2, 3, 4
"""Columns of `Search.values`. The first two are left for a model."""
_N_VALUES = 5
_BOOST = 1000
_MAX_PAIR_WORK = 20_000
"""Pairs of atoms are tracked if a state's true atoms times its words are fewer."""

_RELAXED_QUEUES = (Queue(RELAXED), Queue(RELAXED, preferred_only=True))
ALTERNATION = Strategy(
    (*_RELAXED_QUEUES, Queue(LANDMARKS), Queue(LANDMARKS, preferred_only=True), Queue(NOVELTY, LANDMARKS)),
    _N_VALUES,
    _BOOST,
)
"""LAMA's four queues, and one by novelty among states with as many landmarks to come."""
RELAXED_GREEDY = Strategy(_RELAXED_QUEUES, _N_VALUES, _BOOST)
MIXED = Strategy((Queue(), Queue(preferred_only=True), *_RELAXED_QUEUES), _N_VALUES)
"""A model's estimates for edges take turns with relaxed plans, which also prune dead ends."""


def relaxed_astar(weight: float) -> Strategy:
    queues = (Queue(RELAXED, RELAXED, 1, weight, preferred) for preferred in (False, True))
    return Strategy(tuple(queues), _N_VALUES, reopen=True)


class Scorer(Struct):
    """The evaluator. It prefers the applicable actions of the relaxed plan."""

    relaxation: Relaxation
    prices: Float64s
    """[n_operators]: what each adds to the value of a relaxed plan."""
    has_landmarks: bool
    landmarks: Landmarks
    novelty: Novelty
    looks_ahead: bool
    lookahead: Lookahead

    def __init__(
        self, ground: Ground, *, by_cost: bool = False, landmarks: bool = False, lookahead: bool = False
    ) -> None:
        """Relaxed plans are valued by their length, unless `by_cost`. Novelty comes with `landmarks`."""
        relaxation = Relaxation(ground, _weights(ground, 16 if by_cost else 2))
        prices = np.zeros(ground.goal + 1)
        prices[: ground.n_actions] = 1
        super().__init__(relaxation=relaxation, prices=ground.costs + 1e-6 * prices if by_cost else prices)
        if landmarks:
            self.landmarks, self.has_landmarks = Landmarks(relaxation), True
            n_true = len(ground.space.task.init.starts)
            self.novelty = Novelty(
                ground.space, ground.n_words, n_true * (16 + ground.n_words) < _MAX_PAIR_WORK
            )
        if lookahead:
            self.lookahead, self.looks_ahead = Lookahead(relaxation), True

    @property
    def evaluate(self) -> Evaluator:
        return lambda search: _score(self, search)


def _weights(ground: Ground, mean: int) -> Integers | int:
    """One more than each action's cost, when costs are scaled to about this mean."""
    costs = ground.costs[: ground.n_actions]
    if not len(costs) or costs.min() == costs.max():
        return 1
    return 1 + np.minimum(costs * (mean / costs.mean()), 8 * mean).round().astype(np.int64)


@kernel
def _score(scorer: Scorer, search: Search) -> None:
    relaxation, state, values = scorer.relaxation, search.state, search.values
    ground = relaxation.ground
    enter(ground, state)
    if find_relaxed_plan(relaxation) == ABSENT:
        values[RELAXED] = np.inf
        return
    values[RELAXED] = 0.0
    for operator in relaxation.plan[: relaxation.n_plan]:
        values[RELAXED] += scorer.prices[operator]
    for edge in range(search.n_actions):
        action = operator_of(ground, search.actions[edge])
        search.preferred[edge] = action != ABSENT and relaxation.in_plan[action]
    if scorer.has_landmarks:
        inherit(scorer.landmarks, state, search.parents[state])
        for passed in leap_to(search, state):
            pass_by(scorer.landmarks, state, ground.operators[passed])
        values[LANDMARKS] = to_come = count_landmarks(scorer.landmarks, state)
        values[NOVELTY] = measure_novelty(scorer.novelty, state, to_come)
    length = look_ahead(scorer.lookahead) if scorer.looks_ahead else 0
    if length > 1:
        propose_leap(search, scorer.lookahead.taken[:length], store(ground))
