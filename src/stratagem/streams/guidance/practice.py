"""Learning from practice: solve small problems, fit the network to their lessons, and solve more with it."""

import inspect
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import count, cycle, islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from stratagem import clock
from stratagem.network.model import Model
from stratagem.network.vocabulary import Symbol
from stratagem.streams.guidance.fitting import SETTINGS, blank_model, fit
from stratagem.streams.guidance.lesson import Lesson, lesson_of
from stratagem.streams.guidance.outline import check_declared, declared
from stratagem.streams.language import PDDLProblem, StreamError
from stratagem.streams.objects import describe
from stratagem.streams.settings import Settings
from stratagem.streams.solver import attempt

_ROUNDS = ((0.15, 0.25), (0.45, 0.6), (0.75, 0.99))
"""The shares of the time by which each round's solving, and then its fitting, are over."""
_LAST_SOLVE = 0.9
"""The share of the time at which a solve that is still running is stopped."""
_LONGEST_SOLVE = 0.1
"""As a share of the time. It doubles with each failure before the first success."""
_TIMES_THE_USUAL, _SOLVES_TO_TELL = 20, 5
"""A problem is also given up after so many times the median, once there is one."""
_HELD_OUT = round(1 / SETTINGS.validation_share)
"""One in so many problems."""


def learn(
    problems: Iterable[Any] | Callable[..., Any], *, time_limit: float = 120.0, seed: int = 0, **options: Any
) -> Model:
    """Practise on small problems, for at most so many seconds, and return a model for `solve`.

    `problems` may be a function that makes one. It gets a seed as its parameter `seed`, or else as the one
    argument that it needs. The `options` are those of `solve`, such as `features`, and a problem with its own
    is given as a pair `(problem, options)`. Ctrl-C returns the model of the last round, if there is one.
    """
    if not (isinstance(time_limit, Real) and 0 < time_limit < math.inf):
        raise StreamError(f"time_limit must be a positive number of seconds, but is {describe(time_limit)}")
    if not isinstance(seed, Integral) or seed < 0:
        raise StreamError(f"seed must be a whole number that is not negative, but is {describe(seed)}")
    _settings_of(options)
    start, rng, model = clock.now(), np.random.default_rng(seed), None
    practice = _Practice(_Source(problems, rng), options, time_limit)
    try:
        for solved_by, fitted_by in _ROUNDS:
            practice.solve(model, start + solved_by * time_limit)
            if practice.lessons:
                model = practice.fit(model, start + fitted_by * time_limit, seed, rng)
    except KeyboardInterrupt:
        if not model:
            raise
    if not model:
        raise StreamError(f"there is nothing to learn from: {practice.trouble}")
    return model


def _settings_of(options: Mapping[str, Any]) -> Settings:
    return Settings.of({name: value for name, value in options.items() if name != "algorithm"})


