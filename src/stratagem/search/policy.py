"""Follows a model's policy, and where that gets stuck, lets planning without the model take over.

A policy mostly fails late: it dithers over the last goals, or has taken one wrong turn. So the help starts
from the last state that had fewer unmet goals than any before, and then from ever earlier such *milestones*.
"""

import math
from collections.abc import Callable

from stratagem import clock
from stratagem.search.evaluators import goal_count
from stratagem.search.loop import Evaluator, Outcome, Search
from stratagem.search.race import SECOND, Race, Runner
from stratagem.search.strategy import POLICY
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.task import Task

Rescue = Callable[[int, float], list[int] | None]
"""Looks for a plan from a state, for so many seconds."""

_ALONE, _NEAR_HORIZON, _FAR_HORIZON = SECOND, 10 * SECOND, 60 * SECOND
_MILESTONES_BACK = (1, 3, 9, 27)
_LEAST_SECONDS, _SHARE_FOR_RESCUE = 0.25, 0.5


def policy_patience(task: Task) -> int:
    """How many steps the policy may take without a lower estimate or fewer unmet goals than ever before."""
    return 50 + 2 * len(task.objects)


class PolicySearch:
    """Runs like a `Search`, but proves nothing."""

    def __init__(self, space: StateSpace, guide: Evaluator, rescue: Rescue | None = None) -> None:
        self._unmet, self._rescue = goal_count(space), rescue
        self._search = Search(space, POLICY, [guide, self._note_milestone])
        self._first_values: list[float] = []
        self._milestones: list[int] = []
        self._seconds, self._plan = 0.0, list[int]()

    @property
    def expansions(self) -> int:
        return self._search.expansions

    @property
    def evaluations(self) -> int:
        return self._search.evaluations

    @property
    def fewest_unmet(self) -> int:
        return int(self._search.best_values[1])

    @property
    def progress(self) -> float:
        """The share of the first estimate, or of the unmet goals, that is done."""
        values = zip(self._first_values, self._search.best_values.tolist(), strict=False)
        return max((1 - max(best, 0) / first for first, best in values if first > 0), default=0)

    def run(self, max_expansions: int) -> Outcome:
        search, started = self._search, clock.now()
        patience = policy_patience(search.space.task)
        outcome = search.run(max_expansions, patience)
        self._seconds += clock.now() - started
        if outcome == Outcome.SOLVED:
            self._plan = search.plan()
        elif outcome == Outcome.EXHAUSTED or search.expansions >= search.last_progress + patience:
            return self._get_help()
        return outcome

    def plan(self) -> list[int]:
        return self._plan

    def _note_milestone(self, search: Search) -> None:
        search.values[1] = self._unmet(search.state)
        if search.state == INITIAL_STATE:
            self._first_values = search.values.tolist()
        elif search.values[1] < search.best_values[1]:
            self._milestones.append(search.state)

    def _get_help(self) -> Outcome:
        search, seconds = self._search, _LEAST_SECONDS + _SHARE_FOR_RESCUE * self._seconds
        for state in (self._milestones[-back] for back in _MILESTONES_BACK if back <= len(self._milestones)):
            if self._rescue and (rest := self._rescue(state, seconds)) is not None:
                self._plan = search.plan()[: search.path().index(state)] + rest
                return Outcome.SOLVED
        return Outcome.EXHAUSTED


class PolicyRunner(Runner):
    """A policy's place in a race depends on its pace: how soon it would reach the goal if it kept that up."""

    def __init__(self, policy: PolicySearch) -> None:
        super().__init__(policy, is_complete=False, is_promising=lambda: self._ahead_of(_FAR_HORIZON) > 0)
        self._policy = policy

    def lead(self, race: Race) -> list[int] | None:
        """Run alone while the goal is near. A slower policy is left to take turns with other searches."""
        while self.spent < math.inf and (due := self._ahead_of(_NEAR_HORIZON)) > 0:
            if (plan := race.run([self], due)) is not None:
                return plan
        if self.spent < math.inf:
            self.spent = 0
        return None

    def _ahead_of(self, horizon: float) -> float:
        return max(_ALONE, self._policy.progress * horizon) - self.work
