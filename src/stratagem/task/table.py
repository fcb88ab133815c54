"""A hash table that gives each distinct row of integers a dense id. Atoms, actions and states live in one.

To look a row up, write it to the start of `table.key` and pass its length.
"""

import numpy as np

from stratagem.jit import kernel
from stratagem.structs import Int32s, Int64s, Struct, reserve

ABSENT = -1

_LOW_BITS = 0xFFFFFFFF
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class Table(Struct):
    count: int
    key: Int32s
    words: Int32s
    """All rows, end to end."""
    starts: Int64s
    """[count + 1]: row `i` is `words[starts[i]:starts[i + 1]]`."""
    hashes: Int32s
    """[count]"""
    slots: Int64s
    """Open addressing, at most half full. A slot is 0, or a row's hash above its id + 1."""

    def __init__(self, key_length: int) -> None:
        super().__init__(key=np.zeros(key_length), starts=np.zeros(1), slots=np.zeros(64))

    def row(self, index: int) -> list[int]:
        return self.words[self.starts[index] : self.starts[index + 1]].tolist()


@kernel(inline=True)
def mix(state: int, word: int) -> int:
    """Fold `word` into a running 64-bit hash."""
    product = (np.uint64(state) ^ np.uint64(word)) * _ODD
    return np.int64(product ^ (product >> _HALF))  # type: ignore[return-value]


@kernel(inline=True)
def _hash(key: Int32s, length: int) -> int:
    state = length << 32
    for i in range(0, length - 1, 2):
        state = mix(state, (key[i] << 32) + key[i + 1])
    return mix(mix(state, key[length - 1] if length else 0), length) & 0x7FFFFFFF


@kernel(inline=True)
def _probe(table: Table, length: int, code: int) -> int:
    """The slot that holds the key, or the free one where it belongs."""
    slots, starts, words, key = table.slots, table.starts, table.words, table.key
    mask = len(slots) - 1
    slot = code & mask
    while slots[slot]:
        if slots[slot] >> 32 == code:
            index = (slots[slot] & _LOW_BITS) - 1
            start = starts[index]
            if starts[index + 1] - start == length:
                same = 0
                while same < length and words[start + same] == key[same]:
                    same += 1
                if same == length:
                    break
        slot = (slot + 1) & mask
    return slot


@kernel
def find(table: Table, length: int) -> int:
    """The id of the key, or ABSENT."""
    return (table.slots[_probe(table, length, _hash(table.key, length))] & _LOW_BITS) - 1


@kernel
def intern(table: Table, length: int) -> int:
    """The id of the key, which is added if it is new."""
    code = _hash(table.key, length)
    slot = _probe(table, length, code)
    if table.slots[slot]:
        return (table.slots[slot] & _LOW_BITS) - 1
    index = table.count
    start = table.starts[index]
    reserve(table, "words", start + length)
    reserve(table, "starts", index + 2)
    reserve(table, "hashes", index + 1)
    words, key = table.words[start:], table.key
    for i in range(length):
        words[i] = key[i]
    table.starts[index + 1] = start + length
    table.hashes[index] = code
    table.slots[slot] = code << 32 | index + 1
    table.count = index + 1
    if 2 * table.count > len(table.slots):
        _double_slots(table)
    return index


@kernel
def _double_slots(table: Table) -> None:
    count = table.count
    clear(table)
    reserve(table, "slots", 2 * len(table.slots))
    slots, mask = table.slots, len(table.slots) - 1
    for index in range(count):
        code = table.hashes[index]
        slot = code & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = code << 32 | index + 1
    table.count = count


@kernel
def clear(table: Table) -> None:
    slots = table.slots
    for slot in range(len(slots)):
        slots[slot] = 0
    table.count = 0
