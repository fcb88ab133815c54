"""Says which goal is unreachable, and follows it back to a fact that is missing.

A *pattern* is a literal whose terms are constants or `_ANY`. It is *missing* if it cannot hold for any
objects, even if deletes are ignored.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from stratagem.budget import Budget
from stratagem.errors import LimitError
from stratagem.grounding.instances import Instances
from stratagem.structs import Bools
from stratagem.task.conditions import (
    EQUAL,
    Condition,
    Conjunction,
    Literal,
    free_variables,
    literals,
    negate,
)
from stratagem.task.task import Atoms, Kind, Task

_ANY = 0
_MAX_STEPS = 50_000
"""Some tenths of a second. Past it, the message says what is known so far."""

_Terms = tuple[int, ...]
_Binding = dict[int, int]


def explain(task: Task, instances: Instances, reached: Bools, budget: Budget) -> str:
    """`reached` tells which literals can hold. It must lack one of the goal's."""
    wanted = instances.blueprint.goal_literals
    atoms = instances.intern(Atoms.of([(goal.predicate, *(~t for t in goal.terms)) for goal in wanted]))
    index = int(reached[2 * atoms + [not goal.positive for goal in wanted]].argmin())
    goal, cause = task.program.goal.parts[index], None
    with suppress(LimitError):
        tracer = _Tracer(task, instances, reached, budget)
        missing = tracer.essential(tracer.lacks(goal, {}) or [])
        if len(missing) == 1 and _kind(task, missing[0]) != Kind.TYPE:
            goal = missing[0]
        cause = tracer.trace(missing)
    message = f"the goal {_describe(task, goal)} cannot be reached"
    if cause is None or cause.predicate == EQUAL:
        return message
    return f"{message}: {'no action makes it true' if cause == goal else _blame(task, cause)}"


class _Tracer:
    def __init__(self, task: Task, instances: Instances, reached: Bools, budget: Budget) -> None:
        self.task, self.budget, self.steps = task, budget, 0
        self.negations = instances.blueprint.negations
        table, count = instances.facts.atoms, len(reached) // 2
        self.words, self.starts = table.words, table.starts[:count]
        self.predicates = self.words[self.starts]
        is_fluent = instances.blueprint.is_fluent[self.predicates]
        is_tested = is_fluent.copy()
        is_tested[instances.is_mentioned.nonzero()[0]] = True
        is_known = instances.facts.holds[:count]
        self.may_hold = np.where(is_tested, reached[::2], is_known)
        self.must_hold = np.where(is_fluent, ~reached[1::2], is_known)
        self.cannot_hold = is_tested & ~reached[::2]
        self.indexes: dict[tuple[int, int, _Terms], dict[_Terms, list[_Terms]]] = {}

    def trace(self, missing: Sequence[Literal]) -> Literal | None:
        """The nearest pattern behind these that nothing could make hold, or else the last of a cycle."""
        queue, seen = list(missing), set(missing)
        for wanted in queue:
            needs = [need for way in self._ways(wanted) for need in self.lacks(*way) or ()]
            if not needs:
                return wanted if next(self._ways(wanted), None) is None or wanted not in missing else None
            queue += [need for need in self.essential(needs) if need not in seen]
            seen.update(queue[len(seen) :])
        return queue[-1] if len(queue) > len(missing) else None

    def essential(self, needs: Sequence[Literal]) -> list[Literal]:
        """A wrong type or equality says only that a way does not apply, so it is the last resort."""
        facts = [need for need in needs if _kind(self.task, need) != Kind.TYPE]
        return list(dict.fromkeys(facts or needs))

    def lacks(self, condition: Condition, binding: _Binding) -> list[Literal] | None:
        """None if the condition may hold. Otherwise, missing patterns that keep it from holding."""
        self._spend(1)
        if isinstance(condition, Literal):
            pattern = _pattern(condition, binding)
            return None if self._is_possible(pattern) else [pattern]
        parts = sorted(condition.parts, key=lambda part: _kind(self.task, part))
        return self._all_lack(parts, binding) if condition.positive else self._one_lacks(parts, binding)

    def _all_lack(self, parts: Sequence[Condition], binding: _Binding) -> list[Literal] | None:
        """What keeps the parts from holding together, under each way to extend the binding."""
        waiting = []
        for part in parts:
            is_open = not free_variables(part) <= binding.keys()
            if (_can_bind(part) or not is_open) and (needs := self.lacks(part, binding)) is not None:
                return needs
            waiting += [part] * is_open
        if not waiting:
            return None
        found = []
        for extended in self._extend(waiting, binding):
            if (needs := self._all_lack(waiting, extended)) is None:
                return None
            found += needs
        return found

    def _one_lacks(self, parts: Sequence[Condition], binding: _Binding) -> list[Literal] | None:
        """What keeps every part from failing, under the first extension of the binding where none can."""
        waiting = [part for part in parts if not free_variables(part) <= binding.keys()]
        if waiting:
            guards = [part for part in waiting if _kind(self.task, part) <= Kind.STATIC]
            answers = (self._one_lacks(parts, extended) for extended in self._extend(guards, binding))
            return next((needs for needs in answers if needs is not None), None)
        found = []
        for part in parts:
            if (needs := self.lacks(negate(part), binding)) is None:
                return None
            found += needs
        # That an instance is in a quantifier's range, by a type or a static atom, is not what it lacks.
        needs = [need for need in found if need.positive or _kind(self.task, need) > Kind.STATIC]
        return needs or [need for need in found if not _is_type(self.task, need)]

    def _extend(self, parts: Sequence[Condition], binding: _Binding) -> Iterator[_Binding]:
        """Bind the variables of one atom: the first that is not a type, if there is one."""
        atoms = [part for part in parts if isinstance(part, Literal) and _can_bind(part)]
        atom = next((atom for atom in atoms if _kind(self.task, atom) != Kind.TYPE), atoms[0])
        for terms in self._matches(_pattern(atom, binding), self.may_hold):
            self._spend(len(parts))
            if (unified := _unify(atom.terms, terms)) is not None:
                yield binding | unified

    def _is_possible(self, pattern: Literal) -> bool:
        if pattern.predicate == EQUAL:
            return (pattern.terms[0] == pattern.terms[1]) == pattern.positive
        if pattern.positive:
            return bool(self._matches(pattern, self.may_hold))
        if _kind(self.task, pattern) != Kind.DERIVED:
            return not self._matches(pattern, self.must_hold)
        negation = self.negations.get(pattern.predicate)
        return negation is None or not self._matches(pattern._replace(predicate=negation), self.cannot_hold)

    def _matches(self, pattern: Literal, among: Bools) -> list[_Terms]:
        places = tuple(place for place, term in enumerate(pattern.terms) if term != _ANY)
        key = pattern.predicate, id(among), places
        if key not in self.indexes:
            starts = self.starts[among & (self.predicates == pattern.predicate)]
            index = self.indexes[key] = {}
            for count, row in enumerate(~self.words[starts[:, None] + 1 + np.arange(len(pattern.terms))]):
                if not count % 1000:
                    self._spend(100)
                terms = tuple(row.tolist())
                index.setdefault(tuple(terms[place] for place in places), []).append(terms)
        return self.indexes[key].get(tuple(pattern.terms[place] for place in places), [])

    def _ways(self, wanted: Literal) -> Iterator[tuple[Conjunction, _Binding]]:
        """The condition of each effect or axiom that could make the pattern hold."""
        program, positive = self.task.program, wanted.positive
        ways = [(heads, Conjunction(body.parts, (), positive)) for s in program.strata for heads, body in s]
        for schema in program.schemas:
            for condition, adds, deletes in schema.effects:
                parts = schema.precondition.parts + condition.parts
                ways.append((adds if positive else deletes, Conjunction(parts)))
        self._spend(len(ways))
        for heads, body in ways:
            for head in (head for head in heads if head.predicate == wanted.predicate):
                if (binding := _unify(head.terms, wanted.terms)) is not None:
                    yield body, binding

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > _MAX_STEPS:
            raise LimitError("the reason is too hard to find")
        self.budget.check()


