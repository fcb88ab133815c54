"""Refuses streams that do not fit their domain, and warns of names that are probably mistyped."""

import warnings
from collections.abc import Mapping, Sequence

from stratagem.pddl.formulas import literals
from stratagem.pddl.messages import quote, unknown
from stratagem.pddl.model import EQUALS, Atom, Domain, Formula
from stratagem.streams.declarations import Kind
from stratagem.streams.formulas import conditions_of, fluents_of
from stratagem.streams.language import StreamError, StreamWarning
from stratagem.streams.stream import Fact, Stream
from stratagem.streams.vocabulary import Vocabulary, type_predicate


def refuse_misuse(streams: Sequence[Stream], domain: Domain, goal: Formula) -> None:
    owners: dict[str, Stream] = {}
    paid = {
        c.predicate: len(c.args) for schema in domain.schemas for c in schema.costs if isinstance(c, Atom)
    }
    for stream in streams:
        place = f"{stream.kind} {quote(stream.name)}"
        for atom in stream.certified:
            if atom.predicate in domain.derived:
                raise StreamError(f"{place}: {quote(atom.predicate)} is derived, so it cannot be certified")
        for name in stream.fluents:
            if name not in domain.predicates:
                raise StreamError(f"{place}: in :fluents, {unknown('predicate', name, domain.predicates)}")
            if name in domain.derived:
                raise StreamError(f"{place}: {quote(name)} is derived, so it cannot be in :fluents")
        if stream.fluents and stream.certified and not stream.state_bound:
            raise StreamError(f"{place}: with :fluents, some certified atom must name all inputs")
        for atom in stream.state_bound:
            if (other := owners.setdefault(atom.predicate, stream)) is not stream:
                both = f"{quote(other.name)} and {quote(stream.name)}"
                raise StreamError(f"{both} have :fluents, so only one may certify {quote(atom.predicate)}")
        if stream.fluents and (fed := _feeds_fluents(stream, streams, domain)):
            raise StreamError(f"{place}: it has :fluents, so no effect may put its outputs in {quote(fed)}")
        arity = paid.get(stream.name, len(stream.inputs))
        if stream.kind == Kind.FUNCTION and arity != len(stream.inputs):
            raise StreamError(f"{place}: it has {len(stream.inputs)} inputs, but the domain gives it {arity}")
    _refuse_untied(streams, domain, goal)


def _refuse_untied(streams: Sequence[Stream], domain: Domain, goal: Formula) -> None:
    """A fact that holds in one state gets that state from the condition that names it."""
    named = {atom.predicate for formula in (goal, *conditions_of(domain)) for atom, _ in literals(formula)}
    unnamed = {
        a.predicate: stream for stream in streams for a in stream.state_bound if a.predicate not in named
    }
    for stream in streams:
        for name in (atom.predicate for atom in stream.domain if atom.predicate in unnamed):
            if any(atom.predicate in named for atom in stream.certified):
                raise StreamError(
                    f"{stream.kind} {quote(stream.name)}: {quote(unnamed[name].name)} has :fluents, "
                    f"so an action must name {quote(name)} before another stream can use it"
                )


def _feeds_fluents(stream: Stream, streams: Sequence[Stream], domain: Domain) -> str | None:
    """A predicate in some `:fluents` to which an action adds an output of this stream."""
    watched = {name for other in streams for name in other.fluents}
    for schema in domain.schemas:
        outputs = {
            term
            for atom, _ in literals(schema.precondition)
            for own in stream.state_bound
            if own.predicate == atom.predicate
            for term, variable in zip(atom.args, own.args, strict=True)
            if variable in stream.outputs
        }
        for atom in (atom for effect in schema.effects for atom in effect.adds):
            if atom.predicate in watched and not outputs.isdisjoint(atom.args):
                return atom.predicate
    return None


def warn_of_strays(
    vocabulary: Vocabulary,
    domain: Domain,
    streams: Sequence[Stream],
    init: Sequence[Fact],
    values: Mapping[Fact, float],
    goal: Formula,
) -> None:
    """Warn of each predicate that only one place mentions, which is most often a typing error."""
    places = {"init": {fact[0] for fact in init}, "goal": {a.predicate for a, _ in literals(goal)} - {EQUALS}}
    for stream in streams:
        place = f"{stream.kind} {quote(stream.name)}"
        places[f":domain of {place}"] = {atom.predicate for atom in stream.domain}
        places[f":certified of {place}"] = {atom.predicate for atom in stream.certified}
    known = {*domain.predicates, *fluents_of(domain), *map(type_predicate, vocabulary.domain.types)}
    for place, own in places.items():
        if strays := own - known:
            elsewhere = known.union(*(names for other, names in places.items() if other != place))
            for name in sorted(name for name in strays - elsewhere if "/" not in name):
                cause = unknown("predicate", name, (other for other in elsewhere if " " not in other))
                warnings.warn(f"{place}: {cause} (it appears nowhere else)", StreamWarning, stacklevel=1)
    for name in sorted({term[0] for term in values} - domain.functions.keys()):
        warnings.warn(f"init: {unknown('function', name, domain.functions)}", StreamWarning, stacklevel=1)
