"""Retraces an optimistic plan to the calls that would make it real.

A *skeleton* is a plan with those calls, whose outputs are its variables. With *rebinding*, objects that
samplers really returned are variables too, unless a fact that the plan needs would be lost by changing them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from stratagem.pddl.model import Action
from stratagem.streams.constraints import schema_name
from stratagem.streams.declarations import Kind
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.layer import is_placeholder
from stratagem.streams.preimage import Need, Stage, Tracer
from stratagem.streams.stream import Call, Fact, Fluents, bind_fact, bind_fluents


@dataclass(frozen=True, eq=False)
class Skeleton:
    actions: Sequence[Action]
    calls: Mapping[Call, Sequence[Call]]
    """Each call with those that it waits for, in the order to make them: tests early, deep samplers late."""
    depths: Mapping[Call, int]
    """The longest chain of samplers up to each call. One that no test or sampler waits for is deepest."""
    terms: Sequence[Fact]
    """The cost functions to add up, but for deferred ones."""
    fixed_cost: float
    n_firm: int
    """The actions up to and including the first after which the caller plans again."""
    deferred: Mapping[Call, int]
    """The calls to leave out, each with the first action that needs it."""

    def signature(self) -> object:
        """Equal for skeletons that differ only in the names of their variables."""
        outputs = (name for call in self.calls for name in call.outputs)
        names = {name: f"?{at}" for at, name in enumerate(outputs)}
        calls = frozenset(_renamed(call, names) for call in self.calls)
        return tuple(bind_fact(action, names) for action in self.actions), calls


class Retracing:
    """The calls behind a plan, those already made included."""

    def __init__(self, plan: Sequence[Action], stages: Sequence[Stage], tracer: Tracer, knowledge: Knowledge):
        self._tracer, self._knowledge = tracer, knowledge
        self._waits: dict[Call, list[Call]] = {}
        self._stages: dict[Call, int] = {}
        self._made: set[Call] = set()
        self._pinned: list[str] = []
        self._states: dict[str, Fluents] = {}
        """The state in which the stream with `:fluents` behind each placeholder was last needed."""
        self._aliases: dict[str, str] = {}
        self._copies: dict[tuple[str, Fluents], str] = {}
        self._actions: list[Action] = []
        self._terms: list[Fact] = []
        self._fixed_cost = 0.0
        for at, (action, stage) in enumerate(zip((*plan, None), stages, strict=True)):
            self._at, self._stage = at, stage
            for need in stage.needs:
                if need.call and need.fact and not need.is_met and need.call.stream.binds_to_state(need.fact):
                    self._tie(need.call._replace(fluents=stage.fluents[need.call.stream]))
            for need in (*stage.needs, *(self._action_needs(action) if action else ())):
                self._visit(need)
            if action:
                self._actions.append(bind_fact(action, self._aliases))

    def skeleton(self, replan_actions: Collection[str], rebinds: bool = False) -> Skeleton:
        free = self._free_objects() if rebinds else set()
        kept = {
            call: None
            for call in self._waits
            if call not in self._made or not free.isdisjoint(call.outputs or call.arguments)
        }
        ends = (at + 1 for at, action in enumerate(self._actions) if schema_name(action[0]) in replan_actions)
        n_firm = next(ends, len(self._actions) + 1)
        deferred = self._deferred(kept, n_firm)
        waits = {c: [other for other in self._waits[c] if other in kept] for c in kept if c not in deferred}
        depths: dict[Call, int] = {}
        for call, others in waits.items():
            depths[call] = max(map(depths.__getitem__, others), default=0) + bool(call.outputs)
        awaited = {o for call, others in waits.items() if call.stream.kind != Kind.FUNCTION for o in others}
        depths |= {call: len(waits) + 1 for call in waits if call.outputs and call not in awaited}
        later = {(call.stream.name, *call.inputs) for call in deferred}
        terms = [term for term in self._terms if term not in later]
        calls = {call: waits[call] for call in _in_order(waits, depths)}
        return Skeleton(self._actions, calls, depths, terms, self._fixed_cost, n_firm, deferred)

    def _tie(self, call: Call) -> None:
        """One placeholder stands for a stream's outputs in all states, so each state gets a copy of it."""
        for name in call.outputs:
            self._states[name] = call.fluents
            self._aliases[name] = self._copies.setdefault((name, call.fluents), f"{name}.{len(self._copies)}")

    def _action_needs(self, action: Action) -> Iterator[Need]:
        yield from self._makers(action[1:])
        functions = self._knowledge.problem.functions
        for term in self._tracer.cost_terms(action):
            if not isinstance(term, tuple):
                self._fixed_cost += term
                continue
            self._terms.append(bind_fact(term, self._aliases))
            if term[0] in functions and term not in self._knowledge.problem.values:
                yield Need(None, Call(functions[term[0]], term[1:]), term in self._knowledge.values)
            else:
                self._pinned += term[1:]

    def _makers(self, names: Sequence[str]) -> Iterator[Need]:
        layer, makers = self._tracer.layer, self._knowledge.makers
        for name in names:
            if layer and is_placeholder(name):
                yield Need(None, layer.maker(name), False)
            elif name in makers:
                yield Need(None, makers[name])

    def _visit(self, root: Need) -> None:
        """Add a call after all that it waits for. Chains of streams can be long, so nothing recurses."""
        stack: list[tuple[Call | None, list[Call], Iterator[Need | None]]] = [(None, [], iter([root]))]
        while stack:
            for need in stack[-1][2]:
                if need is None or need.call is None:
                    self._pinned += need.fact[1:] if need and need.fact else ()
                    continue
                own = need.call if need.is_met else self._in_state(need.call)
                call = _renamed(own, self._aliases) if self._aliases else own
                if call not in self._stages:
                    self._stages[call] = self._at
                    self._made |= {call} if need.is_met else set()
                    needs = [*map(self._tracer.need, own.stream.domain_facts(own.inputs))]
                    stack.append((call, [], iter([*needs, *self._makers(own.arguments)])))
                    break
                if call in self._waits:
                    stack[-1][1].append(call)
            else:
                done, waits, _ = stack.pop()
                if done:
                    self._waits[done] = list(dict.fromkeys(waits))
                    stack[-1][1].append(done)

    def _in_state(self, call: Call) -> Call:
        if not call.stream.fluents:
            return call
        now = self._stage.fluents[call.stream]
        return call._replace(fluents=self._states.setdefault(call.outputs[0], now) if call.outputs else now)

    def _free_objects(self) -> set[str]:
        makers, pending = self._knowledge.makers, list(self._pinned)
        for call in self._made:
            if any(makers.get(name) != call for name in call.outputs) or len({*call.outputs}) < len(
                call.outputs
            ):
                pending += call.arguments + call.outputs
        pinned = set()
        for name in pending:
            if name not in pinned:
                pinned.add(name)
                pending += makers[name].arguments + makers[name].outputs if name in makers else ()
        return {name for call in self._made for name in call.outputs} - pinned

    def _deferred(self, calls: Collection[Call], n_firm: int) -> dict[Call, int]:
        deferred = {call: self._stages[call] for call in calls if self._stages[call] >= n_firm}
        while deferred:
            unknown = {name for call in deferred for name in call.outputs}
            due = [
                call
                for call in deferred
                if not call.stream.info.defer_fn(
                    {v: name not in unknown for v, name in zip(call.stream.inputs, call.inputs, strict=True)}
                )
            ]
            if not due:
                break
            for call in due:
                if deferred.pop(call, None) is not None:
                    due += self._waits[call]
        return deferred


def _renamed(call: Call, names: Mapping[str, str]) -> Call:
    inputs, outputs = (tuple(map(names.get, own, own)) for own in (call.inputs, call.outputs))
    return Call(call.stream, inputs, bind_fluents(call.fluents, names), outputs, call.passes)


def _in_order(waits: Mapping[Call, Sequence[Call]], depths: Mapping[Call, int]) -> Iterator[Call]:
    keys = {c: (bool(c.outputs), c.stream.rank, depths[c], at, c) for at, c in enumerate(waits)}
    missing = {call: len(others) for call, others in waits.items()}
    followers = defaultdict(list)
    for call, others in waits.items():
        for other in others:
            followers[other].append(call)
    ready = [keys[call] for call in waits if not missing[call]]
    heapify(ready)
    while ready:
        yield (call := heappop(ready)[-1])
        for follower in followers[call]:
            missing[follower] -= 1
            if not missing[follower]:
                heappush(ready, keys[follower])
