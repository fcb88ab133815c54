import random
from fractions import Fraction

import pytest

from stratagem.api.blocks import stacking_problem
from stratagem.pddl import format_domain, format_problem

pytest.importorskip("unified_planning")
from unified_planning import shortcuts as up
from unified_planning.engines import PlanGenerationResultStatus as Verdict
from unified_planning.engines import SequentialPlanValidator
from unified_planning.io import PDDLReader
from unified_planning.test.examples import get_example_problems

from stratagem.integrations.unified_planning import StratagemEngine

EXAMPLES = {name: example.problem for name, example in get_example_problems().items()}


def copying():
    source, copy = up.Fluent("source"), up.Fluent("copy")
    action, problem = up.InstantaneousAction("assign"), up.Problem()
    action.add_effect(copy, source)
    problem.add_fluent(source, default_initial_value=True)
    problem.add_fluent(copy, default_initial_value=False)
    problem.add_action(action)
    problem.add_goal(copy)
    problem.add_quality_metric(up.MinimizeSequentialPlanLength())
    return problem


EXAMPLES["copying"] = copying()
SUPPORTED = [name for name, problem in EXAMPLES.items() if StratagemEngine.supports(problem.kind)]


def cost_of(problem, result):
    validator = SequentialPlanValidator()
    validator.skip_checks = True  # it does not claim undefined costs
    validation = validator.validate(problem, result.plan)
    assert validation
    return next(iter((validation.metric_evaluations or {0: len(result.plan.actions)}).values()))


def stacking(size):
    problem = stacking_problem(size, random.Random(0))
    return PDDLReader().parse_problem_string(format_domain(problem.domain), format_problem(problem))


def trip():
    """With odd names, arithmetic in a cost, a cost left undefined, and a fluent that is assigned another."""
    place = up.UserType("object")
    up_stairs, upstairs, roof = (up.Object(name, place) for name in ("Up stairs", "up stairs", "(roof);"))
    at, lit = up.Fluent("At", p=place), up.Fluent("at", p=up.UserType("and", place))
    length = up.Fluent("length", up.RealType(), a=place, b=place)
    lamp, other = up.Object("Lamp", lit.signature[0].type), up.Variable("other", place)
    go = up.InstantaneousAction("Go there", a=place, b=place)
    go.add_precondition(up.Forall(up.Iff(at(other), up.Equals(other, go.a)), other))
    go.add_effect(at(go.a), False)
    go.add_effect(at(go.b), True)
    go.add_effect(lit(lamp), up.Not(lit(lamp)))
    problem = up.Problem()
    problem.add_objects([up_stairs, upstairs, roof, lamp])
    problem.add_fluent(at, default_initial_value=False)
    problem.add_fluent(lit, default_initial_value=True)
    problem.add_fluent(length)
    problem.add_action(go)
    problem.set_initial_value(at(up_stairs), True)
    for a, b, value in ((up_stairs, roof, 9), (up_stairs, upstairs, 1), (upstairs, roof, Fraction(3, 2))):
        problem.set_initial_value(length(a, b), value)
    problem.add_goal(at(roof))
    problem.add_quality_metric(up.MinimizeActionCosts({go: 2 * length(go.a, go.b) + 1}))
    return problem


@pytest.mark.parametrize("name", SUPPORTED)
def test_the_examples_of_the_library_are_solved(name):
    problem = EXAMPLES[name]
    first, best = (StratagemEngine(search=search).solve(problem) for search in ("auto", "optimal"))
    assert (first.status, best.status) == (Verdict.SOLVED_SATISFICING, Verdict.SOLVED_OPTIMALLY)
    assert cost_of(problem, best) <= cost_of(problem, first)


def test_every_feature_that_is_claimed_is_tested():
    problems = [trip(), *(EXAMPLES[name] for name in SUPPORTED)]
    tested = set().union(*(problem.kind.features for problem in problems))
    assert StratagemEngine.supported_kind().features - tested <= {
        "STATIC_FLUENTS_IN_BOOLEAN_ASSIGNMENTS"
    }  # in `copying`


def test_names_and_costs_survive():
    problem = trip()
    result = StratagemEngine(search="optimal").solve(problem)
    assert list(map(str, result.plan.actions)) == [
        "Go there(Up stairs, up stairs)",
        "Go there(up stairs, (roof);)",
    ]
    assert cost_of(problem, result) == 7
    problem.add_goal(up.Not(problem.fluent("at")(problem.object("Lamp"))))
    assert cost_of(problem, StratagemEngine().solve(problem)) == 19
    problem.add_goal(problem.fluent("At")(problem.object("Lamp")))
    assert StratagemEngine().solve(problem).status == Verdict.UNSOLVABLE_PROVEN


def test_anytime_plans_get_cheaper():
    problem = stacking(7)
    *better, last = StratagemEngine().get_solutions(problem)
    costs = [cost_of(problem, result) for result in better]
    assert costs == sorted(set(costs), reverse=True)
    assert (last.status, last.plan) == (Verdict.SOLVED_SATISFICING, better[-1].plan)
    assert costs[-1] == cost_of(problem, StratagemEngine(search="optimal").solve(problem))


def test_a_model_from_pddl_fits_and_the_factory_passes_it_on(stacking_model):
    factory, problem = up.get_environment().factory, stacking(12)
    factory.add_engine("stratagem", "stratagem.integrations.unified_planning", "StratagemEngine")
    with up.OneshotPlanner(name="stratagem", params={"model": stacking_model, "search": "policy"}) as engine:
        assert cost_of(problem, engine.solve(problem))


def test_time_outs_and_other_kinds_are_verdicts():
    engine = StratagemEngine(search="optimal")
    assert engine.solve(stacking(30), timeout=0.2).status == Verdict.TIMEOUT
    engine.skip_checks = True
    for name in ("robot", "matchcellar"):
        assert engine.solve(EXAMPLES[name]).status == Verdict.UNSUPPORTED_PROBLEM
