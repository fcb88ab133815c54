"""The plan checker's current state: tables of atoms, with derived ones worked out only when they are read.

A predicate that is not recursive answers each question from its rules. A recursive stratum is computed
whole, each round from the atoms that the last one found. Both remember until something they read changes.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from stratagem.pddl.formulas import literals, walk
from stratagem.pddl.graphs import postorder, reverse
from stratagem.pddl.model import And, Atom, Axiom, Exists, Forall, Formula, GroundAtom, Not, Or, Problem
from stratagem.pddl.queries import Query, Relation, picker
from stratagem.pddl.sexpr import Pacer, Poll

_MAX_DEPTH_ON_DEMAND = 30
"""Rules that call on rules use the stack. Past this depth, a predicate is computed whole."""
_NEW = "new "
"""Prefixed to a predicate, names its atoms of the last round. No name in a file has a space."""

_Key = tuple[str, ...]
_Rule = Callable[[_Key], Iterator[GroundAtom]]


class Table:
    """A set of atoms, indexed for each way in which it has been searched."""

    def __init__(self, expense: int = 1) -> None:
        self.expense = expense
        self.atoms: dict[GroundAtom, None] = {}
        self.contains: Callable[[GroundAtom], bool] = self.atoms.__contains__
        self._indexes: dict[tuple[int, ...], tuple[Callable[[_Key], _Key], dict[_Key, dict[_Key, None]]]] = {}

    def add(self, atom: GroundAtom) -> None:
        self.atoms[atom] = None
        for key, index in self._indexes.values():
            index[key(atom)][atom] = None

    def discard(self, atom: GroundAtom) -> None:
        if atom in self.atoms:
            del self.atoms[atom]
            for key, index in self._indexes.values():
                del index[key(atom)][atom]

    def clear(self) -> None:
        self.atoms.clear()
        self._indexes.clear()

    def matching(self, positions: tuple[int, ...], values: _Key) -> Iterable[GroundAtom]:
        if not positions:
            return self.atoms
        if positions not in self._indexes:
            key, index = self._indexes[positions] = picker(positions), defaultdict(dict)
            for atom in self.atoms:
                index[key(atom)][atom] = None
        return self._indexes[positions][1].get(values, ())


class Facts:
    def __init__(self, problem: Problem, poll: Poll | None) -> None:
        self.problem = problem
        self.tables: dict[str, Table] = defaultdict(Table)
        """The atoms that are not derived. After changing any, call `changed`."""
        self._pacer = Pacer(poll)
        self._objects: dict[tuple[str, ...], dict[str, None]] = {}
        self._derived: dict[str, _OnDemand | _Computed] = {}
        self._current: set[str] = set()
        """The predicates whose atoms are up to date, as are those of all that they read."""
        self._reads: dict[str, set[str]] = {}
        depths: dict[str, int] = {}
        for axioms in problem.domain.strata:
            self.tick(10)
            self._add_stratum(axioms, depths)
        self._readers = reverse(self._reads)

    def tick(self, steps: int = 1) -> None:
        self._pacer.tick(steps)

    def objects_of(self, types: tuple[str, ...]) -> Collection[str]:
        if types not in self._objects:
            self.tick(len(self.problem.objects))
            self._objects[types] = dict.fromkeys(self.problem.objects_of(types))
        return self._objects[types]

    def relation(self, predicate: str) -> Relation:
        return self._derived.get(predicate) or self.tables[predicate]

    def changed(self, predicates: Iterable[str]) -> None:
        stack = [predicate for predicate in predicates if predicate in self._current]
        while stack:
            if (predicate := stack.pop()) in self._current:
                self._current.remove(predicate)
                stack += self._readers[predicate]

    def update(self, predicate: str) -> None:
        """Bring a derived predicate up to date."""
        if predicate not in self._current:
            stale = postorder(self._reads, [predicate], self._current)
            # The last of a stratum to be listed comes after everything that the stratum reads.
            strata = {
                self._derived[name].refresh: at for at, name in enumerate(stale) if name in self._derived
            }
            try:
                for refresh in sorted(strata, key=strata.__getitem__):
                    refresh()
            except BaseException:
                self._current.clear()
                raise

    def _add_stratum(self, axioms: tuple[Axiom, ...], depths: dict[str, int]) -> None:
        heads = dict.fromkeys(axiom.predicate for axiom in axioms)
        reads: set[str] = set()
        for axiom in axioms:
            own = {atom.predicate for atom, _ in literals(axiom.body)}
            self._reads.setdefault(axiom.predicate, set()).update(own)
            reads |= own
        for name in reads:
            self._reads.setdefault(name, set())
        depth = 1 + max(level for axiom in axioms for _, _, level in walk(axiom.body))
        depth += max((depths.get(name, 0) for name in reads), default=0)
        if reads.isdisjoint(heads) and depth <= _MAX_DEPTH_ON_DEMAND:
            depths[axioms[0].predicate] = depth
            self._derived[axioms[0].predicate] = _OnDemand(self, axioms)
        else:
            stratum = _Stratum(self, axioms)
            self._derived.update({name: _Computed(self, name, stratum) for name in heads})


class _OnDemand:
    expense = 3

    def __init__(self, facts: Facts, axioms: tuple[Axiom, ...]) -> None:
        self._facts, self._axioms = facts, axioms
        self._positions = tuple(range(1, len(axioms[0].parameters) + 1))
        self._rules: dict[tuple[int, ...], list[_Rule]] = {}
        self._answers: dict[tuple[tuple[int, ...], _Key], dict[GroundAtom, None]] = {}

    def refresh(self) -> None:
        self._answers.clear()

    def contains(self, atom: GroundAtom) -> bool:
        return bool(self.matching(self._positions, atom[1:]))

    def matching(self, positions: tuple[int, ...], values: _Key) -> Collection[GroundAtom]:
        self._facts.update(self._axioms[0].predicate)
        if positions not in self._rules:
            self._rules[positions] = [_rule(self._facts, a, a.body, positions) for a in self._axioms]
        if (positions, values) not in self._answers:
            found = {atom: None for rule in self._rules[positions] for atom in rule(values)}
            self._answers[positions, values] = found
        return self._answers[positions, values]


class _Computed:
    expense = 2

    def __init__(self, facts: Facts, predicate: str, stratum: _Stratum) -> None:
        self._facts, self._predicate = facts, predicate
        self._table = stratum.tables[predicate]
        self.refresh = stratum.compute

    def contains(self, atom: GroundAtom) -> bool:
        self._facts.update(self._predicate)
        return atom in self._table.atoms

    def matching(self, positions: tuple[int, ...], values: _Key) -> Iterable[GroundAtom]:
        self._facts.update(self._predicate)
        return self._table.matching(positions, values)


class _Stratum:
    """Is also the world in which its own rules run, where its predicates are the atoms found so far."""

    def __init__(self, facts: Facts, axioms: tuple[Axiom, ...]) -> None:
        self._facts = facts
        heads = {axiom.predicate for axiom in axioms}
        self.tables = {name: Table() for name in heads} | {_NEW + name: Table(expense=0) for name in heads}
        self._first_rules = [_rule(self, axiom, axiom.body) for axiom in axioms]
        self._later_rules: dict[str, list[_Rule]] = {name: [] for name in heads}
        for axiom in axioms:
            for predicate, body in _triggers(axiom.body, True, heads):
                self._later_rules[predicate].append(_rule(self, axiom, body))

    def relation(self, predicate: str) -> Relation:
        return self.tables.get(predicate) or self._facts.relation(predicate)

    def objects_of(self, types: tuple[str, ...]) -> Collection[str]:
        return self._facts.objects_of(types)

    def tick(self, steps: int = 1) -> None:
        self._facts.tick(steps)

    def compute(self) -> None:
        tables, rules = self.tables, self._first_rules
        for table in tables.values():
            table.clear()
        while rules:
            found = [atom for rule in rules for atom in rule(()) if atom not in tables[atom[0]].atoms]
            grown = dict.fromkeys(atom[0] for atom in found)
            for name in grown:
                tables[_NEW + name].clear()
            for atom in found:
                tables[atom[0]].add(atom)
                tables[_NEW + atom[0]].add((_NEW + atom[0], *atom[1:]))
            rules = [rule for name in grown for rule in self._later_rules[name]]


def _rule(world: Facts | _Stratum, axiom: Axiom, body: Formula, given: tuple[int, ...] = ()) -> _Rule:
    """A function from the objects at the `given` positions of the head to the atoms that `body` derives."""
    query = Query(world)
    slots = query.declare(axiom.parameters)
    ranges = [(at - 1, world.objects_of(axiom.parameters[at - 1].types)) for at in given]
    search = query.search(body, slots, [slot for slot in slots.values() if slot + 1 not in given])
    head = query.grounder(Atom(axiom.predicate, tuple(slots)), slots)

    def derive(objects: _Key) -> Iterator[GroundAtom]:
        for (slot, allowed), name in zip(ranges, objects, strict=True):
            if name not in allowed:
                return
            query.values[slot] = name
        for _ in search():
            yield head(query.values)

    return derive


def _triggers(formula: Formula, positive: bool, heads: Collection[str]) -> list[tuple[str, Formula]]:
    """For each use of one of `heads`: its predicate, and when a new atom makes the formula `positive`."""
    if isinstance(formula, Atom):
        new = Atom(_NEW + formula.predicate, formula.args)
        return [(formula.predicate, new)] if formula.predicate in heads else []
    if isinstance(formula, Not):
        return _triggers(formula.part, not positive, heads)
    triggers: list[tuple[str, Formula]] = []
    if isinstance(formula, And | Or):
        for at, part in enumerate(formula.parts):
            for name, trigger in _triggers(part, positive, heads):
                rest = (
                    formula.parts[:at] + formula.parts[at + 1 :]
                    if isinstance(formula, And) is positive
                    else ()
                )
                triggers.append((name, And((trigger, *(rest if positive else map(Not, rest))))))
        return triggers
    for name, trigger in _triggers(formula.part, positive, heads):
        witness: Formula = Exists(formula.variables, trigger)
        if isinstance(formula, Forall) is positive:
            witness = And((witness, formula if positive else Not(formula)))
        triggers.append((name, witness))
    return triggers
