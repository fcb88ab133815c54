"""Relaxed plans: the FF heuristic over the supporters of the additive heuristic (Keyder and Geffner, 2008).

Negative literals are reached by deletes, and rules are operators without cost. A state without a relaxed plan
is a dead end. Weights are small integers, so the queue is an array of buckets.
"""

import numpy as np

from stratagem.budget import spend
from stratagem.grounding.ground import Ground, enter
from stratagem.grounding.lists import Integers, members, unsigned
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32Rows, Int32s, Int64s, Struct
from stratagem.task.table import ABSENT

SUM_SHIFT = 26
_COUNT_MASK = (1 << SUM_SHIFT) - 1
MAX_COST = (1 << 14) - 1
"""Sums stop growing here. The choice of supporters gets worse, and nothing else."""


class Relaxation(Struct):
    ground: Ground
    reaches_all: bool
    """Whether `costs` are wanted for every literal, and not only until the goal is reached."""
    fresh: Int64s
    """[n_operators]: the weight, shifted by SUM_SHIFT, plus the number of conditions."""
    sums: Int64s
    """[n_operators]: the same with the costs of the conditions reached so far, and the number left."""
    costs: Int32s
    """[n_literals]"""
    supporters: Int32s
    """[n_literals]: the operator that reaches each literal most cheaply, or ABSENT if it holds."""
    buckets: Int32s
    entries: Int32Rows
    """A literal, and the next entry of its bucket."""

    plan: Int32s
    """[n_plan]: the operators of the relaxed plan, from the goal backwards."""
    n_plan: int
    in_plan: Bools
    needed: Int32s
    """[n_needed]: the conditions of those operators."""
    n_needed: int
    is_needed: Bools

    def __init__(self, ground: Ground, weights: Integers | int = 1) -> None:
        """`weights` are those of the actions, and choose among supporters."""
        n_operators, n_literals = ground.goal + 1, ground.n_literals
        fresh = ground.conditions.lengths.astype(np.int64)
        fresh[: ground.n_actions] += np.int64(weights) << SUM_SHIFT
        super().__init__(
            ground=ground,
            fresh=fresh,
            sums=np.empty(n_operators, np.int64),
            costs=np.empty(n_literals, np.int32),
            supporters=np.empty(n_literals, np.int32),
            buckets=np.zeros(MAX_COST + 1, np.int32),
            entries=np.empty((1 + n_literals + len(ground.effects.items), 2), np.int32),
            plan=np.empty(n_operators, np.int32),
            in_plan=np.zeros(n_operators, np.bool_),
            needed=np.empty(n_literals, np.int32),
            is_needed=np.zeros(n_literals, np.bool_),
        )

    def solve(self, state: int) -> tuple[Int32s, Int32s] | None:
        """The actions of a state's relaxed plan and the atoms that it needs to make true, by their ids in
        the space; or None if the state is a dead end."""
        ground = self.ground
        enter(ground, state)
        if find_relaxed_plan(self) == ABSENT:
            return None
        plan, needed = self.plan[: self.n_plan][::-1], self.needed[: self.n_needed]
        needed = needed[(needed < 64 * ground.n_words) & (needed & 1 == 0) & (self.supporters[needed] >= 0)]
        return ground.action_ids[plan[plan < ground.n_actions]], ground.space.n_static + (needed >> 1)


@kernel
def find_relaxed_plan(relaxation: Relaxation) -> int:
    """The number of actions in a relaxed plan for the loaded state, or ABSENT if there is none."""
    ground, plan, needed = relaxation.ground, relaxation.plan, relaxation.needed
    for operator in plan[: relaxation.n_plan]:
        relaxation.in_plan[operator] = False
    for literal in needed[: relaxation.n_needed]:
        relaxation.is_needed[literal] = False
    relaxation.n_plan = relaxation.n_needed = 0
    spend(ground.space.budget, len(ground.users.items) + ground.n_literals)
    if not _explore(relaxation):
        return ABSENT
    plan[0] = ground.goal
    done, n_plan, n_needed, n_actions = 0, 1, 0, 0
    while done < n_plan:
        for literal in members(ground.conditions, plan[done]):
            if not relaxation.is_needed[literal]:
                relaxation.is_needed[literal] = True
                needed[n_needed] = literal
                n_needed += 1
                operator = relaxation.supporters[literal]
                if operator != ABSENT and not relaxation.in_plan[operator]:
                    relaxation.in_plan[operator] = True
                    plan[n_plan] = operator
                    n_plan += 1
                    n_actions += operator < ground.n_actions
        done += 1
    relaxation.n_plan, relaxation.n_needed = n_plan, n_needed
    return n_actions


@kernel
def _explore(relaxation: Relaxation) -> bool:
    """Reach literals in order of their additive cost, until the goal has all its conditions."""
    ground, sums, fresh, costs = relaxation.ground, relaxation.sums, relaxation.fresh, relaxation.costs
    supporters, buckets, entries = relaxation.supporters, relaxation.buckets, relaxation.entries
    first_user, users, fired = ground.users.starts, ground.users.items, relaxation.plan
    first_effect, effects = ground.effects.starts, ground.effects.items
    for operator in range(len(sums)):
        sums[operator] = fresh[operator]
    for literal in range(len(costs)):
        costs[literal] = MAX_COST + 1
    count = 0
    for i in range(ground.n_basic + len(ground.defaults.items)):
        given = ground.rules.queue[i] if i < ground.n_basic else ground.defaults.items[i - ground.n_basic]
        costs[given], supporters[given] = 0, ABSENT
        count += 1
        entries[count, 0], entries[count, 1] = given, count - 1
    buckets[0] = count

    level, top, goal = 0, 0, unsigned(ground.goal)
    while level <= top and (sums[goal] & _COUNT_MASK or relaxation.reaches_all):
        entry = unsigned(buckets[unsigned(level)])
        if entry == 0:
            level += 1
            continue
        reached = unsigned(entries[entry, 0])
        buckets[unsigned(level)] = entries[entry, 1]
        if costs[reached] < level:
            continue
        increase = (level << SUM_SHIFT) - 1
        n_fired = 0
        for i in range(unsigned(first_user[reached]), unsigned(first_user[reached + 1])):
            total = sums[unsigned(users[i])] + increase
            sums[unsigned(users[i])], fired[unsigned(n_fired)] = total, users[i]
            n_fired += total & _COUNT_MASK == 0  # a branch here would be mispredicted
        for place in range(n_fired):
            user = unsigned(fired[place])
            cost = min(sums[user] >> SUM_SHIFT, MAX_COST)
            for j in range(unsigned(first_effect[user]), unsigned(first_effect[user + 1])):
                effect = unsigned(effects[j])
                if cost < costs[effect]:
                    costs[effect], supporters[effect] = cost, user
                    count += 1
                    entries[unsigned(count), 0] = effect
                    entries[unsigned(count), 1] = buckets[unsigned(cost)]
                    buckets[unsigned(cost)] = count
                    top = max(top, cost)
    for bucket in range(level, top + 1):
        buckets[bucket] = 0
    return bool(sums[goal] & _COUNT_MASK == 0)
