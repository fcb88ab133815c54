"""Compiles the steps of backward chaining: from a literal that is wanted to a false condition of an achiever.

A *link* is a query whose inputs are the terms of an effect, and whose solutions spell a condition. An
achiever's conditions are ordered, the hardest first, and only the first that is false is wanted. Conditions
that nothing can make true only filter. Nested conditions are ignored, so links prove nothing.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stratagem.structs import Bools, Int32s, Struct
from stratagem.task.conditions import Conjunction, Literal, free_variables, negate
from stratagem.task.join import Code
from stratagem.task.queries import Compiler, cases
from stratagem.task.table import ABSENT
from stratagem.task.task import Predicate, Task

_MOST_EFFECTS, _MOST_PARTS = 1000, 60_000
"""A domain with more effects, or whose links would have more parts, has none. They take too long."""

Positions = frozenset[tuple[int, int]]
"""Pairs of a predicate and the index of an argument."""


class _Achiever(NamedTuple):
    condition: Conjunction
    effects: tuple[Literal, ...]
    """A delete is a negative literal."""
    schema: int
    """ABSENT for a rule."""

    @property
    def literals(self) -> list[Literal]:
        return list(dict.fromkeys(part for part in self.condition.parts if isinstance(part, Literal)))


class Links(Struct):
    """Each query deletes its effect and adds the condition, if any, only so that both can be spelt."""

    code: Code
    arities: Int32s
    first_link: Int32s
    """[2 * n_predicates + 1]: the range of links for each `kind_of` effect."""
    is_negative: Bools
    """For each link, the sign of its condition."""
    first_finisher: Int32s
    """[2 * n_predicates + 1]: likewise, the queries that find an applicable action with the effect."""
    schemas: Int32s
    """For each query."""


def kind_of(literal: Literal) -> int:
    return 2 * literal.predicate + (not literal.positive)


def links_of(task: Task, protected: Positions = frozenset()) -> Links:
    """An action may change an atom with an object at a `protected` position only for that object's sake."""
    program = task.program
    sizes = tuple(size and 2.0 ** round(math.log2(size)) for size in program.sizes)
    return _compile(tuple(_achievers(task)), task.predicates, sizes, program.code.n_registers, protected)


@lru_cache(64)
def _compile(
    achievers: tuple[_Achiever, ...],
    predicates: tuple[Predicate, ...],
    sizes: tuple[float, ...],
    n_registers: int,
    protected: Positions,
) -> Links:
    """Problems of one domain and about one size share their links."""
    parts = [(1 + len(achiever.condition.parts)) ** 2 for achiever in achievers for _ in achiever.effects]
    if len(parts) > _MOST_EFFECTS or sum(parts) > _MOST_PARTS:
        achievers = ()
    depths = _depths(achievers)
    pairs = [(e, a) for a in achievers for e in a.effects if not _meddles(a, e, protected)]
    pairs.sort(key=lambda pair: kind_of(pair[0]))
    compiler, kinds, signs = Compiler(sizes), [], []
    for effect, achiever in pairs:
        filters, ordered = _arrange(predicates, achiever, effect, depths)
        for place, wanted in enumerate(ordered):
            compiler.query(
                _lacking(wanted, effect, ordered[:place], filters, n_registers), [wanted], [effect]
            )
            kinds.append(kind_of(effect))
            signs.append(not wanted.positive)
    finishers = [(effect, achiever) for effect, achiever in pairs if achiever.schema != ABSENT]
    for effect, (condition, _, _) in finishers:
        others = tuple(v for v in condition.variables if v not in effect.terms)
        compiler.query(condition._replace(variables=others), [], [effect])
    every_kind = np.arange(2 * len(predicates) + 1)
    return Links(
        code=compiler.finish(2 * n_registers),
        arities=[predicate.arity for predicate in predicates],
        first_link=np.searchsorted(kinds, every_kind),
        is_negative=signs,
        first_finisher=len(kinds) + np.searchsorted([kind_of(effect) for effect, _ in finishers], every_kind),
        schemas=[ABSENT] * len(kinds) + [achiever.schema for _, achiever in finishers],
    )


