"""What a user may ask of one planning run. This module is light, so the command line imports it early."""

import math
from dataclasses import dataclass
from enum import StrEnum

from stratagem.errors import InputError

USUAL_WEIGHT = 2.0


class Algorithm(StrEnum):
    AUTO = "auto"
    POLICY = "policy"
    WASTAR = "wastar"
    GBFS = "gbfs"
    OPTIMAL = "optimal"


@dataclass(frozen=True)
class Options:
    search: Algorithm = Algorithm.AUTO
    weight: float | None = None
    """The weight of the estimate in weighted A*. By default the model's, or else `USUAL_WEIGHT`."""
    anytime: bool = False
    time_limit: float | None = None
    """In seconds, reading included."""
    memory_limit: float | None = None
    """In MiB, for the whole process."""
    max_expansions: int | None = None
    threads: int | None = None
    """By default, the cores that the process may use."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.search not in list(Algorithm):
            raise InputError(f"search must be one of {', '.join(Algorithm)}, not {self.search!r}")
        object.__setattr__(self, "search", Algorithm(self.search))
        for name in ("weight", "time_limit", "memory_limit", "max_expansions", "seed"):
            value = getattr(self, name)
            if value is not None and not value >= 0:
                raise InputError(f"{name} must not be negative, but is {value}")
        if self.weight == math.inf:
            raise InputError("weight must be finite")
        if self.threads is not None and self.threads < 1:
            raise InputError(f"threads must be at least 1, but is {self.threads}")
