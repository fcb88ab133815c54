"""Landmarks, the literals that every plan needs at some point, and LAMA's count of those still to come.

They are found by propagating labels through the relaxed task (Zhu and Givan, 2003). Every landmark is a
condition in any one relaxed plan, so labels are sets of those conditions only. The count depends on the path:
a landmark is to come if the path has not met it, or if it is false and the goal or the first achievers of
one that was not met need it.
"""

import numpy as np

from stratagem.budget import spend
from stratagem.grounding.ground import Ground, enter, holds
from stratagem.grounding.lists import Lists, Pairs, members
from stratagem.heuristics.relaxation import Relaxation, find_relaxed_plan
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32Rows, Int32s, Int64Rows, Int64s, Struct, reserve
from stratagem.task.space import INITIAL_STATE
from stratagem.task.table import ABSENT

_MAX_LABEL_WORK = 200_000_000
"""Words of labels times conditions. Past it, only the goal's conditions are landmarks."""


class _Labels(Struct):
    ground: Ground
    index: Int32s
    """[n_literals]: each candidate's bit, or ABSENT."""
    sets: Int64Rows
    """[n_literals, n_words]: the candidates that are needed to reach each literal."""
    union: Int64s
    missing: Int32s
    """[n_operators]: how many conditions are not reached."""
    visits: Int32s
    """[n_literals]: 0 before a literal leaves the queue, then 1."""
    is_queued: Bools
    queue: Int32s
    counts: Int32s
    orders: Int32Rows
    """[n_orders, 2]: a literal that all first achievers of a landmark need, and that landmark."""
    n_orders: int


