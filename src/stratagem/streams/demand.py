"""Keeps out of a layer the instances that no reachable action could use.

Most of a large layer comes from *leaves*: samplers such as motion planners, whose outputs go straight into
one action and feed no other stream. Their domains often allow every pair of poses, of which actions need few.
So, as with magic sets, rules reach the fluents with deletes ignored, and ask for a leaf's instance only
once the rest of some action's precondition is reached.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from stratagem.pddl.formulas import conjuncts, literals
from stratagem.pddl.model import EQUALS, Atom, Formula, Schema
from stratagem.streams.encoding import Encoding
from stratagem.streams.formulas import axioms_of, bind, fluents_of, numbered
from stratagem.streams.stream import ANY, Stream


class Implication(NamedTuple):
    heads: Sequence[Atom]
    body: Sequence[Atom]


class Demand:
    def __init__(self, encoding: Encoding, streams: Sequence[Stream]) -> None:
        self._domain = domain = encoding.domain
        self._fluents = fluents_of(domain)
        conditions = [encoding.goal, *(axiom.body for axiom in axioms_of(domain))]
        conditions += [effect.condition for schema in domain.schemas for effect in schema.effects]
        elsewhere = {atom.predicate for condition in conditions for atom, _ in literals(condition)}
        elsewhere |= self._fluents | {atom.predicate for stream in streams for atom in stream.domain}
        self.leaves = [
            stream
            for stream in streams
            if stream.outputs
            and all(atom.predicate not in elsewhere for atom in stream.certified)
            and all(_is_anchored(stream, schema) for schema in domain.schemas)
        ]
        self.supplied = {atom.predicate for leaf in self.leaves for atom in leaf.certified}
        self.reached = {f"reached {name}": len(domain.predicates[name]) for name in sorted(self._fluents)}
        """The arity of the copy of each fluent predicate."""

    def rules(self) -> Iterator[Implication]:
        """Their heads are reached fluents, and the instances of leaves."""
        for name in sorted(self._fluents):
            atom = Atom(name, numbered("x", len(self._domain.predicates[name])))
            yield Implication([self._reached(atom)], [atom])
        for schema in self._domain.schemas:
            needs = self._needs(schema.precondition)
            others = [atom for atom in needs if atom.predicate not in self.supplied]
            for effect in (effect for effect in schema.effects if effect.adds):
                body = others + self._needs(effect.condition)
                loose = _variables(effect.adds) - _variables(body)
                body += [atom for atom in needs if not loose.isdisjoint(atom.args)]
                body += [Atom(ANY, (name,)) for name in sorted(loose - _variables(body))]
                yield Implication([*map(self._reached, effect.adds)], body)
            for leaf in self.leaves:
                for binding in _anchors(leaf, schema):
                    domain = [bind(atom, binding) for atom in leaf.domain]
                    yield Implication([bind(leaf.instance, binding)], [*others, *domain])

    def _reached(self, atom: Atom) -> Atom:
        return Atom(f"reached {atom.predicate}", atom.args) if atom.predicate in self._fluents else atom

    def _needs(self, condition: Formula) -> list[Atom]:
        atoms = (part for part in conjuncts(condition) if isinstance(part, Atom))
        ignored = {EQUALS, *self._domain.derived}
        return [self._reached(atom) for atom in atoms if atom.predicate not in ignored]


def _variables(atoms: Iterable[Atom]) -> set[str]:
    return {term for atom in atoms for term in atom.args if term[0] == "?"}


def _anchors(stream: Stream, schema: Schema) -> list[dict[str, str]]:
    """The schema's terms for the stream's variables, from each conjunct that names all the inputs."""
    return [
        {own: term for own, term in zip(certified.args, part.args, strict=True) if own[0] == "?"}
        for certified in stream.certified
        if set(stream.inputs) <= set(certified.args)
        for part in conjuncts(schema.precondition)
        if isinstance(part, Atom) and part.predicate == certified.predicate
    ]


def _is_anchored(stream: Stream, schema: Schema) -> bool:
    """Whether the schema can use what the stream certifies only for the instances that its anchors name."""
    outputs = {anchor.get(name) for anchor in _anchors(stream, schema) for name in stream.outputs}
    return all(
        any(
            own in stream.outputs and term in outputs
            for own, term in zip(certified.args, atom.args, strict=True)
        )
        for atom, _ in literals(schema.precondition)
        for certified in stream.certified
        if certified.predicate == atom.predicate
    )
