"""Checks a bound plan against the facts that were really certified. No plan reaches the user another way.

The tracer names the facts on which the plan relies, and runs any test that it still lacks. Then the plan
checker, which shares nothing with search, replays the plan in the domain as it was stated.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from stratagem.pddl import model
from stratagem.pddl.simulator import Simulator
from stratagem.streams.agenda import Agenda
from stratagem.streams.constraints import schema_name
from stratagem.streams.declarations import Kind
from stratagem.streams.encoding import Encoding
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.language import Action, Expression, FunctionAction, StreamAction
from stratagem.streams.preimage import Stage, Tracer
from stratagem.streams.skeleton import Skeleton
from stratagem.streams.solution import Plan
from stratagem.streams.stream import Fact, bind_fact


class Checked(NamedTuple):
    plan: Plan
    cost: float
    preimage: list[Expression]
    actions: Sequence[model.Action]
    facts: Sequence[Fact]
    """The plan and its preimage, in the solver's names."""


class Checker:
    def __init__(self, knowledge: Knowledge, encoding: Encoding, tracer: Tracer) -> None:
        self._knowledge, self._encoding, self._tracer = knowledge, encoding, tracer
        self._problem = knowledge.problem

    def check(self, skeleton: Skeleton, binding: Mapping[str, str]) -> Checked | None:
        """With deferred calls, the actions after the first that replans are valid only if those succeed."""
        actions = [bind_fact(action, binding) for action in skeleton.actions]
        firm = actions[: skeleton.n_firm] if skeleton.deferred else actions
        stages = self._certain_stages(firm, model.TRUE if skeleton.deferred else self._problem.goal)
        if stages is None:
            return None
        terms = (self._knowledge.value(bind_fact(term, binding)) for term in skeleton.terms)
        cost = math.fsum([skeleton.fixed_cost, *terms])
        facts = list(dict.fromkeys(need.fact for stage in stages for need in stage.needs if need.fact))
        if cost == math.inf or not self._replays(firm, facts, reaches_goal=not skeleton.deferred):
            return None
        vocabulary = self._problem.vocabulary
        preimage = [vocabulary.write(fact) for fact in facts if fact[0] in vocabulary.public]
        return Checked(self._plan(skeleton, actions, binding), cost, preimage, actions, facts)

    @cached_property
    def _rules(self) -> Agenda | None:
        rules = [stream for stream in self._problem.streams if stream.kind == Kind.RULE]
        return Agenda(self._knowledge, self._encoding, rules) if rules else None

    def _certain_stages(self, actions: Sequence[model.Action], goal: model.Formula) -> list[Stage] | None:
        knowledge = self._knowledge
        while True:
            if self._rules:
                self._rules.run()
            stages = self._tracer.trace(actions, goal, None)
            tests = [need.call for stage in stages or () for need in stage.needs if not need.is_met]
            if not tests:
                return stages
            for test in tests:
                if test and not knowledge.outcome(test, {}):
                    break

    def _replays(self, actions: Sequence[model.Action], facts: list[Fact], reaches_goal: bool) -> bool:
        """Other certified facts are left out where more of them can only help."""
        knowledge, signs = self._knowledge, self._encoding.signs
        domain, goal = self._problem.stated
        harmful = [name for name in knowledge.tables if False in signs[name] or name in self._tracer.fluents]
        facts = [*facts, *(fact for name in harmful for fact in knowledge.tables[name].atoms)]
        init = tuple(fact for fact in facts if fact in knowledge.origins and not self._is_tied(fact))
        objects = dict.fromkeys(knowledge.object_levels, (model.ROOT_TYPE,))
        problem = model.Problem(domain.name, domain, objects, init, goal, knowledge.values)
        simulator = Simulator(problem, poll=knowledge.budget.check)
        for action in actions:
            self._enter_state(simulator)
            if not simulator.is_applicable(action):
                return False
            simulator.apply(action)
        self._enter_state(simulator)
        return not reaches_goal or simulator.at_goal()

    def _is_tied(self, fact: Fact) -> bool:
        origin = self._knowledge.origins.get(fact)
        return fact[0] in self._encoding.state_bound and origin is not None and bool(origin.stream.fluents)

    def _enter_state(self, simulator: Simulator) -> None:
        """Give the simulator what the streams with `:fluents` certified for its state, and for no other."""
        streams = {stream for stream, _ in self._encoding.state_bound.values()}
        if streams:
            state = [fact for fact in simulator.state if not self._is_tied(fact)]
            for stream in streams:
                fluents = frozenset(fact for fact in state if fact[0] in stream.fluents)
                for instance in self._knowledge.in_state.get((stream, fluents), ()):
                    for outputs in instance.results:
                        state += filter(self._is_tied, stream.certified_facts(instance.inputs, outputs))
            simulator.reset(state)

    def _plan(self, skeleton: Skeleton, actions: Sequence[model.Action], binding: Mapping[str, str]) -> Plan:
        objects = self._problem.vocabulary.objects.values

        def values(names: Sequence[str]) -> tuple[Any, ...]:
            return tuple(objects.get(name, name) for name in map(binding.get, names, names))

        plan: Plan = []
        for at, action in enumerate((*actions, None)):
            for call in (call for call, first in skeleton.deferred.items() if first == at):
                if call.stream.kind == Kind.STREAM:
                    plan.append(StreamAction(call.stream.name, values(call.inputs), values(call.outputs)))
                elif call.stream.kind != Kind.RULE:
                    plan.append(FunctionAction(call.stream.name, values(call.inputs)))
            if action:
                plan.append(Action(schema_name(action[0]), tuple(objects.get(n, n) for n in action[1:])))
        return plan
