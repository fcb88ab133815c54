import math
import random
import re
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import stratagem
from stratagem import ModelError, clock
from stratagem.network.architecture import Layout
from stratagem.streams import (
    And,
    PlanConstraints,
    StreamError,
    StreamInfo,
    StreamWarning,
    from_fn,
    from_test,
    learn,
    solve,
)
from stratagem.streams.guidance import fitting, practice
from stratagem.streams.guidance.advice import advise
from stratagem.streams.guidance.lesson import Lesson, lesson_of
from stratagem.streams.guidance.outline import declared, outline_of
from stratagem.streams.problem import load_problem
from stratagem.streams.solver import attempt
from stratagem.training.learner import Learner, snapshot
from stratagem.training.settings import Settings
from stratagem.training.start import fresh_model
from tests.streams import samples
from tests.streams.random_problems import RandomProblem

ROOT = Path(__file__).parents[2]
OPTIMISTIC = ["focused", "binding", "adaptive"]
LIFT = """(:action lift :parameters (?x ?g)
  :precondition (and (grip ?x ?g) (forall (?y) (imply (down ?y) (clear ?x ?y))))
  :effect (and (up ?x) (not (down ?x))))"""
GRIP = "(:stream grip :inputs (?x) :domain (peg ?x) :outputs (?g) :certified (grip ?x ?g))"
CLEAR = "(:stream clear :inputs (?x ?y) :domain (and (peg ?x) (peg ?y)) :certified (clear ?x ?y))"


def pegs(seed, n_pairs=3):
    """Pegs are numbers, in pairs. The goal's peg is held down by its partner if that is close."""
    rng = random.Random(seed)
    firsts = [10 * at + rng.random() for at in range(n_pairs)]
    values = [x for first in firsts for x in (first, first + rng.choice([0.5, 3]))]
    procedures = {"grip": from_fn(lambda x: (f"by {x}",)), "clear": from_test(lambda x, y: not 0 < y - x < 1)}
    init = [(name, x) for x in values for name in ("peg", "down")]
    return samples.problem(LIFT, GRIP + CLEAR, procedures, init, ("up", rng.choice(firsts)))


def position(value):
    return value


def loaded(problem):
    return load_problem(problem, {}, PlanConstraints(), False, lambda: None)


def sleepers(model, problem, features):
    own = loaded(problem)
    return own.vocabulary.objects.get(advise(model, own, features, lambda: None).sleepers)


def rescaled(model, factor, shift=0.0):
    parameters = snapshot(model.parameters)
    named = Layout(model.architecture).named(parameters)
    named["readout.action.output"] *= factor
    named["readout.action.output_bias"] *= factor
    named["readout.action.output_bias"][0, 0] += shift
    return replace(model, parameters=parameters)


def backwards(model):
    """Besides, what is dear seems cheap, and what fails seems to succeed."""
    streams = {
        name: own | {"successes": own["calls"] - own["successes"], "seconds": 1 / (own["seconds"] + 1e-3)}
        for name, own in model.statistics["streams"].items()
    }
    return replace(rescaled(model, -1), statistics=model.statistics | {"streams": streams})


def all_asleep(problem):
    """Untrained weights give the order in which objects wake."""
    own = loaded(problem)
    model = fitting.blank_model("test", declared(own), [Lesson(outline_of(own, None), np.zeros(0), set())], 0)
    tests = [stream.name for stream in own.streams if not stream.outputs and not stream.fluents]
    statistics = model.statistics | {"streams": {}, "early_tests": tests, "seconds": 1}
    return replace(rescaled(model, 1, -100), statistics=statistics)


