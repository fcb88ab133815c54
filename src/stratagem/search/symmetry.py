"""Drops edges of a ground search that only swap twins, as the join does when it lists a lifted state's."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stratagem.budget import spend
from stratagem.grounding.ground import Ground
from stratagem.jit import kernel
from stratagem.search.loop import Search
from stratagem.structs import Int32s, Struct
from stratagem.task.table import ABSENT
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
    """Keep preferred edges, and those that take each object only after its previous twin."""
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
    words, starts, has_dropped = space.actions.words, space.actions.starts, False
    for edge in range(search.n_actions):
        first = starts[search.actions[edge]] + 1
        for word in range(first, starts[search.actions[edge] + 1]):
            previous = space.twins.previous[words[word]]
            is_in_turn = previous == ABSENT or search.preferred[edge]
            for earlier in range(first, word):
                is_in_turn |= words[earlier] == previous
            if not is_in_turn:
                search.estimates[edge], has_dropped = np.inf, True
    symmetry.credit += 10 if has_dropped else -1
