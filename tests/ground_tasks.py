"""Random tasks in ground form, with their whole state graphs."""

import math
from collections import defaultdict
from functools import cache

from stratagem.grounding.ground import enter, follow, is_enabled, list_enabled
from stratagem.grounding.instances import Allowance
from stratagem.grounding.pruning import UnreachableError, ground_space
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.task import compile_task
from tests.random_tasks import random_task

UNLIMITED = Allowance(math.inf, math.inf)


@cache
def problem_for(seed):
    return random_task(seed, strips=seed % 3 == 0)


def grounded(problem, **options):
    return ground_space(StateSpace(compile_task(problem), **options), UNLIMITED)


def random_grounds(count):
    for seed in range(count):
        try:
            yield problem_for(seed), grounded(problem_for(seed))
        except UnreachableError:
            continue


def applicable(ground, state):
    enter(ground, state)
    list_enabled(ground)
    return ground.space.applicable[: ground.space.n_applicable].tolist()


def is_goal(ground, state):
    enter(ground, state)
    return is_enabled(ground, ground.goal)


def explore(ground):
    """Each reachable state's successors by action, and its cost to the goal."""
    edges, queue = {}, [INITIAL_STATE]
    for state in queue:
        if state not in edges:
            edges[state] = {action: follow(ground, state, action) for action in applicable(ground, state)}
            queue += edges[state].values()
    distances = defaultdict(lambda: math.inf, {state: 0.0 for state in edges if is_goal(ground, state)})
    is_changing = True
    while is_changing:
        is_changing = False
        for state, successors in edges.items():
            for action, child in successors.items():
                if (cost := ground.space.costs[action] + distances[child]) < distances[state]:
                    distances[state], is_changing = cost, True
    return edges, distances
