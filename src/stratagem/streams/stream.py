"""A stream as the solver sees it: its declaration over plain names, with its procedure and hints.

Cost functions, predicates and rules are streams without outputs. Predicates that the solver adds for itself
have a space in their names, which no name in a file has.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from stratagem.pddl.model import Atom, GroundAtom
from stratagem.pddl.queries import picker
from stratagem.streams.declarations import Kind
from stratagem.streams.formulas import ground
from stratagem.streams.hints import Info
from stratagem.streams.procedures import Function

Fact = GroundAtom
Names = tuple[str, ...]
Fluents = frozenset[Fact]
NO_FLUENTS: Fluents = frozenset()

ANY = "any object"
"""The predicate that holds of every object."""


@dataclass(frozen=True, eq=False)
class Stream:
    kind: Kind
    name: str
    inputs: Names
    domain: tuple[Atom, ...]
    outputs: Names
    certified: tuple[Atom, ...]
    fluents: Names
    procedure: Function
    info: Info

    @cached_property
    def instance(self) -> Atom:
        return Atom(f"instance {self.name}", self.inputs)

    @cached_property
    def refuted(self) -> Atom:
        """Holds of the inputs on which this test failed, or this cost is infinite."""
        return Atom(f"refuted {self.name}", self.inputs)

    @cached_property
    def state_bound(self) -> tuple[Atom, ...]:
        """With `:fluents`: the certified atoms that hold only in the state that the stream was given."""
        own = [atom for atom in self.certified if self.fluents and " " not in atom.predicate]
        own = [atom for atom in own if set(self.inputs) <= set(atom.args)]
        full = [atom for atom in own if set(self.outputs) <= set(atom.args)]
        # Beside a full atom, one with only some of the outputs tells what they are, such as poses.
        bare = [atom for atom in own if not self.has_outputs_in(atom) and atom not in self.domain]
        return tuple(dict.fromkeys(full + bare) if full else own)

    def has_outputs_in(self, atom: Atom) -> bool:
        return not set(self.outputs).isdisjoint(atom.args)

    def binds_to_state(self, fact: Fact) -> bool:
        return any(atom.predicate == fact[0] for atom in self.state_bound)

    @cached_property
    def rank(self) -> float:
        """By the hints: calls of lower rank are cheaper or likelier to fail, and go first."""
        success = 1.0 if self.info.p_success is None else self.info.p_success
        return (self.info.overhead or 0.0) / max(1 - success, 1e-3)

    def binding(self, inputs: Names, outputs: Names = ()) -> Mapping[str, str]:
        return dict(zip(self.inputs + self.outputs, inputs + outputs, strict=False))

    def domain_facts(self, inputs: Names) -> list[Fact]:
        return self._spell_domain(inputs)

    def certified_facts(self, inputs: Names, outputs: Names) -> list[Fact]:
        return self._spell_certified(inputs + outputs)

    @cached_property
    def _spell_domain(self) -> Callable[[Names], list[Fact]]:
        return _speller(self.domain, self.inputs)

    @cached_property
    def _spell_certified(self) -> Callable[[Names], list[Fact]]:
        return _speller(self.certified, self.inputs + self.outputs)

    def inputs_of(self, atom: Atom, fact: Fact) -> Names | None:
        """The inputs for which the certified `atom` could be `fact`, if it tells them all."""
        binding = dict(zip(atom.args, fact[1:], strict=True))
        if ground(atom, binding) != fact or any(t[0] != "?" and t != o for t, o in binding.items()):
            return None
        return tuple(map(binding.__getitem__, self.inputs)) if binding.keys() >= {*self.inputs} else None


def _speller(atoms: Sequence[Atom], variables: Names) -> Callable[[Names], list[Fact]]:
    """A function from the objects of the variables to the facts. Every call of a stream needs it."""
    others = tuple(word for atom in atoms for word in (atom.predicate, *atom.args))
    picks = [picker([(variables + others).index(word) for word in (a.predicate, *a.args)]) for a in atoms]

    def spell(objects: Names) -> list[Fact]:
        words = objects + others
        return [pick(words) for pick in picks]

    return spell


class Call(NamedTuple):
    """A call of a stream with its outcome, either made or hoped for."""

    stream: Stream
    inputs: Names
    fluents: Fluents = NO_FLUENTS
    outputs: Names = ()
    passes: bool = True
    """False for a test or predicate that has to fail."""

    @property
    def arguments(self) -> Names:
        """The objects on which the outcome depends."""
        return (*self.inputs, *sorted(name for fact in self.fluents for name in fact[1:]))


def bind_fact(fact: Fact, binding: Mapping[str, str]) -> Fact:
    """A fact, cost term or action with other objects put in."""
    return (fact[0], *map(binding.get, fact[1:], fact[1:]))


def bind_fluents(fluents: Fluents, binding: Mapping[str, str]) -> Fluents:
    return fluents and frozenset(bind_fact(fact, binding) for fact in fluents)
