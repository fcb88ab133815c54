"""Lets several searches take turns on one state space, and counts their work."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from stratagem.search.loop import Outcome
from stratagem.search.result import Status

SECOND = 3e8
"""About so many of a budget's steps, which are the unit of work."""
_PROMISING = 8
_LONGEST_TURN = 512
"""In expansions."""


class NoPlanError(Exception):
    """The search is over. Its arguments are the status and the message."""


class Resumable(Protocol):
    """A `Search`, or something that runs like one."""

    @property
    def expansions(self) -> int: ...
    @property
    def evaluations(self) -> int: ...
    def run(self, max_expansions: int) -> Outcome: ...
    def plan(self) -> list[int]: ...


@dataclass(eq=False)
class Runner:
    search: Resumable
    share: float = 1.0
    spent: float = 0.0
    """Its work so far, divided by its share. The runner that has the least goes next."""
    has_won: bool = False
    is_complete: bool = True
    """If not, its exhaustion proves nothing, and makes `spent` infinite."""
    is_promising: Callable[[], bool] = bool
    """While this holds, its share is several times as large."""
    work: float = 0.0

    def charge(self, work: float) -> None:
        self.work += work
        self.spent += work / self.share / (_PROMISING if self.is_promising() else 1)


@dataclass
class Race:
    """The counts cover all runners so far, also after the budget has cut one short."""

    clock: Callable[[], float]
    """Measures work."""
    max_expansions: int | None
    expansions: int = 0
    evaluations: int = 0
    _turn: int = 0
    """The most expansions that the turn under way may add."""

    @property
    def spare_expansions(self) -> int | None:
        """What a search may use that runs within another's turn."""
        return None if self.max_expansions is None else self.max_expansions - self.expansions - self._turn

    def finish(self, runners: Sequence[Runner]) -> list[int]:
        plan = self.run(runners, math.inf)
        assert plan is not None
        return plan

    def run(self, runners: Sequence[Runner], work: float) -> list[int] | None:
        """Let searches take turns, until one ends or they have done so much work."""
        now = self.clock()
        end = now + work
        while now < end and (runner := min(runners, key=lambda runner: runner.spent)).spent < math.inf:
            search = runner.search
            outcome = self._advance(search, min(4 + search.expansions // 8, _LONGEST_TURN))
            if outcome == Outcome.SOLVED:
                runner.has_won = True
                return search.plan()
            if outcome == Outcome.EXHAUSTED:
                if runner.is_complete:
                    raise NoPlanError(Status.UNSOLVABLE, "no reachable state satisfies the goal")
                runner.spent = math.inf
            before, now = now, self.clock()
            runner.charge(now - before)
        return None

    def _advance(self, search: Resumable, turn: int) -> Outcome:
        """Run a search for at most `turn` more expansions, and count them."""
        limit, expansions, evaluations = self.max_expansions, search.expansions, search.evaluations
        self._turn = turn if limit is None else int(min(turn, limit - self.expansions))
        try:
            outcome = search.run(expansions + self._turn)
        finally:
            self.expansions += search.expansions - expansions
            self.evaluations += search.evaluations - evaluations
        if outcome == Outcome.PAUSED and limit is not None and self.expansions >= limit:
            raise NoPlanError(Status.GAVE_UP, f"the limit of {limit} expansions is reached")
        return outcome
