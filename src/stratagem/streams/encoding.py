"""The finite task that searches solve. It is compiled once, and each search gives it other facts.

Three kinds of stream are assumed by the formulas themselves, with no fact for each instance:

- A *lazy* test passes wherever its domain holds and it is not refuted. These are the tests that a condition
  asks of everything in a state, whose instances are too many to list.
- A stream with `:fluents` has its certified atoms *tied* to the states in which it returned them, and is
  *barred* in states where it failed. A state is named by a key, with an atom for each of its fluents.
- A cost function has a value wherever its domain holds. The search fills in the values.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from stratagem.pddl.formulas import literals, walk
from stratagem.pddl.model import (
    ROOT_TYPE,
    And,
    Atom,
    Domain,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Problem,
    Schema,
    Variable,
)
from stratagem.streams.declarations import Kind
from stratagem.streams.formulas import (
    axioms_of,
    bind,
    combine,
    conditions_of,
    literal,
    numbered,
    rewrite,
    variables,
)
from stratagem.streams.hints import StreamInfo
from stratagem.streams.problem import StreamProblem
from stratagem.streams.stream import ANY, Stream
from stratagem.task.task import Kind as PredicateKind
from stratagem.task.task import Predicate, compile_task

KEY = "state key"
"""The type of keys, which are no objects of the user's."""
TIE_BREAKER = 1e-9
"""Added to the cost of each action, so that of two equally cheap plans the shorter wins."""
ATOMS_PER_ARGUMENT = 30
"""The join's guess at the size of a certified predicate."""


