"""Targets on a graph that is small enough to work out:

s -> a -> b -> goal
s -> pit             (no action applies there)
a -> s
"""

import math

import numpy as np
import pytest

import stratagem
from stratagem.budget import Budget
from stratagem.network.network import Network
from stratagem.task.task import compile_task
from stratagem.training.episode import retrace, run_episode
from stratagem.training.learner import Learner, loss_and_gradient
from stratagem.training.settings import Settings
from stratagem.training.start import fresh_model
from stratagem.training.variations import vary

WALK = stratagem.parse_domain("""
(define (domain walk) (:predicates (at ?p) (road ?p ?q))
  (:action go :parameters (?p ?q) :precondition (and (at ?p) (road ?p ?q))
    :effect (and (at ?q) (not (at ?p)))))
""")
ROADS = "(at s) (road s a) (road a b) (road b goal) (road s pit) (road a s)"
PROBLEM = stratagem.make_problem(WALK, "s a b goal pit", ROADS, "(at goal)")
TASK = compile_task(PROBLEM)


def constant_model(value):
    """Every state has this value, as a sum over five objects and the world."""
    model = fresh_model(WALK, Settings(), 1.0, 0)
    model.parameters[:] = 0
    Network(model.architecture).named(model.parameters)["readout.value.output_bias"][0, 0] = value / 6
    return model


def breadth_first(model, task=TASK, expansions=100):
    network = Network(model.architecture)
    return run_episode(task, model.vocabulary, network, model.parameters, 0.0, expansions, Budget())


def targets(value, **settings):
    """Those of the plan's three edges, and the sorted others."""
    model = constant_model(value)
    episode = breadth_first(model)
    learner = Learner(Network(model.architecture), model.parameters, Settings(**settings))
    return [*learner.targets(episode.plan.transitions), *sorted(learner.targets(episode.detours))]


def test_a_plan_bounds_a_network_that_expects_worse():
    assert targets(7) == pytest.approx([3, 2, 1, 1 + 7, 1 + 60])


def test_the_bootstrap_wins_where_it_is_better_than_the_plan():
    assert targets(1.5) == pytest.approx([1 + 1.5, 2, 1, 1 + 1.5, 1 + 60])


def test_without_bounds_only_the_goal_and_the_dead_end_are_fixed():
    assert targets(7, plan_bounds=False, dead_end_cost=20) == pytest.approx([8, 8, 1, 8, 21])


def test_no_state_is_worse_than_a_dead_end():
    assert targets(500)[3:] == pytest.approx([61, 61])


def test_updates_lead_to_the_true_costs():
    model = fresh_model(WALK, Settings(), 1.0, 0)
    episode = breadth_first(model)
    learner = Learner(Network(model.architecture), model.parameters, Settings(dead_end_cost=9))
    for _ in range(600):
        learner.update(episode.detours + episode.plan.transitions, [])
    model.parameters[:] = learner.adam.average
    start = stratagem.initial_state(WALK, PROBLEM)
    assert model.values(start) == pytest.approx({"(go s a)": 3, "(go s pit)": 10}, abs=0.3)
    assert model.values(start.apply("(go s a)")) == pytest.approx({"(go a b)": 2, "(go a s)": 4}, abs=0.3)


def test_only_exhaustion_makes_a_problem_unsolvable():
    model = constant_model(1)
    assert not breadth_first(model, expansions=2).is_unsolvable
    assert breadth_first(
        model, compile_task(stratagem.revise_problem(PROBLEM, goal="(at a) (at b)"))
    ).is_unsolvable


def test_a_stored_plan_gives_the_same_transitions_again():
    model = constant_model(1)
    plan = breadth_first(model).plan
    np.testing.assert_equal(
        retrace(TASK, model.vocabulary, plan.actions, Budget()).transitions, plan.transitions
    )
    for broken in (plan.actions[:-1], plan.actions[1:], [[0, 0, 99]]):
        assert retrace(TASK, model.vocabulary, broken, Budget()) is None


def test_variations_start_in_reachable_states():
    plan, rng = breadth_first(constant_model(1)).plan.actions, np.random.default_rng(0)
    starts = {TASK.name_atom(vary(TASK, plan, rng, Budget()).init.words) for _ in range(60)}
    assert starts == {("at", place) for place in PROBLEM.objects}


@pytest.mark.parametrize("huber", [1.0, math.inf])
def test_the_gradient_of_the_loss_matches_finite_differences(huber):
    rng = np.random.default_rng(0)
    q = rng.normal(0, 2, (9, 1)).astype(np.float32)
    batch = np.array([2, 3, 7, 9]), np.array([1, 0, 2, 0]), rng.normal(0, 2, 4), 2, huber, 0.7
    gradient = np.zeros_like(q)
    loss_and_gradient(q, *batch, gradient)
    for row, step in enumerate(0.01 * np.eye(9, dtype=np.float32)[:, :, None]):
        up, down = (loss_and_gradient(q + sign * step, *batch, np.zeros_like(q)) for sign in (1, -1))
        assert gradient[row, 0] == pytest.approx((up - down) / 0.02, abs=2e-3)
