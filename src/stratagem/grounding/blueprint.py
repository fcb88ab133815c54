"""Compiles a task into the queries that ground it.

Each schema gets a predicate whose atoms are its actions. Each nested condition gets a predicate over its free
variables, and so does the negation of a derived predicate that is not recursive. All conditions are then
conjunctions of literals, and no formula is multiplied out.

*Rules* find the atoms that are reachable if deletes are ignored. *Clauses* then turn each atom of an action,
a condition or a derived predicate into operators.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from stratagem.structs import Bools, Int32s, Struct
from stratagem.task.conditions import (
    Condition,
    Conjunction,
    Literal,
    conjoin,
    free_variables,
    literals,
    negate,
)
from stratagem.task.join import Code
from stratagem.task.program import CodedSchema
from stratagem.task.queries import Compiler, Rule, cases
from stratagem.task.task import Kind, Task

_TRUE = Conjunction(())
_FALSE = negate(_TRUE)
_MAX_TRIGGERS = 200
"""A rule is compiled once for each of its atoms that can change, so it keeps so many at most."""


class _Clause(NamedTuple):
    """Each solution of `guard` gives an operator, or adds to the one before if the clause `extends`."""

    head: Literal
    guard: Conjunction = _TRUE
    conditions: Sequence[Literal] = ()
    effects: Sequence[Literal] = ()
    extends: bool = False


class Blueprint(Struct):
    """The predicates are the task's, then one for each schema, then the goal, then the conditions."""

    code: Code
    first_clause: Int32s
    """[n_predicates + 1]. Query `2 * c` finds clause `c` and spells its conditions; the next, its effects."""
    extends: Bools
    """[n_clauses]"""

    def __init__(self, task: Task, finds_actions: bool, poll: Callable[[], None]) -> None:
        """Unless it `finds_actions`, the only actions are those whose atoms are given."""
        writer = _Writer(task, poll)
        self.arities = writer.arities
        self.first_schema, self.goal = len(task.predicates), writer.goal.predicate
        self.goal_literals = writer.goal_literals
        self.negations = {predicate: atom.predicate for predicate, atom in writer.negations.items()}
        """For each derived predicate that is negated and not recursive, the predicate of its negation."""
        self.recursive_strata = np.full(len(writer.arities), -1)
        """[n_predicates]: the stratum of each recursive predicate, else -1."""
        self.recursive_strata[list(writer.recursive)] = list(writer.recursive.values())
        self.is_fluent = np.zeros(len(writer.arities), np.bool_)
        self.is_fluent[: self.first_schema] = [p.kind == Kind.FLUENT for p in task.predicates]

        compiler = Compiler(_sizes(task, writer.arities))
        clauses = [clause for group in writer.clauses for clause in group]
        for clause in clauses:
            poll()
            compiler.query(clause.guard, *_by_sign(clause.conditions), seed=clause.head)
            compiler.query(_TRUE, *_by_sign(clause.effects))
        growing = writer.dynamic | set(range(self.first_schema, self.goal))
        self.openings = []
        """The ranges of queries that start the rules."""
        for rules in writer.rule_groups(finds_actions):
            poll()
            trimmed = [Rule(heads, writer.trim(case)) for heads, body in rules for case in cases(body)]
            self.openings.append(compiler.rules(trimmed, growing))
        super().__init__(
            code=compiler.finish(task.program.code.n_registers),
            first_clause=list(accumulate(map(len, writer.clauses), initial=0)),
            extends=[clause.extends for clause in clauses],
        )


def _by_sign(atoms: Sequence[Literal]) -> tuple[list[Literal], list[Literal]]:
    return [atom for atom in atoms if atom.positive], [atom for atom in atoms if not atom.positive]


def _sizes(task: Task, arities: Sequence[int]) -> list[float]:
    """Guesses how many atoms of each predicate are reachable."""
    given = np.append(task.static.predicates, task.init.predicates)
    sizes = np.bincount(given, minlength=len(arities)).astype(float).tolist()
    for index, arity in enumerate(arities):
        if index >= len(task.predicates) or task.predicates[index].kind > Kind.STATIC:
            sizes[index] = max(sizes[index], len(task.objects)) * (1 + len(task.objects)) ** (arity / 2 - 0.5)
    return sizes


