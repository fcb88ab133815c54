import math

import pytest

from stratagem.streams import (
    WILD,
    And,
    FunctionAction,
    FunctionInfo,
    OrderedSkeleton,
    PartialInputs,
    Placeholder,
    PlanConstraints,
    StreamAction,
    StreamInfo,
    defer_unique,
    from_fn,
    from_test,
    get_defer_any_unbound,
    print_solution,
    solve,
    solve_focused,
)
from tests.streams.samples import ALGORITHMS, GOOD, NUMBERS, counting, finish, good_number, problem

each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
WALK = problem(
    """(:action go :parameters (?a ?b) :precondition (and (at ?a) (number ?b))
         :effect (and (at ?b) (not (at ?a)) (increase (total-cost) 1)))
       (:action wave :effect (increase (total-cost) 1))""",
    init=[("at", 0), *(("number", n) for n in range(5))],
    goal=("at", 4),
)


def steps(**constraints):
    plan = solve(WALK, constraints=PlanConstraints(**constraints)).plan
    return plan and [(name, *args) for name, args in plan]


def test_skeletons():
    assert steps(skeletons=[[("GO", [WILD, 2]), ("go", [WILD, WILD])]]) == [("go", 0, 2), ("go", 2, 4)]
    assert steps(skeletons=[[("go", [WILD, 2])]]) is None
    assert steps(skeletons=[[("go", [WILD, 2])]], exact=False) == [("go", 0, 2), ("go", 2, 4)]
    assert steps(skeletons=[[("wave", [])], [("go", [0, 4]), ("wave", [])]]) == [("go", 0, 4), ("wave",)]
    assert steps(skeletons=[[("go", [0, "?x"]), ("go", ["?x", "?x"])]]) == [("go", 0, 4), ("go", 4, 4)]
    odd = steps(skeletons=[[("go", [0, "odd"]), ("go", [WILD, 4])]], groups={"odd": [1, 3]})
    assert odd[0][2] in (1, 3)
    ordered = OrderedSkeleton([("go", [WILD, 4]), ("wave", []), ("go", [0, 1])], {(1, 0), (0, -1)})
    assert steps(skeletons=[ordered]) == [("wave",), ("go", 0, 4)]


@each_algorithm
def test_a_skeleton_with_streams(algorithm):
    constraints = PlanConstraints([[("finish", ["?x"]), ("finish", ["?x"])]])
    plan = solve(good_number(lambda x: x == 3), algorithm, constraints=constraints, max_time=20).plan
    assert plan == [("finish", (3,))] * 2


def priced(price):
    streams = NUMBERS + "(:function (price ?x) (number ?x))"
    return problem(finish("(number ?x)", cost="(price ?x)"), streams, {"numbers": counting(), "price": price})


@each_algorithm
def test_anytime_improves_until_the_success_cost(algorithm):
    solution = solve(priced(lambda x: abs(x - 20)), algorithm, success_cost=2, max_time=20)
    costs = [improvement.cost for improvement in solution.improvements]
    assert costs == sorted(set(costs), reverse=True)
    assert solution.cost == costs[-1] <= 2 < costs[0]


def test_the_best_plan_is_returned_when_time_is_up():
    solution = solve(priced(lambda x: 1 + 1 / (1 + x)), success_cost=0, max_time=0.5)
    assert (solution.status, solution.diagnosis.reason) == ("solved", "the time limit has passed")
    assert solution.cost < 2


def test_a_lower_bound_on_costs_ends_an_anytime_solve():
    seen = []
    hints = {"Price": FunctionInfo(lambda x: seen.append(x) or 5)}
    solution = solve(
        priced(lambda x: max(5, 8 - x)), "binding", success_cost=0, stream_info=hints, max_time=20
    )
    assert (solution.cost, solution.diagnosis.reason[:15]) == (5, "no cheaper plan")
    assert (type(seen[0]), seen[0].stream, seen[0].values) == (Placeholder, "numbers", ())


def test_a_function_that_is_not_eager_is_called_for_plans_only():
    posed = priced(lambda x: 1)._replace(init=[("number", -n) for n in range(1, 20)])
    for eager, calls in ((True, 20), (False, 1)):
        assert (
            solve(posed, stream_info={"price": FunctionInfo(eager=eager)}).diagnosis.streams["price"].calls
            == calls
        )


def test_an_eager_stream_is_called_though_no_plan_needs_it():
    posed = problem(
        finish("", ""), NUMBERS + GOOD, {"numbers": counting(), "good": from_test(bool)}, [("good", -1)]
    )
    for eager in (False, True):
        report = solve(posed, stream_info={"numbers": StreamInfo(eager=eager)}).diagnosis.streams["numbers"]
        assert (report.calls > 0) == eager


