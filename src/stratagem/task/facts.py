"""A set of true atoms, indexed for the join.

True atoms form a stack, so that a state can be laid over the static atoms and taken off again. Each is
linked into one chain for its predicate and one for each (predicate, position, object). New atoms go to the
front of their chains, so adding atoms does not disturb a scan that is under way.
"""

from collections.abc import Sequence

import numpy as np

from stratagem.jit import kernel
from stratagem.structs import Bools, Int32Rows, Int32s, Int64s, Struct, reserve
from stratagem.task.table import ABSENT, Table, intern

FRONT, LENGTH = range(2)


class Facts(Struct):
    atoms: Table
    """Every atom met so far, true or not, as its predicate and objects."""
    holds: Bools
    """[atoms.count]"""
    true: Int32s
    """[n_true]"""
    n_true: int
    n_fixed: int
    """Atoms with lower ids were assumed first and stay, so a chain that starts with one is *fixed*."""
    n_objects: int
    first_chain: Int64s
    """[n_predicates]: the chain of all the predicate's atoms, after which come those of its positions."""
    chains: Int32Rows
    """[n_chains, (FRONT, LENGTH)]"""
    links: Int32s
    """Parallel to `atoms.words`: the next atom in the chain for that word, or ABSENT."""

    def __init__(self, arities: Sequence[int], n_objects: int) -> None:
        ends = np.cumsum([0, *(1 + arity * n_objects for arity in arities)])
        chains = np.zeros((ends[-1], 2), np.int32)
        chains[:, FRONT] = ABSENT
        atoms = Table(1 + max(arities, default=0))
        super().__init__(atoms=atoms, n_objects=n_objects, first_chain=ends[:-1], chains=chains)


@kernel(inline=True)
def chain_of(facts: Facts, predicate: int, position: int, obj: int) -> int:
    """The chain of atoms with `obj` at `position`. Arguments count from 1; position 0 has all atoms."""
    offset = 1 + (position - 1) * facts.n_objects + obj if position else 0
    return facts.first_chain[predicate] + offset


@kernel
def intern_atom(facts: Facts, length: int) -> int:
    """The id of the atom in `facts.atoms.key`. A new atom is false."""
    atom = intern(facts.atoms, length)
    reserve(facts, "holds", atom + 1)
    return atom


@kernel
def assume(facts: Facts, atom: int) -> None:
    """Make a false atom true."""
    start, end = facts.atoms.starts[atom], facts.atoms.starts[atom + 1]
    reserve(facts, "links", end)
    reserve(facts, "true", facts.n_true + 1)
    facts.true[facts.n_true] = atom
    facts.n_true += 1
    facts.holds[atom] = True
    words, chains, links = facts.atoms.words, facts.chains, facts.links
    for word in range(start, end):
        chain = chain_of(facts, words[start], word - start, words[word])
        links[word] = chains[chain, FRONT]
        chains[chain, FRONT] = atom
        chains[chain, LENGTH] += 1


@kernel
def retract_to(facts: Facts, n_true: int) -> None:
    """Keep only the first `n_true` atoms that were assumed."""
    words, starts, chains, links = facts.atoms.words, facts.atoms.starts, facts.chains, facts.links
    for top in range(facts.n_true - 1, n_true - 1, -1):
        atom = facts.true[top]
        facts.holds[atom] = False
        start = starts[atom]
        for word in range(start, starts[atom + 1]):
            chain = chain_of(facts, words[start], word - start, words[word])
            chains[chain, FRONT] = links[word]
            chains[chain, LENGTH] -= 1
    facts.n_true = n_true


@kernel
def intern_rows(facts: Facts, words: Int32s, starts: Int64s, ids: Int32s) -> None:
    """Fill `ids[i]` with the id of the atom `words[starts[i]:starts[i + 1]]`."""
    key = facts.atoms.key
    for row in range(len(ids)):
        length = starts[row + 1] - starts[row]
        for i in range(length):
            key[i] = words[starts[row] + i]
        ids[row] = intern_atom(facts, length)


@kernel
def assume_all(facts: Facts, ids: Int32s) -> None:
    for atom in ids:
        if not facts.holds[atom]:
            assume(facts, atom)
