"""Many lists of integers in two arrays, and propagation over them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stratagem.jit import kernel
from stratagem.structs import Bools, Int32s, Struct

Integers = NDArray[np.integer[Any]]


class Lists(Struct):
    starts: Int32s
    """[n_lists + 1]: list `i` is `items[starts[i]:starts[i + 1]]`."""
    items: Int32s

    def __getitem__(self, index: int) -> list[int]:
        return self.items[self.starts[index] : self.starts[index + 1]].tolist()

    @property
    def lengths(self) -> Int32s:
        return self.starts[1:] - self.starts[:-1]

    def pairs(self) -> Pairs:
        return Pairs(np.arange(len(self.starts) - 1).repeat(self.lengths), self.items)

    def without(self, is_dropped: Bools) -> Lists:
        return self.pairs().where(~is_dropped[self.items]).group(len(self.starts) - 1)


class Pairs(NamedTuple):
    """A relation, as two arrays of the same length."""

    keys: Integers
    items: Integers

    def where(self, mask: Bools) -> Pairs:
        return Pairs(self.keys[mask], self.items[mask])

    def flip(self) -> Pairs:
        return Pairs(self.items, self.keys)

    def group(self, n_keys: int) -> Lists:
        """Each key's items, in their order."""
        starts, items = np.zeros(n_keys + 2, np.int32), np.empty(len(self.items), np.int32)
        keys, unsorted = (np.ascontiguousarray(array, np.int32) for array in self)
        _counting_sort(keys, unsorted, starts, items)
        return Lists(starts=starts[:-1], items=items)


@kernel
def _counting_sort(keys: Int32s, unsorted: Int32s, starts: Int32s, items: Int32s) -> None:
    for key in keys:
        starts[key + 2] += 1
    for key in range(2, len(starts)):
        starts[key] += starts[key - 1]
    for i in range(len(keys)):
        items[starts[keys[i] + 1]] = unsorted[i]
        starts[keys[i] + 1] += 1


@kernel(inline=True)
def members(lists: Lists, index: int) -> Int32s:
    """One list, for kernels."""
    return lists.items[lists.starts[index] : lists.starts[index + 1]]


@kernel(inline=True)
def unsigned(index: int) -> int:
    """An index that Numba need not test for being negative. For the hottest loops."""
    return np.uint32(index)  # type: ignore[return-value]


class Horn(Struct):
    """Rules that make their consequences hold once enough of their premises do."""

    watchers: Lists
    """The rules that each literal is a premise of."""
    consequences: Lists
    missing: Int32s
    """[n_rules]: how many more premises each rule needs."""
    holds: Bools
    queue: Int32s
    """[n_queued]: the literals that hold."""
    n_queued: int

    def __init__(self, premises: Pairs, consequences: Pairs, missing: Integers, n_literals: int) -> None:
        super().__init__(
            watchers=premises.flip().group(n_literals),
            consequences=consequences.group(len(missing)),
            missing=missing.astype(np.int32),
            holds=np.zeros(n_literals, np.bool_),
            queue=np.empty(n_literals, np.int32),
        )

    def close(self, given: Bools) -> tuple[Bools, Bools]:
        """Which literals follow from the given ones, and which rules fire. It can be called once."""
        literals = given.nonzero()[0]
        self.holds[literals] = True
        self.queue[: len(literals)] = literals
        self.n_queued = len(literals)
        propagate(self, 0)
        return self.holds, self.missing <= 0


@kernel
def propagate(horn: Horn, done: int) -> None:
    """Draw all consequences of the literals in the queue after the first `done`."""
    missing, holds, queue, end = horn.missing, horn.holds, horn.queue, horn.n_queued
    while done < end:
        for rule in members(horn.watchers, queue[done]):
            missing[unsigned(rule)] -= 1
            if missing[unsigned(rule)] == 0:
                for literal in members(horn.consequences, rule):
                    if not holds[literal]:
                        holds[literal] = True
                        queue[end] = literal
                        end += 1
        done += 1
    horn.n_queued = end