class Encoding:
    def __init__(self, problem: StreamProblem, poll: Callable[[], None]) -> None:
        self.problem, domain = problem, problem.domain
        self.signs = _signs(domain, problem.goal)
        """For each predicate in a condition, whether plans can need it true, false, or both."""
        self.tests: dict[str, list[tuple[Stream, Atom]]] = defaultdict(list)
        """The tests that can certify each predicate, and whose inputs the atom tells."""
        for stream in problem.streams:
            if not stream.outputs and not stream.fluents and stream.kind != Kind.RULE:
                for atom in stream.certified:
                    if set(atom.args) >= set(stream.inputs):
                        self.tests[atom.predicate].append((stream, atom))
        self.tests = dict(self.tests)
        self.lazy = self._lazy_tests()
        self.state_bound = {
            a.predicate: (stream, a) for stream in problem.streams for a in stream.state_bound
        }
        self.has_costs = any(cost != 0 for schema in domain.schemas for cost in schema.costs)
        self._given = Counter(fact[0] for fact in problem.init)
        self._certified = {atom.predicate for stream in problem.streams for atom in stream.certified}
        finite = self._finite_problem()
        self.domain, self.goal = finite.domain, finite.goal
        self.task = compile_task(finite, poll, self.guess_size)
        listed = list(enumerate(self.task.predicates))
        types = {p.name: at for at, p in listed if p.kind == PredicateKind.TYPE}
        self.predicate_ids = {p.name: at for at, p in listed if p.kind != PredicateKind.TYPE}
        self.predicate_ids |= {ANY: types[ROOT_TYPE], KEY: types[KEY]}

    def _lazy_tests(self) -> set[Stream]:
        problem, domain = self.problem, self.problem.domain
        streams = (*problem.streams, *problem.functions.values())
        unfit = {atom.predicate for stream in streams for atom in stream.domain}
        conditions = [effect.condition for schema in domain.schemas for effect in schema.effects]
        conditions += [axiom.body for axiom in axioms_of(domain) if len(self.signs[axiom.predicate]) > 1]
        unfit |= {atom.predicate for condition in conditions for atom, _ in literals(condition)}
        wanted = {name for name, signs in self.signs.items() if False in signs}
        negated = [axiom.body for axiom in axioms_of(domain) if False in self.signs[axiom.predicate]]
        parts = (part for formula in (problem.goal, *conditions_of(domain)) for part, _, _ in walk(formula))
        for formula in (*negated, *(part for part in parts if isinstance(part, Forall))):
            wanted |= {atom.predicate for atom, _ in literals(formula)}
        return {
            stream
            for tests in self.tests.values()
            for stream, _ in tests
            if all(
                sorted(a.args) == sorted(stream.inputs) and a.predicate not in unfit for a in stream.certified
            )
            and (
                any(atom.predicate in wanted for atom in stream.certified)
                or (isinstance(stream.info, StreamInfo) and stream.info.negate)
            )
        }

    def guess_size(self, predicate: Predicate) -> float:
        """How many atoms a typical search has of the predicate."""
        if predicate.kind == PredicateKind.TYPE:
            return (1 + len(self.problem.vocabulary.objects.values)) * (100 if self._certified else 1)
        more = ATOMS_PER_ARGUMENT * predicate.arity if predicate.name in self._certified else 0
        return self._given[predicate.name] + more

    def _finite_problem(self) -> Problem:
        domain, goal = self.problem.domain, self._assume(self.problem.goal)
        strata = tuple(
            tuple(
                replace(a, body=self._assume(a.body, False not in self.signs[a.predicate])) for a in stratum
            )
            for stratum in domain.strata
        )
        schemas = tuple(map(self._schema, domain.schemas))
        domain = replace(domain, types={ROOT_TYPE: (), KEY: ()}, schemas=schemas, strata=strata, functions={})
        own = [atom for formula in (goal, *conditions_of(domain)) for atom, _ in literals(formula)]
        own += [stream.refuted for stream in self.problem.streams if not stream.outputs]
        missing = {a.predicate: len(a.args) for a in own if a.predicate not in domain.predicates}
        added = {name: variables(numbered("x", arity)) for name, arity in missing.items() if name != "="}
        domain = replace(domain, predicates={**domain.predicates, **added})
        objects = dict.fromkeys(self.problem.vocabulary.objects.values, (ROOT_TYPE,))
        return Problem(domain.name, domain, objects, (), goal, has_metric=self.has_costs)

    def _schema(self, schema: Schema) -> Schema:
        terms = [cost for cost in schema.costs if isinstance(cost, Atom)]
        precondition = combine(And, [self._assume(schema.precondition), *map(self._has_value, terms)])
        effects = tuple(replace(e, condition=self._assume(e.condition)) for e in schema.effects)
        costs = (*(cost for cost in schema.costs if not isinstance(cost, Atom)), TIE_BREAKER)
        return replace(schema, precondition=precondition, effects=effects, costs=costs)

    def _has_value(self, term: Atom) -> Formula:
        defined = Atom(f"defined {term.predicate}", term.args)
        if (function := self.problem.functions.get(term.predicate)) is None:
            return defined
        hoped = _unrefuted(function, dict(function.binding(term.args)))
        return Or((defined, hoped)) if any(t[0] == term.predicate for t in self.problem.values) else hoped

    def _assume(self, formula: Formula, is_wanted: bool = True) -> Formula:
        """Rewrite a condition that plans want true, or else false."""

        def assumed(atom: Atom, positive: bool) -> Formula:
            if atom.predicate in self.state_bound:
                return rewrite(self._in_this_state(atom), positive=positive)
            if positive != is_wanted or atom.predicate not in self.tests:
                return literal(atom, positive)
            hopes = [
                _unrefuted(test, dict(zip(certified.args, atom.args, strict=True)))
                for test, certified in self.tests[atom.predicate]
                if test in self.lazy
            ]
            return rewrite(Or((atom, *hopes)), positive=positive)

        return rewrite(formula, assumed) if self.lazy or self.state_bound else formula

    def _in_this_state(self, atom: Atom) -> Formula:
        stream, certified = self.state_bound[atom.predicate]
        inputs = tuple(atom.args[certified.args.index(name)] for name in stream.inputs)
        key = Variable("?state key", (KEY,))
        same = tuple(self._same_fluents(stream, key.name))
        barred = Exists((key,), And((Atom(f"barred {stream.name}", (key.name, *inputs)), *same)))
        returned = Exists((key,), And((Atom(f"returned {atom.predicate}", (key.name, *atom.args)), *same)))
        hoped = And((Not(Atom(f"tied {atom.predicate}", atom.args)), Not(barred)))
        return And((atom, Or((Atom(f"untied {atom.predicate}", atom.args), hoped, returned))))

    def _same_fluents(self, stream: Stream, key: str) -> Iterator[Formula]:
        for name in stream.fluents:
            terms = numbered("fluent", len(self.problem.domain.predicates[name]))
            now, then = Atom(name, terms), Atom(f"had {name}", (key, *terms))
            yield Forall(variables(terms), Or((Not(now), then)))
            yield Forall(variables(terms), Or((Not(then), now)))


def _unrefuted(stream: Stream, binding: dict[str, str]) -> Formula:
    domain = (bind(atom, binding) for atom in stream.domain if atom.predicate != ANY)
    return And((*domain, Not(bind(stream.refuted, binding))))


def _signs(domain: Domain, goal: Formula) -> dict[str, set[bool]]:
    signs: dict[str, set[bool]] = defaultdict(set)
    pending = [(goal, True), *((schema.precondition, True) for schema in domain.schemas)]
    pending += [(e.condition, sign) for s in domain.schemas for e in s.effects for sign in (True, False)]
    axioms = axioms_of(domain)
    for formula, wanted in pending:
        for atom, positive in literals(formula):
            if (sign := positive == wanted) not in signs[atom.predicate]:
                signs[atom.predicate].add(sign)
                pending += [(axiom.body, sign) for axiom in axioms if axiom.predicate == atom.predicate]
    return signs
