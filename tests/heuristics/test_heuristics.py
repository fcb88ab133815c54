import itertools
import math
import random
from collections import defaultdict

import numpy as np

from stratagem.grounding.ground import enter, follow, store
from stratagem.heuristics.cuts import Cuts, sum_cuts
from stratagem.heuristics.landmarks import Landmarks, count_landmarks, inherit
from stratagem.heuristics.lookahead import Lookahead, look_ahead
from stratagem.heuristics.novelty import NOT_NOVEL, Novelty, measure_novelty
from stratagem.heuristics.relaxation import SUM_SHIFT, Relaxation, find_relaxed_plan
from stratagem.task.space import INITIAL_STATE
from stratagem.task.table import ABSENT
from tests.ground_tasks import applicable, explore, is_goal, random_grounds


def relaxed_cost(ground, state, costs, combine, operators=None, banned=None):
    """The additive or the max heuristic, by plain iteration."""
    enter(ground, state)
    given = [*ground.rules.queue[: ground.n_basic], *ground.defaults.items]
    known = defaultdict(lambda: math.inf, {literal: 0 for literal in given if literal != banned})
    while True:
        before = dict(known)
        for operator in range(ground.goal) if operators is None else operators:
            cost = costs[operator] + combine(known[literal] for literal in ground.conditions[operator])
            for literal in set(ground.effects[operator]) - {banned}:
                known[literal] = min(known[literal], cost)
        if known == before:
            return combine(known[literal] for literal in ground.conditions[ground.goal])


def test_relaxed_plans_follow_the_additive_heuristic_and_reach_the_goal():
    n_dead = n_alive = 0
    for _, ground in random_grounds(100):
        relaxation, (edges, distances) = Relaxation(ground), explore(ground)
        units = np.arange(ground.goal + 1) < ground.n_actions
        for state in list(edges)[:12]:
            additive = relaxed_cost(ground, state, units, sum)
            length = find_relaxed_plan(relaxation)
            if length == ABSENT:
                assert additive == distances[state] == math.inf and relaxation.solve(state) is None
                n_dead += 1
                continue
            plan = relaxation.plan[: relaxation.n_plan].tolist()
            assert length <= additive == relaxation.sums[ground.goal] >> SUM_SHIFT
            assert relaxed_cost(ground, state, units, sum, plan) == additive
            assert len(relaxation.solve(state)[0]) == length
            n_alive += 1
    assert n_dead > 10 and n_alive > 300


def test_cuts_are_admissible_along_any_path_and_at_first_no_less_than_the_max_heuristic():
    rng, n_better = random.Random(0), 0
    for _, ground in random_grounds(120):
        cuts, (edges, distances) = Cuts(ground), explore(ground)
        state, record, action = INITIAL_STATE, ABSENT, ABSENT
        for _ in range(8):
            lowest = relaxed_cost(ground, state, ground.costs, max)
            fresh, bound = sum_cuts(cuts, ABSENT, ABSENT), sum_cuts(cuts, record, action)
            assert lowest - 1e-9 <= fresh and max(fresh, bound) <= distances[state] + 1e-9
            if bound == math.inf or not edges[state]:
                break
            n_better += bound > lowest + 1e-9
            for edge, child in edges[state].items():
                taken = ground.space.costs[edge] - cuts.left[ground.operators[edge]]
                assert bound - taken <= distances[child] + 1e-9
            edge, state = rng.choice(list(edges[state].items()))
            record, action = cuts.n_records - 1, int(ground.operators[edge])
    assert n_better > 50


def test_landmarks_are_the_literals_without_which_no_relaxed_plan_exists():
    n_found = 0
    for _, ground in random_grounds(80):
        landmarks, zeros = Landmarks(Relaxation(ground)), np.zeros(ground.goal)
        taken = {ground.conditions[effect][0] for effect in range(ground.n_actions, ground.first_effect[-1])}
        candidates = set(ground.conditions.items.tolist()) - taken
        expected = {c for c in candidates if relaxed_cost(ground, INITIAL_STATE, zeros, max, banned=c) > 0}
        assert set(landmarks.literals.tolist()) == expected
        n_found += len(expected)
    assert n_found > 200


def test_no_landmark_is_to_come_just_where_a_path_reaches_the_goal():
    rng, n_goals = random.Random(0), 0
    for _, ground in random_grounds(80):
        landmarks, state, parent = Landmarks(Relaxation(ground)), INITIAL_STATE, ABSENT
        for _ in range(12):
            inherit(landmarks, state, parent)
            n_goals += (is_solved := is_goal(ground, state))
            assert (count_landmarks(landmarks, state) == 0) == is_solved
            if actions := applicable(ground, state):
                parent, state = state, follow(ground, state, rng.choice(actions))
    assert n_goals > 50


def test_novelty_agrees_with_sets():
    rng, sizes = random.Random(0), set()
    space = next(random_grounds(5))[1].space
    novelty, seen = Novelty(space, 3, tracks_pairs=True), set()
    for _ in range(600):
        atoms, partition = sorted(rng.sample(range(0, 96, 8), 3)), rng.randrange(3)
        tuples = {(partition, *group) for n in (1, 2) for group in itertools.combinations(atoms, n)}
        expected = min((len(new) - 1 for new in tuples - seen), default=NOT_NOVEL)
        state = space.store(space.n_static + np.array(atoms, np.int32))
        assert measure_novelty(novelty, state, partition) == expected
        seen, sizes = seen | tuples, sizes | {expected}
    assert sizes == {1, 2, NOT_NOVEL}


def test_looking_ahead_takes_applicable_actions():
    n_long = 0
    for _, ground in random_grounds(120):
        lookahead = Lookahead(Relaxation(ground))
        enter(ground, INITIAL_STATE)
        find_relaxed_plan(lookahead.relaxation)
        taken = lookahead.taken[: look_ahead(lookahead)].tolist()
        state, target = INITIAL_STATE, store(ground)
        for action in taken:
            assert action in applicable(ground, state)
            state = follow(ground, state, action)
        assert state == target
        n_long += len(taken) > 1
    assert n_long > 20
