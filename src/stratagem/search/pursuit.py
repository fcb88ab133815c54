"""Pursues one literal by means-ends analysis (Newell and Simon, 1963), on the lifted task.

Backward chaining gives a stack of subgoals, and an action that achieves the last. When a subgoal's turn
comes, it is pursued in the same way. No state lists its actions, so a step is cheap however many there are.
"""

from typing import NamedTuple

import numpy as np

from stratagem.budget import spend
from stratagem.heuristics.links import Links
from stratagem.heuristics.regression import Regression, follow_links, is_true, start_from, unify
from stratagem.jit import kernel
from stratagem.structs import Int32Rows, Int32s, Struct, reserve
from stratagem.task.join import ENTRY, solve
from stratagem.task.program import N_PARAMETERS
from stratagem.task.space import StateSpace, intern_action, load, successor
from stratagem.task.table import ABSENT, clear, intern

_MOST_TRIES = 12
_LEAST_WORK, _WORK_FOR_AN_ATOM = 20_000, 30


class Leg(NamedTuple):
    actions: list[int]
    state: int
    """Where they lead."""


class Pursuit(Struct):
    regression: Regression
    most_work: int
    """For one chain."""
    stack: Int32Rows
    """[depth]: each literal is wanted for the sake of the one before."""
    depth: int
    reached: Int32s
    """The subgoal that was last achieved."""
    taken: Int32s
    n_taken: int
    visits: Int32s
    """For each state, the last try that passed it."""
    n_tries: int
    state: int

    def __init__(self, space: StateSpace, links: Links) -> None:
        regression = Regression(space, links, np.arange(len(space.task.objects), dtype=np.int32))
        super().__init__(
            regression=regression,
            most_work=_LEAST_WORK + _WORK_FOR_AN_ATOM * (space.n_static + len(space.task.init.starts)),
            stack=regression.wanted.copy(),
            reached=np.zeros(regression.wanted.shape[1]),
        )

    def nearest(self, state: int, goals: Int32Rows, most_work: int) -> int | None:
        """The position of the unmet goal with the shortest chain, if so much work finds it."""
        load(self.regression.space, state)
        self.depth = 0
        clear(self.regression.bans)
        if _push_chain(self, goals, most_work) == ABSENT:
            return None
        return int((goals == self.stack[0]).all(axis=1).argmax())

    def achieve(self, state: int, goal: Int32s) -> Leg | None:
        """A try that gets stuck bans the link where it did, and the next starts afresh."""
        bans = self.regression.bans
        clear(bans)
        for _ in range(_MOST_TRIES):
            if _try(self, state, goal[None]):
                return Leg(self.taken[: self.n_taken].tolist(), self.state)
            bans.key[:], known = np.append(self.stack[max(self.depth - 1, 0)], self.reached), bans.count
            if not self.n_taken or intern(bans, len(bans.key)) < known:
                break
        return None


@kernel
def _try(pursuit: Pursuit, start: int, goal: Int32Rows) -> bool:
    regression, space = pursuit.regression, pursuit.regression.space
    pursuit.state, pursuit.n_taken, pursuit.depth = start, 0, 0
    pursuit.n_tries += 1
    reserve(pursuit, "stack", 1)
    load(space, start)
    while not is_true(regression, goal[0]):
        reserve(pursuit, "visits", pursuit.state + 1)
        if (
            pursuit.visits[pursuit.state] == pursuit.n_tries
            or pursuit.n_taken > 50 + 4 * space.facts.n_objects
        ):
            return False
        pursuit.visits[pursuit.state] = pursuit.n_tries
        depth = pursuit.depth
        pursuit.depth = max(depth - 1, 0)
        action = _push_chain(pursuit, pursuit.stack[depth - 1 : depth] if depth else goal, pursuit.most_work)
        if action == ABSENT:
            pursuit.depth = depth
            return False
        reserve(pursuit, "taken", pursuit.n_taken + 1)
        pursuit.taken[pursuit.n_taken], pursuit.state = action, successor(space, pursuit.state, action)
        pursuit.n_taken += 1
        load(space, pursuit.state)
        spend(space.budget, 10 * pursuit.depth)
        for place in range(pursuit.depth - 1, -1, -1):
            if is_true(regression, pursuit.stack[place]):
                pursuit.depth = place
        for i in range(len(pursuit.reached) if pursuit.depth < len(pursuit.stack) else 0):
            pursuit.reached[i] = pursuit.stack[pursuit.depth, i]
    return True


@kernel
def _push_chain(pursuit: Pursuit, roots: Int32Rows, most_work: int) -> int:
    """Push the shortest chain from a root to an applicable action, and return that; or ABSENT."""
    regression = pursuit.regression
    start_from(regression, roots)
    action, tested, followed, work_left = ABSENT, 0, 0, most_work
    while action == ABSENT:
        if tested < regression.n_wanted:
            action = _achiever(regression, regression.wanted[tested])
            tested += 1
        elif followed < tested and work_left > 0:
            work_left -= follow_links(regression, followed, work_left)
            followed += 1
        else:
            return ABSENT
    index = tested - 1
    while index != ABSENT:
        index, pursuit.depth = regression.parents[index], pursuit.depth + 1
    reserve(pursuit, "stack", pursuit.depth)
    index, place = tested - 1, pursuit.depth - 1
    while index != ABSENT:
        for i in range(pursuit.stack.shape[1]):
            pursuit.stack[place, i] = regression.wanted[index, i]
        index, place = regression.parents[index], place - 1
    return action


@kernel
def _achiever(regression: Regression, row: Int32s) -> int:
    """An applicable action with this effect, or ABSENT."""
    space, links, join = regression.space, regression.links, regression.join
    for query in range(links.first_finisher[row[0]], links.first_finisher[row[0] + 1]):
        if unify(join, query, row) and solve(join, links.code.queries[query, ENTRY]):
            for i in range(space.program.schema_rows[links.schemas[query], N_PARAMETERS]):
                space.join.registers[i] = join.registers[i]
            return intern_action(space, links.schemas[query])
    return ABSENT
