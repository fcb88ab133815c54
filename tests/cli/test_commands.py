import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from stratagem.cli import main


@pytest.fixture
def run(stacking_files, stacking_model, capsys):
    stacking_model.save("model")

    def run(command):
        with pytest.raises(SystemExit) as leaving:
            main(command.split())
        return (leaving.value.code, *capsys.readouterr())

    return run


def records(path="results.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_learn_plan_and_validate(run):
    code, out, err = run("learn domain.pddl small -o m --set max_updates=30 --seed 2")
    assert (code, out) == (0, "")
    assert "30 updates" in err
    code, out, _ = run("plan domain.pddl large.pddl --model model")
    assert (code, out.splitlines()[-1]) == (0, f"; cost = {len(out.splitlines()) - 1} (unit cost)")
    assert run("plan domain.pddl large.pddl --model model -o plan")[:2] == (0, "")
    assert Path("plan").read_text() == out
    assert run("validate domain.pddl large.pddl plan")[0] == 0
    Path("plan").write_text(out.split("\n", 1)[1])
    code, out, _ = run("validate domain.pddl large.pddl plan")
    assert (code, out.startswith("step 1")) == (1, True)
    Path("plan").write_text("\n(fly b1)")
    code, _, err = run("validate domain.pddl large.pddl plan")
    assert (code, "plan:2: unknown action 'fly'" in err) == (1, True)


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        ("", "solved", 0),
        ("--search optimal --max-expansions 1", "gave_up", 12),
        ("--search optimal --memory-limit 1", "out_of_memory", 22),
        ("--time-limit 0", "timeout", 23),
    ],
)
def test_json_and_exit_codes(run, options, status, code):
    found, out, _ = run(f"plan domain.pddl large.pddl --json {options}")
    result = json.loads(out)
    assert (found, result["status"], result["plan"] is None) == (code, status, code != 0)
    assert {"cost", "expansions", "evaluations", "seconds"} < result.keys()


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("plan domain.pddl missing.pddl", 31, "missing.pddl"),
        ("plan domain.pddl broken.pddl", 31, "broken.pddl:2: unknown predicate 'idel'"),
        ("plan durative.pddl large.pddl", 34, "durative.pddl:1"),
        ("plan domain.pddl large.pddl --model large.pddl", 31, "not a Stratagem model"),
        ("plan domain.pddl large.pddl --search policy", 31, "needs a model"),
        ("plan domain.pddl large.pddl --search best", 31, "best"),
        ("plan domain.pddl large.pddl --time-limit -1", 31, "must not be negative"),
        ("plan domain.pddl large.pddl -o large.pddl", 31, "would overwrite an input"),
        ("plan domain.pddl large.pddl -o small", 31, "it is a folder"),
        ("learn domain.pddl empty -o m", 31, "empty: the folder has no problem files"),
        ("learn domain.pddl broken.pddl -o m", 31, "broken.pddl:2"),
        ("learn domain.pddl small -o m --set width", 31, "KEY=VALUE"),
        ("learn domain.pddl small -o m --set width=20", 31, "multiple of 16"),
        ("learn domain.pddl small -o m --set layers=99999", 31, "at most 128"),
        ("learn domain.pddl small -o m --validation large.pddl empty", 31, "empty: the folder"),
        ("evaluate domain.pddl small -o results --search policy", 31, "needs a model"),
        ("learn domain.pddl small -o m --recipe best", 31, "one of default, deep, paper"),
        ("validate domain.pddl large.pddl missing.plan", 31, "missing.plan"),
        ("check domain.pddl small broken.pddl", 31, "did you mean 'idle'"),
        ("check durative.pddl", 34, "durative"),
        ("evaluate domain.pddl small -o large.pddl", 31, "large.pddl:1: this is not a result"),
        ("plan domain.pddl \x1b[2J", 31, r"\x1b[2J"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(run, command, code, message):
    Path("empty").mkdir()
    Path("broken.pddl").write_text("(define (problem p)\n(:domain stacking) (:init (idel)) (:goal (idle)))")
    Path("durative.pddl").write_text("(define (domain stacking) (:durative-action a))")
    files = lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}  # noqa: E731
    before = files()
    found, out, err = run(command)
    assert (found, out) == (code, "")
    assert message in err
    assert files() == before


