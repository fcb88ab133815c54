"""Small names of the original's language that Stratagem itself has no use for."""

import argparse
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from stratagem.errors import UnsupportedError
from stratagem.streams import language
from stratagem.streams.hints import FunctionInfo
from stratagem.streams.language import EQ, MINIMIZE, NOT, Expression, is_plan
from stratagem.streams.legacy.helpers import read_pddl
from stratagem.streams.procedures import fn_from_constant
from stratagem.streams.settings import Algorithm
from stratagem.streams.solution import format_plan

_CONNECTIVES = (
    language.AND,
    language.OR,
    NOT,
    language.IMPLY,
    language.EXISTS,
    language.FORALL,
    language.WHEN,
)


class DurativeAction(NamedTuple):
    name: str
    args: tuple[Any, ...]
    start: float
    duration: float


class ABSTRIPSLayer:
    """Accepted in `hierarchy`, which has no effect."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass


def unavailable(name: str) -> type:
    """A class that can be imported and tested for, but refuses any other use."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(f"{name} belongs to the internals or optimizers of the original PDDLStream")

    return type(name, (), {"__init__": refuse, "from_value": staticmethod(refuse)})


def create_parser(default_algorithm: str = Algorithm.ADAPTIVE.value) -> argparse.ArgumentParser:
    parser, names = argparse.ArgumentParser(), [algorithm.value for algorithm in Algorithm]
    parser.add_argument("-a", "--algorithm", default=default_algorithm, choices=names, help="how to plan")
    parser.add_argument("-u", "--unit", action="store_true", help="give every action the cost 1")
    return parser


def get_length(plan: Any) -> float:
    return len(plan) if is_plan(plan) else math.inf


def print_plan(plan: Any) -> None:
    if is_plan(plan):
        print(format_plan(plan))  # noqa: T201


def get_parameter_name(term: Any) -> Any:
    return term[1:] if language.is_parameter(term) else term


def is_head(expression: Expression) -> bool:
    return expression[0] not in _CONNECTIVES


def is_cost(term: Expression) -> bool:
    return term[0] == MINIMIZE


def get_function(term: Expression) -> Expression:
    return term[1] if term[0] in (EQ, MINIMIZE, NOT) else term


def get_constraints(terms: Iterable[Expression]) -> list[Expression]:
    return [term for term in terms if not is_cost(term)]


def partition_facts(terms: Sequence[Expression]) -> tuple[list[Expression], ...]:
    """The positive atoms, the negated atoms, and the terms of functions."""
    negated, functions = ([term[1] for term in terms if term[0] in own] for own in ((NOT,), (EQ, MINIMIZE)))
    return [term for term in terms if get_function(term) is term], negated, functions


def read_pddl_pair(source_file: str) -> tuple[str, str]:
    return read_pddl(source_file, "domain.pddl"), read_pddl(source_file, "problem.pddl")


def read_pddlstream_pair(source_file: str) -> tuple[str, str]:
    return read_pddl(source_file, "domain.pddl"), read_pddl(source_file, "stream.pddl")


def outputs_from_boolean(passes: Any) -> tuple[()] | None:
    return () if passes else None


def add_opt_function(
    name: str,
    base_fn: Callable[..., float],
    stream_map: dict[str, Any],
    stream_info: dict[str, Any],
    constant: float = 0.0,
    coefficient: float = 1.0,
    **hints: Any,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Add the cost `constant + coefficient * base_fn(...)`, with the constant as its lower bound."""
    stream_info[name] = FunctionInfo(fn_from_constant(constant), **hints)
    stream_map[name] = lambda *inputs: constant + coefficient * base_fn(*inputs)
    return stream_map, stream_info


def retime_plan(plan: Any, duration: float = 1) -> list[DurativeAction] | None:
    """Give the steps equal durations, one after another."""
    return plan and [
        DurativeAction(step[0], step[1], at * duration, duration) for at, step in enumerate(plan)
    ]


def get_end(action: DurativeAction) -> float:
    return action.start + action.duration


def compute_duration(plan: Sequence[DurativeAction] | None) -> float:
    return max(map(get_end, plan or ()), default=0)
