import random
from functools import cache

import pytest

from stratagem.api.blocks import stacking_problem
from stratagem.budget import Budget
from stratagem.errors import InputError, OutOfTimeError
from stratagem.pddl import parse_domain, parse_problem, validate_plan
from stratagem.search import planner as planning
from stratagem.search.loop import Outcome
from stratagem.search.options import Options
from stratagem.search.planner import Planner
from stratagem.search.race import Runner
from stratagem.search.result import Status
from stratagem.search.satisficing import portfolio
from stratagem.task.task import compile_task
from tests.ground_tasks import grounded, problem_for
from tests.random_tasks import optimal_cost

TOKENS = parse_domain("""
(define (domain tokens) (:predicates (free ?t) (full ?h) (hole ?h))
  (:action put :parameters (?t ?h) :precondition (and (free ?t) (hole ?h) (not (full ?h)))
    :effect (and (full ?h) (not (free ?t)))))""")


def pigeons(n_tokens, n_holes):
    tokens, holes = [f"t{i}" for i in range(n_tokens)], [f"h{i}" for i in range(n_holes)]
    init = " ".join([*(f"(free {t})" for t in tokens), *(f"(hole {h})" for h in holes)])
    goal = " ".join(f"(full {h})" for h in holes)
    text = f"(:objects {' '.join(tokens + holes)}) (:init {init}) (:goal (and {goal}))"
    return parse_problem(f"(define (problem p) (:domain tokens) {text})", TOKENS)


@cache
def best_cost(seed):
    return optimal_cost(problem_for(seed))


def costs(problem, budget=None, **options):
    planner = Planner(compile_task(problem), Options(**options), budget or Budget())
    validations = [validate_plan(problem, plan) for plan in planner.plans()]
    assert all(validations)
    return [validation.cost for validation in validations], planner


@pytest.fixture(params=["at once", "after pruning", "lifted"])
def stage(request, monkeypatch):
    """Tiny tasks end in the first stage, unless it is taken away."""
    if request.param == "after pruning":
        monkeypatch.setattr(planning, "_FIRST_TRY", 0)
        monkeypatch.setattr(planning, "_HEAD_START", -1e9)
    if request.param == "lifted":
        monkeypatch.setattr(Planner, "_try_grounding", lambda *_: None)


@pytest.mark.parametrize("search", ["auto", "gbfs", "wastar", "optimal"])
def test_answers_agree_with_brute_force(search, stage):
    for seed in range(100):
        found, planner = costs(problem_for(seed), search=search, anytime=seed % 2 == 1)
        if best_cost(seed) is None:
            assert not found and planner.status == Status.UNSOLVABLE
        else:
            assert found and found == sorted(set(found), reverse=True)
            if search == "optimal" or seed % 2 == 1:
                assert found[-1] == pytest.approx(best_cost(seed))


def test_each_search_of_the_portfolio_solves_towers_and_the_hasty_one_leaps():
    problem = stacking_problem(12, random.Random(0))
    ground = grounded(problem)
    careful, hasty = portfolio(ground)
    for search in (careful, hasty):
        assert search.run() == Outcome.SOLVED
        plan = [ground.space.task.name_action(ground.space.actions.row(action)) for action in search.plan()]
        assert validate_plan(problem, plan).cost == search.g[search.state]
    assert careful.n_leaps == 0 < hasty.n_leaps


def test_anytime_search_ends_without_visiting_every_cheaper_state():
    problem = stacking_problem(9, random.Random(0))
    found, planner = costs(problem, anytime=True, max_expansions=300_000)
    assert found[-1:] == costs(problem, search="optimal")[0] and planner.expansions < 300_000


@pytest.mark.parametrize("search", ["gbfs", "wastar"])
def test_anytime_search_grounds_the_task_after_a_lifted_first_plan(monkeypatch, search):
    monkeypatch.setattr(Planner, "_first_plan", lambda p: p._race.finish([Runner(p._lifted_search())]))
    problem = stacking_problem(9, random.Random(0))
    assert costs(problem, search=search, anytime=True, max_expansions=300_000)[1].expansions < 300_000