def _seeded(make: Callable[..., Any]) -> Callable[[int], Any]:
    """A seed must not land in a parameter such as `size=6`, which would ask for a billion objects."""
    signature = inspect.signature(make)
    own = signature.parameters.values()
    named = [p for p in own if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    needed = [p for p in named if p.default is p.empty]
    taker = next((p for p in named if p.name == "seed"), needed[0] if needed else None)
    if any(p is not taker for p in needed):
        raise StreamError(f"a function that makes problems may need only a seed, but takes {signature}")
    if taker is None:
        return make if any(p.kind == p.VAR_POSITIONAL for p in own) else lambda _: make()
    return make if taker.kind == taker.POSITIONAL_ONLY else lambda seed: make(**{taker.name: seed})


class _Source:
    """Gives each problem with a number. A list is gone through again, at most once in a round."""

    def __init__(self, problems: Any, rng: np.random.Generator) -> None:
        self._most = None
        self._seed: int | None = None
        self._stream: Iterator[tuple[int, Any]]
        if callable(problems):
            self._stream = enumerate(self._made(_seeded(problems), rng))
        elif isinstance(problems, str | Mapping) or not isinstance(problems, Iterable):
            raise StreamError(
                f"expected problems, or a function that makes one, but got {describe(problems)}"
            )
        elif isinstance(problems, Sequence):
            listed = [problems] if isinstance(problems, PDDLProblem) else problems
            self._stream, self._most = cycle(enumerate(listed)), len(listed)
        else:
            self._stream = enumerate(problems)

    def round(self) -> Iterator[tuple[int, Any, Mapping[str, Any]]]:
        for number, item in islice(self._stream, self._most):
            is_pair = isinstance(item, Sequence) and len(item) == 2 and isinstance(item[1], Mapping)
            yield (number, item[0], item[1]) if is_pair else (number, item, {})

    @contextmanager
    def naming(self, number: int) -> Iterator[None]:
        """An error says which problem it came from, so that it can be met again without the practice."""
        try:
            yield
        except Exception as error:
            origin = f"at index {number}" if self._seed is None else f"from the seed {self._seed}"
            error.add_note(f"while practising on the problem {origin}")
            raise

    def _made(self, make: Callable[[int], Any], rng: np.random.Generator) -> Iterator[Any]:
        for number in count():
            self._seed = int(rng.integers(1 << 31))
            with self.naming(number):
                problem = make(self._seed)
            yield problem


class _Practice:
    def __init__(self, source: _Source, options: Mapping[str, Any], seconds: float) -> None:
        self._source, self._options = source, options
        self._longest, self._last_solve = _LONGEST_SOLVE * seconds, clock.now() + _LAST_SOLVE * seconds
        self.lessons: list[tuple[int, Lesson]] = []
        self.trouble = "there are no problems"
        """Why the last problem taught nothing."""
        self._seconds: list[float] = []
        self._tallies: dict[str, Counter[str]] = defaultdict(Counter)
        self._domain, self._declared = "", set[Symbol]()

    def solve(self, model: Model | None, end: float) -> None:
        for number, problem, own in self._source.round():
            if (limit := min(self._longest, self._last_solve - clock.now())) <= 0:
                break
            if len(self._seconds) >= _SOLVES_TO_TELL:
                limit = min(limit, _TIMES_THE_USUAL * statistics.median(self._seconds))
            options = {**self._options, **own} | ({"model": model} if model else {})
            with self._source.naming(number):
                self._try(number, problem, options | {"max_time": min(limit, _settings_of(options).max_time)})
            self._longest *= 1 if self._seconds else 2
            if clock.now() > end:
                break

    def _try(self, number: int, problem: Any, options: Mapping[str, Any]) -> None:
        solution, run = attempt(problem, **options)
        self.trouble = (
            f"no problem was solved within {options['max_time']:.3g} s; {solution.diagnosis.reason}"
        )
        if run:
            if not self._declared:
                self._domain, self._declared = run.problem.domain.name, declared(run.problem)
            check_declared(self._declared, run.problem, "the first problem")
            for stream in run.problem.streams:
                self._tallies[stream.name].update(asdict(run.knowledge.tallies[stream]))
        if run and run.best:
            self.trouble = "the problems have no initial objects"
            self._seconds.append(solution.seconds)
            self.lessons += [(number, lesson)] if len((lesson := lesson_of(run)).answers) else []

    def fit(self, model: Model | None, end: float, seed: int, rng: np.random.Generator) -> Model:
        """It starts afresh if there are facts or vectors that the model has not met."""
        everything = [lesson for _, lesson in self.lessons]
        blank = blank_model(self._domain, self._declared, everything, seed)
        model = model if model and model.vocabulary == blank.vocabulary else blank
        kept = [lesson for number, lesson in self.lessons if (number + 1) % _HELD_OUT]
        held_out = [lesson for number, lesson in self.lessons if not (number + 1) % _HELD_OUT]
        model = fit(model, kept or everything, held_out or everything, end, rng)
        measured = {
            "streams": {name: dict(tally) for name, tally in self._tallies.items()},
            "early_tests": sorted({name for lesson in everything for name in lesson.spoilers}),
            "seconds": statistics.median(self._seconds),
        }
        return replace(model, statistics=model.statistics | measured)
