"""Measures the robot scenes. Every plan is replayed, and all times are CPU seconds, samplers included.

    python benchmarks/robots.py targets|harder RESULTS.jsonl
    python benchmarks/robots.py paper RESULTS.jsonl [--plot PICTURE]
    python benchmarks/robots.py peer RESULTS.jsonl --original FOLDER

`targets` runs the default algorithm on each scene, and `harder` on more blocks or uniform placements.
`paper` runs all four algorithms on the paper's three domains.
`peer` runs caelan/pddlstream, from a built checkout, in turns with us on the same problems and samplers.
Runs that the file has are skipped, so a stopped command can go on.
"""

import argparse
import contextlib
import io
import json
import math
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from streams_peer import Stop, cpu_time

from stratagem import clock, robots
from stratagem.streams import knowledge, solve, warm_up
from stratagem.streams.procedures import Once

ALGORITHMS = ("adaptive", "binding", "focused", "incremental")
SCENES = {
    "packed": robots.packed,
    "packed, uniform": lambda size, seed: robots.packed(size, seed, tidy=False),
    "blocked": robots.blocked,
    "rovers": robots.rovers,
    "kitchen": robots.kitchen,
}
KITCHEN = [("kitchen", task) for task in ("serve", "cook", "stack")]
PAPER = [("packed", 5), ("blocked", 1), ("rovers", 4)]
PEER = {("packed", 3): 20, ("packed", 4): 10, **dict.fromkeys(KITCHEN, 10), **dict.fromkeys(PAPER, 5)}
"""The numbers of seeds. There are fewer where the original runs into the limit."""
PEER_LIMIT, LIMIT, LONG_LIMIT = 10, 30, 120
GOOD, GOOD_ENOUGH = 1.1, 1.02
"""Times the best cost. A run on `blocked` is judged by when it gets to the first, and stops at the second."""


class Run(NamedTuple):
    scene: str
    size: int | str
    algorithm: str
    seed: int
    limit: float = LIMIT
    stop_at: float = math.inf


class Results:
    def __init__(self, path, original):
        self.path, self.original = path, original
        lines = path.read_text().splitlines() if path.exists() else []
        self.records = {Run(*record["run"]): record for record in map(json.loads, lines)}

    def get(self, run):
        """A long run also serves as a shorter one."""
        run = long if (long := run._replace(limit=LONG_LIMIT, stop_at=0)) in self.records else run
        if run not in self.records:
            task = SCENES[run.scene](run.size, run.seed)
            start = cpu_time()
            plans = (
                solve_original(task, run, self.original)
                if run.algorithm == "original"
                else solve_ours(task, run)
            )
            record = {"run": run, "seconds": cpu_time() - start, "plans": []}
            for plan, cost, seconds in plans:
                task.replay(task.trajectory(plan))
                moved = sorted({args[1] for name, args in plan if name == "pick"})
                record["plans"].append({"seconds": seconds, "cost": cost, "moved": moved})
            self.records[run] = record
            with self.path.open("a") as file:
                file.write(json.dumps(record) + "\n")
            print(*run, f"{record['seconds']:.1f} s", [round(p[1], 1) for p in plans[-1:]], file=sys.stderr)
        return self.records[run]

    def time_to(self, run, cost=math.inf):
        """Infinite if no plan costs so little in time."""
        plans = self.get(run)["plans"]
        return min(
            (p["seconds"] for p in plans if p["cost"] <= cost and p["seconds"] <= run.limit), default=math.inf
        )

    def cost_at(self, run, seconds):
        return min((p["cost"] for p in self.get(run)["plans"] if p["seconds"] <= seconds), default=math.inf)

    def best_costs(self):
        """Of `blocked`. The seed moves only the far block, so one long run of each serves all seeds."""
        runs = {name: Run("blocked", 1, name, 0, LONG_LIMIT, 0) for name in ALGORITHMS}
        return {name: self.cost_at(run, LONG_LIMIT) for name, run in runs.items()}


def solve_ours(task, run):
    algorithm = "adaptive" if run.algorithm == "ours" else run.algorithm
    return solve(task.problem, algorithm, max_time=run.limit, success_cost=run.stop_at).improvements


def solve_original(task, run, folder):
    """Its Adaptive, with the options of its own robot examples, and hints on the order of streams."""
    sys.path.insert(0, folder)
    from pddlstream.algorithms.common import SolutionStore
    from pddlstream.algorithms.meta import solve
    from pddlstream.language.constants import PDDLProblem
    from pddlstream.language.conversion import revert_solution
    from pddlstream.language.generator import BoundedGenerator
    from pddlstream.language.stream import StreamInfo

    def adapted(procedure):
        def call(*inputs, **fluents):
            items = procedure(*inputs, **fluents)
            return BoundedGenerator(items, max_calls=1) if type(items) is Once else items

        return call

    found, add_plan = [], SolutionStore.add_plan

    def note_plan(store, plan, cost):
        """It overruns its limit and is then stopped, so its plans are taken as they come."""
        add_plan(store, plan, cost)
        found[:] = store.solutions

    def stop(*_):
        raise Stop

    hints = {name: StreamInfo(p_success=0.01) for name in ("apart", "hand-clear", "arm-clear", "unhidden")}
    hints |= {name: StreamInfo(overhead=10) for name in ("reach", "pouring", "pressing", "viewpoint")}
    hints |= {
        name: StreamInfo(overhead=100) for name in task.problem.stream_map if name.endswith(("path", "route"))
    }
    procedures = {name: adapted(procedure) for name, procedure in task.problem.stream_map.items()}
    options = {"planner": "ff-astar" if run.stop_at < math.inf else "ff-wastar3", "search_sample_ratio": 2}
    options |= {
        "unit_efforts": True,
        "effort_weight": 1e-3 if run.stop_at < math.inf else 1,
        "max_planner_time": 10,
    }
    options |= {"stream_info": {name: hint for name, hint in hints.items() if name in procedures}}
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, run.limit + 1)
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        contextlib.redirect_stdout(io.StringIO()),
        mock.patch.object(SolutionStore, "add_plan", note_plan),
        contextlib.suppress(Stop),
    ):
        problem = PDDLProblem(*task.problem._replace(stream_map=procedures))
        solve(problem, "adaptive", max_time=run.limit, success_cost=run.stop_at, verbose=False, **options)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return [(revert_solution(own.plan, own.cost, {})[0], own.cost, own.time) for own in found]


