"""Keeps the initial objects that seem not to matter *asleep*, and wakes them as a solve goes on.

No stream is assumed to succeed on a sleeping object. Its facts stay, so it is still in the way of the others.
All wake after finitely many searches, and until then a search that fails proves nothing.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from stratagem.streams.knowledge import Knowledge

ASLEEP = "is asleep"
_FIRST_PATIENCE, _MORE_PATIENCE = 12, 1.3
"""Searches before more objects wake, and the factor by which that grows each time."""
_FEWEST_WOKEN, _SHARE_WOKEN = 4, 0.5


class Advice(NamedTuple):
    sleepers: Sequence[str] = ()
    """The one that is likeliest to matter comes first."""
    early_tests: Collection[str] = ()
    """Streams to run on all initial objects that are awake, before any search."""
    early_seconds: float = 0.0
    """The most that those may take."""


class Scope:
    def __init__(self, knowledge: Knowledge, sleepers: Sequence[str]) -> None:
        self._knowledge, self._sleepers = knowledge, list(sleepers)
        self._n_objects = len(knowledge.object_levels)
        self._patience, self._n_searches = float(_FIRST_PATIENCE), 0

    @property
    def sleepers(self) -> list[str]:
        """An object that a sampler has returned is awake."""
        self._sleepers = [name for name in self._sleepers if name not in self._knowledge.returned]
        return self._sleepers

    def is_due(self) -> bool:
        """Count a search, and tell whether these objects have had their share."""
        self._n_searches += 1
        return self._n_searches >= self._patience

    def widen(self) -> None:
        n_awake = self._n_objects - len(self._sleepers)
        del self._sleepers[: max(_FEWEST_WOKEN, int(_SHARE_WOKEN * n_awake))]
        self._patience, self._n_searches = self._patience * _MORE_PATIENCE, 0
        self._knowledge.report(lambda: f"{len(self._sleepers)} of {self._n_objects} objects are still asleep")
