import copy
import pickle
import subprocess
import sys

import pytest

from stratagem.errors import OutOfTimeError, PDDLError
from stratagem.pddl import (
    format_domain,
    parse_domain,
    parse_plan,
    parse_problem,
    read_domain,
    sexpr,
    validate_plan,
)
from stratagem.pddl.conditions import MAX_NESTING
from stratagem.task.task import compile_task
from tests.pddl.samples import DOMAIN, PROBLEM, edit, post, task


def nest(frames, depth, core):
    """Wrap `core` in each of `frames` in turn, at their `@`. A `#` becomes the level."""
    for level in range(depth):
        core = frames[level % len(frames)].replace("#", str(level)).replace("@", core)
    return core


def one_action(precondition="(q)", effect="(g)", sections=""):
    return task(
        f"(:predicates (q) (g) (p ?x)) {sections} (:action a :precondition {precondition} :effect {effect})",
        "(:objects o u) (:init (q) (p o) (p u)) (:goal (g))",
    )


DEEPEST = MAX_NESTING - 1
QUANTIFIERS = ["(forall (?x#) @)", "(exists (?x#) @)"]
CONNECTIVES = ["(and (q) @)", "(or (g) @)"]
LARGE = {
    "negations": {"precondition": nest(["(not @)"], DEEPEST, "(g)")},
    "connectives": {"precondition": nest(CONNECTIVES, DEEPEST, "(q)")},
    "quantifiers": {"precondition": nest(QUANTIFIERS, DEEPEST, "(p ?x0)")},
    "effects": {"effect": nest(["(when (q) @)", "(forall (?x#) @)"], DEEPEST, "(g)")},
    "a condition that the writer moves": {
        "effect": f"(when {nest(QUANTIFIERS, DEEPEST, '(q)')} (forall (?y) (when (p ?y) (g))))"
    },
    "the deepest condition of the deepest effect": {
        "effect": nest(["(when (q) @)"], DEEPEST - 1, f"(when {nest(CONNECTIVES, DEEPEST, '(q)')} (g))")
    },
    "recursion": {
        "precondition": "(d)",
        "sections": f"(:derived (d) {nest(['(and (q) @)', '(or (d) @)'], DEEPEST, '(q)')})",
    },
    "a folded conjunction": {"precondition": nest(["(and (q) @)"], 3000, "(q)")},
    "conjoined disjunctions": {"precondition": f"(and {'(or (g) (not (q)) (q))' * 300})"},
    "a chain of rules": {
        "precondition": "(d1500)",
        "sections": "(:derived (d0) (q))" + "".join(f"(:derived (d{n + 1}) (d{n}))" for n in range(1500)),
    },
    "a chain of types": {"sections": f"(:types {' '.join(f't{n} - t{n + 1}' for n in range(1500))})"},
}


@pytest.mark.parametrize("name", LARGE)
def test_everything_works_up_to_the_limit(name):
    problem = one_action(**LARGE[name])
    assert validate_plan(problem, ["(a)"])
    assert not validate_plan(problem, ["(a)"], state=[]) or name in ("negations", "conjoined disjunctions")
    assert [schema.name for schema in compile_task(problem).program.schemas] == ["a"]
    assert pickle.loads(pickle.dumps(problem)) == copy.deepcopy(problem) == problem
    assert parse_domain(format_domain(problem.domain)).strata == problem.domain.strata


def test_deeper_nesting_is_refused():
    with pytest.raises(PDDLError, match="limit of 100 levels"):
        one_action(precondition=nest(CONNECTIVES, MAX_NESTING, "(q)"))
    with pytest.raises(PDDLError, match="limit of 100 levels"):
        one_action(effect=nest(["(when (q) @)"], 2000, "(g)"))
    with pytest.raises(PDDLError, match="limit of 100,000"):
        parse_plan("(" * 1_000_000)


def test_a_larger_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sexpr, "MAX_CHARACTERS", 1 << 20)
    (tmp_path / "domain").write_text(DOMAIN + " " * (1 << 20))
    with pytest.raises(PDDLError, match="larger than the limit of 1 MiB"):
        read_domain(tmp_path / "domain")


@pytest.mark.parametrize(
    "work",
    [
        lambda poll: parse_domain(edit(DOMAIN, "(road ?b ?a)", "(road ?b ?a)" * 50_000), poll=poll),
        lambda poll: parse_problem(
            edit(PROBLEM, "(road hill lake)", "(road hill lake)" * 100_000), post().domain, poll=poll
        ),
        lambda poll: parse_plan("(tip red lake)" * 50_000, poll=poll),
        lambda poll: validate_plan(task("(:action a)", "(:goal ())"), ["(a)"] * 50_000, poll=poll),
    ],
)
def test_long_work_polls_often_and_stops_when_told(work):
    polls = iter(range(20))

    def poll():
        if next(polls, None) is None:
            raise OutOfTimeError

    with pytest.raises(OutOfTimeError):
        work(poll)


def test_the_reader_imports_no_numerical_library():
    code = "import sys, stratagem.pddl; sys.exit('numpy' in sys.modules or 'numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
