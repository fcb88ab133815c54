"""Enumerates a small task's states breadth first, and so learns their true costs to go without a model."""

import math

import numpy as np

from stratagem.grounding.ground import Ground, enter, follow, is_doomed, is_enabled, list_enabled, store
from stratagem.heuristics.relaxation import Relaxation, find_relaxed_plan
from stratagem.jit import kernel
from stratagem.network.vocabulary import Vocabulary
from stratagem.structs import Bools, Float64s, Int32s, Struct, reserve
from stratagem.task.space import INITIAL_STATE
from stratagem.task.table import ABSENT
from stratagem.training.backups import Backups, cover, link, offer, spread

_STATES_AT_ONCE = 200
_PROBING_PERIOD, _WORTH_PROBING, _YIELD_RATE = 32, 0.1, 0.05
"""Relaxed plans are sought in every state while they show so large a share to be dead ends, else seldom."""


class Survey(Struct):
    """If it was cut short, its finite costs are those of real plans, and the others are unknown."""

    ground: Ground
    relaxation: Relaxation
    step_costs: Float64s
    """For each action of the space."""
    relevant: Int32s
    """The bits of the atoms that ground operators need or change."""
    initial: Int32s
    backups: Backups
    is_seen: Bools
    queue: Int32s
    n_seen: int
    n_done: int
    dead_share: float

    def __init__(self, ground: Ground, vocabulary: Vocabulary, max_steps: float) -> None:
        space = ground.space
        literals = np.append(ground.changes.items, ground.conditions.items)
        is_relevant = np.bincount(literals >> 1, minlength=32 * len(ground.bits)) > 0
        enter(ground, INITIAL_STATE)
        super().__init__(
            ground=ground,
            relaxation=Relaxation(ground),
            step_costs=vocabulary.step_cost(space.costs),
            relevant=np.packbits(is_relevant, bitorder="little").view("<i4"),
            initial=ground.bits.copy(),
            backups=Backups(),
            is_seen=[True],
            queue=[INITIAL_STATE],
            n_seen=1,
        )
        cover(self.backups, space.states.count)
        end = space.budget.steps + max_steps
        while not self.is_complete and space.budget.steps < end:
            _advance(self)
        spread(self.backups)

    @property
    def is_complete(self) -> bool:
        return self.n_done == self.n_seen

    def costs_to_go(self, states: Int32s) -> Float64s:
        """Infinite for a dead end, and NaN where unknown."""
        costs = np.empty(len(states))
        _look_up(self, states, costs, math.inf if self.is_complete else math.nan)
        return costs


@kernel
def _advance(survey: Survey) -> None:
    ground, space, backups = survey.ground, survey.ground.space, survey.backups
    for _ in range(_STATES_AT_ONCE):
        if survey.n_done == survey.n_seen:
            return
        state = survey.queue[survey.n_done]
        survey.n_done += 1
        enter(ground, state)
        if is_enabled(ground, ground.goal):
            offer(backups, state, 0.0)
        elif not _is_dead_end(survey):
            list_enabled(ground)
            for action in space.applicable[: space.n_applicable]:
                child = follow(ground, state, action)
                if child >= backups.n_nodes:
                    cover(backups, child + 1)
                link(backups, state, child, survey.step_costs[action])
                reserve(survey, "is_seen", child + 1)
                if not survey.is_seen[child]:
                    reserve(survey, "queue", survey.n_seen + 1)
                    survey.queue[survey.n_seen], survey.is_seen[child] = child, True
                    survey.n_seen += 1


@kernel(inline=True)
def _is_dead_end(survey: Survey) -> bool:
    if is_doomed(survey.ground):
        return True
    if survey.dead_share < _WORTH_PROBING and survey.n_done % _PROBING_PERIOD:
        return False
    is_dead = find_relaxed_plan(survey.relaxation) == ABSENT
    survey.dead_share += _YIELD_RATE * (is_dead - survey.dead_share)
    return is_dead


@kernel
def _look_up(survey: Survey, states: Int32s, costs: Float64s, without_plan: float) -> None:
    """Ground successors leave useless atoms as they were at first, and the space's own do not."""
    ground, bits, relevant = survey.ground, survey.ground.bits, survey.relevant
    for index, given in enumerate(states):
        enter(ground, given)
        for word in range(ground.n_words):
            bits[word] = bits[word] & relevant[word] | survey.initial[word] & ~relevant[word]
        state, ground.loaded = store(ground), ABSENT
        costs[index] = np.nan
        if state < len(survey.is_seen) and survey.is_seen[state]:
            cost = survey.backups.values[state]
            costs[index] = cost if cost < np.inf else without_plan
