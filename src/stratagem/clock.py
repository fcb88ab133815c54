"""The clock behind limits and timings. It stands still while our kernels are compiled for the first time.

Numba compiles under one lock for the whole process, so there is one such clock.
"""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

_COMPILING = "numba:compile"
"""Numba sends this around each compilation, nested ones too, but not when it loads from its cache."""


class _Clock(event.Listener):
    def __init__(self, on_first_pause: Callable[[], None] | None = None) -> None:
        self._on_first_pause = on_first_pause
        self._depth = 0
        self._pauses = (0.0, math.inf)
        """The length of all past pauses, and the start of the present one. Threads read them together."""

    def now(self) -> float:
        past, start = self._pauses
        return min(time.monotonic(), start) - past

    def on_start(self, compilation: Any) -> None:
        self._depth += _is_ours(compilation)
        if self._depth and self._pauses[1] == math.inf:
            self._pauses = self._pauses[0], time.monotonic()
            if announce := self._on_first_pause:
                self._on_first_pause = None
                announce()

    def on_end(self, compilation: Any) -> None:
        self._depth -= _is_ours(compilation)
        past, start = self._pauses
        if not self._depth and start < math.inf:
            self._pauses = past + time.monotonic() - start, math.inf


def _is_ours(compilation: Any) -> bool:
    return str(compilation.data["dispatcher"].py_func.__module__).startswith("stratagem.")


def announcing_compilation(announce: Callable[[], None]) -> AbstractContextManager[object]:
    """Inside this context, `announce` is called before the first compilation, if there is one."""
    return event.install_listener(_COMPILING, _Clock(announce))


_clock = _Clock()
event.register(_COMPILING, _clock)
now = _clock.now
"""Seconds since an arbitrary start."""
