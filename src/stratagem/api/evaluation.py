"""Planning for many problems, into a file of results that a later run can add to."""

import gc
import hashlib
import json
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from stratagem.api.inputs import DomainLike, Problems, ProblemText, as_domain, count_cores, list_problems
from stratagem.api.planning import INTERRUPTED, plan
from stratagem.api.workers import in_processes, on_cluster
from stratagem.errors import InputError
from stratagem.files import FilePath, is_cut_off_result, writing
from stratagem.network.model import Model, as_model
from stratagem.pddl import Domain, Problem, format_domain, format_problem
from stratagem.search.options import Algorithm, Options

_GARBAGE = 1 << 20

Record = dict[str, Any]
"""A result as JSON, with its `problem`, a `digest` of the PDDL, and the `model` and `options`."""


def evaluate(
    domain: DomainLike,
    problems: Problems,
    output: FilePath,
    model: Model | FilePath | None = None,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    on_result: Callable[[Record], None] | None = None,
    on_error: Callable[[InputError], None] | None = None,
    **options: Any,
) -> list[Record]:
    """Plan for each problem that `output` lacks, and add a line to it. Returns the records of all `problems`.

    Limits hold for each problem. A problem that cannot be read goes to `on_error`, or else raises. More
    than one worker means that many processes. A Ray `cluster` has by default one worker for each core.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, but is {workers}")
    parsed, settings = as_domain(domain), Options(**options)
    model = None if model is None else as_model(model)
    if model:
        model.vocabulary.check(parsed)
    elif settings.search == Algorithm.POLICY:
        raise InputError("the search 'policy' needs a model")
    named: dict[str, str | Problem] = {}
    for problem in list_problems(problems, domain):
        if named.setdefault(_key(_name(problem)), problem) != problem and isinstance(problem, Problem):
            raise InputError(f"two problems are named {problem.name!r}, and results are kept by name")
    method = {"model": model and model.digest, "options": asdict(settings)}
    records, domain_text = _read_records(output, method), format_domain(parsed)
    digests = {key: _digest(domain_text, problem) for key, problem in named.items()}
    for key in named:
        if key in records and records[key].get("digest") != digests[key]:
            raise InputError(
                f"{output}: {_name(named[key])} or its domain has changed since its result was written; "
                "delete that line, or choose another output file"
            )

    threads = 1 if cluster else max(1, count_cores() // (workers or 1))
    settings = replace(settings, threads=settings.threads or threads)
    waiting = [problem for key, problem in named.items() if key not in records]
    solve = partial(_solve, parsed, model and replace(model, checkpoint={}, checkpoint_vectors={}), settings)
    if cluster is not None:
        outcomes = on_cluster(solve, waiting, workers, cluster)
    else:
        outcomes = in_processes(solve, waiting, workers or 1)
    with writing(output):
        file = Path(output).open("a", encoding="utf-8")  # noqa: SIM115
    with file, closing(outcomes):
        for outcome in outcomes:
            if isinstance(outcome, InputError):
                if not on_error:
                    raise outcome
                on_error(outcome)
                continue
            key = _key(outcome["problem"])
            records[key] = record = outcome | {"digest": digests[key]} | method
            with writing(output):
                file.write(json.dumps(record) + "\n")
                file.flush()
            if on_result:
                on_result(record)
    return [records[key] for key in named if key in records]


def _name(problem: str | Problem | ProblemText) -> str:
    if isinstance(problem, ProblemText):
        return problem.path
    return problem.name if isinstance(problem, Problem) else problem


def _key(name: str) -> str:
    """The same for every way to spell a path."""
    return os.path.realpath(name)


def _digest(domain_text: str, problem: str | Problem) -> str | None:
    """None for a file that cannot be read, which planning will explain."""
    try:
        content = Path(problem).read_bytes() if isinstance(problem, str) else format_problem(problem).encode()
    except OSError:
        return None
    return hashlib.sha256(domain_text.encode(errors="replace") + content).hexdigest()[:16]


def _read_records(output: FilePath, method: Record) -> dict[str, Record]:
    path = Path(output)
    if not path.is_file():
        return {}
    with writing(output):
        content = path.read_bytes()
    *lines, last = content.split(b"\n")
    is_cut_off = is_cut_off_result(last.rstrip())
    records = {}
    for number, line in enumerate(lines if is_cut_off else [*lines, last], 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            records[_key(record["problem"])] = record
            differing = [key for key, value in method.items() if record[key] != value]
        except ValueError, KeyError, TypeError:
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
    domain: Domain, model: Model | None, options: Options, problem: str | Problem | ProblemText
) -> Record | InputError:
    memory = psutil.Process().memory_info
    before = memory().rss
    try:
        result = plan(domain, problem, model, **asdict(options))
    except InputError as error:
        return error
    # What a search leaves must not count towards the next one's memory. A collection takes 50 ms.
    if memory().rss > before + _GARBAGE:
        gc.collect()
    if result.message == INTERRUPTED:
        raise KeyboardInterrupt
    return {"problem": _name(problem), **result.to_json()}
