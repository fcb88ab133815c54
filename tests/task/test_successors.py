"""The compiled state space against the plain simulator, on random tasks."""

import heapq
import itertools

import pytest

from stratagem.pddl import Simulator, Step
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.state import State
from stratagem.task.task import compile_task
from tests.random_tasks import optimal_cost, random_task, successors


def basic_atoms(state, problem):
    return frozenset(a for a in state.atoms | state.static_atoms if a[0] not in problem.domain.derived)


@pytest.mark.parametrize("strips", [True, False])
def test_successors_match_the_reference(strips):
    n_edges = 0
    for seed in range(60):
        problem = random_task(seed, strips)
        states = [State(StateSpace(compile_task(problem)), INITIAL_STATE)]
        assert basic_atoms(states[0], problem) == frozenset(problem.init)
        for state in itertools.islice(states, 12):
            atoms = basic_atoms(state, problem)
            expected = {
                Step(a): (after, pytest.approx(cost)) for a, after, cost in successors(problem, atoms)
            }
            found = {a: (basic_atoms(state.apply(a), problem), state.cost(a)) for a in state.actions}
            assert found == expected, seed
            assert state.is_goal == Simulator(problem, atoms).at_goal(), seed
            states += {state.apply(action) for action in state.actions} - set(states)
            n_edges += len(found)
    assert n_edges > 500


def test_merging_twins_keeps_the_optimal_cost():
    n_merged = 0
    for seed in range(120):
        problem = random_task(seed, strips=seed % 2)
        space = StateSpace(compile_task(problem), merge_twins=True)
        frontier, closed, best = [(0.0, INITIAL_STATE)], set(), None
        while frontier and best is None:
            cost, index = heapq.heappop(frontier)
            if index not in closed:
                closed.add(index)
                state = State(space, index)
                best = cost if state.is_goal else None
                for action in state.actions:
                    heapq.heappush(frontier, (cost + state.cost(action), state.apply(action).id))
        assert best == pytest.approx(optimal_cost(problem)), seed
        n_merged += len(space.twins.candidates) > 0
    assert n_merged > 3
