import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

import stratagem
from stratagem import InputError, ModelError, learn, load_model
from stratagem.api.blocks import stacking_domain, stacking_problem
from stratagem.training.progress import Stop

pytestmark = pytest.mark.filterwarnings("ignore:training did not learn", "ignore:no validation ended")

LEARN = [sys.executable, "-m", "stratagem", "learn", "domain.pddl", "small"]


def quick(*problems, updates=20, settings=(), **options):
    settings = {"max_updates": updates, **dict(settings)}
    return learn("domain.pddl", problems or "small", settings=settings, **{"workers": 1, **options})


def test_a_policy_from_seven_blocks_solves_twenty(stacking_model):
    problems = [stacking_problem(20, random.Random(seed)) for seed in range(10)]
    results = [stratagem.plan(p.domain, p, stacking_model, search="policy") for p in problems]
    assert sum(result.status == "solved" for result in results) >= 8


def test_the_recipe_of_the_paper_learns(small_stacks):
    settings = {"max_updates": 600, "replay_batch": 32, "target_period": 25, "learning_rate": 5e-4}
    model = learn(stacking_domain(), small_stacks[:10], recipe="paper", workers=1, settings=settings)
    assert model.architecture.aggregation == "smooth_max"
    assert model.curve[-1]["pools"]["solved"] >= 5


def test_one_seed_gives_one_model_under_any_hash_seed(stacking_files):
    for hash_seed in "12":
        command = [*LEARN, "-o", hash_seed, "--workers", "1", "--set", "max_updates=60"]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": hash_seed})
    assert load_model("1").digest == load_model("2").digest == quick(updates=60).digest
    assert quick(updates=60, seed=1).digest != load_model("1").digest


def test_searchers_beside_the_learner_do_not_depend_on_timing(stacking_files):
    assert quick(updates=60, workers=3).digest == quick(updates=60, workers=3).digest


def test_training_ends_when_it_stops_improving(stacking_files):
    model = learn("domain.pddl", "small/p1.pddl", settings={"validation_period": 5, "patience": 2})
    assert model.checkpoint["stopped"] == Stop.CONVERGED
    assert model.curve[-1]["learning_rate"] == 1e-3 / 8


def test_the_time_limit_ends_training(stacking_files):
    assert learn("domain.pddl", "small", time_limit=0.5).checkpoint["stopped"] == Stop.TIME_LIMIT


def test_ctrl_c_keeps_the_model(stacking_files):
    def press_once(progress, pressed=[]):  # noqa: B006
        if progress.updates > 10 and not pressed:
            pressed.append(True)
            raise KeyboardInterrupt

    model = learn(
        "domain.pddl", "small", output="m", settings={"validation_period": 5}, on_progress=press_once
    )
    assert model.checkpoint["stopped"] == Stop.INTERRUPTED
    assert load_model("m").digest == model.digest
    assert model.curve


@pytest.mark.parametrize("least_updates", [0, 1])
def test_a_killed_run_leaves_a_model_that_resumes(stacking_files, least_updates):
    with subprocess.Popen([*LEARN, "-o", "m", "--set", "patience=1000"]) as process:
        while not Path("m").exists() or load_model("m").checkpoint.get("updates", 0) < least_updates:
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    before = load_model("m")
    updates = before.checkpoint.get("updates", 0) + 10
    after = quick(updates=updates, output="m", resume=True)
    assert after.checkpoint["updates"] == after.checkpoint["adam_steps"] == updates
    assert after.curve[: len(before.curve)] == before.curve
    assert after.checkpoint["plans"].keys() >= before.checkpoint.get("plans", {}).keys()
    assert after.settings["patience"] == 1000


def test_a_stopped_run_never_loses_a_good_model(stacking_files, stacking_model):
    stacking_model.save("m")
    worse = quick(updates=1030, output="m", resume=True, settings={"learning_rate": 1, "average_decay": 0})
    assert worse.digest == stacking_model.digest
    with pytest.warns(UserWarning, match="kept as m.bak"):
        quick(output="m")
    with pytest.warns(UserWarning, match="kept as m.bak2"):
        quick(output="m")
    assert load_model("m.bak").digest == stacking_model.digest


