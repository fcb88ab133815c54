import math
import random

import pytest

from stratagem.grounding.ground import enter, follow, is_doomed
from stratagem.grounding.instances import Allowance, TooLargeError
from stratagem.grounding.mutexes import prune_by_mutexes
from stratagem.grounding.pruning import UnreachableError, ground_space
from stratagem.pddl import Simulator, parse_domain, parse_problem
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.task import compile_task
from tests.ground_tasks import applicable, explore, grounded, is_goal, random_grounds

POST = parse_domain("""
(define (domain post) (:predicates (at ?x) (road ?x ?y) (stamped ?x) (office ?x) (sent ?x) (waved ?x))
  (:action go :parameters (?x ?y) :precondition (and (at ?x) (road ?x ?y))
    :effect (and (at ?y) (not (at ?x))))
  (:action stamp :parameters (?x) :precondition (and (at ?x) (office ?x)) :effect (stamped ?x))
  (:action send :parameters (?x) :precondition (stamped ?x) :effect (sent ?x))
  (:action wave :parameters (?x) :precondition (at ?x) :effect (waved ?x)))""")


def post(init, goal, n_places=3):
    places = " ".join(f"p{i}" for i in range(n_places))
    text = f"(define (problem p) (:domain post) (:objects {places}) (:init (at p0) {init}) (:goal {goal}))"
    return parse_problem(text, POST)


def name(ground, action):
    return ground.space.task.name_action(ground.space.actions.row(action))


def test_walks_agree_with_the_plan_checker():
    rng, n_steps = random.Random(0), 0
    for problem, ground in random_grounds(120):
        simulator, state, kept = Simulator(problem), INITIAL_STATE, ground.action_ids.tolist()
        for _ in range(15):
            actions = applicable(ground, state)
            assert sorted(actions) == [a for a in kept if simulator.is_applicable(name(ground, a))]
            assert is_goal(ground, state) == simulator.at_goal()
            if actions:
                action = rng.choice(actions)
                assert simulator.apply(name(ground, action)) == pytest.approx(ground.space.costs[action])
                state, n_steps = follow(ground, state, action), n_steps + 1
    assert n_steps > 1000


def test_mutexes_spare_every_state_and_action_on_a_plan():
    n_doomed = n_dropped = 0
    for _, ground in random_grounds(120):
        edges, distances = explore(ground)
        assert prune_by_mutexes(ground, math.inf)
        n_dropped += ground.n_actions - len(ground.watchers.items)
        for state, successors in edges.items():
            enter(ground, state)
            n_doomed += is_doomed(ground)
            assert distances[state] == math.inf or not is_doomed(ground)
            useful = {action for action, child in successors.items() if distances[child] < math.inf}
            assert useful <= set(applicable(ground, state))
    assert n_doomed > 10 and n_dropped > 10


def test_unreachable_useless_and_fatal_actions_go():
    ground = grounded(post("(road p0 p1) (road p0 p2) (office p1) (office p2)", "(and (sent p1) (at p1))"))
    assert {name(ground, action) for action in ground.action_ids} == {
        ("go", "p0", "p1"),
        ("stamp", "p1"),
        ("send", "p1"),
    }
    ground = grounded(post("(road p0 p1) (road p0 p2)", "(and (waved p1) (waved p2))"))
    prune_by_mutexes(ground, math.inf)
    assert applicable(ground, INITIAL_STATE) == []


@pytest.mark.parametrize(
    ("init", "goal", "message"),
    [
        ("(road p0 p1)", "(and (at p1) (sent p1))", "(sent p1) cannot be reached: it needs (office p1)"),
        ("(road p0 p1)", "(waved p2)", "(waved p2) cannot be reached: it needs (road ? p2)"),
        ("(road p1 p2)", "(at p2)", "(at p2) cannot be reached: it needs (road ? p1)"),
        ("(road p1 p2) (road p2 p1)", "(at p2)", "(at p2) cannot be reached: it needs (at p1)"),
        ("", "(office p2)", "(office p2) cannot be reached: no action makes it true"),
        ("(sent p0)", "(not (sent p0))", "(not (sent p0)) cannot be reached: no action makes it true"),
        ("", "(or (at p1) (at p2))", "formula over (at p1), (at p2) cannot be reached: it needs (road ? p1)"),
        ("(road p0 p1)", "(exists (?p) (sent ?p))", "(sent ?) cannot be reached: it needs (office ?)"),
        ("", "(= p0 p1)", "(= p0 p1) cannot be reached"),
    ],
)
def test_an_unreachable_goal_is_explained(init, goal, message):
    with pytest.raises(UnreachableError) as proof:
        grounded(post(init, goal))
    assert message in str(proof.value)


