"""Users give paths or parsed objects. These functions accept both."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stratagem.errors import InputError
from stratagem.files import FilePath, find_problems
from stratagem.pddl import Domain, Problem, parse_problem, read_domain, read_problem

if TYPE_CHECKING:
    from stratagem.cluster import Cluster


@dataclass(frozen=True)
class ProblemText:
    """A file's content, for a machine that may not have the file."""

    path: str
    text: str


DomainLike = Domain | FilePath
ProblemLike = Problem | FilePath
Problems = ProblemLike | Iterable[ProblemLike]
"""Problems, files and folders."""


def as_domain(domain: DomainLike, poll: Callable[[], None] | None = None) -> Domain:
    return domain if isinstance(domain, Domain) else read_domain(domain, poll=poll)


def as_problem(
    domain: DomainLike, problem: ProblemLike | ProblemText, poll: Callable[[], None] | None = None
) -> Problem:
    domain = as_domain(domain, poll)
    if isinstance(problem, ProblemText):
        return parse_problem(problem.text, domain, problem.path, poll=poll)
    if not isinstance(problem, Problem):
        return read_problem(problem, domain, poll=poll)
    if problem.domain != domain:
        raise InputError(f"the problem {problem.name!r} was made for another domain than {domain.name!r}")
    return problem


def list_problems(problems: Problems, domain: DomainLike) -> list[str | Problem]:
    """Folders are replaced by their files."""
    given = [problems] if isinstance(problems, str | os.PathLike | Problem) else problems
    domain_path = None if isinstance(domain, Domain) else domain
    listed: list[str | Problem] = []
    for item in given:
        listed += [item] if isinstance(item, Problem) else find_problems(item, domain_path)
    if not listed:
        raise InputError("no problems were given")
    return listed


def connect(address: str | None) -> AbstractContextManager[Cluster | None]:
    if address is None:
        return nullcontext()
    from stratagem.cluster import Cluster

    return Cluster(address)


def count_cores() -> int:
    """Those that this process may use, where the system can tell."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
