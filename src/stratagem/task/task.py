"""The task: an immutable, integer-coded snapshot of a problem, which threads and searches share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from stratagem.pddl.model import Atom, Domain, GroundAtom, Problem, Schema
from stratagem.structs import Float64s, Int32s, Int64s
from stratagem.task.conditions import Coder, Literal, conjoin
from stratagem.task.program import CodedEffect, CodedSchema, Program, compile_program
from stratagem.task.queries import Rule


class Kind(IntEnum):
    TYPE = 0
    FUNCTION = 1
    """Its atoms say where a cost function has a value."""
    STATIC = 2
    FLUENT = 3
    DERIVED = 4


class Predicate(NamedTuple):
    name: str
    arity: int
    kind: Kind


class Atoms(NamedTuple):
    """Ground atoms, end to end: atom `i` is the predicate and objects `words[starts[i]:starts[i + 1]]`."""

    words: Int32s
    starts: Int64s

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Atoms:
        return cls(np.fromiter(chain.from_iterable(rows), np.int32), _starts(rows))

    @property
    def predicates(self) -> Int32s:
        return self.words[self.starts[:-1]]


@dataclass(frozen=True, eq=False)
class Task:
    """The `program` serves any objects and facts, so `dataclasses.replace` makes a new snapshot cheaply."""

    predicates: tuple[Predicate, ...]
    """The domain's predicates in their order, its functions, its types, and then unions of types."""
    objects: Sequence[str]
    program: Program
    static: Atoms
    """The atoms that never change, each once. They include the objects' types."""
    values: Float64s
    """For each static atom, its value if it is of a function, else 0."""
    init: Atoms
    """The fluent atoms of the initial state."""
    domain: Domain

    @property
    def arities(self) -> list[int]:
        return [predicate.arity for predicate in self.predicates]

    def name_atom(self, row: Sequence[int]) -> GroundAtom:
        return (self.predicates[row[0]].name, *(self.objects[obj] for obj in row[1:]))

    def name_action(self, row: Sequence[int]) -> GroundAtom:
        return (self.program.schemas[row[0]].name, *(self.objects[obj] for obj in row[1:]))


def compile_task(
    problem: Problem,
    poll: Callable[[], None] = lambda: None,
    guess_size: Callable[[Predicate], float] | None = None,
) -> Task:
    """Code a problem. `poll` is called often, and may raise to stop the work.

    Joins are ordered by the problem's numbers of atoms, or by `guess_size` if snapshots will have others.
    """
    domain = problem.domain
    coding = _Coding(problem)
    schemas = [coding.schema(schema, problem.has_metric) for schema in _polling(domain.schemas, poll)]
    strata = [coding.stratum(index) for index in range(len(domain.strata))]
    goal = conjoin([coding.coder().condition(problem.goal, {})])

    fluent = {p.name for p in coding.predicates if p.kind == Kind.FLUENT}
    init = coding.atoms([atom for atom in problem.init if atom[0] in fluent], coding.predicate_ids)
    poll()
    static = _concatenate(
        coding.atoms(list(problem.values), coding.function_ids),
        coding.atoms([atom for atom in problem.init if atom[0] not in fluent], coding.predicate_ids),
        coding.type_atoms(),
    )
    values = np.zeros(len(static.predicates))
    values[: len(problem.values)] = list(problem.values.values())

    counts = np.bincount(np.append(static.predicates, init.predicates), minlength=len(coding.predicates))
    if guess_size:
        counts = np.array([guess_size(predicate) for predicate in coding.predicates])
    floors = {Kind.FLUENT: 1.5, Kind.DERIVED: len(problem.objects) + 1}  # few at first may be many later
    sizes = [max(n, floors.get(p.kind, 0)) for p, n in zip(coding.predicates, counts.tolist(), strict=True)]
    n_registers = max(coder.n_registers for coder in coding.coders)
    program = compile_program(schemas, strata, goal, sizes, n_registers, poll)
    return Task(tuple(coding.predicates), tuple(problem.objects), program, static, values, init, domain)


