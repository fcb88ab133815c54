"""The command line. `commands` declares it, and imports what a command needs only when that command runs."""

import atexit
import gc
import os
import sys
import threading

from stratagem.cli.commands import app
from stratagem.cli.terminal import ExitCode, explain
from stratagem.errors import InputError, OutOfMemoryError, OutOfTimeError, StratagemError, UnsupportedError

_USAGE_ERROR = 2
"""Typer's code for a wrong option."""

_CODES = {
    UnsupportedError: ExitCode.UNSUPPORTED,
    InputError: ExitCode.BAD_INPUT,
    OutOfTimeError: ExitCode.TIMEOUT,
    OutOfMemoryError: ExitCode.OUT_OF_MEMORY,
    StratagemError: ExitCode.FAULT,
}


def main(args: list[str] | None = None) -> None:
    # NumPy's BLAS would start a thread for each core, and we never call it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for cycles among Numba's objects, as they are made and at exit, slows a short run by a third.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(_spread_validation(sys.argv[1:] if args is None else args), prog_name="stratagem")
    except StratagemError as error:
        explain(error)
        sys.exit(next(code for kind, code in _CODES.items() if isinstance(error, kind)).value)
    except SystemExit as leaving:
        if leaving.code == ExitCode.INTERRUPTED and args is None and threading.active_count() > 1:
            os._exit(leaving.code)  # all is saved, and a thread that is compiling cannot be stopped
        sys.exit(ExitCode.BAD_INPUT.value if leaving.code == _USAGE_ERROR else leaving.code)


def _spread_validation(args: list[str]) -> list[str]:
    """A shell turns `--validation big/*` into many words, but Typer gives an option only the first."""
    if len(args) < 3 or any(word.startswith("-") for word in args[:3]):  # the inputs may be yet to come
        return args
    spread: list[str] = []
    for word in args:
        follows_value = spread[-2:-1] == ["--validation"] and not word.startswith("-")
        spread += ["--validation", word] if follows_value else [word]
    return spread
