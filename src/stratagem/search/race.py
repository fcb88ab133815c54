"""Lets several searches take turns on one state space, and counts their work."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stratagem.search.loop import Outcome, Search
from stratagem.search.result import Status

_LONGEST_TURN = 512
"""In expansions."""


class NoPlanError(Exception):
    """The search is over. Its arguments are the status and the message."""


@dataclass(eq=False)
class Runner:
    search: Search
    share: float = 1.0
    spent: float = 0.0
    """Its work so far, divided by its share. The runner that has the least goes next."""
    has_won: bool = False
    patience: int | None = None
    """For a policy, which proves nothing. Once it is stuck, `spent` is infinite."""


@dataclass
class Race:
    """The counts cover all runners so far, also after the budget has cut one short."""

    clock: Callable[[], float]
    """Measures work."""
    max_expansions: int | None
    expansions: int = 0
    evaluations: int = 0

    def finish(self, runners: Sequence[Runner]) -> list[int]:
        plan = self.run(runners, math.inf)
        assert plan is not None
        return plan

    def run(self, runners: Sequence[Runner], work: float) -> list[int] | None:
        """Let searches take turns, until one ends or they have done so much work."""
        now = self.clock()
        end = now + work
        while now < end and (runner := min(runners, key=lambda runner: runner.spent)).spent < math.inf:
            search, patience = runner.search, runner.patience
            outcome = self.advance(search, min(4 + search.expansions // 8, _LONGEST_TURN), patience)
            if outcome == Outcome.SOLVED:
                runner.has_won = True
                return search.plan()
            if patience:
                if outcome == Outcome.EXHAUSTED or search.expansions >= search.last_progress + patience:
                    runner.spent = math.inf
            elif outcome == Outcome.EXHAUSTED:
                raise NoPlanError(Status.UNSOLVABLE, "no reachable state satisfies the goal")
            before, now = now, self.clock()
            runner.spent += (now - before) / runner.share
        return None

    def advance(self, search: Search, turn: int, patience: int | None = None) -> Outcome:
        """Run a search for at most `turn` more expansions, and count them."""
        limit, expansions, evaluations = self.max_expansions, search.expansions, search.evaluations
        turn = turn if limit is None else min(turn, limit - self.expansions)
        try:
            outcome = search.run(expansions + int(turn), patience)
        finally:
            self.expansions += search.expansions - expansions
            self.evaluations += search.evaluations - evaluations
        if outcome == Outcome.PAUSED and self.expansions == limit:
            raise NoPlanError(Status.GAVE_UP, f"the limit of {limit} expansions is reached")
        return outcome
