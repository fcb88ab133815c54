"""Reads domain files. Sections may come in any order and repeat, and `:requirements` decides nothing."""

from collections import defaultdict
from dataclasses import replace

from stratagem.pddl.conditions import CONNECTIVES, NO_VARIABLES, ConditionReader
from stratagem.pddl.declarations import read_definition, read_objects, read_typed_list, read_variables
from stratagem.pddl.formulas import literals
from stratagem.pddl.graphs import components
from stratagem.pddl.lenient import LenientReader
from stratagem.pddl.messages import quote, shorten
from stratagem.pddl.model import EQUALS, ROOT_TYPE, TOTAL_COST, Axiom, Domain, Schema, Variable
from stratagem.pddl.schemas import read_schema
from stratagem.pddl.sexpr import FilePath, Group, Poll, Source

_SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":derived", ":action")

Signatures = dict[str, tuple[Variable, ...]]


def parse_domain(
    text: str, source: str = "<domain>", *, lenient: bool = False, poll: Poll | None = None
) -> Domain:
    """`source` names the text in errors. `lenient` declares predicates and functions from their use."""
    return domain_from(Source(text, source, poll), lenient)


def read_domain(path: FilePath, *, lenient: bool = False, poll: Poll | None = None) -> Domain:
    return domain_from(Source.read(path, poll), lenient)


def domain_from(source: Source, lenient: bool = False) -> Domain:
    name, _, sections = read_definition(source, "domain", _SECTIONS)
    constants: dict[str, tuple[str, ...]] = {}
    predicates: Signatures = {}
    functions: Signatures = {}
    domain = Domain(name, _read_hierarchy(source, sections[":types"]), constants, predicates, (), functions)
    for section in sections[":constants"]:
        with source.recovering():
            read_objects(source, section, domain, constants)
    for section in sections[":predicates"]:
        for index in range(1, len(section)):
            with source.recovering():
                _declare(
                    source, source.group(section, index, "a predicate in parentheses"), domain, predicates
                )
    for section in sections[":functions"]:
        with source.recovering():
            _read_functions(source, section, domain, functions)
    functions.pop(TOTAL_COST, None)

    conditions = ConditionReader(source, domain, constants)
    if lenient:
        conditions = LenientReader(source, domain, sections[":derived"] + sections[":action"])
    strata = _stratify(source, _read_axioms(conditions, sections[":derived"], predicates))
    derived = replace(domain, strata=strata).derived
    schemas: dict[str, Schema] = {}
    for section in sections[":action"]:
        source.tick(10)
        with source.recovering():
            schema = read_schema(conditions, section, derived)
            if schemas.setdefault(schema.name, schema) is not schema:
                raise source.error(f"the action {quote(schema.name)} is declared twice", section)
    return replace(domain, schemas=tuple(schemas.values()), strata=strata)


def _read_hierarchy(source: Source, sections: list[Group]) -> dict[str, tuple[str, ...]]:
    parents: dict[str, dict[str, None]] = {ROOT_TYPE: {}}
    places = {}
    for section in sections:
        with source.recovering():
            for index, name, supertypes in read_typed_list(source, section, 1, None):
                source.tick()
                if name[0] in "?:":
                    raise source.expected("the name of a type", section, index)
                if (name, supertypes) != (ROOT_TYPE, (ROOT_TYPE,)):
                    parents.setdefault(name, {}).update(dict.fromkeys(supertypes))
                    places[name] = section, index
                for supertype in supertypes:
                    parents.setdefault(supertype, {})
    types = {name: tuple(own) or (ROOT_TYPE,) for name, own in parents.items()}
    types[ROOT_TYPE] = tuple(parents[ROOT_TYPE])
    for cycle in components(types):
        if len(cycle) > 1 or cycle[0] in types[cycle[0]]:
            place = next(places[name] for name in cycle if name in places)
            source.report(source.error(f"the types form a cycle: {shorten(', '.join(cycle))}", *place))
    return types


def _declare(source: Source, group: Group, domain: Domain, signatures: Signatures) -> None:
    source.tick()
    name = source.word(group, 0, "a name")
    if name[0] == ":":
        raise source.error(f"a closing parenthesis is missing before {quote(name)}", group)
    if name[0] == "?" or name in CONNECTIVES:
        raise source.expected("the name of a predicate or function", group, 0)
    parameters = read_variables(source, group, 1, domain.types, distinct=False)
    if name != EQUALS and len(signatures.setdefault(name, parameters)) != len(parameters):
        raise source.error(f"{quote(name)} is declared twice, with different numbers of arguments", group)


def _read_functions(source: Source, section: Group, domain: Domain, functions: Signatures) -> None:
    for index, item in enumerate(section[1:], 1):
        if isinstance(item, Group):
            _declare(source, item, domain, functions)
        elif section[index - 1] == "-" and item in domain.types and item != "number":
            raise source.unsupported("functions whose values are objects", section, index)
        elif item not in ("-", "number", "-number"):
            raise source.expected("a function in parentheses or '- number'", section, index)


def _read_axioms(
    conditions: ConditionReader, sections: list[Group], predicates: Signatures
) -> list[tuple[Axiom, Group]]:
    """A rule declares its predicate, if need be. So all heads are read before any body."""
    source = conditions.source
    rules = []
    for section in sections:
        with source.recovering():
            head, body = conditions.arguments(section, "a predicate", "a condition")
            if head.head == EQUALS:
                raise source.expected("the name of a predicate", head, 0)
            if head.head not in predicates:
                _declare(source, head, conditions.domain, predicates)
            parameters, scope = NO_VARIABLES.bind(read_variables(source, head, 1, conditions.domain.types))
            untyped = Group([head.head, *scope.variables])
            untyped.start, untyped.end = head.start, head.end
            rules.append(
                (conditions.symbol(untyped, "predicate", predicates), parameters, body, scope, section)
            )
    return [
        (Axiom(name, parameters, conditions.rule_body(body, scope)), section)
        for name, parameters, body, scope, section in rules
    ]


def _stratify(source: Source, axioms: list[tuple[Axiom, Group]]) -> tuple[tuple[Axiom, ...], ...]:
    reads: dict[str, list[str]] = {axiom.predicate: [] for axiom, _ in axioms}
    for axiom, _ in axioms:
        source.tick()
        reads[axiom.predicate] += [a.predicate for a, _ in literals(axiom.body) if a.predicate in reads]
    level = {name: number for number, names in enumerate(components(reads)) for name in names}
    strata = defaultdict(list)
    for axiom, section in axioms:
        source.tick()
        strata[level[axiom.predicate]].append(axiom)
        for atom, positive in literals(axiom.body):
            if not positive and level.get(atom.predicate) == level[axiom.predicate]:
                cause = (
                    f"the derived predicates cannot be stratified: {quote(axiom.predicate)} depends on "
                    f"itself through the negation of {quote(atom.predicate)}"
                )
                source.report(source.error(cause, section))
                break
    return tuple(tuple(strata[number]) for number in sorted(strata))
