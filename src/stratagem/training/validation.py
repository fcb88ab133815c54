"""Scores weights by their greedy policy on held-out problems, and tells when they have stopped improving."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stratagem import clock
from stratagem.budget import Budget
from stratagem.network.guide import Guide
from stratagem.network.network import Network
from stratagem.network.vocabulary import Vocabulary
from stratagem.search.loop import Outcome
from stratagem.search.policy import PolicySearch, policy_patience
from stratagem.structs import Float32s
from stratagem.task.space import StateSpace
from stratagem.training.problems import Exercise

_NOISE = 0.01
"""Costs within this share of each other count as equal."""
_MOST_STEPS = 10
"""In units of the policy's patience. An estimate that creeps down for ever must not hold validation up."""
_UNSOLVED_PATIENCE = 3
"""How much longer to wait while the policy still fails: values take a while to spread before plans change."""


class Score(NamedTuple):
    """The first three fields decide, in their order. Lower is better."""

    unsolved: int
    unmet_goals: int
    """The fewest that the policy left on each unsolved problem, summed."""
    cost: float
    """Of the plans found."""
    solved: int = 0
    failed: frozenset[str] = frozenset()
    """The names of the unsolved problems."""
    seconds: float = 0.0
    """That scoring took."""
    work: int = 0
    """The objects of all states that were scored."""

    def beats(self, other: Score) -> bool:
        return (self.unsolved, self.unmet_goals, self.cost * (1 + _NOISE)) < other[:3]


def validate(
    exercises: Sequence[Exercise],
    vocabulary: Vocabulary,
    parameters: Float32s,
    network: Network,
    budget: Budget,
) -> Score:
    started, failed, unmet_goals, cost, work = clock.now(), [], 0, 0.0, 0
    for exercise in exercises:
        space = StateSpace(exercise.task, budget, merge_twins=True)
        search = PolicySearch(space, Guide(network, parameters, vocabulary, space))
        if search.run(_MOST_STEPS * policy_patience(exercise.task)) == Outcome.SOLVED:
            cost += float(space.costs[search.plan()].sum())
        else:
            failed.append(exercise.name)
            unmet_goals += search.fewest_unmet
        work += search.evaluations * len(exercise.task.objects)
    solved = len(exercises) - len(failed)
    return Score(len(failed), unmet_goals, cost, solved, frozenset(failed), clock.now() - started, work)


@dataclass
class Plateau:
    """Counts validations since anything improved: the score, or the number of problems with a plan."""

    patience: int
    is_noisy: bool = False
    """Scores come from a small sample of a large set. Then the wait grows with the run, and the latest
    weights win unless they are clearly worse."""
    best: Score | None = None
    n_planned: int = 0
    waited: int = 0
    n_scores: int = 0

    def is_among_best(self, score: Score) -> bool:
        """Of equal scores the later wins, as it has seen more."""
        if self.best and self.is_noisy:
            return score.unsolved <= self.best.unsolved + 1 + math.sqrt(self.best.unsolved)
        return self.best is None or not self.best.beats(score)

    def is_reached(self, score: Score, n_planned: int) -> bool:
        self.waited += 1
        self.n_scores += 1
        if self.best is None or score.beats(self.best):
            self.best, self.waited = score, 0
        if n_planned > self.n_planned:
            self.n_planned, self.waited = n_planned, 0
        patience = self.patience * (_UNSOLVED_PATIENCE if self.best.unsolved else 1)
        if self.waited < max(patience, self.is_noisy * self.n_scores // 3):
            return False
        self.waited = 0
        return True
