"""Planning for one problem: reading, search, and the check that every plan must pass."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from stratagem import clock
from stratagem.api.inputs import DomainLike, ProblemLike, as_problem, count_cores
from stratagem.budget import Budget
from stratagem.errors import OutOfMemoryError, OutOfTimeError, StratagemError
from stratagem.files import FilePath
from stratagem.pddl import Action, Problem, Step, validate_plan
from stratagem.search.options import Options
from stratagem.search.planner import Planner
from stratagem.search.result import Result, Status
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.state import State
from stratagem.task.task import compile_task

if TYPE_CHECKING:
    from stratagem.network.model import Model

INTERRUPTED = "interrupted"
"""The message of a result that had a plan when Ctrl-C was pressed."""


def plan(
    domain: DomainLike,
    problem: ProblemLike,
    model: "Model | FilePath | None" = None,
    *,
    heuristic: Callable[[State], float] | None = None,
    on_plan: Callable[[Result], None] | None = None,
    **options: Any,
) -> Result:
    """Solve a problem. The `options` are the fields of `Options`.

    `heuristic` replaces the built-in ones, and `on_plan` gets each better plan as it is found. A limit that
    is reached gives a result with that status. Bad input raises `InputError`.
    """
    started, settings = clock.now(), Options(**options)
    budget = Budget(settings.time_limit, settings.memory_limit)
    planner: Planner | None = None
    best: Result | None = None

    def counted(result: Result) -> Result:
        if planner:
            result = replace(result, expansions=planner.expansions, evaluations=planner.evaluations)
        return replace(result, seconds=clock.now() - started)

    try:
        if model is not None:
            from stratagem.network.model import as_model  # slow to import

            model = as_model(model)
        problem = as_problem(domain, problem, budget.check)
        guide = None
        if model:
            model.vocabulary.check(problem.domain)
            guide = partial(model.guide, threads=settings.threads or count_cores())
        planner = Planner(compile_task(problem, budget.check), settings, budget, guide, heuristic)
        for actions in planner.plans():
            best = counted(_checked(problem, actions))
            if on_plan:
                on_plan(best)
        failure = Result(planner.status, message=planner.message)
    except OutOfTimeError as error:
        failure = Result(Status.TIMEOUT, message=str(error))
    except (OutOfMemoryError, MemoryError) as error:
        failure = Result(Status.OUT_OF_MEMORY, message=str(error) or "memory ran out")
    except KeyboardInterrupt:
        if not best:
            raise
        best = replace(best, message=INTERRUPTED)
    return counted(best or failure)


def initial_state(domain: DomainLike, problem: ProblemLike) -> State:
    """The start of a walk through a problem's states."""
    return State(StateSpace(compile_task(as_problem(domain, problem))), INITIAL_STATE)


def _checked(problem: Problem, actions: list[Action]) -> Result:
    validation = validate_plan(problem, actions)
    if not validation:
        raise StratagemError(f"a fault in Stratagem led to an invalid plan ({validation.message})")
    return Result(
        Status.SOLVED, [Step(action) for action in actions], validation.cost, has_metric=problem.has_metric
    )
