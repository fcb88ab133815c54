"""Planning for many problems, into a file of results that a later run can add to."""

import gc
import json
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from stratagem.api.inputs import DomainLike, Problems, as_domain, count_cores, list_problems
from stratagem.api.planning import plan
from stratagem.errors import InputError, OutOfMemoryError
from stratagem.files import FilePath, writing
from stratagem.network.model import Model, load_model
from stratagem.pddl import Domain, Problem
from stratagem.search.options import Options

Record = dict[str, Any]
"""A result as JSON, with its `problem`, and the `model` and `options` that gave it."""


def evaluate(
    domain: DomainLike,
    problems: Problems,
    output: FilePath,
    model: Model | FilePath | None = None,
    *,
    workers: int = 1,
    on_result: Callable[[Record], None] | None = None,
    on_error: Callable[[InputError], None] | None = None,
    **options: Any,
) -> list[Record]:
    """Plan for each problem that `output` lacks, and add a line to it. Returns the records of all `problems`.

    Limits hold for each problem. A problem that cannot be read goes to `on_error`, or else raises. More
    than one worker means that many processes.
    """
    if workers < 1:
        raise InputError(f"workers must be at least 1, but is {workers}")
    parsed, settings = as_domain(domain), Options(**options)
    model = model if model is None or isinstance(model, Model) else load_model(model)
    if model:
        model.vocabulary.check(parsed)
    named: dict[str, str | Problem] = {}
    for problem in list_problems(problems, domain):
        if named.setdefault(_key(_name(problem)), problem) != problem and isinstance(problem, Problem):
            raise InputError(f"two problems are named {problem.name!r}, and results are kept by name")
    method = {"model": model and model.digest, "options": asdict(settings)}
    records = _read_records(output, method)

    settings = replace(settings, threads=settings.threads or max(1, count_cores() // workers))
    waiting = [problem for key, problem in named.items() if key not in records]
    solve = partial(_solve, parsed, model and replace(model, checkpoint={}, checkpoint_vectors={}), settings)
    with writing(output):
        file = Path(output).open("a", encoding="utf-8")  # noqa: SIM115
    with file:
        for outcome in map(solve, waiting) if workers == 1 else _in_processes(solve, waiting, workers):
            if isinstance(outcome, InputError):
                if not on_error:
                    raise outcome
                on_error(outcome)
                continue
            records[_key(outcome["problem"])] = record = outcome | method
            with writing(output):
                file.write(json.dumps(record) + "\n")
                file.flush()
            if on_result:
                on_result(record)
    return [records[key] for key in named if key in records]


def _name(problem: str | Problem) -> str:
    return problem.name if isinstance(problem, Problem) else problem


def _key(name: str) -> str:
    """The same for every way to spell a path."""
    return os.path.realpath(name)


def _read_records(output: FilePath, method: Record) -> dict[str, Record]:
    path = Path(output)
    if not path.is_file():
        return {}
    with writing(output):
        content = path.read_bytes()
    *lines, last = content.split(b"\n")
    # A run that was killed may have left half of its last line.
    is_cut_off = last.startswith(b'{"problem"') and not last.rstrip().endswith(b"}}")
    records = {}
    for number, line in enumerate(lines if is_cut_off else [*lines, last], 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            records[_key(record["problem"])] = record
            differing = [key for key, value in method.items() if record[key] != value]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{output}:{number}: this is not a result of 'evaluate'") from None
        if differing:
            what = "another model" if differing[0] == "model" else "other options"
            raise InputError(f"{output}:{number}: this result comes from {what}; choose another output file")
    with writing(output), path.open("ab") as file:
        if is_cut_off:
            file.truncate(len(content) - len(last))
        elif last:
            file.write(b"\n")
    return records


def _solve(
    domain: Domain, model: Model | None, options: Options, problem: str | Problem
) -> Record | InputError:
    gc.collect()  # what the last search left must not count towards this one's memory
    try:
        return {"problem": _name(problem), **plan(domain, problem, model, **asdict(options)).to_json()}
    except InputError as error:
        return error


def _in_processes(
    solve: Callable[[str | Problem], Record | InputError], problems: Sequence[str | Problem], workers: int
) -> Iterator[Record | InputError]:
    """Processes, because a memory limit covers a whole one. On Ctrl-C this process ends the others."""
    before = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        for future in as_completed([pool.submit(solve, problem) for problem in problems]):
            yield future.result()
    except BrokenProcessPool:
        raise OutOfMemoryError(
            "a worker was killed, perhaps for lack of memory; run again to go on"
        ) from None
    finally:
        for process in set(multiprocessing.active_children()) - before:
            process.terminate()
        pool.shutdown(cancel_futures=True)
