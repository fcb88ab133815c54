"""What a network knows of its domain: which relation or feature stands for each predicate and schema.

Everything is ordered by name, so a model still fits a domain whose declarations were moved about.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from stratagem.errors import ModelError
from stratagem.heuristics.hints import N_COMMON, N_FOR_A_PLACE
from stratagem.pddl.model import Domain
from stratagem.structs import Float64s
from stratagem.task.task import Kind, domain_predicates

ACTION = "action"
DECLARED = "declared"
"""The role of the symbols that name a stream problem's declarations. Only models for streams have any."""
GOAL_ROLES = ("goal met", "goal unmet", "negative goal met", "negative goal unmet")
COST_FEATURE = 0
"""The column that holds how far an action's cost is from the usual one."""
N_LEAD_FEATURES = 3
N_TAGS = 8
"""With hints, the objects of a sort that has at most so many are told apart by their order."""

_CHANGING = (Kind.FLUENT.name.lower(), Kind.DERIVED.name.lower())


class Symbol(NamedTuple):
    role: str
    """A predicate's `Kind` in lower case, ACTION, or one of the GOAL_ROLES."""
    name: str
    arity: int

    def __str__(self) -> str:
        role = self.role if self.role in (ACTION, "type", "function") else f"{self.role} predicate"
        return f"{role} {self.name!r}" + ("" if role == "type" else f" of arity {self.arity}")


def signature(domain: Domain) -> tuple[Symbol, ...]:
    predicates = [Symbol(p.kind.name.lower(), p.name, p.arity) for p in domain_predicates(domain)]
    return tuple(sorted({*predicates, *(Symbol(ACTION, s.name, len(s.parameters)) for s in domain.schemas)}))


@dataclass(frozen=True)
class Vocabulary:
    domain: str
    signature: tuple[Symbol, ...]
    unary_features: bool = True
    """Atoms with at most one argument set a node's first embedding, instead of sending it messages."""
    cost_scale: float = 1.0
    """The usual cost of an action. The network counts in such actions."""
    leads: bool = False
    """The last columns mark the actions that backward chaining suggests; see `heuristics.leads`."""
    hints: bool = False
    """Columns before those have tags, and what `heuristics.hints` finds."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Vocabulary:
        return replace(cls(**fields), signature=tuple(Symbol(*symbol) for symbol in fields["signature"]))

    @cached_property
    def channels(self) -> dict[Symbol, int]:
        """Relations are numbered from 0. The feature in column `c` is `~c`."""
        symbols = list(self.signature)
        for role, name, arity in self.signature:
            symbols += [Symbol(goal, name, arity) for goal in GOAL_ROLES if role in _CHANGING]
        features = [s for s in symbols if self.unary_features and s.arity <= 1 and s.role != ACTION]
        columns = {symbol: ~column for column, symbol in enumerate(features, COST_FEATURE + 1)}
        return {s: relation for relation, s in enumerate(s for s in symbols if s not in columns)} | columns

    @cached_property
    def arities(self) -> tuple[int, ...]:
        """An action's atom begins with its node, and an atom without arguments names a node of the world."""
        relations = (symbol for symbol, channel in self.channels.items() if channel >= 0)
        return tuple(max(1, symbol.arity + (symbol.role == ACTION)) for symbol in relations)

    @cached_property
    def first_tag(self) -> int:
        return 1 + len(self.channels) - len(self.arities)

    @cached_property
    def hint_columns(self) -> tuple[dict[str, int], int]:
        """Where the hints of each fluent predicate begin among all hints, and how many these are."""
        columns, end = {}, N_COMMON
        for role, name, arity in self.signature:
            if role == _CHANGING[0]:
                columns[name], end = end, end + N_FOR_A_PLACE * arity
        return columns, end

    @property
    def n_features(self) -> int:
        return self.first_tag + (N_TAGS + self.hint_columns[1]) * self.hints + N_LEAD_FEATURES * self.leads

    @property
    def is_for_streams(self) -> bool:
        return any(symbol.role == DECLARED for symbol in self.signature)

    def check(self, domain: Domain) -> None:
        """Raise unless the domain has the same types, predicates and schemas, whatever its name."""
        if self.is_for_streams:
            raise ModelError(f"the model was learned for streams ({self.domain!r}), not for plain PDDL")
        theirs = signature(domain)
        differences = [f"the domain lacks the {s}" for s in self.signature if s not in theirs][:1]
        differences += [f"the model lacks the {s}" for s in theirs if s not in self.signature][:1]
        if differences:
            raise ModelError(
                f"the model was learned for another domain ({self.domain!r}) and does not fit "
                f"{domain.name!r}: {', and '.join(differences)}"
            )

    def step_cost[Cost: (float, Float64s)](self, cost: Cost) -> Cost:
        """An action's cost as the network learns it. Half is fixed, so that free actions are not for ever."""
        return (1 + cost / self.cost_scale) / 2