class _Writer:
    """Writes the clauses and rules of one task."""

    def __init__(self, task: Task, poll: Callable[[], None]) -> None:
        self.program = program = task.program
        self.poll = poll
        self.arities = task.arities
        self.clauses: list[list[_Clause]] = [[] for _ in self.arities]
        self.dynamic = {index for index, p in enumerate(task.predicates) if p.kind > Kind.STATIC}
        self.axioms: dict[int, list[Rule]] = {}
        self.recursive: dict[int, int] = {}
        for index, stratum in enumerate(program.strata):
            heads = {rule.heads[0].predicate for rule in stratum}
            if any(atom.predicate in heads for rule in stratum for atom in literals(rule.body)):
                self.recursive |= dict.fromkeys(heads, index)
            for rule in stratum:
                self.axioms.setdefault(rule.heads[0].predicate, []).append(rule)
        self.negations: dict[int, Literal] = {}
        self.unwritten: list[int] = []

        self.actions = [self._declare(schema.precondition.variables) for schema in program.schemas]
        self.goal = self._declare(())
        self.goal_literals = [self._literal(part) for part in program.goal.parts]
        self._add(_Clause(self.goal, _TRUE, self.goal_literals, [self.goal]))
        for action, schema in zip(self.actions, program.schemas, strict=True):
            self._write_schema(action, schema)
        for rules in self.axioms.values():
            for (head,), body in rules:
                self._write_cases(head, Conjunction(body.parts))
        while self.unwritten:
            self._write_negation(self.unwritten.pop())

    def _declare(self, registers: Sequence[int]) -> Literal:
        self.arities.append(len(registers))
        self.clauses.append([])
        return Literal(len(self.arities) - 1, tuple(registers))

    def _add(self, clause: _Clause) -> None:
        self.poll()
        self.clauses[clause.head.predicate].append(clause)

    def _is_dynamic(self, condition: Condition) -> bool:
        if isinstance(condition, Literal):
            return condition.predicate in self.dynamic
        return any(map(self._is_dynamic, condition.parts))

    def _split(self, body: Conjunction) -> tuple[Conjunction, list[Condition]]:
        """What grounding can test, and what depends on the state. Atoms that must be reachable are both."""
        guard, dynamic = [], []
        for part in body.parts:
            if is_dynamic := self._is_dynamic(part):
                dynamic.append(part)
            if not is_dynamic or (isinstance(part, Literal) and part.positive):
                guard.append(part)
        return Conjunction(tuple(guard), body.variables), dynamic

    def _write_schema(self, action: Literal, schema: CodedSchema) -> None:
        """The first operator is the action. A conditional effect's first condition is the action's atom."""
        certain, conditional = [], []
        self.poll()
        for effect in schema.effects:
            guard, dynamic = self._split(effect.condition)
            changes = [*effect.adds, *(atom._replace(positive=False) for atom in effect.deletes)]
            if dynamic:
                conditional.append(_Clause(action, guard, [action, *map(self._literal, dynamic)], changes))
            else:
                certain.append(_Clause(action, guard, (), changes, extends=True))
        conditions = [self._literal(part) for part in schema.precondition.parts if self._is_dynamic(part)]
        first = _Clause(action, _TRUE, conditions, [action] if conditional else [])
        self.clauses[action.predicate] = [first, *certain, *conditional]

    def _write_cases(self, head: Literal, condition: Condition) -> None:
        """An operator for each way in which the condition holds."""
        for case in cases(conjoin([condition])):
            guard, dynamic = self._split(case)
            self._add(_Clause(head, guard, [self._literal(part) for part in dynamic], [head]))

    def _write_negation(self, predicate: int) -> None:
        head = self.negations[predicate]
        failures = [self._literal(Conjunction(body.parts, (), False)) for _, body in self.axioms[predicate]]
        self._add(_Clause(head, _TRUE, failures, [head]))

    def _literal(self, condition: Condition) -> Literal:
        """A literal that is equivalent to the condition."""
        if isinstance(condition, Literal) and condition.predicate in self.dynamic:
            predicate = condition.predicate
            if condition.positive or predicate not in self.axioms or predicate in self.recursive:
                return condition
            if predicate not in self.negations:
                self.negations[predicate] = self._declare(range(len(condition.terms)))
                self.unwritten.append(predicate)
            return Literal(self.negations[predicate].predicate, condition.terms)
        head = self._declare(sorted(free_variables(condition)))
        is_universal = isinstance(condition, Conjunction) and condition.variables and not condition.positive
        if isinstance(condition, Literal) or not (is_universal and self._is_dynamic(condition)):
            self._write_cases(head, condition)
        else:
            guard, dynamic = self._split(condition)
            failure = negate(dynamic[0] if len(dynamic) == 1 else Conjunction(tuple(dynamic)))
            self._add(_Clause(head, effects=[head]))
            self._add(_Clause(head, guard, [self._literal(failure)], extends=True))
        return head

    def rule_groups(self, finds_actions: bool) -> list[list[Rule]]:
        groups = [[Rule(heads, self._relax_body(body)) for heads, body in s] for s in self.program.strata]
        for action, schema in zip(self.actions, self.program.schemas, strict=True):
            rules = []
            if finds_actions:
                # Without parameters there is one action, which pruning tests sooner than we could compile.
                body = self._relax_body(schema.precondition, keeps_atoms=bool(action.terms))
                rules.append(Rule((action,), body))
            for condition, adds, _ in schema.effects:
                if adds:
                    body = Conjunction((action, *condition.parts), action.terms + condition.variables)
                    rules.append(Rule(adds, self._relax_body(body)))
            groups.append(rules)
        return groups

    def trim(self, body: Conjunction) -> Conjunction:
        """A weaker body only lets more through, and pruning tests all of its conditions later."""
        counts = [sum(atom.predicate in self.dynamic for atom in literals(part)) for part in body.parts]
        order = sorted(range(len(counts)), key=counts.__getitem__)
        totals = accumulate(counts[index] for index in order)
        kept = sorted(index for index, total in zip(order, totals, strict=True) if total <= _MAX_TRIGGERS)
        return body._replace(parts=tuple(body.parts[index] for index in kept))

    def _relax_body(self, body: Conjunction, keeps_atoms: bool = True) -> Conjunction:
        return conjoin([self._relax(part, True, keeps_atoms) for part in body.parts], body.variables)

    def _relax(self, condition: Condition, wanted: bool, keeps_atoms: bool) -> Condition:
        """Give the `wanted` value to negated atoms that can change, and to all such under a universal."""
        if isinstance(condition, Literal):
            is_static = condition.predicate not in self.dynamic
            if is_static or (keeps_atoms and condition.positive == wanted):
                return condition
            return _TRUE if wanted else _FALSE
        wanted = wanted == condition.positive
        keeps_atoms = keeps_atoms and (wanted or not condition.variables)
        parts = [self._relax(part, wanted, keeps_atoms) for part in condition.parts]
        relaxed = _FALSE if _FALSE in parts else conjoin(parts, condition.variables)
        return relaxed if condition.positive else negate(relaxed)
