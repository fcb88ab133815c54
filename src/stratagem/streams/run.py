"""What all algorithms share in one solve: the facts, the best plan so far, and the limits."""

import warnings
from collections.abc import Mapping

from stratagem import clock
from stratagem.pddl.messages import unknown
from stratagem.search.result import Status
from stratagem.streams.check import Checked, Checker
from stratagem.streams.constraints import schema_name
from stratagem.streams.encoding import Encoding
from stratagem.streams.knowledge import Knowledge
from stratagem.streams.language import StreamWarning
from stratagem.streams.preimage import Tracer
from stratagem.streams.settings import Settings
from stratagem.streams.skeleton import Skeleton
from stratagem.streams.solution import Improvement

_CHEAPER = 1 - 1e-12


class Finished(Exception):
    """Ends the solve. Its arguments are the status that it has without a plan, and the reason."""


class Run:
    def __init__(self, knowledge: Knowledge, settings: Settings, start: float) -> None:
        self.knowledge, self.settings, self.start = knowledge, settings, start
        self.problem = knowledge.problem
        self.encoding = Encoding(self.problem, knowledge.budget.check)
        self.tracer = Tracer(knowledge, self.encoding)
        self.replan_actions = {name.lower() for name in settings.replan_actions}
        actions = {schema_name(schema.name) for schema in self.problem.domain.schemas}
        for name in sorted(self.replan_actions - actions if settings.constraints.skeletons is None else ()):
            warnings.warn(f"replan_actions: {unknown('action', name, actions)}", StreamWarning, stacklevel=1)
        self.best: Checked | None = None
        self.cost_bound = settings.constraints.max_cost
        self.improvements: list[Improvement] = []
        self._checker = Checker(knowledge, self.encoding, self.tracer)
        self._n_searches = 0
        self._has_warned = False
        self.is_hopeless = False
        """Whether a search has shown that no plan exists even if every stream succeeds."""

    def offer(self, skeleton: Skeleton, binding: Mapping[str, str]) -> bool:
        """Keep a bound plan if it is valid and the best so far."""
        checked = self._checker.check(skeleton, binding)
        if checked is None or checked.cost >= _CHEAPER * self.cost_bound:
            return False
        self.best, self.cost_bound = checked, checked.cost
        self.improvements.append(Improvement(checked.plan, checked.cost, clock.now() - self.start))
        self.knowledge.report(lambda: f"found a plan of cost {checked.cost:g}")
        if checked.cost * _CHEAPER <= self.settings.success_cost:
            raise Finished(Status.SOLVED, "a plan is found")
        return True

    def count_search(self) -> None:
        if self._n_searches >= self.settings.max_iterations:
            raise Finished(
                Status.GAVE_UP, f"the limit of {self.settings.max_iterations} iterations is reached"
            )
        self._n_searches += 1

    def note_hopeless(self) -> None:
        self.is_hopeless = True
        if self.settings.max_time == float("inf") and not self._has_warned and clock.now() - self.start > 5:
            self._has_warned = True
            cause = (
                "no plan exists even if every stream succeeds, unless a sampler returns a value that is "
                "known already; sampling goes on without end, so set max_time to get a diagnosis"
            )
            warnings.warn(cause, StreamWarning, stacklevel=1)
