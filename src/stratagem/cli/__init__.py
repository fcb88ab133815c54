"""The command line. `commands` declares it, and imports what a command needs only when that command runs."""

import atexit
import gc
import os
import sys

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
        app(args, prog_name="stratagem")
    except StratagemError as error:
        explain(error)
        sys.exit(next(code for kind, code in _CODES.items() if isinstance(error, kind)).value)
    except SystemExit as leaving:
        sys.exit(ExitCode.BAD_INPUT.value if leaving.code == _USAGE_ERROR else leaving.code)
