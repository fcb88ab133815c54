"""The state space of one task: the state store, applicable actions and successors.

States, atoms and actions get dense ids as they are met, which hold for this space alone. A stored state is
a bit for each atom met so far, without trailing zero words. One state at a time is *loaded*: its atoms and
its derived atoms lie in `facts` above the static ones. A space belongs to one thread.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from stratagem.budget import Budget, spend
from stratagem.jit import kernel
from stratagem.structs import Bools, Float64s, Int32s, Struct, reserve
from stratagem.task.conditions import EQUAL, Literal
from stratagem.task.facts import Facts, assume, assume_all, intern_atom, intern_rows, retract_to
from stratagem.task.join import END_ATOM, ENTRY, FIRST_ATOM, FIRST_DELETE, RESUME, Join, solve, spell
from stratagem.task.program import END_EFFECT, IS_CONDITIONAL, N_PARAMETERS, QUERY, Program
from stratagem.task.rules import derive
from stratagem.task.table import ABSENT, Table, find, intern
from stratagem.task.task import Atoms, Task
from stratagem.task.twins import Twins, find_state_twins

INITIAL_STATE = 0


class StateSpace(Struct):
    program: Program
    facts: Facts
    join: Join
    twins: Twins
    budget: Budget
    states: Table
    actions: Table
    """Each action's schema and objects."""
    costs: Float64s
    """[actions.count]"""
    values: Float64s
    """[n_static]: the values of function atoms."""
    n_static: int
    """The static atoms have the lowest ids, and are the first in `facts.true`."""
    loaded: int
    n_basic: int
    """The loaded state's fluent atoms are `facts.true[n_static:n_basic]`, and its derived ones follow."""
    applicable: Int32s
    """[n_applicable]: the result of `list_actions`."""
    n_applicable: int
    goal_atoms: Int32s
    """The atoms among the goal's conjuncts, and whether each is to be true."""
    goal_signs: Bools
    added: Int32s
    """Scratch: the atoms that an action adds."""

    def __init__(self, task: Task, budget: Budget | None = None, merge_twins: bool = False) -> None:
        """With `merge_twins`, actions that differ only in interchangeable objects are listed once."""
        budget = budget or Budget()
        facts = Facts(task.arities, len(task.objects))
        super().__init__(
            program=task.program,
            facts=facts,
            join=Join(task.program.code, facts, budget),
            twins=Twins(len(task.objects)),
            budget=budget,
            states=Table(0),
            actions=Table(1 + task.program.code.n_registers),
            values=task.values,
            loaded=ABSENT,
        )
        self.task = task
        self.join.previous_twin = self.twins.previous
        assume_all(facts, self.intern_atoms(task.static))
        self.n_static = facts.n_fixed = facts.n_true
        self.store(self.intern_atoms(task.init))
        goals = [g for g in task.program.goal.parts if isinstance(g, Literal) and g.predicate != EQUAL]
        self.goal_atoms = self.intern_atoms(Atoms.of([(g.predicate, *(~t for t in g.terms)) for g in goals]))
        self.goal_signs = np.array([goal.positive for goal in goals])
        if merge_twins:
            self._find_families()

    def intern_atoms(self, atoms: Atoms) -> Int32s:
        ids = np.empty(len(atoms.starts) - 1, np.int32)
        intern_rows(self.facts, atoms.words, atoms.starts, ids)
        return ids

    def store(self, atoms: Int32s) -> int:
        """The id of the state with these fluent atoms."""
        self.added = atoms.copy()
        return _store(self, 0, len(atoms))

    def action_of(self, row: Sequence[int]) -> int:
        """The id of an action, given as its schema and objects, that is applicable in some state."""
        self.join.registers[: len(row) - 1] = row[1:]
        return intern_action(self, row[0])

    def task_from(self, state: int) -> Task:
        """The same task with another initial state."""
        load(self, state)
        atoms = self.facts.true[self.n_static : self.n_basic].tolist()
        return replace(self.task, init=Atoms.of([self.facts.atoms.row(atom) for atom in atoms]))

    def _find_families(self) -> None:
        labels = np.zeros(self.facts.atoms.count, np.int32)
        labels[: self.n_static] = 4 + 4 * np.unique(self.values, return_inverse=True)[1]
        labels[self.goal_atoms[self.goal_signs]] |= 1
        labels[self.goal_atoms[~self.goal_signs]] |= 2
        self.twins.find_families(self.facts.atoms, labels, self.program.named_objects())


