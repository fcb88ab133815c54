"""The entry points."""

import math
from collections.abc import Sequence
from typing import Any

from stratagem import clock
from stratagem.budget import Budget
from stratagem.errors import LimitError, OutOfTimeError
from stratagem.network.model import as_model
from stratagem.pddl.messages import unknown
from stratagem.search.result import Status
from stratagem.streams.diagnosis import Diagnosis, diagnose
from stratagem.streams.guidance.advice import advise, check_model, with_learned_hints
from stratagem.streams.incremental import incremental
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.language import StreamError
from stratagem.streams.optimistic import Optimistic
from stratagem.streams.problem import load_problem
from stratagem.streams.run import Finished, Run
from stratagem.streams.scope import Advice
from stratagem.streams.settings import Algorithm, Settings
from stratagem.streams.solution import Certificate, Solution


def solve(problem: Sequence[Any], algorithm: str | None = Algorithm.ADAPTIVE, **options: Any) -> Solution:
    """Plan with `"adaptive"`, `"binding"`, `"focused"` or `"incremental"`. `Settings` lists the options."""
    return attempt(problem, algorithm, **options)[0]


def attempt(
    problem: Sequence[Any], algorithm: str | None = Algorithm.ADAPTIVE, **options: Any
) -> tuple[Solution, Run | None]:
    """The solution, and the run unless a limit came first."""
    if algorithm is not None and algorithm not in list(Algorithm):
        raise StreamError(unknown("algorithm", str(algorithm), list(Algorithm)))
    settings, start = Settings.of(options), clock.now()
    budget = Budget(
        settings.max_time, None if settings.max_memory == math.inf else settings.max_memory / 1024
    )
    knowledge = run = None
    try:
        loaded = load_problem(
            problem, settings.stream_info, settings.constraints, settings.unit_costs, budget.check
        )
        advice = Advice()
        if settings.model is not None:
            check_model(model := as_model(settings.model), loaded, settings.features)
            advice = advise(model, loaded, settings.features, budget.check)
            loaded = with_learned_hints(model, loaded)
        knowledge = Knowledge(loaded, budget, settings.verbose)
        run = Run(knowledge, settings, start)
        if algorithm == Algorithm.INCREMENTAL:
            for _ in incremental(run, skips_lazy_tests=False):
                pass
        else:
            Optimistic(run, Algorithm(algorithm or Algorithm.ADAPTIVE), advice).solve()
        status, reason = Status.GAVE_UP, f"no plan is found up to level {settings.max_complexity}"
    except Finished as end:
        status, reason = end.args
    except LimitError as limit:
        status, reason = (
            Status.TIMEOUT if isinstance(limit, OutOfTimeError) else Status.OUT_OF_MEMORY,
            str(limit),
        )

    if run and run.is_hopeless and not run.best and status == Status.TIMEOUT:
        reason += "; even if every stream succeeds, no plan exists with outputs that are all new"
    best, facts = run.best if run else None, knowledge.all_facts if knowledge else []
    if best:
        solution = Solution(best.plan, best.cost, Certificate(facts, best.preimage))
    else:
        solution = Solution(None, math.inf, Certificate(facts, None))
    solution.status = Status.SOLVED if best else status
    solution.diagnosis = diagnose(knowledge, reason, best is not None) if knowledge else Diagnosis(reason)
    solution.improvements = tuple(run.improvements) if run else ()
    solution.procedure_seconds = knowledge.seconds if knowledge else 0.0
    solution.expansions, solution.evaluations = (
        (knowledge.expansions, knowledge.evaluations) if knowledge else (0, 0)
    )
    solution.seconds = clock.now() - start
    return solution, run


def solve_incremental(problem: Sequence[Any], **options: Any) -> Solution:
    return solve(problem, Algorithm.INCREMENTAL, **options)


def solve_focused_original(problem: Sequence[Any], **options: Any) -> Solution:
    """The paper's Focused."""
    return solve(problem, Algorithm.FOCUSED, **options)


def solve_binding(problem: Sequence[Any], **options: Any) -> Solution:
    return solve(problem, Algorithm.BINDING, **options)


def solve_adaptive(problem: Sequence[Any], **options: Any) -> Solution:
    return solve(problem, Algorithm.ADAPTIVE, **options)


def solve_focused(
    problem: Sequence[Any], *, max_skeletons: float | None = math.inf, bind: bool = True, **options: Any
) -> Solution:
    """As in the original: Adaptive, or Binding if `max_skeletons` is None, or Focused if also not `bind`."""
    without_queue = Algorithm.BINDING if bind else Algorithm.FOCUSED
    return solve(problem, without_queue if max_skeletons is None else Algorithm.ADAPTIVE, **options)
