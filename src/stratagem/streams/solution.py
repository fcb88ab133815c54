"""What `solve` returns."""

import math
from typing import Any, NamedTuple

from stratagem.search.result import Status
from stratagem.streams.diagnosis import Diagnosis
from stratagem.streams.language import Action, Expression, FunctionAction, StreamAction, is_plan
from stratagem.streams.objects import describe

Plan = list[Action | StreamAction | FunctionAction]


class Certificate(NamedTuple):
    all_facts: list[Expression]
    """The initial and certified facts and the values of functions, in the format of `init`."""
    preimage_facts: list[Expression] | None
    """Those on which the plan depends."""


class Improvement(NamedTuple):
    plan: Plan
    cost: float
    time: float
    """Seconds since the solve began."""


class _Triple(NamedTuple):
    plan: Plan | None
    cost: float
    certificate: Certificate


class Solution(_Triple):
    """Unpacks as `plan, cost, certificate`. The other attributes tell how the solve went."""

    status: Status = Status.GAVE_UP
    diagnosis: Diagnosis = Diagnosis()
    improvements: tuple[Improvement, ...] = ()
    """Each plan that was the best so far."""
    seconds: float = 0.0
    procedure_seconds: float = 0.0
    """The part of `seconds` that the user's own procedures took."""
    expansions: int = 0
    evaluations: int = 0
    """Summed over all searches."""


def format_plan(plan: Plan) -> str:
    lines = []
    for number, step in enumerate(plan, 1):
        if isinstance(step, StreamAction | FunctionAction):
            outputs = f" -> {_words(step.outputs)}" if isinstance(step, StreamAction) else ""
            lines.append(f"{number:3}) deferred: {step.name} {_words(step.inputs)}{outputs}")
        else:
            lines.append(f"{number:3}) {step[0]} {_words(step[1])}".rstrip())
    return "\n".join(lines)


def print_solution(solution: tuple[Any, ...]) -> None:
    """Print the plan, or why there is none."""
    plan, cost = solution[:2]
    lines = [
        f"Solved: {is_plan(plan)}",
        f"Cost: {cost:.3f}",
        f"Length: {len(plan) if is_plan(plan) else math.inf}",
    ]
    lines.append(format_plan(plan) if is_plan(plan) else str(getattr(solution, "diagnosis", "")))
    print("\n".join(lines).rstrip())  # noqa: T201


def _words(values: tuple[Any, ...]) -> str:
    return " ".join(map(describe, values))
