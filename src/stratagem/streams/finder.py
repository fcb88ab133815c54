"""Compiles streams into rules for the join. Each stream gets a predicate whose atoms are its instances."""

from collections.abc import Sequence

from stratagem.budget import Budget
from stratagem.pddl.model import Atom
from stratagem.streams.declarations import Kind
from stratagem.streams.encoding import Encoding
from stratagem.streams.stream import Stream
from stratagem.task.conditions import Conjunction, Literal
from stratagem.task.facts import Facts
from stratagem.task.join import Join
from stratagem.task.queries import Compiler, Rule


class Finder:
    """The predicates are the task's, then one for each stream, and last `closed`.

    Once the atom of `closed` holds, only the instances of rules are found. Refuted tests are never found.
    """

    def __init__(self, encoding: Encoding, streams: Sequence[Stream]) -> None:
        task = encoding.task
        self.streams, self._encoding = streams, encoding
        self.first_stream = len(task.predicates)
        self.closed = self.first_stream + len(streams)
        self.arities = [*task.arities, *(len(stream.inputs) for stream in streams), 0]
        self._objects = {name: at for at, name in enumerate(task.objects)}
        sizes = list(map(encoding.guess_size, task.predicates))
        compiler = Compiler(sizes + [0] * (len(streams) + 1))
        self.spellers = [compiler.query(Conjunction(()), self._code(s, s.certified)) for s in streams]
        """For each stream, the query that spells its certified atoms from its inputs and outputs."""
        rules = [self._rule(stream, self.first_stream + at) for at, stream in enumerate(streams)]
        growing = {encoding.predicate_ids[atom.predicate] for stream in streams for atom in stream.domain}
        self.opening = compiler.rules(rules, growing)
        self._compiled = compiler.finish(max((len(s.inputs) + len(s.outputs) for s in streams), default=0))

    def join(self, capacity: int, budget: Budget) -> Join:
        """A join over no facts, with room for so many objects."""
        return Join(self._compiled, Facts(self.arities, capacity), budget)

    def _rule(self, stream: Stream, predicate: int) -> Rule:
        inputs = tuple(range(len(stream.inputs)))
        unless = [] if stream.kind == Kind.RULE else [Literal(self.closed, ())]
        unless += [] if stream.outputs else self._code(stream, [stream.refuted])
        parts = (*(atom._replace(positive=False) for atom in unless), *self._code(stream, stream.domain))
        return Rule((Literal(predicate, inputs),), Conjunction(parts, inputs))

    def _code(self, stream: Stream, atoms: Sequence[Atom]) -> list[Literal]:
        registers = {name: at for at, name in enumerate(stream.inputs + stream.outputs)}
        return [
            Literal(
                self._encoding.predicate_ids[atom.predicate],
                tuple(registers[term] if term in registers else ~self._objects[term] for term in atom.args),
            )
            for atom in atoms
        ]
