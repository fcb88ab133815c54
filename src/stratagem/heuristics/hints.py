"""What the delete relaxation says of a state and of its successors, as numbers for a network.

Nothing here searches: a state costs one relaxed plan, and one more for each of its actions.
"""

import math

import numpy as np

from stratagem.grounding.ground import Ground, apply, enter, holds, is_doomed, operator_of, settle
from stratagem.grounding.instances import Allowance, TooLargeError
from stratagem.grounding.lists import members
from stratagem.grounding.mutexes import prune_by_mutexes
from stratagem.grounding.pruning import ground_space
from stratagem.heuristics.relaxation import MAX_COST, SUM_SHIFT, Relaxation, find_relaxed_plan
from stratagem.jit import kernel
from stratagem.structs import Float32Rows, Int32s, Struct
from stratagem.task.space import StateSpace
from stratagem.task.table import ABSENT

IS_DEAD, _IS_RELAXED, _LENGTH, _SUM, _IS_USELESS = range(N_COMMON := 5)
"""Columns for actions, whose lengths and sums are changes, and for the state as a whole."""
_IS_REACHED, _DISTANCE, _IS_NEEDED, _GOAL_DISTANCE = range(N_FOR_A_PLACE := 4)
"""Columns for objects: of the false atoms that have the object in one place of a predicate."""

BYTES_FOR_SIZE = 100
"""What a unit of `Allowance.size` takes."""
_GROUNDING_STEPS, _MAX_SIZE, _PRUNING_STEPS = 5e8, 1e7, 2e7


def pruned_ground(space: StateSpace) -> Ground | None:
    """None if the task is too large to ground in seconds. Raises `UnreachableError`."""
    size = min(_MAX_SIZE, (space.budget.max_bytes or math.inf) / BYTES_FOR_SIZE)
    try:
        ground = ground_space(space, Allowance(_GROUNDING_STEPS, size))
    except TooLargeError:
        return None
    prune_by_mutexes(ground, _PRUNING_STEPS)
    return ground


class Hints(Struct):
    relaxation: Relaxation
    columns: Int32s
    """[n_predicates]: the first column of a fluent predicate's first place."""
    n_atoms: int
    """The fluent atoms that the ground task knows."""
    length: int
    """Of the last state's relaxed plan."""
    before: Int32s
    """Scratch: the state whose successors are tried."""

    def __init__(self, ground: Ground, columns: list[int]) -> None:
        space = ground.space
        n_atoms = min(space.facts.atoms.count - space.n_static, 32 * ground.n_words)
        super().__init__(
            relaxation=Relaxation(ground), columns=columns, n_atoms=n_atoms, before=ground.bits.copy()
        )


@kernel
def give_hints(hints: Hints, state: int, actions: Int32s, nodes: Int32s, features: Float32Rows) -> None:
    """Fill row 0 for the state, row `nodes[o]` for each object, and the last rows for the actions."""
    relaxation, first_action = hints.relaxation, len(features) - len(actions)
    ground = relaxation.ground
    enter(ground, state)
    relaxation.reaches_all = True
    length, total = _measure(relaxation)
    relaxation.reaches_all, hints.length = False, length
    if length == ABSENT:
        features[0, IS_DEAD] = 1
        for row in range(first_action, len(features)):
            features[row, IS_DEAD] = 1
        return
    features[0, _LENGTH], features[0, _SUM] = _squash(length / 8), _squash(total / 16)
    _describe_objects(hints, nodes, features)
    for index, action in enumerate(actions):
        operator = operator_of(ground, action)
        features[first_action + index, _IS_RELAXED] = operator != ABSENT and relaxation.in_plan[operator]

    before, bits = hints.before, ground.bits
    for word in range(len(bits)):
        before[word] = bits[word]
    for index, action in enumerate(actions):
        operator = operator_of(ground, action)
        if operator != ABSENT:
            apply(ground, operator)
        changes, row = 0, first_action + index
        for word in range(ground.n_words):
            changes |= bits[word] ^ before[word]
        if not changes:
            features[row, _IS_USELESS] = 1
            continue
        settle(ground)
        new_length, new_total = _measure(relaxation)
        if new_length == ABSENT:
            features[row, IS_DEAD] = 1
        else:
            features[row, _LENGTH] = _squash(new_length - length)
            features[row, _SUM] = _squash((new_total - total) / 2)
        for word in range(len(bits)):
            bits[word] = before[word]
    ground.loaded = ABSENT


@kernel
def _measure(relaxation: Relaxation) -> tuple[int, int]:
    """The length of a relaxed plan, or ABSENT at a dead end; and the additive heuristic."""
    length = ABSENT if is_doomed(relaxation.ground) else find_relaxed_plan(relaxation)
    return length, relaxation.sums[relaxation.ground.goal] >> SUM_SHIFT


@kernel
def _describe_objects(hints: Hints, nodes: Int32s, features: Float32Rows) -> None:
    relaxation, ground = hints.relaxation, hints.relaxation.ground
    atoms, n_static = ground.space.facts.atoms, ground.space.n_static
    for bit in range(hints.n_atoms):
        cost, start = relaxation.costs[2 * bit], atoms.starts[n_static + bit]
        if cost > MAX_COST or holds(ground, 2 * bit):
            continue
        column, distance = hints.columns[atoms.words[start]], _squash(cost / 4)
        for word in range(start + 1, atoms.starts[n_static + bit + 1]):
            node = nodes[atoms.words[word]]
            if not features[node, column + _IS_REACHED] or distance < features[node, column + _DISTANCE]:
                features[node, column + _IS_REACHED], features[node, column + _DISTANCE] = 1, distance
            if relaxation.is_needed[2 * bit]:
                features[node, column + _IS_NEEDED] = 1
            column += N_FOR_A_PLACE
    for literal in members(ground.conditions, ground.goal):
        if literal >> 1 < hints.n_atoms:
            start = atoms.starts[n_static + (literal >> 1)]
            column, distance = hints.columns[atoms.words[start]], _squash(relaxation.costs[literal] / 4)
            for word in range(start + 1, atoms.starts[n_static + (literal >> 1) + 1]):
                node, cell = nodes[atoms.words[word]], column + _GOAL_DISTANCE
                features[node, cell] = max(features[node, cell], np.float32(distance))
                column += N_FOR_A_PLACE


@kernel(inline=True)
def _squash(number: float) -> float:
    """Near the identity for small numbers, and logarithmic for large ones."""
    return math.asinh(number)