@kernel
def load(space: StateSpace, state: int) -> None:
    if state == space.loaded:
        return
    facts, states = space.facts, space.states
    retract_to(facts, space.n_static)
    start = states.starts[state]
    for word in range(states.starts[state + 1] - start):
        bits = states.words[start + word] & 0xFFFFFFFF
        while bits:
            assume(facts, space.n_static + 32 * word + trailing_zeros(bits))
            bits &= bits - 1
    space.loaded, space.n_basic = state, facts.n_true
    spend(space.budget, 4 * (facts.n_true - space.n_static))
    strata = space.program.stratum_rows
    for stratum in range(len(strata)):
        derive(space.join, strata[stratum, 0], strata[stratum, 1])


@kernel
def count_unmet_goals(space: StateSpace, at_most: int) -> int:
    """How many of the goal's conjuncts are false in the loaded state, counting no further than `at_most`."""
    program, unmet = space.program, 0
    for query in range(program.first_goal, program.end_goal):
        if not solve(space.join, program.code.queries[query, ENTRY]):
            unmet += 1
            if unmet == at_most:
                break
    return unmet


@kernel(inline=True)
def is_goal(space: StateSpace) -> bool:
    return count_unmet_goals(space, 1) == 0


@kernel
def list_actions(space: StateSpace) -> None:
    """Fill `applicable` for the loaded state, schema by schema."""
    join, rows, queries = space.join, space.program.schema_rows, space.program.code.queries
    if len(space.twins.candidates):
        find_state_twins(space.twins, space.facts.atoms, space.facts.true[space.n_static : space.n_basic])
    count = 0
    for schema in range(len(rows)):
        query = rows[schema, QUERY]
        label = queries[query, ENTRY]
        while solve(join, label):
            reserve(space, "applicable", count + 1)
            space.applicable[count] = intern_action(space, schema)
            count += 1
            label = queries[query, RESUME]
    space.n_applicable = count


@kernel
def intern_action(space: StateSpace, schema: int) -> int:
    """The id of the schema's action on the objects in the join's registers. Its cost must be defined."""
    join, actions, program = space.join, space.actions, space.program
    n_parameters, known = program.schema_rows[schema, N_PARAMETERS], actions.count
    actions.key[0] = schema
    for i in range(n_parameters):
        actions.key[1 + i] = join.registers[i]
    action = intern(actions, 1 + n_parameters)
    if action == known:
        query, cost = program.schema_rows[schema, QUERY], program.schema_costs[schema]
        for step in range(program.code.queries[query, FIRST_ATOM], program.code.queries[query, END_ATOM]):
            cost += space.values[find(space.facts.atoms, spell(join, step))]
        reserve(space, "costs", action + 1)
        space.costs[action] = cost
    return action


@kernel
def successor(space: StateSpace, state: int, action: int) -> int:
    """The state after an applicable action. Loads `state` if the action has conditional effects."""
    join, states, queries = space.join, space.states, space.program.code.queries
    words, start = space.actions.words, space.actions.starts[action]
    row = space.program.schema_rows[words[start]]
    if row[IS_CONDITIONAL]:
        load(space, state)
    for i in range(row[N_PARAMETERS]):
        join.registers[i] = words[start + 1 + i]

    old = states.words[states.starts[state] : states.starts[state + 1]]
    key = states.key
    for word in range(len(old)):
        key[word] = old[word]
    spend(space.budget, 20 + len(old))

    n_added = 0
    for query in range(row[QUERY] + 1, row[END_EFFECT]):
        label = queries[query, ENTRY]
        while solve(join, label):
            for step in range(queries[query, FIRST_ATOM], queries[query, END_ATOM]):
                length = spell(join, step)
                if step < queries[query, FIRST_DELETE]:
                    reserve(space, "added", n_added + 1)
                    space.added[n_added] = intern_atom(space.facts, length)
                    n_added += 1
                else:
                    bit = find(space.facts.atoms, length) - space.n_static
                    if 0 <= bit < 32 * len(old):
                        key[bit >> 5] &= ~(1 << (bit & 31))
            label = queries[query, RESUME]
    return _store(space, len(old), n_added)


@kernel
def _store(space: StateSpace, length: int, n_added: int) -> int:
    """Set the bits of the added atoms in the first `length` words of the key, and intern it."""
    states = space.states
    for i in range(n_added):
        bit = space.added[i] - space.n_static
        while length <= bit >> 5:
            reserve(states, "key", length + 1)
            states.key[length] = 0
            length += 1
        states.key[bit >> 5] |= 1 << (bit & 31)
    while length and states.key[length - 1] == 0:
        length -= 1
    return intern(states, length)
