"""Chooses and runs the searches behind each of the user's algorithms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from stratagem.budget import Budget
from stratagem.errors import InputError
from stratagem.pddl.model import Action
from stratagem.search.evaluators import Heuristic, deferred, eager, goal_count
from stratagem.search.loop import Evaluator, Outcome, Search
from stratagem.search.options import Algorithm, Options
from stratagem.search.result import Status
from stratagem.search.strategy import ASTAR, GREEDY, POLICY, Queue, Strategy, weighted_astar
from stratagem.task.space import StateSpace
from stratagem.task.state import State
from stratagem.task.task import Task

Guide = Callable[[StateSpace], Evaluator]
"""A model's evaluator for a space. It estimates every edge, and gives the state's value in column 0."""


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
    _searches: list[Search] = field(default_factory=list)

    @property
    def expansions(self) -> int:
        return sum(search.expansions for search in self._searches)

    @property
    def evaluations(self) -> int:
        return sum(search.evaluations for search in self._searches)

    def plans(self) -> Iterator[list[Action]]:
        """Yield a plan and then, if `anytime` is set, ever cheaper ones."""
        algorithm = self.options.search
        if algorithm == Algorithm.POLICY and not self.guide:
            raise InputError("the search 'policy' needs a model")
        space = StateSpace(self.task, self.budget, merge_twins=not self.heuristic)
        plan = None
        if self.guide and algorithm in (Algorithm.AUTO, Algorithm.POLICY):
            plan = self._run(space, POLICY, self._guided(space), policy_patience(self.task))
        if plan is None and algorithm != Algorithm.POLICY:
            plan = self._run(space, *self._search(space))
        if plan is not None:
            yield plan

    def _guided(self, space: StateSpace) -> list[Evaluator]:
        assert self.guide
        return [self.guide(space), deferred(goal_count(space), 1)]

    def _search(self, space: StateSpace) -> tuple[Strategy, list[Evaluator]]:
        algorithm, users = self.options.search, self.heuristic
        heuristic: Heuristic = (lambda state: users(State(space, state))) if users else goal_count(space)
        if algorithm == Algorithm.OPTIMAL:
            return ASTAR, [eager(heuristic)] if users else []
        if self.guide and algorithm == Algorithm.GBFS:
            return Strategy((Queue(),), n_values=2), self._guided(space)
        if self.guide:
            return weighted_astar(self.options.weight), self._guided(space)
        if algorithm == Algorithm.WASTAR:
            return Strategy((Queue(g_weight=1, h_weight=self.options.weight),), eager=True), [
                eager(heuristic)
            ]
        return GREEDY, [deferred(heuristic)]

    def _run(
        self,
        space: StateSpace,
        strategy: Strategy,
        evaluators: Sequence[Evaluator],
        patience: int | None = None,
    ) -> list[Action] | None:
        limit = self.options.max_expansions
        left = None if limit is None else limit - self.expansions
        search = Search(space, strategy, evaluators)
        self._searches.append(search)
        outcome = search.run(left, patience)
        if outcome == Outcome.SOLVED:
            return [self.task.name_action(space.actions.row(action)) for action in search.plan()]
        if outcome == Outcome.EXHAUSTED and not strategy.commit:
            self.status, self.message = Status.UNSOLVABLE, "no reachable state satisfies the goal"
        elif search.expansions == left:
            self.message = f"the limit of {limit} expansions is reached"
        else:
            self.message = "the policy got stuck"
        return None


def policy_patience(task: Task) -> int:
    """How many steps the policy may take without a lower estimate or fewer unmet goals than ever before."""
    return 50 + 2 * len(task.objects)
