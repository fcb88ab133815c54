"""The one best-first loop. It searches over edges, a state with an action, whatever the algorithm.

The compiled loop takes edges from the frontier until one leads to a state worth expanding, lists that
state's actions, and returns for values. The Python driver runs the evaluators, checks the limits and calls
it again, so an evaluator may be a kernel, a network or a user's function.

Invariants: `g[s]` is at least the cost of the path that `parents` gives to `s`, and is infinite until `s` is
expanded. Unless the strategy commits, an edge is dropped only if it leads to a dead end, to a state reached
before (no more cheaply, when reopening), or past `cost_bound`.
"""

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from time import monotonic

import numpy as np

from stratagem.budget import spend
from stratagem.grounding.ground import Ground, enter, follow, is_enabled, list_enabled
from stratagem.jit import kernel
from stratagem.search.frontier import Frontier, add_edge, empty, pop, push
from stratagem.search.strategy import NO_TIE, PATH_COST, PER_EDGE, Strategy
from stratagem.structs import Bools, Float64Rows, Float64s, Int32Rows, Int32s, Int64s, Struct, reserve
from stratagem.task.space import INITIAL_STATE, StateSpace, is_goal, list_actions, load, successor
from stratagem.task.table import ABSENT

_VALUE, _TIE, _G_WEIGHT, _H_WEIGHT, _PREFERRED_ONLY = range(5)
_NEVER = 1 << 62
_LEAP = -2
_FEW_EDGES = 32
_SECONDS_BETWEEN_CHECKS = 0.002
_STEPS_FOR_PYTHON = 2000


class Outcome(IntEnum):
    SOLVED = 0
    EXHAUSTED = 1
    PAUSED = 2
    """The expansions or the patience ran out. The search can go on."""


_SOLVED, _EXHAUSTED, _PAUSED, _NEEDS_VALUES = range(4)


class Search(Struct):
    """One search from `root`. When evaluators run, `state` is loaded and its actions listed."""

    space: StateSpace
    root: int
    """The initial state, unless it is set before the first run."""
    ground: Ground
    is_ground: bool
    """Whether `ground` stands in for the join. It then holds the loaded state, and the space does not."""
    frontier: Frontier
    queues: Float64Rows
    turns: Int64s
    boost: int
    eager: bool
    reopen: bool
    skips_visited: bool
    commit: bool
    has_evaluators: bool
    cost_bound: float
    """Only paths that cost less are followed."""

    n_states: int
    """How many states have rows in the next four arrays."""
    g: Float64s
    queued_g: Float64s
    """When eager: the cheapest path to each state that was ever queued."""
    parents: Int32s
    """ABSENT at the root."""
    arrivals: Int32s
    """The action that leads from each state's parent, or _LEAP less the start of a sequence in `leaps`."""

    state: int
    """The state being expanded, or the goal state that was found."""
    actions: Int32s
    """[n_actions]: its applicable actions."""
    n_actions: int
    children: Int32s
    """[n_actions], when eager: each action's successor, or ABSENT if the edge will be dropped."""

    values: Float64s
    """From evaluators: the state's values. An infinite one marks a dead end."""
    estimates: Float64s
    """[n_actions], from evaluators: the cost that remains after each edge, infinite for a dead end."""
    preferred: Bools
    """[n_actions], from evaluators."""

    leaps: Int32s
    """[n_leaps]: sequences of actions, each as its length and then its actions. See `propose_leap`."""
    n_leaps: int
    leap_target: int
    leap_cost: float

    is_expanding: bool
    best_values: Float64s
    expansions: int
    """Edges taken from the frontier."""
    evaluations: int
    last_progress: int
    """The number of expansions when a value was last lower than ever."""
    keeps_trail: bool
    trail: Int32Rows
    """[expansions, 3], if kept: the state, action and successor of each edge that was taken."""

    def __init__(
        self,
        space: StateSpace,
        strategy: Strategy,
        evaluators: Sequence[Callable[[Search], None]] = (),
        ground: Ground | None = None,
    ) -> None:
        super().__init__(
            space=space,
            root=INITIAL_STATE,
            frontier=Frontier(len(strategy.queues)),
            queues=strategy.queues,
            turns=np.zeros(len(strategy.queues)),
            boost=strategy.boost,
            eager=strategy.eager,
            reopen=strategy.reopen,
            skips_visited=strategy.skips_visited,
            commit=strategy.commit,
            has_evaluators=bool(evaluators),
            cost_bound=math.inf,
            state=ABSENT,
            leap_target=ABSENT,
            values=np.zeros(strategy.n_values),
            best_values=np.full(strategy.n_values, math.inf),
            trail=np.zeros((0, 3)),
        )
        self.evaluators = tuple(evaluators)
        if ground:
            self.ground, self.is_ground = ground, True

    def run(self, max_expansions: int | None = None, patience: int | None = None) -> Outcome:
        """Search up to `max_expansions` in all, and `patience` without progress. The budget may raise."""
        limits = [_NEVER if limit is None else min(limit, _NEVER) for limit in (max_expansions, patience)]
        next_check = 0.0
        while (code := _advance(self, *limits)) == _NEEDS_VALUES:
            if monotonic() > next_check:  # evaluators in Python report no work
                self.space.budget.check()
                next_check = monotonic() + _SECONDS_BETWEEN_CHECKS
            for evaluate in self.evaluators:
                evaluate(self)
        return Outcome(code)

    def path(self) -> list[int]:
        """The states from the root to `state`."""
        states = [self.state]
        while (parent := int(self.parents[states[-1]])) != ABSENT:
            states.append(parent)
        return states[::-1]

    def plan(self) -> list[int]:
        """The actions from the root to `state`."""
        actions: list[int] = []
        for arrival in self.arrivals[self.path()[1:]].tolist():
            start = _LEAP - arrival
            actions += [arrival] if arrival >= 0 else self.leaps[start + 1 :][: self.leaps[start]].tolist()
        return actions


