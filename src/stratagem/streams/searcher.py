"""Optimistic planning: search a layer and retrace its plan, or raise the bound on the level."""

from collections.abc import Sequence
from enum import Enum

from stratagem.streams.discrete import Discrete, Failure
from stratagem.streams.layer import Optimist
from stratagem.streams.run import Run
from stratagem.streams.skeleton import Retracing
from stratagem.streams.stream import Stream
from stratagem.streams.view import NEVER

_FIRST_MAX_ATOMS = 500_000


class Miss(Enum):
    FOR_NOW = "more work, or a layer with more atoms, may have a plan"
    AT_BOUND = "a higher bound may give a plan"
    ALWAYS = "no bound gives a plan"


class Searcher:
    def __init__(self, run: Run, streams: Sequence[Stream], bound: int) -> None:
        """These streams are assumed to succeed."""
        self._run, self.bound = run, bound
        self._optimist = Optimist(run.knowledge, run.encoding, streams)
        self._discrete = Discrete(self._optimist, run.settings.wants_optimal_search)
        self._max_atoms = _FIRST_MAX_ATOMS
        self.withheld = 0
        """The lowest bound that could give a larger layer than the last."""
        self.is_hard = False
        """Whether the last search ran out of work."""

    def search(self) -> Retracing | Miss:
        run = self._run
        run.count_search()
        plan: Sequence[tuple[str, ...]] | Failure = Failure.STALE
        while plan == Failure.STALE:
            layer = self._optimist.layer(self.bound, self._max_atoms)
            plan = self._discrete.search(layer, run.cost_bound)
        self.withheld = self.bound if layer.is_cut else layer.withheld
        self.is_hard = plan == Failure.TOO_HARD
        if not isinstance(plan, Failure):
            run.knowledge.report(lambda: f"level {self.bound}: {' '.join(action[0] for action in plan)}")
            stages = run.tracer.trace(plan, run.problem.goal, layer)
            return Miss.FOR_NOW if stages is None else Retracing(plan, stages, run.tracer, run.knowledge)
        run.knowledge.report(lambda: f"level {self.bound}: no plan")
        self._max_atoms *= 2 if layer.is_cut else 1
        if plan == Failure.TOO_HARD or layer.is_cut:
            return Miss.FOR_NOW
        return Miss.ALWAYS if self.withheld >= NEVER else Miss.AT_BOUND

    def raise_bound(self, due: int = NEVER) -> bool:
        """Go to the next level at which the layer changes or calls are `due`. False if that is too high."""
        settings, level = self._run.settings, min(self.withheld, due)
        if level < NEVER and level > self.bound:
            if level > settings.max_complexity:
                return False
            step = max(int(settings.complexity_step), self.bound // 16)
            self.bound = int(min(max(level, self.bound + step), settings.max_complexity))
        return True
