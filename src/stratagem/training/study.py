"""What a searcher does with one problem of a backlog: it searches with the model, or failing that surveys."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stratagem.budget import Budget
from stratagem.errors import OutOfTimeError
from stratagem.grounding.pruning import UnreachableError
from stratagem.heuristics.hints import pruned_ground
from stratagem.jit import kernel
from stratagem.network.guide import CHOICE, Guide, estimate
from stratagem.network.network import Network
from stratagem.search.loop import Outcome, Search
from stratagem.search.strategy import weighted_astar
from stratagem.structs import Float64s, Int32s
from stratagem.task.space import INITIAL_STATE, StateSpace, list_actions, load, successor
from stratagem.training.jobs import Job
from stratagem.training.labels import SAME_COST, Node, label, select
from stratagem.training.lessons import Lesson
from stratagem.training.survey import Survey

_SURVEY_STEPS = 3e7
_WANTED_STATES, _MOST_RESTARTS, _LONGEST_WALK = 100, 20, 10


class Terms(NamedTuple):
    weight: float
    max_expansions: int
    may_survey: bool
    is_cold: bool
    """See `label`."""


@dataclass
class Findings:
    lessons: list[Lesson] = field(default_factory=list)
    expansions: int | None = None
    """That the model needed to solve the problem, if it did."""
    plan_length: int = 0
    is_surveyed: bool | None = None
    """Whether a survey, if one was made, found a plan or that there is none."""
    is_unsolvable: bool = False


def study(job: Job, terms: Terms, network: Network, within: Budget) -> Findings:
    findings = Findings()
    try:
        space = StateSpace(job.task, Budget(job.settings.episode_seconds, within=within), merge_twins=True)
        _Study(job, space, network).run(terms, findings)
    except UnreachableError:
        findings.is_unsolvable = True
    except OutOfTimeError:
        within.check()
    return findings


class _Study:
    def __init__(self, job: Job, space: StateSpace, network: Network) -> None:
        self._job, self._space = job, space
        self._guide = Guide(network, job.parameters, job.vocabulary, space)
        self._survey: Survey | None = None
        self._nodes: dict[int, Node] = {}
        self._goals: list[int] = []
        self._planned: set[int] = set()

    def run(self, terms: Terms, findings: Findings) -> None:
        """Search from the initial state; and while that leaves little to learn from, from near its plan."""
        nodes, rng = self._nodes, self._job.rng
        search, outcome, path = self._solve(INITIAL_STATE, terms.weight, terms.max_expansions)
        findings.is_unsolvable = outcome == Outcome.EXHAUSTED
        if outcome == Outcome.SOLVED:
            findings.expansions, findings.plan_length = search.expansions, len(path)
        elif outcome == Outcome.PAUSED and terms.may_survey:
            if (
                ground := self._guide.encoder.ground
                if self._job.vocabulary.hints
                else pruned_ground(self._space)
            ):
                self._survey = Survey(ground, self._job.vocabulary, _SURVEY_STEPS)
            cost, path = self._surveyed_cost(INITIAL_STATE), self._follow_survey(INITIAL_STATE)
            findings.is_surveyed, findings.is_unsolvable = not math.isnan(cost), cost == math.inf
        for _ in range(_MOST_RESTARTS):
            if path and len(nodes) < _WANTED_STATES:
                root = self._stray(path[int(len(path) * rng.random() ** 2)])
                self._solve(root, terms.weight, 2 * len(path))
        if nodes:
            children = np.concatenate([node.children for node in nodes.values()])
            known = np.where(np.isin(children, self._goals), 0, self._surveyed_costs(children))
            lessons = label(nodes, known, self._planned, terms.is_cold and bool(self._guide.encoder.ground))
            findings.lessons = select(lessons, nodes, self._planned, rng)

    def _solve(self, root: int, weight: float, max_expansions: int) -> tuple[Search, Outcome, list[int]]:
        """Also gives the states before the goal on the best plan known."""
        path = self._follow_survey(root)
        strategy = weighted_astar(weight, skips_visited=True)
        search = Search(self._space, strategy, [lambda own: estimate(own, self._node(own.state).estimates)])
        search.root = root
        if (outcome := search.run(2 * len(path) or max_expansions)) == Outcome.SOLVED:
            self._goals.append(search.state)
            path = path or search.path()[:-1]
            self._planned.update(path)
        return search, outcome, path

    def _surveyed_costs(self, states: Int32s) -> Float64s:
        return self._survey.costs_to_go(states) if self._survey else np.full(len(states), np.nan)

    def _surveyed_cost(self, state: int) -> float:
        return float(self._surveyed_costs(np.array([state], np.int32))[0])

    def _follow_survey(self, state: int) -> list[int]:
        """Of the best plans that the survey knows, the one that the policy likes."""
        path = []
        while 0 < (cost := self._surveyed_cost(state)) < math.inf:
            node = self._node(state)
            is_best = node.costs + self._surveyed_costs(node.children) <= cost + SAME_COST
            if not is_best.any():  # its action is listed only for a twin, which the survey did not reach
                break
            path.append(state)
            state = int(node.children[np.where(is_best, node.q[:, CHOICE], np.inf).argmin()])
        self._planned.update(path)
        return path

    def _stray(self, state: int) -> int:
        """Walk at random, but into no dead end that the survey knows."""
        rng = self._job.rng
        for _ in range(1 + int(_LONGEST_WALK * rng.random())):
            if len(actions := self._actions(state)):
                child = successor(self._space, state, int(actions[rng.integers(len(actions))]))
                state = state if self._surveyed_cost(child) == math.inf else child
        return state

    def _actions(self, state: int) -> Int32s:
        load(self._space, state)
        list_actions(self._space)
        return self._space.applicable[: self._space.n_applicable].copy()

    def _node(self, state: int) -> Node:
        if state not in self._nodes:
            space, guide, actions = self._space, self._guide, self._actions(state)
            graph, children = guide.encoder.encode(actions), np.empty_like(actions)
            _list_children(space, state, actions, children)
            q, costs = guide.judge(graph), self._job.vocabulary.step_cost(space.costs[actions])
            length = guide.encoder.relaxed_length
            self._nodes[state] = Node(graph, length, q, guide.costs(graph, q), costs, children)
        return self._nodes[state]


@kernel
def _list_children(space: StateSpace, state: int, actions: Int32s, children: Int32s) -> None:
    for index, action in enumerate(actions):
        children[index] = successor(space, state, action)
