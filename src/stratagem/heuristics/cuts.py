"""The admissible LM-cut heuristic (Helmert and Domshlak, 2009), computed incrementally.

A *cut* is a set of actions of which every plan from a state has one, and it takes a share of their costs. A
successor keeps the cuts that lack the action that led to it (Pommerening and Helmert, 2013), so few new ones
are needed. Each evaluation leaves a *record* of its new cuts, which links to the record that it built on.

A cut has all operators that enter the goal zone, whether or not they can be reached without crossing it. Only
actions have costs, so conditional effects and rules keep the sum admissible.
"""

import numpy as np

from stratagem.budget import spend
from stratagem.grounding.ground import Ground
from stratagem.grounding.lists import members, unsigned
from stratagem.jit import kernel
from stratagem.structs import Bools, Float64s, Int32s, Int64Rows, Struct, reserve
from stratagem.task.table import ABSENT

_PREVIOUS, _ACTION, _FIRST_CUT, _FIRST_WORD = range(4)
_SPENT = 1e-9
"""Less than this share of a cost is what rounding left of it."""


class Cuts(Struct):
    ground: Ground
    left: Float64s
    """[n_operators]: the cost that no cut has taken."""
    depths: Float64s
    """[n_literals]: h-max under those costs."""
    n_conditions: Int32s
    missing: Int32s
    """[n_operators]: 0 once the operator is reached."""
    deepest: Int32s
    """[n_operators]: a condition of the greatest depth."""
    level: float
    """The depth of the literal that last left the queue."""
    ready: Int32s
    """[n_ready]: queued literals at that depth. The deeper ones are in a binary heap."""
    n_ready: int
    heap: Int32s
    heap_keys: Float64s
    n_heap: int
    zone: Int32s
    in_zone: Bools
    is_marked: Bools
    """[n_operators], scratch."""

    records: Int64Rows
    """[n_records + 1, 4]: the record before, the action since, and its first cut and first word."""
    n_records: int
    shares: Float64s
    """[n_cuts]"""
    n_cuts: int
    words: Int32s
    """[n_words]: each cut as its size, then its actions."""
    n_words: int

    def __init__(self, ground: Ground) -> None:
        n_operators, n_literals = ground.goal + 1, ground.n_literals
        super().__init__(
            ground=ground,
            left=np.empty(n_operators),
            depths=np.empty(n_literals),
            n_conditions=ground.conditions.lengths,
            missing=np.empty(n_operators, np.int32),
            deepest=np.empty(n_operators, np.int32),
            ready=np.empty(n_literals, np.int32),
            zone=np.empty(n_literals, np.int32),
            in_zone=np.zeros(n_literals, np.bool_),
            is_marked=np.zeros(n_operators, np.bool_),
            records=np.zeros((1, 4), np.int64),
        )


@kernel
def sum_cuts(cuts: Cuts, record: int, action: int) -> float:
    """A lower bound for the loaded state, which `action` reached from that of `record` (or both ABSENT).

    It adds a record, and leaves in `left` how much each action costs beyond what it takes off the bound.
    """
    ground, left, costs = cuts.ground, cuts.left, cuts.ground.costs
    for operator in range(len(left)):
        left[operator] = costs[operator]
    total = _inherit(cuts, record, action)
    _measure_depths(cuts)
    if cuts.missing[ground.goal]:
        total = np.inf
    else:
        while cuts.depths[cuts.deepest[ground.goal]] > 0:
            total += _cut(cuts)
    new = cuts.n_records
    cuts.n_records += 1
    reserve(cuts, "records", new + 2)
    cuts.records[new, _PREVIOUS], cuts.records[new, _ACTION] = record, action
    cuts.records[new + 1, _FIRST_CUT], cuts.records[new + 1, _FIRST_WORD] = cuts.n_cuts, cuts.n_words
    return total


@kernel(inline=True)
def _charge(cuts: Cuts, action: int, share: float) -> None:
    rest = cuts.left[unsigned(action)] - share
    cuts.left[unsigned(action)] = rest if rest > _SPENT * share else 0.0


@kernel
def _inherit(cuts: Cuts, last: int, last_action: int) -> float:
    """Charge for the cuts of earlier records that no later action is in."""
    records, words, is_taken = cuts.records, cuts.words, cuts.is_marked
    total, record, action = 0.0, last, last_action
    while record != ABSENT:
        is_taken[action] = True
        word = records[record, _FIRST_WORD]
        for cut in range(records[record, _FIRST_CUT], records[record + 1, _FIRST_CUT]):
            actions = words[word + 1 : word + 1 + words[word]]
            word += 1 + len(actions)
            is_open = True
            for member in actions:
                if is_taken[unsigned(member)]:
                    is_open = False
                    break
            if is_open:
                total += cuts.shares[cut]
                for member in actions:
                    _charge(cuts, member, cuts.shares[cut])
        record, action = records[record, _PREVIOUS], records[record, _ACTION]
    record, action = last, last_action
    while record != ABSENT:
        is_taken[action] = False
        record, action = records[record, _PREVIOUS], records[record, _ACTION]
    return total


