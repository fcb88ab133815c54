import sys
from types import ModuleType

import pytest

from stratagem.errors import InputError, UnsupportedError
from stratagem.streams import Minimize, Not, from_gen, install_as_pddlstream
from tests.manual import blocks
from tests.streams.samples import NUMBERS, finish, good_number, problem


@pytest.fixture(autouse=True)
def installed():
    install_as_pddlstream()
    install_as_pddlstream()
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "pddlstream"]:
        del sys.modules[name]


def test_a_program_runs_through_the_original_import_paths():
    import pddlstream.algorithms.common as common
    from pddlstream.algorithms.algorithm import reset_globals
    from pddlstream.algorithms.downward import get_cost_scale, set_cost_scale
    from pddlstream.algorithms.meta import analyze_goal, create_parser, solve
    from pddlstream.language.temporal import compute_duration, retime_plan

    reset_globals()
    set_cost_scale(10)
    plan, cost, _ = solve(
        good_number(lambda x: x == 2), create_parser().parse_args(["-a", "binding"]).algorithm
    )
    assert plan == [("finish", (2,))]
    assert [record[:2] for record in common.SOLUTIONS] == [(plan, cost)]
    assert (get_cost_scale(), compute_duration(retime_plan(plan * 3))) == (10, 3)
    assert "nothing supplies (good ?)" in analyze_goal(problem(finish("(good ?x)")))


def test_plain_pddl():
    from pddlstream.algorithms.search import solve_from_pddl

    domain = problem(finish("(good ?x)")).domain_pddl
    text = "(define (problem p) (:domain test) (:objects a) (:init {}) (:goal (done)))"
    assert solve_from_pddl(domain, text.format("(good a)"), planner="dijkstra") == ([("finish", ("a",))], 1)
    assert solve_from_pddl(domain, text.format("")) == (None, float("inf"))


def test_constraint_satisfaction():
    from pddlstream.algorithms.satisfaction import constraint_satisfaction

    streams = f"""(define (stream s) {NUMBERS} (:function (size ?x) (number ?x))
        (:predicate (below ?x ?y) (and (number ?x) (number ?y))))"""
    procedures = {"numbers": from_gen([(9,), (1,), (6,)]), "size": abs, "below": lambda x, y: x <= y}
    terms = [("Number", "?x"), Not(("Below", "?x", 5)), Minimize(("Size", "?x"))]
    assert constraint_satisfaction((streams, procedures, [("number", 5)], terms), success_cost=0)[:2] == (
        {"?x": 6},
        6,
    )


def test_helpers(tmp_path, capsys):
    from pddlstream import utils

    utils.ensure_dir(f"{tmp_path}/a/b/")
    (tmp_path / "a/b/text").write_text("words")
    assert utils.read(utils.get_file_path(tmp_path / "a/main.py", "b/text")) == "words"
    assert utils.str_from_object({"a": [1.26, ("b",)]}, 1) == "{a: [1.3, (b)]}"
    assert utils.inclusive_range(0, 1, 0.5) == [0, 0.5, 1]
    assert utils.find_unique(bool, [0, 3]) == 3
    with utils.Profiler(num=1), utils.Verbose(False):
        print("hidden")  # noqa: T201
    output = capsys.readouterr().out
    assert "function calls" in output
    assert "hidden" not in output


def test_internals_can_be_imported_but_not_used():
    from pddlstream.algorithms.algorithm import parse_problem

    with pytest.raises(UnsupportedError, match="parse_problem belongs to the internals"):
        parse_problem(None)


def test_the_original_must_not_be_imported_first():
    sys.modules["pddlstream"] = ModuleType("pddlstream")
    with pytest.raises(InputError, match="imported already"):
        install_as_pddlstream()


def test_the_documented_imports_work():
    names = {}
    for example in blocks("docs/streams-moving.md", "python"):
        exec(example, names)
    assert names["solve"](good_number(lambda x: x == 2))[0]