VAULT = parse_domain("""
(define (domain vault) (:types key door ghost)
  (:predicates (lies ?k) (have ?k) (fits ?k ?d) (open ?d) (wanted ?d) (alarm) (code) (out) (tense) (seen)
    (rich ?d) (loud))
  (:functions (price ?d))
  (:derived (tense) (alarm))
  (:action take :parameters (?k - key) :precondition (lies ?k) :effect (have ?k))
  (:action unlock :parameters (?k - key ?d - door) :precondition (and (have ?k) (fits ?k ?d))
    :effect (open ?d))
  (:action disarm :precondition (code) :effect (not (alarm)))
  (:action leave :precondition (not (alarm)) :effect (out))
  (:action shout :precondition (or (code) (out)) :effect (loud))
  (:action haunt :parameters (?g - ghost) :effect (seen))
  (:action buy :parameters (?d - door) :effect (and (rich ?d) (increase (total-cost) (price ?d)))))""")


@pytest.mark.parametrize(
    ("goal", "named", "cause"),
    [
        ("(open d2)", "(open d2)", "(lies k2), which is never true"),
        ("(forall (?d - door) (open ?d))", "(open d2)", "(lies k2), which is never true"),
        ("(forall (?d) (imply (wanted ?d) (open ?d)))", "(open d3)", "(fits ? d3), which is never true"),
        ("(exists (?d) (and (or (lies ?d) (open ?d)) (out)))", "(out)", "(code), which is never true"),
        ("(not (tense))", "(not (tense))", "(code), which is never true"),
        ("(loud)", "(loud)", "(code), which is never true"),
        ("(rich d1)", "(rich d1)", "the cost (price d1), which has no value"),
        ("(seen)", "(seen)", "an object of type ghost, and there is none"),
        ("(have d1)", "(have d1)", "d1 to be of type key"),
    ],
)
def test_the_missing_fact_is_found_behind_any_condition(goal, named, cause):
    init = "(lies k1) (fits k1 d1) (fits k2 d2) (wanted d1) (wanted d3) (alarm)"
    text = f"(:objects k1 k2 - key d1 d2 d3 - door) (:init {init}) (:goal {goal})"
    with pytest.raises(UnreachableError) as proof:
        grounded(parse_problem(f"(define (problem p) (:domain vault) {text})", VAULT))
    assert str(proof.value) == f"the goal {named} cannot be reached: it needs {cause}"


def test_conjoined_disjunctions_are_not_multiplied_out():
    roads = " ".join(f"(road p{i} p{i + 1}) (office p{i})" for i in range(60))
    goal = " ".join(f"(or (sent p{2 * i}) (waved p{2 * i + 1}))" for i in range(30))
    assert grounded(post(roads, f"(and {goal})", 61)).goal < 300


def test_a_wide_condition_is_compiled_in_linear_size_and_tested_in_full():
    def blueprint_size(width):
        atoms = " ".join(f"(p{i} ?x)" for i in range(width))
        domain = parse_domain(f"""
        (define (domain d) (:predicates {atoms} (key ?x) (last ?x) (done ?x))
          (:action fill :parameters (?x) :effect (and {atoms}))
          (:action turn :parameters (?x) :precondition (key ?x) :effect (last ?x))
          (:action end :parameters (?x) :precondition (and {atoms} (last ?x)) :effect (done ?x)))""")
        text = "(:objects a b) (:init (key a)) (:goal (or (done a) (done b)))"
        ground = grounded(parse_problem(f"(define (problem p) (:domain d) {text})", domain))
        assert {name(ground, action) for action in ground.action_ids} == {
            (schema, "a") for schema in ("fill", "turn", "end")
        }
        return len(ground.space.task.program.blueprints[True].code.steps)

    assert blueprint_size(600) < 2 * blueprint_size(300)


def test_grounding_stops_at_its_allowance():
    roads = " ".join(f"(road p{i} p{j})" for i in range(250) for j in range(250))
    with pytest.raises(TooLargeError):
        ground_space(StateSpace(compile_task(post(roads, "(at p1)", 250))), Allowance(math.inf, 1000))
