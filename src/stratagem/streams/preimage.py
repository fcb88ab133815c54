"""Replays a plan and finds what it relies on: facts, and tests that have yet to pass or to fail.

The plan checker's queries list the instances of a quantifier that could matter. Each is then judged here,
where a test may be neither true nor false. Of several reasons, the one that needs the fewest calls is kept.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stratagem.pddl.facts import Table
from stratagem.pddl.formulas import literals
from stratagem.pddl.model import EQUALS, TRUE, Action, And, Atom, Exists, Forall, Formula, Not, Or, Variable
from stratagem.pddl.queries import Query, Relation
from stratagem.pddl.sexpr import Pacer
from stratagem.streams.declarations import Kind
from stratagem.streams.encoding import Encoding
from stratagem.streams.formulas import axioms_of, fluents_of, ground, literal, rewrite
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.language import OPT_PREFIX
from stratagem.streams.layer import Layer
from stratagem.streams.stream import ANY, Call, Fact, Fluents, Names, Stream

_DEEPEST = 16

Binding = Mapping[str, str]


class Need(NamedTuple):
    fact: Fact | None
    """None for a test that has to fail."""
    call: Call | None
    """None for a fact that was given."""
    is_met: bool = True


Needs = list[Need]


class Stage(NamedTuple):
    """What one action needs, or lastly the goal."""

    needs: Needs
    fluents: Mapping[Stream, Fluents]
    """What each stream with `:fluents` would receive here."""


@dataclass
class _Round:
    """One visit to the derived atoms of a stratum. An atom that is met again counts as underivable."""

    met: set[Fact]
    postponed: list[Fact]
    """Atoms to start from, so that a long chain of derivations does not overflow the stack."""
    needs: Needs = field(default_factory=list)
    """What keeps the atoms underivable."""
    depth: int = 0
    has_derived: bool = False


class Tracer:
    """Its facts are those of `layer`, or the real ones while that is None."""

    def __init__(self, knowledge: Knowledge, encoding: Encoding) -> None:
        self._knowledge, self._encoding = knowledge, encoding
        domain = knowledge.problem.domain
        self.layer: Layer | None = None
        self.schemas = {schema.name: schema for schema in domain.schemas}
        self._axioms = defaultdict(list)
        for axiom in axioms_of(domain):
            self._axioms[axiom.predicate].append(axiom)
        self._certifiers = defaultdict(list)
        for stream in knowledge.problem.streams:
            for atom in () if stream.outputs or stream.fluents else stream.certified:
                self._certifiers[atom.predicate].append((stream, atom))
        self._strata = {a.predicate: at for at, stratum in enumerate(domain.strata) for a in stratum}
        self.fluents = fluents_of(domain)
        self._state = {name: Table(expense=0) for name in sorted(self.fluents)}
        self._untouched: set[Fact] = set()
        self._arguments: dict[Stream, Fluents] = {}
        self._queries: dict[int, Callable[[Binding], list[Binding]]] = {}
        self._settled: dict[tuple[Fact, bool], Needs | None] = {}
        self._rounds: dict[int, _Round] = {}
        self.tick = Pacer(knowledge.budget.check).tick

    def trace(self, plan: Sequence[Action], goal: Formula, layer: Layer | None) -> list[Stage] | None:
        """None if the plan fails even if all goes well."""
        self.layer = layer
        for name, table in self._state.items():
            table.clear()
            for fact in self.matching(name, (), ()):
                table.add(fact)
        self._untouched = {fact for table in self._state.values() for fact in table.atoms}
        stages = []
        for action in (*plan, None):
            self._enter_state()
            needs = self._apply(action) if action else self._support(goal, {})
            if needs is None:
                return None
            stages.append(Stage(needs, self._arguments))
        return stages

    def cost_terms(self, action: Action) -> list[float | Fact]:
        schema = self.schemas[action[0]]
        binding = _bind(schema.parameters, action[1:])
        return [ground(cost, binding) if isinstance(cost, Atom) else cost for cost in schema.costs]

    def need(self, fact: Fact) -> Need | None:
        """Why a static or initial fact holds, without regard to the state."""
        origins = self._knowledge.origins
        if fact in origins:
            return Need(fact, origins[fact])
        call = self.layer and self.layer.source(fact)
        return Need(fact, call, False) if call else None

    def contains(self, fact: Fact) -> bool:
        return self.layer.contains(fact) if self.layer else fact in self._knowledge.origins

    def matching(self, predicate: str, positions: tuple[int, ...], names: Names) -> Iterable[Fact]:
        if self.layer:
            return self.layer.matching(predicate, positions, names)
        return self._knowledge.tables[predicate].matching(positions, names)

    def relation(self, predicate: str) -> Relation:
        return self._state.get(predicate) or _Static(self, predicate)

    def objects_of(self, types: tuple[str, ...]) -> Collection[str]:
        return _Everything(self)

    def _enter_state(self) -> None:
        self._settled.clear()
        self._arguments = {
            stream: frozenset(
                fact for name in stream.fluents for fact in self.relation(name).matching((), ())
            )
            for stream in self._knowledge.problem.streams
            if stream.fluents
        }

    def _apply(self, action: Action) -> Needs | None:
        schema = self.schemas[action[0]]
        binding = _bind(schema.parameters, action[1:])
        needs = self._support(schema.precondition, binding)
        for term in self.cost_terms(action):
            if needs is not None and isinstance(term, tuple) and term not in self._knowledge.problem.values:
                function = self._knowledge.problem.functions.get(term[0])
                more = self._domain_needs(function, term[1:]) if function else None
                needs = needs + (more or []) if more is not None or term in self._knowledge.values else None
        if needs is None:
            return None
        added, deleted = [], []
        for effect in schema.effects:
            inner = self._candidates(effect, effect.variables, effect.condition, True, binding)
            for case in inner:
                if (reason := self._support(effect.condition, case)) is not None:
                    added += [ground(atom, case) for atom in effect.adds]
                    deleted += [ground(atom, case) for atom in effect.deletes]
                    needs = needs + reason
                else:
                    needs = needs + (self._support(effect.condition, case, False) or [])
        for fact in deleted:
            self._state[fact[0]].discard(fact)
        for fact in added:
            self._state[fact[0]].add(fact)
        self._untouched.difference_update(added)
        return needs

    def _support(self, formula: Formula, binding: Binding, positive: bool = True) -> Needs | None:
        """What it takes for the formula to have this truth value, or None if it cannot."""
        if isinstance(formula, Atom):
            return self._literal(ground(formula, binding), positive)
        if isinstance(formula, Not):
            return self._support(formula.part, binding, not positive)
        if isinstance(formula, And | Or):
            reasons = (self._support(part, binding, positive) for part in formula.parts)
        else:
            cases = self._candidates(
                formula, formula.variables, formula.part, type(formula) is Exists, binding
            )
            reasons = (self._support(formula.part, case, positive) for case in cases)
        return _all(reasons) if isinstance(formula, And | Forall) == positive else _best(reasons)

    def _literal(self, fact: Fact, positive: bool) -> Needs | None:
        name = fact[0]
        if name in self._state:
            if (fact in self._state[name].atoms) != positive:
                return None
            return [need] if positive and fact in self._untouched and (need := self.need(fact)) else []
        if name == EQUALS:
            return [] if (fact[1] == fact[2]) == positive else None
        if name in self._axioms:
            return self._derived(fact, positive)
        if name in self._encoding.state_bound:
            return self._in_this_state(fact, positive)
        if need := self.need(fact):
            return [need] if positive else None
        return _best([need] for need in self._open_tests(fact)) if positive else self._refutation(fact, set())

    def _open_tests(self, fact: Fact) -> Iterator[Need]:
        """The tests that could certify a fact that is not known. Those known to fail cannot pass."""
        for test, atom in self._encoding.tests.get(fact[0], ()):
            inputs = test.inputs_of(atom, fact)
            if inputs is not None and all(map(self.need, test.domain_facts(inputs))):
                is_run = (test, inputs) in self._knowledge.verdicts
                if not is_run and (test in self._encoding.lazy or not self.layer):
                    yield Need(fact, Call(test, inputs), False)

    def _refutation(self, fact: Fact, seen: set[Fact]) -> Needs:
        """The tests that must fail for an unknown fact to stay false: its own, or those of their domains."""
        needs: Needs = []
        seen.add(fact)
        for stream, atom in self._certifiers.get(fact[0], ()):
            if (inputs := stream.inputs_of(atom, fact)) is not None:
                missing = [other for other in stream.domain_facts(inputs) if not self.need(other)]
                if not missing:
                    is_run = (stream, inputs) in self._knowledge.verdicts
                    needs.append(Need(None, Call(stream, inputs, passes=False), is_run))
                elif seen.isdisjoint(missing):
                    needs += self._refutation(missing[0], seen)
        return needs

    def _in_this_state(self, fact: Fact, positive: bool) -> Needs | None:
        stream, atom = self._encoding.state_bound[fact[0]]
        need, inputs, fluents = self.need(fact), stream.inputs_of(atom, fact), self._arguments[stream]
        if need and not (need.call and need.call.stream.fluents):
            return [need] if positive else None
        if inputs is None or self._domain_needs(stream, inputs) is None:
            return None if positive else []
        instance = self._knowledge.instances.get((stream, inputs, fluents))
        for outputs in instance.results if instance else ():
            if ground(atom, stream.binding(inputs, outputs)) == fact:
                return [Need(fact, Call(stream, inputs, fluents, outputs))] if positive else None
        if not stream.outputs:
            is_settled = bool(instance and (instance.exhausted or not self.layer))
            if positive and is_settled:
                return None
            return [Need(fact if positive else None, Call(stream, inputs, fluents, (), positive), is_settled)]
        if not positive:
            return []
        call = self.layer and self.layer.source(fact)
        if self.layer and need and not call and not stream.has_outputs_in(atom):
            # The fact is known from another state, and any outputs in this one will do.
            outputs = tuple(" ".join([OPT_PREFIX, stream.name, *inputs, name]) for name in stream.outputs)
            call = Call(stream, inputs, outputs=outputs)
        return [Need(fact, call._replace(fluents=fluents), False)] if call else None

    def _domain_needs(self, stream: Stream, inputs: Names) -> Needs | None:
        needs = [self.need(fact) for fact in stream.domain_facts(inputs)]
        return [need for need in needs if need] if all(needs) else None

    def _derived(self, fact: Fact, positive: bool) -> Needs | None:
        """The first atom of a stratum starts rounds, which repeat until no more of its atoms are derived."""
        stratum = self._strata[fact[0]]
        if (fact, positive) in self._settled:
            return self._settled[fact, positive]
        if current := self._rounds.get(stratum):
            if fact not in current.met:
                current.met.add(fact)
                if current.depth < _DEEPEST:
                    return self._derive(fact, positive, current)
                current.postponed.append(fact)
            return None if positive else []
        try:
            while (fact, positive) not in self._settled:
                current = self._rounds[stratum] = _Round({fact}, [fact])
                for atom in current.postponed:
                    self._derive(atom, positive, current)
                if not current.has_derived:
                    self._settled[fact, positive] = None if positive else current.needs
        finally:
            del self._rounds[stratum]
        return self._settled[fact, positive]

    def _derive(self, fact: Fact, positive: bool, current: _Round) -> Needs | None:
        current.depth += 1
        axioms = self._axioms[fact[0]]
        reasons = (self._support(a.body, _bind(a.parameters, fact[1:]), positive) for a in axioms)
        needs = _best(reasons) if positive else _all(reasons)
        current.depth -= 1
        if (needs is not None) == positive:
            self._settled[fact, positive], current.has_derived = needs, True
            return needs
        current.needs += needs or []
        return None if positive else []

    def _candidates(
        self, owner: object, variables: Sequence[Variable], body: Formula, sign: bool, binding: Binding
    ) -> list[Binding]:
        """The extensions of `binding` under which `body` may have this sign."""
        if not variables:
            return [binding]
        if id(owner) not in self._queries:
            self._queries[id(owner)] = self._compile(variables, rewrite(body, self._relax, sign), binding)
        return self._queries[id(owner)](binding)

    def _relax(self, atom: Atom, positive: bool) -> Formula:
        name = atom.predicate
        if name == EQUALS or (name in self._state and positive):
            return literal(atom, positive)
        is_doubtful = name in self._axioms or name in self._encoding.state_bound
        for test, _ in self._encoding.tests.get(name, ()):
            is_doubtful |= test in self._encoding.lazy or test.kind == Kind.PREDICATE
        return atom if positive and not is_doubtful else TRUE

    def _compile(
        self, variables: Sequence[Variable], body: Formula, scope: Binding
    ) -> Callable[[Binding], list[Binding]]:
        query, names = Query(self), [variable.name for variable in variables]
        used = {term for atom, _ in literals(body) for term in atom.args}
        outer = query.declare(Variable(name) for name in scope if name in used)
        slots = query.declare(variables, outer)
        search, values = query.search(body, slots, [slots[name] for name in names]), query.values

        def extensions(binding: Binding) -> list[Binding]:
            for name, slot in outer.items():
                values[slot] = binding[name]
            return [{**binding, **{name: values[slots[name]] for name in names}} for _ in search()]

        return extensions


class _Static(NamedTuple):
    tracer: Tracer
    predicate: str
    expense: int = 1

    @property
    def contains(self) -> Callable[[Fact], bool]:
        return self.tracer.contains

    def matching(self, positions: tuple[int, ...], values: Names) -> Iterable[Fact]:
        return self.tracer.matching(self.predicate, positions, values)


class _Everything:
    """All objects."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def __contains__(self, name: object) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        return (fact[1] for fact in self._tracer.matching(ANY, (), ()))

    def __len__(self) -> int:
        return 1


def _bind(parameters: Sequence[Variable], names: Names) -> Binding:
    return {parameter.name: name for parameter, name in zip(parameters, names, strict=True)}


def _all(reasons: Iterable[Needs | None]) -> Needs | None:
    needs: Needs = []
    for reason in reasons:
        if reason is None:
            return None
        needs += reason
    return needs


def _best(reasons: Iterable[Needs | None]) -> Needs | None:
    best, fewest = None, 0
    for reason in reasons:
        if reason is not None:
            unmet = sum(not need.is_met for need in reason)
            if not unmet:
                return reason
            if best is None or unmet < fewest:
                best, fewest = reason, unmet
    return best
