"""Exit codes and messages. Results go to standard output, and everything else to standard error."""

import sys
from contextlib import AbstractContextManager
from enum import IntEnum

from stratagem.errors import PDDLError, StratagemError


class ExitCode(IntEnum):
    """Fast Downward's, where it has one. A planning status has the code of its name."""

    SOLVED = 0
    INVALID_PLAN = 1
    UNSOLVABLE = 11
    GAVE_UP = 12
    OUT_OF_MEMORY = 22
    TIMEOUT = 23
    BAD_INPUT = 31
    FAULT = 32
    UNSUPPORTED = 34
    INTERRUPTED = 130


def say(line: str) -> None:
    """Control codes in users' names and paths are spelled out, and never reach the terminal."""
    from stratagem.pddl.messages import printable

    sys.stderr.write(printable(line) + "\n")
    sys.stderr.flush()


def warn(line: str) -> None:
    say(f"warning: {line}")


def explain(error: StratagemError) -> None:
    say(f"error: {error}")
    if isinstance(error, PDDLError) and error.excerpt:
        say(f"    {error.excerpt}")


def announcing_compilation() -> AbstractContextManager[object]:
    from stratagem import clock

    return clock.announcing_compilation(
        lambda: say("Compiling for this machine, which happens once and counts towards no limit...")
    )
