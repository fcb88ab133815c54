"""Says which goal is unreachable, and follows it back to a fact that is missing."""

from collections.abc import Iterable, Iterator

import numpy as np

from stratagem.grounding.instances import Instances
from stratagem.structs import Bools
from stratagem.task.conditions import EQUAL, Condition, Conjunction, Literal, literals
from stratagem.task.task import Atoms, Kind, Task

_ANY = 0
"""As a term of a pattern: any object. The other terms are constants."""
_MAX_DEPTH = 20


def explain(task: Task, instances: Instances, reached: Bools) -> str:
    """`reached` tells which literals can hold. It must lack one of the goal's."""
    wanted = instances.blueprint.goal_literals
    atoms = instances.intern(Atoms.of([(goal.predicate, *(~t for t in goal.terms)) for goal in wanted]))
    index = int(reached[2 * atoms + [not goal.positive for goal in wanted]].argmin())
    goal = task.program.goal.parts[index]
    message = f"the goal {_describe(task, goal)} cannot be reached"

    table = instances.facts.atoms
    is_true = reached[::2].copy()
    is_fluent = instances.blueprint.is_fluent[table.words[table.starts[: len(is_true)]]]
    is_true |= instances.facts.holds[: len(is_true)] & ~is_fluent
    starts = table.starts[: len(is_true)][is_true]

    def is_missing(pattern: Literal) -> bool:
        found = starts[table.words[starts] == pattern.predicate]
        for position, term in enumerate(pattern.terms, 1):
            found = found if term == _ANY else found[table.words[found + position] == ~term]
        return not np.size(found)

    if isinstance(goal, Literal):
        chain = [goal] if goal.predicate != EQUAL else []
    else:
        chain = list(filter(is_missing, _patterns(literals(goal), {})))[:1]
    if not chain:
        return message
    while len(chain) < _MAX_DEPTH:
        needs = (need for body in _ways(task, chain[-1]) for need in body if need not in chain)
        if (missing := next(filter(is_missing, needs), None)) is None:
            break
        chain.append(missing)
    if chain != [goal]:
        return f"{message}: it needs {_describe(task, chain[-1])}, which is never true"
    if next(_ways(task, chain[0]), None) is None:
        return f"{message}: no action makes it true"
    return message


def _ways(task: Task, wanted: Literal) -> Iterator[list[Literal]]:
    """For each effect or axiom that could make the literal hold, patterns of the atoms that it needs."""
    ways = [(heads, body.parts) for rules in task.program.strata for heads, body in rules if wanted.positive]
    for schema in task.program.schemas:
        for condition, adds, deletes in schema.effects:
            ways.append((adds if wanted.positive else deletes, schema.precondition.parts + condition.parts))
    for heads, parts in ways:
        for head in (head for head in heads if head.predicate == wanted.predicate):
            known = [(term, obj) for term, obj in zip(head.terms, wanted.terms, strict=True) if obj != _ANY]
            binding = {term: obj for term, obj in known if term >= 0}
            if all(binding.get(term, term) == obj for term, obj in known):
                yield _patterns(parts, binding)


def _patterns(parts: Iterable[Condition], binding: dict[int, int]) -> list[Literal]:
    """The atoms among `parts`, with any object for each variable that is not bound."""
    return [
        Literal(part.predicate, tuple(binding.get(term, min(term, _ANY)) for term in part.terms))
        for part in parts
        if isinstance(part, Literal) and part.positive and part.predicate != EQUAL
    ]


def _describe(task: Task, condition: Condition) -> str:
    if isinstance(condition, Conjunction):
        atoms = [a._replace(positive=True) for a in literals(condition)]
        named = [a for a in atoms if a.predicate == EQUAL or task.predicates[a.predicate].kind != Kind.TYPE]
        return "formula over " + (", ".join(_describe(task, atom) for atom in named[:3]) or "no atoms")
    name = "=" if condition.predicate == EQUAL else task.predicates[condition.predicate].name
    text = f"({' '.join([name, *(task.objects[~term] if term < 0 else '?' for term in condition.terms)])})"
    if condition.predicate != EQUAL and task.predicates[condition.predicate].kind == Kind.TYPE:
        return f"{text}, a type"
    return text if condition.positive else f"(not {text})"
