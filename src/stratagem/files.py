"""Finds the user's problem files, and writes output so that nothing is ever half written."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from stratagem.errors import InputError

FilePath = str | os.PathLike[str]


def find_problems(path: FilePath, domain: FilePath | None = None) -> list[str]:
    """The file itself, or the `.pddl` files at any depth of a folder. The domain's file is left out.

    If the domain did not come from a file, a folder's `domain.pddl` is taken to be it.
    """
    given = Path(path)
    if not given.exists():
        raise InputError(f"{os.fspath(path)}: there is no such file or folder")
    found = [given]
    if given.is_dir():
        found = [file for file in given.rglob("*") if file.suffix.lower() == ".pddl" and file.is_file()]
        # Hidden files are an editor's or a file system's own, such as macOS's `._p01.pddl`.
        found = [f for f in found if not any(part.startswith(".") for part in f.relative_to(given).parts)]
        found = [file for file in found if domain is not None or file.name.lower() != "domain.pddl"]
    if domain is not None:
        found = [file for file in found if file.resolve() != Path(domain).resolve()]
    if not given.is_dir():
        return [os.fspath(path) for _ in found]
    if not found:
        raise InputError(f"{os.fspath(path)}: the folder has no problem files (*.pddl)")
    return sorted((os.path.join(path, file.relative_to(given)) for file in found), key=natural_order)  # noqa: PTH118


def natural_order(name: str) -> list[str | int]:
    """Sorts p2 before p10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def is_cut_off_result(line: bytes) -> bool:
    """An `evaluate` that was killed may have left half of its last line."""
    return line.startswith(b'{"problem"') and not line.endswith((b"\n", b"}}"))


def check_writable(path: FilePath) -> None:
    """Raise now what `write_atomically` would raise later."""
    target = Path(path)
    with writing(path):
        if target.is_dir():
            raise InputError(f"{os.fspath(path)}: cannot write the file: it is a folder")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"{os.fspath(path)}: cannot write the file: it is read-only")
        if not _is_stream(target):
            probe = _beside(target.resolve())
            probe.touch()
            probe.unlink()


def check_distinct(output: FilePath, inputs: Iterable[FilePath | None]) -> None:
    if Path(output).resolve() in [Path(path).resolve() for path in inputs if path is not None]:
        raise InputError(f"{os.fspath(output)}: the output would overwrite an input file")


def write_atomically(path: FilePath, content: bytes) -> None:
    with writing(path):
        if _is_stream(Path(path)):
            Path(path).write_bytes(content)
            return
        target = Path(path).resolve()
        draft = _beside(target)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def back_up(path: FilePath) -> str:
    """Copy a file to the first free name of PATH.bak, PATH.bak2 and so on, and return that name."""
    names = (f"{os.fspath(path)}.bak{number if number > 1 else ''}" for number in count(1))
    backup = next(name for name in names if not Path(name).exists())
    with writing(backup):
        write_atomically(backup, Path(path).read_bytes())
    return backup


@contextmanager
def writing(path: FilePath) -> Iterator[None]:
    """Turns the system's errors into ours."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot write the file: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    """A device or pipe, such as /dev/null, must be written to and never replaced."""
    return path.exists() and not path.is_file()


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
