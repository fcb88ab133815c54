"""Mistakes of the original PDDLStream, and cases that its users reported."""

import math
import multiprocessing
import pickle
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

from stratagem.streams import (
    And,
    Equal,
    Exists,
    Not,
    PlanConstraints,
    from_fn,
    from_gen_fn,
    from_sampler,
    from_test,
    solve,
)
from tests.streams.samples import ALGORITHMS, GOOD, NUMBERS, counting, finish, good_number, parking, problem

each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def find(number):
    return solve(good_number(lambda x: x == number), ALGORITHMS[number % 4], max_time=60)


def test_threads_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as pool:
        assert [solution.plan[0].args[0] for solution in pool.map(find, range(16))] == list(range(16))


def test_processes_in_one_folder_do_not_disturb_each_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        solutions = list(pool.map(find, range(8)))
    assert [(s.plan[0].args[0], s.status) for s in solutions] == [(n, "solved") for n in range(8)]
    assert not list(tmp_path.iterdir())


def test_equality_of_objects_in_a_goal():
    actions = "(:action go :parameters (?a ?b) :precondition (and (at ?a) (place ?b)) :effect (at ?b))"
    goal = Exists(["?q"], And(("at", "?q"), Not(Equal("?q", "a"))))
    plan = solve(problem(actions, init=[("at", "a"), ("place", "a"), ("place", "b")], goal=goal)).plan
    assert plan == [("go", ("a", "b"))]


def test_objects_do_not_leak_between_solves():
    for value in (0, 0.0, False):
        assert solve(problem(finish("(a ?x)"), init=[("a", value)])).plan[0].args[0] is value


@pytest.mark.parametrize(
    ("amount", "cost"),
    [
        ("2) (increase (total-cost) (price)", 2.5),
        ("3000000", 3e6),
        ("1e12", 1e12),
        ("0.00001234", 0.00001234),
    ],
)
def test_costs_add_up_and_are_neither_capped_nor_rounded(amount, cost):
    actions = "(:functions (price))" + finish("", "", amount)
    assert solve(problem(actions, init=[Equal(("price",), 0.5)])).cost == cost


def test_an_infinite_value_in_init_forbids_the_action():
    assert (
        solve(problem(finish("", "", "(price)"), init=[Equal(("price",), math.inf)])).status == "unsolvable"
    )


def test_a_domain_without_costs_has_plans_of_cost_zero():
    assert solve(problem(finish("", "")))[:2] == ([("finish", ())], 0.0)


def test_success_cost_is_inclusive_and_max_cost_is_strict():
    posed = problem(finish("", "", 3))
    assert solve(posed, success_cost=3).diagnosis.reason == "a plan is found"
    assert solve(posed, constraints=PlanConstraints(max_cost=3)).status == "unsolvable"
    assert solve(posed, constraints=PlanConstraints(max_cost=3.001)).cost == 3


def exploding():
    streams = f"""{GOOD} (:stream sum :inputs (?x ?y) :domain (and (number ?x) (number ?y))
        :outputs (?z) :certified (number ?z))"""
    fresh = count(2)
    procedures = {"sum": from_fn(lambda x, y: (next(fresh),)), "good": from_test(lambda x: False)}
    return problem(finish("(good ?x)"), streams, procedures, [("number", 0), ("number", 1)])


def pigeonholes():
    actions = """(:action put :parameters (?p ?h) :precondition (and (out ?p) (free ?h))
        :effect (and (in ?p) (not (out ?p)) (not (free ?h))))"""
    init = [*(("out", p) for p in range(30)), *(("free", -h) for h in range(1, 30))]
    return problem(actions, init=init, goal=And(*(("in", p) for p in range(30))))


@each_algorithm
@pytest.mark.parametrize("make", [lambda: good_number(lambda x: False), exploding, pigeonholes])
def test_max_time_holds_while_sampling_growing_and_searching(algorithm, make):
    start = time.process_time()
    solution = solve(make(), algorithm, max_time=0.3)
    assert time.process_time() - start < 0.5
    assert (solution.status, solution.plan, solution.cost) == ("timeout", None, math.inf)


def test_no_procedure_is_called_after_max_time():
    starts = []
    slow = from_sampler(lambda: starts.append(time.monotonic()) or time.sleep(0.05))
    solve(good_number(bool, slow), max_time=0.3)
    assert starts[-1] - starts[0] < 0.35


def test_a_typo_in_init_gets_a_warning_and_a_diagnosis():
    streams = "(:stream grasps :inputs (?b) :domain (graspable ?b) :outputs (?g) :certified (grasp ?b ?g))"
    procedures = {"grasps": counting(), "numbers": counting()}
    posed = problem(finish("(number ?x) (grasp ?b ?g)", "?x ?b ?g"), NUMBERS + streams, procedures)
    with pytest.warns(UserWarning) as caught:
        solution = solve(posed._replace(init=[("Graspible", "cup")]))
    assert "'graspible'; did you mean 'graspable'?" in str(caught[0].message)
    assert solution.status == "unsolvable"
    (goal,) = solution.diagnosis.unreachable
    assert (goal.goal, goal.missing) == ("(done)", "(graspable ?)")
    assert "action finish needs (grasp ? ?); stream grasps needs (graspable ?)" in goal.explanation
    assert solution.diagnosis.never_fired == ("grasps",)
    assert "never fired: no fact matches (graspable ?)" in str(solution.diagnosis)


