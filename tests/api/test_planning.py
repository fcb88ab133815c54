import copy
import pickle
import random
import time
from dataclasses import replace

import pytest

import stratagem
from stratagem import InputError, plan
from stratagem.api.blocks import stacking_domain, stacking_problem
from stratagem.budget import Budget
from stratagem.network.guide import Guide
from stratagem.search.options import Options
from stratagem.search.planner import Planner
from stratagem.task.space import INITIAL_STATE, successor
from stratagem.task.state import State
from stratagem.task.task import compile_task

DOMAIN = stacking_domain()
PROBLEM = stacking_problem(6, random.Random(3))


@pytest.mark.parametrize("search", ["auto", "policy", "wastar", "gbfs", "optimal"])
def test_each_search_gives_a_valid_plan_with_a_model(stacking_model, search):
    result = plan(DOMAIN, PROBLEM, stacking_model, search=search)
    assert stratagem.validate(DOMAIN, PROBLEM, result.plan).cost == result.cost == len(result.plan)
    assert pickle.loads(pickle.dumps(copy.deepcopy(result))) == result


@pytest.mark.parametrize("factor", [-1, 1e20])
def test_auto_recovers_from_a_useless_model(stacking_model, factor):
    useless = replace(stacking_model, parameters=factor * stacking_model.parameters)
    assert plan(DOMAIN, PROBLEM, useless).status == "solved"


def test_a_slow_policy_does_not_hold_up_classical_search(stacking_model, monkeypatch):
    calls, guide = [], Guide.__call__

    def slowly(self, search):
        calls.append(search.commit)
        guide(self, search)
        time.sleep(0.01)

    monkeypatch.setattr(Guide, "__call__", slowly)
    for name in ("_ALONE", "_NEAR_HORIZON", "_FAR_HORIZON"):
        monkeypatch.setattr(f"stratagem.search.policy.{name}", 1)
    result = plan(DOMAIN, stacking_problem(20, random.Random(0)), stacking_model)
    assert 0 < sum(calls) < len(result.plan)
    assert plan(DOMAIN, stratagem.revise_problem(PROBLEM, goal="(idle)"), stacking_model).plan == []


def test_a_stuck_policy_proves_nothing(stacking_model):
    impossible = stratagem.revise_problem(
        stacking_problem(3, random.Random(0)), goal="(atop b1 b2) (atop b2 b1)"
    )
    assert plan(DOMAIN, impossible, stacking_model, search="policy").status == "gave_up"
    assert plan(DOMAIN, impossible, stacking_model).status == "unsolvable"


def test_limits_are_statuses():
    large = stacking_problem(40, random.Random(0))
    assert plan(DOMAIN, large, time_limit=0).status == "timeout"
    assert plan(DOMAIN, large, search="optimal", memory_limit=1).status == "out_of_memory"
    result = plan(DOMAIN, large, search="optimal", max_expansions=2)
    assert (result.status, result.plan, result.expansions) == ("gave_up", None, 2)


def test_a_python_heuristic_sees_states():
    seen = []
    result = plan(DOMAIN, PROBLEM, heuristic=lambda state: seen.append(state) or state.unmet_goals)
    assert result.status == "solved"
    assert seen[0].atoms == set(PROBLEM.init)


def test_the_values_of_a_model_lead_to_the_goal(stacking_model):
    state = stratagem.initial_state(DOMAIN, PROBLEM)
    optimal = plan(DOMAIN, PROBLEM, search="optimal").cost
    assert stacking_model.value(state) == pytest.approx(optimal, rel=0.4)
    for _ in range(30):
        if not state.is_goal:
            values = stacking_model.values(state)
            state = state.apply(min(values, key=values.get))
    assert stacking_model.value(state) == 0


def test_a_problem_of_another_domain_is_refused():
    with pytest.raises(InputError, match="made for another domain"):
        plan(replace(DOMAIN, name="other"), PROBLEM)


def test_every_export_exists():
    assert all(getattr(stratagem, name) for name in stratagem.__all__)
    assert not hasattr(stratagem, "nothing")


def test_help_for_a_stuck_policy_stays_within_the_limit_on_expansions(stacking_model):
    useless = replace(stacking_model, parameters=-stacking_model.parameters)
    for limit in range(100, 400, 13):
        assert plan(DOMAIN, PROBLEM, useless, max_expansions=limit).expansions <= limit


def test_ctrl_c_during_shortening_loses_no_plan(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("stratagem.search.planner.shorten", interrupt)
    result = plan(DOMAIN, PROBLEM)
    assert result.message == "interrupted" and stratagem.validate(DOMAIN, PROBLEM, result.plan)


def test_weighted_astar_is_not_sent_back_by_noise_in_large_values():
    rng, problem = random.Random(0), stacking_problem(60, random.Random(0))
    task, good = compile_task(problem), plan(DOMAIN, problem).plan

    def guide(space):
        """It knows a plan, adds 1,000 to all values, and shifts each state's at random."""
        state, ahead = State(space, INITIAL_STATE), {}
        for done, step in enumerate(good):
            ahead[state.id], state = (len(good) - done, state.apply(step).id), state.apply(step)

        def evaluate(search):
            left, after = ahead.get(search.state, (len(good) + 9, None))
            search.values[0] = value = 1000 + left + rng.uniform(-5, 5)
            for edge, action in enumerate(search.actions[: search.n_actions].tolist()):
                search.estimates[edge] = value - (successor(space, search.state, action) == after)

        return evaluate

    planner = Planner(task, Options("wastar", max_expansions=len(good)), Budget(), guide)
    assert list(planner.plans())
