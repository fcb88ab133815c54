import itertools
import pickle
import random

import pytest

from stratagem.budget import Budget
from stratagem.errors import InputError, OutOfTimeError
from stratagem.pddl import parse_domain, parse_problem
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.state import State
from stratagem.task.task import compile_task

LOCKS = parse_domain("""
(define (domain locks) (:types key door)
  (:predicates (has ?k - key) (open ?d - door) (pair ?a ?b - key))
  (:action unlock :parameters (?k - key ?d - door)
    :precondition (and (has ?k) (not (open ?d))) :effect (and (open ?d) (not (has ?k))))
  (:action tie :parameters (?a ?b - key) :precondition (and (has ?a) (has ?b)) :effect (pair ?a ?b)))
""")


def start(problem, **options):
    return State(StateSpace(compile_task(problem), **options), INITIAL_STATE)


def locks(n, goal):
    keys, doors = (" ".join(f"{kind}{i}" for i in range(n)) for kind in "kd")
    init = " ".join(f"(has k{i})" for i in range(n))
    text = f"(define (problem p) (:domain locks) (:objects {keys} - key {doors} - door) (:init {init})"
    return parse_problem(f"{text} (:goal {goal}))", LOCKS)


def test_twins_are_listed_once_for_each_way_to_share_them():
    state = start(locks(300, "(open d7)"), merge_twins=True)
    assert sorted(state.actions) == ["(tie k0 k0)", "(tie k0 k1)", "(unlock k0 d0)", "(unlock k0 d7)"]
    assert sorted(state.apply("(unlock k0 d0)").actions)[2:] == ["(unlock k1 d1)", "(unlock k1 d7)"]


def test_objects_in_one_atom_or_in_a_nested_goal_are_not_twins():
    state = start(locks(3, "(or (open d1) (pair k2 k2))"), merge_twins=True).apply("(tie k0 k1)")
    assert len(state.actions) == 3 * 3 + 3 * 2


def test_an_inapplicable_action_is_refused():
    with pytest.raises(InputError, match=r"\(unlock k1 d0\) is not applicable"):
        start(locks(2, "(open d1)")).apply("(UNLOCK k0  d0)").apply(("unlock", "k1", "d0"))


def test_a_task_survives_pickling():
    task = pickle.loads(pickle.dumps(compile_task(locks(2, "(open d1)"))))
    assert State(StateSpace(task), INITIAL_STATE).apply("(unlock k0 d1)").is_goal


def test_a_time_limit_interrupts_one_huge_state():
    state = start(locks(20_000, "(open d1)"), budget=Budget(seconds=0))
    with pytest.raises(OutOfTimeError):
        state.actions  # noqa: B018


def test_thirty_disjunctions_stay_small():
    parts = " ".join(f"(or (p ?x) (exists (?y) (and (q ?y) (not (= ?x ?y)) (r{i}))))" for i in range(30))
    flags = " ".join(f"(r{i})" for i in range(30))
    domain = parse_domain(f"""(define (domain d) (:predicates (p ?x) (q ?x) {flags})
        (:action a :parameters (?x) :precondition (and {parts}) :effect (q ?x)))""")
    init = "(p a) (q a) (q b) (q c) " + " ".join(f"(r{i})" for i in range(29))
    problem = parse_problem(
        f"(define (problem p) (:domain d) (:objects a b c) (:init {init}) (:goal (and)))", domain
    )
    assert start(problem).actions == ["(a a)"]


def test_scans_that_read_two_objects_of_a_large_static_table():
    """Each is met several times, and there are more than the join remembers."""
    domain = parse_domain("""(define (domain d) (:predicates (at ?r ?x) (road ?r ?x ?y) (seen ?y))
        (:action go :parameters (?r ?x ?y) :precondition (and (at ?r ?x) (road ?r ?x ?y) (not (seen ?y)))
          :effect (and (seen ?y) (at ?r ?x))))""")
    rng, names = random.Random(0), [f"o{i}" for i in range(12)]
    roads = [road for road in itertools.product(names, repeat=3) if rng.random() < 0.2]
    init = [f"(at {r} {x})" for r in names for x in names] + [f"(road {' '.join(road)})" for road in roads]
    text = f"(define (problem p) (:domain d) (:objects {' '.join(names)}) (:init {' '.join(init)})"
    state = start(parse_problem(f"{text} (:goal (and)))", domain))
    while roads:
        assert sorted(state.actions) == sorted(f"(go {' '.join(road)})" for road in roads)
        taken = rng.choice(roads)
        state, roads = state.apply(("go", *taken)), [road for road in roads if road[2] != taken[2]]
    assert 0 < state.space.join.scans.count < len(names) ** 2
