"""Chooses and runs the searches behind each of the user's algorithms.

Several searches may take turns on one state space. Without a model, turns are measured in the budget's steps,
so a run always gives the same plan. When grounding takes long, lifted searches take turns with it, and go on
alone if the task proves too large.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat

from stratagem import clock
from stratagem.budget import MIB, Budget
from stratagem.errors import InputError, LimitError, OutOfTimeError
from stratagem.grounding.ground import Ground
from stratagem.grounding.instances import Allowance, TooLargeError
from stratagem.grounding.mutexes import prune_by_mutexes
from stratagem.grounding.pruning import UnreachableError, ground_space
from stratagem.heuristics.hints import BYTES_FOR_SIZE
from stratagem.pddl.model import Action
from stratagem.search.evaluators import deferred, eager, goal_count, steadying, users_heuristic
from stratagem.search.lifted import width_search
from stratagem.search.loop import Evaluator, Search, is_cheaper
from stratagem.search.optimal import optimal_search
from stratagem.search.options import USUAL_WEIGHT, Algorithm, Options
from stratagem.search.policy import PolicyRunner, PolicySearch
from stratagem.search.race import SECOND, NoPlanError, Race, Runner
from stratagem.search.result import Status
from stratagem.search.satisficing import MIXED, Scorer, greedy_search, portfolio, weighted_search
from stratagem.search.serial import SerialSearch
from stratagem.search.shortening import shorten
from stratagem.search.strategy import ASTAR, GREEDY, Queue, Strategy, weighted_astar
from stratagem.task.space import StateSpace
from stratagem.task.state import State
from stratagem.task.task import Task

Guide = Callable[[StateSpace], Evaluator]
"""A model's evaluator for a space. It estimates every edge, and gives the state's value in column 0."""

_GROUNDING_ALONE, _MAX_GROUNDING = 0.15 * SECOND, 20 * SECOND
_LIFTED_SHARE = 0.2
"""The work of a lifted search, for each step of grounding beyond the first few."""
_MAX_GROUND_SIZE = 4e7
_FIRST_TRY = 0.02 * SECOND
_QUICK_PRUNING, _FULL_PRUNING = 0.05 * SECOND, 2 * SECOND
_HEAD_START = 0.15 * SECOND
"""The careful search has this lead over the hasty one, whose plans are longer."""
_SECOND_OPINION = 0.1
"""The work of the serial search, for each step of a policy that has succeeded."""
_ANYTIME_WEIGHTS = (5, 3, 2, 1.5)
_PROVER_SHARE = 0.25


class _SolvedError(Exception):
    """Stops grounding when a lifted search has found a plan, which is its argument."""


@dataclass
class Planner:
    """One planning run. Its counts stay readable when the budget cuts `plans` short."""

    task: Task
    options: Options
    budget: Budget
    guide: Guide | None = None
    heuristic: Callable[[State], float] | None = None
    """The user's own, in place of the built-in ones."""
    status: Status = Status.GAVE_UP
    """Why `plans` ended, if it gave none."""
    message: str = ""
    _race: Race = field(init=False)
    _space: StateSpace = field(init=False)
    _ground: Ground | None = None
    _is_too_large: bool = False

    def __post_init__(self) -> None:
        budget = self.budget
        self._weight = USUAL_WEIGHT if self.options.weight is None else self.options.weight
        work = (lambda: clock.now() * SECOND) if self.guide else (lambda: budget.steps)
        self._race = Race(work, self.options.max_expansions)

    @property
    def expansions(self) -> int:
        return self._race.expansions

    @property
    def evaluations(self) -> int:
        return self._race.evaluations

    def plans(self) -> Iterator[list[Action]]:
        """Yield a plan and then, if `anytime` is set, ever cheaper ones."""
        if self.options.search == Algorithm.POLICY and not self.guide:
            raise InputError("the search 'policy' needs a model")
        space = self._space = StateSpace(self.task, self.budget, merge_twins=not self.heuristic)
        try:
            plan = self._first_plan()
        except NoPlanError as end:
            self.status, self.message = end.args
            return
        try:
            plan = self._shorten(plan)
        except KeyboardInterrupt:
            yield self._name(plan)
            raise
        yield self._name(plan)
        if self.options.anytime and self.options.search != Algorithm.OPTIMAL:
            for plan in self._cheaper_plans(float(space.costs[plan].sum())):  # noqa: B020
                yield self._name(plan)

    def first_plan(self) -> list[list[int]]:
        """As rows of a schema and objects, and not shortened. Raises `NoPlanError`."""
        self._space = StateSpace(self.task, self.budget, merge_twins=True)
        return [self._space.actions.row(action) for action in self._first_plan()]

    def _name(self, plan: list[int]) -> list[Action]:
        return [self.task.name_action(self._space.actions.row(action)) for action in plan]

    def _first_plan(self) -> list[int]:
        algorithm, space = self.options.search, self._space
        if self.guide and algorithm == Algorithm.POLICY:
            policy = Runner(PolicySearch(space, self._evaluator), is_complete=False)
            if (plan := self._race.run([policy], math.inf)) is None:
                raise NoPlanError(Status.GAVE_UP, "the policy got stuck")
            return plan
        if self.guide and algorithm in (Algorithm.WASTAR, Algorithm.GBFS):
            strategy = weighted_astar(self._weight, skips_visited=True)
            if algorithm == Algorithm.GBFS:
                strategy = replace(strategy, queues=(Queue(),))
            return self._race.finish([Runner(self._guided(strategy, steadying()))])

        by_goal = SerialSearch(space)
        serial = Runner(by_goal, is_complete=False, is_promising=by_goal.is_promising)
        serial.spent = 0 if algorithm == Algorithm.AUTO else math.inf
        guided: list[Runner] = []
        if self.guide and algorithm == Algorithm.AUTO:
            policy = PolicyRunner(PolicySearch(space, self._evaluator, self._rescue))
            if (plan := policy.lead(self._race)) is not None:
                return self._cheaper_of(plan, serial, policy.work)
            guided.append(policy)
        if self.heuristic:
            return self._race.finish([Runner(self._plain_search(users_heuristic(self.heuristic, space)))])
        if guided and guided[0].spent == math.inf:
            guided = [Runner(self._guided(weighted_astar(self._weight)))]
            if (plan := self._race.run([*guided, serial], SECOND)) is not None:
                return plan
        lifted = [*guided, Runner(self._lifted_search())]

        def search_meanwhile(steps: int) -> None:
            for runners, share in (([serial], 1), (lifted, _LIFTED_SHARE)):
                due = (steps - _GROUNDING_ALONE) * share - runners[-1].spent
                if due > 0 and (plan := self._race.run(runners, due)) is not None:
                    raise _SolvedError(plan)

        try:
            ground = self._try_grounding(search_meanwhile)
        except _SolvedError as solved:
            return solved.args[0]
        return self._search_ground(ground, guided, serial) if ground else self._race.finish([*lifted, serial])

    def _cheaper_of(self, plan: list[int], serial: Runner, work: float) -> list[int]:
        """A weak policy may wander, so the serial search gets a short try as well."""
        with suppress(LimitError, MemoryError, NoPlanError):
            if plan and (other := self._race.run([serial], _FIRST_TRY + _SECOND_OPINION * work)):
                return min(map(self._shorten, (plan, other)), key=lambda each: self._space.costs[each].sum())
        return plan

    def _rescue(self, state: int, seconds: float) -> list[int] | None:
        spare, max_bytes = self._race.spare_expansions, self.budget.max_bytes
        budget = Budget(seconds, max_bytes and max_bytes / MIB, within=self.budget)
        helper = Planner(self._space.task_from(state), Options(max_expansions=spare and spare // 2), budget)
        try:
            return [self._space.action_of(row) for row in helper.first_plan()]
        except NoPlanError, OutOfTimeError:
            self.budget.check()
            return None
        finally:
            self._race.expansions += helper.expansions
            self._race.evaluations += helper.evaluations

    @cached_property
    def _evaluator(self) -> Evaluator:
        """The model's, for all searches: making one may take a grounding."""
        assert self.guide
        return self.guide(self._space)

    def _guided(self, strategy: Strategy, *others: Evaluator) -> Search:
        evaluators = [self._evaluator, deferred(goal_count(self._space), 1), *others]
        return Search(self._space, strategy, evaluators)

    def _plain_search(self, heuristic: Callable[[int], float]) -> Search:
        if self.options.search == Algorithm.OPTIMAL:
            return Search(self._space, ASTAR, [eager(heuristic)])
        if self.options.search == Algorithm.WASTAR:
            strategy = Strategy((Queue(g_weight=1, h_weight=self._weight),), eager=True)
            return Search(self._space, strategy, [eager(heuristic)])
        return Search(self._space, GREEDY, [deferred(heuristic)])

    def _lifted_search(self) -> Search:
        if self.options.search == Algorithm.AUTO:
            return width_search(self._space)
        if self.options.search == Algorithm.OPTIMAL:
            return Search(self._space, ASTAR)
        return self._plain_search(goal_count(self._space))

    def _try_grounding(self, meanwhile: Callable[[int], None]) -> Ground | None:
        size = min(_MAX_GROUND_SIZE, (self.budget.max_bytes or math.inf) / BYTES_FOR_SIZE)
        try:
            self._ground = ground_space(self._space, Allowance(_MAX_GROUNDING, size, meanwhile))
        except TooLargeError:
            self._is_too_large = True
        except UnreachableError as proof:
            raise NoPlanError(Status.UNSOLVABLE, str(proof)) from None
        return self._ground

    def _search_ground(self, ground: Ground, runners: list[Runner], serial: Runner) -> list[int]:
        """Searches join the race, and mutexes are sought, only once the task has proved hard enough."""
        algorithm = self.options.search
        if algorithm == Algorithm.OPTIMAL:
            if (plan := self._race.run([Runner(optimal_search(ground))], _FIRST_TRY)) is not None:
                return plan
            prune_by_mutexes(ground, _FULL_PRUNING)
            return self._race.finish([Runner(optimal_search(ground))])  # afresh, for better cuts

        searches = portfolio(ground)
        if algorithm != Algorithm.AUTO:
            is_greedy = algorithm == Algorithm.GBFS
            searches = iter([greedy_search(ground) if is_greedy else self._weighted(self._weight)])
        elif self.guide:
            runners.append(Runner(self._guided(MIXED, Scorer(ground))))
        runners.append(Runner(next(searches), share=0.5))
        if (plan := self._race.run(runners, _FIRST_TRY)) is not None:
            return plan
        is_pruned = prune_by_mutexes(ground, _QUICK_PRUNING)
        runners += [Runner(search, share=0.5, spent=_HEAD_START) for search in searches]
        runners.append(replace(serial, share=0.5, spent=serial.spent + _HEAD_START))
        if not is_pruned:
            if (plan := self._race.run(runners, _FULL_PRUNING)) is not None:
                return plan
            prune_by_mutexes(ground, _FULL_PRUNING)
        return self._race.finish(runners)

    def _weighted(self, weight: float) -> Search:
        if self._ground:
            return weighted_search(self._ground, weight)
        if self.guide:
            return self._guided(Strategy((Queue(g_weight=1, h_weight=weight),), n_values=2, reopen=True))
        strategy = Strategy((Queue(0, 0, g_weight=1, h_weight=weight),), n_values=1, reopen=True)
        return Search(self._space, strategy, [deferred(goal_count(self._space))])

    def _cheaper_plans(self, cost: float) -> Iterator[list[int]]:
        """Restart with ever lower weights. A* takes turns with them all, and its plan is the last."""
        try:
            is_users_choice = self.heuristic or (self.guide and self.options.search != Algorithm.AUTO)
            if not (is_users_choice or self._ground or self._is_too_large):
                self._try_grounding(lambda steps: None)
            if self._ground:
                prune_by_mutexes(self._ground, _QUICK_PRUNING)
            astar = optimal_search(self._ground) if self._ground else Search(self._space, ASTAR)
            prover = Runner(astar, share=_PROVER_SHARE)
            for weight in chain(_ANYTIME_WEIGHTS, repeat(1)):
                improver = self._weighted(weight)
                improver.cost_bound = cost
                plan = self._shorten(self._race.finish([Runner(improver, spent=prover.spent), prover]))
                if is_cheaper(new_cost := float(self._space.costs[plan].sum()), cost):
                    cost = new_cost
                    yield plan
                if prover.has_won:
                    return
        except NoPlanError:
            return

    def _shorten(self, plan: list[int]) -> list[int]:
        """If a limit is reached meanwhile, the plan stays as it is."""
        try:
            return shorten(self._space, plan, self._ground)
        except LimitError, MemoryError:
            return plan
