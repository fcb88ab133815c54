import math

import numpy as np
import pytest

from stratagem.streams import (
    DEBUG,
    SHARED_DEBUG,
    Action,
    And,
    Equal,
    Exists,
    ForAll,
    Imply,
    Not,
    Or,
    PDDLProblem,
    WildOutput,
    accelerate_list_gen_fn,
    empty_gen,
    from_constant,
    from_fn,
    from_gen,
    from_gen_fn,
    from_list_fn,
    from_sampler,
    from_test,
    negate_test,
    solve,
    universe_test,
)
from tests.streams.samples import (
    ALGORITHMS,
    GOOD,
    IDIOMS,
    NUMBERS,
    counting,
    finish,
    good_number,
    parking,
    problem,
)

each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


@each_algorithm
@pytest.mark.parametrize("idiom", IDIOMS)
@pytest.mark.parametrize("crates", [(6.0,), (6.0, 9.0), (7.2,)])
def test_every_form_of_the_collision_idiom_runs_its_tests_once_each(idiom, algorithm, crates):
    calls = []
    plan, _, _ = solve(parking(idiom, crates, calls), algorithm, max_time=20)
    standing = set(crates)
    for name, args in plan:
        if name == "remove":
            standing.remove(args[0])
            continue
        assert all(abs(args[1] - crate) > 2 for crate in standing)
        wanted = [(args[1], *sorted(standing))] if idiom == "fluents" else [(args[1], c) for c in standing]
        assert set(wanted) <= set(calls)
    assert len(calls) == len(set(calls))


@each_algorithm
def test_a_sampler_with_fluents_is_called_for_each_state(algorithm):
    actions = """(:action go :parameters (?path) :precondition (and (route ?path) (not (out)))
          :effect (and (out) (when (loaded) (delivered))))
        (:action load :precondition (out) :effect (and (loaded) (not (out))))"""
    streams = "(:stream route :fluents (Loaded) :outputs (?path) :certified (route ?path))"
    procedures = {"route": from_fn(lambda fluents: (f"path for {fluents}",))}
    plan = solve(problem(actions, streams, procedures, goal=("delivered",)), algorithm, max_time=20).plan
    assert plan == [("go", ("path for []",)), ("load", ()), ("go", ("path for [('loaded',)]",))]


@each_algorithm
def test_rules_imply_facts_for_streams_and_actions(algorithm):
    streams = f"""(:stream raw :outputs (?x) :certified (raw ?x)) {GOOD}
        (:rule :inputs (?x) :domain (raw ?x) :certified (and (number ?x) (known ?x)))"""
    procedures = {"raw": counting(), "good": from_test(lambda x: x == 2)}
    solution = solve(problem(finish("(good ?x) (known ?x)"), streams, procedures), algorithm, max_time=20)
    assert solution.plan == [Action("finish", (2,))]
    assert sorted(solution.certificate.preimage_facts) == [("good", 2), ("known", 2)]


@each_algorithm
def test_wild_facts_and_values_can_be_about_anything(algorithm):
    def numbers():
        yield [(1,)]
        yield WildOutput([(2,)], [("Secret", "key"), Equal(("price", "key"), 4)], enumerated=True)
        raise AssertionError

    posed = problem(finish("(secret ?x)", cost="(price ?x)"), NUMBERS, {"numbers": numbers})
    with pytest.warns(UserWarning, match="nowhere else"):
        assert solve(posed, algorithm, max_time=20)[:2] == ([("finish", ("key",))], 4)


@each_algorithm
def test_state_predicates_in_a_domain_make_facts_usable_in_and_after_their_state(algorithm):
    actions = f"""{finish("(refined ?y) (not (looking ?x)) (thing ?x)", "?x ?y")}
        (:action look :parameters (?x) :precondition (thing ?x) :effect (looking ?x))
        (:action turn :parameters (?x) :precondition (looking ?x) :effect (not (looking ?x)))"""
    streams = """(:stream see :inputs (?x) :domain (looking ?x) :outputs (?y) :certified (seen ?y))
        (:stream refine :inputs (?y) :domain (seen ?y) :outputs (?z) :certified (refined ?z))"""
    procedures = {"see": from_fn(lambda x: (x + "!",)), "refine": from_fn(lambda y: (y + "?",))}
    plan = solve(problem(actions, streams, procedures, [("thing", "a")]), algorithm, max_time=20).plan
    assert plan == [("look", ("a",)), ("turn", ("a",)), ("finish", ("a", "a!?"))]


@each_algorithm
def test_types_come_from_facts_signatures_and_stream_variables(algorithm):
    domain = """(define (domain typed) (:types cup plate - dish spot) (:constants sink - spot)
        (:predicates (at ?d - dish ?s - spot) (done))
        (:action put :parameters (?c - cup ?s - spot) :precondition (not (= ?s sink)) :effect (at ?c ?s))
        (:action finish :parameters (?s - spot)
          :precondition (and (not (= ?s sink)) (forall (?c - cup) (at ?c ?s))) :effect (done)))"""
    streams = "(define (stream typed) (:stream spots :inputs (?d - plate) :outputs (?s - spot)))"
    init = [("cup", "mug"), ("plate", "saucer"), ("at", "mug", 0)]
    posed = PDDLProblem(
        domain, {"sink": 0}, streams, {"spots": from_fn(lambda d: (f"on {d}",))}, init, ("done",)
    )
    assert solve(posed, algorithm).plan == [("put", ("mug", "on saucer")), ("finish", ("on saucer",))]


