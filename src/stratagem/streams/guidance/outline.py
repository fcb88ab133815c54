"""What a model may see of a problem: its initial facts, its goal, and the user's vectors."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from stratagem.errors import ModelError
from stratagem.network.vocabulary import DECLARED, GOAL_ROLES, Symbol
from stratagem.pddl.formulas import literals
from stratagem.pddl.model import Atom
from stratagem.streams.declarations import Declaration, Kind
from stratagem.streams.language import StreamError
from stratagem.streams.objects import describe
from stratagem.streams.problem import StreamProblem
from stratagem.structs import Float32Rows

Features = Callable[[Any], Any]
"""From an object to a vector of numbers, or to None."""
_GIVEN = "given"


class Vectors(NamedTuple):
    nodes: list[int]
    rows: Float32Rows


class Outline(NamedTuple):
    names: list[str]
    """The initial objects, which are the first nodes. The goal's variables follow."""
    n_nodes: int
    atoms: Mapping[Symbol, list[list[int]]]
    vectors: Mapping[int, Vectors]
    """By their length."""


def outline_of(problem: StreamProblem, features: Features | None) -> Outline:
    vocabulary = problem.vocabulary
    names = list(dict.fromkeys(name for fact in problem.init for name in fact[1:]))
    nodes, given = {name: at for at, name in enumerate(names)}, dict.fromkeys(problem.outright(problem.init))
    facts = [(_GIVEN, fact) for fact in given]
    for atom, positive in literals(problem.stated[1]):
        fact = (atom.predicate, *atom.args)
        facts.append((GOAL_ROLES[2 * (not positive) + ((fact in given) != positive)], fact))
    atoms = defaultdict(list)
    for role, (predicate, *terms) in facts:
        vocabulary.tick()
        if predicate in vocabulary.public or predicate.startswith("type "):
            atoms[Symbol(role, predicate, len(terms))].append(
                [nodes.setdefault(t, len(nodes)) for t in terms]
            )
    vectors = _vectors(vocabulary.objects.get(names), features) if features else {}
    return Outline(names, len(nodes), dict(atoms), vectors)


def _vectors(values: Iterable[Any], features: Features) -> dict[int, Vectors]:
    found: dict[int, dict[int, Any]] = defaultdict(dict)
    for node, value in enumerate(values):
        try:
            given = features(value)
        except Exception as error:
            error.add_note(f"raised by features({describe(value)})")
            raise
        try:
            vector = np.asarray(() if given is None else given, np.float32).ravel()
        except TypeError, ValueError, OverflowError:
            vector = np.array([np.nan])
        if not np.isfinite(vector).all():
            raise StreamError(f"features({describe(value)}) is {describe(given)}, not finite numbers or None")
        if len(vector):
            found[len(vector)][node] = vector
    return {length: Vectors(list(own), np.array(list(own.values()))) for length, own in found.items()}


def declared(problem: StreamProblem) -> set[Symbol]:
    """What two problems must share for one model. Order, and the names of variables, do not matter."""
    domain = problem.vocabulary.domain
    texts = [f"action {schema.name!r} of arity {len(schema.parameters)}" for schema in domain.schemas]
    texts += [f"predicate {name!r} of arity {len(own)}" for name, own in domain.predicates.items()]
    texts += [f"type {name!r}" for name in domain.types]
    return {Symbol(DECLARED, text, 0) for text in (*texts, *map(_spell, problem.declarations))}


def check_declared(expected: Iterable[Symbol], problem: StreamProblem, subject: str) -> None:
    """The `subject`, such as the model, has the `expected` symbols."""
    theirs, ours = {symbol for symbol in expected if symbol.role == DECLARED}, declared(problem)
    differences = [f"the problem lacks the {symbol.name}" for symbol in sorted(theirs - ours)[:1]]
    differences += [f"{subject} lacks the {symbol.name}" for symbol in sorted(ours - theirs)[:1]]
    if differences:
        raise ModelError(f"{subject} is for another domain or other streams: {', and '.join(differences)}")


def _spell(declaration: Declaration) -> str:
    own = (*declaration.inputs, *declaration.outputs)
    places = {variable.name: f"?{at}" for at, variable in enumerate(own, 1)}

    def spell(atoms: Iterable[Atom]) -> str:
        return " ".join(
            sorted(f"({' '.join([a.predicate, *map(places.get, a.args, a.args)])})" for a in atoms)
        )

    name = "" if declaration.kind == Kind.RULE else f" {declaration.name!r}"
    parts = {
        "from": spell(declaration.domain),
        "to": spell(declaration.certified),
        "with the fluents": " ".join(sorted(declaration.fluents)),
    }
    return f"{declaration.kind}{name}" + "".join(f" {word} {text}" for word, text in parts.items() if text)
