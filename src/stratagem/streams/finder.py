"""Compiles streams into rules for the join. Each stream gets a predicate whose atoms are its instances."""

from collections.abc import Sequence

from stratagem.budget import Budget
from stratagem.pddl.model import Atom
from stratagem.streams.declarations import Kind
from stratagem.streams.demand import Demand
from stratagem.streams.encoding import ATOMS_PER_ARGUMENT, Encoding
from stratagem.streams.scope import ASLEEP
from stratagem.streams.stream import Stream
from stratagem.task.conditions import Conjunction, Literal
from stratagem.task.facts import Facts
from stratagem.task.join import Join
from stratagem.task.queries import Compiler, Rule


class Finder:
    """The predicates are the task's, then one for each stream, `closed`, `asleep`, and those of the `demand`.

    Once the atom of `closed` holds, only the instances of rules and leaves are found, and those of leaves
    no sooner. Refuted tests are never found. If it `has_sleepers`, nor are instances on them, but for rules.
    """

    def __init__(
        self,
        encoding: Encoding,
        streams: Sequence[Stream],
        demand: Demand | None = None,
        has_sleepers: bool = False,
    ) -> None:
        task, reached = encoding.task, demand.reached if demand else {}
        self.streams, self.leaves = streams, demand.leaves if demand else []
        self.first_stream = len(task.predicates)
        self.closed = self.first_stream + len(streams)
        self.asleep = self.closed + 1
        own = {stream.instance.predicate: len(stream.inputs) for stream in streams}
        self._wakeful = {s.instance.predicate for s in streams if has_sleepers and s.kind != Kind.RULE}
        own |= {"is closed": 0, ASLEEP: 1} | reached
        self.arities = [*task.arities, *own.values()]
        self._ids = encoding.predicate_ids | {name: at for at, name in enumerate(own, self.first_stream)}
        self._objects = {name: at for at, name in enumerate(task.objects)}
        sizes = [*map(encoding.guess_size, task.predicates), *(ATOMS_PER_ARGUMENT * n for n in own.values())]
        compiler = Compiler(sizes)
        self.spellers = [
            compiler.query(Conjunction(()), self._code(s.inputs + s.outputs, s.certified)) for s in streams
        ]
        """For each stream, the query that spells its certified atoms from its inputs and outputs."""
        listed = [stream for stream in streams if stream not in self.leaves]
        self.feeding = {self._ids[atom.predicate] for stream in listed for atom in stream.domain}
        """The predicates whose new atoms can give instances, but for those of leaves."""
        rules = [
            self._rule(
                [s.instance],
                s.domain,
                None if s.kind == Kind.RULE else False,
                [] if s.outputs else [s.refuted],
            )
            for s in listed
        ]
        self.opening = compiler.rules(rules, self.feeding)
        asking = [self._rule(heads, body, True) for heads, body in demand.rules()] if demand else []
        growing = [*demand.supplied, *reached] if demand else []
        self.asking = compiler.rules(asking, {self._ids[name] for name in growing})
        """The queries that start the rules of the demand."""
        widths = [len(rule.body.variables) for rule in asking] + [len(s.inputs + s.outputs) for s in streams]
        self._compiled = compiler.finish(max(widths, default=0))

    def join(self, capacity: int, budget: Budget) -> Join:
        """A join over no facts, with room for so many objects."""
        return Join(self._compiled, Facts(self.arities, capacity), budget)

    def _rule(
        self, heads: Sequence[Atom], body: Sequence[Atom], is_closed: bool | None, unless: Sequence[Atom] = ()
    ) -> Rule:
        names = list(dict.fromkeys(term for atom in body for term in atom.args if term[0] == "?"))
        parts = [] if is_closed is None else [Literal(self.closed, (), is_closed)]
        inputs = (term for head in heads if head.predicate in self._wakeful for term in head.args)
        unless = [*unless, *(Atom(ASLEEP, (term,)) for term in dict.fromkeys(inputs))]
        parts += [atom._replace(positive=False) for atom in self._code(names, unless)]
        parts += dict.fromkeys(self._code(names, body))
        return Rule(tuple(self._code(names, heads)), Conjunction(tuple(parts), tuple(range(len(names)))))

    def _code(self, variables: Sequence[str], atoms: Sequence[Atom]) -> list[Literal]:
        registers = {name: at for at, name in enumerate(variables)}
        return [
            Literal(
                self._ids[atom.predicate],
                tuple(registers[term] if term in registers else ~self._objects[term] for term in atom.args),
            )
            for atom in atoms
        ]
