"""GSP's three pools of problems, and the best plan known for each problem."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from stratagem.errors import InputError
from stratagem.training.episode import Episode, Plan
from stratagem.training.problems import Exercise
from stratagem.training.replay import Transition
from stratagem.training.settings import Settings

_FAILURES_TO_RESIST = 3
"""Most problems yield before this many episodes have failed."""
_VARIATION_PLANS = 200
"""The newest so many are learned from, like the best plans of the problems."""


class Pool(StrEnum):
    """How a problem's last episode went."""

    UNSOLVED = "unsolved"
    SATISFICED = "satisficed"
    """It found a plan."""
    SOLVED = "solved"
    """It took no edge but those of its plan."""


@dataclass(eq=False)
class Entry:
    exercise: Exercise
    pool: Pool = Pool.UNSOLVED
    failures: int = 0
    """Episodes in a row that found no plan."""
    best: Plan | None = None


class Curriculum:
    def __init__(self, exercises: Sequence[Exercise], settings: Settings) -> None:
        self.entries = [Entry(exercise) for exercise in exercises]
        """Smallest first."""
        self._settings = settings
        self._planned: list[Entry] = []
        self._passing_plans: deque[Plan] = deque(maxlen=_VARIATION_PLANS)

    @property
    def pools(self) -> dict[str, int]:
        return {pool.value: sum(entry.pool == pool for entry in self.entries) for pool in Pool}

    @property
    def longest_plan(self) -> float:
        return max((entry.best.cost for entry in self.entries if entry.best), default=0.0)

    def admitted(self) -> list[Entry]:
        """Problems that have resisted the largest budget do not hold back those after them."""
        settings, entries = self._settings, self.entries
        if not settings.lookahead:
            return entries
        passed = (i + 1 for i, e in enumerate(entries) if e.best or e.failures > settings.episode_doublings)
        return entries[: max(passed, default=0) + settings.lookahead]

    def draw(self, rng: np.random.Generator) -> Entry:
        settings, entries = self._settings, self.admitted()
        weights = np.ones(len(entries))
        if settings.pools:
            sizes = Counter(entry.pool for entry in entries)
            shares = {pool: getattr(settings, f"{pool}_weight") / size for pool, size in sizes.items()}
            weights *= [shares[entry.pool] for entry in entries]
        if settings.back_off:
            weights /= [max(1, entry.failures / _FAILURES_TO_RESIST) ** 2 for entry in entries]
        return entries[rng.choice(len(entries), p=weights / weights.sum())]

    def drop(self, entry: Entry) -> bool:
        """Draw a problem no more. Returns whether that is news."""
        if is_present := entry in self.entries:
            self.entries.remove(entry)
        if not self.entries:
            raise InputError("none of the training problems has a plan to learn from")
        return is_present

    def expansions_for(self, entry: Entry) -> tuple[int, int]:
        """For its next episode, and for planning without a model if that episode fails."""
        settings, resisted = self._settings, entry.failures + 1 - _FAILURES_TO_RESIST
        own = settings.episode_expansions << min(entry.failures, settings.episode_doublings)
        if entry.best or not 0 <= resisted <= settings.episode_doublings:
            return own, 0
        return own, settings.classical_expansions << resisted

    def record(self, entry: Entry, episode: Episode) -> None:
        if episode.is_variation:
            if episode.plan and episode.plan.actions:
                self._passing_plans.append(episode.plan)
            return
        if episode.plan is None:
            entry.pool, entry.failures = Pool.UNSOLVED, entry.failures + 1
        else:
            entry.pool, entry.failures = Pool.SATISFICED if episode.detours else Pool.SOLVED, 0
        if plan := episode.plan or episode.classical_plan:
            self.offer(entry, plan)

    def offer(self, entry: Entry, plan: Plan) -> None:
        """Of equally good plans keep the newest, which is the closest to what the policy does."""
        if entry.best is None:
            self._planned.append(entry)
        if entry.best is None or plan.cost <= entry.best.cost:
            entry.best = plan

    def draw_from_plans(self, count: int, rng: np.random.Generator) -> list[Transition]:
        """Each plan is as likely as any other, so that large problems do not take all the learner's time."""
        transitions, n_planned = [], len(self._planned)
        for which, where in rng.random((count if n_planned or self._passing_plans else 0, 2)).tolist():
            index = int(which * (n_planned + len(self._passing_plans)))
            plan = self._planned[index].best if index < n_planned else self._passing_plans[index - n_planned]
            assert plan
            transitions.append(plan.transitions[int(where * len(plan.transitions))])
        return transitions
