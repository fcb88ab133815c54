"""The optimistic layer: real facts up to a level, and all that streams would add if every call succeeded.

Each instance has placeholders of its own, named `#N`. A layer serves one search and is then dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stratagem.streams.declarations import Kind
from stratagem.streams.demand import Demand
from stratagem.streams.encoding import Encoding
from stratagem.streams.finder import Finder
from stratagem.streams.growth import Growth, grow, plant
from stratagem.streams.hints import PartialInputs, Placeholder, StreamInfo
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.language import OPT_PREFIX
from stratagem.streams.rows import gather, intern_atoms
from stratagem.streams.scope import Scope
from stratagem.streams.stream import Call, Fact, Names, Stream
from stratagem.streams.view import NEVER, View
from stratagem.task.facts import FRONT, LENGTH, assume_all
from stratagem.task.table import ABSENT, find
from stratagem.task.task import Atoms, Task
from stratagem.task.task import Kind as PredicateKind

_DOUBT = 3
"""Levels by which to put off hoping that a placeholder passes a test, if a sampler gives such values."""
_SMALL_LAYER = 4000
"""In atoms. Beyond it, working out the demand can take less time than it saves."""


def is_placeholder(name: str) -> bool:
    return name[0] == OPT_PREFIX


class Optimist:
    """Builds the layers in which these streams are assumed to succeed."""

    def __init__(
        self, knowledge: Knowledge, encoding: Encoding, streams: Sequence[Stream], scope: Scope | None
    ) -> None:
        self.knowledge, self.encoding, self._streams = knowledge, encoding, streams
        self._scope = scope if scope and scope.sleepers else None
        self.view = View(knowledge, encoding, encoding.predicate_ids)
        self._room = 256
        self._is_small = True
        self._compile(None)

    def layer(self, bound: int, max_atoms: int) -> Layer:
        hidden = self.view.reveal(bound)
        barred, resumes = self.view.barred(bound)
        if self._is_small:
            layer = self._grow(bound, min(max_atoms, _SMALL_LAYER), barred)
            self._is_small = not layer.is_cut
            if layer.is_cut and (demand := Demand(self.encoding, self._streams)).leaves:
                self._compile(demand)
        if not self._is_small:
            layer = self._grow(bound, max_atoms, barred)
        layer.withheld = min(layer.withheld, hidden, resumes)
        return layer

    def _compile(self, demand: Demand | None) -> None:
        streams = self._streams
        self.finder = finder = Finder(self.encoding, streams, demand, bool(self._scope))
        sampled = {atom.predicate for stream in streams if stream.outputs for atom in stream.certified}
        steps = [s.kind != Kind.RULE and s not in finder.leaves for s in streams]
        rows = [
            (speller, len(s.outputs), step, _penalty(s, sampled), _screen_of(s) is not None)
            for s, speller, step in zip(streams, finder.spellers, steps, strict=True)
        ]
        self.rows = np.array(rows, np.int32).reshape(-1, 5)
        self.kinds = np.full(len(finder.arities), ABSENT)
        self.kinds[: finder.first_stream] = [predicate.kind for predicate in self.encoding.task.predicates]
        self.is_feeding = np.zeros(len(finder.arities), np.bool_)
        self.is_feeding[list(finder.feeding)] = True
        self._predicates = {stream: finder.first_stream + at for at, stream in enumerate(streams)}

    def _grow(self, bound: int, max_atoms: int, barred: list[list[int]]) -> Layer:
        view, leaves = self.view, self.finder.leaves
        called = [instance for instance in view.instances if instance.stream in self._predicates]
        rows = [[self._predicates[i.stream], *map(view.ids.__getitem__, i.inputs)] for i in called]
        delays = [
            NEVER if i.exhausted else max(0, i.level - bound) if i.stream in leaves else i.calls
            for i in called
        ]
        if self._scope:
            barred = barred + [[self.finder.asleep, view.ids[name]] for name in self._scope.sleepers]
        while not (layer := Layer(self, bound, max_atoms, self._room)).fill(rows, delays, barred):
            self._room *= 4
        return layer


def _penalty(stream: Stream, sampled: set[str]) -> int:
    if stream.info.p_success == 0:
        return NEVER
    is_test = not stream.outputs and not stream.fluents and stream.kind != Kind.RULE
    return _DOUBT if is_test and any(atom.predicate in sampled for atom in stream.certified) else 0


def _screen_of(stream: Stream) -> Any:
    hint = stream.info.opt_gen_fn if isinstance(stream.info, StreamInfo) else None
    return hint.test if isinstance(hint, PartialInputs) else hint


def _first_outputs(procedure: Any, *inputs: Any) -> tuple[Any, ...] | None:
    item = next(iter(procedure(*inputs)), None)
    return tuple(item[0]) if item else None


class Layer:
    def __init__(self, optimist: Optimist, bound: int, max_atoms: int, room: int) -> None:
        self._optimist, self._view, self._finder = optimist, optimist.view, optimist.finder
        self.n_real = len(self._view.names)
        self.withheld = NEVER
        """The lowest bound that could give a larger layer."""
        join = self._finder.join(self.n_real + room, optimist.knowledge.budget)
        self._facts = join.facts
        self._stand_ins: dict[int, Sequence[Any]] = {}
        self._growth = Growth(
            join=join,
            streams=optimist.rows,
            first_stream=self._finder.first_stream,
            is_feeding=optimist.is_feeding,
            bound=bound,
            n_real=self.n_real,
            n_objects=self.n_real,
            fronts=np.zeros(bound + 1),
            entries=np.zeros((256, 2)),
            withheld=NEVER,
            max_atoms=max_atoms + len(self._view),
        )

    def fill(self, called: list[list[int]], delays: list[int], barred: list[list[int]]) -> bool:
        """Returns False if there was too little room."""
        growth, opening, asking = self._growth, self._finder.opening, self._finder.asking
        ids = intern_atoms(self._facts, Atoms.of([*called, [self._finder.closed], *barred]))
        growth.delays, growth.closed = np.array(delays), ids[len(called)]
        atoms, levels = self._view.atoms(0, len(self._view))
        ids = np.append(ids[len(called) + 1 :], intern_atoms(self._facts, atoms))
        levels = np.append(np.full(len(barred), -1, np.int32), levels)
        growth.screen = self._screen
        plant(growth, ids, levels)
        try:
            is_whole = grow(growth, opening.start, opening.stop, 0)
            if is_whole and asking:
                assume_all(self._facts, np.array([growth.closed], np.int32))
                is_whole = grow(growth, asking.start, asking.stop, growth.bound)
        finally:
            del growth.screen  # type: ignore[attr-defined]
        self.withheld = growth.withheld
        return is_whole

    @property
    def is_cut(self) -> bool:
        return self._growth.is_cut

    def task(self) -> Task:
        """The atoms are listed from the highest level down, so that the join meets the lowest first."""
        table, task = self._facts.atoms, self._optimist.encoding.task
        atoms = self._facts.true[: self._facts.n_true][::-1]
        kinds = self._optimist.kinds[table.words[table.starts[atoms]]]
        static = gather(table, atoms[(kinds != ABSENT) & (kinds != PredicateKind.FLUENT)])
        init = gather(table, atoms[kinds == PredicateKind.FLUENT])
        objects = ("",) * self._growth.n_objects
        return replace(
            task, objects=objects, static=static, values=np.zeros(len(static.starts) - 1), init=init
        )

    def name(self, obj: int) -> str:
        return self._view.names[obj] if obj < self.n_real else f"{OPT_PREFIX}{obj}"

    def value(self, obj: int) -> Any:
        """What a hint receives for this object."""
        if obj < self.n_real:
            return self._optimist.knowledge.problem.vocabulary.objects.values[self._view.names[obj]]
        instance = int(self._growth.makers[obj])
        if instance not in self._stand_ins:
            stream, inputs = self._instance(instance)
            values = tuple(map(self.value, inputs))
            self._stand_ins[instance] = [
                Placeholder(stream.name, stream.inputs, values, o) for o in stream.outputs
            ]
        return self._stand_ins[instance][obj - self._growth.first_outputs[instance]]

    def contains(self, fact: Fact) -> bool:
        return self._find(fact) != ABSENT

    def matching(self, predicate: str, positions: tuple[int, ...], names: Names) -> Iterator[Fact]:
        facts, objects = self._facts, [self._id(name) for name in names]
        if ABSENT in objects:
            return
        first = int(facts.first_chain[self._optimist.encoding.predicate_ids[predicate]])
        chains = [
            (first + 1 + (at - 1) * facts.n_objects + obj, at)
            for at, obj in zip(positions, objects, strict=True)
        ]
        chain, position = min([*chains, (first, 0)], key=lambda entry: facts.chains[entry[0], LENGTH])
        atom, rows = facts.chains[chain, FRONT], []
        while atom != ABSENT:
            rows.append(facts.atoms.row(atom))
            atom = facts.links[facts.atoms.starts[atom] + position]
        for row in reversed(rows):
            if [row[at] for at in positions] == objects:
                yield (predicate, *map(self.name, row[1:]))

    def source(self, fact: Fact) -> Call | None:
        """The call on which a fact that is not real rests, or None if the layer lacks the fact."""
        atom, sources = self._find(fact), self._growth.sources
        return self._call(sources[atom] - 1) if 0 <= atom < len(sources) and sources[atom] else None

    def maker(self, placeholder: str) -> Call:
        return self._call(self._growth.makers[self._id(placeholder)])

    def _call(self, instance: int) -> Call:
        stream, inputs = self._instance(instance)
        first = int(self._growth.first_outputs[instance])
        outputs = tuple(map(self.name, range(first, first + len(stream.outputs))))
        return Call(stream, tuple(map(self.name, inputs)), outputs=outputs)

    def _instance(self, atom: int) -> tuple[Stream, list[int]]:
        predicate, *inputs = self._facts.atoms.row(atom)
        return self._finder.streams[predicate - self._finder.first_stream], inputs

    def _screen(self) -> None:
        growth, consult = self._growth, self._optimist.knowledge.consult
        stream, inputs = self._instance(growth.candidate)
        hint, values = _screen_of(stream), list(map(self.value, inputs))
        self._optimist.knowledge.budget.check()
        if hint is not getattr(stream.info, "opt_gen_fn", None):
            growth.is_vetoed = not consult(stream, hint, values, True)
            return
        first = consult(stream, partial(_first_outputs, hint), values, ())
        growth.is_vetoed = first is None
        if first and len(first) == len(stream.outputs):
            self._stand_ins[growth.candidate] = first

    def _id(self, name: str) -> int:
        return int(name[1:]) if is_placeholder(name) else self._view.ids.get(name, ABSENT)

    def _find(self, fact: Fact) -> int:
        table = self._facts.atoms
        table.key[: len(fact)] = self._optimist.encoding.predicate_ids[fact[0]], *map(self._id, fact[1:])
        atom = find(table, len(fact))
        return atom if atom != ABSENT and self._facts.holds[atom] else ABSENT
