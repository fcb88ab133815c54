"""Writes formulas, domains and problems as PDDL that reads back to the same meaning."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from stratagem.pddl.model import (
    ROOT_TYPE,
    TOTAL_COST,
    TRUE,
    Action,
    And,
    Atom,
    Domain,
    Effect,
    Exists,
    Formula,
    Not,
    Or,
    Problem,
    Schema,
    Variable,
)


def format_action(action: Action) -> str:
    """An action or a ground atom, as `(name a b)`."""
    return f"({' '.join(action)})"


def format_number(number: float) -> str:
    """The shortest decimal that reads back as `number`. PDDL has no exponents."""
    return f"{Decimal(repr(float(number))):f}".removesuffix(".0")


def format_formula(formula: Formula) -> str:
    if isinstance(formula, Atom):
        return _group(formula.predicate, *formula.args)
    if isinstance(formula, Not):
        return _group("not", format_formula(formula.part))
    if isinstance(formula, And | Or):
        return _group("and" if isinstance(formula, And) else "or", *map(format_formula, formula.parts))
    quantifier = "exists" if isinstance(formula, Exists) else "forall"
    return _group(quantifier, _group(*_variables(formula.variables)), format_formula(formula.part))


def format_domain(domain: Domain) -> str:
    has_costs = bool(domain.functions) or any(schema.costs for schema in domain.schemas)
    requirements = [":adl"] + [":derived-predicates"] * bool(domain.strata) + [":action-costs"] * has_costs
    sections = [_group(":requirements", *requirements)]
    sections += _section(
        ":types", (f"{name} - {parent}" for name, parents in domain.types.items() for parent in parents)
    )
    sections += _section(":constants", _typed(domain.constants.items()))
    sections += _section(":predicates", _signatures(domain.predicates))
    if has_costs:
        functions = _signatures({TOTAL_COST: (), **domain.functions})
        sections += _section(":functions", (f"{function} - number" for function in functions))
    for axiom in (axiom for stratum in domain.strata for axiom in stratum):
        head = _group(axiom.predicate, *_variables(axiom.parameters))
        sections.append(f"(:derived {head}\n    {format_formula(axiom.body)})")
    sections += map(_format_schema, domain.schemas)
    return _definition("domain", domain.name, sections)


def format_problem(problem: Problem) -> str:
    objects = [entry for entry in problem.objects.items() if entry not in problem.domain.constants.items()]
    init = [format_action(atom) for atom in problem.init]
    values = {(TOTAL_COST,): 0.0, **problem.values} if problem.has_metric else problem.values
    init += [_group("=", format_action(term), format_number(value)) for term, value in values.items()]
    sections = [_group(":domain", problem.domain.name), *_section(":objects", _typed(objects))]
    sections += _section(":init", init) or ["(:init)"]
    sections.append(_group(":goal", format_formula(problem.goal)))
    if problem.has_metric:
        sections.append(f"(:metric minimize ({TOTAL_COST}))")
    return _definition("problem", problem.name, sections)


def _format_schema(schema: Schema) -> str:
    effects = [text for effect in schema.effects for text in _format_effect(effect)]
    for cost in schema.costs:
        amount = format_formula(cost) if isinstance(cost, Atom) else format_number(cost)
        effects.append(f"(increase ({TOTAL_COST}) {amount})")
    return (
        f"(:action {schema.name}\n"
        f"    :parameters {_group(*_variables(schema.parameters))}\n"
        f"    :precondition {format_formula(schema.precondition)}\n"
        f"    :effect {_group('and', *effects)})"
    )


def _format_effect(effect: Effect) -> list[str]:
    parts = [*map(format_formula, effect.adds), *(format_formula(Not(atom)) for atom in effect.deletes)]
    if effect.condition == TRUE and not effect.variables:
        return parts
    text = _group("and", *parts)
    if effect.condition != TRUE:
        text = _group("when", format_formula(effect.condition), text)
    return [_group("forall", _group(*_variables(effect.variables)), text) if effect.variables else text]


def _group(*items: str) -> str:
    return format_action(items)


def _typed(entries: Iterable[tuple[str, tuple[str, ...]]]) -> list[str]:
    entries = list(entries)
    if all(types == (ROOT_TYPE,) for _, types in entries):
        return [name for name, _ in entries]
    return [
        f"{name} - {types[0] if len(types) == 1 else _group('either', *types)}" for name, types in entries
    ]


def _variables(variables: tuple[Variable, ...]) -> list[str]:
    return _typed((variable.name, variable.types) for variable in variables)


def _signatures(signatures: Mapping[str, tuple[Variable, ...]]) -> Iterator[str]:
    return (_group(name, *_variables(parameters)) for name, parameters in signatures.items())


def _section(keyword: str, lines: Iterable[str]) -> list[str]:
    """The section, or nothing if it would be empty."""
    body = "".join(f"\n    {line}" for line in lines)
    return [f"({keyword}{body})"] if body else []


def _definition(kind: str, name: str, sections: list[str]) -> str:
    return "\n  ".join([f"(define ({kind} {name})", *sections]) + ")\n"
