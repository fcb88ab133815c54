"""A task's operators laid over a state space, which then needs no join to find actions and successors.

The atoms of states have the numbers of their bits in the space. Above them come an atom that is never true,
and the atoms that rules derive. Operators are ordered: actions, conditional effects, rules, and the goal.
Every operator has a condition.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stratagem.budget import spend
from stratagem.grounding.lists import Horn, Lists, members, propagate, unsigned
from stratagem.jit import kernel
from stratagem.structs import Bools, Float64s, Int32s, Int64Rows, Int64s, Struct, reserve
from stratagem.task.space import StateSpace
from stratagem.task.table import ABSENT, intern


class Ground(Struct):
    space: StateSpace
    n_literals: int
    n_actions: int
    goal: int
    """The last operator."""
    conditions: Lists
    """Each operator's literals. The first of a conditional effect says that its action is taken."""
    changes: Lists
    """What each action and conditional effect does to a state."""
    effects: Lists
    """Each operator's effects that are among any operator's conditions."""
    users: Lists
    """For each literal, the operators that need it and have such effects, and the goal if it does."""
    achievers: Lists
    first_effect: Int32s
    """[n_actions + 1]: the range of operators that are each action's conditional effects."""
    costs: Float64s
    """[n_operators]: 0 for all but actions."""
    action_ids: Int32s
    """[n_actions]: each action's id in the space."""
    operators: Int32s
    """The reverse of `action_ids`, with ABSENT for actions that no plan needs."""
    watchers: Lists
    """Each action, under one of its conditions."""

    has_rules: bool
    rules: Horn
    """Its queue has the literals that hold in the loaded state, of those that are conditions."""
    n_premises: Int32s
    defaults: Lists
    """For each recursive stratum, the negative literals that hold unless rules derive their atoms."""
    n_words: int
    """The length of a state."""
    used: Int32s
    """[2 * (n_words + 1)]: for each word, the atoms that conditions need true, then those needed false."""

    facts: Int32s
    """[n_literals], or empty if no pairs are known to be fatal: each literal's row in `allowed`."""
    allowed: Int64Rows
    """A bit for each fact that may hold on a plan together with the row's."""
    is_risky: Bools
    """Whether each fact is in a pair that may be reachable and is not allowed."""
    state_facts: Int64s
    """Scratch."""

    bits: Int32s
    """The atoms that are true now."""
    loaded: int
    """The state that `bits` and `rules` stand for, or ABSENT."""
    n_basic: int
    """The first so many literals in the queue owe nothing to rules."""
    firing: Int32s
    """Scratch."""

    def drop_actions(self, is_dropped: Bools) -> None:
        """Neither successors nor heuristics will find these actions again. They can still be applied."""
        if is_dropped.any():
            is_dropped = np.append(is_dropped, np.zeros(self.goal + 1 - self.n_actions, np.bool_))
            self.users, self.achievers = self.users.without(is_dropped), self.achievers.without(is_dropped)
            self.watchers = self.watchers.without(is_dropped)


@kernel(inline=True)
def holds(ground: Ground, literal: int) -> bool:
    return (ground.bits[unsigned(literal >> 6)] >> (literal >> 1 & 31) ^ literal) & 1 != 0


@kernel(inline=True)
def is_enabled(ground: Ground, operator: int) -> bool:
    return _all_hold(ground, ground.conditions.starts[operator], ground.conditions.starts[operator + 1])


@kernel(inline=True)
def _all_hold(ground: Ground, start: int, end: int) -> bool:
    while start < end and holds(ground, ground.conditions.items[unsigned(start)]):
        start += 1
    return start == end


@kernel
def cheapest_achiever(ground: Ground, literal: int) -> int:
    """Among the enabled actions, or ABSENT."""
    achievers, best = members(ground.achievers, literal), ABSENT
    spend(ground.space.budget, len(achievers))
    for action in achievers:
        is_cheaper = best == ABSENT or ground.costs[action] < ground.costs[best]
        if action < ground.n_actions and is_cheaper and is_enabled(ground, action):
            best = action
    return best


@kernel(inline=True)
def operator_of(ground: Ground, action: int) -> int:
    return ground.operators[action] if action < len(ground.operators) else ABSENT


@kernel
def _unpack(ground: Ground, state: int) -> None:
    states, bits = ground.space.states, ground.bits
    words = states.words[states.starts[state] : states.starts[state + 1]]
    for word in range(ground.n_words):
        bits[word] = words[word] if word < len(words) else 0