def test_a_goal_about_the_copy_of_an_array_is_explained():
    actions = "(:action go :parameters (?p) :precondition (place ?p) :effect (at ?p))"
    solution = solve(problem(actions, init=[("place", np.ones(2))], goal=("at", np.ones(2))))
    assert solution.diagnosis.unreachable[0].missing == "(place array([1.0, 1.0]))"


@each_algorithm
def test_streams_that_always_fail_or_repeat_themselves_are_named(algorithm):
    solution = solve(good_number(lambda x: False, from_gen_fn(lambda: [(1,)] * 5)), algorithm)
    diagnosis = pickle.loads(pickle.dumps(solution)).diagnosis
    assert (solution.status, diagnosis.always_failed, diagnosis.repeating) == (
        "unsolvable",
        ("good",),
        ("numbers",),
    )
    report = diagnosis.streams["numbers"]
    assert (report.calls, report.successes, report.repeats) == (5, 1, 4)
    assert 0 < report.seconds < solution.seconds
    assert solution.certificate == ([("number", 1)], None)


@each_algorithm
def test_movable_doors(algorithm):
    """Each door must go to a sampled place before a motion that crosses it passes its test."""
    actions = """
        (:action move :parameters (?a ?t ?b)
          :precondition (and (at ?a) (motion ?a ?t ?b) (not (blocked ?t)))
          :effect (and (at ?b) (not (at ?a))))
        (:action slide :parameters (?d ?p ?new ?q)
          :precondition (and (at ?q) (handle ?d ?q) (door-at ?d ?p) (pose ?d ?new))
          :effect (and (door-at ?d ?new) (not (door-at ?d ?p))))
        (:derived (blocked ?t) (exists (?d ?p) (and (path ?t) (door-at ?d ?p) (not (passes ?t ?d ?p)))))"""
    streams = """
        (:stream pose :inputs (?d) :domain (door ?d) :outputs (?p) :certified (pose ?d ?p))
        (:stream handle :inputs (?d) :domain (door ?d)
          :outputs (?q) :certified (and (conf ?q) (handle ?d ?q)))
        (:stream motion :inputs (?a ?b) :domain (and (conf ?a) (conf ?b))
          :outputs (?t) :certified (and (path ?t) (motion ?a ?t ?b)))
        (:stream passes :inputs (?t ?d ?p) :domain (and (path ?t) (pose ?d ?p))
          :certified (passes ?t ?d ?p))"""
    procedures = {
        "pose": from_gen_fn(lambda door: zip(["ajar", "open"])),
        "handle": from_fn(lambda door: (door - 1,)),
        "motion": from_fn(lambda a, b: ((a, b),)),
        "passes": from_test(lambda path, door, pose: pose == "open" or not min(path) < door < max(path)),
    }
    init = [("conf", 0), ("conf", 30), ("at", 0)]
    init += [fact for d in (10, 20) for fact in [("door", d), ("pose", d, "shut"), ("door-at", d, "shut")]]
    plan = solve(problem(actions, streams, procedures, init, ("at", 30)), algorithm, max_time=30).plan
    assert [args[0] for name, args in plan if name == "slide" and args[2] == "open"] == [10, 20]


@each_algorithm
@pytest.mark.parametrize("free", ["left", "right"])
def test_sampling_does_not_stay_on_a_cluttered_surface(algorithm, free):
    streams = "(:stream spots :inputs (?s) :domain (surface ?s) :outputs (?x) :certified (number ?x))" + GOOD
    procedures = {
        "spots": from_gen_fn(lambda surface: (((surface, n),) for n in count())),
        "good": from_test(lambda spot: spot[0] == free),
    }
    posed = problem(finish("(good ?x)"), streams, procedures, [("surface", "left"), ("surface", "right")])
    slow = {**procedures, "good": from_test(lambda spot: time.sleep(0.002) or spot[0] == free)}
    solution = solve(posed._replace(stream_map=slow), algorithm, max_time=20)
    assert solution.plan[0].args[0][0] == free
    assert solution.diagnosis.streams["spots"].calls < 50


def test_nothing_is_printed_unless_asked(capsys):
    solve(parking("derived"), verbose=False)
    assert capsys.readouterr() == ("", "")
    solve(parking("derived"), verbose=True)
    assert "far() -> " in capsys.readouterr().out


def test_constants_may_have_any_name_and_case_and_share_a_value():
    constants = {"Vase": "x", "@home": "x"}
    posed = problem(finish("(a vase) (= vase @home)", ""), init=[("a", "x")], constants=constants)
    assert solve(posed._replace(constant_map={**constants, "spare": 1})).plan


def test_max_time_holds_while_a_long_list_of_outputs_is_taken_in():
    outputs = list(zip(range(200_000)))
    solution = solve(good_number(lambda x: False, lambda: iter([outputs])), max_time=0.1)
    assert solution.status == "timeout"
    assert len(solution.certificate.all_facts) < len(outputs)
