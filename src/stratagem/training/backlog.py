"""The curriculum for more problems than are worth keeping: each is read for one episode, and then forgotten.

A fresh problem teaches more than one seen before, so there are no pools to draw from and no variations.
Memory holds the recent plans, and a few bytes for each problem.
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from statistics import fmean, quantiles

import numpy as np

from stratagem.errors import InputError
from stratagem.training.curriculum import Curriculum, Entry, Pool
from stratagem.training.episode import Episode
from stratagem.training.problems import Exercise, Source
from stratagem.training.settings import Settings

_TRANSITIONS_FOR_A_PLAN = 50
"""One recent plan is kept for so many places in the replay buffer."""
_RECENT_EPISODES = 50
_CLASSICAL_DOUBLINGS = 3
_LEAST_DETOURS = 20
_HEADROOM = 4
"""An episode gets this many times the expansions that recent successes took."""


class Backlog(Curriculum):
    def __init__(
        self, sources: Sequence[Source], read: Callable[[Source], Exercise | None], settings: Settings
    ) -> None:
        super().__init__([], settings)
        self._sources, self._read = list(sources), read
        self._passing_plans = deque(maxlen=1 + settings.replay_size // _TRANSITIONS_FOR_A_PLAN)
        self._expansions: deque[int] = deque([0], maxlen=_RECENT_EPISODES)
        self._pool_of: dict[str, Pool] = {}
        self._dropped: set[str] = set()

    @property
    def pools(self) -> dict[str, int]:
        counts = Counter(self._pool_of.values())
        counts[Pool.UNSOLVED] = max(0, len(self._sources) - len(self._pool_of))
        return {pool.value: counts[pool] for pool in Pool}

    @property
    def longest_plan(self) -> float:
        """Among thousands there are always outliers, so this is the ninth decile."""
        return quantiles([0.0, 0.0, *(plan.cost for plan in self._passing_plans)], n=10)[-1]

    def draw(self, rng: np.random.Generator) -> Entry:
        while self._sources:
            index = int(rng.integers(len(self._sources)))
            exercise = self._read(self._sources[index])
            if exercise and exercise.digest not in self._dropped:
                return Entry(exercise)
            del self._sources[index]
        raise InputError("none of the training problems has a plan to learn from")

    def drop(self, entry: Entry) -> bool:
        is_new = entry.exercise.digest not in self._dropped
        self._dropped.add(entry.exercise.digest)
        return is_new

    def expansions_for(self, entry: Entry) -> tuple[int, int]:
        least, wanted = self._settings.episode_expansions, int(_HEADROOM * fmean(self._expansions))
        most = least << self._settings.episode_doublings
        return min(max(wanted, least), most), self._settings.classical_expansions << _CLASSICAL_DOUBLINGS

    def detours_for(self, episode: Episode) -> int:
        """Searching costs less than learning, and many problems teach more than one long search."""
        plan = episode.plan or episode.classical_plan
        return max(_LEAST_DETOURS, len(plan.actions) if plan else 0)

    def record(self, entry: Entry, episode: Episode) -> None:
        if episode.plan:
            self._pool_of[entry.exercise.digest] = Pool.SATISFICED if episode.detours else Pool.SOLVED
            self._expansions.append(episode.expansions)
        else:
            self._pool_of.pop(entry.exercise.digest, None)
        if plan := episode.plan or episode.classical_plan:
            self._passing_plans.append(plan)
