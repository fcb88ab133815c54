"""What planning returns: plain values that can be copied, pickled and written as JSON."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from stratagem.errors import InputError
from stratagem.pddl.plans import format_plan
from stratagem.pddl.step import Step


class Status(StrEnum):
    SOLVED = "solved"
    UNSOLVABLE = "unsolvable"
    """Proved."""
    GAVE_UP = "gave_up"
    TIMEOUT = "timeout"
    OUT_OF_MEMORY = "out_of_memory"


@dataclass(frozen=True)
class Result:
    status: Status
    plan: list[Step] | None = None
    """Checked against the problem."""
    cost: float | None = None
    expansions: int = 0
    """Edges taken from the frontier."""
    evaluations: int = 0
    """States that a heuristic or the model scored."""
    seconds: float = 0.0
    message: str = ""
    """Why there is no plan."""
    has_metric: bool = False
    """Whether `cost` sums the actions' own costs, or counts them."""

    def plan_text(self) -> str:
        """The plan as a file: one action on each line, then its cost."""
        if self.plan is None:
            raise InputError(f"there is no plan: {self.message}")
        return format_plan([step.action for step in self.plan], self.cost, self.has_metric)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
