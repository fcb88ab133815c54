"""What a searcher does with one problem of a backlog: search it, and turn all that it saw into lessons.

An edge's target is the cheapest way on that the searches or a survey know. Where they know none, or only a
dear one, it comes from the model's own estimates at the edges that were not taken.
"""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stratagem.budget import Budget
from stratagem.errors import OutOfTimeError
from stratagem.heuristics.hints import pruned_ground
from stratagem.jit import kernel
from stratagem.network.graph import Graph
from stratagem.network.guide import CHOICE, COST, RISK, Guide, expected_costs
from stratagem.network.network import Network
from stratagem.search.loop import Outcome, Search
from stratagem.search.strategy import weighted_astar
from stratagem.structs import Bools, Float32Rows, Float64s, Int32s
from stratagem.task.space import INITIAL_STATE, StateSpace, is_goal, list_actions, load, successor
from stratagem.task.table import ABSENT
from stratagem.training.backups import back_up
from stratagem.training.jobs import Job
from stratagem.training.lessons import Lesson, lesson_losses
from stratagem.training.survey import Survey

_env = lambda k, v: float(os.environ.get(k, v))
_SURVEY_STEPS = _env("SURVEY", 3e7)
_PESSIMISM = _env("PESS", 4)
"""Added to an estimate, which has yet to prove itself against a plan that was found."""
_MOST_RESTARTS = 20
_LONGEST_WALK = _env("WALK", 10)
_KEEP = _env("KEEP", 0.6)
_PRI = _env("PRI", 1)
_MOST = _env("MOST", 60)
_WANTED = _env("WANTED", 100)
_SAME_COST = 1e-6


@dataclass
class Findings:
    lessons: list[Lesson] = field(default_factory=list)
    expansions: int | None = None
    """That the model needed to solve the problem, if it did."""
    plan_length: int = 0
    is_surveyed: bool | None = None
    """A survey found a plan, or that there is none."""
    is_unsolvable: bool = False


class _Node(NamedTuple):
    """A state that the model has scored. Its arrays have a row for each action."""

    graph: Graph
    q: Float32Rows
    costs: Float64s
    children: Int32s
    is_pruned: Bools
    relaxed_length: int


def study(job: Job, max_expansions: int, surveys: bool, is_cold: bool, network: Network, within: Budget) -> Findings:
    findings = Findings()
    with suppress(OutOfTimeError):
        space = StateSpace(job.task, Budget(job.settings.episode_seconds, within=within), merge_twins=True)
        _Study(job, space, network, surveys, is_cold).run(max_expansions, findings)
    within.check()
    return findings


