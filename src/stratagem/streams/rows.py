"""Moves coded atoms between Python and the core's tables, many at a time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from stratagem.budget import Budget
from stratagem.jit import kernel
from stratagem.structs import Int32s
from stratagem.task.facts import Facts, intern_rows
from stratagem.task.join import Join
from stratagem.task.rules import offer
from stratagem.task.table import Table
from stratagem.task.task import Atoms

_BATCH = 4096


def intern_atoms(facts: Facts, atoms: Atoms) -> Int32s:
    ids = np.empty(len(atoms.starts) - 1, np.int32)
    intern_rows(facts, atoms.words, atoms.starts, ids)
    return ids


def gather(table: Table, ids: Int32s) -> Atoms:
    firsts = table.starts[ids]
    lengths = table.starts[ids + 1] - firsts
    starts = np.zeros(len(ids) + 1, np.int64)
    lengths.cumsum(out=starts[1:])
    return Atoms(table.words[(firsts - starts[:-1]).repeat(lengths) + np.arange(starts[-1])], starts)


def rows_of(atoms: Atoms, budget: Budget) -> Iterator[list[int]]:
    for first in range(0, len(atoms.starts) - 1, _BATCH):
        budget.check()
        starts = atoms.starts[first : first + _BATCH + 1]
        words = atoms.words[starts[0] : starts[-1]].tolist()
        yield from [words[start:end] for start, end in pairwise((starts - starts[0]).tolist())]


@kernel
def offer_all(join: Join, atoms: Int32s) -> None:
    for atom in atoms:
        offer(join, atom)
