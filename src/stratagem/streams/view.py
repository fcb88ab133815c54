"""The real facts whose objects are within a level, coded as integers. Each is coded once."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from stratagem.streams.encoding import KEY, Encoding
from stratagem.streams.formulas import ground
from stratagem.streams.knowledge import Instance, Knowledge
from stratagem.streams.stream import Call, Fact, Fluents
from stratagem.structs import Int32s
from stratagem.task.task import Atoms

BEFORE_ALL = -1
"""The level of the solver's own records, which are known before any stream is tried."""
NEVER = 1 << 28


class View:
    def __init__(self, knowledge: Knowledge, encoding: Encoding, predicates: Iterable[str]) -> None:
        """It has the facts of these predicates only."""
        self.knowledge, self.encoding = knowledge, encoding
        self._predicates = {name: encoding.predicate_ids[name] for name in predicates}
        self.names = list(encoding.task.objects)
        self.ids = {name: at for at, name in enumerate(self.names)}
        self.instances: list[Instance] = []
        """Those of samplers without fluents."""
        self.state_instances: list[Instance] = []
        self._words, self._starts, self._levels = array("i"), array("q", [0]), array("i")
        self._done: dict[int, int] = {}
        self._keys: dict[Fluents, str] = {}

    def __len__(self) -> int:
        return len(self._levels)

    def reveal(self, bound: int) -> int:
        """Take in all that is known up to this level, and return the lowest level that is left out."""
        for level, entries in sorted(self.knowledge.log.items()):
            done = self._done.get(level, 0)
            if done < len(entries) and level > bound:
                return level
            for start in range(done, len(entries), 5000):
                self.knowledge.budget.check()
                self._take(entries[start : start + 5000])
            self._done[level] = len(entries)
        return NEVER

    def atoms(self, first: int, end: int) -> tuple[Atoms, Int32s]:
        """A range of the atoms, with their levels."""
        starts = np.array(self._starts[first : end + 1], np.int64)
        words = np.array(self._words[self._starts[first] : self._starts[end]], np.int32)
        return Atoms(words, starts - starts[0]), np.array(self._levels[first:end], np.int32)

    def barred(self, bound: int) -> tuple[list[list[int]], int]:
        """The atoms that keep streams with fluents from being assumed, and the lowest level among them."""
        rows, lowest = [], NEVER
        for instance in self.state_instances:
            stream = instance.stream
            predicate = self.encoding.predicate_ids.get(f"barred {stream.name}")
            if predicate is not None and (instance.exhausted or instance.level > bound):
                rows.append(
                    [predicate, *map(self.ids.__getitem__, (self._key(instance.fluents), *instance.inputs))]
                )
                lowest = lowest if instance.exhausted else min(lowest, instance.level)
        return rows, lowest

    def _take(self, entries: Iterable[Fact | Instance | Call]) -> None:
        levels, state_bound = self.knowledge.levels, self.encoding.state_bound
        for entry in entries:
            if isinstance(entry, Instance):
                (self.state_instances if entry.stream.fluents else self.instances).append(entry)
                if entry.stream.fluents:
                    self._key(entry.fluents)
                self._number(entry.inputs)
            elif isinstance(entry, Call):
                self._take_result(entry)
            elif entry[0] in self._predicates:
                self._append(entry, levels.get(entry, BEFORE_ALL))
                if entry[0] in state_bound:
                    origin = self.knowledge.origins[entry]
                    if not origin or not origin.stream.fluents:
                        self._append((f"untied {entry[0]}", *entry[1:]), BEFORE_ALL)
                    elif origin.stream.has_outputs_in(state_bound[entry[0]][1]):
                        self._append((f"tied {entry[0]}", *entry[1:]), BEFORE_ALL)

    def _take_result(self, call: Call) -> None:
        binding = call.stream.binding(call.inputs, call.outputs)
        for atom in call.stream.state_bound:
            fact = (f"returned {atom.predicate}", self._key(call.fluents), *ground(atom, binding)[1:])
            self._append(fact, BEFORE_ALL)

    def _key(self, fluents: Fluents) -> str:
        if fluents not in self._keys:
            key = self._keys[fluents] = f"key {len(self._keys)}"
            self._append((KEY, key), BEFORE_ALL)
            for fact in sorted(fluents):
                self._append((f"had {fact[0]}", key, *fact[1:]), BEFORE_ALL)
        return self._keys[fluents]

    def _append(self, fact: Fact, level: int) -> None:
        if (predicate := self._predicates.get(fact[0])) is not None:
            self._words.append(predicate)
            self._words.extend(self._number(fact[1:]))
            self._starts.append(len(self._words))
            self._levels.append(level)

    def _number(self, names: Sequence[str]) -> list[int]:
        ids = self.ids
        for name in names:
            if name not in ids:
                ids[name] = len(self.names)
                self.names.append(name)
        return [ids[name] for name in names]
