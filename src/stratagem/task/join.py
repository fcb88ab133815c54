"""The one join: a backtracking machine that runs the queries compiled by `queries.py`.

A *step* tests or scans one atom, and names where to go on success and on failure. Failure leads back to the
last scan, and negation swaps the two exits, so any first-order condition runs without a stack. A *label* is
twice a step's number, plus one to continue its scan instead of starting it. The join stops at each solution,
with the objects in `registers`, and goes on from there:

    label = queries[query, ENTRY]
    while solve(join, label):
        ...
        label = queries[query, RESUME]
"""

import numpy as np

from stratagem.budget import Budget, spend
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32Rows, Int32s, Struct, reserve
from stratagem.task.facts import FRONT, LENGTH, Facts, chain_of
from stratagem.task.table import ABSENT, Table, find, intern

FOUND, DONE = -1, -2
"""The labels at which the join stops."""

KIND, PREDICATE, FIRST_TERM, ARITY, ON_TRUE, ON_FALSE = range(6)
TEST, SAME, SCAN, SEED = range(4)
"""Kinds of step: a fully bound atom, an equality, a search for atoms, and a match of `Join.seed` alone."""

MODE, TERM, EARLIER = range(3)
READ, REPEAT, BIND, BIND_FIRST_TWIN = range(4)
"""Modes of a term: known before the step, bound earlier in the same atom, or bound here.

BIND_FIRST_TWIN takes an object only if its previous twin is taken already, so that each class of symmetric
solutions is found once. EARLIER links to the term of that mode that was bound before it.
"""

ENTRY, RESUME, FIRST_ATOM, FIRST_DELETE, END_ATOM = range(5)
"""A query's labels, and the steps that are not run but spell the atoms it adds and deletes."""

_NEXT_ATOM, _POSITION = range(2)
_SHORT_CHAIN = 3
"""Walking a chain up to this length is quicker than hashing."""
_LONG_CHAIN = 16
"""From this length on, it pays to remember which atoms of a fixed chain match a scan."""
_RECALLED = -2
"""In place of a cursor's position: it runs through `Join.matches`."""


class Code(Struct):
    """Compiled queries. Nothing changes them, so threads share them."""

    steps: Int32Rows
    terms: Int32Rows
    queries: Int32Rows
    triggers: Int32s
    """The seeded queries that a new atom starts, grouped by its predicate."""
    first_trigger: Int32s
    """[n_predicates + 1]"""
    n_registers: int


class Join(Struct):
    code: Code
    facts: Facts
    budget: Budget
    registers: Int32s
    cursors: Int32Rows
    """[n_steps, (_NEXT_ATOM, _POSITION)]: where each scan stands, and the position whose chain it follows."""
    seed: int
    previous_twin: Int32s
    """[n_objects]: the object before each in its class of interchangeable ones, or ABSENT."""
    agenda: Int32s
    """[n_agenda]: atoms that rules have derived and that are yet to be assumed."""
    n_agenda: int
    on_agenda: Bools
    scans: Table
    """Remembered scans, as a step and the objects that it reads. A chain can select by one object only."""
    first_match: Int32s
    """[scans.count], or ABSENT."""
    matches: Int32Rows
    """[n_matches, 2]: an atom, and the scan's next match or ABSENT."""
    n_matches: int

    def __init__(self, code: Code, facts: Facts, budget: Budget) -> None:
        super().__init__(
            code=code,
            facts=facts,
            budget=budget,
            registers=np.zeros(code.n_registers),
            cursors=np.zeros((len(code.steps), 2)),
            previous_twin=np.full(facts.n_objects, ABSENT),
            scans=Table(len(facts.atoms.key)),
            matches=np.zeros((0, 2)),
        )


@kernel(inline=True)
def _object(join: Join, term: int) -> int:
    value = join.code.terms[term, TERM]
    return join.registers[value] if value >= 0 else ~value


@kernel(inline=True)
def spell(join: Join, step: int) -> int:
    """Write the step's atom to the key of the atom table, and return its length."""
    steps, key = join.code.steps, join.facts.atoms.key
    key[0] = steps[step, PREDICATE]
    for i in range(steps[step, ARITY]):
        key[1 + i] = _object(join, steps[step, FIRST_TERM] + i)
    return 1 + steps[step, ARITY]


@kernel(inline=True)
def _open_shortest_chain(join: Join, step: int) -> int:
    """Point the step's cursor at the shortest chain that has all its matches, and return that length."""
    steps, facts = join.code.steps, join.facts
    predicate, chains = steps[step, PREDICATE], facts.chains
    best, best_position = facts.first_chain[predicate], 0
    for i in range(steps[step, ARITY]):
        term = steps[step, FIRST_TERM] + i
        if join.code.terms[term, MODE] == READ:
            chain = chain_of(facts, predicate, i + 1, _object(join, term))
            if chains[chain, LENGTH] < chains[best, LENGTH]:
                best, best_position = chain, i + 1
    join.cursors[step, _NEXT_ATOM] = chains[best, FRONT]
    join.cursors[step, _POSITION] = best_position
    return chains[best, LENGTH]


