"""Compiles away state predicates in a stream's `:domain`.

Such a stream is called for all inputs of which its state atoms might ever hold, which rules find by ignoring
deletes. What it certifies, and what other streams make of that, becomes *usable* in the first state where
those atoms do hold. Derived predicates say so, and every action records the states that have been seen.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from stratagem.pddl.formulas import conjoin, conjuncts
from stratagem.pddl.model import EQUALS, And, Atom, Axiom, Domain, Effect, Exists, Formula, Or, Schema
from stratagem.streams.declarations import Kind
from stratagem.streams.formulas import (
    axioms_of,
    fluents_of,
    literal,
    map_conditions,
    numbered,
    rewrite,
    stratify,
    variables,
)
from stratagem.streams.hints import StreamInfo
from stratagem.streams.procedures import from_test, universe_test
from stratagem.streams.stream import Stream
from stratagem.streams.vocabulary import Vocabulary


def compile_exogenous(
    domain: Domain, goal: Formula, streams: Sequence[Stream], vocabulary: Vocabulary
) -> tuple[Domain, Formula, list[Stream], dict[str, str]]:
    """Also returns, for predicates that must become usable, the one that marks facts given outright."""
    fluents = fluents_of(domain)
    changing = fluents | domain.derived
    if not any(atom.predicate in changing for stream in streams for atom in stream.domain):
        return domain, goal, list(streams), {}
    late = _late_predicates(streams, changing)

    def usable(atom: Atom, positive: bool = True) -> Formula:
        if atom.predicate not in late:
            return literal(atom, positive)
        return rewrite(And((atom, Atom(f"usable {atom.predicate}", atom.args))), positive=positive)

    domain, goal = map_conditions(domain, lambda f: rewrite(f, usable)), rewrite(goal, usable)
    axioms, records, compiled = axioms_of(domain), [], []
    for name in sorted(late):
        terms = numbered("x", vocabulary.arities[name])
        axioms.append(Axiom(f"usable {name}", variables(terms), Atom(f"given {name}", terms)))
    for stream in streams:
        made = Atom(f"made by {stream.name}", stream.inputs + stream.outputs)
        ready = [made, *(usable(atom) for atom in stream.domain if atom.predicate in late)]
        now = [atom for atom in stream.domain if atom.predicate in changing]
        if now and stream.kind != Kind.FUNCTION:
            seen = Atom(f"seen by {stream.name}", tuple(v for v in stream.inputs if _mentions(now, v)))
            records.append(Effect((seen,), (), variables(seen.args), conjoin(now)))
            ready.append(Or((seen, conjoin(now))))
        own = [_usable_axiom(atom, made, ready) for atom in stream.certified if atom.predicate in late]
        axioms += own
        needs = _relaxed(stream.domain, fluents, domain.derived)
        compiled.append(replace(stream, domain=needs, certified=stream.certified + (made,) * bool(own)))
    compiled += _rules(domain, compiled, fluents, vocabulary)
    schemas = tuple(replace(schema, effects=(*schema.effects, *records)) for schema in domain.schemas)
    given = {name: f"given {name}" for name in late}
    return replace(domain, schemas=schemas, strata=stratify(axioms)), goal, compiled, given


def _mentions(atoms: Sequence[Atom], variable: str) -> bool:
    return any(variable in atom.args for atom in atoms)


def _late_predicates(streams: Sequence[Stream], changing: Collection[str]) -> set[str]:
    late: set[str] = set()
    for _ in streams:
        for stream in streams:
            if any(atom.predicate in changing or atom.predicate in late for atom in stream.domain):
                late |= {atom.predicate for atom in stream.certified if " " not in atom.predicate}
    return late.difference(changing)


def _usable_axiom(atom: Atom, made: Atom, ready: Sequence[Formula]) -> Axiom:
    head = [
        term if term[0] == "?" and term not in atom.args[:at] else fresh
        for at, (term, fresh) in enumerate(zip(atom.args, numbered("x", len(atom.args)), strict=True))
    ]
    same = [Atom(EQUALS, pair) for pair in zip(head, atom.args, strict=True) if pair[0] != pair[1]]
    body = Exists(variables(term for term in made.args if term not in head), conjoin([*ready, *same]))
    return Axiom(f"usable {atom.predicate}", variables(head), body)


def _relaxed(
    parts: Sequence[Formula], fluents: Collection[str], derived: Collection[str]
) -> tuple[Atom, ...]:
    """Static atoms that hold if the `parts` ever do."""
    atoms = [p for p in parts if isinstance(p, Atom) and p.predicate not in derived and p.predicate != EQUALS]
    return tuple(Atom(f"ever {a.predicate}", a.args) if a.predicate in fluents else a for a in atoms)


def _rules(
    domain: Domain, streams: Sequence[Stream], fluents: set[str], vocabulary: Vocabulary
) -> list[Stream]:
    """Rules for the `ever` predicates that streams need, and for those that these rules need in turn."""
    state_bound = {atom.predicate for stream in streams for atom in stream.state_bound}
    tested = {a.predicate for stream in streams if not stream.outputs for a in stream.certified}
    ignored = {*domain.derived, *state_bound, *tested, *(f"usable {name}" for name in vocabulary.arities)}
    wanted = list(dict.fromkeys(atom.predicate for stream in streams for atom in stream.domain))
    rules: list[Stream] = []
    for name in wanted:
        if name.startswith("ever "):
            fluent = name.removeprefix("ever ")
            vocabulary.implications[fluent].append((name, tuple(range(1, vocabulary.arities[fluent] + 1))))
            for schema in domain.schemas:
                for added, body in _achievers(schema, fluent, fluents, ignored):
                    terms = (term for atom in (*body, added) for term in atom.args)
                    inputs = tuple(dict.fromkeys(term for term in terms if term[0] == "?"))
                    title, head, holds = (
                        f"{name} {len(rules)}",
                        Atom(name, added.args),
                        from_test(universe_test),
                    )
                    rules.append(Stream(Kind.RULE, title, inputs, body, (), (head,), (), holds, StreamInfo()))
                    wanted += dict.fromkeys(a.predicate for a in body if a.predicate not in wanted)
    return rules


def _achievers(
    schema: Schema, fluent: str, fluents: set[str], ignored: set[str]
) -> list[tuple[Atom, tuple[Atom, ...]]]:
    return [
        (added, _relaxed(conjuncts(conjoin([schema.precondition, effect.condition])), fluents, ignored))
        for effect in schema.effects
        for added in effect.adds
        if added.predicate == fluent
    ]
