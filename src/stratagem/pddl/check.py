"""Finds all the errors in a domain and its problems in one pass."""

from collections.abc import Callable, Iterable
from functools import partial

from stratagem.errors import PDDLError
from stratagem.pddl.domains import domain_from
from stratagem.pddl.problems import problem_from, problem_sections
from stratagem.pddl.sexpr import MAX_ERRORS, FilePath, Poll, Source


def check_files(
    domain_path: FilePath, problem_paths: Iterable[FilePath] = (), *, poll: Poll | None = None
) -> list[PDDLError]:
    """The errors of each file in turn, by line. With no readable domain, problems get a syntax check."""
    domain, errors = _check(domain_path, domain_from, poll)
    for path in problem_paths:
        if domain is None:
            errors += _check(path, problem_sections, poll)[1]
        else:
            errors += _check(path, partial(problem_from, domain=domain), poll)[1]
    return errors


def _check[T](
    path: FilePath, read: Callable[[Source], T], poll: Poll | None
) -> tuple[T | None, list[PDDLError]]:
    errors: list[PDDLError] = []
    result = None
    try:
        result = read(Source.read(path, poll, errors))
    except PDDLError as error:
        errors.append(error)
    found = sorted({str(error): error for error in errors}.values(), key=lambda error: error.line or 0)
    if len(errors) >= MAX_ERRORS:
        found.append(PDDLError(f"checking stopped after {MAX_ERRORS} errors", errors[0].source))
    return result, found
