"""Reads the training problems, and holds some out for validation."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from stratagem.errors import InputError
from stratagem.files import FilePath
from stratagem.pddl import Domain, Problem, format_problem, read_problem
from stratagem.pddl.model import Atom
from stratagem.task.task import Task, compile_task

Source = FilePath | Problem

MOST_AT_ONCE = 1000
"""With more problems, the recipe is `deep` unless another is asked for. It reads them on demand."""
_FEWEST_TO_SPLIT = 5
"""Fewer problems are all trained on, and serve for validation as well."""
MOST_HELD_OUT = 100
"""More would make validation cost more than it tells."""


@dataclass(frozen=True, eq=False)
class Exercise:
    """A problem to learn from."""

    name: str
    digest: str
    """Of its content, by which a checkpoint knows it again."""
    task: Task
    usual_cost: float

    @property
    def size(self) -> tuple[int, int]:
        return len(self.task.objects), len(self.task.program.goal.parts)


def read_exercises(
    domain: Domain, sources: Iterable[Source], warn: Callable[[str], None], poll: Callable[[], None]
) -> list[Exercise]:
    """The problems that can be read, smallest first. Each of the others is named in a warning."""
    exercises, errors = {}, list[InputError]()
    for source in sources:
        if exercise := read_exercise(domain, warn, poll, source, errors.append):
            exercises[exercise.digest] = exercise
    if not exercises:
        raise errors[0] if errors else InputError("there are no problems to learn from")
    return sorted(exercises.values(), key=lambda exercise: exercise.size)


def read_exercise(
    domain: Domain,
    warn: Callable[[str], None],
    poll: Callable[[], None],
    source: Source,
    on_error: Callable[[InputError], None] = lambda _: None,
) -> Exercise | None:
    poll()
    try:
        problem = source if isinstance(source, Problem) else read_problem(source, domain, poll=poll)
        if problem.domain != domain:
            raise InputError(f"the problem {problem.name!r} belongs to another domain")
    except InputError as error:
        on_error(error)
        warn(f"skipping a problem: {error}")
        return None
    name = problem.name if isinstance(source, Problem) else str(source)
    digest = hashlib.sha256(format_problem(problem).encode(errors="replace")).hexdigest()[:16]
    return Exercise(name, digest, compile_task(problem, poll), _usual_cost(problem))


def hold_out[Item](exercises: Sequence[Item], share: float) -> tuple[list[Item], list[Item]]:
    """Split sorted problems for training and validation. Both parts have every size, up to the largest."""
    count = min(round(share * len(exercises)), MOST_HELD_OUT, len(exercises) - 1)
    if len(exercises) < _FEWEST_TO_SPLIT or count == 0:
        return list(exercises), list(exercises[-MOST_HELD_OUT:])
    held = {len(exercises) - 1 - rank * len(exercises) // count for rank in range(count)}
    return [e for i, e in enumerate(exercises) if i not in held], [exercises[i] for i in sorted(held)]


def cost_scale(exercises: Sequence[Exercise]) -> float:
    return fmean(exercise.usual_cost for exercise in exercises) or 1.0


def _usual_cost(problem: Problem) -> float:
    """The mean cost of the schemas, with each function at its mean."""
    if not problem.has_metric or not problem.domain.schemas:
        return 1.0
    values = defaultdict(list)
    for atom, value in problem.values.items():
        values[atom[0]].append(value)
    return fmean(
        sum(fmean(values[cost.predicate] or [0]) if isinstance(cost, Atom) else cost for cost in schema.costs)
        for schema in problem.domain.schemas
    )
