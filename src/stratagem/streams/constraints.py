"""Plan constraints, and their compilation into the domain: each step of a skeleton becomes a schema."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from stratagem.pddl.formulas import conjoin
from stratagem.pddl.messages import unknown, wrong_arity
from stratagem.pddl.model import EQUALS, Atom, Domain, Effect, Formula, Not, Or, Schema
from stratagem.streams.formulas import combine
from stratagem.streams.language import StreamError, check_amount, is_parameter
from stratagem.streams.objects import Objects, describe, is_hashable
from stratagem.streams.stream import Fact

WILD = "*"
GOAL_INDEX = -1

Steps = Sequence[tuple[str, Sequence[Any]]]


class OrderedSkeleton(NamedTuple):
    actions: Steps
    orders: Collection[tuple[int, int]]
    """`(i, j)` puts step i before step j, and `(i, -1)` says that the goal needs step i."""


@dataclass
class PlanConstraints:
    skeletons: Sequence[Steps | OrderedSkeleton] | None = None
    """The plan follows one of these. An argument is WILD, a `?variable`, a key of `groups`, or a value."""
    groups: Mapping[Any, Iterable[Any]] = field(default_factory=dict)
    exact: bool = True
    """If false, other actions may come anywhere."""
    hint: bool = False
    max_cost: float = math.inf
    """Plans cost strictly less."""

    def __post_init__(self) -> None:
        check_amount(self.max_cost, "max_cost")
        self.groups = self.groups or {}


def schema_name(name: str) -> str:
    """The user's name for a schema, which may be the copy for a step."""
    return name.partition(" ")[0]


def compile_constraints(
    domain: Domain, goal: Formula, constraints: PlanConstraints, objects: Objects
) -> tuple[Domain, Formula, list[Fact]]:
    """The domain and goal whose plans obey the skeletons, and the initial facts that they need."""
    if constraints.skeletons is None:
        return domain, goal, []
    groups = {key: f"group {number}" for number, key in enumerate(constraints.groups)}
    facts: list[Fact] = [
        (groups[key], objects.name(value)) for key, values in constraints.groups.items() for value in values
    ]
    schemas = [] if constraints.exact else list(domain.schemas)
    started = [Atom(f"started {number}") for number in range(len(constraints.skeletons))]
    endings = []
    for number, skeleton in enumerate(constraints.skeletons):
        actions, orders = skeleton if isinstance(skeleton, OrderedSkeleton) else _in_sequence(skeleton)
        if not all(map(_is_step, actions)):
            raise StreamError(
                f"constraints: a skeleton is a list of (name, arguments), not {describe(actions)}"
            )
        done = [Atom(f"done {number} {step}") for step in range(len(actions))]
        if bad := [(i, j) for i, j in orders if not (0 <= i < len(done) and GOAL_INDEX <= j < len(done))]:
            raise StreamError(f"constraints: the order {bad[0]} names a step that its skeleton lacks")
        alone = [Not(other) for other in started if other != started[number]]
        for step, (name, args) in enumerate(actions):
            schema = _schema(domain, name, len(args))
            needs: list[Formula] = [*alone, Not(done[step]), *(done[i] for i, j in orders if j == step)]
            matches, adds = _match(schema, args, groups, objects)
            precondition = conjoin([schema.precondition, *needs, *matches])
            effects = (*schema.effects, Effect((started[number], done[step], *adds)))
            title = f"{schema.name} {number} {step}"
            schemas.append(replace(schema, name=title, precondition=precondition, effects=effects))
        endings.append(conjoin([*alone, *(done[i] for i, j in orders if j == GOAL_INDEX)]))
    return replace(domain, schemas=tuple(schemas)), conjoin([goal, combine(Or, endings)]), facts


def _is_step(step: Any) -> bool:
    is_pair = isinstance(step, Sequence) and len(step) == 2
    return is_pair and isinstance(step[0], str) and isinstance(step[1], Collection)


def _in_sequence(steps: Steps) -> OrderedSkeleton:
    return OrderedSkeleton(
        steps, [(i, i + 1 if i + 1 < len(steps) else GOAL_INDEX) for i in range(len(steps))]
    )


def _schema(domain: Domain, name: str, arity: int) -> Schema:
    schemas = {schema.name: schema for schema in domain.schemas}
    if (schema := schemas.get(name.lower())) is None:
        raise StreamError(f"constraints: {unknown('action', name.lower(), schemas)}")
    if len(schema.parameters) != arity:
        raise StreamError(f"constraints: {wrong_arity(schema.name, len(schema.parameters), arity)}")
    return schema


def _match(
    schema: Schema, args: Sequence[Any], groups: Mapping[Any, str], objects: Objects
) -> tuple[list[Formula], list[Atom]]:
    """What a step's arguments ask of the schema's parameters, and the atoms that remember its variables."""
    conditions: list[Formula] = []
    adds: list[Atom] = []
    first: dict[str, str] = {}
    for parameter, arg in zip((p.name for p in schema.parameters), args, strict=True):
        group = groups.get(arg) if is_hashable(arg) else None
        if group:
            conditions.append(Atom(group, (parameter,)))
        if is_parameter(arg):
            is_set, value = Atom(f"set {arg}"), Atom(f"value {arg}", (parameter,))
            conditions.append(Or((Not(is_set), value)))
            if first.setdefault(arg, parameter) != parameter:
                conditions.append(Atom(EQUALS, (first[arg], parameter)))
            adds += is_set, value
        elif not group and not (isinstance(arg, str) and arg == WILD):
            conditions.append(Atom(EQUALS, (parameter, objects.name(arg))))
    return conditions, adds