@kernel
def enter(ground: Ground, state: int) -> None:
    """Load a state of the space."""
    if state != ground.loaded:
        _unpack(ground, state)
        settle(ground)
        ground.loaded = state


@kernel
def settle(ground: Ground) -> None:
    """List the literals that hold, and derive atoms from them."""
    rules, bits = ground.rules, ground.bits
    queue, count = rules.queue, 0
    for half in range(len(ground.used)):
        found = (bits[half >> 1] ^ -(half & 1)) & ground.used[half] & 0xFFFFFFFF
        while found:
            queue[count] = 64 * (half >> 1) + 2 * trailing_zeros(found) + (half & 1)
            count += 1
            found &= found - 1
    ground.n_basic = rules.n_queued = count
    spend(ground.space.budget, count + len(bits) + len(rules.missing))
    if not ground.has_rules:
        return
    missing, n_premises = rules.missing, ground.n_premises
    for rule in range(len(missing)):
        missing[rule] = n_premises[rule]
    propagate(rules, 0)
    for stratum in range(len(ground.defaults.starts) - 1):
        done = rules.n_queued
        for literal in members(ground.defaults, stratum):
            if not rules.holds[literal ^ 1]:
                queue[rules.n_queued] = literal
                rules.n_queued += 1
        propagate(rules, done)
    for word in range(ground.n_words, len(bits)):
        bits[word] = 0
    for literal in queue[count : rules.n_queued]:
        rules.holds[literal] = False
        bits[literal >> 6] |= (~literal & 1) << (literal >> 1 & 31)


@kernel
def is_doomed(ground: Ground) -> bool:
    """Whether the loaded state, a reachable one, has a pair of literals that no state on a plan has."""
    if len(ground.facts) == 0:
        return False
    state, literals, clash = ground.state_facts, ground.rules.queue[: ground.n_basic], 0
    for word in range(len(state)):
        state[word] = 0
    for literal in literals:
        state[ground.facts[literal] >> 6] |= 1 << (ground.facts[literal] & 63)
    for literal in literals:
        if ground.is_risky[ground.facts[literal]]:
            row = ground.allowed[ground.facts[literal]]
            for word in range(len(state)):
                clash |= state[word] & ~row[word]
    return bool(clash)


@kernel
def list_enabled(ground: Ground) -> None:
    """Fill the space's `applicable` for the loaded state."""
    space, count = ground.space, 0
    reserve(space, "applicable", ground.n_actions)
    for literal in ground.rules.queue[: ground.rules.n_queued]:
        for action in members(ground.watchers, literal):
            if is_enabled(ground, action):
                space.applicable[count] = ground.action_ids[action]
                count += 1
    space.n_applicable = count
    spend(space.budget, 4 * count)


@kernel
def apply(ground: Ground, action: int) -> None:
    """Change `bits` by an enabled action. Derived atoms are stale until `settle` is called."""
    firing, bits, starts = ground.firing, ground.bits, ground.conditions.starts
    firing[0], count = action, 1
    for effect in range(ground.first_effect[action], ground.first_effect[action + 1]):
        if _all_hold(ground, starts[effect] + 1, starts[effect + 1]):
            firing[count] = effect
            count += 1
    for i in range(count):
        for literal in members(ground.changes, firing[i]):
            bits[unsigned(literal >> 6)] &= ~(1 << (literal >> 1 & 31))
    for i in range(count):
        for literal in members(ground.changes, firing[i]):
            bits[unsigned(literal >> 6)] |= (~literal & 1) << (literal >> 1 & 31)
    ground.loaded = ABSENT
    spend(ground.space.budget, 5 + ground.first_effect[action + 1] - ground.first_effect[action])


@kernel
def store(ground: Ground) -> int:
    """The id of the state in `bits`."""
    key, bits, length = ground.space.states.key, ground.bits, ground.n_words
    while length and bits[length - 1] == 0:
        length -= 1
    for word in range(length):
        key[word] = bits[word]
    return intern(ground.space.states, length)


@kernel
def follow(ground: Ground, state: int, action_id: int) -> int:
    """The state after an applicable action of the space."""
    action = ground.operators[action_id]
    if ground.has_rules and ground.first_effect[action] < ground.first_effect[action + 1]:
        enter(ground, state)
    else:
        _unpack(ground, state)
    apply(ground, action)
    return store(ground)