Evaluator = Callable[[Search], None]


@kernel
def _advance(search: Search, max_expansions: int, patience: int) -> int:
    space = search.space
    while True:
        if search.is_expanding:
            search.is_expanding = False
            _queue_edges(search)
        parent = action = ABSENT
        state, g = search.root, 0.0
        if search.state != ABSENT:
            queue = _next_queue(search)
            if queue == ABSENT:
                return _EXHAUSTED
            if search.expansions >= min(max_expansions, search.last_progress + patience):
                return _PAUSED
            if search.leap_target != ABSENT:
                parent, action = search.state, _LEAP - search.n_leaps
                state, g = search.leap_target, search.g[parent] + search.leap_cost
                search.n_leaps += 1 + search.leaps[search.n_leaps]
                search.leap_target = ABSENT
            else:
                search.turns[queue] += 1
                parent, action = pop(search.frontier, queue)
                state, g = _successor(search, parent, action), search.g[parent] + space.costs[action]
            if search.keeps_trail:
                reserve(search, "trail", search.expansions + 1)
                row = search.trail[search.expansions]
                row[0], row[1], row[2] = parent, action, state
            search.expansions += 1
        _cover_new_states(search)
        if not _is_better(search, g, search.g[state]):
            if parent == ABSENT:
                return _EXHAUSTED
            continue
        search.state, search.g[state] = state, g
        search.parents[state], search.arrivals[state] = parent, action
        if search.is_ground:
            enter(search.ground, state)
            if is_enabled(search.ground, search.ground.goal):
                return _SOLVED
            list_enabled(search.ground)
        else:
            load(space, state)
            if is_goal(space):
                return _SOLVED
            list_actions(space)
        _list_edges(search)
        if search.has_evaluators:
            spend(space.budget, _STEPS_FOR_PYTHON)
            return _NEEDS_VALUES


@kernel(inline=True)
def propose_leap(search: Search, actions: Int32s, target: int) -> None:
    """For evaluators: visit `target` next, which these actions reach from the state being expanded."""
    reserve(search, "leaps", search.n_leaps + 1 + len(actions))
    search.leaps[search.n_leaps], search.leap_target, search.leap_cost = len(actions), target, 0.0
    for i in range(len(actions)):
        search.leaps[search.n_leaps + 1 + i] = actions[i]
        search.leap_cost += search.space.costs[actions[i]]


@kernel(inline=True)
def leap_to(search: Search, state: int) -> Int32s:
    """The actions of the leap that reached a state; none if an edge did."""
    start = _LEAP - search.arrivals[state]
    return search.leaps[start + 1 : start + 1 + search.leaps[start]] if start >= 0 else search.leaps[:0]


@kernel(inline=True)
def _successor(search: Search, state: int, action: int) -> int:
    if search.is_ground:
        return follow(search.ground, state, action)
    return successor(search.space, state, action)


