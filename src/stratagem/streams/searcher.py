"""Optimistic planning: search a layer and retrace its plan, or raise the bound on the level."""

from collections.abc import Sequence
from enum import Enum

from stratagem.pddl.graphs import components
from stratagem.streams.declarations import Kind
from stratagem.streams.discrete import Discrete, Failure
from stratagem.streams.layer import Optimist
from stratagem.streams.run import Run
from stratagem.streams.scope import Scope
from stratagem.streams.skeleton import Retracing
from stratagem.streams.stream import ANY, Stream
from stratagem.streams.view import NEVER

_MAX_ATOMS, _MAX_ATOMS_IF_RECURSIVE = 1_000_000, 4000
"""At first. Layers of streams that feed themselves explode with the level, so they are cut sooner."""
_LONGEST_STRIDE = 10_000
"""In levels, each of which takes room in a layer."""
_ATOMS_PER_SECOND = 300_000
"""A larger layer could not be searched in the time left, and making room for it would overrun the limit."""


class Miss(Enum):
    FOR_NOW = "more work, or a layer with more atoms, may have a plan"
    AT_BOUND = "a higher bound may give a plan"
    ALWAYS = "no bound gives a plan"


class Searcher:
    def __init__(
        self, run: Run, streams: Sequence[Stream], starts_deep: bool, scope: Scope | None = None
    ) -> None:
        """These streams are assumed to succeed. If it `starts_deep`, the first bound lets all of them."""
        self._run, settings = run, run.settings
        depth, is_recursive = _shape(streams)
        depth = min(depth, 1) if is_recursive else depth
        first = max(min(settings.initial_complexity, _LONGEST_STRIDE), depth * starts_deep)
        self.bound = int(min(first, settings.max_complexity))
        self._optimist = Optimist(run.knowledge, run.encoding, streams, scope)
        self._discrete = Discrete(self._optimist, settings)
        self._max_atoms = _MAX_ATOMS_IF_RECURSIVE if is_recursive else _MAX_ATOMS
        self.withheld = 0
        """The lowest bound that could give a larger layer than the last."""
        self.is_hard = False
        """Whether the last search ran out of work."""

    def search(self) -> Retracing | Miss:
        run = self._run
        run.count_search()
        plan: Sequence[tuple[str, ...]] | Failure = Failure.STALE
        while plan == Failure.STALE:
            affordable = _ATOMS_PER_SECOND * (run.knowledge.budget.seconds_left + 0.2)
            layer = self._optimist.layer(self.bound, int(min(self._max_atoms, affordable)))
            plan = self._discrete.search(layer, run.cost_bound)
        self.withheld = self.bound if layer.is_cut else layer.withheld
        self.is_hard = plan == Failure.TOO_HARD
        if not isinstance(plan, Failure):
            run.knowledge.report(lambda: f"level {self.bound}: {' '.join(action[0] for action in plan)}")
            stages = run.tracer.trace(plan, run.problem.goal, layer)
            return Miss.FOR_NOW if stages is None else Retracing(plan, stages, run.tracer, run.knowledge)
        run.knowledge.report(lambda: f"level {self.bound}: no plan")
        self._max_atoms *= 3 if layer.is_cut else 1
        if plan == Failure.TOO_HARD or layer.is_cut:
            return Miss.FOR_NOW
        return Miss.ALWAYS if self.withheld >= NEVER else Miss.AT_BOUND

    def raise_bound(self, due: int = NEVER) -> bool:
        """Go to the next level at which the layer changes or calls are `due`. False if that is too high."""
        settings, level = self._run.settings, min(self.withheld, due)
        if level < NEVER and level > self.bound:
            if level > settings.max_complexity:
                return False
            step = max(int(min(settings.complexity_step, _LONGEST_STRIDE)), self.bound // 16)
            self.bound = int(min(max(level, self.bound + step), settings.max_complexity))
        return True


def _shape(streams: Sequence[Stream]) -> tuple[int, bool]:
    """The longest chain of streams that feed one another, and whether some form a cycle."""
    certified = {s.name: {atom.predicate for atom in s.certified} - {ANY} for s in streams}
    feeders = {
        s.name: [name for name, own in certified.items() if any(atom.predicate in own for atom in s.domain)]
        for s in streams
    }
    is_step = {stream.name: stream.kind != Kind.RULE for stream in streams}
    samplers = {stream.name for stream in streams if stream.outputs}
    depths: dict[str, int] = {}
    is_recursive = False
    for names in components(feeders):
        below = max((depths.get(feeder, 0) for name in names for feeder in feeders[name]), default=0)
        depths |= dict.fromkeys(names, below + any(map(is_step.get, names)))
        is_recursive |= any(name in samplers and not set(names).isdisjoint(feeders[name]) for name in names)
    return max(depths.values(), default=0), is_recursive
