"""Drops edges of a ground search that only swap twins, as the join does when it lists a lifted state's."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stratagem.budget import spend
from stratagem.grounding.ground import Ground
from stratagem.jit import kernel
from stratagem.search.loop import Search
from stratagem.structs import Int32s, Struct
from stratagem.task.space import StateSpace
from stratagem.task.table import ABSENT, find
from stratagem.task.twins import find_state_twins

_PATIENCE = 100
"""We stop looking for twins when, after so many states, less than about a tenth have had any."""


class Symmetry(Struct):
    ground: Ground
    atoms: Int32s
    """Scratch."""
    credit: int

    def __init__(self, ground: Ground) -> None:
        credit = _PATIENCE if len(ground.space.twins.candidates) else 0
        super().__init__(ground=ground, atoms=np.empty(32 * ground.n_words, np.int32), credit=credit)


@kernel
def drop_symmetric_edges(symmetry: Symmetry, search: Search) -> None:
    """Keep the edges that take each object only after its previous twin. They inherit preferences."""
    if not (search.is_ground and symmetry.credit):
        return
    space, bits, count = search.space, symmetry.ground.bits, 0
    for word in range(symmetry.ground.n_words):
        rest = bits[word] & 0xFFFFFFFF
        while rest:
            symmetry.atoms[count] = space.n_static + 32 * word + trailing_zeros(rest)
            count += 1
            rest &= rest - 1
    find_state_twins(space.twins, space.facts.atoms, symmetry.atoms[:count])
    spend(space.budget, 10 * (count + len(space.twins.candidates)))
    has_dropped = False
    for edge in range(search.n_actions):
        if not _is_first(space, search.actions[edge]):
            search.estimates[edge], has_dropped = np.inf, True
            if search.preferred[edge]:
                image = _first_image(space, search.actions[edge])
                for other in range(search.n_actions):
                    search.preferred[other] |= search.actions[other] == image
    symmetry.credit += 10 if has_dropped else -1


@kernel(inline=True)
def _is_first(space: StateSpace, action: int) -> bool:
    words, first = space.actions.words, space.actions.starts[action] + 1
    for word in range(first, space.actions.starts[action + 1]):
        previous = space.twins.previous[words[word]]
        is_in_turn = previous == ABSENT
        for earlier in range(first, word):
            is_in_turn |= words[earlier] == previous
        if not is_in_turn:
            return False
    return True


@kernel
def _first_image(space: StateSpace, action: int) -> int:
    """The symmetric action that `_is_first`, or ABSENT."""
    twins, key = space.twins, space.actions.key
    row = space.actions.words[space.actions.starts[action] : space.actions.starts[action + 1]]
    key[0] = row[0]
    for i in range(1, len(row)):
        leader, latest = twins.leader[row[i]], ABSENT
        for earlier in range(1, i):
            if twins.leader[row[earlier]] == leader:
                latest = max(latest, key[earlier])
        key[i] = leader
        if latest != ABSENT:
            key[i] = twins.last[leader] if twins.size[leader] > 1 else leader
            while key[i] > latest and twins.previous[key[i]] != latest:
                key[i] = twins.previous[key[i]]
        for earlier in range(1, i):
            if row[earlier] == row[i]:
                key[i] = key[earlier]
    return find(space.actions, len(row))
