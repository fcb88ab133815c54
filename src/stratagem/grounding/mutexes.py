"""Pairs of literals that no state on any plan has, by h² from both ends (Alcázar and Torralba, 2015).

A forward pass finds the pairs that may be reachable, and a backward pass those from which the goal may be.
Each pass keeps within the pairs that the one before left, and drops the actions that it cannot use. Derived
conditions are ignored, and a conditional effect may or may not happen, so both passes err on the safe side.

A *fact* is a literal of states that some condition needs. Fact 0 always holds.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stratagem.budget import spend
from stratagem.grounding.ground import Ground, enter
from stratagem.grounding.lists import Integers, Lists, Pairs, members
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32s, Int64Rows, Int64s, Struct
from stratagem.task.space import INITIAL_STATE
from stratagem.task.table import ABSENT

_MAX_FACTS = 12_000
_MAX_PASSES = 6
_STEPS_FOR_A_LITERAL = 100
"""The least that a condition or effect costs, over all passes."""


class _Pass(Struct):
    """One direction. Each list has facts, for each action."""

    needs: Lists
    """They hold on the side that we come from."""
    ends: Lists
    """They do not hold on the other side."""
    gives: Lists
    """They may hold on the other side, whatever holds on this one."""
    keeps: Lists
    """They hold on the other side."""
    is_live: Bools
    is_used: Bools
    allowed: Int64Rows
    rows: Int64Rows
    changed: Int64s
    """[n_facts]: the time when each row last grew."""
    visited: Int64s
    """[n_actions]"""
    beside: Int64s
    """Scratch: the facts that may hold on the other side."""


def prune_by_mutexes(ground: Ground, max_steps: float) -> bool:
    """Remove actions that no plan has, and teach `is_doomed`. Returns False if `max_steps` cut it short."""
    is_fact = np.bincount(ground.conditions.items, minlength=ground.n_literals) > 0
    is_fact[64 * ground.n_words :] = False
    n_facts = 1 + int(is_fact.sum())
    size = len(ground.conditions.items) + len(ground.changes.items)
    if n_facts > _MAX_FACTS or n_facts**2 + _STEPS_FOR_A_LITERAL * size > max_steps:
        return False
    facts = np.where(is_fact, is_fact.cumsum(), ABSENT)
    forward, backward = _passes(ground, facts)
    enter(ground, INITIAL_STATE)
    initial = _pack(facts[ground.rules.queue[: ground.n_basic]], n_facts)
    goals = np.maximum(facts[ground.conditions[ground.goal]], 0)

    budget = ground.space.budget
    end = budget.steps + max_steps
    allowed = reachable = np.full((n_facts, len(initial)), -1)
    is_live = np.ones(ground.n_actions, np.bool_)
    for index in range(_MAX_PASSES):
        step = backward if index % 2 else forward
        start = np.bitwise_and.reduce(allowed[goals]) if index % 2 else initial
        step.is_live, step.is_used, step.allowed = is_live, np.zeros_like(is_live), allowed
        step.rows = (allowed & start) * _unpack(start)[:n_facts, None]
        step.changed, step.visited = np.ones(n_facts, np.int64), np.zeros(ground.n_actions, np.int64)
        step.beside = np.zeros_like(start)
        time, last = 1, 0
        while time != last and budget.steps < end:
            time, last = _sweep(step, ground, time), time
        if time != last:
            break
        is_settled = index > 0 and (step.is_used == is_live).all()
        allowed, is_live = step.rows, step.is_used
        reachable = reachable if index else allowed
        if is_settled:
            break
    ground.drop_actions(~is_live)
    if (is_risky := (allowed != reachable).any(axis=1)).any():
        ground.facts, ground.allowed, ground.is_risky = np.maximum(facts, 0), allowed, is_risky
        ground.state_facts = initial
    return time == last


def _pack(facts: Integers, n_facts: int) -> Int64s:
    bits = np.zeros(-(-n_facts // 64) * 64, np.bool_)
    bits[facts[facts >= 0]] = bits[0] = True
    return np.packbits(bits, bitorder="little").view("<i8")


def _unpack(words: Int64s) -> Integers:
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


def _passes(ground: Ground, facts: Integers) -> tuple[_Pass, _Pass]:
    n_actions, n_literals = ground.n_actions, ground.n_literals
    actions = np.arange(n_actions)
    owners = np.append(actions, actions.repeat(np.diff(ground.first_effect)))

    # A code is an action and a literal in one number, so that `^ 1` negates the literal.
    conditions, changes = ground.conditions.pairs(), ground.changes.pairs()
    conditions = conditions.where(conditions.keys < n_actions)
    before = conditions.keys * n_literals + conditions.items
    possible = owners[changes.keys] * n_literals + changes.items
    certain = possible[changes.keys < n_actions]
    possible = possible[(possible & 1 == 0) | ~_among(possible ^ 1, certain)]  # adding beats deleting
    certain = certain[(certain & 1 == 0) | ~_among(certain ^ 1, possible)]
    after = np.append(certain, before[~_among(before ^ 1, possible)])

    def lists(*codes: Integers) -> Lists:
        keys, literals = np.divmod(np.concatenate(codes), n_literals)
        return Pairs(keys, facts[literals]).where(facts[literals] >= 0).group(n_actions)

    pre, post = lists(before), lists(after)
    return (
        _Pass(needs=pre, ends=lists(certain ^ 1), gives=lists(possible), keeps=post),
        _Pass(needs=post, ends=lists(before ^ 1), gives=lists(possible, possible ^ 1), keeps=pre),
    )


def _among(codes: Integers, others: Integers) -> Bools:
    ordered = np.sort(np.append(others, np.iinfo(np.int64).max))
    return ordered[ordered.searchsorted(codes)] == codes


@kernel(inline=True)
def _has(words: Int64s, fact: int) -> bool:
    return words[fact >> 6] >> (fact & 63) & 1 != 0


@kernel
def _narrow(beside: Int64s, rows: Int64Rows, facts: Int32s) -> bool:
    """Keep what goes with all these facts. Returns whether they do."""
    for fact in facts:
        row = rows[fact]
        for word in range(len(beside)):
            beside[word] &= row[word]
    is_consistent = True
    for fact in facts:
        is_consistent &= _has(beside, fact)
    return is_consistent


@kernel
def _sweep(step: _Pass, ground: Ground, start: int) -> int:
    """Try each action whose needs have new partners. Time advances whenever a row grows, and is returned."""
    rows, beside, changed, time = step.rows, step.beside, step.changed, start
    spend(ground.space.budget, len(step.needs.items))
    for action in range(len(step.is_live)):
        needs = members(step.needs, action)
        latest = 0 if len(needs) else changed[0]
        for fact in needs:
            latest = max(latest, changed[fact])
        if not step.is_live[action] or latest <= step.visited[action]:
            continue
        step.visited[action] = time
        spend(ground.space.budget, (2 + len(needs)) * (8 + len(beside) // 2))
        for word in range(len(beside)):
            beside[word] = rows[0, word]
        if not _narrow(beside, rows, needs):
            continue
        for fact in members(step.ends, action):
            beside[fact >> 6] &= ~(1 << (fact & 63))
        for fact in members(step.gives, action):
            beside[fact >> 6] |= 1 << (fact & 63)
        if not _narrow(beside, step.allowed, members(step.keeps, action)):
            continue
        step.is_used[action] = True
        for fact in members(step.gives, action):
            if _has(beside, fact):
                row, allowed = rows[fact], step.allowed[fact]
                for word in range(len(beside)):
                    new = beside[word] & allowed[word] & ~row[word]
                    row[word] |= new
                    while new:
                        other = 64 * word + trailing_zeros(new)
                        rows[other, fact >> 6] |= 1 << (fact & 63)
                        changed[fact] = changed[other] = time = step.visited[action] + 1
                        new &= new - 1
                        spend(ground.space.budget, 1)
    return time
