"""Runs a blueprint's queries, and collects the operators that they spell.

A *literal* is twice an atom's id, plus one if the atom is false. An *operator* has literals as conditions and
as effects, and is an action, a conditional effect, a rule for a derived atom or a condition, or the goal.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stratagem.budget import Budget, spend
from stratagem.grounding.blueprint import Blueprint
from stratagem.grounding.lists import Pairs
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32Rows, Int32s, Struct, reserve
from stratagem.task.facts import Facts, assume_all, intern_atom, intern_rows
from stratagem.task.join import END_ATOM, ENTRY, FIRST_ATOM, FIRST_DELETE, RESUME, Join, solve, spell
from stratagem.task.rules import derive
from stratagem.task.task import Atoms, Task

_STEPS_FOR_SIZE = 12
"""Storing is work that the join does not report."""


class TooLargeError(Exception):
    """Grounding needs more than it was allowed."""


class Allowance(NamedTuple):
    steps: float
    """Of the join, at a few nanoseconds each."""
    size: float
    """Atoms, actions, conditions and effects together."""
    meanwhile: Callable[[int], None] = lambda steps: None
    """Is called every few milliseconds with the steps so far. It may do other work, or raise."""


class _Meter(Budget):
    """A budget that hands each check on to a function."""

    fuel: int

    def __init__(self, on_check: Callable[[int], None]) -> None:
        super().__init__(mebibytes=math.inf)
        self.on_check = on_check

    def check(self) -> None:
        super().check()
        self.on_check(self.steps)


class _Mentions(Struct):
    """The literals of all operators, each once for an operator."""

    rows: Int32Rows
    """[count, 2]: an operator and a literal."""
    count: int
    last: Int32s
    """For each literal, one more than the last operator that has it."""

    def __init__(self) -> None:
        super().__init__(rows=np.zeros((256, 2), np.int32), last=np.zeros(256, np.int32))

    def pairs(self) -> Pairs:
        return Pairs(*self.rows[: self.count].T.copy())


class Instances(Struct):
    """All operators of a task that may be reachable, or of the given actions (rows of a space's table)."""

    blueprint: Blueprint
    join: Join
    conditions: _Mentions
    effects: _Mentions
    sources: Int32s
    """[n_operators]: the atom that each operator was made from."""
    n_operators: int
    agenda: Int32s
    """[n_agenda]: the atoms of the actions and the goal, then those that conditions mention."""
    n_agenda: int
    is_mentioned: Bools

    def __init__(
        self, task: Task, budget: Budget, allowance: Allowance, actions: Sequence[list[int]] | None = None
    ) -> None:
        blueprint = _blueprint(task, actions is None, budget)
        facts = self.facts = Facts(blueprint.arities, len(task.objects))
        conditions, effects = _Mentions(), _Mentions()

        def check(steps: int) -> None:
            budget.check()
            size = len(facts.atoms.words) / 2 + conditions.count + effects.count - len(task.static.words)
            steps += int(_STEPS_FOR_SIZE * size)
            if steps > allowance.steps or size > allowance.size:
                raise TooLargeError
            allowance.meanwhile(steps)

        join = Join(blueprint.code, facts, _Meter(check))
        super().__init__(blueprint=blueprint, join=join, conditions=conditions, effects=effects)
        assume_all(facts, self.intern(task.static))
        assume_all(facts, self.intern(task.init))
        self.n_given = facts.atoms.count
        """The atoms that are true at first have the lowest ids."""
        if actions:
            rows = [(blueprint.first_schema + schema, *objects) for schema, *objects in actions]
            assume_all(facts, self.intern(Atoms.of(rows)))
        for opening in blueprint.openings:
            derive(join, opening.start, opening.stop)
        self.intern(Atoms.of([(blueprint.goal,)]))
        predicates = facts.atoms.words[facts.atoms.starts[: facts.atoms.count]]
        self.agenda = (predicates >= blueprint.first_schema).nonzero()[0].astype(np.int32)
        self.n_agenda = len(self.agenda)
        _instantiate(self)

    def intern(self, atoms: Atoms) -> Int32s:
        ids = np.empty(len(atoms.starts) - 1, np.int32)
        intern_rows(self.facts, atoms.words, atoms.starts, ids)
        return ids


def _blueprint(task: Task, finds_actions: bool, budget: Budget) -> Blueprint:
    """Snapshots of a task share a program, so it keeps their blueprints."""
    known = vars(task.program).setdefault("blueprints", {})
    if finds_actions not in known:
        known[finds_actions] = Blueprint(task, finds_actions, budget.check)
    return known[finds_actions]


@kernel
def _instantiate(instances: Instances) -> None:
    """Run the clauses of every atom on the agenda, which grows meanwhile."""
    join, blueprint = instances.join, instances.blueprint
    atoms, queries = join.facts.atoms, join.code.queries
    done = n_read = 0
    while done < instances.n_agenda:
        join.seed = atom = instances.agenda[done]
        done += 1
        predicate = atoms.words[atoms.starts[atom]]
        for clause in range(blueprint.first_clause[predicate], blueprint.first_clause[predicate + 1]):
            label = queries[2 * clause, ENTRY]
            while solve(join, label):
                if not blueprint.extends[clause]:
                    reserve(instances, "sources", instances.n_operators + 1)
                    instances.sources[instances.n_operators] = atom
                    instances.n_operators += 1
                _mention(instances.conditions, join, 2 * clause, instances.n_operators - 1)
                _mention(instances.effects, join, 2 * clause + 1, instances.n_operators - 1)
                label = queries[2 * clause, RESUME]
        for row in range(n_read, instances.conditions.count):
            other = instances.conditions.rows[row, 1] >> 1
            reserve(instances, "is_mentioned", other + 1)
            if other != atom and not instances.is_mentioned[other]:
                instances.is_mentioned[other] = True
                reserve(instances, "agenda", instances.n_agenda + 1)
                instances.agenda[instances.n_agenda] = other
                instances.n_agenda += 1
        n_read = instances.conditions.count


@kernel
def _mention(mentions: _Mentions, join: Join, query: int, operator: int) -> None:
    queries = join.code.queries
    for step in range(queries[query, FIRST_ATOM], queries[query, END_ATOM]):
        spend(join.budget, 4)
        literal = 2 * intern_atom(join.facts, spell(join, step)) + (step >= queries[query, FIRST_DELETE])
        reserve(mentions, "last", literal + 1)
        if mentions.last[literal] <= operator:
            mentions.last[literal] = operator + 1
            reserve(mentions, "rows", mentions.count + 1)
            mentions.rows[mentions.count, 0], mentions.rows[mentions.count, 1] = operator, literal
            mentions.count += 1
