"""The course for many problems: each is read for one study, and then forgotten.

A fresh problem teaches more than one seen before, so there are no pools to draw from. Memory holds the recent
lessons, and a few bytes for each problem.
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

import numpy as np

from stratagem.budget import Budget
from stratagem.errors import InputError
from stratagem.network.graph import Graph
from stratagem.network.vocabulary import Vocabulary
from stratagem.search.evaluators import goal_count
from stratagem.structs import Float32s
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.training.checkpoint import Checkpoint
from stratagem.training.course import NO_PLAN, NOTHING_TO_DO, Assignment, Receipt
from stratagem.training.curriculum import Pool
from stratagem.training.jobs import Job
from stratagem.training.learner import Learner
from stratagem.training.lessons import Lesson
from stratagem.training.problems import Exercise, Source
from stratagem.training.replay import Replay
from stratagem.training.settings import Settings
from stratagem.training.study import Findings, Terms, study

_RECENT = 50
_HEADROOM = 3
"""A search gets this many times the expansions that recent successes took."""
_LEAST_SUCCESSES = 0.05
_FEWEST_SURVEYS = 0.02
"""Surveys get as rare as their successes, down to this share of the problems."""
_AFTER_SUCCESS, _AFTER_FAILURE, _MOST_STRAIN = 0.9, 1.2, 50
"""The *strain* rises while over a third of the studies fail. Searches then get longer and greedier, and each
takes the easiest of up to that many problems."""


class Backlog:
    is_endless = True
    n_planned = 0

    def __init__(
        self, sources: Sequence[Source], read: Callable[[Source], Exercise | None], settings: Settings
    ) -> None:
        self._sources, self._read, self._settings = list(sources), read, settings
        self._replay = Replay[Lesson](settings.replay_size)
        self._expansions, self._surveys = deque([0], _RECENT), deque([True], _RECENT)
        self._strain, self._successes = 1.0, deque([False], _RECENT)
        self._pool_of: dict[str, Pool] = {}
        self._dropped: set[str] = set()
        self.unsolved: list[str] = []

    @property
    def pools(self) -> dict[str, int]:
        counts = Counter(self._pool_of.values())
        counts[Pool.UNSOLVED] = max(0, len(self._sources) - len(self._pool_of))
        return {pool.value: counts[pool] for pool in Pool}

    @property
    def max_expansions(self) -> int:
        """It grows with what successes take, and while they are rare."""
        least = self._settings.episode_expansions
        wanted = max(least, _HEADROOM * fmean(self._expansions), least * self._strain**0.5 / 2)
        return min(int(wanted), least << self._settings.episode_doublings)

    def restore(self, checkpoint: Checkpoint, vocabulary: Vocabulary, budget: Budget) -> None:
        """A few studies bring back all that is kept here."""

    def note(self, checkpoint: Checkpoint) -> None:
        """See `restore`."""

    def assign(self, vocabulary: Vocabulary, parameters: Float32s, rng: np.random.Generator) -> Assignment:
        n_candidates = round(self._strain ** min(1, 1.5 * rng.random()))
        exercise = min((self._draw(rng) for _ in range(n_candidates)), key=_unmet_goals)
        job = Job(exercise.task, vocabulary, parameters, self._settings, rng.spawn(1)[0])
        may_survey = rng.random() < max(_FEWEST_SURVEYS, 2 * fmean(self._surveys) ** 2)
        weight = self._settings.search_weight * self._strain**0.4
        terms = Terms(
            weight, self.max_expansions, may_survey, is_cold=fmean(self._successes) < _LEAST_SUCCESSES
        )
        return Assignment(exercise, partial(study, job, terms), partial(self._take, exercise.digest))

    def _draw(self, rng: np.random.Generator) -> Exercise:
        while self._sources:
            index = int(rng.integers(len(self._sources)))
            exercise = self._read(self._sources[index])
            if exercise and exercise.digest not in self._dropped:
                return exercise
            del self._sources[index]
        raise InputError("none of the training problems has a plan to learn from")

    def _take(self, digest: str, findings: Findings) -> Receipt:
        if findings.is_unsolvable or findings.expansions == 0:
            reason = "" if digest in self._dropped else NO_PLAN if findings.is_unsolvable else NOTHING_TO_DO
            self._dropped.add(digest)
            return Receipt(skip_reason=reason)
        if findings.is_surveyed is not None:
            self._surveys.append(findings.is_surveyed)
        self._successes.append(bool(findings.expansions or findings.is_surveyed))
        factor = _AFTER_SUCCESS if self._successes[-1] else _AFTER_FAILURE
        self._strain = min(max(factor * self._strain, 1), _MOST_STRAIN)
        if findings.expansions:
            is_direct = findings.expansions == findings.plan_length
            self._pool_of[digest] = Pool.SOLVED if is_direct else Pool.SATISFICED
            self._expansions.append(findings.expansions)
        else:
            self._pool_of.pop(digest, None)
        self._replay.extend(findings.lessons)
        return Receipt(len(findings.lessons) / self._settings.expansions_per_update)

    def teach(self, learner: Learner, rng: np.random.Generator) -> tuple[float, Sequence[Graph]]:
        lessons = self._replay.draw(self._settings.replay_batch, rng)
        return learner.study(lessons), [lesson.graph for lesson in lessons]


def _unmet_goals(exercise: Exercise) -> float:
    return goal_count(StateSpace(exercise.task))(INITIAL_STATE)