def _achievers(task: Task) -> Iterator[_Achiever]:
    for index, schema in enumerate(task.program.schemas):
        before = schema.precondition
        for condition, adds, deletes in schema.effects:
            both = Conjunction(before.parts + condition.parts, before.variables + condition.variables)
            yield _Achiever(both, (*adds, *(atom._replace(positive=False) for atom in deletes)), index)
    for heads, body in (rule for stratum in task.program.strata for rule in stratum):
        for case in cases(body):
            yield _Achiever(case, heads, ABSENT)


def _meddles(achiever: _Achiever, effect: Literal, protected: Positions) -> bool:
    return any(
        (other.predicate, index) in protected and term not in effect.terms
        for other in achiever.effects
        for index, term in enumerate(other.terms)
    )


def _depths(achievers: Sequence[_Achiever]) -> dict[int, int]:
    """For each kind of literal that can be achieved, how many predicates it may take to achieve it."""
    needs = {kind_of(effect): 1 << kind_of(effect) for achiever in achievers for effect in achiever.effects}
    for achiever in achievers:
        conditions = sum(1 << kind for kind in {kind_of(c) for c in achiever.literals} & needs.keys())
        for effect in achiever.effects:
            needs[kind_of(effect)] |= conditions
    for middle, further in needs.items():  # Warshall's closure, on sets of bits
        for kind, bits in needs.items():
            if bits >> middle & 1:
                needs[kind] = bits | further
    positives = sum(1 << 2 * predicate for predicate in {kind // 2 for kind in needs})
    return {kind: ((bits | bits >> 1) & positives).bit_count() for kind, bits in needs.items()}


def _arrange(
    predicates: Sequence[Predicate], achiever: _Achiever, effect: Literal, depths: dict[int, int]
) -> tuple[list[Literal], list[Literal]]:
    """The conditions that only filter, and the others in their order.

    Among equally deep ones, those that the effect fixes come first, and then the value that it replaces.
    """

    def rank(condition: Literal) -> tuple[object, ...]:
        shared = set(condition.terms) & set(effect.terms)
        return (
            -depths[kind_of(condition)],
            shared != set(condition.terms),
            negate(condition) not in achiever.effects,
            -len(shared),
            condition.predicate != effect.predicate,
            predicates[condition.predicate].name,
            condition.terms,
        )

    filters = [c for c in achiever.literals if kind_of(c) not in depths]
    return filters, sorted((c for c in achiever.literals if kind_of(c) in depths), key=rank)


def _lacking(
    wanted: Literal, effect: Literal, given: Sequence[Literal], filters: Sequence[Literal], n_registers: int
) -> Conjunction:
    """The `given` conditions hold, and no choice of the other objects makes `wanted` hold too."""
    inputs = free_variables(effect)
    bound = inputs.union(*map(free_variables, given))
    new = free_variables(wanted) - bound
    bridges = [
        variables for variables in map(free_variables, filters) if variables & new and variables & bound
    ]
    chosen = bound.union(new, *bridges)  # so that these filters find the new objects, and not just test each
    parts = [*given, *(f for f in filters if free_variables(f) <= chosen)]
    rest = _exists([f for f in filters if not free_variables(f) <= chosen], chosen, n_registers)
    is_met = _exists([wanted, *(f for f in filters if not free_variables(f) <= bound)], bound, n_registers)
    return Conjunction((*parts, negate(is_met), rest), tuple(sorted(chosen - inputs)))


def _exists(parts: Sequence[Literal], bound: set[int], n_registers: int) -> Conjunction:
    """The other variables move to registers of their own."""
    moved = {v: v + n_registers for part in parts for v in free_variables(part) - bound}
    renamed = [part._replace(terms=tuple(moved.get(t, t) for t in part.terms)) for part in parts]
    return Conjunction(tuple(renamed), tuple(moved.values()))
