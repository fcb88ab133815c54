"""Adaptive's queue: the partial bindings of all skeletons found so far, which share the time for sampling.

Earlier skeletons get more of it, so that a hard one is not starved by its many variants. A skeleton loses its
share, and its place, as a sampler or test keeps failing without ever having succeeded. Once there is a plan
to beat, those that promise the least cost come first, and the polishing of that plan comes second at worst.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from stratagem import clock
from stratagem.streams.binder import Binder, Polisher
from stratagem.streams.run import Run
from stratagem.streams.skeleton import Skeleton

_FIRST_PASSES = 3
_SHORTEST_TURN = 0.001
_PATIENCE = 8
"""So many failures halve the hope for a skeleton."""


@dataclass(eq=False)
class _Entry:
    binder: Binder
    seconds: float = 0.0
    hope: float = 1.0
    promise: float = 0.0


class BindingQueue:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._entries: list[_Entry] = []
        self._signatures: set[object] = set()

    @property
    def hope(self) -> float:
        return max((entry.hope for entry in self._entries), default=0.0)

    def add(self, skeleton: Skeleton) -> None:
        """Queue a skeleton unless it is known, and try it with a few samples at once."""
        signature = skeleton.signature()
        if signature not in self._signatures and any(call.outputs for call in skeleton.calls):
            self._signatures.add(signature)
            self._entries.append(
                _Entry(Binder(skeleton, self._run.knowledge, self._run.settings.max_complexity))
            )
            self._serve(self._entries[-1], math.inf, _FIRST_PASSES)

    def polish(self, skeleton: Skeleton, binding: Mapping[str, str]) -> None:
        """Put first the search for cheaper values near the best plan."""
        polisher = Polisher(skeleton, self._run.knowledge, self._run.settings.max_complexity, binding)
        others = [entry for entry in self._entries if not isinstance(entry.binder, Polisher)]
        self._entries = [_Entry(polisher), *others]

    def work(self, seconds: float) -> None:
        """For so long if all hope is lost, and else for up to four times as long."""
        start = clock.now()
        while self._entries and (now := clock.now()) < (end := start + seconds * (1 + 3 * self.hope)):
            entry = self._neediest()
            self._serve(entry, min(end, now + max(_SHORTEST_TURN, entry.seconds / 8)), math.inf)

    def _neediest(self) -> _Entry:
        if self._run.best:
            self._entries.sort(key=lambda entry: entry.promise)
            polishers = [entry for entry in self._entries[2:] if isinstance(entry.binder, Polisher)]
            for entry in polishers:
                self._entries.remove(entry)
                self._entries.insert(1, entry)
        best, least, place = self._entries[0], math.inf, 1.0
        for entry in self._entries:
            had = (entry.seconds + _SHORTEST_TURN) * place**2 / entry.hope
            if had < least:
                best, least = entry, had
            place += entry.hope
        return best

    def _serve(self, entry: _Entry, deadline: float, max_passes: float) -> None:
        run, binder, start = self._run, entry.binder, clock.now()
        if binder.run(run.cost_bound, deadline, max_passes) and run.offer(binder.skeleton, binder.binding):
            if isinstance(binder, Polisher):
                binder.keep(binder.binding)
            else:
                self.polish(binder.skeleton, binder.binding)
        entry.seconds += clock.now() - start
        entry.hope = 1 / (1 + binder.suspicion / _PATIENCE)
        entry.promise = binder.promise
        if binder.is_exhausted:
            self._entries.remove(entry)