@each_algorithm
def test_two_streams_may_have_to_return_the_same_value(algorithm):
    streams = NUMBERS + "(:stream others :outputs (?x) :certified (other ?x))"
    procedures = {"numbers": counting(7, 7), "others": counting(11, 11)}
    solution = solve(problem(finish("(number ?x) (other ?x)"), streams, procedures), algorithm, max_time=20)
    assert solution.plan[0].args[0] % 77 == 0


@each_algorithm
def test_a_sampler_may_have_to_return_a_known_value(algorithm):
    posed = problem("", NUMBERS, {"numbers": counting()}, goal=("number", 25))
    assert solve(posed, algorithm, max_time=20).plan == []


@each_algorithm
def test_a_stream_may_feed_itself(algorithm):
    streams = GOOD + "(:stream next :inputs (?x) :domain (number ?x) :outputs (?y) :certified (number ?y))"
    procedures = {"next": from_fn(lambda x: (x + 1,)), "good": from_test(lambda x: x == 12)}
    posed = problem(finish("(good ?x)"), streams, procedures, [("number", 0)])
    assert solve(posed, algorithm, max_time=20).plan == [("finish", (12,))]


@each_algorithm
def test_a_stream_without_outputs_may_succeed_on_a_later_attempt(algorithm):
    procedures = {"good": from_gen_fn(lambda x: [None, None, ()])}
    assert solve(problem(finish("(good ?x)"), GOOD, procedures, [("number", 1)]), algorithm).plan


@each_algorithm
def test_a_certified_fact_that_must_be_false_is_tested_too(algorithm):
    init = [("number", n) for n in range(6)]
    posed = problem(finish("(number ?x) (not (good ?x))"), GOOD, {"good": from_test(lambda x: x != 4)}, init)
    assert solve(posed, algorithm).plan == [("finish", (4,))]


@pytest.mark.parametrize(
    ("goal", "is_true"),
    [
        (ForAll(["?x"], Imply(("a", "?x"), ("b", "?x"))), False),
        (ForAll(["?x"], Imply(("b", "?x"), ("a", "?x"))), True),
        (Or(("b", 1), Not(("b", 2))), False),
        (("AND", ["A", 1], Exists(["?x"], And(("a", "?x"), Exists(["?x"], Not(("b", "?x")))))), True),
        (And(), True),
        (Or(), False),
    ],
)
def test_goals_are_any_formulas(goal, is_true):
    init = [("a", 1), ("a", 2), ("b", 2), Not(("b", 1)), Equal(("total-cost",), 0)]
    assert solve(problem("(:predicates (a ?x) (b ?x))", init=init, goal=goal)).plan == (
        [] if is_true else None
    )


def test_hashable_values_are_equal_and_others_identical():
    array, items = np.zeros(2), [1]
    init = [
        ("a", value) for value in (1, 1.0, True, array, array, array.copy(), items, "A", "a", None, (array,))
    ]
    solution = solve(problem(finish("(a ?x) (b ?x)"), init=[*init, ("b", array)]))
    assert solution.plan[0].args[0] is array
    values = [fact[1] for fact in solution.certificate.all_facts if fact[0] == "a"]
    assert len(values) == 8
    assert type(values[0]) is int


@pytest.mark.parametrize(
    "procedures", [DEBUG, SHARED_DEBUG, {"NUMBERS": DEBUG, "Good": DEBUG, "spare": None}]
)
def test_debug_streams_succeed(procedures):
    assert str(solve(good_number(None)._replace(stream_map=procedures)).plan[0].args) == "(#x,)"


def test_stream_files_may_be_several_and_loosely_written():
    texts = [
        "\ufeff; numbers\r\n(DEFINE (STREAM a)\r\n(:stream Numbers :cert (Number ?X) :out (?x)))",
        "(define (stream b) (:stream good :inp (?x) :dom (and (and (number ?x))) :out () :cert (good ?x)))",
    ]
    assert solve(tuple(good_number(lambda x: x == 1)._replace(stream_pddl=texts))).plan == [("finish", (1,))]


@each_algorithm
def test_an_infinite_cost_forbids_an_action_and_functions_are_called_once(algorithm):
    calls = []
    streams = NUMBERS + "(:function (price ?x) (number ?x))"
    procedures = {"numbers": counting(), "price": lambda x: calls.append(x) or (math.inf if x < 3 else 0.25)}
    solution = solve(problem(finish("(number ?x)", cost="(price ?x)"), streams, procedures), algorithm)
    assert solution.plan[0].args[0] >= 3
    assert solution.cost == 0.25
    assert len(calls) == len(set(calls))
    assert ("=", ("price", 0), math.inf) in solution.certificate.all_facts


def test_unit_costs_need_no_functions():
    posed = problem(finish("", cost="(price ?x)"), "(:function (price ?x) (number ?x))", init=[("number", 1)])
    assert solve(posed, unit_costs=True).cost == 1


def test_wrappers_stay_ordinary_functions():
    assert list(from_gen_fn(lambda x: [(x,), None])(1)) == [[(1,)], []]
    assert list(from_fn(lambda x, fluents: (x, fluents))(1, fluents=2)) == [[(1, 2)]]
    assert list(from_test(negate_test(universe_test))(1)) == [[]]
    assert list(from_list_fn(lambda: [(1,), (2,)])()) == [[(1,), (2,)]]
    assert list(from_sampler(lambda: (1,), max_attempts=2)(fluents=[])) == [[(1,)], [(1,)]]
    assert list(from_constant((1,))(5)) == list(from_gen([(1,)])()) == [[(1,)]]
    assert list(empty_gen()(1)) == []
    merged = accelerate_list_gen_fn(from_gen([None, (1,), (2,), (3,)]), num_elements=2, max_attempts=5)
    assert list(merged()) == [[(1,), (2,)], [(3,)]]
