"""Integer-coded conditions, in a normal form that is as small as the formula it came from.

Every connective becomes a signed, existentially quantified conjunction: `a or b` is `not (not a and not b)`,
and `forall x: a` is `not exists x: not a`. Types become unary static predicates.

A *term* is a register (0 or more), which holds a variable's object, or `~object` for a constant. Each
variable of a schema, rule or goal has a register of its own, and parameters come first.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stratagem.pddl.model import EQUALS, And, Atom, Exists, Formula, Not, Or, Variable

EQUAL = -1
"""The predicate of `=`."""


class Literal(NamedTuple):
    predicate: int
    terms: tuple[int, ...]
    positive: bool = True


class Conjunction(NamedTuple):
    """Some objects for `variables` satisfy all `parts`; or, if not `positive`, none do."""

    parts: tuple[Condition, ...]
    variables: tuple[int, ...] = ()
    positive: bool = True


Condition = Literal | Conjunction
Scope = Mapping[str, int]


def negate(condition: Condition) -> Condition:
    return condition._replace(positive=not condition.positive)


def conjoin(parts: Sequence[Condition], variables: tuple[int, ...] = ()) -> Conjunction:
    """The conjunction of `parts`, with plain conjunctions among them flattened."""
    flat: list[Condition] = []
    for part in parts:
        plain = isinstance(part, Conjunction) and part.positive and not part.variables
        flat += part.parts if plain else [part]  # type: ignore[union-attr]
    return Conjunction(tuple(flat), variables)


def literals(condition: Condition, positive: bool = True) -> Iterator[Literal]:
    """Every literal at any depth, with the sign that it has in negation normal form."""
    if isinstance(condition, Literal):
        yield condition if positive else condition._replace(positive=not condition.positive)
    else:
        for part in condition.parts:
            yield from literals(part, positive == condition.positive)


def free_variables(condition: Condition) -> set[int]:
    if isinstance(condition, Literal):
        return {term for term in condition.terms if term >= 0}
    return set().union(*map(free_variables, condition.parts)).difference(condition.variables)


@dataclass
class Coder:
    """Codes the formulas of one schema, rule or goal, and hands out its registers."""

    predicates: Mapping[str, int]
    objects: Mapping[str, int]
    type_predicate: Callable[[tuple[str, ...]], int]
    n_registers: int = 0

    def quantify(
        self, variables: Sequence[Variable], formula: Formula, scope: Scope, positive: bool = True
    ) -> tuple[Conjunction, Scope]:
        """`exists variables: formula`, or its negated body; and the scope within."""
        registers = tuple(range(self.n_registers, self.n_registers + len(variables)))
        self.n_registers += len(variables)
        inner = {**scope, **{v.name: register for v, register in zip(variables, registers, strict=True)}}
        types = [Literal(self.type_predicate(v.types), (inner[v.name],)) for v in variables]
        return conjoin([*types, self.condition(formula, inner, positive)], registers), inner

    def literal(self, atom: Atom, scope: Scope, positive: bool = True) -> Literal:
        predicate = EQUAL if atom.predicate == EQUALS else self.predicates[atom.predicate]
        terms = tuple([scope[arg] if arg in scope else ~self.objects[arg] for arg in atom.args])
        return Literal(predicate, terms, positive)

    def condition(self, formula: Formula, scope: Scope, positive: bool = True) -> Condition:
        if isinstance(formula, Atom):
            return self.literal(formula, scope, positive)
        if isinstance(formula, Not):
            return self.condition(formula.part, scope, not positive)
        direct = isinstance(formula, And | Exists)
        coded: Condition
        if isinstance(formula, And | Or):
            coded = conjoin([self.condition(part, scope, direct) for part in formula.parts])
            if len(coded.parts) == 1:
                coded = coded.parts[0]
        else:
            coded = self.quantify(formula.variables, formula.part, scope, direct)[0]
        return coded if direct == positive else negate(coded)