@kernel
def _recall(join: Join, step: int) -> None:
    """Turn the cursor from a fixed chain to those of its atoms that have all the objects the step reads."""
    facts, scans, terms, key = join.facts, join.scans, join.code.terms, join.scans.key
    first, arity, n_read = join.code.steps[step, FIRST_TERM], join.code.steps[step, ARITY], 0
    key[0] = step
    for i in range(arity):
        key[1 + i] = _object(join, first + i) if terms[first + i, MODE] == READ else ABSENT
        n_read += key[1 + i] != ABSENT
    if n_read < 2:
        return
    scan = find(scans, 1 + arity)
    if scan == ABSENT:
        if scans.count + join.n_matches > facts.n_fixed:
            return
        scan, atom, previous = intern(scans, 1 + arity), join.cursors[step, _NEXT_ATOM], ABSENT
        reserve(join, "first_match", scan + 1)
        join.first_match[scan] = ABSENT
        while atom != ABSENT:
            join.budget.fuel -= 1
            start, agrees, match = facts.atoms.starts[atom], True, join.n_matches
            for i in range(1, 1 + arity):
                agrees &= (key[i] == ABSENT) | (key[i] == facts.atoms.words[start + i])
            if agrees:
                reserve(join, "matches", match + 1)
                join.matches[match, 0], join.matches[match, 1] = atom, ABSENT
                if previous == ABSENT:
                    join.first_match[scan] = match
                else:
                    join.matches[previous, 1] = match
                previous, join.n_matches = match, match + 1
            atom = facts.links[start + join.cursors[step, _POSITION]]
    join.cursors[step, _NEXT_ATOM], join.cursors[step, _POSITION] = join.first_match[scan], _RECALLED


@kernel(inline=True)
def _matches(join: Join, step: int, start: int) -> bool:
    """Unify the step's terms with the atom whose row begins at `start`."""
    terms, words, first = join.code.terms, join.facts.atoms.words, join.code.steps[step, FIRST_TERM]
    for i in range(join.code.steps[step, ARITY]):
        obj, mode = words[start + 1 + i], terms[first + i, MODE]
        if mode < BIND:
            if obj != _object(join, first + i):
                return False
            continue
        if mode == BIND_FIRST_TWIN and join.previous_twin[obj] != ABSENT:
            earlier = terms[first + i, EARLIER]
            while earlier != ABSENT and join.registers[terms[earlier, TERM]] != join.previous_twin[obj]:
                earlier = terms[earlier, EARLIER]
            if earlier == ABSENT:
                return False
        join.registers[terms[first + i, TERM]] = obj
    return True


@kernel(inline=True)
def _scan(join: Join, step: int) -> bool:
    """Move the step's cursor past its next match."""
    facts = join.facts
    atom, position = join.cursors[step, _NEXT_ATOM], join.cursors[step, _POSITION]
    while atom != ABSENT:
        join.budget.fuel -= 1
        if position == _RECALLED:
            start, atom = facts.atoms.starts[join.matches[atom, 0]], join.matches[atom, 1]
        else:
            start = facts.atoms.starts[atom]
            atom = facts.links[start + position] if position != ABSENT else ABSENT
        if _matches(join, step, start):
            join.cursors[step, _NEXT_ATOM] = atom
            return True
    return False


@kernel
def solve(join: Join, label: int) -> bool:
    """Run from `label` to the next solution. Returns False if there is none."""
    steps = join.code.steps
    at = label
    while at >= 0:
        spend(join.budget, 2)
        step, starting = at >> 1, at & 1 == 0
        kind = steps[step, KIND]
        if kind == SAME:
            first = steps[step, FIRST_TERM]
            success = _object(join, first) == _object(join, first + 1)
        else:
            length = 0
            if kind == SEED:
                join.cursors[step, _NEXT_ATOM] = join.seed if starting else ABSENT
                join.cursors[step, _POSITION] = ABSENT
            elif starting:
                length = _open_shortest_chain(join, step)
                is_long = kind == SCAN and length >= _LONG_CHAIN
                if is_long and join.cursors[step, _NEXT_ATOM] < join.facts.n_fixed:
                    _recall(join, step)
            if kind == TEST and steps[step, ARITY] < 2:
                success = length > 0
            elif kind == TEST and length > _SHORT_CHAIN:
                atom = find(join.facts.atoms, spell(join, step))
                success = atom != ABSENT and join.facts.holds[atom]
            else:
                success = _scan(join, step)
        at = steps[step, ON_TRUE if success else ON_FALSE]
    return bool(at == FOUND)
