"""Runs Stratagem beside Fast Downward on competition tasks, and compares them.

    python benchmarks/classical.py run FOLDER RESULTS.jsonl lama auto lmcut optimal
    python benchmarks/classical.py report RESULTS.jsonl

FOLDER has a `tasks.tsv` that pairs domain files with problems. Each planner is a process of its own, and the
limits hold for its whole process tree. Times are CPU seconds. A run skips what the results already have.
Domains come in a fixed random order, so the first few are a fair sample.
"""

import argparse
import contextlib
import csv
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import psutil

PEERS = {"auto": "lama", "optimal": "lmcut"}
POSITIONS = {"lama": (1, -1), "auto": (1, -1), "lmcut": (0, 1), "optimal": (0, 1)}
"""Which of each domain's tasks a planner gets."""
STATUSES = {0: "solved", 10: "unsolvable", 11: "unsolvable", 12: "gave_up", 34: "unsupported"}
STATUSES |= {20: "out_of_memory", 22: "out_of_memory", 21: "timeout", 23: "timeout"}


def command(planner, domain, problem):
    """The command that writes a plan to the file `plan`."""
    if planner in PEERS:
        return [sys.executable, "-m", "stratagem", "plan", domain, problem, "--search", planner, "-o", "plan"]
    driver = Path(find_spec("up_fast_downward").origin).parent / "downward" / "fast-downward.py"
    start = [sys.executable, driver, "--plan-file", "plan"]
    if planner == "lama":
        return [*start, "--alias", "lama-first", domain, problem]
    return [*start, domain, problem, "--search", "astar(lmcut())"]


def measure(arguments, seconds, mebibytes):
    """Run a planner in an empty folder, and return its status, CPU time and plan cost."""
    with tempfile.TemporaryDirectory() as folder:
        root = psutil.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        status = None
        while not (ended := os.wait4(root.pid, os.WNOHANG))[0]:
            with contextlib.suppress(psutil.NoSuchProcess):
                tree = [root, *root.children(recursive=True)]
                if sum(sum(process.cpu_times()[:4]) for process in tree) > seconds:
                    status = "timeout"
                elif sum(process.memory_info().rss for process in tree) > mebibytes << 20:
                    status = "out_of_memory"
                for process in tree if status else ():
                    process.kill()
            time.sleep(0.2)
        used = ended[2].ru_utime + ended[2].ru_stime
        if status or used > seconds:
            return {"status": status or "timeout"}
        code = os.waitstatus_to_exitcode(ended[1])
        record = {"status": STATUSES.get(code, f"exit code {code}"), "seconds": round(used, 3)}
        if code == 0:
            record["cost"] = float(re.search(r"; cost = (\S+)", Path(folder, "plan").read_text())[1])
        return record


def shuffled_domains(folder):
    """Each is a list of its tasks, as the paths of a domain file and a problem."""
    domains = {}
    with (folder / "tasks.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            domains.setdefault(Path(row["problem"]).parent, []).append((row["domain"], row["problem"]))
    return random.Random(0).sample(list(domains.values()), len(domains))


def read_results(path):
    results = {planner: {} for planner in POSITIONS}
    for record in map(json.loads, path.read_text().splitlines() if path.exists() else ()):
        results[record["planner"]][record["problem"]] = record
    return results


def run(args):
    for tasks, planner in itertools.product(shuffled_domains(args.folder)[: args.domains], args.planners):
        results = read_results(args.results)
        for domain, problem in (tasks[position] for position in POSITIONS[planner]):
            peers_status = results.get(PEERS.get(planner), {}).get(problem, {}).get("status")
            if problem in results[planner] or peers_status == "unsupported":
                continue
            if not re.search(args.only, problem):
                continue
            paths = [(args.folder / name).resolve() for name in (domain, problem)]
            record = {"planner": planner, "problem": problem}
            record |= measure(command(planner, *paths), args.seconds, args.mebibytes)
            with args.results.open("a") as file:
                print(json.dumps(record), file=file)


def report(args):
    results = read_results(args.results)
    for ours, peer in PEERS.items():
        pairs = [(r, results[peer][name]) for name, r in results[ours].items() if name in results[peer]]
        both = [(a, b) for a, b in pairs if a["status"] == b["status"] == "solved"]
        print(f"{ours} and {peer}, on {len(pairs)} tasks")
        for side, planner in enumerate((ours, peer)):
            solved = [pair for pair in pairs if pair[side]["status"] == "solved"]
            alone = sorted(pair[side]["problem"] for pair in solved if pair not in both)
            print(f"  {planner} solves {len(solved)}, and {len(alone)} of them alone", *alone, sep="\n    ")
        speedups = [b["seconds"] / a["seconds"] for a, b in both if b["seconds"] > 1]
        ratios = [a["cost"] / b["cost"] for a, b in both if a["cost"] and b["cost"]]
        if speedups:
            mean = statistics.geometric_mean(speedups)
            print(f"  {mean:.2f} times as fast on the {len(speedups)} where {peer} needs over 1 s")
        if ratios:
            different = sum(a["cost"] != b["cost"] for a, b in both)
            print(f"  cost ratio {statistics.geometric_mean(ratios):.3f}; {different} of {len(both)} differ")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    runner = commands.add_parser("run")
    runner.add_argument("folder", type=Path)
    runner.add_argument("results", type=Path)
    runner.add_argument("planners", nargs="+", choices=POSITIONS)
    runner.add_argument("--only", default="", help="a regular expression for the problems' paths")
    runner.add_argument("--domains", type=int, help="run only the first so many")
    runner.add_argument("--seconds", type=float, default=30)
    runner.add_argument("--mebibytes", type=int, default=4096)
    runner.set_defaults(action=run)
    reporter = commands.add_parser("report")
    reporter.add_argument("results", type=Path)
    reporter.set_defaults(action=report)
    args = parser.parse_args()
    args.action(args)


if __name__ == "__main__":
    main()
