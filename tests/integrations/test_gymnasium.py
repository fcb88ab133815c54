import random

import numpy as np
import pytest

import stratagem
from stratagem.api.blocks import stacking_problem
from stratagem.pddl import Simulator
from tests.random_tasks import random_task

pytest.importorskip("gymnasium")
from gymnasium.utils.env_checker import check_env

from stratagem.integrations.gymnasium import PDDLEnv

PROBLEM = stacking_problem(5, random.Random(0))


@pytest.mark.filterwarnings("ignore:.*not having a spec")
def test_the_checks_of_gymnasium_pass():
    check_env(PDDLEnv(PROBLEM.domain, PROBLEM, render_mode="ansi"))


def test_a_plan_earns_the_reward_and_other_actions_change_nothing():
    env = PDDLEnv(PROBLEM.domain, PROBLEM)
    start, info = env.reset()
    assert (env.step(int(info["action_mask"].argmin()))[0] == start).all()
    plan = stratagem.plan(PROBLEM.domain, PROBLEM).plan
    outcomes = [env.step(env.actions.index(step))[1:3] for step in plan]
    assert outcomes == [(0, False)] * (len(plan) - 1) + [(1, True)]
    with pytest.raises(stratagem.InputError, match="must be from 0"):
        env.step(-1)


@pytest.mark.parametrize("seed", range(40))
def test_random_walks_agree_with_the_plan_checker(seed, monkeypatch):
    monkeypatch.setattr("stratagem.integrations.gymnasium._STATES_TO_KEEP", 0)
    problem, rng = random_task(seed), random.Random(seed)
    env, simulator = PDDLEnv(problem.domain, problem), Simulator(problem)
    observation, info = env.reset()
    for _ in range(15):
        assert {env.atoms[bit] for bit in observation.nonzero()[0]} == simulator.state.intersection(env.atoms)
        assert simulator.state.difference(env.atoms) == env.state.static_atoms
        allowed = np.flatnonzero(env.action_masks())
        assert sorted(env.actions[action] for action in allowed) == sorted(env.state.actions)
        if len(allowed):
            action = rng.choice(allowed)
            observation, *_, info = env.step(action)
            assert info["cost"] == pytest.approx(simulator.apply(env.actions[action].action))