def test_check_searches_folders_and_skips_the_domain(run):
    assert run("check domain.pddl .")[:2] == (0, "No errors in the domain and 11 problems.\n")


def test_evaluate_goes_on_where_it_stopped(run):
    evaluate = "evaluate domain.pddl {} --model model -o results.jsonl"
    assert run(evaluate.format("./small/p2.pddl small/p3.pddl"))[0] == 0
    Path("results.jsonl").write_bytes(Path("results.jsonl").read_bytes()[:-20])
    first = Path("results.jsonl").read_text().splitlines()[0]
    code, _, err = run(evaluate.format("small --workers 2"))
    assert (code, "Solved 10 of 10" in err) == (0, True)
    assert records()[0] == json.loads(first)
    others = {os.path.join("small", f"p{n}.pddl") for n in range(1, 11) if n != 2}  # noqa: PTH118
    assert sorted(record["problem"] for record in records()[1:]) == sorted(others)


def test_evaluate_keeps_methods_apart_and_passes_over_bad_files(run):
    Path("small/bad.pddl").write_text("(")
    code, _, err = run("evaluate domain.pddl small -o results.jsonl")
    assert (code, "Solved 10 of 11, 1 unreadable" in err) == (31, True)
    assert "another model" in run("evaluate domain.pddl large.pddl -o results.jsonl --model model")[2]
    assert "other options" in run("evaluate domain.pddl large.pddl -o results.jsonl --time-limit 9")[2]
    Path("small/p1.pddl").write_text(Path("large.pddl").read_text())
    assert "p1.pddl or its domain has changed" in run("evaluate domain.pddl small -o results.jsonl")[2]
    assert len(records()) == 10


def test_ctrl_c_ends_an_anytime_evaluation(run, monkeypatch):
    def press(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("stratagem.search.planner.Planner._cheaper_plans", press)
    assert run("plan domain.pddl large.pddl --anytime")[0] == 0
    assert run("evaluate domain.pddl small --anytime -o results.jsonl")[0] == 130
    assert records() == []


def test_several_validation_problems_follow_one_flag(run):
    err = run("learn domain.pddl small --validation small/p1.pddl small/p9.pddl -o m --set max_updates=1")[2]
    assert "of 2 validation problems" in err


def test_the_demo_leaves_files_for_its_next_steps(run, monkeypatch):
    monkeypatch.setattr("stratagem.cli.demo._LEARNING_SECONDS", 1.0)
    code, _, err = run("demo --blocks 8 --keep demo")
    assert (code, "the plan is valid" in err) == (0, True)
    assert run("demo --keep demo")[0] == 31
    monkeypatch.chdir("demo")
    assert run(err.splitlines()[-1].replace("stratagem", ""))[0] == 0


def test_help_and_validate_import_nothing_heavy(run):
    run("plan domain.pddl small/p1.pddl -o plan")
    for command in (["--help"], ["validate", "domain.pddl", "small/p1.pddl", "plan"]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "stratagem", *command], capture_output=True
        )
        assert (done.returncode, b"numpy" in done.stderr) == (0, False)


def test_after_warmup_nothing_is_compiled(run):
    def fresh(command):
        return subprocess.run(
            [sys.executable, "-m", "stratagem", *command.split()], capture_output=True, check=True
        )

    fresh("warmup")
    for command in (
        "plan domain.pddl large.pddl",
        "learn domain.pddl small -o m --recipe paper --set max_updates=2",
    ):
        assert b"Compiling" not in fresh(command).stderr