def domain_predicates(domain: Domain) -> list[Predicate]:
    """The predicates that every task of the domain begins with."""
    effects = [effect for schema in domain.schemas for effect in schema.effects]
    kinds = {atom.predicate: Kind.FLUENT for effect in effects for atom in effect.adds + effect.deletes}
    kinds |= {axiom.predicate: Kind.DERIVED for stratum in domain.strata for axiom in stratum}
    return [
        *(Predicate(name, len(v), kinds.get(name, Kind.STATIC)) for name, v in domain.predicates.items()),
        *(Predicate(name, len(v), Kind.FUNCTION) for name, v in domain.functions.items()),
        *(Predicate(name, 1, Kind.TYPE) for name in domain.types),
    ]


class _Coding:
    """The numbering of one problem's names."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.predicates = domain_predicates(problem.domain)
        numbered = list(enumerate(self.predicates))
        self.predicate_ids = {p.name: i for i, p in numbered if p.kind >= Kind.STATIC}
        self.function_ids = {p.name: i for i, p in numbered if p.kind == Kind.FUNCTION}
        self.type_ids = {frozenset([p.name]): i for i, p in numbered if p.kind == Kind.TYPE}
        self.object_ids = {name: i for i, name in enumerate(problem.objects)}
        self.coders: list[Coder] = []

    def coder(self) -> Coder:
        self.coders.append(Coder(self.predicate_ids, self.object_ids, self._type_predicate))
        return self.coders[-1]

    def _type_predicate(self, types: tuple[str, ...]) -> int:
        union = frozenset(types)
        if union not in self.type_ids:
            self.type_ids[union] = len(self.predicates)
            self.predicates.append(Predicate(f"(either {' '.join(types)})", 1, Kind.TYPE))
        return self.type_ids[union]

    def schema(self, schema: Schema, has_metric: bool) -> CodedSchema:
        coder = self.coder()
        precondition, scope = coder.quantify(schema.parameters, schema.precondition, {})
        effects = []
        for effect in schema.effects:
            condition, inner = coder.quantify(effect.variables, effect.condition, scope)
            adds = tuple([coder.literal(atom, inner) for atom in effect.adds])
            deletes = tuple([coder.literal(atom, inner) for atom in effect.deletes])
            effects.append(CodedEffect(condition, adds, deletes))
        functions = Coder(self.function_ids, self.object_ids, self._type_predicate)
        cost_atoms = tuple(functions.literal(c, scope) for c in schema.costs if isinstance(c, Atom))
        precondition = precondition._replace(parts=precondition.parts + cost_atoms)
        if not has_metric:
            return CodedSchema(schema.name, precondition, tuple(effects), 1.0, ())
        constant = sum(cost for cost in schema.costs if not isinstance(cost, Atom))
        return CodedSchema(schema.name, precondition, tuple(effects), float(constant), cost_atoms)

    def stratum(self, index: int) -> tuple[Rule, ...]:
        rules = []
        for axiom in self.problem.domain.strata[index]:
            body = self.coder().quantify(axiom.parameters, axiom.body, {})[0]
            rules.append(Rule((Literal(self.predicate_ids[axiom.predicate], body.variables),), body))
        return tuple(rules)

    def atoms(self, atoms: Sequence[GroundAtom], predicate_ids: Mapping[str, int]) -> Atoms:
        starts = _starts(atoms)
        # One pass codes every word as an object; the predicates are then written over.
        words = np.fromiter(map(self.object_ids.get, chain.from_iterable(atoms), repeat(0)), np.int32)
        words[starts[:-1]] = [predicate_ids[atom[0]] for atom in atoms]
        return Atoms(words, starts)

    def type_atoms(self) -> Atoms:
        supertypes = self.problem.domain.supertypes
        predicates_of = {}
        for declared in set(self.problem.objects.values()):
            has = frozenset[str]().union(*(supertypes[name] for name in declared))
            predicates_of[declared] = [p for union, p in self.type_ids.items() if not has.isdisjoint(union)]
        types = self.problem.objects.values()
        return Atoms.of([(p, obj) for obj, declared in enumerate(types) for p in predicates_of[declared]])


def _polling(schemas: Iterable[Schema], poll: Callable[[], None]) -> Iterable[Schema]:
    for schema in schemas:
        poll()
        yield schema


def _starts(rows: Sequence[Sequence[object]]) -> Int64s:
    return np.fromiter(chain([0], map(len, rows)), np.int64, len(rows) + 1).cumsum()


def _concatenate(*groups: Atoms) -> Atoms:
    lengths = np.concatenate([[0], *(np.diff(group.starts) for group in groups)])
    return Atoms(np.concatenate([group.words for group in groups]), lengths.cumsum(dtype=np.int64))