def test_optimal_search_crosses_a_plateau_of_free_actions():
    atoms = " ".join(f"(on{i})" for i in range(30))
    switches = " ".join(f"(:action switch{i} :effect (on{i}))" for i in range(30))
    pay = f"(:action pay :precondition (and {atoms}) :effect (and (paid) (increase (total-cost) 1)))"
    domain = parse_domain(f"(define (domain d) (:predicates {atoms} (paid)) {switches} {pay})")
    text = "(define (problem p) (:domain d) (:init) (:goal (paid)) (:metric minimize (total-cost)))"
    assert costs(parse_problem(text, domain), search="optimal", max_expansions=2000)[0] == [1]


@pytest.mark.parametrize("options", [{"search": "optimal"}, {"anytime": True}])
def test_a_huge_cost_hides_no_small_saving(options, stage):
    domain = parse_domain(f"""
    (define (domain d) (:predicates (paid) (half) (done))
      (:action pay :effect (and (paid) (increase (total-cost) {10**14})))
      (:action dear :precondition (paid) :effect (and (half) (increase (total-cost) 50)))
      (:action cheap :precondition (paid) :effect (and (half) (increase (total-cost) 1)))
      (:action end :precondition (half) :effect (and (done) (increase (total-cost) 1))))""")
    text = "(define (problem p) (:domain d) (:init) (:goal (done)) (:metric minimize (total-cost)))"
    assert costs(parse_problem(text, domain), **options)[0][-1] == 10**14 + 2


def test_a_run_repeats_exactly():
    problem = stacking_problem(30, random.Random(1))
    (first, one), (second, other) = costs(problem), costs(problem)
    assert (first, one.expansions) == (second, other.expansions)


@pytest.mark.parametrize("search", ["auto", "optimal"])
def test_twins_make_the_pigeonhole_proof_short(search):
    found, planner = costs(pigeons(14, 15), search=search, max_expansions=200_000)
    assert not found and planner.status == Status.UNSOLVABLE


def test_a_task_with_too_many_actions_is_solved_lifted():
    domain = parse_domain("""
    (define (domain knots) (:predicates (at ?a) (link ?a ?b) (tied ?a ?b ?c ?d ?e))
      (:action go :parameters (?a ?b) :precondition (and (at ?a) (link ?a ?b))
        :effect (and (at ?b) (not (at ?a))))
      (:action tie :parameters (?a ?b ?c ?d ?e) :precondition (and (at ?a) (at ?b) (at ?c) (at ?d) (at ?e))
        :effect (tied ?a ?b ?c ?d ?e)))""")
    objects, links = (
        " ".join(f"p{i}" for i in range(60)),
        " ".join(f"(link p{i} p{i + 1})" for i in range(59)),
    )
    text = f"(:objects {objects}) (:init (at p0) {links}) (:goal (tied p59 p59 p59 p59 p59))"
    assert costs(parse_problem(f"(define (problem p) (:domain knots) {text})", domain))[0] == [60]


@pytest.mark.parametrize("value", [None, float("nan")])
def test_a_heuristic_that_returns_no_number_proves_nothing(value):
    planner = Planner(compile_task(pigeons(2, 2)), Options("optimal"), Budget(), heuristic=lambda _: value)
    with pytest.raises(InputError, match="must return a number"):
        next(planner.plans())


def test_limits_prove_nothing():
    problem = stacking_problem(40, random.Random(0))
    found, planner = costs(problem, search="optimal", max_expansions=50)
    assert (found, planner.status, planner.expansions) == ([], Status.GAVE_UP, 50)
    with pytest.raises(OutOfTimeError):
        costs(problem, Budget(seconds=0.1), search="optimal")


@pytest.mark.parametrize("limit", [OutOfTimeError, MemoryError])
def test_a_limit_during_shortening_loses_no_plan(monkeypatch, limit):
    def interrupt(*_):
        raise limit

    monkeypatch.setattr(planning, "shorten", interrupt)
    assert costs(pigeons(3, 3))[0] == [3]
