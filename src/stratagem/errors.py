"""The exceptions that Stratagem raises on purpose. All of them survive pickling."""

from collections.abc import Iterator
from contextlib import contextmanager


class StratagemError(Exception):
    """The base of all our exceptions."""


class InputError(StratagemError):
    """Something that the user gave us is wrong: a file, an option or a path."""


class PDDLError(InputError):
    """A domain, problem or plan is malformed. It prints as `source:line: cause`."""

    def __init__(self, cause: str, source: str = "", line: int | None = None, excerpt: str = "") -> None:
        super().__init__(cause, source, line, excerpt)
        self.cause = cause
        self.source = source
        self.line = line
        self.excerpt = excerpt
        """The text of that line, shortened and safe to print."""

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}:{self.line}"
        return f"{place}: {self.cause}" if place else self.cause


class UnsupportedError(PDDLError):
    """The PDDL is well formed, but uses a feature outside classical planning."""


class ModelError(InputError):
    """A model file is damaged, or the model was learned for another domain."""


class LimitError(StratagemError):
    """A budget ran out. Planning turns this into the status of its result."""


class OutOfTimeError(LimitError):
    """The time limit passed, or the work was cancelled."""


class OutOfMemoryError(LimitError):
    """The memory limit was reached."""


class MissingExtraError(InputError, ImportError):
    """A feature needs a library that is not installed."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the imports of an optional library."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f'{error.name} is missing: pip install "stratagem[{extra}]"') from None
