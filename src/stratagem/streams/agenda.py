"""Calls the real instances of some streams in order of level. The join finds them from new facts alone."""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import count

from stratagem.streams.encoding import Encoding
from stratagem.streams.finder import Finder
from stratagem.streams.knowledge import Instance, Knowledge
from stratagem.streams.rows import gather, intern_atoms, offer_all, rows_of
from stratagem.streams.stream import Names, Stream
from stratagem.streams.view import NEVER, View
from stratagem.task.join import Join
from stratagem.task.rules import derive


class Agenda:
    def __init__(self, knowledge: Knowledge, encoding: Encoding, streams: Sequence[Stream]) -> None:
        self._knowledge = knowledge
        self._view, self._finder = View(knowledge, encoding), Finder(encoding, streams)
        self._join: Join | None = None
        self._n_offered = 0
        self._found: set[tuple[Stream, Names]] = set()
        self._heap: list[tuple[int, int, Stream, Names | Instance]] = []
        self._order = count()
        self._hidden = 0

    def due(self, bound: int) -> int:
        """No instance is due before the level returned. It is NEVER when all are exhausted."""
        self._find(bound)
        return min(self._heap[0][0] if self._heap else NEVER, self._hidden)

    def adopt(self, instance: Instance) -> None:
        heappush(self._heap, (instance.level, next(self._order), instance.stream, instance))

    def calls(self, bound: int) -> Iterator[None]:
        """Call instances until all are above this level, and pause after each."""
        knowledge, heap = self._knowledge, self._heap
        while True:
            self._find(bound)
            if not heap or heap[0][0] > bound:
                return
            while heap and heap[0][0] <= bound:
                _, _, stream, own = heappop(heap)
                if isinstance(own, Instance) or stream.outputs:
                    instance = own if isinstance(own, Instance) else knowledge.instance(stream, own)
                    if not instance.exhausted and instance.level <= bound:
                        knowledge.advance(instance)
                    if not instance.exhausted:
                        self.adopt(instance)
                else:
                    knowledge.test(stream, own)
                yield

    def run(self, bound: int = NEVER - 1) -> None:
        for _ in self.calls(bound):
            pass

    def _find(self, bound: int) -> None:
        view, finder, knowledge = self._view, self._finder, self._knowledge
        self._hidden = view.reveal(bound)
        join = self._join
        if join is None or len(view.names) > join.facts.n_objects:
            join = self._join = finder.join(4 * len(view.names), knowledge.budget)
            self._n_offered = 0
            derive(join, finder.opening.start, finder.opening.stop)
            first = 0
        elif self._n_offered < len(view):
            first = join.facts.n_true
        else:
            return
        atoms, facts = view.atoms(self._n_offered)[0], join.facts
        self._n_offered = len(view)
        offer_all(join, intern_atoms(facts, atoms))
        derive(join, 0, 0)
        new = facts.true[first : facts.n_true]
        new = new[facts.atoms.words[facts.atoms.starts[new]] >= finder.first_stream]
        for number, (predicate, *objects) in enumerate(rows_of(gather(facts.atoms, new)), 1):
            stream = finder.streams[predicate - finder.first_stream]
            key = (stream, tuple(map(view.names.__getitem__, objects)))
            if key not in self._found:
                self._found.add(key)
                heappush(self._heap, (knowledge.first_level(*key), next(self._order), *key))
            if number % 1024 == 0:
                knowledge.budget.check()
