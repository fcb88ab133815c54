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
        """Each value is described once, because an array takes longer to print than most calls take."""
        self._shown.update((name, describe(self.values[name])) for name in names if name not in self._shown)
        return f"({', '.join(map(self._shown.__getitem__, names))})"


def is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except (TypeError, ValueError):  # a writable memoryview raises the second
        return False
    return True


def describe(value: Any) -> str:
    """A short form of any value, on one line, for messages."""
    printer = reprlib.Repr()
    printer.maxother = printer.maxstring = 60
    printer.maxtuple = 12
    return shorten(" ".join(printer.repr(value).split()))


def describe_call(name: str, values: Iterable[Any]) -> str:
    return f"{name}({', '.join(map(describe, values))})"