class Landmarks(Struct):
    ground: Ground
    literals: Int32s
    index: Int32s
    """[n_literals]: each literal's number as a landmark, or ABSENT."""
    is_goal: Bools
    enables: Lists
    """For each landmark, those whose first achievers all need it."""
    met: Int32Rows
    """[n_states, n_words]: a bit for each landmark that held on the path to the state."""

    def __init__(self, relaxation: Relaxation) -> None:
        ground = relaxation.ground
        enter(ground, INITIAL_STATE)
        is_solvable = find_relaxed_plan(relaxation) != ABSENT
        goals = np.array(ground.conditions[ground.goal], np.int32)
        candidates = relaxation.needed[: relaxation.n_needed]
        is_candidate = np.ones(ground.n_literals, np.bool_)
        effect_starts = ground.conditions.starts[ground.n_actions : ground.first_effect[-1]]
        is_candidate[ground.conditions.items[effect_starts]] = False  # that an action is taken
        candidates = candidates[is_candidate[candidates]]
        n_words = len(candidates) // 64 + 1
        literals, orders = goals, np.zeros((0, 2), np.int32)
        if is_solvable and n_words * (len(ground.users.items) + 8 * ground.n_literals) < _MAX_LABEL_WORK:
            labels = _Labels(
                ground=ground,
                index=_numbering(candidates, ground.n_literals),
                sets=np.full((ground.n_literals, n_words), -1),
                union=np.zeros(n_words, np.int64),
                missing=ground.conditions.lengths,
                visits=np.zeros(ground.n_literals, np.int32),
                is_queued=np.zeros(ground.n_literals, np.bool_),
                queue=np.zeros(ground.n_literals + 1, np.int32),
                counts=np.zeros(ground.n_literals, np.int32),
                orders=orders,
            )
            _find_landmarks(labels, candidates)
            bits = np.arange(len(candidates))
            literals = candidates[labels.union[bits >> 6] >> (bits & 63) & 1 == 1]
            orders = labels.orders[: labels.n_orders]
        index = _numbering(literals, ground.n_literals)
        is_goal = np.zeros(len(literals), np.bool_)
        is_goal[index[goals]] = True
        pairs = Pairs(*index[orders].T)
        super().__init__(
            ground=ground,
            literals=literals,
            index=index,
            is_goal=is_goal,
            enables=pairs.where((pairs.keys >= 0) & (pairs.items >= 0)).group(len(literals)),
            met=np.zeros((0, len(literals) // 32 + 1), np.int32),
        )


def _numbering(literals: Int32s, n_literals: int) -> Int32s:
    index = np.full(n_literals, ABSENT, np.int32)
    index[literals] = np.arange(len(literals))
    return index


@kernel
def _unite(labels: _Labels, operator: int) -> None:
    union, sets = labels.union, labels.sets
    for word in range(len(union)):
        union[word] = 0
    for literal in members(labels.ground.conditions, operator):
        for word in range(len(union)):
            union[word] |= sets[literal, word]
    spend(labels.ground.space.budget, 8 + len(union))


@kernel
def _narrow(labels: _Labels, literal: int) -> bool:
    """Intersect the literal's set with `union` and itself. Returns whether it must be queued."""
    union, row, bit, lost = labels.union, labels.sets[literal], labels.index[literal], 0
    if bit != ABSENT:
        row[bit >> 6] &= ~(1 << (bit & 63))
    for word in range(len(union)):
        lost |= row[word] & ~union[word]
        row[word] &= union[word]
    if bit != ABSENT:
        row[bit >> 6] |= 1 << (bit & 63)
    if labels.is_queued[literal] or (labels.visits[literal] and not lost):
        return False
    labels.is_queued[literal] = True
    return True


@kernel
def _find_landmarks(labels: _Labels, candidates: Int32s) -> None:
    """Leave the goal's label in `union`, and fill `orders`."""
    ground, queue, missing, counts = labels.ground, labels.queue, labels.missing, labels.counts
    head = tail = 0
    for i in range(ground.n_basic + len(ground.defaults.items)):
        given = ground.rules.queue[i] if i < ground.n_basic else ground.defaults.items[i - ground.n_basic]
        _narrow(labels, given)
        queue[tail] = given
        tail += 1
    while head != tail:
        literal, head = queue[head], (head + 1) % len(queue)
        is_new = 1 - labels.visits[literal]
        labels.is_queued[literal], labels.visits[literal] = False, 1
        for operator in members(ground.users, literal):
            missing[operator] -= is_new
            if missing[operator] == 0:
                _unite(labels, operator)
                for effect in members(ground.effects, operator):
                    if _narrow(labels, effect):
                        queue[tail], tail = effect, (tail + 1) % len(queue)

    for bit in range(len(candidates)):
        n_first = n_seen = 0
        for operator in members(ground.achievers, candidates[bit]):
            is_first = missing[operator] == 0
            for literal in members(ground.conditions, operator):
                is_first &= labels.sets[literal, bit >> 6] >> (bit & 63) & 1 == 0
            n_first += is_first
            for literal in members(ground.conditions, operator):
                if is_first and counts[literal] == 0:
                    queue[n_seen] = literal
                    n_seen += 1
                counts[literal] += is_first
        for literal in queue[:n_seen]:
            if counts[literal] == n_first:
                reserve(labels, "orders", labels.n_orders + 1)
                labels.orders[labels.n_orders, 0], labels.orders[labels.n_orders, 1] = (
                    literal,
                    candidates[bit],
                )
                labels.n_orders += 1
            counts[literal] = 0
    _unite(labels, ground.goal)


@kernel(inline=True)
def inherit(landmarks: Landmarks, state: int, parent: int) -> None:
    """Start the state's record as a copy of its parent's, if it has one."""
    reserve(landmarks, "met", state + 1)
    for word in range(landmarks.met.shape[1]):
        landmarks.met[state, word] = 0 if parent == ABSENT else landmarks.met[parent, word]


@kernel(inline=True)
def pass_by(landmarks: Landmarks, state: int, action: int) -> None:
    """Record the effects of an action on the way to the state."""
    for literal in members(landmarks.ground.effects, action):
        landmark = landmarks.index[literal]
        if landmark != ABSENT:
            landmarks.met[state, landmark >> 5] |= 1 << (landmark & 31)


@kernel
def count_landmarks(landmarks: Landmarks, state: int) -> int:
    """Record what holds in the state, which is loaded, and count the landmarks to come."""
    ground, literals, met = landmarks.ground, landmarks.literals, landmarks.met[state]
    for landmark in range(len(literals)):
        met[landmark >> 5] |= holds(ground, literals[landmark]) << (landmark & 31)
    count = 0
    for landmark in range(len(literals)):
        if not holds(ground, literals[landmark]):
            is_due = landmarks.is_goal[landmark] or not met[landmark >> 5] >> (landmark & 31) & 1
            if not is_due:
                for later in members(landmarks.enables, landmark):
                    is_due |= not met[later >> 5] >> (later & 31) & 1
            count += is_due
    return count
