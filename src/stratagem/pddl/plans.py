"""Reads, writes and checks plans."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from sys import intern
from typing import NamedTuple

from stratagem.errors import InputError
from stratagem.pddl.building import Expressions, revise_problem
from stratagem.pddl.model import Action, AtomSet, Formula, GroundAtom, Problem
from stratagem.pddl.sexpr import FilePath, Group, Poll, Source
from stratagem.pddl.simulator import Simulator
from stratagem.pddl.step import Step, as_action
from stratagem.pddl.writer import format_formula, format_number

_STEP_NUMBER_OR_DURATION = re.compile(r"(\[[0-9.]*+\]?|[0-9.]*+\])?[0-9.]*+:?")


@dataclass(frozen=True)
class Validation:
    valid: bool
    cost: float
    """The cost of the steps that could be applied."""
    message: str
    step: int | None = None
    """The step that failed, counted from 1. None if the plan is valid, or only misses the goal."""
    condition: Formula | None = None
    """The part of that step's precondition, or of the goal, that is false."""

    def __bool__(self) -> bool:
        return self.valid


@dataclass(frozen=True, eq=False)
class _SharingState(Set[GroundAtom]):
    """An immutable set. The states of a trace share their static atoms, which are often nearly all."""

    static: AtomSet
    changing: AtomSet

    def __contains__(self, atom: object) -> bool:
        return atom in self.changing or atom in self.static

    def __iter__(self) -> Iterator[GroundAtom]:
        return chain(self.changing, self.static)

    def __len__(self) -> int:
        return len(self.changing) + len(self.static)

    def __hash__(self) -> int:
        return hash(frozenset(self))

    def __repr__(self) -> str:
        return repr(frozenset(self))

    @classmethod
    def _from_iterable[Item](cls, atoms: Iterable[Item]) -> frozenset[Item]:
        return frozenset(atoms)


class Transition(NamedTuple):
    action: Step
    state: Set[GroundAtom]
    """The state after the action."""
    cost: float
    """The cost of the plan up to and including the action."""


def parse_plan(
    text: str, source: str = "<plan>", *, problem: Problem | None = None, poll: Poll | None = None
) -> list[Action]:
    """With a `problem`, an unknown action or object, or a wrong arity or type, is an error with its line."""
    return _plan_from(Source(text, source, poll), problem)


def read_plan(path: FilePath, *, problem: Problem | None = None, poll: Poll | None = None) -> list[Action]:
    return _plan_from(Source.read(path, poll), problem)


def _plan_from(source: Source, problem: Problem | None) -> list[Action]:
    simulator = problem and Simulator(problem, ())
    top = source.parse()
    plan = []
    for index, item in enumerate(top):
        source.tick()
        if isinstance(item, str) and _STEP_NUMBER_OR_DURATION.fullmatch(item):
            continue
        if not isinstance(item, Group) or not item or Group in map(type, item):
            raise source.expected("an action such as '(move a b)'", top, index)
        action = tuple(map(intern, map(str, item)))
        if simulator and (mistake := simulator.mistake_in(action)):
            raise source.error(mistake, item)
        plan.append(action)
    return plan


def format_cost(cost: float) -> str:
    """A sum of decimal costs, without the noise of binary rounding."""
    return format_number(cost if cost == math.floor(cost) else float(f"{cost:.14g}"))


def format_plan(plan: Sequence[Action | str], cost: float | None = None, has_metric: bool = False) -> str:
    """One action on each line, then the cost, which by default is the number of actions."""
    total = format_cost(len(plan) if cost is None else cost)
    return "\n".join([*map(Step, plan), f"; cost = {total} ({'general' if has_metric else 'unit'} cost)\n"])


def validate_plan(
    problem: Problem,
    plan: Sequence[Action | str],
    state: Expressions | None = None,
    *,
    poll: Poll | None = None,
) -> Validation:
    """Check that the plan reaches the goal from `state`, by default the initial state."""
    simulator = _simulator_at(problem, state, poll)
    costs = []
    for step, action in enumerate(plan, 1):
        try:
            costs.append(simulator.apply(action))
        except InputError as error:
            condition = simulator.false_precondition(action)
            return Validation(False, math.fsum(costs), f"step {step}: {error}", step, condition)
    cost = math.fsum(costs)
    if not simulator.at_goal():
        condition = simulator.false_part(problem.goal)
        message = f"the plan ends without reaching the goal: {format_formula(condition)} is false"
        return Validation(False, cost, message, None, condition)
    steps = f"{len(costs)} step{'' if len(costs) == 1 else 's'}"
    return Validation(True, cost, f"the plan is valid: {steps}, cost {format_cost(cost)}")


def trace_plan(
    problem: Problem,
    plan: Iterable[Action | str],
    state: Expressions | None = None,
    *,
    poll: Poll | None = None,
) -> Iterator[Transition]:
    """The state and cost after each step. A step that cannot be applied raises `InputError`."""
    simulator = _simulator_at(problem, state, poll)
    effects = [effect for schema in problem.domain.schemas for effect in schema.effects]
    changing = {atom.predicate for effect in effects for atom in effect.adds + effect.deletes}
    static, cost = simulator.state - simulator.atoms_of(changing), 0.0
    for step, action in enumerate(map(as_action, plan), 1):
        try:
            cost += simulator.apply(action)
        except InputError as error:
            raise InputError(f"step {step}: {error}") from None
        yield Transition(Step(action), _SharingState(static, simulator.atoms_of(changing)), cost)


def _simulator_at(problem: Problem, state: Expressions | None, poll: Poll | None) -> Simulator:
    # The effects of a loosely typed domain may give atoms whose objects lack the declared types.
    return Simulator(revise_problem(problem, init=state, check_types=False), poll=poll)
