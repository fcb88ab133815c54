"""Per-stream hints. Apart from deferral, they order the work and never change which plans are valid."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from stratagem.streams.language import OPT_PREFIX
from stratagem.streams.procedures import Function

Deferral = Callable[[Mapping[str, bool]], bool]
"""Whether to put a call off, given for each input variable whether its value will be known."""


def never_defer(known: Mapping[str, bool]) -> bool:
    return False


def always_defer(known: Mapping[str, bool]) -> bool:
    return True


defer_unique = defer_shared = always_defer


def get_defer_any_unbound(unique: bool = False) -> Deferral:
    """Defer a call if any of its inputs comes from a deferred call."""
    return lambda known: not all(known.values())


def get_defer_all_unbound(inputs: str = "", unique: bool = False) -> Deferral:
    """Defer a call if all of `inputs`, such as `"?a ?b"`, come from deferred calls."""
    return lambda known: not any(known.get(name, False) for name in inputs.lower().split())


@dataclass(frozen=True, eq=False)
class Placeholder:
    """What hints receive for an output that is not sampled yet. DEBUG streams also return these."""

    stream: str
    inputs: tuple[str, ...]
    values: tuple[Any, ...]
    """The values of the `inputs`, which may be placeholders too."""
    output: str

    input_values = property(lambda self: self.values)
    output_parameter = property(lambda self: self.output)
    """The original's names for these, in the outputs of DEBUG streams."""

    def __repr__(self) -> str:
        return OPT_PREFIX + self.output[1:]


@dataclass(frozen=True)
class PartialInputs:
    """As an `opt_gen_fn`: assume success only for inputs that pass `test`. Placeholders are always unique."""

    inputs: str = ""
    unique: bool = False
    test: Function | None = None


@dataclass
class StreamInfo:
    opt_gen_fn: Function | PartialInputs | None = None
    """A procedure that gives stand-ins for outputs not yet sampled, or nothing if it expects failure."""
    negate: bool = False
    """Run this test only for plans that need it, and list none of its instances beforehand."""
    simultaneous: bool = False
    verbose: bool = True
    eager: bool = False
    """Call the stream as soon as it has inputs."""
    eager_skeleton: bool = False
    defer_fn: Deferral = never_defer
    p_success: float | None = None
    """With 0, success is never assumed for inputs that are not sampled yet."""
    overhead: float | None = None
    """Calls with a low `overhead / (1 - p_success)` come first."""
    effort: float | Function | None = None
    estimate: bool = False


@dataclass
class FunctionInfo:
    opt_fn: Function | None = None
    """A lower bound on the cost, for inputs that may be placeholders."""
    eager: bool = True
    """Call the function for every reachable action, and not only for those of a plan."""
    verbose: bool = True
    _: KW_ONLY
    eager_skeleton: bool = False
    defer_fn: Deferral = never_defer
    p_success: float | None = None
    overhead: float | None = None
    effort: float | Function | None = None
    estimate: bool = False


@dataclass
class PredicateInfo(FunctionInfo):
    eager: bool = False


Info = StreamInfo | FunctionInfo
