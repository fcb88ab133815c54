"""Evaluates formulas for the plan checker.

A `Query` turns formulas into closures over one list of slots, which hold names and the current values of
variables. Quantifiers become searches in which true atoms bind the variables; the objects of a type are
tried one by one only for a variable that no atom binds.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple, Protocol

from stratagem.pddl.model import EQUALS, And, Atom, Exists, Forall, Formula, GroundAtom, Not, Or, Variable

Test = Callable[[], bool]
Search = Callable[[], Iterator[object]]
"""Sets some slots to each of their solutions in turn, and yields after each."""
Slots = Mapping[str, int]
"""The slot of each variable in scope."""


class Relation(Protocol):
    """The true atoms of one predicate."""

    @property
    def expense(self) -> int:
        """Relations with less of it bind variables first."""

    @property
    def contains(self) -> Callable[[GroundAtom], bool]: ...

    def matching(self, positions: tuple[int, ...], values: tuple[str, ...]) -> Iterable[GroundAtom]:
        """The atoms that have `values` at `positions`, where the predicate is position 0."""


class World(Protocol):
    def relation(self, predicate: str) -> Relation: ...

    def objects_of(self, types: tuple[str, ...]) -> Collection[str]: ...

    def tick(self, steps: int = 1) -> None: ...


class _Part(NamedTuple):
    """One conjunct: a formula or its negation."""

    formula: Formula
    positive: bool
    slots: Slots


class Query:
    def __init__(self, world: World) -> None:
        self.world = world
        self.values: list[str] = []
        self._names: dict[str, int] = {}
        self._ranges: dict[int, Collection[str]] = {}

    def declare(self, variables: Iterable[Variable], outer: Slots | None = None) -> Slots:
        """Give each variable a new slot. The first variables of a query get slots 0, 1 and so on."""
        slots = dict(outer or {})
        for variable in variables:
            slots[variable.name] = len(self.values)
            self._ranges[len(self.values)] = self.world.objects_of(variable.types)
            self.values.append("")
        return slots

    def grounder(self, atom: Atom, slots: Slots) -> Callable[[list[str]], GroundAtom]:
        """A function from `values` to the ground atom."""
        return picker([self._slot(term, slots) for term in (atom.predicate, *atom.args)])

    def test(self, formula: Formula, slots: Slots, positive: bool = True) -> Test:
        """Whether the formula has the truth value `positive`, once all its free variables are set."""
        self.world.tick()
        values = self.values
        if isinstance(formula, Not):
            return self.test(formula.part, slots, not positive)
        if isinstance(formula, Atom):
            if formula.predicate == EQUALS:
                left, right = (self._slot(term, slots) for term in formula.args)
                return lambda: (values[left] == values[right]) is positive
            ground, contains = self.grounder(formula, slots), self.world.relation(formula.predicate).contains
            return lambda: contains(ground(values)) is positive
        if isinstance(formula, And | Or):
            tests = [self.test(part, slots, positive) for part in formula.parts]
            return _combine(tests, isinstance(formula, And) is positive)
        # A universal formula is true if its negation has no witness.
        wanted = isinstance(formula, Exists)
        search = self.search(formula, slots, [], wanted)
        return lambda: next((True for _ in search()), False) is (wanted is positive)

    def search(self, formula: Formula, slots: Slots, outputs: Sequence[int], positive: bool = True) -> Search:
        """Find each setting of the slots `outputs` that gives the formula the truth value `positive`."""
        first_local = len(self.values)
        parts = self._conjuncts(_Part(formula, positive, slots))
        unset = {*outputs, *range(first_local, len(self.values))} & self._ranges.keys()
        if not all(self._ranges[slot] for slot in unset):
            return lambda: iter(())
        pending = [(part, self._free_slots(part) & unset) for part in parts]
        unset &= {*outputs}.union(*(free for _, free in pending))
        stages: list[_Stage] = []
        assigned: set[int] = set()
        bind: Search = _once
        while True:
            self.world.tick(len(pending))
            ready = [self.test(p.formula, p.slots, p.positive) for p, free in pending if not free & unset]
            pending = [(part, free) for part, free in pending if free & unset]
            needed = assigned & {*outputs}.union(*(free for _, free in pending))
            stages.append(
                _Stage(bind, _combine(ready, True), None if needed == assigned else picker(sorted(needed)))
            )
            if not unset:
                return lambda: self._backtrack(stages)
            bind, newly_set = self._next_binder(pending, unset)
            assigned = needed | newly_set
            unset = unset - newly_set

    def _slot(self, term: str, slots: Slots) -> int:
        if term in slots:
            return slots[term]
        if term not in self._names:
            self._names[term] = len(self.values)
            self.values.append(term)
        return self._names[term]

    def _conjuncts(self, whole: _Part) -> list[_Part]:
        """Split a part into conjuncts. The existential variables around them get new slots."""
        parts, stack = [], [whole]
        while stack:
            formula, positive, slots = part = stack.pop()
            if isinstance(formula, Not):
                stack.append(_Part(formula.part, not positive, slots))
            elif isinstance(formula, And | Or) and isinstance(formula, And) is positive:
                stack += [_Part(child, positive, slots) for child in reversed(formula.parts)]
            elif isinstance(formula, Exists | Forall) and isinstance(formula, Exists) is positive:
                stack.append(_Part(formula.part, positive, self.declare(formula.variables, slots)))
            else:
                parts.append(part)
        return parts

    def _free_slots(self, part: _Part) -> set[int]:
        return {part.slots[name] for name in _free_terms(part.formula) if name in part.slots}

    def _next_binder(self, pending: list[tuple[_Part, set[int]]], unset: set[int]) -> tuple[Search, set[int]]:
        """The best way to set more slots, and those slots. A part that it settles leaves `pending`."""
        ranks = [
            (rank, at) for at, (part, free) in enumerate(pending) if (rank := self._rank(part, free, unset))
        ]
        if not ranks:
            nearest = sorted((free & unset for _, free in pending), key=len)
            slot = min(nearest[0] if nearest else unset)
            return self._each_object(slot), {slot}
        (formula, positive, slots), free = pending.pop(min(ranks)[1])
        free = free & unset
        if isinstance(formula, And | Or):
            branches = [self.search(part, slots, sorted(free), positive) for part in formula.parts]
            return self._each_branch(branches, sorted(free)), free
        assert isinstance(formula, Atom)
        return self._each_atom(formula, slots, free), free

    def _rank(self, part: _Part, free: set[int], unset: set[int]) -> tuple[int, ...] | None:
        """Lower for a part that binds better, and None if it cannot bind."""
        if isinstance(part.formula, And | Or):
            return (2, len(free & unset))
        if not isinstance(part.formula, Atom) or not part.positive:
            return None
        n_unset = sum(part.slots.get(term) in unset for term in part.formula.args)
        if part.formula.predicate == EQUALS:
            return (0,) if n_unset == 1 else None
        return (
            1,
            self.world.relation(part.formula.predicate).expense,
            n_unset == len(part.formula.args),
            n_unset,
        )

    def _each_object(self, slot: int) -> Search:
        def search() -> Iterator[object]:
            for name in self._ranges[slot]:
                self.values[slot] = name
                yield None

        return search

    def _each_branch(self, branches: list[Search], outputs: list[int]) -> Search:
        pick = picker(outputs)

        def search() -> Iterator[object]:
            seen = set()
            for branch in branches:
                for _ in branch():
                    if (solution := pick(self.values)) not in seen:
                        seen.add(solution)
                        yield None

        return search

    def _each_atom(self, atom: Atom, slots: Slots, unset: set[int]) -> Search:
        values, ground, tick = self.values, self.grounder(atom, slots), self.world.tick
        columns = [(at, self._slot(term, slots)) for at, term in enumerate(atom.args, 1)]
        positions = tuple(at for at, slot in columns if slot not in unset)
        known = picker([slot for _, slot in columns if slot not in unset])
        targets = [(at, slot, self._ranges[slot]) for at, slot in columns if slot in unset]
        matching = _equal_pairs if atom.predicate == EQUALS else self.world.relation(atom.predicate).matching
        repeats = len(targets) > len(unset)

        def search() -> Iterator[object]:
            for found in matching(positions, known(values)):
                tick()
                for at, slot, objects in targets:
                    if found[at] not in objects:
                        break
                    values[slot] = found[at]
                else:
                    if not repeats or ground(values) == found:
                        yield None

        return search

    def _backtrack(self, stages: list[_Stage]) -> Iterator[object]:
        values, tick = self.values, self.world.tick
        seen = set()
        stack = [stages[0].bind()]
        while stack:
            depth = len(stack)
            _, test, needed = stages[depth - 1]
            for _ in stack[-1]:
                tick()
                if not test():
                    continue
                if needed:
                    if (key := (depth, needed(values))) in seen:
                        continue
                    seen.add(key)
                if depth < len(stages):
                    stack.append(stages[depth].bind())
                    break
                yield None
            else:
                stack.pop()


class _Stage(NamedTuple):
    bind: Search
    test: Test
    needed: Callable[[list[str]], tuple[str, ...]] | None
    """Where some slots cease to matter, those that still do. Each setting of them is explored once."""


def picker(indices: Sequence[int]) -> Callable[[Sequence[str]], tuple[str, ...]]:
    if len(indices) > 1:
        return itemgetter(*indices)
    return (lambda items: (items[indices[0]],)) if indices else (lambda _: ())


def _once() -> Iterator[object]:
    yield None


def _equal_pairs(_: tuple[int, ...], values: tuple[str, ...]) -> Iterable[GroundAtom]:
    return [(EQUALS, values[0], values[0])]


def _combine(tests: list[Test], need_all: bool) -> Test:
    def combined() -> bool:
        for test in tests:
            if test() is not need_all:
                return not need_all
        return need_all

    return tests[0] if len(tests) == 1 else combined


def _free_terms(formula: Formula) -> set[str]:
    if isinstance(formula, Atom):
        return set(formula.args)
    if isinstance(formula, And | Or):
        return set().union(*map(_free_terms, formula.parts))
    terms = _free_terms(formula.part)
    return terms if isinstance(formula, Not) else terms - {variable.name for variable in formula.variables}
