"""Builds problems from Python values.

The values are spelled as PDDL, one item on each line, and go through the reader. So they get the checks of a
file, and `<init>:3` in an error means the third item of `init`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from stratagem.errors import PDDLError
from stratagem.pddl.conditions import MAX_NESTING, NO_VARIABLES, ConditionReader
from stratagem.pddl.declarations import read_objects
from stratagem.pddl.formulas import conjoin
from stratagem.pddl.messages import quote, shorten
from stratagem.pddl.model import TRUE, Domain, Formula, Problem
from stratagem.pddl.problems import InitReader
from stratagem.pddl.sexpr import Source
from stratagem.pddl.writer import format_formula, format_number

Expression = str | Sequence[Any] | Formula
"""PDDL text, a formula, or nested tuples such as `("not", ("on", "a", "b"))`."""
Expressions = Expression | Iterable[Expression]
Objects = str | Iterable[str] | Mapping[str, str | Sequence[str]]
"""Text such as `"a b - block"`, untyped names, or each name with its type or types."""

_WORD = re.compile(r"[^\s();][^\s();?]*")


def make_problem(
    domain: Domain,
    objects: Objects,
    init: Expressions,
    goal: Expressions,
    name: str = "problem",
    *,
    has_metric: bool | None = None,
) -> Problem:
    """A problem, checked as `check_files` would. The items of `goal` must all hold.

    `init` gives a function its value with `("=", ("distance", "a", "b"), 2.5)`. By default the problem
    minimises `total-cost` if any action has a cost.
    """
    source = Source(_spell_objects(objects), "<objects>")
    declared = dict(domain.constants)
    read_objects(source, source.parse(), domain, declared, first=0)
    if has_metric is None:
        has_metric = any(schema.costs for schema in domain.schemas)
    empty = Problem(name, domain, declared, (), TRUE, {}, has_metric)
    return revise_problem(empty, init=init, goal=goal, name=name)


def revise_problem(
    problem: Problem,
    *,
    init: Expressions | None = None,
    goal: Expressions | None = None,
    name: str | None = None,
    check_types: bool = True,
) -> Problem:
    """A problem with the same domain and objects, and a new initial state, goal or name.

    `init` replaces all atoms, the static ones too. Functions keep the values that it does not give anew.
    Without `check_types`, an atom's objects need not have the types that its predicate declares.
    """
    if name is not None:
        problem = replace(problem, name=_word(name, "<name>").lower())
    if init is not None:
        source = Source(f"(:init {_spell_all(init, '<init>')}\n)", "<init>")
        top = source.parse(runs_in=":init")
        if len(top) > 1:
            raise source.error("a closing parenthesis before this has no opening one", top, 1)
        reader = InitReader(ConditionReader(source, problem.domain, problem.objects, check_types))
        reader.read(source.group(top, 0, "atoms"), 1)
        problem = replace(problem, init=reader.finish(), values={**problem.values, **reader.values})
    if goal is not None:
        source = Source(_spell_all(goal, "<goal>"), "<goal>")
        top, conditions = (
            source.parse(),
            ConditionReader(source, problem.domain, problem.objects, check_types),
        )
        parts = (source.group(top, index, "a condition in parentheses") for index in range(len(top)))
        problem = replace(problem, goal=conjoin(conditions.formula(part, NO_VARIABLES) for part in parts))
    return problem


def _spell_objects(objects: Objects) -> str:
    if isinstance(objects, str):
        return objects
    if not isinstance(objects, Mapping):
        return "\n".join(_word(name, "<objects>") for name in objects)
    return "\n".join(
        f"{_word(name, '<objects>')} - "
        + _spell(types if isinstance(types, str) else ("either", *types), "<objects>")
        for name, types in objects.items()
    )


def _spell_all(items: Expressions, source: str) -> str:
    if isinstance(items, str):
        return items
    if not isinstance(items, Iterable):
        return _spell(items, source)
    listed = list(items)
    if listed and isinstance(listed[0], str) and "(" not in listed[0] and isinstance(items, Sequence):
        return _spell(items, source)  # a single atom or formula
    return "\n".join([item if isinstance(item, str) else _spell(item, source) for item in listed])


def _spell(item: object, source: str, depth: int = 0) -> str:
    if isinstance(item, tuple | list):
        if depth > MAX_NESTING:
            raise PDDLError(f"this nests deeper than the limit of {MAX_NESTING} levels", source)
        return f"({' '.join([_spell(part, source, depth + 1) for part in item])})"
    if isinstance(item, str):
        return _word(item, source)
    if isinstance(item, Formula):
        return format_formula(item)
    return format_number(float(item)) if isinstance(item, Real) else _word(item, source)


def _word(name: object, source: str) -> str:
    if not isinstance(name, str):
        raise PDDLError(f"expected a name, found {shorten(repr(name))}", source)
    if not (_WORD.fullmatch(name) and name.isprintable()):
        raise PDDLError(f"{quote(name)} is not a name that PDDL allows", source)
    return name
