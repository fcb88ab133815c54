import copy
import pickle

import pytest

from stratagem.errors import PDDLError
from stratagem.pddl import Step, format_problem, make_problem, parse_problem, revise_problem
from stratagem.pddl.model import And, Atom, Not
from tests.pddl.samples import post

OBJECTS = {"red": "van", "letter": "parcel", "crate": ("parcel",), "Hill": "town", "lake": "TOWN"}


def test_a_problem_made_in_memory_equals_the_file():
    problem = post()
    init = [
        ("at", "red", "depot"),
        ["AT", "letter", "depot"],
        "(at crate hill) (road depot hill) ; text",
        Atom("road", ("hill", "lake")),
        ("=", ("distance", "depot", "hill"), 2),
        "(= (distance hill lake) 3.25)",
    ]
    goal = [("empty", "red"), "(forall (?p - parcel) (at ?p lake))"]
    assert make_problem(problem.domain, OBJECTS, init, goal, name="round") == problem
    objects = "red - van letter crate - parcel hill lake - town"
    assert make_problem(problem.domain, objects, iter(init), problem.goal, name="Round") == problem


@pytest.mark.parametrize(
    "goal",
    ["(not (empty red))", ("not", ("empty", "red")), {("not", ("empty", "red"))}, ["(not (empty red))"]],
)
def test_each_spelling_of_a_goal(goal):
    assert revise_problem(post(), goal=goal).goal == Not(Atom("empty", ("red",)))


def test_a_revision_changes_only_what_it_is_given():
    problem = post()
    revised = revise_problem(problem, init=[("at", "red", "lake"), "(= (distance depot hill) 9)"])
    assert revised.domain is problem.domain
    assert (revised.init, revised.goal) == ((("at", "red", "lake"),), problem.goal)
    assert revised.values == {("distance", "depot", "hill"): 9, ("distance", "hill", "lake"): 3.25}
    assert revise_problem(problem, init=[], goal=[]).goal == And()
    assert parse_problem(format_problem(revised), problem.domain) == revised
    assert problem == post()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"init": [("at", "red", "hill"), ("at", "red", "lak")]}, "<init>:2: .* did you mean 'lake'"),
        ({"init": [("at", "red")]}, "takes 2 arguments, not 1"),
        ({"init": [("at", "red hill")]}, "not a name"),
        ({"init": [("at", "red", "hill) (at red lake")]}, "not a name"),
        ({"init": [("at", "red", None)]}, "found None"),
        ({"init": "(at red hill)) (at red lake"}, "no opening one"),
        ({"init": [("empty", "red")]}, "is derived"),
        ({"init": [("=", ("distance", "hill", "lake"), float("nan"))]}, "finite number"),
        ({"goal": ("at", "?x", "hill")}, "<goal>:1: unknown variable"),
        ({"goal": "at red hill"}, "in parentheses"),
        ({"name": "two words"}, "not a name"),
    ],
)
def test_values_get_the_checks_of_a_file(changes, message):
    with pytest.raises(PDDLError, match=message):
        revise_problem(post(), **changes)


def test_objects_are_checked():
    with pytest.raises(PDDLError, match="unknown type 'vann'; did you mean 'van'"):
        make_problem(post().domain, {"red": "vann"}, [], [])


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_problems_and_steps_survive_copying(clone):
    problem = post()
    things = problem.objects_of(("thing",))
    assert clone(problem) == problem
    assert clone(problem).objects_of(("thing",)) == things == ["red", "letter", "crate"]
    assert clone(Step("(Tip red  lake)")).args == ("red", "lake")
