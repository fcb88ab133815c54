"""Applies actions to a state as PDDL defines it. It shares nothing with search but the `Problem`."""

import math
from collections.abc import Callable, Iterable

from stratagem.errors import InputError
from stratagem.pddl.facts import Facts
from stratagem.pddl.formulas import substitute
from stratagem.pddl.messages import shorten, unknown, wrong_arity, wrong_type
from stratagem.pddl.model import (
    TRUE,
    Action,
    And,
    Atom,
    AtomSet,
    Exists,
    Forall,
    Formula,
    GroundAtom,
    Problem,
    Schema,
)
from stratagem.pddl.queries import Query
from stratagem.pddl.sexpr import Poll
from stratagem.pddl.step import as_action
from stratagem.pddl.writer import format_action, format_formula


class Simulator:
    """One state of a problem, at first its initial state, which `apply` changes in place."""

    def __init__(
        self, problem: Problem, state: Iterable[GroundAtom] | None = None, *, poll: Poll | None = None
    ) -> None:
        self.problem = problem
        self._facts = Facts(problem, poll)
        self._schemas = {schema.name: schema for schema in problem.domain.schemas}
        self._operators: dict[str, _Operator] = {}
        self._goal: Callable[[], bool] | None = None
        self.reset(problem.init if state is None else state)

    def reset(self, state: Iterable[GroundAtom]) -> None:
        """Move to `state`, whose atoms are taken on trust."""
        facts = self._facts
        tables = facts.tables
        for table in tables.values():
            table.clear()
        for count, atom in enumerate(state):
            tables[atom[0]].atoms[atom] = None
            if not count % 1000:
                facts.tick(100)
        facts.changed(tables)

    @property
    def state(self) -> AtomSet:
        return self.atoms_of(self._facts.tables)

    def atoms_of(self, predicates: Iterable[str]) -> AtomSet:
        return frozenset().union(*(self._facts.tables[name].atoms for name in predicates))

    def true_atoms(self) -> frozenset[GroundAtom]:
        """The state with its derived atoms."""
        derived = self.problem.domain.derived
        return self.state.union(*(self._facts.relation(name).matching((), ()) for name in derived))

    def holds(self, formula: Formula) -> bool:
        """Whether a formula without free variables is true."""
        return Query(self._facts).test(formula, {})()

    def at_goal(self) -> bool:
        self._goal = self._goal or Query(self._facts).test(self.problem.goal, {})
        return self._goal()

    def false_part(self, formula: Formula) -> Formula:
        """Narrow a false formula down to its first false conjunct or instance."""
        while isinstance(formula, And | Forall):
            if isinstance(formula, And):
                formula = next(part for part in formula.parts if not self.holds(part))
            else:
                query = Query(self._facts)
                slots = query.declare(formula.variables)
                next(query.search(formula.part, slots, list(slots.values()), positive=False)())
                formula = substitute(formula.part, {name: query.values[at] for name, at in slots.items()})
        return formula

    def is_applicable(self, action: Action | str) -> bool:
        operator = self._bind(as_action(action))
        return operator is not None and operator.precondition() and operator.cost() is not None

    def apply(self, action: Action | str) -> float:
        """Apply the action and return its cost. If it is not applicable, raise `InputError`."""
        operator = self._bind(action := as_action(action))
        if operator is None or not operator.precondition() or (cost := operator.cost()) is None:
            raise InputError(f"{shorten(format_action(action))} cannot be applied: {self.why_not(action)}")
        operator.apply()
        return cost

    def why_not(self, action: Action | str) -> str | None:
        """Why the action is not applicable, or None if it is."""
        if (mistake := self.mistake_in(action := as_action(action))) is not None:
            return mistake
        if (condition := self.false_precondition(action)) is not None:
            return f"the precondition {format_formula(condition)} is false"
        operator = self._bind(action)
        assert operator is not None
        missing = (term for term in operator.cost_terms() if term not in self.problem.values)
        return next((f"its cost {format_action(term)} has no value" for term in missing), None)

    def false_precondition(self, action: Action | str) -> Formula | None:
        """The part of a well-formed action's precondition that is false, if any."""
        operator = self._bind(action := as_action(action))
        if operator is None or operator.precondition():
            return None
        schema = self._schemas[action[0]]
        binding = {
            parameter.name: name for parameter, name in zip(schema.parameters, action[1:], strict=True)
        }
        return self.false_part(substitute(schema.precondition, binding))

    def mistake_in(self, action: Action) -> str | None:
        """What keeps `action` from being an action of the problem at all, or None."""
        if self._bind(action) is not None:
            return None
        if not action or action[0] not in self._schemas:
            return unknown("action", action[0] if action else "", self._schemas)
        parameters, objects = self._schemas[action[0]].parameters, self.problem.objects
        if len(parameters) != len(action) - 1:
            return wrong_arity(action[0], len(parameters), len(action) - 1)
        at, name = next(
            (at, name)
            for at, name in enumerate(action[1:])
            if name not in self._facts.objects_of(parameters[at].types)
        )
        if name not in objects:
            return unknown("object", name, objects)
        return wrong_type(action[0], at, parameters[at].types, name, objects[name])

    def _bind(self, action: Action) -> _Operator | None:
        """The action's schema with its parameters set, or None if the action is malformed."""
        self._facts.tick(3)
        if not action or action[0] not in self._schemas:
            return None
        if (operator := self._operators.get(action[0])) is None:
            operator = self._operators[action[0]] = _Operator(self._facts, self._schemas[action[0]])
        arguments = action[1:]
        if len(arguments) != len(operator.ranges):
            return None
        for name, objects in zip(arguments, operator.ranges, strict=False):
            if name not in objects:
                return None
        operator.values[: len(arguments)] = arguments
        return operator


