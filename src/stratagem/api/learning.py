"""Learning a model: checks all input before any work is done, and keeps the output file whole."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from stratagem.api.inputs import DomainLike, Problems, as_domain, connect, count_cores, list_problems
from stratagem.budget import Budget
from stratagem.errors import InputError, LimitError, ModelError
from stratagem.files import FilePath, back_up, check_writable
from stratagem.network.guide import JUDGING_HEADS
from stratagem.network.model import Model, as_model, load_model
from stratagem.network.network import Network
from stratagem.pddl import Domain
from stratagem.training import settings as recipes
from stratagem.training.backlog import Backlog
from stratagem.training.course import Course
from stratagem.training.drill import Drill
from stratagem.training.learner import Differentiable
from stratagem.training.problems import (
    MOST_AT_ONCE,
    MOST_HELD_OUT,
    Exercise,
    Source,
    cost_scale,
    hold_out,
    read_exercise,
    read_exercises,
)
from stratagem.training.progress import Progress
from stratagem.training.searchers import Searchers
from stratagem.training.start import fresh_model, settings_for, without_history
from stratagem.training.trainer import Listeners, Trainer

_MOST_WORKERS = 1024
_MOST_LEARNER_THREADS = 4


def learn(
    domain: DomainLike,
    problems: Problems,
    *,
    output: FilePath | None = None,
    time_limit: float | None = recipes.DEFAULT_TIME_LIMIT,
    seed: int = 0,
    workers: int | None = None,
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
    validation: Problems | None = None,
    init: Model | FilePath | None = None,
    resume: bool = False,
    device: str | None = None,
    cluster: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    on_warning: Callable[[str], None] | None = None,
) -> Model:
    """Learn from small problems, until the model stops improving, the time is up or Ctrl-C is pressed.

    The model is saved to `output` as training goes, and `resume` goes on from there. `settings` change those
    of the `recipe`. Without `validation` problems, some of the `problems` are held out. A problem that is
    broken or has no plan is skipped, and named to `on_warning` or else in a Python warning. With a
    `device`, such as "cuda", PyTorch computes the gradients there. Searchers run on the Ray `cluster`, if
    its address is given.
    """
    _check_numbers(time_limit, seed, workers)
    if resume and output is None:
        raise InputError("resuming needs the output file of the earlier run")
    budget, warn = Budget(time_limit), on_warning or _warn
    parsed, changes = as_domain(domain), settings or {}
    sources = list_problems(problems, domain)
    earlier = _earlier_output(output)
    start = earlier if resume and earlier else None if init is None else without_history(as_model(init))
    is_deep = start.architecture.heads == JUDGING_HEADS if start else len(sources) > MOST_AT_ONCE
    chosen = recipes.recipe(recipe or ("deep" if is_deep else "default"))
    if resume and earlier and not recipe:  # like the time limit, the limit on updates is not inherited
        chosen = chosen.changed(earlier.settings | {"max_updates": chosen.max_updates})
    chosen = chosen.changed(changes)
    if start:
        start.vocabulary.check(parsed)
        chosen = settings_for(start, chosen, recipes.NETWORK_SETTINGS if recipe else changes)

    try:
        held = None if validation is None else list_problems(validation, domain)
        course, held_out, sample = _prepare(parsed, sources, held, chosen, warn, budget)
    except LimitError as error:
        raise type(error)(f"{error} before the problems were read") from None
    start = start or fresh_model(parsed, chosen, cost_scale(sample), seed)
    network = _learning_network(start, device, workers or count_cores())
    needs_backup = bool(earlier) and not resume

    def save(model: Model) -> None:
        nonlocal needs_backup
        if output is None:
            return
        if needs_backup:
            if not (model.checkpoint.get("updates") or model.checkpoint.get("stopped")):
                return
            warn(f"the model that was in {output} is kept as {back_up(output)}")
            needs_backup = False
        model.save(output)

    with connect(cluster) as nodes:
        if resume and not earlier:
            warn(f"there is no {output} to resume, so training starts anew")
        save(replace(start, settings=chosen.to_json()))
        workers = workers or (nodes.cores if nodes else count_cores())
        searchers = Searchers(start.architecture, workers, budget, nodes)
        listeners = Listeners(save, on_progress or (lambda _: None), warn)
        return Trainer(start, network, chosen, course, held_out, seed, searchers, budget, listeners).run()


def _prepare(
    domain: Domain,
    sources: Sequence[Source],
    held: Sequence[Source] | None,
    settings: recipes.Settings,
    warn: Callable[[str], None],
    budget: Budget,
) -> tuple[Course, list[Exercise], list[Exercise]]:
    """The course, the problems for validation, and some problems to take the usual cost from."""
    read = partial(read_exercises, domain, warn=warn, poll=budget.check)
    if settings.lessons:
        read_one = partial(read_exercise, domain, warn, budget.check)
        if held is None:
            sources, spare = hold_out(sources, settings.validation_share)
            held_out = [*filter(None, map(read_one, spare))] or read(sources[:MOST_HELD_OUT])
        else:
            held_out = read(held)
        return Backlog(sources, read_one, settings), held_out, held_out
    exercises = read(sources)
    exercises, held_out = (
        hold_out(exercises, settings.validation_share) if held is None else (exercises, read(held))
    )
    return Drill(exercises, settings), held_out, exercises


def _learning_network(model: Model, device: str | None, workers: int) -> Differentiable:
    if device is None:
        return Network(model.architecture, min(workers, _MOST_LEARNER_THREADS))
    from stratagem.network.device import DeviceNetwork

    return DeviceNetwork(model.architecture, device)


def _check_numbers(time_limit: float | None, seed: int, workers: int | None) -> None:
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"time_limit must be above 0, but is {time_limit}")
    if seed < 0:
        raise InputError(f"seed must not be negative, but is {seed}")
    if workers is not None and not 1 <= workers <= _MOST_WORKERS:
        raise InputError(f"workers must be from 1 to {_MOST_WORKERS}, but is {workers}")


def _earlier_output(output: FilePath | None) -> Model | None:
    """The model in the output file. Any other content may be a slip of the hand, and is not overwritten."""
    if output is None:
        return None
    check_writable(output)
    if not Path(output).is_file() or not Path(output).stat().st_size:
        return None
    try:
        return load_model(output)
    except ModelError as error:
        raise ModelError(f"{error}; delete it, or choose another output") from None


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=1)
