"""GSP's course: episodes on the same problems again and again, and Q-learning on their transitions."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stratagem.budget import Budget
from stratagem.network.graph import Graph
from stratagem.network.vocabulary import Vocabulary
from stratagem.structs import Float32s
from stratagem.training.checkpoint import Checkpoint
from stratagem.training.course import NO_PLAN, NOTHING_TO_DO, Assignment, Receipt
from stratagem.training.curriculum import Curriculum, Entry, Pool
from stratagem.training.episode import Episode, retrace
from stratagem.training.jobs import Job
from stratagem.training.learner import Learner
from stratagem.training.problems import Exercise
from stratagem.training.replay import Replay, Transition
from stratagem.training.settings import Settings


class Drill:
    is_endless = False

    def __init__(self, exercises: Sequence[Exercise], settings: Settings) -> None:
        self._settings, self._curriculum = settings, Curriculum(exercises, settings)
        self._replay = Replay[Transition](settings.replay_size)

    @property
    def pools(self) -> dict[str, int]:
        return self._curriculum.pools

    @property
    def n_planned(self) -> int:
        return sum(bool(entry.best) for entry in self._curriculum.entries)

    @property
    def unsolved(self) -> list[str]:
        return [e.exercise.name for e in self._curriculum.entries if e.failures and not e.best]

    def restore(self, checkpoint: Checkpoint, vocabulary: Vocabulary, budget: Budget) -> None:
        for entry in self._curriculum.entries:
            actions = checkpoint.plans.get(entry.exercise.digest)
            if actions is not None and (plan := retrace(entry.exercise.task, vocabulary, actions, budget)):
                self._curriculum.offer(entry, plan)
                entry.pool = Pool(checkpoint.pools[entry.exercise.digest])

    def note(self, checkpoint: Checkpoint) -> None:
        for entry in self._curriculum.entries:
            if entry.best:
                checkpoint.pools[entry.exercise.digest] = entry.pool
                checkpoint.plans[entry.exercise.digest] = entry.best.actions

    def assign(self, vocabulary: Vocabulary, parameters: Float32s, rng: np.random.Generator) -> Assignment:
        entry = self._curriculum.draw(rng)
        job = Job(entry.exercise.task, vocabulary, parameters, self._settings, rng.spawn(1)[0])
        if entry.best and entry.pool == Pool.SOLVED and rng.random() < self._settings.variation_share:
            work = partial(job.solve_variation, entry.best.actions)
        else:
            work = partial(job.solve, *self._curriculum.expansions_for(entry))
        return Assignment(entry.exercise, work, partial(self._take, entry))

    def _take(self, entry: Entry, episode: Episode) -> Receipt:
        if not episode.is_variation and (
            episode.is_unsolvable or (episode.plan and not episode.plan.actions)
        ):
            reason = NO_PLAN if episode.is_unsolvable else NOTHING_TO_DO
            return Receipt(skip_reason=reason if self._curriculum.drop(entry) else "")
        self._curriculum.record(entry, episode)
        transitions = episode.transitions(self._settings.dead_end_targets)
        self._replay.extend(transitions)
        return Receipt(len(transitions) / self._settings.expansions_per_update)

    def teach(self, learner: Learner, rng: np.random.Generator) -> tuple[float, Sequence[Graph]]:
        settings = self._settings
        learner.dead_end_cost = max(settings.dead_end_cost, 2 * self._curriculum.longest_plan)
        replayed = self._replay.draw(settings.replay_batch, rng)
        planned = self._curriculum.draw_from_plans(settings.plan_batch, rng)
        return learner.update(replayed, planned), [each.graph for each in (*replayed, *planned)]
