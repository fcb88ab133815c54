"""The predicates and types of one problem, and the passage of facts between the user's values and names.

A predicate is its name with its arity, and needs no declaration. Types become unary predicates, which an
object gets from a fact named after the type, or from its place in a fact of a typed predicate.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

from stratagem.pddl import model
from stratagem.pddl.conditions import CONNECTIVES, MAX_NESTING
from stratagem.pddl.formulas import conjoin
from stratagem.pddl.messages import quote, wrong_arity
from stratagem.pddl.model import EQUALS, ROOT_TYPE, Atom, Axiom, Domain, Effect, Formula, Schema, Variable
from stratagem.pddl.sexpr import Pacer
from stratagem.streams.formulas import bind, combine, variables
from stratagem.streams.language import Expression, StreamError, StreamWarning, is_parameter
from stratagem.streams.objects import Objects, describe
from stratagem.streams.stream import ANY, Fact


def type_predicate(name: str) -> str:
    return ANY if name == ROOT_TYPE else f"type {name}"


class Vocabulary:
    def __init__(self, domain: Domain, constant_map: Mapping[str, Any], poll: Callable[[], None]) -> None:
        self.domain, self.tick = domain, Pacer(poll).tick
        self.objects = Objects()
        self.constants = {name.lower(): self.objects.name(value) for name, value in constant_map.items()}
        if missing := domain.constants.keys() - self.constants.keys():
            raise StreamError(f"constant_map has no value for the constant {quote(min(missing))}")
        self.arities = {name: len(own) for name, own in domain.predicates.items()} | {ANY: 1}
        self.public = {name: name.partition("/")[0] for name in domain.predicates}
        """The user's name for each of the user's predicates."""
        self.implications: dict[str, list[tuple[str, tuple[int, ...]]]] = defaultdict(list)
        """For a predicate, others that hold with it, each with the positions of its arguments."""
        for name, parents in domain.types.items():
            if name != ROOT_TYPE:
                self.arities[type_predicate(name)] = 1
                self.implications[type_predicate(name)] += [(type_predicate(p), (1,)) for p in parents]
        for name, parameters in domain.predicates.items():
            for at, parameter in enumerate(parameters, 1):
                if len(parameter.types) == 1 and parameter.types != (ROOT_TYPE,):
                    self.implications[name].append((type_predicate(parameter.types[0]), (at,)))
            if name in domain.types and len(parameters) == 1:
                self.implications[name].append((type_predicate(name), (1,)))

    def predicate(self, name: str, arity: int, place: str) -> str:
        """The predicate that a stream or a fact means by `name`."""
        name = name.lower()
        if (
            arity == 1
            and name not in self.domain.predicates
            and name in self.domain.types
            and name != ROOT_TYPE
        ):
            self.public[type_predicate(name)] = name
            return type_predicate(name)
        if self.arities.setdefault(name, arity) == arity:
            self.public.setdefault(name, name)
            return name
        if (own := f"{name}/{arity}") not in self.arities:
            cause = wrong_arity(name, self.arities[name], arity)
            warnings.warn(f"{place}: {cause}", StreamWarning, stacklevel=1)
        self.arities[own], self.public[own] = arity, name
        return own

    def implied(self, facts: Iterable[Fact]) -> list[Fact]:
        """The facts, which may have variables, and all that follows from each alone."""
        found = dict.fromkeys(facts)
        pending = list(found)
        for fact in pending:
            self.tick()
            for predicate, positions in self.implications.get(fact[0], ()):
                if (other := (predicate, *(fact[at] for at in positions))) not in found:
                    found[other] = None
                    pending.append(other)
        return pending

    def constant_types(self) -> list[Fact]:
        constants = self.domain.constants.items()
        return [(type_predicate(own), self.constants[name]) for name, types in constants for own in types]

    def read_facts(self, given: Iterable[Any], place: str) -> tuple[list[Fact], dict[Fact, float]]:
        """The facts, and the values of functions, in a list such as `init`."""
        if not isinstance(given, Iterable):
            raise StreamError(f"{place}: expected a list of facts, found {describe(given)}")
        facts, values = [], {}
        for fact in given:
            self.tick()
            head = _head(fact, place)
            if head == EQUALS and len(fact) == 3:
                term = (_head(fact[1], place), *map(self.objects.name, fact[1][1:]))
                values[term] = checked_cost(fact[2], partial(_locate, place, fact[1]))
            elif head in (*CONNECTIVES, EQUALS):
                if head != "not":
                    raise StreamError(f"{place}: {describe(fact)} is a formula, not a fact")
            elif (predicate := self.predicate(head, len(fact) - 1, place)) in self.domain.derived:
                raise StreamError(f"{place}: {quote(head)} is derived, so {describe(fact)} cannot be given")
            else:
                facts.append((predicate, *map(self.objects.name, fact[1:])))
        return facts, values

    def read_formula(self, formula: Any, scope: Mapping[str, str], depth: int = 0) -> Formula:
        """A goal. `scope` has our name for each variable, which differs from those around it."""
        head, parts = _head(formula, "goal"), formula[1:]
        if depth > MAX_NESTING:
            raise StreamError(f"goal: it nests deeper than the limit of {MAX_NESTING} levels")
        wanted = {"not": 1, "imply": 2, "exists": 2, "forall": 2, EQUALS: 2}.get(head, len(parts))
        if len(parts) != wanted:
            raise StreamError(f"goal: {wrong_arity(head, wanted, len(parts))}, in {describe(formula)}")
        if head in ("exists", "forall"):
            if (
                not isinstance(parts[0], Iterable)
                or not all(map(is_parameter, parts[0]))
                or type(parts[0]) is str
            ):
                raise StreamError(f"goal: expected a list of variables, found {describe(parts[0])}")
            names = {name: f"{name} at {depth}" for name in parts[0]}
            body = self.read_formula(parts[1], {**scope, **names}, depth + 1)
            return (model.Exists if head == "exists" else model.Forall)(variables(names.values()), body)
        if head in ("and", "or", "not", "imply"):
            read = [self.read_formula(part, scope, depth + 1) for part in parts]
            if head in ("not", "imply"):
                read[0] = model.Not(read[0])
            return combine(model.And if head == "and" else model.Or, read)
        if unbound := [term for term in parts if is_parameter(term) and term not in scope]:
            raise StreamError(f"goal: no quantifier binds {quote(unbound[0])} in {describe(formula)}")
        terms = tuple(scope[term] if is_parameter(term) else self.objects.name(term) for term in parts)
        return Atom(head if head == EQUALS else self.predicate(head, len(parts), "goal"), terms)

    def write(self, fact: Fact) -> Expression:
        return (self.public[fact[0]], *self.objects.get(fact[1:]))

    def plain_domain(self) -> Domain:
        """The domain without types, and with objects in place of constants."""
        domain = self.domain
        strata = tuple(tuple(map(self._axiom, stratum)) for stratum in domain.strata)
        schemas = tuple(map(self._schema, domain.schemas))
        return replace(domain, types={ROOT_TYPE: ()}, constants={}, schemas=schemas, strata=strata)

    def _axiom(self, axiom: Axiom) -> Axiom:
        return Axiom(axiom.predicate, *self._guarded(axiom.parameters, axiom.body))

    def _schema(self, schema: Schema) -> Schema:
        effects = tuple(
            Effect(self._atoms(e.adds), self._atoms(e.deletes), *self._guarded(e.variables, e.condition))
            for e in schema.effects
        )
        costs = tuple(bind(c, self.constants) if isinstance(c, Atom) else c for c in schema.costs)
        return Schema(schema.name, *self._guarded(schema.parameters, schema.precondition), effects, costs)

    def _atoms(self, atoms: Iterable[Atom]) -> tuple[Atom, ...]:
        return tuple(bind(atom, self.constants) for atom in atoms)

    def _guarded(self, typed: Sequence[Variable], formula: Formula) -> tuple[tuple[Variable, ...], Formula]:
        guards = [
            combine(model.Or, [Atom(type_predicate(name), (variable.name,)) for name in variable.types])
            for variable in typed
            if ROOT_TYPE not in variable.types
        ]
        return variables(variable.name for variable in typed), conjoin([*guards, self._plain(formula)])

    def _plain(self, formula: Formula) -> Formula:
        if isinstance(formula, Atom):
            return bind(formula, self.constants) if self.constants else formula
        if isinstance(formula, model.Not):
            return model.Not(self._plain(formula.part))
        if isinstance(formula, model.And | model.Or):
            return type(formula)(tuple(map(self._plain, formula.parts)))
        if isinstance(formula, model.Exists):
            return model.Exists(*self._guarded(formula.variables, formula.part))
        return model.Not(model.Exists(*self._guarded(formula.variables, model.Not(formula.part))))


def checked_cost(value: Any, what: Callable[[], str]) -> float:
    """A cost as a float. An infinite one forbids its action."""
    if not (isinstance(value, Real) or (hasattr(value, "__float__") and getattr(value, "ndim", 0) == 0)):
        raise StreamError(f"{what()} is {describe(value)}, but a cost must be a number")
    if not (cost := float(value)) >= 0:
        raise StreamError(f"{what()} is {cost}, but a cost must not be negative or NaN")
    return cost


def _locate(place: str, term: Any) -> str:
    return f"{place}: {describe(term)}"


def _head(expression: Any, place: str) -> str:
    if not (isinstance(expression, tuple | list) and expression and isinstance(expression[0], str)):
        raise StreamError(f"{place}: expected a tuple that starts with a name, found {describe(expression)}")
    return expression[0].lower()
