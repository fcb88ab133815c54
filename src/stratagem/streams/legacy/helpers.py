"""What programs import from `pddlstream.utils`. None of it plans."""

import contextlib
import cProfile
import itertools
import math
import os
import pickle
import pstats
import random
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from stratagem.streams.objects import is_hashable

_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}"}
INF = math.inf
SEPARATOR = f"\n{'-' * 80}\n"
flatten = itertools.chain.from_iterable
TmpCWD = contextlib.chdir


def read(path: str | os.PathLike[str]) -> str:
    return Path(path).read_text(encoding="utf-8", errors="replace")


def get_file_path(source_file: str, relative: str) -> str:
    return str(Path(source_file).absolute().parent / relative)


def read_pddl(source_file: str, relative: str) -> str:
    return read(get_file_path(source_file, relative))


def ensure_dir(path: str) -> None:
    """Make the folder that holds `path`, or `path` itself if it ends in a separator."""
    Path(f"{path}_").parent.mkdir(parents=True, exist_ok=True)


def safe_rm_dir(path: str) -> None:
    if Path(path).exists():
        shutil.rmtree(path)


def write_pickle(path: str, value: Any) -> None:
    Path(path).write_bytes(pickle.dumps(value))


def user_input(prompt: str = "") -> str:
    return input(prompt)


def get_python_version() -> int:
    return sys.version_info.major


def elapsed_time(start: float) -> float:
    return time.time() - start


def implies(premise: Any, conclusion: Any) -> Any:
    return not premise or conclusion


def find_unique(test: Callable[[Any], Any], items: Iterable[Any]) -> Any:
    if len(found := list(filter(test, items))) != 1:
        raise RuntimeError(f"{len(found)} items pass the test, not 1")
    return found[0]


def irange(start: float, stop: float | None = None, step: float = 1) -> Iterator[float]:
    """Like `range`, but the numbers may be floats, and the end infinite."""
    first, end = (0, start) if stop is None else (start, stop)
    return itertools.takewhile(lambda value: value < end, itertools.count(first, step))


def inf_generator() -> Iterator[int]:
    return itertools.count()


def inclusive_range(start: float, stop: float, step: float = 1) -> list[float]:
    return [*irange(start, stop, step), stop]


def randomize(items: Iterable[Any]) -> list[Any]:
    items = list(items)
    return random.sample(items, len(items))


def safe_zip(first: Iterable[Any], second: Iterable[Any]) -> list[tuple[Any, Any]]:
    return list(zip(first, second, strict=True))


def lowercase(*words: str) -> list[str]:
    return [word.lower() for word in words]


def str_eq(first: str, second: str, ignore_case: bool = True) -> bool:
    return first.lower() == second.lower() if ignore_case else first == second


def value_or_id(value: Any) -> Any:
    return value if is_hashable(value) else id(value)


def str_from_object(value: Any, ndigits: int | None = None) -> str:
    """Like `str`, but with no quotes inside containers."""
    if isinstance(value, Mapping):
        pairs = (": ".join(str_from_object(part, ndigits) for part in pair) for pair in value.items())
        return f"{{{', '.join(pairs)}}}"
    if brackets := _BRACKETS.get(type(value)):
        return brackets[0] + ", ".join(str_from_object(part, ndigits) for part in value) + brackets[1]
    return str(round(value, ndigits) if isinstance(value, float) and ndigits is not None else value)


def sorted_str_from_list(values: Sequence[Any], ndigits: int | None = None) -> str:
    return str_from_object(sorted(str_from_object(value, ndigits) for value in values))


@contextlib.contextmanager
def Profiler(field: str | None = "tottime", num: int | None = 10) -> Iterator[None]:
    """Print the `num` functions of the block that are highest by `field`."""
    if field is None or num is None:
        yield
        return
    with cProfile.Profile() as profile:
        yield
    pstats.Stats(profile).sort_stats(field).print_stats(num)


def Verbose(verbose: bool = False) -> contextlib.AbstractContextManager[Any]:
    """Unless `verbose`, drop what the block prints."""
    return contextlib.nullcontext() if verbose else contextlib.redirect_stdout(None)
