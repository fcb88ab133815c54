"""Novelty (Lipovetzky and Geffner, 2017): the size of the smallest set of atoms that a state is the first of
its partition to make true. It reads stored states, so it needs no grounding."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stratagem.budget import spend
from stratagem.jit import kernel
from stratagem.structs import Int32Rows, Int32s, Struct, reserve
from stratagem.task.space import StateSpace
from stratagem.task.table import Table, intern

NOT_NOVEL = 3
_MAX_WORDS = 1 << 25
"""Pairs are no longer tracked once their rows take this much."""
_SINGLES = -1


class Novelty(Struct):
    space: StateSpace
    tracks_pairs: bool
    keys: Table
    """Numbers the rows, by partition and atom."""
    seen: Int32Rows
    """The atoms that were true together with the row's atom in its partition."""
    bits: Int32s

    def __init__(self, space: StateSpace, n_words: int, tracks_pairs: bool) -> None:
        """Atoms beyond `n_words` words share bits with earlier ones."""
        super().__init__(
            space=space,
            tracks_pairs=tracks_pairs,
            keys=Table(2),
            seen=np.zeros((0, max(n_words, 1)), np.int32),
            bits=np.zeros(max(n_words, 1), np.int32),
        )


@kernel
def measure_novelty(novelty: Novelty, state: int, partition: int) -> int:
    """1 for a new atom, 2 for a new pair, else NOT_NOVEL. The state then counts as seen."""
    states, bits = novelty.space.states, novelty.bits
    for word in range(len(bits)):
        bits[word] = 0
    word = 0
    for value in states.words[states.starts[state] : states.starts[state + 1]]:
        bits[word] |= value
        word = word + 1 if word + 1 < len(bits) else 0
    size = 1 if _record(novelty, partition, _SINGLES) else NOT_NOVEL
    if novelty.tracks_pairs and novelty.keys.count * len(bits) < _MAX_WORDS:
        for word in range(len(bits)):
            rest = bits[word] & 0xFFFFFFFF
            while rest:
                if _record(novelty, partition, 32 * word + trailing_zeros(rest)):
                    size = min(size, 2)
                rest &= rest - 1
    return size


@kernel
def _record(novelty: Novelty, partition: int, atom: int) -> bool:
    novelty.keys.key[0], novelty.keys.key[1] = partition, atom
    index = intern(novelty.keys, 2)
    reserve(novelty, "seen", index + 1)
    row, bits, new = novelty.seen[index], novelty.bits, 0
    for word in range(len(bits)):
        new |= bits[word] & ~row[word]
        row[word] |= bits[word]
    spend(novelty.space.budget, 4 + len(bits) // 8)
    return bool(new)
