"""Adapters from ordinary functions and generators to the protocol of streams.

A stream's *procedure* takes the inputs and returns an iterator. Each item is a list of output tuples, or a
`WildOutput`. An empty list means "nothing this time", and the end of the iterator means "never again".
"""

import inspect
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

from stratagem.streams.language import StreamError
from stratagem.streams.objects import describe

Procedure = Callable[..., Iterator[Any]]
Function = Callable[..., Any]

DEBUG = "debug"
"""In place of a procedure, or of all: streams succeed once with made-up values, and functions are 0."""
SHARED_DEBUG = "shared_debug"
"""The same, with one value for each output of a stream, whatever its inputs."""


@dataclass(frozen=True)
class WildOutput:
    values: Sequence[Sequence[Any]] = ()
    """Output tuples."""
    facts: Sequence[Sequence[Any]] = ()
    """Further facts that become true, about any objects."""
    enumerated: bool = False
    """Whether this is the last item."""
    replan: bool = False
    """Without effect: every search sees all new facts."""


class Once:
    """An iterator of one item, computed on demand. The solver need not ask it for a second."""

    __slots__ = ("_compute",)

    def __init__(self, compute: Callable[[], Any]) -> None:
        self._compute: Callable[[], Any] | None = compute

    def __iter__(self) -> Once:
        return self

    def __next__(self) -> Any:
        compute, self._compute = self._compute, None
        if compute is None:
            raise StopIteration
        try:
            return compute()
        except StopIteration as error:  # as in a generator, it must not pass for the end
            raise RuntimeError("a procedure raised StopIteration") from error


def _tame(procedure: Procedure) -> Procedure:
    procedure.is_tame = True  # type: ignore[attr-defined]
    return procedure


def is_tame(procedure: Function) -> bool:
    """Whether the procedure is known to give output tuples only, and no wild facts."""
    return getattr(procedure, "is_tame", False)


def _item(outputs: Any) -> list[Any]:
    return [] if outputs is None else [outputs]


def from_list_gen_fn(procedure: Procedure) -> Procedure:
    """The protocol itself."""
    return procedure


def from_gen_fn(generate: Callable[..., Iterable[Any]]) -> Procedure:
    """From a generator function that yields an output tuple, or None for a failed attempt."""
    return _tame(lambda *inputs, **keywords: map(_item, generate(*inputs, **keywords)))


def from_list_fn(function: Function) -> Procedure:
    """From a function that returns all output tuples at once."""
    return lambda *inputs, **keywords: Once(lambda: function(*inputs, **keywords))


def from_fn(function: Function) -> Procedure:
    """From a function that returns an output tuple or None, and is not asked again."""
    return _tame(lambda *inputs, **keywords: Once(lambda: _item(function(*inputs, **keywords))))


def from_test(test: Function) -> Procedure:
    """From a function that returns a truth value."""
    if inspect.isgeneratorfunction(test) or is_tame(test):  # an iterator would always count as true
        raise StreamError(f"a test returns a truth value, but {describe(test)} gives an iterator")
    return _tame(lambda *inputs, **keywords: Once(lambda: [()] if test(*inputs, **keywords) else []))


def from_sampler(sample: Function, max_attempts: float = math.inf) -> Procedure:
    """From a function that returns an output tuple or None, and is called for each attempt."""

    def generate(*inputs: Any, **_: Any) -> Iterator[Any]:
        for _attempt in islice(count(), None if max_attempts == math.inf else int(max_attempts)):
            yield sample(*inputs)

    return from_gen_fn(generate)


def from_constant(outputs: Sequence[Any]) -> Procedure:
    return from_fn(fn_from_constant(outputs))


def from_gen(outputs: Iterable[Any]) -> Procedure:
    """From a sequence of output tuples. If it is an iterator, all inputs draw from the same one."""
    return from_gen_fn(fn_from_constant(outputs))


def empty_gen() -> Procedure:
    return from_gen(())


def accelerate_list_gen_fn(
    procedure: Procedure, num_elements: int = 1, max_attempts: float = 1, max_time: float = math.inf
) -> Procedure:
    """Merge items until there are `num_elements` outputs, or the attempts or seconds are spent."""

    def merged(*inputs: Any, **keywords: Any) -> Iterator[list[Any]]:
        outputs: list[Any] = []
        attempts, start = 0, time.monotonic()
        for item in procedure(*inputs, **keywords):
            outputs += item
            attempts += 1
            enough = len(outputs) >= num_elements or attempts >= max_attempts
            if enough or time.monotonic() - start >= max_time:
                yield outputs
                outputs, attempts, start = [], 0, time.monotonic()
        if outputs:
            yield outputs

    return merged


def fn_from_constant(value: Any) -> Function:
    return lambda *_, **__: value


def negate_test(test: Function) -> Function:
    return lambda *inputs, **keywords: not test(*inputs, **keywords)


def universe_test(*_: Any, **__: Any) -> bool:
    return True


def empty_test(*_: Any, **__: Any) -> bool:
    return False