def summary(times):
    solved = sum(map(math.isfinite, times))
    return (
        f"{solved:2} of {len(times)}, median {statistics.median(times):5.2f} s, slowest {max(times):5.2f} s"
    )


def runs_of(results, scene, size, algorithm, n_seeds, share=GOOD_ENOUGH, limit=LIMIT):
    """The runs, and the cost that counts as solving them."""
    best = min(results.best_costs().values()) if scene == "blocked" else math.inf
    return [Run(scene, size, algorithm, seed, limit, share * best) for seed in range(n_seeds)], GOOD * best


def targets(results, _):
    cases = [("packed", size, 20) for size in (5, 6, 7)] + [("rovers", 4, 20)]
    for scene, size, n_seeds in [*cases, *((*case, 10) for case in KITCHEN), ("blocked", 1, 10)]:
        runs, cost = runs_of(results, scene, size, "adaptive", n_seeds)
        print(f"{scene:16}{size!s:6}", summary([results.time_to(run, cost) for run in runs]), flush=True)
    print("blocked: best costs in", LONG_LIMIT, "s:", results.best_costs())
    good = [plan for run in runs for plan in results.get(run)["plans"] if plan["cost"] <= cost]
    print("blocked: the plans within 10% move", {tuple(plan["moved"]) for plan in good})


def harder(results, arguments):
    for scene, size in [*(("packed, uniform", size) for size in (5, 6, 7)), ("packed", 8)]:
        runs, _ = runs_of(results, scene, size, "adaptive", arguments.seeds)
        print(f"{scene:16}{size:<6}", summary([results.time_to(run) for run in runs]), flush=True)


def paper(results, arguments):
    curves = {}
    for scene, size in PAPER:
        for algorithm in ALGORITHMS:
            runs, cost = runs_of(results, scene, size, algorithm, arguments.seeds)
            curves[scene, algorithm] = runs
            line = f"{scene:16}{algorithm:12} {summary([results.time_to(run) for run in runs])}"
            line += f", last cost {statistics.median(results.cost_at(run, LIMIT) for run in runs):.1f}"
            good = f"; within 10%: {summary([results.time_to(run, cost) for run in runs])}"
            print(line + good * (scene == "blocked"), flush=True)
    if arguments.plot:
        plot(results, curves, arguments.plot)


def plot(results, curves, file):
    import numpy as np
    from matplotlib.figure import Figure

    figure, moments = Figure(figsize=(10, 5.6), layout="constrained"), np.geomspace(0.03, LIMIT, 300)
    grid = figure.subplots(2, len(PAPER), sharex=True)
    for (scene, size), (above, below) in zip(PAPER, grid.T, strict=True):
        for algorithm in ALGORITHMS:
            costs = np.array(
                [[results.cost_at(run, at) for at in moments] for run in curves[scene, algorithm]]
            )
            above.plot(moments, 100 * np.isfinite(costs).mean(0), label=algorithm.title())
            below.plot(moments, np.median(costs, axis=0))
        above.set(title=f"{scene} ({size})", ylim=(-3, 103), xscale="log")
        below.set(xlabel="CPU seconds", ylim=(0, None))
    grid[0, 0].set_ylabel("solved, %")
    grid[1, 0].set_ylabel("median cost")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(ALGORITHMS))
    figure.savefig(file, dpi=80)


def peer(results, arguments):
    """Our side has a name of its own, so that it runs again, in turns with the original."""
    for (scene, size), n_seeds in PEER.items():
        (ours, cost), (theirs, _) = (
            runs_of(results, scene, size, side, n_seeds, GOOD, PEER_LIMIT) for side in ("ours", "original")
        )
        for label, goal in {
            "first plan": math.inf,
            **({"within 10%": cost} if scene == "blocked" else {}),
        }.items():
            pairs = [[results.time_to(run, goal) for run in pair] for pair in zip(ours, theirs, strict=True)]
            mine, other = zip(*pairs, strict=True)
            ratio = min(statistics.median(other), PEER_LIMIT) / min(statistics.median(mine), PEER_LIMIT)
            print(
                f"{scene:8}{size!s:6}{label} {ratio:5.1f}x | {summary(mine)} | {summary(other)}", flush=True
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["targets", "harder", "paper", "peer"])
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=10, help="for harder and paper")
    parser.add_argument("--plot")
    parser.add_argument("--original", help="an absolute path")
    arguments = parser.parse_args()
    if arguments.what == "peer" and not arguments.original:
        parser.error("peer needs --original")
    warm_up()
    # Both planners share out their work by the clock, so both get the one by which they are judged.
    clock.now = knowledge.perf_counter = time.process_time
    if arguments.original:
        time.time = cpu_time
    globals()[arguments.what](Results(arguments.results, arguments.original), arguments)


if __name__ == "__main__":
    main()
