"""Rewrites formulas and domains. Results are in negation normal form: `Not` stands on atoms alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import count

from stratagem.pddl.formulas import conjuncts, literals, walk
from stratagem.pddl.graphs import components
from stratagem.pddl.model import (
    EQUALS,
    TRUE,
    And,
    Atom,
    Axiom,
    Domain,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Variable,
)

FALSE = Or()
_LARGEST_INLINED = 1000
"""In subformulas. Beyond it a derived predicate stays, so that nested rules cannot blow a formula up."""

Rewriter = Callable[[Atom, bool], Formula]
"""Gives what stands for a literal, which is an atom and its sign."""


def literal(atom: Atom, positive: bool) -> Formula:
    return atom if positive else Not(atom)


def combine(kind: type[And] | type[Or], formulas: Iterable[Formula]) -> Formula:
    """A flat conjunction or disjunction, without the parts that are plainly true or false."""
    parts: list[Formula] = []
    for formula in formulas:
        if isinstance(formula, And | Or) and type(formula) is kind:
            parts += formula.parts
        elif isinstance(formula, And | Or) and not formula.parts:
            return formula
        else:
            parts.append(formula)
    return parts[0] if len(parts) == 1 else kind(tuple(parts))


def rewrite(formula: Formula, rewriter: Rewriter = literal, positive: bool = True) -> Formula:
    """The formula, or else its negation, with every literal rewritten."""
    if isinstance(formula, Atom):
        return rewriter(formula, positive)
    if isinstance(formula, Not):
        return rewrite(formula.part, rewriter, not positive)
    if isinstance(formula, And | Or):
        parts = [rewrite(part, rewriter, positive) for part in formula.parts]
        return combine(And if isinstance(formula, And) == positive else Or, parts)
    quantifier = Exists if isinstance(formula, Exists) == positive else Forall
    return quantifier(formula.variables, rewrite(formula.part, rewriter, positive))


def variables(names: Iterable[str]) -> tuple[Variable, ...]:
    return tuple(map(Variable, names))


def numbered(prefix: str, length: int) -> tuple[str, ...]:
    """Names for variables. They have a space, so no name in a file is among them."""
    return tuple(f"?{prefix} {position}" for position in range(length))


def bind(atom: Atom, binding: Mapping[str, str]) -> Atom:
    return Atom(atom.predicate, tuple(map(binding.get, atom.args, atom.args)))


def ground(atom: Atom, binding: Mapping[str, str]) -> tuple[str, ...]:
    return (atom.predicate, *map(binding.get, atom.args, atom.args))


def axioms_of(domain: Domain) -> list[Axiom]:
    return [axiom for stratum in domain.strata for axiom in stratum]


def fluents_of(domain: Domain) -> set[str]:
    effects = (effect for schema in domain.schemas for effect in schema.effects)
    return {atom.predicate for effect in effects for atom in effect.adds + effect.deletes}


def conditions_of(domain: Domain) -> Iterator[Formula]:
    for schema in domain.schemas:
        yield schema.precondition
        yield from (effect.condition for effect in schema.effects)
    yield from (axiom.body for axiom in axioms_of(domain))


def map_conditions(domain: Domain, change: Callable[[Formula], Formula]) -> Domain:
    """Change each precondition, condition of an effect, and body of an axiom."""
    schemas = tuple(
        replace(
            schema,
            precondition=change(schema.precondition),
            effects=tuple(replace(effect, condition=change(effect.condition)) for effect in schema.effects),
        )
        for schema in domain.schemas
    )
    strata = tuple(tuple(replace(a, body=change(a.body)) for a in stratum) for stratum in domain.strata)
    return replace(domain, schemas=schemas, strata=strata)


def stratify(axioms: Iterable[Axiom]) -> tuple[tuple[Axiom, ...], ...]:
    rules = _by_predicate(axioms)
    reads = {
        name: [atom.predicate for axiom in own for atom, _ in literals(axiom.body) if atom.predicate in rules]
        for name, own in rules.items()
    }
    return tuple(tuple(axiom for name in names for axiom in rules[name]) for names in components(reads))


def _by_predicate(axioms: Iterable[Axiom]) -> dict[str, list[Axiom]]:
    rules = defaultdict(list)
    for axiom in axioms:
        rules[axiom.predicate].append(axiom)
    return dict(rules)


def inline_derived(domain: Domain, goal: Formula) -> tuple[Domain, Formula]:
    """Put the rules of derived predicates in their place, wherever they only check bound variables.

    A predicate such as "this pose is unsafe" would otherwise be derived for all objects in every state.
    """
    inliner = _Inliner(domain)
    inlined = map_conditions(replace(domain, strata=()), inliner.expand)
    goal = inliner.expand(goal)
    axioms = [replace(a, body=inliner.expand(a.body)) for name in inliner.kept for a in inliner.rules[name]]
    return replace(inlined, strata=stratify(axioms)), goal


class _Inliner:
    def __init__(self, domain: Domain) -> None:
        self.rules = _by_predicate(axioms_of(domain))
        self.kept: list[str] = []
        """The predicates that are still in use. It grows while their own rules are expanded."""
        self._copies = count()
        self._sizes: dict[str, int] = {}
        for stratum in domain.strata:
            parts = [part for axiom in stratum for part, _, _ in walk(axiom.body)]
            names = [p.predicate for p in parts if isinstance(p, Atom) and p.predicate in self.rules]
            size = len(parts) + sum(self._sizes.get(name, _LARGEST_INLINED) + 10 for name in names)
            if size <= _LARGEST_INLINED:
                self._sizes[stratum[0].predicate] = size

    def expand(self, formula: Formula) -> Formula:
        return formula if formula is TRUE else self._expand(rewrite(formula), frozenset())

    def _expand(self, formula: Formula, bound: frozenset[str]) -> Formula:
        if isinstance(formula, Atom):
            return self._literal(formula, True, bound)
        if isinstance(formula, Not):
            assert isinstance(formula.part, Atom)
            return self._literal(formula.part, False, bound)
        if isinstance(formula, Exists | Forall):
            return type(formula)(formula.variables, self._expand(formula.part, bound))
        bound = bound.union(*(atom.args for atom in self._binders(formula)))
        return combine(type(formula), [self._expand(part, bound) for part in formula.parts])

    def _binders(self, formula: And | Or) -> list[Atom]:
        """The atoms from which the join can take the variables of their neighbours."""
        negated = [part.part for part in formula.parts if isinstance(part, Not)]
        atoms = (p for p in (conjuncts(formula) if isinstance(formula, And) else negated) if type(p) is Atom)
        return [atom for atom in atoms if atom.predicate not in self.rules and atom.predicate != EQUALS]

    def _literal(self, atom: Atom, positive: bool, bound: frozenset[str]) -> Formula:
        name = atom.predicate
        if name not in self.rules:
            return literal(atom, positive)
        binds = positive and any(term[0] == "?" and term not in bound for term in atom.args)
        if binds or name not in self._sizes:
            self.kept += [name] * (name not in self.kept)
            return literal(atom, positive)
        cases = [
            self._copy(axiom.body, {v.name: t for v, t in zip(axiom.parameters, atom.args, strict=True)})
            for axiom in self.rules[name]
        ]
        return self._expand(rewrite(Or(tuple(cases)), positive=positive), bound.union(atom.args))

    def _copy(self, formula: Formula, binding: Mapping[str, str]) -> Formula:
        """Substitute, with new names for the quantified variables."""
        if isinstance(formula, Atom):
            return bind(formula, binding)
        if isinstance(formula, Not):
            return Not(self._copy(formula.part, binding))
        if isinstance(formula, And | Or):
            return type(formula)(tuple([self._copy(part, binding) for part in formula.parts]))
        fresh = {variable.name: f"{variable.name} {next(self._copies)}" for variable in formula.variables}
        return type(formula)(variables(fresh.values()), self._copy(formula.part, {**binding, **fresh}))
