"""Gives the user's values names, by which the rest of the solver knows them.

Hashable values are one object if they are equal, and others only if they are identical. A table lasts for
one solve, and keeps its values alive so that their identities are not reused.
"""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

from stratagem.pddl.messages import shorten


class Objects:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        """Each name with the first value that was given it."""
        self._by_value: dict[Any, str] = {}
        self._by_identity: dict[int, str] = {}
        self._shown: dict[str, str] = {}

    def name(self, value: Any) -> str:
        if is_hashable(value):
            name = self._by_value.setdefault(value, f"o{len(self.values)}")
        else:
            name = self._by_identity.setdefault(id(value), f"o{len(self.values)}")
        self.values.setdefault(name, value)
        return name

    def get(self, names: Iterable[str]) -> tuple[Any, ...]:
        return tuple(map(self.values.__getitem__, names))

    def show(self, names: Sequence[str]) -> str:
        """Each value is described once."""
        self._shown.update((name, describe(self.values[name])) for name in names if name not in self._shown)
        return f"({', '.join(map(self._shown.__getitem__, names))})"


def is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError, ValueError:  # a writable memoryview raises the second
        return False
    return True


class _Printer(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxother = self.maxstring = 60
        self.maxtuple = self.maxlist = 12

    def repr_ndarray(self, array: Any, level: int) -> str:
        """NumPy's own printing takes longer than most calls of a stream."""
        is_small = array.size <= self.maxlist
        return f"array({self.repr1(array.tolist(), level)})" if is_small else self.repr_instance(array, level)


def describe(value: Any) -> str:
    """A short form of any value, on one line, for messages."""
    return shorten(" ".join(_Printer().repr(value).split()))


def describe_call(name: str, values: Iterable[Any]) -> str:
    return f"{name}({', '.join(map(describe, values))})"
