"""Turns the user's record into a `StreamProblem`: plain names, no types, and no plan constraints."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stratagem.pddl.domains import parse_domain
from stratagem.pddl.formulas import literals
from stratagem.pddl.messages import quote, unknown
from stratagem.pddl.model import EQUALS, ROOT_TYPE, TOTAL_COST, Atom, Domain, Formula, Variable
from stratagem.streams.constraints import PlanConstraints, compile_constraints
from stratagem.streams.declarations import Declaration, Kind, read_declarations
from stratagem.streams.exogenous import compile_exogenous
from stratagem.streams.formulas import bind, conditions_of, inline_derived, numbered, variables
from stratagem.streams.hints import FunctionInfo, Info, Placeholder, PredicateInfo, StreamInfo
from stratagem.streams.language import PDDLProblem, StreamError, check_amount
from stratagem.streams.misuse import refuse_misuse, warn_of_strays
from stratagem.streams.objects import describe
from stratagem.streams.procedures import (
    DEBUG,
    SHARED_DEBUG,
    Function,
    empty_test,
    fn_from_constant,
    from_constant,
    from_fn,
    from_test,
    is_tame,
    universe_test,
)
from stratagem.streams.stream import ANY, Fact, Stream
from stratagem.streams.vocabulary import Vocabulary, type_predicate


@dataclass(frozen=True)
class StreamProblem:
    vocabulary: Vocabulary
    domain: Domain
    """In negation normal form, with derived predicates inlined where that is cheaper."""
    goal: Formula
    stated: tuple[Domain, Formula]
    """The domain and goal before inlining, against which plans are checked and failures explained."""
    streams: tuple[Stream, ...]
    functions: Mapping[str, Stream]
    init: Sequence[Fact]
    values: Mapping[Fact, float]
    given: Mapping[str, str]
    """For some predicates, another that marks the facts that no declaration certified."""
    declarations: Sequence[Declaration]
    """As the user wrote them."""

    def outright(self, facts: Iterable[Fact]) -> list[Fact]:
        """Initial or wild facts, with all that they imply."""
        facts = list(facts)
        marks = [(self.given[fact[0]], *fact[1:]) for fact in facts if fact[0] in self.given]
        return self.vocabulary.implied([*facts, *marks, *((ANY, name) for f in facts for name in f[1:])])


def load_problem(
    record: Sequence[Any],
    stream_info: Mapping[str, Info],
    constraints: PlanConstraints,
    unit_costs: bool,
    poll: Callable[[], None],
) -> StreamProblem:
    if not isinstance(record, Sequence) or len(record) != len(PDDLProblem._fields):
        raise StreamError(f"a problem has the fields {', '.join(PDDLProblem._fields)}")
    problem = PDDLProblem(*record)
    text = problem.stream_pddl
    texts: list[Any] = [] if text is None else list(text) if isinstance(text, list | tuple) else [text]
    if not all(isinstance(text, str) for text in (problem.domain_pddl, *texts)):
        raise StreamError("domain_pddl and stream_pddl must be PDDL text, not paths")
    constants, procedures = problem.constant_map or {}, problem.stream_map or {}
    _check_names(constants, "constant_map")
    _check_names({} if isinstance(procedures, str) else procedures, "stream_map")
    _check_names(stream_info, "stream_info")
    parsed = parse_domain(problem.domain_pddl, lenient=True, poll=poll)
    vocabulary = Vocabulary(parsed, constants, poll)
    domain = vocabulary.plain_domain()
    if unit_costs:
        domain = replace(domain, schemas=tuple(replace(schema, costs=(1.0,)) for schema in domain.schemas))
    hints = {name.lower(): info for name, info in stream_info.items()}
    declarations = read_declarations(texts, parsed.types, vocabulary.constants, poll)
    streams = [
        _stream(declaration, procedures, hints.get(declaration.name), vocabulary)
        for declaration in declarations
        if not (unit_costs and declaration.kind == Kind.FUNCTION)
    ]
    init, values = vocabulary.read_facts(problem.init, "init")
    values.pop((TOTAL_COST,), None)
    goal = vocabulary.read_formula(problem.goal, {})
    refuse_misuse(streams, domain, goal)
    warn_of_strays(vocabulary, domain, streams, init, values, goal)

    domain, goal, streams, given = compile_exogenous(domain, goal, streams, vocabulary)
    domain, goal, members = compile_constraints(domain, goal, constraints, vocabulary.objects)
    init += [*members, *vocabulary.constant_types(), *((ANY, name) for name in vocabulary.objects.values)]
    streams = [_closed(stream, vocabulary) for stream in streams]
    domain = _declare(domain, goal, streams, vocabulary)
    return StreamProblem(
        vocabulary,
        *inline_derived(domain, goal),
        (domain, goal),
        tuple(stream for stream in streams if stream.kind != Kind.FUNCTION),
        {stream.name: stream for stream in streams if stream.kind == Kind.FUNCTION},
        init,
        values,
        given,
        declarations,
    )


def _check_names(given: Any, field: str) -> None:
    if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise StreamError(f"{field} must be a dict whose keys are names, but is {describe(given)}")


def _stream(declared: Declaration, procedures: Any, info: Info | None, vocabulary: Vocabulary) -> Stream:
    place = f"{declared.kind} {quote(declared.name)}"

    def atoms(own: Sequence[Atom], typed: Sequence[Variable]) -> tuple[Atom, ...]:
        if any(len(variable.types) > 1 for variable in typed):
            raise StreamError(f"{place}: a variable of a stream has one type, not 'either'")
        named = [Atom(vocabulary.predicate(a.predicate, len(a.args), place), a.args) for a in own]
        types = [Atom(type_predicate(v.types[0]), (v.name,)) for v in typed if v.types != (ROOT_TYPE,)]
        return tuple(dict.fromkeys(bind(atom, vocabulary.constants) for atom in named + types))

    default = {Kind.FUNCTION: FunctionInfo, Kind.PREDICATE: PredicateInfo}.get(declared.kind, StreamInfo)
    if not isinstance(info, Info | None):
        raise StreamError(f"stream_info for {place} is {describe(info)}, not a {default.__name__}")
    for hint in ("p_success", "overhead"):
        check_amount(getattr(info, hint, None) or 0, f"stream_info for {place}: {hint}")
    if info and not callable(info.defer_fn):
        raise StreamError(f"stream_info for {place}: defer_fn is {describe(info.defer_fn)}, not a function")
    return Stream(
        declared.kind,
        declared.name,
        tuple(variable.name for variable in declared.inputs),
        atoms(declared.domain, declared.inputs),
        tuple(variable.name for variable in declared.outputs),
        atoms(declared.certified, declared.outputs),
        declared.fluents,
        _procedure(declared, procedures, place),
        info or default(),
    )


def _procedure(declared: Declaration, procedures: Any, place: str) -> Function:
    if declared.kind == Kind.RULE:
        return from_test(universe_test)
    procedure = procedures
    if not isinstance(procedures, str):
        named = {name.lower(): own for name, own in procedures.items()}
        if declared.name not in named:
            nearest = unknown("key", declared.name, named).partition(";")[2]
            raise StreamError(f"stream_map has no procedure for the {place}{nearest and ';'}{nearest}")
        procedure = named[declared.name]
    if isinstance(procedure, str) and procedure in (DEBUG, SHARED_DEBUG):
        procedure = _stand_in(declared, procedure == SHARED_DEBUG)
    if not callable(procedure):
        raise StreamError(f"the procedure of the {place} is {describe(procedure)}, which cannot be called")
    if declared.kind != Kind.STREAM and is_tame(procedure):
        raise StreamError(f"the {place} takes a plain function, with no wrapper such as from_test")
    return from_test(procedure) if declared.kind == Kind.PREDICATE else procedure


def _stand_in(declared: Declaration, shared: bool) -> Function:
    if declared.kind != Kind.STREAM:
        return fn_from_constant(0.0) if declared.kind == Kind.FUNCTION else empty_test
    inputs = tuple(variable.name for variable in declared.inputs)

    def outputs(*values: Any, **_: Any) -> list[Placeholder]:
        return [Placeholder(declared.name, inputs, values, output.name) for output in declared.outputs]

    return from_constant(outputs()) if shared else from_fn(outputs)


def _closed(stream: Stream, vocabulary: Vocabulary) -> Stream:
    """Add what the certified atoms imply, and let inputs that no atom binds range over all objects."""
    used = {term for atom in stream.domain for term in atom.args}
    domain = (*stream.domain, *(Atom(ANY, (name,)) for name in stream.inputs if name not in used))
    facts = [(atom.predicate, *atom.args) for atom in stream.certified]
    implied = vocabulary.implied([*facts, *((ANY, name) for name in stream.outputs)])
    known = set(vocabulary.implied((atom.predicate, *atom.args) for atom in domain))
    known |= {(ANY, name) for name in (*stream.inputs, *vocabulary.constants.values())}
    certified = tuple(Atom(fact[0], fact[1:]) for fact in implied if fact in facts or fact not in known)
    return replace(stream, domain=domain, certified=certified)


def _declare(domain: Domain, goal: Formula, streams: Sequence[Stream], vocabulary: Vocabulary) -> Domain:
    """Declare every predicate in use, the solver's own included."""
    atoms = [atom for formula in (goal, *conditions_of(domain)) for atom, _ in literals(formula)]
    atoms += [atom for schema in domain.schemas for effect in schema.effects for atom in effect.adds]
    atoms += [atom for stream in streams for atom in stream.domain + stream.certified]
    arities = vocabulary.arities | {atom.predicate: len(atom.args) for atom in atoms}
    arities |= {axiom.predicate: len(axiom.parameters) for stratum in domain.strata for axiom in stratum}
    arities.pop(EQUALS, None)
    signatures = {arity: variables(numbered("x", arity)) for arity in set(arities.values())}
    return replace(domain, predicates={name: signatures[arity] for name, arity in arities.items()})