@pytest.fixture(scope="module", autouse=True)
def cpu_clock():
    """So that a busy machine does as much."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clock, "time", SimpleNamespace(monotonic=time.thread_time))
        yield


@pytest.fixture(scope="module")
def model():
    """Its clock mostly counts solves and updates, so that every machine learns about as much."""
    ticks = []

    def ticking(function, seconds):
        return lambda *args, **options: ticks.append(seconds) or function(*args, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            clock, "time", SimpleNamespace(monotonic=lambda: time.thread_time() / 1000 + sum(ticks))
        )
        patch.setattr(practice, "attempt", ticking(attempt, 0.01))
        patch.setattr(Learner, "classify", ticking(Learner.classify, 0.001))
        return learn(pegs, features=position, time_limit=3)


def test_it_learns_from_geometry_which_objects_matter_in_larger_problems(model):
    lengths = set()
    for seed in range(6):
        problem = pegs(seed, 30)
        plan = solve(problem, model=model, features=position).plan
        awake = {fact[1] for fact in problem.init} - set(sleepers(model, problem, position))
        assert awake == {step.args[0] for step in plan}
        lengths.add(len(plan))
    assert lengths == {1, 2}


def test_early_tests_make_the_first_plan_right(model):
    problem = next(p for seed in range(9) if len(solve(p := pegs(seed, 30)).plan) == 2)
    assert model.statistics["early_tests"] == ["clear"]
    patient = replace(model, statistics=model.statistics | {"seconds": 60})
    assert solve(problem, "binding", max_iterations=1, model=patient, features=position).plan
    assert not solve(problem, "binding", max_iterations=1).plan


def test_a_call_that_was_cheap_and_failed_in_practice_goes_first():
    made = []

    def posed():
        streams = (
            "(:stream slow :outputs (?x) :certified (a ?x)) (:stream shaky :outputs (?y) :certified (b ?y))"
        )
        procedures = {
            name: from_fn(lambda name=name: made.append(name) or (name,)) for name in ("slow", "shaky")
        }
        return samples.problem(samples.finish("(a ?x) (b ?y)", "?x ?y"), streams, procedures)

    blank = all_asleep(posed())
    tallies = {"slow": {"calls": 9, "successes": 9, "seconds": 9}, "shaky": {"calls": 9, "seconds": 0.1}}
    model = replace(blank, statistics=blank.statistics | {"streams": tallies})
    for options in ({}, {"model": model}, {"model": model, "stream_info": {"slow": StreamInfo(overhead=0)}}):
        assert solve(posed(), **options).plan
    assert made[::2] == ["slow", "shaky", "slow"]


def test_a_lesson_leaves_out_what_was_only_tested_against():
    solution, run = attempt(pegs(1))
    lesson = lesson_of(run)
    values = run.problem.vocabulary.objects.get(lesson.outline.names)
    mattered = {value for value, answer in zip(values, lesson.answers, strict=True) if answer}
    assert mattered == {step.args[0] for step in solution.plan} < set(values)


@pytest.mark.parametrize("name", ["line", "packing", "obstruction", "motion", "towers", "cupboard"])
def test_a_model_that_ranks_backwards_still_solves_every_example(example, name, monkeypatch):
    monkeypatch.setattr(fitting, "SETTINGS", replace(fitting.SETTINGS, validation_period=10, patience=1))
    monkeypatch.setattr(fitting, "_LEAST_GAIN", 1)
    pose = example(name).problem
    _, run = attempt(pose(), max_time=60)
    lesson = lesson_of(run)
    mattered = run.problem.vocabulary.objects.get(np.array(lesson.outline.names)[lesson.answers[:, 0] > 0])
    trained = learn([pose()], time_limit=600)
    for hostile in (backwards(trained), rescaled(backwards(trained), 1, -100)):
        assert solve(pose(), model=hostile, max_time=60).plan
    assert set(mattered) <= set(sleepers(hostile, pose(), None))


def test_a_backwards_model_solves_a_larger_problem(model):
    problem, hostile = pegs(0, 30), backwards(model)
    assert sleepers(hostile, problem, position)[-1] == problem.goal[1]
    assert solve(problem, model=hostile, features=position, max_time=60).plan[-1].args[0] == problem.goal[1]


@pytest.mark.filterwarnings("ignore::stratagem.streams.StreamWarning")
@pytest.mark.parametrize("idiom", samples.IDIOMS)
def test_sleepers_are_still_in_the_way(idiom):
    problem = samples.parking(idiom, crates=(6.0, 9.5, 20.0, 30.0, 40.0))
    plan = solve(problem, model=all_asleep(problem), max_time=60).plan
    assert ("remove", (6.0,)) in plan
    assert plan[-1].args[-1] < 7.5


@pytest.mark.filterwarnings("ignore::stratagem.streams.StreamWarning")
@pytest.mark.parametrize("seed", range(30))
def test_a_useless_model_changes_no_verdict(seed):
    random_problem = RandomProblem(seed, seed % 3 == 0)
    useless = all_asleep(random_problem.problem())
    best = random_problem.cheapest_cost()
    solution = solve(random_problem.problem(), OPTIMISTIC[seed // 3 % 3], model=useless, max_time=30)
    assert solution.status == ("unsolvable" if best == math.inf else "solved")
    if solution.plan is not None:
        facts = {fact for fact in solution.certificate.all_facts if fact[0] not in ("=", "clear")}
        assert random_problem.replay(solution.plan, facts) == solution.cost >= best


def test_the_cheapest_plan_may_need_a_sleeper(example):
    obstruction = example("obstruction")
    useless, wanted = all_asleep(obstruction.problem()), 1.05 * obstruction.BEST_COST
    assert solve(obstruction.problem(), model=useless, success_cost=wanted, max_time=60).cost <= wanted


def test_the_file_gives_the_same_advice(model, tmp_path):
    model.save(path := tmp_path / "pegs.safetensors")
    read = stratagem.load_model(path)
    assert read.statistics == model.statistics
    assert sleepers(read, pegs(0), position) == sleepers(model, pegs(0), position)
    assert solve(pegs(0), model=path, features=position).plan


def test_order_and_the_names_of_variables_do_not_matter(model):
    problem = pegs(0)._replace(stream_pddl=f"(define (stream other) {CLEAR} {GRIP.replace('?x', '?PEG')})")
    assert solve(problem._replace(goal=And(problem.goal)), model=model, features=position).plan


@pytest.mark.filterwarnings("ignore::stratagem.streams.StreamWarning")
@pytest.mark.parametrize(
    ("field", "old", "new", "message"),
    [
        (
            "domain_pddl",
            "lift",
            "pull",
            "the problem lacks the action 'lift' of arity 2, and the model lacks",
        ),
        (
            "stream_pddl",
            GRIP,
            "",
            r"the problem lacks the stream 'grip' from \(peg \?1\) to \(grip \?1 \?2\)",
        ),
        (
            "stream_pddl",
            "(grip ?x ?g)",
            "(grip ?g ?x)",
            r"the model lacks the stream 'grip' .* \(grip \?2 \?1",
        ),
    ],
)
def test_a_model_for_another_problem_is_refused(model, field, old, new, message):
    other = pegs(0)._replace(**{field: getattr(pegs(0), field).replace(old, new)})
    with pytest.raises(ModelError, match=message):
        solve(other, model=model, features=position)
    with pytest.raises(ModelError, match="the first problem is for another domain or other streams"):
        learn([pegs(0), other], time_limit=60)


def test_models_for_streams_and_for_pddl_are_not_mixed_up(model):
    domain = stratagem.parse_domain("(define (domain d) (:predicates (p)) (:action a :effect (p)))")
    with pytest.raises(ModelError, match="learned for plain PDDL"):
        solve(pegs(0), model=fresh_model(domain, Settings(), 1.0, 0))
    problem = stratagem.parse_problem("(define (problem p) (:domain d) (:init) (:goal (p)))", domain)
    with pytest.raises(ModelError, match="learned for streams"):
        stratagem.plan(domain, problem, model=model)


def test_features_are_checked(model):
    with pytest.raises(ModelError, match="learned with features"):
        solve(pegs(0), model=model)
    for bad in ("wide", [1, math.nan], [[1], [2, 3]], 10**400):
        with pytest.raises(StreamError, match=r"features\(.*not finite numbers or None"):
            solve(pegs(0), model=model, features=lambda _, bad=bad: bad)
    with pytest.warns(StreamWarning, match="without features of length 2"):
        assert solve(pegs(0), model=model, features=lambda x: (x, x)).plan


@pytest.mark.parametrize(
    ("problems", "options", "message"),
    [
        ([], {}, "there are no problems"),
        ("p01.pddl", {}, "expected problems"),
        ([pegs(0)._replace(goal=("up", "nothing"))], {}, "no problem was solved"),
        (pegs, {"time_limit": 0}, "time_limit must be"),
        (lambda size, seed: None, {}, r"may need only a seed, but takes \(size, seed\)"),
        (pegs, {"algorithm": "bind"}, "binding"),
        (pegs, {"seed": -1}, "seed must be"),
        (pegs, {"features": [1]}, "features must be a function"),
        (pegs, {"model": 3}, "model must be a Model"),
        (pegs, {"feature": position}, "features"),
    ],
)
def test_bad_input_to_learn(problems, options, message):
    with pytest.raises(StreamError, match=message):
        learn(problems, **options)


def test_every_form_of_problems_is_taken():
    for problems in (pegs(0), lambda: pegs(0), map(pegs, range(3))):
        assert solve(pegs(1), model=learn(problems, time_limit=0.3)).plan
    assert learn([(pegs(0), {"features": position})], time_limit=0.3).statistics["vectors"]


def test_the_seed_is_not_taken_for_a_size():
    def posed(size=3, seed=0):
        made.append((size, seed))
        return pegs(seed)

    for make, is_seeded in (
        (posed, True),
        (partial(posed, size=3), True),
        (lambda number, /: posed(3, number), True),
        (lambda *given: posed(3, *given), True),
        (lambda size=3: posed(size), False),
    ):
        made = []
        learn(make, time_limit=0.25, algorithm="binding")
        assert {(size, seed > 0) for size, seed in made} == {(3, is_seeded)}


def test_an_error_in_practice_names_its_problem():
    broken, seeds = pegs(0)._replace(stream_map={}), []
    with pytest.raises(StreamError, match="practising on the problem at index 1"):
        learn([pegs(0), broken])
    for make in (lambda seed: seeds.append(seed) or broken, lambda seed: seeds.append(seed) or 1 / 0):
        with pytest.raises((StreamError, ZeroDivisionError)) as caught:
            learn(make)
        assert caught.value.__notes__ == [f"while practising on the problem from the seed {seeds[-1]}"]


def test_ctrl_c_returns_the_model_of_the_last_round():
    def interrupted():
        yield pegs(0)
        start = clock.now()
        while clock.now() < start + 0.35:
            yield pegs(1)
        raise KeyboardInterrupt

    assert solve(pegs(2), model=learn(interrupted(), time_limit=1)).plan
    with pytest.raises(KeyboardInterrupt):
        learn(interrupted(), time_limit=60)


def test_the_code_in_the_docs_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, page = {}, (ROOT / "docs/streams-learning.md").read_text("utf-8")
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code.replace("time_limit=60", "time_limit=2"), names)
    assert names["solution"].plan[-1].name == "stack"


@pytest.mark.parametrize("name", ["towers", "cupboard"])
def test_a_committed_model_wakes_few_objects_and_works_backwards_too(example, name):
    family, model = (
        example(name),
        stratagem.load_model(ROOT / f"benchmarks/models/streams-{name}.safetensors"),
    )
    assert len(sleepers(model, family.problem(96), family.features)) > 150
    assert solve(family.problem(96), model=model, features=family.features, max_time=60).plan
    assert solve(family.problem(), model=backwards(model), features=family.features, max_time=60).plan


def test_the_benchmark_has_a_rule_that_needs_no_practice(example, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    benchmark = example("learned_streams")
    assert len(benchmark.rule_advice(loaded(example("towers").problem(48))).sleepers) > 70
    assert benchmark.measure("towers", 48, 0, 30, algorithm="rule")["solved"]


def test_the_robot_clears_up_with_its_model_and_backwards(example):
    pytest.importorskip("mujoco")
    clutter, model = (
        example("clutter"),
        stratagem.load_model(ROOT / "benchmarks/models/streams-clutter.safetensors"),
    )
    for own in (model, backwards(model)):
        task = clutter.task()
        assert task.solve(model=own, features=clutter.features(task.world)).trajectory
