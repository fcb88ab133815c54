"""One try at a skeleton's calls, as Focused and Binding make it."""

import math

from stratagem.streams.declarations import Kind
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.skeleton import Skeleton
from stratagem.streams.stream import bind_fact


def call_ready(skeleton: Skeleton, knowledge: Knowledge) -> None:
    """Make each call that waits for no other."""
    for call, waits in skeleton.calls.items():
        if not waits and not call.outputs:
            knowledge.outcome(call, {})
        elif not waits and not (instance := knowledge.bound_instance(call, {})).exhausted:
            knowledge.advance(instance)


def walk(skeleton: Skeleton, knowledge: Knowledge, cost_bound: float) -> dict[str, str] | None:
    """Make the calls in order, with real outputs in place of placeholders, up to the first failure."""
    binding: dict[str, str] = {}
    for call in skeleton.calls:
        if not call.outputs:
            if not knowledge.outcome(call, binding):
                return None
            is_priced = call.stream.kind == Kind.FUNCTION and cost_bound < math.inf
            if is_priced and known_cost(skeleton, knowledge, binding) >= cost_bound:
                return None
            continue
        instance = knowledge.bound_instance(call, binding)
        # The search has seen the earlier results of an instance, unless the binding has only now led to it.
        is_news = not binding.keys().isdisjoint(call.arguments)
        results = instance.results
        if not instance.exhausted and not (is_news and results):
            results = knowledge.advance(instance)
        if not results:
            return None
        binding.update(zip(call.outputs, results[0], strict=True))
    return binding


def known_cost(skeleton: Skeleton, knowledge: Knowledge, binding: dict[str, str]) -> float:
    """The cost of the plan, with 0 for the functions that are not evaluated."""
    values = knowledge.values
    return skeleton.fixed_cost + sum(values.get(bind_fact(term, binding), 0.0) for term in skeleton.terms)
