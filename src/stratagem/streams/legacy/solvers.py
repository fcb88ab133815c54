"""The original's further entry points: plain PDDL, constraints without actions, and the analysis of goals."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from stratagem.budget import Budget
from stratagem.errors import LimitError
from stratagem.pddl.domains import parse_domain
from stratagem.pddl.plans import validate_plan
from stratagem.pddl.problems import parse_problem
from stratagem.search.options import Algorithm, Options
from stratagem.search.planner import Planner
from stratagem.streams.language import NOT, Action, Expression, PDDLProblem, is_parameter
from stratagem.streams.legacy.extras import get_function, is_cost
from stratagem.streams.legacy.helpers import str_from_object
from stratagem.streams.objects import Objects
from stratagem.streams.settings import Settings
from stratagem.streams.solution import Certificate
from stratagem.streams.solver import solve
from stratagem.task.task import compile_task


def solve_from_pddl(
    domain_pddl: str, problem_pddl: str, planner: str = "", max_planner_time: float | None = None, **_: Any
) -> tuple[list[Action] | None, float]:
    problem = parse_problem(problem_pddl, parse_domain(domain_pddl, lenient=True))
    search = Algorithm.OPTIMAL if Settings(planner=planner).wants_optimal_search else Algorithm.AUTO
    try:
        plan = next(Planner(compile_task(problem), Options(search), Budget(max_planner_time)).plans(), None)
    except LimitError:
        plan = None
    if plan is None or not (validation := validate_plan(problem, plan)):
        return None, math.inf
    return [Action(action[0], action[1:]) for action in plan], validation.cost


def analyze_goal(problem: Sequence[Any], **_: Any) -> str:
    """Which goals are unreachable even if every stream succeeds."""
    goals = solve(problem, max_iterations=0).diagnosis.unreachable
    return "\n".join(f"{goal.goal}: {goal.explanation}" for goal in goals) or "Every goal may be reachable."


class SatisfactionProblem(NamedTuple):
    stream_pddl: Any
    stream_map: Any
    init: Sequence[Expression]
    terms: Sequence[Expression]
    """Facts, negated facts and `Minimize` terms, over values and `?variables`."""


class SatisfactionSolution(NamedTuple):
    bindings: dict[str, Any] | None
    cost: float
    facts: Certificate


def constraint_satisfaction(
    problem: Sequence[Any], costs: bool = True, **options: Any
) -> SatisfactionSolution:
    """Find values for the variables, as the one action of a planning problem."""
    stream_pddl, stream_map, init, terms = problem
    objects, parameters = Objects(), dict[str, str]()
    conditions, prices = [], []
    for term in (term for term in terms if costs or not is_cost(term)):
        name, *args = get_function(term)
        words = [
            parameters.setdefault(arg, f"?x{len(parameters)}") if is_parameter(arg) else objects.name(arg)
            for arg in args
        ]
        atom = f"({' '.join([name, *words])})"
        if is_cost(term):
            prices.append(f"(increase (total-cost) {atom})")
        else:
            conditions.append(f"(not {atom})" if term[0] == NOT else atom)
    domain = f"""(define (domain satisfaction) (:constants {" ".join(objects.values)})
        (:action assign :parameters ({" ".join(parameters.values())})
          :precondition (and {" ".join(conditions)}) :effect (and (all-assigned) {" ".join(prices)})))"""
    posed = PDDLProblem(domain, objects.values, stream_pddl, stream_map, init, ("all-assigned",))
    plan, cost, certificate = solve(posed, **options)
    return SatisfactionSolution(
        dict(zip(parameters, plan[-1][1], strict=True)) if plan else None, cost, certificate
    )


def dump_assignment(solution: SatisfactionSolution) -> None:
    lines = [f"Solved: {solution.bindings is not None}", f"Cost: {solution.cost:.3f}"]
    lines += [f"{name} = {str_from_object(value)}" for name, value in (solution.bindings or {}).items()]
    print("\n".join(lines))  # noqa: T201