def _kind(task: Task, condition: Condition) -> Kind:
    """Equality counts as a type, and a nested condition as derived."""
    if isinstance(condition, Conjunction):
        return Kind.DERIVED
    return Kind.TYPE if condition.predicate == EQUAL else task.predicates[condition.predicate].kind


def _can_bind(condition: Condition) -> bool:
    return isinstance(condition, Literal) and condition.positive and condition.predicate != EQUAL


def _pattern(literal: Literal, binding: _Binding) -> Literal:
    return literal._replace(terms=tuple(binding.get(term, min(term, _ANY)) for term in literal.terms))


def _unify(terms: _Terms, pattern: _Terms) -> _Binding | None:
    known = [(term, obj) for term, obj in zip(terms, pattern, strict=True) if obj != _ANY]
    binding = {term: obj for term, obj in known if term >= 0}
    return binding if all(binding.get(term, term) == obj for term, obj in known) else None


def _blame(task: Task, cause: Literal) -> str:
    kind, name = _kind(task, cause), task.predicates[cause.predicate].name
    if kind == Kind.FUNCTION:
        return f"it needs the cost {_describe(task, cause)}, which has no value"
    if kind != Kind.TYPE:
        return f"it needs {_describe(task, cause)}, which is never true"
    if cause.terms[0] == _ANY:
        return f"it needs an object of type {name}, and there is none"
    return f"it needs {task.objects[~cause.terms[0]]} to be of type {name}"


def _describe(task: Task, condition: Condition) -> str:
    if isinstance(condition, Conjunction):
        named = [a._replace(positive=True) for a in literals(condition) if not _is_type(task, a)]
        return "formula over " + (", ".join(_describe(task, atom) for atom in named[:3]) or "no atoms")
    name = "=" if condition.predicate == EQUAL else task.predicates[condition.predicate].name
    text = f"({' '.join([name, *(task.objects[~term] if term < 0 else '?' for term in condition.terms)])})"
    return text if condition.positive else f"(not {text})"


def _is_type(task: Task, atom: Literal) -> bool:
    return atom.predicate != EQUAL and _kind(task, atom) == Kind.TYPE
