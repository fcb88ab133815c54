"""The engine: what it claims to support, and its answers in the library's terms."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any

from unified_planning.engines import (
    AnytimeGuarantee,
    Engine,
    LogLevel,
    LogMessage,
    OptimalityGuarantee,
    PlanGenerationResult,
)
from unified_planning.engines import PlanGenerationResultStatus as Verdict
from unified_planning.engines.mixins import AnytimePlannerMixin, OneshotPlannerMixin
from unified_planning.model import ProblemKind

from stratagem.api.planning import Run
from stratagem.errors import UnsupportedError
from stratagem.files import FilePath
from stratagem.integrations.unified_planning.translation import Translation
from stratagem.search.options import Algorithm, Options
from stratagem.search.result import Result, Status

if TYPE_CHECKING:
    from stratagem.network.model import Model

_KIND_VERSION = 2
_FEATURES = """
    ACTION_BASED FLAT_TYPING HIERARCHICAL_TYPING
    NEGATIVE_CONDITIONS DISJUNCTIVE_CONDITIONS EQUALITIES EXISTENTIAL_CONDITIONS UNIVERSAL_CONDITIONS
    CONDITIONAL_EFFECTS FORALL_EFFECTS STATIC_FLUENTS_IN_BOOLEAN_ASSIGNMENTS FLUENTS_IN_BOOLEAN_ASSIGNMENTS
    PLAN_LENGTH ACTIONS_COST STATIC_FLUENTS_IN_ACTIONS_COST INT_NUMBERS_IN_ACTIONS_COST
    REAL_NUMBERS_IN_ACTIONS_COST UNDEFINED_INITIAL_NUMERIC
"""
_VERDICTS = {
    Status.SOLVED: Verdict.SOLVED_SATISFICING,
    Status.UNSOLVABLE: Verdict.UNSOLVABLE_PROVEN,
    Status.GAVE_UP: Verdict.UNSOLVABLE_INCOMPLETELY,
    Status.TIMEOUT: Verdict.TIMEOUT,
    Status.OUT_OF_MEMORY: Verdict.MEMOUT,
}


class StratagemEngine(Engine, OneshotPlannerMixin, AnytimePlannerMixin):
    """Its parameters are a `model` and the options of `stratagem.plan`."""

    def __init__(self, model: Model | FilePath | None = None, **options: Any) -> None:
        Engine.__init__(self)
        OneshotPlannerMixin.__init__(self)
        AnytimePlannerMixin.__init__(self)
        self._model, self._options = model, Options(**options)

    @property
    def name(self) -> str:
        return "Stratagem"

    @staticmethod
    def supported_kind() -> ProblemKind:
        return ProblemKind(_FEATURES.split(), version=_KIND_VERSION)

    @staticmethod
    def supports(problem_kind: ProblemKind) -> bool:
        return problem_kind <= StratagemEngine.supported_kind()

    @staticmethod
    def satisfies(optimality_guarantee: OptimalityGuarantee) -> bool:
        return optimality_guarantee == OptimalityGuarantee.SATISFICING

    @staticmethod
    def ensures(anytime_guarantee: AnytimeGuarantee) -> bool:
        return anytime_guarantee == AnytimeGuarantee.INCREASING_QUALITY

    def _solve(
        self, problem: Any, heuristic: Any = None, timeout: float | None = None, output_stream: Any = None
    ) -> PlanGenerationResult:
        if heuristic is not None:
            warnings.warn("Stratagem ignores the heuristic; stratagem.plan takes one", stacklevel=3)
        *_, last = self._answers(problem, self._options, timeout, output_stream)
        return last

    def _get_solutions(
        self, problem: Any, timeout: float | None = None, output_stream: IO[str] | None = None
    ) -> Iterator[PlanGenerationResult]:
        return self._answers(problem, replace(self._options, anytime=True), timeout, output_stream)

    def _answers(
        self, problem: Any, options: Options, timeout: float | None, log: IO[str] | None
    ) -> Iterator[PlanGenerationResult]:
        """Each better plan, and then the verdict."""
        run = Run(options if timeout is None else replace(options, time_limit=timeout))
        try:
            translation = Translation(problem)
        except UnsupportedError as error:
            messages = [LogMessage(LogLevel.ERROR, str(error))]
            yield PlanGenerationResult(Verdict.UNSUPPORTED_PROBLEM, None, self.name, log_messages=messages)
            return
        for result in run.plans(translation.problem.domain, translation.problem, self._model):
            if log:
                log.write(f"Found a plan of cost {result.cost} after {result.seconds:.2f} s\n")
            yield self._answer(Verdict.INTERMEDIATE, result, translation)
        is_optimal = run.result.status == Status.SOLVED and options.search == Algorithm.OPTIMAL
        verdict = Verdict.SOLVED_OPTIMALLY if is_optimal else _VERDICTS[run.result.status]
        yield self._answer(verdict, run.result, translation)

    def _answer(self, verdict: Verdict, result: Result, translation: Translation) -> PlanGenerationResult:
        plan = None if result.plan is None else translation.plan(result.plan)
        metrics = {"engine_internal_time": str(result.seconds), "expansions": str(result.expansions)}
        messages = [LogMessage(LogLevel.INFO, result.message)] if result.message else []
        return PlanGenerationResult(verdict, plan, self.name, metrics, messages)