@each_algorithm
@pytest.mark.parametrize(
    "hint",
    [
        StreamInfo(p_success=0, eager=True),
        StreamInfo(negate=True, overhead=2, effort=3),
        StreamInfo(PartialInputs(unique=True, test=lambda *_: False)),
        StreamInfo(from_fn(lambda *_: None)),
    ],
)
def test_no_hint_loses_a_plan(algorithm, hint):
    solution = solve(good_number(lambda x: x == 3), algorithm, stream_info={"good": hint}, max_time=20)
    assert solution.plan == [("finish", (3,))]


def test_hints_put_cheap_and_doubtful_tests_first():
    streams = GOOD + GOOD.replace("good", "fine")
    procedures = {"good": from_test(lambda x: False), "fine": from_test(lambda x: False)}
    posed = problem(finish("(good ?x) (fine ?x)"), streams, procedures, [("number", 1)])
    for costly in procedures:
        solution = solve(posed, stream_info={costly: StreamInfo(overhead=9, p_success=0.9)}, max_iterations=1)
        assert solution.diagnosis.never_fired == (costly,)


def test_streams_after_a_replanning_action_are_deferred(capsys):
    actions = """(:action go :parameters (?a ?t ?b) :precondition (and (at ?a) (path ?a ?t ?b))
          :effect (and (at ?b) (not (at ?a)) (increase (total-cost) (length ?t))))
        (:action look :parameters (?a) :precondition (and (at ?a) (view ?a)) :effect (seen))"""
    streams = """(:stream path :inputs (?a ?b) :domain (and (place ?a) (place ?b))
        :outputs (?t) :certified (and (way ?t) (path ?a ?t ?b))) (:function (length ?t) (way ?t))"""
    init = [("place", "a"), ("place", "b"), ("at", "a"), ("view", "b")]
    procedures = {"path": from_fn(lambda a, b: (a + b,)), "length": len}
    posed = problem(actions, streams, procedures, init, And(("seen",), ("at", "a")))
    hints = {
        "path": StreamInfo(defer_fn=defer_unique),
        "length": FunctionInfo(defer_fn=get_defer_any_unbound()),
    }
    solution = solve(posed, stream_info=hints, replan_actions={"Look"})
    there, look, path, length, back = solution.plan
    assert (there, look, solution.cost) == (("go", ("a", "ab", "b")), ("look", ("b",)), 2)
    assert (unknown := back.args[1]).startswith("#")
    assert (path, length) == (
        StreamAction("path", ("b", "a"), (unknown,)),
        FunctionAction("length", (unknown,)),
    )
    print_solution(solution)
    assert "deferred: path 'b' 'a' -> '#" in capsys.readouterr().out
    assert solve(posed, stream_info=hints).cost == solve(posed, replan_actions={"look"}).cost == 4


@each_algorithm
@pytest.mark.parametrize("limit", [{"max_iterations": 3}, {"max_complexity": 4}])
def test_limits_on_iterations_and_levels(algorithm, limit):
    solution = solve(good_number(lambda x: False), algorithm, max_time=20, **limit)
    assert (solution.status, solution.cost) == ("gave_up", math.inf)


def test_the_limit_on_memory():
    assert solve(good_number(lambda x: False), max_memory=1000, max_time=20).status == "out_of_memory"


def test_the_options_of_the_original_are_accepted():
    options = {"planner": "ff-astar2", "max_planner_time": 5, "unit_efforts": True, "effort_weight": None}
    options |= {"search_sample_ratio": 0, "initial_complexity": 2, "complexity_step": 2, "stream_info": None}
    for choice in ({}, {"max_skeletons": None}, {"max_skeletons": None, "bind": False}):
        assert solve_focused(good_number(lambda x: x == 5), **options, **choice).plan == [("finish", (5,))]


def test_a_planner_that_is_a_star_gives_a_cheaper_first_plan():
    actions = """(:action go :parameters (?a ?b) :precondition (and (at ?a) (town ?b))
        :effect (and (at ?b) (not (at ?a)) (seen ?b) (increase (total-cost) (miles ?a ?b))))"""
    towns = [(at * 7 % 11, at * at % 13) for at in range(12)]
    init = [("at", towns[0]), *(("town", town) for town in towns)]
    init += [("=", ("miles", a, b), math.dist(a, b)) for a in towns for b in towns]
    posed = problem(actions, init=init, goal=("and", *(("seen", town) for town in towns)))
    assert solve(posed, planner="ff-astar").cost < solve(posed).cost
