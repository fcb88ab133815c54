"""The training loop. The calling thread owns all state and learns; episodes and validation run beside it.

Jobs get snapshots of the weights, and their results are taken in a fixed order at fixed update counts. So a
run depends on its seed and its number of workers, and not on timing, until a time limit cuts in.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from stratagem import clock
from stratagem.budget import Budget
from stratagem.errors import LimitError, OutOfMemoryError
from stratagem.network.model import Model
from stratagem.structs import Float32s
from stratagem.training.checkpoint import Checkpoint, learner_vectors, restore_learner
from stratagem.training.course import Assignment, Course
from stratagem.training.learner import Differentiable, Learner, snapshot
from stratagem.training.problems import Exercise
from stratagem.training.progress import Progress, Stop
from stratagem.training.searchers import Searchers, is_successful
from stratagem.training.settings import Settings
from stratagem.training.validation import Plateau, Score, validate

_LOSS_DECAY = 0.98
_SECONDS_BETWEEN_REPORTS = 0.25
_SECONDS_BETWEEN_SAVES, _MOST_SECONDS_UNSAVED, _SHARE_FOR_SAVING = 2.0, 15.0, 0.01
"""A large model is saved less often."""
_MOST_NAMES = 10
_PASSES = 4
"""An update costs about as much as scoring its states so many times."""
_RESERVED_VALIDATIONS, _MOST_RESERVED = 3, 0.2
"""To score the last weights, updates end so many validations early, but within this share of the time."""


@dataclass(frozen=True)
class Listeners:
    save: Callable[[Model], None]
    report: Callable[[Progress], None]
    warn: Callable[[str], None]


class Trainer:
    """One run. It begins with the weights of `model`, and goes on from its checkpoint if it has one."""

    def __init__(
        self,
        model: Model,
        network: Differentiable,
        settings: Settings,
        course: Course,
        held_out: Sequence[Exercise],
        seed: int,
        searchers: Searchers,
        budget: Budget,
        listeners: Listeners,
    ) -> None:
        self._model = replace(model, settings=settings.to_json(), curve=list(model.curve))
        """It has the best weights so far."""
        self._settings, self._held_out, self._budget, self._listeners = settings, held_out, budget, listeners
        self._checkpoint = replace(Checkpoint(**deepcopy(model.checkpoint)), stopped="")
        self._rng = np.random.default_rng([seed, self._checkpoint.updates])
        self._started = clock.now() - self._checkpoint.seconds
        self._reported, self._next_save = clock.now(), clock.now() + _SECONDS_BETWEEN_SAVES

        self._learner = Learner(network, model.parameters, settings)
        restore_learner(self._learner, model)
        self._course = course
        self._updates_due = self._loss = 0.0

        self._searchers = searchers
        self._episodes: deque[tuple[Assignment, Future[object]]] = deque()
        self._n_ahead = 2 * (searchers.workers - 1)
        self._validation: tuple[Float32s, Future[Score]] | None = None
        self._plateau = Plateau(settings.patience, is_noisy=course.is_endless)
        self._last_score = Score(len(held_out), 0, 0.0)
        self._kept_score: Score | None = None
        self._work = 0
        """Of the updates since the last validation began, in the units of `Score.work`."""

    def run(self) -> Model:
        """Train until something stops it, Ctrl-C included, and return the best model."""
        try:
            stop = self._train()
        except LimitError as error:
            stop = Stop.MEMORY if isinstance(error, OutOfMemoryError) else Stop.TIME_LIMIT
        except KeyboardInterrupt:
            stop = Stop.INTERRUPTED
        finally:
            self._searchers.close()
        if self._validation and is_successful(self._validation[1]):
            self._finish_validation()
        self._checkpoint.stopped = stop
        self._listeners.report(self._progress())
        model = self._save()
        if stop != Stop.INTERRUPTED:
            self._name_the_unsolved()
        return model

    def _name_the_unsolved(self) -> None:
        if not self._kept_score:
            self._listeners.warn("no validation ended in time, so the model has the last weights")
        elif names := list(dict.fromkeys(self._course.unsolved + sorted(self._kept_score.failed))):
            more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
            self._listeners.warn(f"training did not learn to solve {', '.join(names[:_MOST_NAMES])}{more}")

    def _train(self) -> Stop:
        settings, learner = self._settings, self._learner
        self._course.restore(self._checkpoint, self._model.vocabulary, self._budget)
        if self._checkpoint.is_trained:
            self._start_validation(self._model.parameters)
            self._finish_validation()
        seconds, first_update = self._budget.seconds_left, learner.updates
        anneals = self._course.is_endless and min(seconds, settings.max_updates) < math.inf
        most_reserved = _MOST_RESERVED * seconds
        while learner.updates < settings.max_updates:
            reserved = min(_RESERVED_VALIDATIONS * self._validation_seconds(), most_reserved)
            if self._budget.seconds_left < reserved:
                break
            self._budget.check()
            self._tell()
            if self._updates_due < 1:
                self._take_episode()
                continue
            if anneals:
                self._anneal(seconds, reserved, first_update)
            self._update()
            # Large validation problems are scored less often, so that they do not crowd out learning.
            if learner.updates % settings.validation_period == 0 and self._work >= self._last_score.work:
                if self._finish_validation() and not anneals and not self._halve_rate():
                    return Stop.CONVERGED
                self._start_validation(snapshot(learner.adam.average))
        self._finish_validation()
        self._start_validation(snapshot(learner.adam.average))
        self._finish_validation()
        return Stop.TIME_LIMIT if learner.updates < settings.max_updates else Stop.MAX_UPDATES

    def _validation_seconds(self) -> float:
        """What the latest took, or infinity before any has ended."""
        if self._validation and is_successful(self._validation[1]):
            return self._validation[1].result().seconds
        return self._last_score.seconds or math.inf

    def _take_episode(self) -> None:
        """Learn of the oldest episode, while the next ones run."""
        while len(self._episodes) <= self._n_ahead:
            assignment = self._course.assign(
                self._model.vocabulary, snapshot(self._learner.parameters), self._rng
            )
            self._episodes.append((assignment, self._searchers.submit(assignment.work)))
        (exercise, _, take), future = self._episodes.popleft()
        receipt = take(self._searchers.result(future))
        self._checkpoint.episodes += 1
        self._updates_due += receipt.updates
        if receipt.skip_reason:
            self._held_out = [
                held for held in self._held_out if held.digest != exercise.digest
            ] or self._held_out
            self._listeners.warn(f"skipping {exercise.name}: {receipt.skip_reason}")

    def _anneal(self, seconds: float, reserved: float, first_update: int) -> None:
        """With fresh problems, learning goes on to the limit. So the rate falls in the second half."""
        if (most := self._settings.max_updates) < math.inf:
            left = (most - self._learner.updates) / (most - first_update)
        else:
            left = (self._budget.seconds_left - reserved) / (seconds - reserved)
        full = self._settings.learning_rate / 2**self._checkpoint.halvings
        self._learner.rate = full * min(max(2 * left, 0), 1)

    def _update(self) -> None:
        loss, graphs = self._course.teach(self._learner, self._rng)
        self._work += _PASSES * sum(int(graph.weights.sum()) for graph in graphs)
        self._loss = _LOSS_DECAY * self._loss + (1 - _LOSS_DECAY) * loss if self._loss else loss
        self._updates_due -= 1

    def _start_validation(self, parameters: Float32s) -> None:
        job = partial(validate, self._held_out, self._model.vocabulary, parameters)
        self._validation, self._work = (parameters, self._searchers.submit(job)), 0

    def _finish_validation(self) -> bool:
        """Keep the validated weights if they are among the best. Returns whether training is on a plateau."""
        if not self._validation:
            return False
        (parameters, future), self._validation = self._validation, None
        self._last_score = score = self._searchers.result(future)
        if self._plateau.is_among_best(score):
            self._model, self._kept_score = replace(self._model, parameters=parameters), score
            self._checkpoint.is_trained = True
        self._model.curve.append(asdict(self._progress()))
        return self._plateau.is_reached(score, self._course.n_planned)

    def _halve_rate(self) -> bool:
        if self._checkpoint.halvings >= self._settings.halvings:
            return False
        self._checkpoint.halvings += 1
        self._learner.rate /= 2
        return True

    def _tell(self) -> None:
        if clock.now() > self._reported + _SECONDS_BETWEEN_REPORTS:
            self._reported = clock.now()
            self._listeners.report(self._progress())
        if (started := clock.now()) > self._next_save:
            self._save()
            pause = min((clock.now() - started) / _SHARE_FOR_SAVING, _MOST_SECONDS_UNSAVED)
            self._next_save = clock.now() + max(pause, _SECONDS_BETWEEN_SAVES)

    def _progress(self) -> Progress:
        return Progress(
            seconds=round(clock.now() - self._started, 2),
            updates=self._learner.updates,
            episodes=self._checkpoint.episodes,
            loss=round(self._loss, 4),
            learning_rate=self._learner.rate,
            pools=self._course.pools,
            validation_problems=len(self._held_out),
            validation_solved=self._last_score.solved,
            validation_cost=self._last_score.cost,
            best_solved=self._kept_score.solved if self._kept_score else None,
        )

    def _save(self) -> Model:
        checkpoint, learner = self._checkpoint, self._learner
        checkpoint.seconds = clock.now() - self._started
        checkpoint.updates, checkpoint.adam_steps = learner.updates, learner.adam.steps
        self._course.note(checkpoint)
        model = replace(
            self._model, checkpoint=dict(vars(checkpoint)), checkpoint_vectors=learner_vectors(learner)
        )
        if not checkpoint.is_trained:
            model = replace(model, parameters=snapshot(learner.adam.average))
        self._listeners.save(model)
        return model
