"""What training tells of itself while it runs."""

from dataclasses import dataclass
from enum import StrEnum


class Stop(StrEnum):
    """Why training ended."""

    CONVERGED = "it stopped improving"
    TIME_LIMIT = "the time limit passed"
    MAX_UPDATES = "max_updates was reached"
    MEMORY = "memory was running out"
    INTERRUPTED = "it was interrupted"


@dataclass(frozen=True)
class Progress:
    """One point of the training curve. Counts include the runs that this one resumes."""

    seconds: float
    updates: int
    episodes: int
    loss: float
    """A moving average."""
    learning_rate: float
    pools: dict[str, int]
    """How many training problems are unsolved, satisficed and solved."""
    validation_problems: int
    validation_solved: int
    """By the policy, at the last validation."""
    validation_cost: float
    best_solved: int | None
    """By the weights that the model keeps. None before the first validation has ended."""