class _Operator:
    """A schema, ready to run on the objects in the first of its `values`."""

    def __init__(self, facts: Facts, schema: Schema) -> None:
        self._facts = facts
        query = Query(facts)
        slots = query.declare(schema.parameters)
        self.values = query.values
        self.ranges = [facts.objects_of(parameter.types) for parameter in schema.parameters]
        self.precondition = query.test(schema.precondition, slots)
        self._fixed_cost = sum(cost for cost in schema.costs if not isinstance(cost, Atom))
        self._cost_terms = [query.grounder(cost, slots) for cost in schema.costs if isinstance(cost, Atom)]
        self._changes = {atom.predicate for effect in schema.effects for atom in effect.adds + effect.deletes}
        self._effects = []
        for effect in schema.effects:
            # For a variable that no changed atom mentions, one witness is enough.
            mentioned = {term for atom in effect.adds + effect.deletes for term in atom.args}
            listed = [variable for variable in effect.variables if variable.name in mentioned]
            condition = Exists(
                tuple(v for v in effect.variables if v.name not in mentioned), effect.condition
            )
            inner = query.declare(listed, slots)
            search = None
            if effect.variables or effect.condition != TRUE:
                search = query.search(condition, inner, [inner[variable.name] for variable in listed])
            adds = [query.grounder(atom, inner) for atom in effect.adds]
            deletes = [query.grounder(atom, inner) for atom in effect.deletes]
            self._effects.append((search, adds, deletes))

    def cost_terms(self) -> list[GroundAtom]:
        return [ground(self.values) for ground in self._cost_terms]

    def cost(self) -> float | None:
        """None if a function has no value."""
        problem = self._facts.problem
        cost = float(self._fixed_cost)
        for ground in self._cost_terms:
            cost += problem.values.get(ground(self.values), math.nan)
        return None if math.isnan(cost) else cost if problem.has_metric else 1.0

    def apply(self) -> None:
        values, tables = self.values, self._facts.tables
        added, deleted = [], []
        for search, adds, deletes in self._effects:
            for _ in search() if search else (None,):
                for ground in adds:
                    added.append(ground(values))
                for ground in deletes:
                    deleted.append(ground(values))
        for atom in deleted:
            tables[atom[0]].discard(atom)
        for atom in added:
            tables[atom[0]].add(atom)
        self._facts.changed(self._changes)
