import random

import stratagem
from stratagem.api.blocks import stacking_problem
from stratagem.budget import Budget
from stratagem.pddl import validate_plan
from stratagem.search.loop import Outcome
from stratagem.search.options import Options
from stratagem.search.planner import Planner
from stratagem.search.serial import SerialSearch
from stratagem.task.space import StateSpace
from stratagem.task.task import compile_task
from tests.random_tasks import random_task

CRATES = stratagem.parse_domain("""
(define (domain crates) (:types cell crate)
  (:predicates (next ?a ?b - cell) (row ?a ?b ?c - cell) (me ?a - cell)
    (free ?a - cell) (in ?k - crate ?a - cell))
  (:action step :parameters (?a ?b - cell) :precondition (and (me ?a) (next ?a ?b) (free ?b))
    :effect (and (me ?b) (not (me ?a))))
  (:action shove :parameters (?k - crate ?a ?b ?c - cell)
    :precondition (and (me ?a) (row ?a ?b ?c) (in ?k ?b) (free ?c))
    :effect (and (me ?b) (in ?k ?c) (free ?b) (not (me ?a)) (not (in ?k ?b)) (not (free ?c)))))""")


def crates(*rows):
    """Each capital letter is a crate, and its small letter is where it belongs."""
    cells = {(y, x): f"c{y}-{x}" for y, row in enumerate(rows) for x, sign in enumerate(row) if sign != "#"}
    init, goal, objects = [], [], dict.fromkeys(cells.values(), "cell")
    for (y, x), cell in cells.items():
        sign = rows[y][x]
        init.append(("in", sign.lower(), cell) if sign.isupper() else ("free", cell))
        if sign == "@":
            init.append(("me", cell))
        if sign.islower():
            objects[sign] = "crate"
            goal.append(("in", sign, cell))
        for dy, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            if near := cells.get((y + dy, x + dx)):
                init.append(("next", cell, near))
                if far := cells.get((y + 2 * dy, x + 2 * dx)):
                    init.append(("row", cell, near, far))
    return stratagem.make_problem(CRATES, objects, init, goal)


def serial_plan(problem):
    space = StateSpace(compile_task(problem), merge_twins=True)
    search = SerialSearch(space)
    if search.run(10**6) == Outcome.EXHAUSTED:
        return None
    plan = [space.task.name_action(space.actions.row(action)) for action in search.plan()]
    assert validate_plan(problem, plan)
    return plan


def test_every_plan_is_valid_on_random_tasks():
    plans = [serial_plan(random_task(seed, strips=seed % 3 == 0)) for seed in range(200)]
    assert sum(len(plan or ()) > 1 for plan in plans) > 15


def test_a_goal_that_would_block_another_comes_after_it():
    plan = serial_plan(crates("      ###", " B    ###", "  @A  a b", "      ###"))
    assert [action[1] for action in plan if action[0] == "shove"][-1] == "a"


def test_a_turn_that_cannot_be_made_is_avoided():
    assert serial_plan(crates("      ###", "@ A     #", "    ### #", "    ### #", "       a ", "         "))


def test_other_goals_objects_are_left_alone():
    plan = serial_plan(crates("       ", " @ B A ", " b   a ", "       "))
    assert sum(action[0] == "shove" for action in plan) == 4


def test_it_gives_up_on_an_impossible_goal():
    assert serial_plan(crates("A  ", " @ ", "  a")) is None


def test_planning_takes_over_where_a_policy_gets_stuck():
    problem = stacking_problem(8, random.Random(0))
    task = compile_task(problem)
    good = stratagem.plan(problem.domain, problem).plan

    def guide(space):
        """It knows the plan but for its end, where it refuses to go on."""

        def evaluate(search):
            depth = int(search.g[search.state])
            for edge, action in enumerate(search.actions[: search.n_actions]):
                is_next = depth < len(good) - 3 and good[depth] == stratagem.Step(
                    task.name_action(space.actions.row(action))
                )
                search.estimates[edge] = 0 if is_next else float("inf")

        return evaluate

    assert not list(Planner(task, Options("policy"), Budget(), guide).plans())
    planner, states = Planner(task, Options(), Budget(), guide), []
    rescue = planner._rescue
    planner._rescue = lambda state, seconds: states.append(rest := rescue(state, seconds)) or rest
    assert validate_plan(problem, next(planner.plans()))
    assert 0 < len(states[0]) < len(good) / 2
