"""Times Stratagem beside the original PDDLStream, on the original's examples and pyrobosim's demos.

    python benchmarks/streams_peer.py ORIGINAL --demo DEMO_PDDL_PY [--only WORD...] [--side S] [--whole]

ORIGINAL is a built checkout of caelan/pddlstream, and DEMO_PDDL_PY is pyrobosim's examples/demo_pddl.py.
Both sides run the same unchanged programs, each in a process of its own with no display. The figure is the
CPU time of the call to the solver, its subprocesses included, less the time in the user's procedures: the
median of seven seeds after one run to warm up. The original stops once it has used 8 s or has failed, and
Stratagem then runs the same seeds. A program that would improve its plan stops at the first.
With --whole, each program instead runs once to its end, as it is.
"""

import argparse
import builtins
import contextlib
import importlib
import json
import math
import os
import random
import resource
import runpy
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from unittest import mock

EXAMPLES = """blocksworld.run blocksworld.run_derived ipc.rovers.run ipc.satellites.run kitchen.run motion.run
    table_belief.run discrete_belief.run discrete_tamp.run discrete_tamp.push.run continuous_tamp.run
    continuous_tamp.idtmp.run continuous_tamp.ffrob.run continuous_tamp.rmmp.run
    continuous_tamp.unfactored.run continuous_tamp.satisfy continuous_tamp.diverse
    advanced.adl.run advanced.adl.run_goal advanced.counting.run
    advanced.defer.run advanced.exogenous.run advanced.fluent.run advanced.satisfy.run advanced.wild.run
    advanced.multi_cost advanced.storage"""
DEMOS = """01_simple 02_derived 03_nav_stream 04_nav_manip_stream 05_nav_grasp_stream
    06_open_close_detect"""
SOLVERS = {
    "meta": ["solve"],
    "focused": ["solve_adaptive", "solve_focused"],
    "incremental": ["solve_incremental"],
    "search": ["solve_from_pddl"],
    "satisfaction": ["constraint_satisfaction"],
}
PATIENCE = 8


class Stop(BaseException):
    """Leaves the program."""


def cpu_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Meter:
    """Stands between a program and `pddlstream`, whichever that is."""

    def __init__(self, limit, whole):
        self.limit, self.whole = limit, whole
        self.runs, self.user, self.is_inside = [], 0.0, False
        for name, solvers in SOLVERS.items():
            module = importlib.import_module(f"pddlstream.algorithms.{name}")
            vars(module).update({solver: self.solver(getattr(module, solver)) for solver in solvers})
        wrappers = importlib.import_module("pddlstream.language.generator")
        if not whole:
            importlib.import_module("pddlstream.utils").Profiler = lambda **_: contextlib.nullcontext()
            for name in ("from_fn", "from_test", "from_list_fn", "from_gen_fn"):
                setattr(wrappers, name, self.wrapper(getattr(wrappers, name), name == "from_gen_fn"))

    def timed(self, function):
        if hasattr(function, "is_timed") or function.__module__.startswith(("pddlstream", "stratagem")):
            return function

        def call(*arguments, **keywords):
            start = time.thread_time()
            try:
                return function(*arguments, **keywords)
            finally:
                self.user += time.thread_time() - start

        call.is_timed = True
        return call

    def wrapper(self, wrap, is_generator):
        def generator(function):
            def generate(*arguments, **keywords):
                items, end = iter(self.timed(function)(*arguments, **keywords)), object()
                return iter(self.timed(lambda: next(items, end)), end)

            return generate

        return lambda function: wrap(generator(function) if is_generator else self.timed(function))

    def solver(self, solve):
        def call(problem, *arguments, **options):
            if self.is_inside:
                return solve(problem, *arguments, **options)
            if not self.whole:
                options |= {"success_cost": math.inf} if "success_cost" in options else {}
                if isinstance(procedures := getattr(problem, "stream_map", None), dict):
                    problem = problem._replace(stream_map={k: self.timed(f) for k, f in procedures.items()})
            self.user, self.is_inside, start, solved = 0.0, True, cpu_time(), False
            signal.setitimer(signal.ITIMER_PROF, self.limit)
            try:
                result = solve(problem, *arguments, **options)
                solved = result[0] is not None
                cost = result[1]
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
                total, self.is_inside = cpu_time() - start, False
                run = {"solved": solved, "total": total, "own": total - self.user}
                self.runs.append(run | {"cost": cost if solved else None})
            if not self.whole:
                raise Stop
            return result

        return call


