"""What a user writes and gets back: the problem record, facts, formulas as nested tuples, and plan steps."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from stratagem.errors import InputError

AND, OR, NOT, EQ, IMPLY = "and", "or", "not", "=", "imply"
EXISTS, FORALL, WHEN, MINIMIZE = "exists", "forall", "when", "minimize"
TOTAL_COST = "total-cost"
OPT_PREFIX = "#"
"""Starts the strings that stand, in a plan, for the outputs of deferred streams."""

Expression = tuple[Any, ...]
"""A fact or a formula, over any Python values."""


class StreamError(InputError, ValueError):
    """A stream problem is malformed, or a procedure broke the promise of its declaration."""


class StreamWarning(UserWarning):
    """A stream problem is legal, but probably not what was meant."""


class PDDLProblem(NamedTuple):
    domain_pddl: str
    constant_map: Mapping[str, Any]
    stream_pddl: str | Sequence[str] | None
    stream_map: Mapping[str, Any] | str
    init: Iterable[Expression]
    goal: Expression


class Action(NamedTuple):
    name: str
    args: tuple[Any, ...]


class StreamAction(NamedTuple):
    """A deferred call of a stream, which the actions after it need."""

    name: str
    inputs: tuple[Any, ...]
    outputs: tuple[Any, ...]


class FunctionAction(NamedTuple):
    """A deferred call of a cost function or predicate."""

    name: str
    inputs: tuple[Any, ...]


def And(*formulas: Expression) -> Expression:
    return formulas[0] if len(formulas) == 1 else (AND, *formulas)


def Or(*formulas: Expression) -> Expression:
    return formulas[0] if len(formulas) == 1 else (OR, *formulas)


def Not(formula: Expression) -> Expression:
    return (NOT, formula)


def Imply(premise: Expression, conclusion: Expression) -> Expression:
    return (IMPLY, premise, conclusion)


def Equal(left: Any, right: Any) -> Expression:
    """In `init`, the value of a function. In a goal, the identity of two objects."""
    return (EQ, left, right)


def Exists(variables: Sequence[str], formula: Expression) -> Expression:
    return (EXISTS, variables, formula)


def ForAll(variables: Sequence[str], formula: Expression) -> Expression:
    return (FORALL, variables, formula)


def Fact(name: str, args: Iterable[Any] = ()) -> Expression:
    return (name, *args)


def Output(*values: Any) -> tuple[Any, ...]:
    return values


def Minimize(term: Expression) -> Expression:
    return (MINIMIZE, term)


def get_prefix(expression: Expression) -> Any:
    return expression[0]


def get_args(expression: Expression) -> Expression:
    return expression[1:]


def is_parameter(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("?")


def is_plan(plan: Any) -> bool:
    return plan is not None and plan is not False


def check_amount(value: Any, name: str) -> None:
    if not (isinstance(value, Real) and float(value) >= 0):
        raise StreamError(f"{name} must be a number that is not negative, but is {value!r}")
