from itertools import pairwise

import stratagem
from stratagem.budget import Budget
from stratagem.pddl import parse_domain
from stratagem.search.options import Algorithm, Options
from stratagem.search.planner import Planner
from stratagem.task.task import compile_task

TRAP = parse_domain("""
(define (domain trap) (:predicates (outside) (inside) (on ?x) (done) (next ?x ?y))
  (:action enter :parameters () :precondition (outside) :effect (and (inside) (not (outside))))
  (:action light :parameters (?x) :precondition (and (inside) (not (on ?x))) :effect (on ?x))
  (:action leave :parameters () :precondition (outside) :effect (done)))
""")


def misjudging(space):
    def evaluate(search):
        for edge, action in enumerate(search.actions[: search.n_actions].tolist()):
            search.estimates[edge] += 10 * (space.task.name_action(space.actions.row(action))[0] == "leave")

    return evaluate


def test_a_greedy_search_comes_back_to_a_misjudged_edge():
    objects = dict.fromkeys((f"x{number}" for number in range(30)), "object")
    init = [("outside",), *(("next", *pair) for pair in pairwise(objects))]  # so that no two are twins
    goal = [("done",), *(("not", ("on", name)) for name in objects)]
    task = compile_task(stratagem.make_problem(TRAP, objects, init, goal))
    for weight, expected in ((2, []), (8, [[("leave",)]])):
        options = Options(Algorithm.WASTAR, weight, max_expansions=5000)
        assert list(Planner(task, options, Budget(), misjudging).plans()) == expected
