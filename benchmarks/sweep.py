"""Time and peak memory of each command and API entry, on an input and on one ten times its size.

    python -m benchmarks.sweep [NAME...]

Each measurement has a process of its own, and counts CPU seconds. A command's include its start-up. A
function's leave out the making of its input and the loading of compiled code, but its memory does not.
"""

import contextlib
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import stratagem
from stratagem.pddl import format_problem

DOMAIN = """
(define (domain round) (:types stop letter)
  (:predicates (here ?s - stop) (lane ?a ?b - stop) (for ?l - letter ?s - stop) (posted ?l - letter))
  (:action walk :parameters (?a ?b - stop) :precondition (and (here ?a) (lane ?a ?b))
    :effect (and (here ?b) (not (here ?a))))
  (:action post :parameters (?l - letter ?s - stop) :precondition (and (here ?s) (for ?l ?s))
    :effect (posted ?l)))"""
MAIN = [sys.executable, "-m", "stratagem"]


def street(n, letters=5):
    """The parts of a problem, and a plan: a walk past `n` stops, with letters for some."""
    stops = [f"s{i}" for i in range(n)]
    due = {stops[n - 1 - i * n // letters]: f"l{i}" for i in range(letters)}
    lanes = list(zip(stops, stops[1:], strict=False))  # noqa: RUF007
    init = [("here", "s0"), *(("for", letter, stop) for stop, letter in due.items())]
    init += [("lane", *lane[::way]) for lane in lanes for way in (1, -1)]
    plan = [f"(post {due['s0']} s0)"] if "s0" in due else []
    for a, b in lanes:
        plan += [f"(walk {a} {b})", *([f"(post {due[b]} {b})"] if b in due else [])]
    objects = dict.fromkeys(stops, "stop") | dict.fromkeys(due.values(), "letter")
    return (objects, init, [("posted", letter) for letter in due.values()]), plan


def problem_of(n, letters=5):
    return stratagem.make_problem(stratagem.parse_domain(DOMAIN), *street(n, letters)[0])


def write_street(n, letters=5):
    Path("d").write_text(DOMAIN)
    Path("p").write_text(format_problem(problem_of(n, letters)))
    Path("plan").write_text("\n".join(street(n, letters)[1]))


def write_streets(count):
    write_street(10)
    Path("many").mkdir()
    text = [format_problem(problem_of(n, 3)) for n in range(4, 14)]
    for i in range(count):
        Path(f"many/{i}.pddl").write_text(text[i % 10].replace("l0", f"first{i}"))


def write_model(n):
    write_street(n)
    problems, settings = [problem_of(size, 2) for size in range(3, 9)], {"max_updates": 150}
    return stratagem.learn("d", problems, output="m", workers=1, settings=settings, on_warning=lambda _: None)


def write_results(count):
    rng, record = random.Random(0), {"status": "solved", "plan": [], "expansions": 1, "evaluations": 1}
    rows = (record | {"problem": f"p{i}", "cost": i + 1, "seconds": rng.random()} for i in range(count))
    Path("r.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_levels(count, width=5):
    level = "\n".join(["#" * (width + 4), "#@$" + " " * (width - 1) + ".#", "#" * (width + 4)])
    Path("levels").write_text("".join(f"; {i}\n{level}\n\n" for i in range(count)))


def write_picture(width):
    write_levels(1, width)
    stratagem.puzzles.import_puzzles("sokoban", ["levels"], "s")
    Path("plan").write_text(stratagem.plan("s/domain.pddl", "s/problems/levels-00000.pddl").plan_text())


COMMANDS = {
    "check": (10_000, "stops", write_street, "check d p"),
    "validate": (10_000, "steps", write_street, "validate d p plan"),
    "plan": (1000, "stops", write_street, "plan d p"),
    "plan, many goals": (300, "letters", lambda n: write_street(n, n), "plan d p"),
    "plan --search optimal": (100, "stops", write_street, "plan d p --search optimal"),
    "plan --anytime": (100, "stops", write_street, "plan d p --anytime"),
    "plan --model": (100, "stops", write_model, "plan d p --model m --threads 1"),
    "learn": (100, "problems", write_streets, "learn d many -o m --workers 1 --set max_updates=100"),
    "learn, on demand": (
        2000,
        "problems",
        write_streets,
        "learn d many -o m --workers 1 --set max_updates=100",
    ),
    "evaluate": (50, "problems", write_streets, "evaluate d many -o r.jsonl"),
    "report": (1000, "results", write_results, "report r.jsonl -o r.html"),
    "import": (1000, "levels", write_levels, "import sokoban levels -o s"),
    "show": (20, "columns", write_picture, "show s/domain.pddl s/problems/levels-00000.pddl plan -o s.gif"),
}


def walk(n):
    problem, plan = problem_of(n), street(n)[1]
    state = stratagem.initial_state(problem.domain, problem)
    yield
    for step in plan:
        state = state.apply(step)


def made(n):
    domain, parts = stratagem.parse_domain(DOMAIN), street(n)[0]
    yield
    stratagem.revise_problem(stratagem.make_problem(domain, *parts), goal="(here s1)")


def read(n):
    write_street(n)
    yield
    stratagem.read_problem("p", stratagem.read_domain("d"))


def traced(n):
    problem, plan = problem_of(n), street(n)[1]
    yield
    list(stratagem.trace_plan(problem, plan))


def valued(n):
    write_model(n)
    yield
    stratagem.load_model("m").values(stratagem.initial_state("d", "p"))


def environment(n):
    from stratagem.integrations.gymnasium import PDDLEnv

    write_street(n)
    yield
    env = PDDLEnv("d", "p")
    for _ in range(1000):
        env.step(env.action_masks().argmax())


def engine(n):
    from unified_planning.io import PDDLReader

    from stratagem.integrations.unified_planning import StratagemEngine

    write_street(n)
    problem = PDDLReader().parse_problem("d", "p")
    yield
    assert StratagemEngine().solve(problem).plan


def sampled(n):
    from stratagem import streams

    domain = """(define (domain d) (:predicates (Pin ?p) (Hole ?p ?h) (Set ?p))
      (:action set :parameters (?p ?h) :precondition (Hole ?p ?h) :effect (Set ?p)))"""
    stream = """(define (stream s)
      (:stream drill :inputs (?p) :domain (Pin ?p) :outputs (?h) :certified (Hole ?p ?h)))"""
    init, goal = [("Pin", f"p{i}") for i in range(n)], streams.And(*(("Set", f"p{i}") for i in range(n)))
    procedures = {"drill": streams.from_fn(lambda pin: (random.random(),))}
    yield
    assert streams.solve(streams.PDDLProblem(domain, {}, stream, procedures, init, goal)).plan


FUNCTIONS = {
    "read_domain, read_problem": (10_000, "stops", read),
    "make_problem, revise_problem": (10_000, "stops", made),
    "trace_plan": (10_000, "steps", traced),
    "State.apply": (2000, "steps", walk),
    "load_model, Model.values": (5000, "stops", valued),
    "PDDLEnv, 1,000 steps": (2000, "stops", environment),
    "StratagemEngine": (100, "stops", engine),
    "streams.solve": (100, "samples", sampled),
}
"""Each function makes its input, yields, and then does the work."""


@contextlib.contextmanager
def empty_folder():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield


def time_function(name, size):
    for each in (10, size):  # the first loads the compiled code
        with empty_folder():
            next(job := FUNCTIONS[name][2](each))
            started = time.process_time()
            next(job, None)
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def prepare(name, size, folder):
    import stratagem.puzzles  # noqa: F401

    with contextlib.chdir(folder):
        COMMANDS[name][2](size)


def measure(name, size):
    """CPU seconds and peak KiB. This process stays small, because a child's peak starts at its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, tempfile.TemporaryDirectory() as folder:
        if name in FUNCTIONS:
            return pool.submit(time_function, name, size).result()
        pool.submit(prepare, name, size, folder).result()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _, status, usage = os.wait4(
            subprocess.Popen([*MAIN, *COMMANDS[name][3].split()], cwd=folder, **quiet).pid, 0
        )
        assert status == 0, name
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def main():
    subprocess.run([*MAIN, "warmup"], check=True, stdout=sys.stderr)
    print("| Entry | Size | Seconds | At 10 times | MiB | At 10 times |\n|---|---" + "|--:" * 4 + "|")
    for name, (size, unit, *_) in (COMMANDS | FUNCTIONS).items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            (small, low), (large, high) = measure(name, size), measure(name, 10 * size)
            cells = f"{small:.2f} | {large:.2f} | {low / 1024:.0f} | {high / 1024:.0f}"
            print(f"| {name} | {size:,} {unit} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
