"""Achieves the goal's literals one at a time. It is quick where they hardly interfere, and proves nothing.

A goal that cannot be achieved is tried from earlier points of the plan, in case another got in its way. A
goal that another undoes waits until the end.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from stratagem.budget import spend
from stratagem.heuristics.links import Positions, links_of
from stratagem.heuristics.regression import Regression, is_true, rows_of
from stratagem.jit import kernel
from stratagem.search.loop import Outcome
from stratagem.search.pursuit import Leg, Pursuit
from stratagem.structs import Bools, Int32Rows
from stratagem.task.conditions import EQUAL, Literal
from stratagem.task.space import INITIAL_STATE, StateSpace, is_goal, load
from stratagem.task.task import Task

_GOALS_FOR_NEAREST, _WORK_FOR_NEAREST = 1000, 5000
_SPARE_PURSUITS, _PURSUITS_FOR_A_GOAL = 100, 4
_MOST_SETBACKS = 4
"""How often a goal may be undone, and how often it may be moved forward."""


class SerialSearch:
    """Runs like a `Search`. An expansion is the pursuit of one goal."""

    def __init__(self, space: StateSpace) -> None:
        self.expansions = self.evaluations = 0
        self._space, self._legs = space, [Leg([], INITIAL_STATE)]
        self._is_solved = False
        self._pursuits = self._pursue_all()

    def run(self, max_expansions: int) -> Outcome:
        while self.expansions < max_expansions:
            if not next(self._pursuits, False):
                return Outcome.SOLVED if self._is_solved else Outcome.EXHAUSTED
            self.expansions = self.evaluations = self.expansions + 1
        return Outcome.PAUSED

    def is_promising(self) -> bool:
        """Whether most pursuits have added to the plan."""
        return self.expansions < 2 * (len(self._legs) - 1)

    def plan(self) -> list[int]:
        return list(chain.from_iterable(leg.actions for leg in self._legs))

    def _pursue_all(self) -> Iterator[bool]:
        space, task, legs = self._space, self._space.task, self._legs
        literals = [g for g in task.program.goal.parts if isinstance(g, Literal) and g.predicate != EQUAL]
        goals = rows_of(space, literals)
        careful, rough = (Pursuit(space, links_of(task, p)) for p in (_subjects(task, literals), frozenset()))
        undone, moved = np.zeros((2, len(goals)), np.int64)
        has_failed = np.zeros(len(goals), np.bool_)

        def unmet(state: int) -> Bools:
            load(space, state)
            is_unmet = np.empty(len(goals), np.bool_)
            _find_unmet(careful.regression, goals, is_unmet)
            return is_unmet

        is_open = unmet(INITIAL_STATE)
        while is_open.any():
            if self.expansions > _SPARE_PURSUITS + _PURSUITS_FOR_A_GOAL * len(goals):
                return
            state, ranks = legs[-1].state, np.where(is_open, has_failed + 2 * undone, np.inf)
            due = np.flatnonzero(ranks == ranks.min())[:_GOALS_FOR_NEAREST]
            goal = due[careful.nearest(state, goals[due], _WORK_FOR_NEAREST) or 0]
            leg, back = careful.achieve(state, goals[goal]), 1
            yield True
            while not leg and back < 2 * (len(legs) - 1) and moved[goal] < _MOST_SETBACKS:
                place, back = max(len(legs) - 1 - back, 0), 2 * back
                if unmet(legs[place].state)[goal] and (
                    leg := careful.achieve(legs[place].state, goals[goal])
                ):
                    del legs[place + 1 :]
                    moved[goal] += 1
                yield True
            if not leg and not has_failed[goal]:
                has_failed[goal] = True
                continue
            if not (leg := leg or rough.achieve(state, goals[goal])):
                return
            was_open = is_open if legs[-1].state == state else unmet(legs[-1].state)
            is_open = unmet(leg.state)
            undone += is_open & ~was_open
            if undone.max() > _MOST_SETBACKS:
                return
            legs.append(leg)
        self._is_solved = is_goal(space)


def _subjects(task: Task, goals: list[Literal]) -> Positions:
    """The arguments that say what a goal is about: each object there is in just one such atom at first."""
    words, starts = task.init
    positions = set()
    for predicate, arity in {(goal.predicate, len(goal.terms)) for goal in goals}:
        atoms = starts[:-1][task.init.predicates == predicate]
        for index in range(arity):
            counts = np.bincount(words[atoms + 1 + index], minlength=len(task.objects))
            if all(counts[~goal.terms[index]] == 1 for goal in goals if goal.predicate == predicate):
                positions.add((predicate, index))
    return frozenset(positions)


@kernel
def _find_unmet(regression: Regression, goals: Int32Rows, is_unmet: Bools) -> None:
    spend(regression.space.budget, 15 * len(goals))
    for index in range(len(goals)):
        is_unmet[index] = not is_true(regression, goals[index])