def test_a_run_that_cannot_start_leaves_the_output_alone(stacking_files, stacking_model):
    stacking_model.save("m")
    impossible = stratagem.revise_problem(stacking_problem(2, random.Random(0)), goal="(atop b1 b1)")
    with pytest.raises(InputError, match="none of the training problems"):
        quick(impossible, output="m", on_warning=print)
    assert load_model("m").digest == stacking_model.digest


def test_resuming_lifts_the_limit_on_updates(stacking_files):
    quick(output="m")
    assert learn("domain.pddl", "small", output="m", resume=True, time_limit=0.5).checkpoint["updates"] > 20


def test_a_validation_that_never_ends_loses_no_training(stacking_files):
    huge, warnings = stacking_problem(3000, random.Random(0)), []
    model = quick(validation=huge, time_limit=2, on_warning=warnings.append)
    assert (model.parameters == model.checkpoint_vectors["average"]).all()
    assert (model.checkpoint["updates"], "no validation ended" in warnings[-1]) == (20, True)


def test_init_takes_weights_and_no_history(stacking_files, stacking_model):
    model = quick(updates=0, init=stacking_model)
    assert (model.digest, model.checkpoint["updates"]) == (stacking_model.digest, 0)
    with pytest.raises(InputError, match="layers cannot change"):
        quick(init=stacking_model, settings={"layers": 2})
    with pytest.raises(InputError, match="aggregation cannot change"):
        quick(init=stacking_model, recipe="paper")


def test_bad_problems_are_named_and_sink_nothing(stacking_files):
    place = Path("small/a.pddl")
    Path("small/broken.pddl").write_text(
        "(define (problem p)\n(:domain stacking) (:init (idel)) (:goal (idle)))"
    )
    Path(place).write_text(
        "(define (problem p) (:domain stacking) (:objects a b)"
        "(:init (idle) (grounded a) (uncovered a) (grounded b) (uncovered b)) (:goal (atop a a)))"
    )
    warnings = []
    model = quick(updates=150, on_warning=warnings.append)
    assert model.checkpoint["stopped"] == Stop.MAX_UPDATES
    assert any("broken.pddl:2: unknown predicate 'idel'" in warning for warning in warnings)
    assert any(f"{place}: it has no plan" in warning for warning in warnings)


def test_an_unsolvable_validation_problem_is_named(stacking_files):
    impossible = stratagem.revise_problem(
        stacking_problem(3, random.Random(0)), goal="(atop b1 b1)", name="loop"
    )
    with pytest.warns(UserWarning, match="did not learn to solve .*loop"):
        quick(validation=impossible)


def test_planning_without_a_model_gives_first_plans(stacking_files):
    settings = {"episode_expansions": 2, "episode_doublings": 0}
    assert quick("large.pddl", updates=2, settings=settings).checkpoint["plans"]
    assert not quick("large.pddl", updates=2, settings=settings | {"classical_expansions": 0}).checkpoint[
        "plans"
    ]


def test_the_output_is_checked_before_training(stacking_files):
    with pytest.raises(InputError, match="missing/m: cannot write"):
        learn("domain.pddl", "small", output="missing/m", on_progress=pytest.fail)
    text = Path("large.pddl").read_text()
    with pytest.raises(ModelError, match="choose another output"):
        learn("domain.pddl", "small", output="large.pddl", on_progress=pytest.fail)
    assert Path("large.pddl").read_text() == text


def test_any_classical_task_can_be_learned_from():
    from tests.random_tasks import optimal_cost, random_task

    solvable = [problem for problem in map(random_task, range(25)) if optimal_cost(problem)]
    assert len(solvable) > 5
    for problem in solvable:
        model = learn(problem.domain, problem, workers=1, settings={"max_updates": 5}, on_warning=print)
        for search in ("auto", "wastar"):
            assert stratagem.plan(problem.domain, problem, model, search=search).status == "solved"


def test_a_short_run_validates_its_last_weights(stacking_files):
    model = learn("domain.pddl", "small", workers=1, time_limit=2, settings={"validation_period": 10**6})
    assert model.curve[-1]["updates"] == model.checkpoint["updates"] > 0