class _Study:
    def __init__(self, job: Job, space: StateSpace, network: Network, surveys: bool, is_cold: bool) -> None:
        self._is_cold = is_cold
        self._job, self._space, self._network = job, space, network
        self._guide = Guide(network, job.parameters, job.vocabulary, space)
        self._surveys = surveys
        self._survey: Survey | None = None
        self._nodes: dict[int, _Node] = {}
        self._goals: set[int] = set()
        self._planned: set[int] = set()

    def run(self, max_expansions: int, findings: Findings) -> None:
        """Search from the initial state; and while that leaves little to learn from, from near its plan."""
        wanted, rng = _WANTED, self._job.rng
        search, outcome, path = self._solve(INITIAL_STATE, max_expansions)
        findings.is_unsolvable = outcome == Outcome.EXHAUSTED
        if outcome == Outcome.SOLVED:
            findings.expansions, findings.plan_length = search.expansions, len(search.plan())
        elif outcome == Outcome.PAUSED and self._surveys:
            if ground := self._guide.encoder.ground or pruned_ground(self._space):
                self._survey = Survey(ground, self._job.vocabulary, _SURVEY_STEPS)
            cost, path = self._surveyed_cost(INITIAL_STATE), self._follow_survey(INITIAL_STATE)
            findings.is_surveyed, findings.is_unsolvable = not math.isnan(cost), cost == math.inf
            self._planned.update(path)
        for _ in range(_MOST_RESTARTS):
            if path and len(self._nodes) < wanted:
                self._solve(self._stray(path[int(len(path) * rng.random() ** 2)]), 2 * len(path))
        if self._nodes:
            findings.lessons = self._lessons()

    def _surveyed_cost(self, state: int) -> float:
        return self._survey.costs_to_go(np.array([state], np.int32))[0] if self._survey else math.nan

    def _solve(self, root: int, max_expansions: int) -> tuple[Search, Outcome, list[int]]:
        """Also gives the states before the goal on the best plan known."""
        path = self._follow_survey(root)
        strategy = weighted_astar(self._job.settings.search_weight, skips_visited=True)
        search = Search(self._space, strategy, [self._evaluate])
        search.root = root
        if (outcome := search.run(2 * len(path) or max_expansions)) == Outcome.SOLVED:
            self._goals.add(search.state)
            path = path or search.path()[:-1]
        self._planned.update(path)
        return search, outcome, path

    def _follow_survey(self, state: int) -> list[int]:
        path = []
        while self._survey and 0 < self._surveyed_cost(state) < math.inf:
            path.append(state)
            node = self._node(state)
            costs = node.costs + self._survey.costs_to_go(node.children)
            is_best = costs <= np.nanmin(costs) + _SAME_COST
            state = int(node.children[np.where(is_best, node.q[:, CHOICE], np.inf).argmin()])
        return path

    def _stray(self, state: int) -> int:
        """Walk at random, but into no known dead end."""
        space, rng = self._space, self._job.rng
        for _ in range(1 + int(_LONGEST_WALK * rng.random())):
            load(space, state)
            list_actions(space)
            if space.n_applicable:
                child = successor(space, state, int(space.applicable[rng.integers(space.n_applicable)]))
                state = state if self._surveyed_cost(child) == math.inf else child
        return state

    def _evaluate(self, search: Search) -> None:
        node = self._node(search.state)
        self._guide.estimate(search, node.q, node.is_pruned)

    def _node(self, state: int) -> _Node:
        if state not in self._nodes:
            space, encoder = self._space, self._guide.encoder
            load(space, state)
            list_actions(space)
            actions = space.applicable[: space.n_applicable].copy()
            graph, children = encoder.encode(actions), np.empty_like(actions)
            _list_children(space, state, actions, children)
            q = self._network.score(self._job.parameters, graph)[0]
            costs = self._job.vocabulary.step_cost(space.costs[actions])
            self._nodes[state] = _Node(graph, q, costs, children, encoder.dead_ends(graph), encoder.relaxed_length)
        return self._nodes[state]

    def _lessons(self) -> list[Lesson]:
        """A sample that favours the states where the model was wrong."""
        nodes, rng = list(self._nodes.values()), self._job.rng
        targets = np.split(self._targets(), np.cumsum([len(node.q) for node in nodes])[:-1])
        lessons = [Lesson(node.graph, own) for node, own in zip(nodes, targets, strict=True)]
        losses, _ = lesson_losses(np.concatenate([node.q for node in nodes]), lessons)
        weights = (losses + 0.3 * losses.mean()) ** _PRI * (losses > 0)
        planned = np.array([s in self._planned for s in self._nodes])
        weights = weights * np.where(planned, max(1, (~planned).sum() / max(1, planned.sum())), 1)
        count = min(int(_KEEP * len(nodes)) + 1, max(int(_MOST), len(nodes) // 4), np.count_nonzero(weights))
        order = np.argsort(-weights / rng.exponential(size=len(nodes)))[:count]
        return [Lesson(lessons[index].graph, lessons[index].targets.copy()) for index in order]

    def _targets(self) -> Float32Rows:
        _, *fields, lengths = zip(*self._nodes.values(), strict=True)
        q, costs, children, is_pruned = map(np.concatenate, fields)
        numbers = {state: number for number, state in enumerate(self._nodes)}
        sources = np.arange(len(numbers), dtype=np.int32).repeat([len(each) for each in fields[0]])
        links = np.array([numbers.get(child, ABSENT) for child in children.tolist()], np.int32)

        known = self._survey.costs_to_go(children) if self._survey else np.full(len(q), np.nan)
        known[np.isin(children, list(self._goals))] = 0
        known[is_pruned] = np.inf
        links[known == np.inf] = ABSENT
        is_leaf = np.isnan(known) & (links == ABSENT)
        guesses = expected_costs(q) - costs
        guesses += _PESSIMISM - (guesses + costs - q[:, COST]).min()
        if self._is_cold:
            guesses = np.array(lengths, float)[sources]
        proven = back_up(sources, links, costs, np.where(np.isnan(known), np.inf, known))
        guessed = back_up(sources, links, costs, np.where(is_leaf, guesses.clip(0), np.inf))
        chances = (1 + np.tanh(q[:, RISK] / 2)) / 2
        risks = back_up(sources, links, 0 * costs, np.where(is_leaf, chances, np.inf))

        targets = np.empty_like(q)
        targets[:, COST] = np.where(np.isinf(least := np.minimum(proven, guessed)), np.nan, least)
        targets[:, RISK] = np.where(proven < np.inf, 0, risks.clip(max=1))
        targets[is_leaf] = np.nan
        best = np.full(len(numbers), np.inf)
        np.minimum.at(best, sources, proven)
        is_taught = np.array([state in self._planned for state in numbers])
        is_taught |= np.bincount(sources, np.isnan(known), len(numbers)) == 0
        is_taught = (is_taught & (best < np.inf))[sources]
        targets[:, CHOICE] = np.where(is_taught, proven <= best[sources] + _SAME_COST, np.nan)
        targets[is_pruned] = np.nan
        return targets


@kernel
def _list_children(space: StateSpace, state: int, actions: Int32s, children: Int32s) -> None:
    for index, action in enumerate(actions):
        children[index] = successor(space, state, action)
