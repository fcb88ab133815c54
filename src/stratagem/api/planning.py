"""Planning for one problem: reading, search, and the check that every plan must pass."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from stratagem import clock
from stratagem.api.inputs import DomainLike, ProblemLike, ProblemText, as_problem, count_cores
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
    problem: ProblemLike | ProblemText,
    model: Model | FilePath | None = None,
    *,
    heuristic: Callable[[State], float] | None = None,
    on_plan: Callable[[Result], None] | None = None,
    **options: Any,
) -> Result:
    """Solve a problem. The `options` are the fields of `Options`.

    `heuristic` replaces the built-in ones, and `on_plan` gets each better plan as it is found. A limit that
    is reached gives a result with that status. Bad input raises `InputError`.
    """
    run = Run(Options(**options))
    try:
        for result in run.plans(domain, problem, model, heuristic):
            if on_plan:
                on_plan(result)
    except KeyboardInterrupt:
        if run.result.plan is None:
            raise
        return replace(run.result, message=INTERRUPTED)
    return run.result


class Run:
    """One call of `plan`, for callers that want to take its plans one by one. The clock starts here."""

    def __init__(self, options: Options) -> None:
        self._started, self._options = clock.now(), options
        self._budget = Budget(options.time_limit, options.memory_limit)
        self._planner: Planner | None = None
        self._outcome = Result(Status.GAVE_UP)

    @property
    def result(self) -> Result:
        """The best plan so far, or else why there is none."""
        result, planner = self._outcome, self._planner
        if planner:
            result = replace(result, expansions=planner.expansions, evaluations=planner.evaluations)
        return replace(result, seconds=clock.now() - self._started)

    def plans(
        self,
        domain: DomainLike,
        problem: ProblemLike | ProblemText,
        model: Model | FilePath | None = None,
        heuristic: Callable[[State], float] | None = None,
    ) -> Iterator[Result]:
        budget, options, guide = self._budget, self._options, None
        try:
            problem = as_problem(domain, problem, budget.check)
            if model is not None:
                from stratagem.network.model import as_model  # slow to import

                model = as_model(model)
                model.vocabulary.check(problem.domain)
                guide = partial(model.guide, threads=options.threads or count_cores())
                options = replace(options, weight=model.weight) if options.weight is None else options
            task = compile_task(problem, budget.check)
            planner = self._planner = Planner(task, options, budget, guide, heuristic)
            for actions in planner.plans():
                self._outcome = _checked(problem, actions)
                yield self.result
            failure = Result(planner.status, message=planner.message)
        except OutOfTimeError as error:
            failure = Result(Status.TIMEOUT, message=str(error))
        except (OutOfMemoryError, MemoryError) as error:
            failure = Result(Status.OUT_OF_MEMORY, message=str(error) or "memory ran out")
        if self._outcome.plan is None:
            self._outcome = failure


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