@kernel(inline=True)
def is_cheaper(cost: float, other: float) -> bool:
    """By more than the order of a sum of decimals could make it. A whole unit always counts."""
    return cost < other - min(1e-12 * other, 0.5)


@kernel(inline=True)
def _is_better(search: Search, g: float, known: float) -> bool:
    return is_cheaper(g, min(known, search.cost_bound)) and (search.reopen or known == np.inf)


@kernel(inline=True)
def _next_queue(search: Search) -> int:
    best = ABSENT
    for queue in range(len(search.turns)):
        if search.frontier.roots[queue] != ABSENT and (
            best == ABSENT or search.turns[queue] < search.turns[best]
        ):
            best = queue
    return best


@kernel
def _cover_new_states(search: Search) -> None:
    count = search.space.states.count
    reserve(search, "g", count)
    reserve(search, "queued_g", count)
    reserve(search, "parents", count)
    reserve(search, "arrivals", count)
    for state in range(search.n_states, count):
        search.g[state] = search.queued_g[state] = np.inf
    search.n_states = count


@kernel
def _list_edges(search: Search) -> None:
    space = search.space
    count = search.n_actions = space.n_applicable
    reserve(search, "actions", count)
    reserve(search, "children", count)
    reserve(search, "estimates", count)
    reserve(search, "preferred", count)
    search.is_expanding = True
    search.evaluations += not search.eager
    for i in range(count):
        action = space.applicable[i]
        search.actions[i], search.estimates[i], search.preferred[i] = action, 0.0, False
        if search.eager:
            child, g = _successor(search, search.state, action), search.g[search.state] + space.costs[action]
            _cover_new_states(search)
            if _is_better(search, g, min(search.g[child], search.queued_g[child])):
                search.children[i], search.queued_g[child] = child, g
            else:
                search.children[i], search.estimates[i] = ABSENT, np.inf
        elif search.skips_visited and count <= _FEW_EDGES:
            child = _successor(search, search.state, action)
            if child < search.n_states and search.g[child] < np.inf:
                search.estimates[i] = np.inf


@kernel
def _queue_edges(search: Search) -> None:
    frontier, state, values = search.frontier, search.state, search.values
    if search.commit:
        empty(frontier)
    if not _note_values(search):
        return
    # One run serves every queue. Preferred edges come first, so theirs is a prefix of it.
    first = middle = frontier.n_edges
    for wanted in (True, False):
        middle = frontier.n_edges
        for i in range(search.n_actions):
            estimate = search.estimates[i]
            if search.preferred[i] == wanted and estimate < np.inf:
                add_edge(frontier, search.actions[i])
                g, end = search.g[state] + search.space.costs[search.actions[i]], frontier.n_edges
                for queue in range(len(search.queues)):
                    row = search.queues[queue]
                    if row[_VALUE] == PER_EDGE and (wanted or not row[_PREFERRED_ONLY]):
                        key = row[_G_WEIGHT] * g + row[_H_WEIGHT] * estimate
                        tie = estimate + (values[int(row[_TIE])] if row[_TIE] >= 0 else 0.0)
                        push(frontier, queue, key, tie, state, end - 1, end)
    for queue in range(len(search.queues)):
        row = search.queues[queue]
        end = middle if row[_PREFERRED_ONLY] else frontier.n_edges
        if row[_VALUE] != PER_EDGE and first < end:
            key = row[_G_WEIGHT] * search.g[state] + row[_H_WEIGHT] * values[int(row[_VALUE])]
            tie = (
                0.0
                if row[_TIE] == NO_TIE
                else search.g[state]
                if row[_TIE] == PATH_COST
                else values[int(row[_TIE])]
            )
            push(frontier, queue, key, tie, state, first, end)


@kernel(inline=True)
def _note_values(search: Search) -> bool:
    """Reward progress. Returns False for a dead end."""
    values, best = search.values, search.best_values
    for column in range(len(values)):
        if values[column] == np.inf:
            return False
    progress = False
    for column in range(len(values)):
        progress |= values[column] < best[column]
        best[column] = min(best[column], values[column])
    if progress:
        search.last_progress = search.expansions
        for queue in range(len(search.turns)):
            if search.queues[queue, _PREFERRED_ONLY]:
                search.turns[queue] = min(search.turns[queue], search.turns[0] - search.boost)
    return True
