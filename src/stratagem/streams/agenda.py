"""Calls the real instances of some streams in order of level. The join finds them from new facts alone.

One level can have millions, so facts go to the join in batches, and what is due is called in between.
"""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import count

from stratagem.streams.declarations import Kind
from stratagem.streams.encoding import Encoding
from stratagem.streams.finder import Finder
from stratagem.streams.knowledge import Instance, Knowledge
from stratagem.streams.rows import gather, intern_atoms, offer_all, rows_of
from stratagem.streams.stream import Names, Stream
from stratagem.streams.view import NEVER, View
from stratagem.task.facts import assume_all
from stratagem.task.join import Join
from stratagem.task.rules import derive
from stratagem.task.task import Atoms

_FIRST_ROOM = 256
_FACTS_PER_BATCH, _INSTANCES_PER_BATCH = 256, 10_000


class Agenda:
    def __init__(
        self,
        knowledge: Knowledge,
        encoding: Encoding,
        streams: Sequence[Stream],
        sleepers: Sequence[str] = (),
    ) -> None:
        """It leaves out the instances on `sleepers`."""
        self._knowledge, self._sleepers = knowledge, sleepers
        inputs = {atom.predicate for stream in streams for atom in stream.domain}
        self._view, self._finder = (
            View(knowledge, encoding, inputs),
            Finder(encoding, streams, has_sleepers=bool(sleepers)),
        )
        self._lag = all(stream.kind != Kind.RULE for stream in streams)
        """An instance is at least so many levels above its objects."""
        self._join: Join | None = None
        self._n_offered, self._batch = 0, _FACTS_PER_BATCH
        self._found: set[tuple[Stream, Names]] = set()
        self._heap: list[tuple[int, int, Stream, Names | Instance]] = []
        self._order = count()
        self._hidden = 0

    def due(self, bound: int) -> int:
        """No instance is due before the level returned. It is NEVER when all are exhausted."""
        while self._find(bound):
            pass
        return min(self._heap[0][0] if self._heap else NEVER, self._hidden + self._lag, NEVER)

    def adopt(self, instance: Instance) -> None:
        heappush(self._heap, (instance.level, next(self._order), instance.stream, instance))

    def calls(self, bound: int) -> Iterator[None]:
        """Call instances until all are above this level, and pause after each."""
        knowledge, heap = self._knowledge, self._heap
        while self._find(bound) or (heap and heap[0][0] <= bound):
            while heap and heap[0][0] <= bound:
                level, _, stream, own = heappop(heap)
                if isinstance(own, Instance) or stream.outputs:
                    instance = own if isinstance(own, Instance) else knowledge.instance(stream, own)
                    if not instance.exhausted and instance.level <= bound:
                        knowledge.advance(instance)
                    if not instance.exhausted:
                        self.adopt(instance)
                else:
                    knowledge.test(stream, own, level=level)
                yield

    def run(self, bound: int = NEVER - 1) -> None:
        for _ in self.calls(bound):
            pass

    def _find(self, bound: int) -> bool:
        """Queue the instances that one batch of facts gives. Returns False if no facts were left."""
        view, finder, knowledge = self._view, self._finder, self._knowledge
        self._hidden = view.reveal(bound - self._lag)
        join = self._join
        if join is None or len(view.names) > join.facts.n_objects:
            join = self._join = finder.join(_FIRST_ROOM + 4 * len(view.names), knowledge.budget)
            asleep = Atoms.of([[finder.asleep, view.ids[name]] for name in self._sleepers])
            assume_all(join.facts, intern_atoms(join.facts, asleep))
            self._n_offered, first = 0, join.facts.n_true
            derive(join, finder.opening.start, finder.opening.stop)
        elif self._n_offered < len(view):
            first = join.facts.n_true
        else:
            return False
        facts, end = join.facts, min(len(view), self._n_offered + self._batch)
        offer_all(join, intern_atoms(facts, view.atoms(self._n_offered, end)[0]))
        derive(join, 0, 0)
        new = facts.true[first : facts.n_true]
        new = new[facts.atoms.words[facts.atoms.starts[new]] >= finder.first_stream]
        self._batch = 1 + min(
            _FACTS_PER_BATCH, (end - self._n_offered) * _INSTANCES_PER_BATCH // (1 + len(new))
        )
        self._n_offered = end
        for predicate, *objects in rows_of(gather(facts.atoms, new), knowledge.budget):
            stream = finder.streams[predicate - finder.first_stream]
            key = (stream, tuple(map(view.names.__getitem__, objects)))
            if key not in self._found:
                self._found.add(key)
                heappush(self._heap, (knowledge.first_level(*key), next(self._order), *key))
        return True
