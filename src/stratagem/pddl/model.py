"""Immutable domains and problems. Names are lower case, and variables start with `?`.

A `Domain` holds *schemas*, which are lifted; an *action* is a schema with objects for its parameters.
Ground atoms and actions are plain tuples such as `("on", "a", "b")`, because files hold millions of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from stratagem.pddl.graphs import Closure, reverse

ROOT_TYPE = "object"
EQUALS = "="
TOTAL_COST = "total-cost"

GroundAtom = tuple[str, ...]
"""A predicate or function, then its objects."""

Action = tuple[str, ...]
"""A schema's name, then its objects."""

AtomSet = frozenset[GroundAtom]
"""A state as its true atoms: the static ones too, but no derived ones."""


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    types: tuple[str, ...] = (ROOT_TYPE,)
    """The variable ranges over the objects that have any of these types (`either`)."""


@dataclass(frozen=True, slots=True)
class Atom:
    """A predicate, `=` or a function, applied to variables and objects."""

    predicate: str
    args: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Not:
    part: Formula


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Formula, ...] = ()


@dataclass(frozen=True, slots=True)
class Or:
    """Also stands for `(imply a b)`, as `(or (not a) b)`."""

    parts: tuple[Formula, ...] = ()


@dataclass(frozen=True, slots=True)
class Exists:
    variables: tuple[Variable, ...]
    part: Formula


@dataclass(frozen=True, slots=True)
class Forall:
    variables: tuple[Variable, ...]
    part: Formula


Formula = Atom | Not | And | Or | Exists | Forall
"""The reader renames a quantified variable that would shadow another, so no formula rebinds a name."""

TRUE = And()


@dataclass(frozen=True, slots=True)
class Effect:
    """For all `variables` that satisfy `condition` in the old state, delete and add these atoms.

    An atom that one action both adds and deletes is true afterwards.
    """

    adds: tuple[Atom, ...] = ()
    deletes: tuple[Atom, ...] = ()
    variables: tuple[Variable, ...] = ()
    condition: Formula = TRUE


@dataclass(frozen=True, slots=True)
class Schema:
    name: str
    parameters: tuple[Variable, ...]
    precondition: Formula
    effects: tuple[Effect, ...]
    costs: tuple[float | Atom, ...] = ()
    """Numbers and static functions, summed. An action is inapplicable where such a function has no value."""


@dataclass(frozen=True, slots=True)
class Axiom:
    """One rule of a derived predicate. Derived atoms are the least fixpoint, stratum by stratum."""

    predicate: str
    parameters: tuple[Variable, ...]
    body: Formula


@dataclass(frozen=True)
class Domain:
    name: str
    types: Mapping[str, tuple[str, ...]]
    """Every type, `object` included, with its direct supertypes."""
    constants: Mapping[str, tuple[str, ...]]
    """Each constant with its declared types."""
    predicates: Mapping[str, tuple[Variable, ...]]
    """Derived predicates are among them."""
    schemas: tuple[Schema, ...]
    functions: Mapping[str, tuple[Variable, ...]] = field(default_factory=dict)
    """The static cost functions, without `total-cost`."""
    strata: tuple[tuple[Axiom, ...], ...] = ()
    """The axioms in order of evaluation. Each stratum holds one group of mutually recursive predicates."""

    @cached_property
    def supertypes(self) -> Mapping[str, frozenset[str]]:
        """Each type with all that it is a kind of, itself and `object` included."""
        return Closure({name: (*parents, ROOT_TYPE) for name, parents in self.types.items()})

    @cached_property
    def subtypes(self) -> Mapping[str, frozenset[str]]:
        """Each type with all its kinds, itself included."""
        return Closure(reverse({name: (*parents, ROOT_TYPE) for name, parents in self.types.items()}))

    @cached_property
    def derived(self) -> frozenset[str]:
        """The predicates that axioms define."""
        return frozenset(axiom.predicate for stratum in self.strata for axiom in stratum)

    def fits(self, types: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
        """Whether an object of these `types` belongs to any of the `wanted` ones."""
        return any(not self.subtypes[name].isdisjoint(types) for name in wanted)


@dataclass(frozen=True)
class Problem:
    name: str
    domain: Domain
    objects: Mapping[str, tuple[str, ...]]
    """Each object with its declared types. The domain's constants come first, in their order."""
    init: tuple[GroundAtom, ...]
    """The true atoms, each once."""
    goal: Formula
    values: Mapping[GroundAtom, float] = field(default_factory=dict)
    """The values of the cost functions."""
    has_metric: bool = False
    """Whether `total-cost` is minimised. If not, every action costs 1."""

    def objects_of(self, types: tuple[str, ...]) -> list[str]:
        """The objects that belong to any of `types`, in order."""
        fitting = {own for own in set(self.objects.values()) if self.domain.fits(own, types)}
        return [name for name, own in self.objects.items() if own in fitting]
