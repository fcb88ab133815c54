"""Finds equal rows, so that the network computes once what several nodes or atoms have in common."""

import numpy as np

from stratagem.jit import kernel
from stratagem.structs import Int32Rows, Int32s, Int64s, Struct
from stratagem.task.table import ABSENT, mix


class Grouper(Struct):
    """Unlike a `Table`, it leaves rows where they are, and hashes them with vector instructions."""

    tags: Int64s
    """[n_rows]: a further part of each row, for the caller to fill."""
    factors: Int32s
    """One for each column. They bear on speed alone."""
    slots: Int32s

    def __init__(self, n_columns: int) -> None:
        super().__init__(factors=np.random.default_rng(0).integers(1 << 31, size=n_columns) | 1)

    def make_room(self, n_rows: int) -> None:
        self.tags, self.slots = np.zeros(n_rows, np.int64), np.zeros(8 * n_rows, np.int32)


@kernel
def leave_apart(n_rows: int, groups: Int32s, leaders: Int32s) -> int:
    """What `group` does when all rows differ."""
    for row in range(n_rows):
        groups[row] = leaders[row] = row
    return n_rows


@kernel
def group(grouper: Grouper, keys: Int32Rows, tagged: bool, groups: Int32s, leaders: Int32s) -> int:
    """Count the distinct rows. Fills `groups` with each row's number, and `leaders` with each first row."""
    (n_rows, n_columns), tags, factors, slots = keys.shape, grouper.tags, grouper.factors, grouper.slots
    n_slots, count = 1, 0
    while n_slots < 4 * n_rows:
        n_slots *= 2
    for slot in range(n_slots):
        slots[slot] = ABSENT
    for row in range(n_rows):
        code = np.int64(0)
        for column in range(n_columns):
            code += np.int64(keys[row, column]) * factors[column]
        slot = mix(code, mix(tags[row], 0) if tagged else 0) & n_slots - 1  # type: ignore[arg-type]
        while slots[slot] != ABSENT:
            other = slots[slot]
            difference = tags[row] ^ tags[other] if tagged else 0
            for column in range(n_columns):
                difference |= keys[row, column] ^ keys[other, column]
            if not difference:
                break
            slot = slot + 1 & n_slots - 1
        if slots[slot] == ABSENT:
            slots[slot], groups[row], leaders[count] = row, count, row
            count += 1
        else:
            groups[row] = groups[slots[slot]]
    return count