@kernel
def _push(cuts: Cuts, literal: int, depth: float) -> None:
    place = cuts.n_heap
    cuts.n_heap += 1
    reserve(cuts, "heap", place + 1)
    reserve(cuts, "heap_keys", place + 1)
    heap, keys = cuts.heap, cuts.heap_keys
    while place and keys[unsigned((place - 1) >> 1)] > depth:
        parent = (place - 1) >> 1
        heap[unsigned(place)], keys[unsigned(place)] = heap[unsigned(parent)], keys[unsigned(parent)]
        place = parent
    heap[place], keys[place] = literal, depth


@kernel
def _pop(cuts: Cuts) -> int:
    """A queued literal of the least depth, or ABSENT."""
    if cuts.n_ready:
        cuts.n_ready -= 1
        return cuts.ready[cuts.n_ready]
    heap, keys = cuts.heap, cuts.heap_keys
    while cuts.n_heap:
        literal, cuts.level = heap[0], keys[0]
        cuts.n_heap = size = cuts.n_heap - 1
        place, child, key = 0, 1, keys[size]
        while child < size:
            child += keys[unsigned(child + 1)] < keys[unsigned(child)]
            if keys[unsigned(child)] >= key:
                break
            heap[unsigned(place)], keys[unsigned(place)] = heap[unsigned(child)], keys[unsigned(child)]
            place, child = child, 2 * child + 1
        heap[place], keys[place] = heap[size], key
        if cuts.depths[literal] == cuts.level:
            return literal
    return ABSENT


@kernel(inline=True)
def _offer_effects(cuts: Cuts, operator: int, depth: float) -> None:
    effects = cuts.ground.effects
    for i in range(unsigned(effects.starts[unsigned(operator)]), unsigned(effects.starts[operator + 1])):
        effect = unsigned(effects.items[i])
        if depth < cuts.depths[effect]:
            cuts.depths[effect] = depth
            if depth == cuts.level:
                cuts.ready[unsigned(cuts.n_ready)] = effect
                cuts.n_ready += 1
            else:
                _push(cuts, effect, depth)


@kernel
def _measure_depths(cuts: Cuts) -> None:
    ground, missing, depths, n_conditions = cuts.ground, cuts.missing, cuts.depths, cuts.n_conditions
    for operator in range(len(missing)):
        missing[operator] = n_conditions[operator]
    for literal in range(len(depths)):
        depths[literal] = np.inf
    cuts.level, cuts.n_ready = 0.0, ground.n_basic + len(ground.defaults.items)
    for i in range(cuts.n_ready):
        given = ground.rules.queue[i] if i < ground.n_basic else ground.defaults.items[i - ground.n_basic]
        cuts.ready[i], depths[given] = given, 0.0
    while True:
        reached = _pop(cuts)
        if reached == ABSENT:
            break
        for user in members(ground.users, reached):
            missing[unsigned(user)] -= 1
            if missing[unsigned(user)] == 0:
                cuts.deepest[unsigned(user)] = reached
                _offer_effects(cuts, user, cuts.level + cuts.left[unsigned(user)])
    spend(ground.space.budget, len(ground.users.items) + len(depths))


@kernel
def _cut(cuts: Cuts) -> float:
    """Find, record and charge for one cut, and bring the depths up to date. Returns its share."""
    ground, zone, in_zone, deepest, left = cuts.ground, cuts.zone, cuts.in_zone, cuts.deepest, cuts.left
    zone[0] = deepest[ground.goal]
    in_zone[zone[0]] = True
    done, size = 0, 1
    while done < size:
        for operator in members(ground.achievers, zone[done]):
            if left[operator] == 0 and cuts.missing[operator] == 0 and not in_zone[deepest[operator]]:
                zone[size] = deepest[operator]
                in_zone[zone[size]] = True
                size += 1
        done += 1

    reserve(cuts, "words", cuts.n_words + 1 + ground.n_actions)
    first = end = cuts.n_words + 1
    words, share = cuts.words, np.inf
    for literal in zone[:size]:
        for operator in members(ground.achievers, literal):
            if (
                cuts.missing[operator] == 0
                and not in_zone[deepest[operator]]
                and not cuts.is_marked[operator]
            ):
                cuts.is_marked[operator] = True
                words[end] = operator
                end += 1
                share = min(share, left[operator])
    for literal in zone[:size]:
        in_zone[literal] = False
    reserve(cuts, "shares", cuts.n_cuts + 1)
    cuts.shares[cuts.n_cuts], words[first - 1] = share, end - first
    cuts.n_cuts, cuts.n_words = cuts.n_cuts + 1, end

    cuts.level = -1.0
    for action in words[first:end]:
        cuts.is_marked[action] = False
        _charge(cuts, action, share)
        _revise(cuts, action)
    while True:
        lowered = _pop(cuts)
        if lowered == ABSENT:
            return share
        users = members(ground.users, lowered)
        spend(ground.space.budget, 4 + len(users))
        for user in users:
            if deepest[unsigned(user)] == lowered and cuts.missing[unsigned(user)] == 0:
                _revise(cuts, user)


@kernel(inline=True)
def _revise(cuts: Cuts, operator: int) -> None:
    depths, best = cuts.depths, cuts.deepest[unsigned(operator)]
    for literal in members(cuts.ground.conditions, operator):
        if depths[unsigned(literal)] > depths[unsigned(best)]:
            best = literal
    cuts.deepest[unsigned(operator)] = best
    _offer_effects(cuts, operator, depths[unsigned(best)] + cuts.left[unsigned(operator)])
