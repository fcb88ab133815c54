"""Chains backwards from literals that are false in the loaded state, breadth first and without grounding.

A literal is a *row*: its `kind_of`, its objects, and zeros up to the width of the widest.
"""

from collections.abc import Sequence

import numpy as np

from stratagem.heuristics.links import Links, kind_of
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32Rows, Int32s, Struct, reserve
from stratagem.task.conditions import Literal
from stratagem.task.join import (
    ARITY,
    ENTRY,
    FIRST_ATOM,
    FIRST_DELETE,
    FIRST_TERM,
    RESUME,
    TERM,
    Join,
    solve,
    spell,
)
from stratagem.task.space import StateSpace
from stratagem.task.table import ABSENT, Table, clear, find, intern


class Regression(Struct):
    space: StateSpace
    links: Links
    join: Join
    leader: Int32s
    """[n_objects]: literals that differ only in objects with the same leaders count as one."""
    literals: Table
    is_wanted: Bools
    """[literals.count]"""
    wanted: Int32Rows
    """[n_wanted]: in the order of their distance from the roots."""
    parents: Int32s
    """[n_wanted]: the position of the literal for whose sake each is wanted, or ABSENT at a root."""
    n_wanted: int
    bans: Table
    """Pairs of rows. The second is not wanted for the sake of the first."""

    def __init__(self, space: StateSpace, links: Links, leader: Int32s) -> None:
        width = len(space.facts.atoms.key)
        super().__init__(
            space=space,
            links=links,
            join=Join(links.code, space.facts, space.budget),
            leader=leader,
            literals=Table(width),
            wanted=np.zeros((0, width)),
            bans=Table(2 * width),
        )


def rows_of(space: StateSpace, literals: Sequence[Literal]) -> Int32Rows:
    """The literals must be ground."""
    rows = np.zeros((len(literals), len(space.facts.atoms.key)), np.int32)
    for row, literal in zip(rows, literals, strict=True):
        row[: 1 + len(literal.terms)] = kind_of(literal), *(~term for term in literal.terms)
    return rows


@kernel
def is_true(regression: Regression, row: Int32s) -> bool:
    """Leaves the row's atom in the key of the atom table."""
    facts, length = regression.space.facts, 1 + regression.links.arities[row[0] >> 1]
    facts.atoms.key[0] = row[0] >> 1
    for i in range(1, length):
        facts.atoms.key[i] = row[i]
    atom = find(facts.atoms, length)
    return (atom != ABSENT and facts.holds[atom]) != bool(row[0] & 1)


@kernel
def start_from(regression: Regression, roots: Int32Rows) -> None:
    """Want the false ones among these literals, and nothing else."""
    clear(regression.literals)
    regression.n_wanted = 0
    for row in roots:
        if not is_true(regression, row):
            _want(regression, 1 + regression.links.arities[row[0] >> 1], row[0] & 1 == 1, ABSENT)


@kernel
def identify(regression: Regression, length: int, is_negative: bool) -> int:
    """The id of the literal whose atom is in the key of the atom table."""
    atom, key = regression.space.facts.atoms.key, regression.literals.key
    key[0] = 2 * atom[0] + is_negative
    for i in range(1, length):
        key[i] = regression.leader[atom[i]]
        for earlier in range(1, i):
            if atom[earlier] == atom[i]:
                key[i] = ~earlier
    known = regression.literals.count
    literal = intern(regression.literals, length)
    if literal == known:
        reserve(regression, "is_wanted", literal + 1)
        regression.is_wanted[literal] = False
    return literal


@kernel
def _want(regression: Regression, length: int, is_negative: bool, parent: int) -> None:
    literal, count, bans = identify(regression, length, is_negative), regression.n_wanted, regression.bans
    if regression.is_wanted[literal]:
        return
    reserve(regression, "wanted", count + 1)
    reserve(regression, "parents", count + 1)
    row = regression.wanted[count]
    row[0] = regression.literals.key[0]
    for i in range(1, len(row)):
        row[i] = regression.space.facts.atoms.key[i] if i < length else 0
    if bans.count and parent != ABSENT:
        for i in range(len(row)):
            bans.key[i], bans.key[len(row) + i] = regression.wanted[parent, i], row[i]
        if find(bans, len(bans.key)) != ABSENT:
            return
    regression.is_wanted[literal], regression.parents[count], regression.n_wanted = True, parent, count + 1


@kernel
def follow_links(regression: Regression, index: int, most_work: int) -> int:
    """Want the conditions that a wanted literal links to. Returns the links tried plus the solutions."""
    join, links, kind, work = regression.join, regression.links, regression.wanted[index, 0], 0
    queries = links.code.queries
    for query in range(links.first_link[kind], links.first_link[kind + 1]):
        work += 1
        if unify(join, query, regression.wanted[index]):
            label = queries[query, ENTRY]
            while work < most_work and solve(join, label):
                _want(regression, spell(join, queries[query, FIRST_ATOM]), links.is_negative[query], index)
                label, work = queries[query, RESUME], work + 1
    return work


@kernel
def unify(join: Join, query: int, row: Int32s) -> bool:
    """Set the registers so that the query's effect has the row's objects, if that can be."""
    step = join.code.queries[query, FIRST_DELETE]
    first = join.code.steps[step, FIRST_TERM]
    for i in range(join.code.steps[step, ARITY]):
        if join.code.terms[first + i, TERM] >= 0:
            join.registers[join.code.terms[first + i, TERM]] = row[1 + i]
    agrees = True
    for i in range(1, spell(join, step)):
        agrees &= join.facts.atoms.key[i] == row[i]
    return agrees
