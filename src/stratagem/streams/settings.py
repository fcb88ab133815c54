"""The options of one solve."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from numbers import Real
from os import PathLike
from typing import Any

from stratagem.files import FilePath
from stratagem.network.model import Model
from stratagem.pddl.messages import unknown
from stratagem.streams.constraints import PlanConstraints
from stratagem.streams.hints import Info
from stratagem.streams.language import StreamError, check_amount
from stratagem.streams.objects import describe

_WITHOUT_EFFECT = (
    *("max_planner_time", "unit_efforts", "effort_weight", "max_effort", "max_skeletons", "max_failures"),
    *("bind", "fail_fast", "reorder", "debug", "visualize", "clean", "temp_dir", "hierarchy"),
)
"""These tune parts of the original PDDLStream that have no counterpart here."""
_OPTIMAL_PLANNERS = ("dijkstra", "max-astar", "lmcut-astar")
_THRIFTY_PLANNERS = ("ff-astar", "ff-astar1", "ff-astar2", "ff-wastar1", "ff-wastar2")
_FORMS: dict[str, tuple[type, str]] = {
    "constraints": (PlanConstraints, "a PlanConstraints"),
    "stream_info": (Mapping, "a dict from names to hints"),
    "replan_actions": (Collection, "a collection of names"),
}


class Algorithm(StrEnum):
    INCREMENTAL = "incremental"
    FOCUSED = "focused"
    BINDING = "binding"
    ADAPTIVE = "adaptive"


@dataclass(frozen=True)
class Settings:
    max_time: float = math.inf
    success_cost: float = math.inf
    """Stop at the first plan that costs no more."""
    unit_costs: bool = False
    constraints: PlanConstraints = field(default_factory=PlanConstraints)
    stream_info: Mapping[str, Info] = field(default_factory=dict)
    replan_actions: Collection[str] = ()
    max_iterations: float = math.inf
    max_complexity: float = math.inf
    max_memory: float = math.inf
    """In kilobytes, for the whole process."""
    initial_complexity: int = 0
    complexity_step: int = 1
    search_sample_ratio: float = 1.0
    """Adaptive's time for binding over its time for searching."""
    rebind: bool = True
    planner: str = ""
    verbose: bool = False
    model: Model | FilePath | None = None
    features: Callable[[Any], Any] | None = None
    """For the model: from an initial object to a vector of numbers, or to None."""

    @property
    def wants_optimal_search(self) -> bool:
        return self.planner in _OPTIMAL_PLANNERS

    @property
    def wants_cheap_plans(self) -> bool:
        return self.planner in _THRIFTY_PLANNERS

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Settings:
        """An option that is None has its default."""
        kinds = {own.name: own.type for own in fields(cls)}
        given = {key: value for key, value in options.items() if key not in _WITHOUT_EFFECT}
        if isinstance(given.get("max_time"), Real) and given["max_time"] < 0:
            given["max_time"] = 0  # callers pass what is left of a deadline
        for name, value in given.items():
            if name not in kinds:
                raise StreamError(unknown("option", name, [*kinds, *_WITHOUT_EFFECT]))
            if kinds[name] in (int, float) and value is not None:
                check_amount(value, name)
            if name in _FORMS and value is not None and not _has_form(value, name):
                raise StreamError(f"{name} must be {_FORMS[name][1]}, but is {describe(value)}")
        if not isinstance(model := given.get("model"), Model | str | PathLike | None):
            raise StreamError(f"model must be a Model or the path of one, but is {describe(model)}")
        if not callable(features := given.get("features")) and features is not None:
            raise StreamError(f"features must be a function, but is {describe(features)}")
        return cls(**{name: value for name, value in given.items() if value is not None})


def _has_form(value: Any, name: str) -> bool:
    if not isinstance(value, _FORMS[name][0]) or isinstance(value, str):
        return False
    return not isinstance(value, Collection) or all(isinstance(key, str) for key in value)
