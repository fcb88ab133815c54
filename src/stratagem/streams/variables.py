"""A skeleton as a constraint problem. Samplers are the variables, and tests and functions the constraints.

Sets are integers. In a set of variables, bit `i` is variable `i`. In a set of a variable's *rows*, the output
tuples that it has ever had, bit `i` is `rows[i]`.
"""

from collections import Counter
from dataclasses import dataclass, field

from stratagem.streams.declarations import Kind
from stratagem.streams.knowledge import Instance
from stratagem.streams.skeleton import Skeleton
from stratagem.streams.stream import Call, Names

UNSET = -1


@dataclass(eq=False, slots=True)
class Pool:
    """The rows that one instance offers a variable."""

    instance: Instance
    rows: int = 0
    n_taken: int = 0
    n_more: int = 0
    """How many more the variable's width lets it draw."""
    is_closed: bool = False


@dataclass(eq=False, slots=True)
class Verdicts:
    """What is known of a constraint's last variable, for one value of each of its others."""

    constraint: Constraint
    passed: int = 0
    failed: int = 0


@dataclass(eq=False, slots=True)
class Constraint:
    call: Call
    scope: int
    variables: list[Variable]
    weight: int
    """For a function, how often the plan pays it."""
    known: dict[tuple[int, ...], Verdicts] = field(default_factory=dict)
    n_passed: int = 0
    n_failed: int = 0
    least: float | None = None
    """For a function, its least value so far."""


@dataclass(eq=False, slots=True)
class Variable:
    call: Call
    bit: int
    parents: int
    ancestors: int
    depth: int
    children: list[Variable] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    """Each after those that certify its domain."""
    costs: list[Constraint] = field(default_factory=list)
    rows: list[Names] = field(default_factory=list)
    row_ids: dict[Names, int] = field(default_factory=dict)
    pools: dict[Instance, Pool] = field(default_factory=dict)
    width: int = 1
    """The most calls and results of any one instance that a pass may use."""
    n_draws: int = 0

    row: int = UNSET
    pool: Pool | None = None
    """For the present values of the parents."""
    checks: list[Verdicts] = field(default_factory=list)
    """The constraints whose other variables are set."""
    allowed: int = -1
    """The rows that had failed none of the `checks` when these began."""
    tried: int = 0
    blame: int = 0
    """Why the rows that were tried led nowhere."""
    undo: list[tuple[Variable, int]] = field(default_factory=list)
    cost: float = 0.0
    """Of the plan, as far as this and earlier variables fix it."""
    cost_scope: int = 0


def constraint_problem(skeleton: Skeleton) -> tuple[list[Variable], list[Constraint]]:
    variables: list[Variable] = []
    constraints = []
    scopes: dict[Call, int] = {}
    weights = Counter(skeleton.terms)
    for call, waits in skeleton.calls.items():
        scope = 0
        for other in waits:
            scope |= scopes[other]
        members = [variable for variable in variables if variable.bit & scope]
        if call.outputs:
            ancestors = scope
            for parent in members:
                ancestors |= parent.ancestors
            variables.append(Variable(call, 1 << len(variables), scope, ancestors, skeleton.depths[call]))
            scopes[call] = variables[-1].bit
            for parent in members:
                parent.children.append(variables[-1])
            continue
        weight = weights[call.stream.name, *call.inputs] if call.stream.kind == Kind.FUNCTION else 0
        constraints.append(Constraint(call, scope, members, weight))
        scopes[call] = scope
        for member in members:
            member.constraints.append(constraints[-1])
            member.costs += constraints[-1:] if weight else []
    return variables, constraints
