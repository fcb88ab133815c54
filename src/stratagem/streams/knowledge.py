"""The facts that are really certified, and the only place where the user's procedures are called.

An initial fact has level 0. An *instance*, a stream with inputs, has level 1 + its calls so far + the highest
level among its domain facts, and what it certifies gets that level. Rules add nothing to the level.
An object has the level of its first fact.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from stratagem.budget import Budget
from stratagem.pddl.facts import Table
from stratagem.pddl.messages import quote
from stratagem.streams.declarations import Kind
from stratagem.streams.language import EQ, Expression, StreamError, StreamWarning
from stratagem.streams.objects import describe, describe_call
from stratagem.streams.problem import StreamProblem
from stratagem.streams.procedures import Once, WildOutput
from stratagem.streams.stream import NO_FLUENTS, Call, Fact, Fluents, Names, Stream, bind_fluents
from stratagem.streams.vocabulary import checked_cost

_END = object()
_ROWS_SHOWN = 6
_SECONDS_BETWEEN_CHECKS = 1e-3


@dataclass(slots=True)
class Tally:
    calls: int = 0
    successes: int = 0
    """Calls that gave something new. For a predicate, those that said true."""
    repeats: int = 0
    """Calls that gave only what the same inputs had given before."""
    seconds: float = 0.0


@dataclass(eq=False, slots=True)
class Instance:
    stream: Stream
    inputs: Names
    fluents: Fluents
    first_level: int
    results: list[Names] = field(default_factory=list)
    """The distinct outputs so far."""
    calls: int = 0
    exhausted: bool = False
    iterator: Iterator[Any] | None = None

    @property
    def level(self) -> int:
        return self.first_level + self.calls


class Knowledge:
    def __init__(self, problem: StreamProblem, budget: Budget, verbose: bool) -> None:
        self.problem, self.budget, self._verbose = problem, budget, verbose
        self._vocabulary, self._objects = problem.vocabulary, problem.vocabulary.objects
        self.origins: dict[Fact, Call | None] = {}
        """Each fact with the call that first certified it. Initial and wild facts have none."""
        self.levels: dict[Fact, int] = {}
        self.tables: dict[str, Table] = defaultdict(Table)
        self.makers: dict[str, Call] = {}
        """The call that first returned each sampled object."""
        self.returned: set[str] = set()
        """Those objects, and the initial ones that a sampler has returned too."""
        self.object_levels: dict[str, int] = {}
        self.log: dict[int, list[Fact | Instance | Call]] = defaultdict(list)
        """What searches need to know, under the highest level of its objects: facts, the instances of
        samplers and of streams with fluents, and the results of the latter."""
        self.instances: dict[tuple[Stream, Names, Fluents], Instance] = {}
        self.in_state: dict[tuple[Stream, Fluents], list[Instance]] = defaultdict(list)
        self.verdicts: dict[tuple[Stream, Names], bool] = {}
        self.unfinished: list[Instance] = []
        """Instances of tests that have more to say."""
        self.values: dict[Fact, float] = {}
        self.all_facts: list[Expression] = []
        self.tallies = {stream: Tally() for stream in (*problem.streams, *problem.functions.values())}
        self.n_calls = 0
        self.seconds = 0.0
        """Spent in the user's procedures."""
        self.expansions = self.evaluations = 0
        """Of all searches."""
        self.has_wild_facts = False
        self._next_check, self._tick = 0.0, problem.vocabulary.tick
        self._broken_hints: set[Stream] = set()
        self._results: set[tuple[Instance, Names]] = set()
        self._add_outright(problem.init, problem.values, 0)

    def report(self, line: Callable[[], str]) -> None:
        if self._verbose:
            print(line())  # noqa: T201

    def first_level(self, stream: Stream, inputs: Names) -> int:
        levels = filter(None, map(self.levels.get, stream.domain_facts(inputs)))
        return max(levels, default=0) + (stream.kind is not Kind.RULE)

    def instance(self, stream: Stream, inputs: Names, fluents: Fluents = NO_FLUENTS) -> Instance:
        """The instance of a sampler, or of a stream with fluents."""
        key = (stream, inputs, fluents)
        if (instance := self.instances.get(key)) is None:
            instance = self.instances[key] = Instance(*key, self.first_level(stream, inputs))
            self.log[self._level_of(Call(*key).arguments if fluents else inputs)].append(instance)
            if stream.fluents:
                self.in_state[stream, fluents].append(instance)
        return instance

    def test(self, stream: Stream, inputs: Names, fluents: Fluents = NO_FLUENTS, level: int = 0) -> bool:
        """The outcome of a stream without outputs, called the first time only. The `level` may be known."""
        if stream.fluents:
            instance = self.instance(stream, inputs, fluents)
            if not instance.calls:
                self.advance(instance)
            return bool(instance.results)
        if (verdict := self.verdicts.get((stream, inputs))) is None:
            instance = Instance(stream, inputs, fluents, level or self.first_level(stream, inputs))
            verdict = self.verdicts[stream, inputs] = bool(self.advance(instance))
            if not verdict:
                self._refute(stream, inputs)
            if not instance.exhausted:
                self.unfinished.append(instance)
        return verdict

    def outcome(self, call: Call, binding: Mapping[str, str]) -> bool:
        """Whether a test, predicate, rule or function turns out as hoped, with these objects put in."""
        inputs = tuple(map(binding.get, call.inputs, call.inputs))
        if call.stream.kind == Kind.FUNCTION:
            return self.value((call.stream.name, *inputs)) < math.inf
        return self.test(call.stream, inputs, bind_fluents(call.fluents, binding)) == call.passes

    def bound_instance(self, call: Call, binding: Mapping[str, str]) -> Instance:
        inputs = tuple(map(binding.get, call.inputs, call.inputs))
        return self.instance(call.stream, inputs, bind_fluents(call.fluents, binding))

    def advance(self, instance: Instance) -> list[Names]:
        """Call an instance that is not exhausted, and return its new outputs."""
        stream, level = instance.stream, instance.level
        item = self._run(stream, instance.inputs, self._next, instance)
        instance.calls += 1
        if item is _END or type(instance.iterator) is Once:
            instance.exhausted, instance.iterator = True, None
        if item is _END:
            self.tallies[stream].calls -= instance.calls > 1  # learning of the end is no failure
            return []
        wild = isinstance(item, WildOutput)
        if type(item) is list and not item and not self._verbose:
            return []
        known, tally, first = len(self.origins), self.tallies[stream], len(instance.results)
        rows = self._outputs(instance, item.values if wild else item)
        for outputs in rows:
            self._tick()
            if (instance, outputs) not in self._results:
                self._certify(instance, outputs, level)
        if wild:
            self.has_wild_facts |= bool(item.facts)
            self._add_outright(
                *self._vocabulary.read_facts(item.facts, f"stream {quote(stream.name)}"), level
            )
            instance.exhausted |= item.enumerated
        elif rows and not stream.outputs:
            instance.exhausted = True
        fresh = instance.results[first:]
        if fresh or len(self.origins) > known:
            tally.successes += 1
        elif rows:
            tally.repeats += 1
        if self._verbose and stream.info.verbose and stream.kind != Kind.RULE:
            outputs_shown = " ".join(map(self._objects.show, rows[:_ROWS_SHOWN])) or "nothing"
            shown = outputs_shown if stream.outputs else bool(rows)
            self.report(lambda: f"{self._describe(stream, instance.inputs)} -> {shown}")
        return fresh

    def value(self, term: Fact) -> float:
        """The value of a cost function on inputs that satisfy its domain. Infinite if it has none."""
        if (value := self.values.get(term)) is None:
            if (function := self.problem.functions.get(term[0])) is None:
                return math.inf
            inputs, values = term[1:], self._objects.get(term[1:])
            value = self._run(function, inputs, function.procedure, *values)
            if type(value) is not float or not value >= 0:
                value = checked_cost(value, lambda: f"the function {describe_call(function.name, values)}")
            self.values[term] = value
            self.all_facts.append((EQ, (term[0], *values), value))
            if value == math.inf:
                self._refute(function, inputs)
            else:
                self.tallies[function].successes += 1
        return value

    def consult(self, stream: Stream, hint: Callable[..., Any], values: Sequence[Any], default: Any) -> Any:
        """Call a function from `stream_info`. No plan depends on it, so one that raises is set aside."""
        if stream in self._broken_hints:
            return default
        start = perf_counter()
        try:
            return hint(*values)
        except Exception as error:
            self._broken_hints.add(stream)
            cause = f"the hint for {describe_call(stream.name, values)} raised {describe(error)}"
            warnings.warn(f"{cause}, and is ignored from now on", StreamWarning, stacklevel=1)
            return default
        finally:
            self.seconds += perf_counter() - start

    def _run(self, stream: Stream, inputs: Names, procedure: Callable[..., Any], *arguments: Any) -> Any:
        tally, start = self.tallies[stream], perf_counter()
        if start > self._next_check:
            self.budget.check()
            start = perf_counter()
            self._next_check = start + _SECONDS_BETWEEN_CHECKS
        try:
            return procedure(*arguments)
        except Exception as error:
            error.add_note(f"raised by the {stream.kind} {self._describe(stream, inputs)}")
            raise
        finally:
            seconds = perf_counter() - start
            self.seconds += seconds
            self.n_calls += 1
            tally.seconds += seconds
            tally.calls += 1

    def _next(self, instance: Instance) -> Any:
        if instance.iterator is None:
            stream, values = instance.stream, self._objects.get(instance.inputs)
            if stream.fluents:
                fluents = [self._vocabulary.write(fact) for fact in sorted(instance.fluents)]
                items = stream.procedure(*values, fluents=fluents)
            else:
                items = stream.procedure(*values)
            if not hasattr(items, "__iter__"):
                raise self._misuse(instance, f"returned {describe(items)}, not an iterator", wrappers=True)
            instance.iterator = iter(items)
        return next(instance.iterator, _END)

    def _outputs(self, instance: Instance, rows: Any) -> list[Names]:
        if rows is None:
            return []
        if not isinstance(rows, (list, tuple)):
            raise self._misuse(instance, f"gave {describe(rows)}, not a list of output tuples", wrappers=True)
        wanted = len(instance.stream.outputs)
        named = []
        for row in rows:
            self._tick()
            if type(row) is WildOutput:
                raise self._misuse(
                    instance, "gave a WildOutput, which needs from_list_fn or from_list_gen_fn"
                )
            if type(row) is not tuple and (not isinstance(row, Sequence) or isinstance(row, str)):
                raise self._misuse(instance, f"gave {describe(row)}, not a tuple of {wanted} outputs")
            if len(row) != wanted:
                raise self._misuse(
                    instance, f"gave {len(row)} outputs, but declares {wanted}: {describe(row)}"
                )
            named.append(tuple(map(self._objects.name, row)))
        return named

    def _misuse(self, instance: Instance, cause: str, wrappers: bool = False) -> StreamError:
        advice = "; wrap the procedure in from_gen_fn, from_fn or from_test" if wrappers else ""
        return StreamError(f"the stream {self._describe(instance.stream, instance.inputs)} {cause}{advice}")

    def _describe(self, stream: Stream, inputs: Names) -> str:
        return stream.name + self._objects.show(inputs)

    def _certify(self, instance: Instance, outputs: Names, level: int) -> None:
        stream = instance.stream
        call = Call(stream, instance.inputs, instance.fluents, outputs)
        instance.results.append(outputs)
        if outputs or instance.calls > 1:
            self._results.add((instance, outputs))
        if not outputs and not stream.fluents:
            self.verdicts[stream, instance.inputs] = True
        self.returned.update(outputs)
        for name in outputs:
            if name not in self.object_levels:
                self.object_levels[name], self.makers[name] = level, call
        for fact in stream.certified_facts(instance.inputs, outputs):
            self._add(fact, level, call)
        if stream.fluents:
            self.log[self._level_of(call.arguments + outputs)].append(call)

    def _add_outright(self, facts: Sequence[Fact], values: Mapping[Fact, float], level: int) -> None:
        defined = [(f"defined {term[0]}", *term[1:]) for term, value in values.items() if value < math.inf]
        for fact in self.problem.outright([*facts, *defined]):
            self._tick()
            for name in fact[1:]:
                self.object_levels.setdefault(name, level)
            self._add(fact, level, None)
        for term in [term for term in values if term not in self.values]:
            self.values[term] = values[term]
            self.all_facts.append((EQ, (term[0], *self._objects.get(term[1:])), values[term]))

    def _add(self, fact: Fact, level: int, origin: Call | None) -> None:
        if fact not in self.origins:
            self.origins[fact], self.levels[fact] = origin, level
            self.tables[fact[0]].add(fact)
            self.log[self._level_of(fact[1:])].append(fact)
            if fact[0] in self._vocabulary.public:
                self.all_facts.append(self._vocabulary.write(fact))

    def _refute(self, stream: Stream, inputs: Names) -> None:
        self.log[self._level_of(inputs)].append((stream.refuted.predicate, *inputs))

    def _level_of(self, names: Names) -> int:
        return max(map(self.object_levels.__getitem__, names), default=0)
