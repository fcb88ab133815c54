"""Checking a plan, which needs no compiled code."""

import os
from collections.abc import Iterable

from stratagem.api.inputs import DomainLike, ProblemLike, as_problem
from stratagem.files import FilePath
from stratagem.pddl import Action, GroundAtom, Step, Validation, read_plan, validate_plan


def validate(
    domain: DomainLike,
    problem: ProblemLike,
    plan: FilePath | Iterable[str | Action],
    state: Iterable[GroundAtom] | None = None,
) -> Validation:
    """Check a plan, given as a file or as its steps, from `state` or else from the initial state."""
    problem = as_problem(domain, problem)
    if isinstance(plan, str | os.PathLike):
        return validate_plan(problem, read_plan(plan, problem=problem), state)
    return validate_plan(problem, [Step(step).action for step in plan], state)
