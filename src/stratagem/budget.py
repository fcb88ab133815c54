"""Time and memory limits that hold in every phase, in Python and inside kernels.

A kernel reports its work with `spend`. Every few milliseconds that runs `Budget.check` in Python, which
raises when a limit is passed and lets Ctrl-C through. Whatever the kernel was building is then unusable.
"""

import math

import psutil

from stratagem import clock
from stratagem.errors import OutOfMemoryError, OutOfTimeError
from stratagem.jit import kernel
from stratagem.structs import Struct, call_method

MIB = 1 << 20
_STEPS_BETWEEN_CHECKS = 1_000_000
_SECONDS_BETWEEN_MEMORY_CHECKS = 0.02
_SHARE_OF_FREE_MEMORY = 0.6
"""Without a limit we stop here, which leaves room for the largest array to be copied as it doubles."""


class Budget(Struct):
    """The limits of one thread's work. `seconds` count from now, and `mebibytes` cover the whole process."""

    fuel: int
    """Steps left until the next check."""

    def __init__(
        self, seconds: float | None = None, mebibytes: float | None = None, within: Budget | None = None
    ) -> None:
        """A budget `within` another, which may be another thread's, also ends when that one does."""
        super().__init__(fuel=_STEPS_BETWEEN_CHECKS)
        self.within, self._burnt = within, 0
        self.deadline = math.inf if seconds is None else clock.now() + seconds
        self.max_bytes = None if mebibytes is None else mebibytes * MIB
        self._next_memory_check = clock.now() + _SECONDS_BETWEEN_MEMORY_CHECKS

    @property
    def seconds_left(self) -> float:
        return self.deadline - clock.now()

    @property
    def steps(self) -> int:
        """The work that kernels have reported: a clock that runs the same every time."""
        return self._burnt + _STEPS_BETWEEN_CHECKS - self.fuel

    def cancel(self) -> None:
        """Make the next check raise. Any thread may call this."""
        self.deadline = -math.inf

    def check(self) -> None:
        self._burnt, self.fuel = self.steps, _STEPS_BETWEEN_CHECKS
        if self.within:
            self.within.check()
        now = clock.now()
        if now > self.deadline:
            raise OutOfTimeError("the time limit has passed")
        if now > self._next_memory_check:
            self._next_memory_check = now + _SECONDS_BETWEEN_MEMORY_CHECKS
            used = psutil.Process().memory_info().rss
            if self.max_bytes is None:
                self.max_bytes = used + _SHARE_OF_FREE_MEMORY * psutil.virtual_memory().available
            if used > self.max_bytes:
                raise OutOfMemoryError(f"the memory limit of {self.max_bytes / MIB:.0f} MiB is reached")


@kernel(inline=True)
def spend(budget: Budget, steps: int) -> None:
    """Count `steps` of a few nanoseconds each, such as one turn of an inner loop."""
    budget.fuel -= steps
    if budget.fuel < 0:
        call_method(budget, "check")
