"""Finds the goals that cannot be reached even if every stream succeeds, and the facts that they lack.

It works backwards over *patterns*, which are facts with None for any object. It ignores deletes and, mostly,
how patterns share objects. So whatever it calls impossible is impossible, unless a wild fact supplies it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from stratagem.pddl.formulas import conjoin, conjuncts
from stratagem.pddl.model import EQUALS, And, Atom, Exists, Formula, Not, Or
from stratagem.streams.formulas import axioms_of, fluents_of, rewrite
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.stream import NO_FLUENTS, Fact, Stream

Pattern = tuple[str | None, ...]
"""A predicate and its objects. It starts with `not ` if the fact has to be false, and with `other ` if no
fact that is known will do."""
Binding = Mapping[str, str | None]


class _Achiever(NamedTuple):
    name: str
    atom: Atom
    condition: Formula
    stream: Stream | None = None


class Link(NamedTuple):
    """Something that could supply a pattern, but for another that it needs."""

    achiever: str
    needs: Pattern | None
    """None for a stream that has no more to give."""


def _pattern(atom: Atom, binding: Binding) -> Pattern:
    return (atom.predicate, *(binding.get(term) if term[0] == "?" else term for term in atom.args))


class Reachability:
    def __init__(self, knowledge: Knowledge, outputs_are_new: bool) -> None:
        """Unless `outputs_are_new`, a sampler might return any object that is known already."""
        self._knowledge, self._outputs_are_new = knowledge, outputs_are_new
        problem = knowledge.problem
        domain, goal = problem.stated
        self.goals = conjuncts(rewrite(goal))
        self._fluents, self._derived = fluents_of(domain), domain.derived
        self._achievers: dict[str, list[_Achiever]] = defaultdict(list)
        self._possible: set[Pattern] = set()
        self._links: dict[Pattern, list[Link]] = {}
        for stream in problem.streams:
            for atom in stream.certified:
                self._add(_Achiever(f"{stream.kind} {stream.name}", atom, And(stream.domain), stream))
        for schema in domain.schemas:
            terms = [cost for cost in schema.costs if isinstance(cost, Atom)]
            valued = [
                Atom(f"defined {t.predicate}", t.args) for t in terms if t.predicate not in problem.functions
            ]
            for effect in schema.effects:
                condition = rewrite(conjoin([schema.precondition, effect.condition, *valued]))
                for atom in effect.adds:
                    self._add(_Achiever(f"action {schema.name}", atom, condition))
        for axiom in axioms_of(domain):
            head = Atom(axiom.predicate, tuple(variable.name for variable in axiom.parameters))
            self._add(_Achiever("its definition", head, rewrite(axiom.body)))

    def _add(self, achiever: _Achiever) -> None:
        for name in (achiever.atom.predicate, f"other {achiever.atom.predicate}"):
            self._achievers[name].append(achiever)

    def lacks(self, formula: Formula) -> list[Pattern]:
        """The impossible patterns that keep a formula from holding."""
        while True:
            known, self._links = len(self._possible), {}
            lacking = self._lacks(formula, {})
            if not lacking or len(self._possible) == known:
                return lacking

    def trail(self, lacking: list[Pattern]) -> tuple[Pattern, list[Link]]:
        """One of the patterns just found lacking, and the shortest way to one that nothing supplies."""
        trails: list[tuple[Pattern, list[Link]]] = [(pattern, []) for pattern in lacking]
        seen = set(lacking)
        for start, trail in trails:
            links = self._links.get(trail[-1].needs or () if trail else start, [])
            if not links:
                return start, trail
            for link in links:
                if link.needs is None or link.needs not in seen:
                    seen.add(link.needs or ())
                    trails.append((start, [*trail, link]))
        return trails[-1]

    def _lacks(self, formula: Formula, binding: Binding) -> list[Pattern]:
        if isinstance(formula, And):
            return [pattern for part in formula.parts for pattern in self._lacks(part, binding)]
        if isinstance(formula, Or):
            lacking = []
            for part in formula.parts:
                if not (own := self._lacks(part, binding)):
                    return []
                lacking += own
            return lacking or [("or",)]
        if isinstance(formula, Exists):
            return self._lacks(formula.part, binding) or self._lacks_together(formula.part, binding)
        atom = formula.part if isinstance(formula, Not) else formula
        if not isinstance(atom, Atom):
            return []
        pattern = _pattern(atom, binding)
        objects = pattern[1:]
        if atom.predicate == EQUALS:
            holds = None in objects or (objects[0] == objects[1]) == (atom is formula)
        elif atom is formula:
            holds = self._is_possible(pattern)
        else:
            holds = atom.predicate in self._fluents or self._knowledge.origins.get(pattern, 0) is not None  # type: ignore[arg-type]
        return [] if holds else [pattern if atom is formula else (f"not {atom.predicate}", *objects)]

    def _lacks_together(self, formula: Formula, binding: Binding) -> list[Pattern]:
        """Where nothing can add to a fluent, as for a block that cannot move, try its given facts."""
        atoms = [part for part in conjuncts(formula) if isinstance(part, Atom)]
        atoms = [atom for atom in atoms if atom.predicate not in self._derived]
        for atom in (atom for atom in atoms if atom.predicate in self._fluents):
            pattern = _pattern(atom, binding)
            other = (f"other {atom.predicate}", *pattern[1:])
            if None in pattern and not self._is_possible(other):
                cases = (
                    {**binding, **dict(zip(atom.args, fact[1:], strict=True))}
                    for fact in self._known(pattern)
                )
                if all(self._lacks(And(tuple(atoms)), case) for case in cases):
                    return [other]
        return []

    def _is_possible(self, pattern: Pattern) -> bool:
        """A pattern that is met again counts as impossible, so `lacks` repeats until nothing changes."""
        if pattern in self._possible or pattern in self._links:
            return pattern in self._possible
        links = self._links[pattern] = []
        is_certified = any(achiever.stream for achiever in self._achievers[str(pattern[0])])
        # The tables of streams can be large, so they are searched last.
        is_possible = not is_certified and self._is_known(pattern)
        for own in () if is_possible else self._attempts(pattern):
            if is_possible := not own:
                break
            links += own
        if is_possible or (is_certified and self._is_known(pattern)):
            self._possible.add(pattern)
        return pattern in self._possible

    def _is_known(self, pattern: Pattern) -> bool:
        return any(self._known(pattern))

    def _known(self, pattern: Pattern) -> Iterable[Fact]:
        known = {at: name for at, name in enumerate(pattern) if at and name is not None}
        table = self._knowledge.tables[str(pattern[0])]
        if len(known) == len(pattern) - 1:
            fact = tuple(map(str, pattern))
            return [fact] if fact in table.atoms else []
        return table.matching(tuple(known), tuple(known.values()))

    def _attempts(self, pattern: Pattern) -> Iterator[list[Link]]:
        """For each achiever that fits the pattern, what it lacks."""
        for name, atom, condition, stream in self._achievers[str(pattern[0])]:
            pairs = [(term, obj) for term, obj in zip(atom.args, pattern[1:], strict=True) if obj is not None]
            binding = dict(pairs)
            if any(obj != (binding[term] if term[0] == "?" else term) for term, obj in pairs):
                continue
            if stream and self._outputs_are_new and not binding.keys().isdisjoint(stream.outputs):
                continue
            if stream and self._is_spent(stream, binding):
                yield [Link(name, None)]
            else:
                yield [Link(name, lacking) for lacking in self._lacks(condition, binding)]

    def _is_spent(self, stream: Stream, binding: Mapping[str, str]) -> bool:
        if stream.fluents or not binding.keys() >= set(stream.inputs):
            return False
        knowledge, inputs = self._knowledge, tuple(binding[name] for name in stream.inputs)
        if not stream.outputs:
            is_open = any(i.stream is stream and not i.exhausted for i in knowledge.unfinished)
            return (stream, inputs) in knowledge.verdicts and not is_open
        instance = knowledge.instances.get((stream, inputs, NO_FLUENTS))
        return instance is not None and instance.exhausted