def run_program(name, demo):
    if name not in DEMOS.split():
        sys.argv = [name]
        runpy.run_module(f"examples.{name}", run_name="__main__")
        return
    script = runpy.run_path(demo)
    world = script["load_world"]()
    world.gui = mock.Mock()  # the script waits for a window
    with mock.patch.object(type(world.robots[0]), "execute_plan"):
        script["start_planner"](
            world, argparse.Namespace(example=name, verbose=False, search_sample_ratio=0.5)
        )


def work(arguments):
    """Run one program on one side, and print its measurements."""
    import numpy as np

    def stop(*_):
        raise Stop

    warnings.simplefilter("ignore")
    np.product, np.mat = np.prod, np.asmatrix  # three examples were written for NumPy 1
    builtins.input = lambda *_: ""
    sys.modules |= {name: mock.MagicMock() for name in ("tkinter", "pyrobosim.gui")}
    sys.modules["tkinter"].Toplevel().geometry.return_value = "1x1+0+0"
    time.sleep = lambda _: None
    sys.path.insert(0, arguments.original)
    signal.signal(signal.SIGPROF, stop)
    if arguments.side == "stratagem":
        from stratagem.streams import install_as_pddlstream, warm_up

        install_as_pddlstream()
        warm_up()
    meter, error = Meter(arguments.limit, arguments.whole), None
    with open(os.devnull, "w") as quiet, contextlib.redirect_stdout(quiet):  # noqa: PTH123
        for seed in [0] if arguments.whole else [0, *range(arguments.seeds)]:
            random.seed(seed)
            np.random.seed(seed)
            try:
                run_program(arguments.worker, arguments.demo)
            except Stop:
                pass
            except Exception as failure:
                error = f"{type(failure).__name__}: {failure}"[:100]
            is_slow = arguments.side == "original" and sum(run["total"] for run in meter.runs) > PATIENCE
            if error or is_slow or not all(run["solved"] for run in meter.runs):
                break
    runs = meter.runs[1:] or meter.runs
    result = {key: statistics.median(run[key] for run in runs) for key in ("total", "own") if runs}
    result |= {
        "solved": bool(runs) and all(run["solved"] for run in runs),
        "error": error,
        "seeds": len(runs),
    }
    result |= {"cost": runs and runs[-1]["cost"], "slowest": max((run["total"] for run in runs), default=0)}
    print(json.dumps(result | {"mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}))


def measure(name, side, seeds):
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            __file__,
            *sys.argv[1:],
            "--worker",
            name,
            "--side",
            side,
            "--seeds",
            str(seeds),
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        return {"solved": False, "error": done.stderr.strip().rpartition("\n")[2][:100]}
    return json.loads(done.stdout.splitlines()[-1])


def describe(result):
    if "own" not in result:
        return f"fails: {result['error']}"
    text = f"{1000 * result['own']:8.1f} ms own, {result['slowest']:6.2f} s at most, {result['mb']:4.0f} MB, "
    text += f"cost {result['cost']:<7.4g}" if result["solved"] else "UNSOLVED    "
    return text + (f" then {result['error']}" if result["error"] else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("original", help="an absolute path")
    parser.add_argument("--demo", help="an absolute path")
    parser.add_argument(
        "--only", nargs="+", default=[""], help="programs whose names have any of these words"
    )
    parser.add_argument("--side", choices=["stratagem", "original"])
    parser.add_argument("--limit", type=float, default=60, help="CPU seconds for one solve")
    parser.add_argument("--seeds", type=int, default=7)
    parser.add_argument("--whole", action="store_true")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.worker:
        work(arguments)
        return
    ratios, solved_by_both = {}, []
    for name in EXAMPLES.split() + (DEMOS.split() if arguments.demo else []):
        if any(word in name for word in arguments.only):
            results = [measure(name, arguments.side or "original", arguments.seeds)]
            if not arguments.side:
                results.insert(0, measure(name, "stratagem", results[0].get("seeds") or arguments.seeds))
            # A side that ran out of time counts with the time that it used. One that crashed does not.
            ran = len(results) == 2 and all("own" in r and (r["solved"] or not r["error"]) for r in results)
            if ran and any(result["solved"] for result in results):
                ratios[name] = results[1]["own"] / results[0]["own"]
                solved_by_both += [ratios[name]] * all(result["solved"] for result in results)
            ratio = f"{ratios[name]:7.1f}x" if name in ratios else " " * 8
            print(f"{name:31}{ratio}", *map(describe, results), sep=" | ", flush=True)
    if ratios:
        mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.get)
        print(f"geometric mean over {len(ratios)}: {mean:.1f}x; least: {ratios[worst]:.1f}x on {worst}")
        mean = statistics.geometric_mean(solved_by_both)
        print(f"over the {len(solved_by_both)} that both solve: {mean:.1f}x")


if __name__ == "__main__":
    main()
