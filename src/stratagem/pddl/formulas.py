"""Small operations on formulas."""

from collections.abc import Iterable, Iterator, Mapping

from stratagem.pddl.model import And, Atom, Exists, Forall, Formula, Not, Or


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, And) else (formula,)


def conjoin(formulas: Iterable[Formula]) -> Formula:
    parts = tuple(part for formula in formulas for part in conjuncts(formula))
    return parts[0] if len(parts) == 1 else And(parts)


def walk(formula: Formula) -> Iterator[tuple[Formula, bool, int]]:
    """Every subformula, whether it is under an even number of negations, and its depth."""
    stack = [(formula, True, 1)]
    while stack:
        yield (entry := stack.pop())
        part, positive, depth = entry
        if isinstance(part, And | Or):
            stack += [(child, positive, depth + 1) for child in reversed(part.parts)]
        elif not isinstance(part, Atom):
            stack.append((part.part, positive != isinstance(part, Not), depth + 1))


def literals(formula: Formula) -> Iterator[tuple[Atom, bool]]:
    """Every atom, and whether it is positive in negation normal form."""
    return ((part, positive) for part, positive, _ in walk(formula) if isinstance(part, Atom))


def quantified_names(formula: Formula) -> set[str]:
    quantifiers = (part for part, _, _ in walk(formula) if isinstance(part, Exists | Forall))
    return {variable.name for quantifier in quantifiers for variable in quantifier.variables}


def substitute(formula: Formula, binding: Mapping[str, str]) -> Formula:
    """The formula with objects for the free variables in `binding`."""
    if isinstance(formula, Atom):
        return Atom(formula.predicate, tuple(binding.get(term, term) for term in formula.args))
    if isinstance(formula, Not):
        return Not(substitute(formula.part, binding))
    if isinstance(formula, And | Or):
        return type(formula)(tuple([substitute(part, binding) for part in formula.parts]))
    return type(formula)(formula.variables, substitute(formula.part, binding))
