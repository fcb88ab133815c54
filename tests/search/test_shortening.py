import itertools
import random

from stratagem.grounding.ground import follow
from stratagem.grounding.pruning import ground_space
from stratagem.pddl import parse_domain, parse_problem, validate_plan
from stratagem.search import shortening
from stratagem.search.shortening import eliminate_actions
from stratagem.task.space import INITIAL_STATE, list_actions, load
from tests.ground_tasks import UNLIMITED, applicable, grounded, is_goal, random_grounds

ROADS = parse_domain("""
(define (domain roads) (:predicates (at ?x) (road ?x ?y))
  (:action go :parameters (?x ?y) :precondition (and (at ?x) (road ?x ?y))
    :effect (and (at ?y) (not (at ?x)))))""")


def names(space, plan):
    return [space.task.name_action(space.actions.row(action)) for action in plan]


def shorten_route(route, shortcuts=()):
    steps = [("go", f"p{a}", f"p{b}") for a, b in itertools.pairwise(route)]
    roads = " ".join(f"(road p{a} p{b})" for a, b in [*itertools.pairwise(route), *shortcuts])
    places = " ".join(f"p{place}" for place in set(route))
    text = f"(:objects {places}) (:init (at p0) {roads}) (:goal (at p{route[-1]}))"
    ground = grounded(parse_problem(f"(define (problem p) (:domain roads) {text})", ROADS))
    ids = dict(zip(names(ground.space, ground.action_ids), ground.action_ids.tolist(), strict=True))
    plan = names(ground.space, eliminate_actions(ground, [ids[step] for step in steps]))
    return [0, *(int(step[2][1:]) for step in plan)]


def test_loops_go_and_detours_are_straightened():
    assert shorten_route([0, 1, 2, 1, 3, 4, 5], shortcuts=[(3, 5)]) == [0, 1, 3, 5]


def test_a_useless_step_that_a_lifted_search_met_after_grounding_goes():
    text = "(:objects a b c) (:init (at a) (road a b) (road b c)) (:goal (at b))"
    ground = grounded(parse_problem(f"(define (problem p) (:domain roads) {text})", ROADS))
    space, (useful,) = ground.space, ground.action_ids.tolist()
    load(space, follow(ground, INITIAL_STATE, useful))
    list_actions(space)
    assert eliminate_actions(ground, [useful, int(space.applicable[0])]) == [useful]


def test_a_long_plan_is_shortened_through_a_window():
    route = [place for i in range(5000) for place in (i, 10_000 + i, i)]
    assert shorten_route([place for place, _ in itertools.groupby(route)]) == list(range(5000))


def test_random_walks_stay_plans_and_get_cheaper(monkeypatch):
    rng, saved = random.Random(0), 0
    monkeypatch.setattr(shortening, "_MIN_WINDOW", 3)
    for problem, ground in random_grounds(120):
        state, walk, plan = INITIAL_STATE, [], []
        while len(walk) < 30 and (actions := applicable(ground, state)):
            walk.append(rng.choice(actions))
            state = follow(ground, state, walk[-1])
            plan = walk.copy() if is_goal(ground, state) else plan
        if plan:
            monkeypatch.setattr(shortening, "_MAX_WORK", rng.choice([100, 10**6]))
            cost = ground.space.costs[plan].sum()
            for tables in (ground, ground_space(ground.space, UNLIMITED, plan)):
                validation = validate_plan(problem, names(ground.space, eliminate_actions(tables, plan)))
                assert validation and validation.cost <= cost + 1e-9
                saved += cost - validation.cost
    assert saved > 500
