"""Trains on the domains of the IPC 2023 learning track, and solves their test problems.

    python -m benchmarks.learning SUITE FOLDER [--problems '*/p?3'] [--planners auto policy wastar none lama]

SUITE is a clone of ipc2023-learning/benchmarks. Models and results go to FOLDER. Run it again to go on where
it stopped, or to print the table.
The planner `none` is `--search auto` without a model, and `lama` is Fast Downward's `lama-first`.
"""

import argparse
import itertools
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import stratagem
from benchmarks import classical
from stratagem.training.progress import Stop

DOMAINS = "blocksworld childsnack ferry floortile miconic rovers satellite sokoban spanner transport"
SECONDS, MEBIBYTES = 60, 8192


def run(*args):
    subprocess.run([sys.executable, "-m", "stratagem", *map(str, args)], check=True, stdout=sys.stderr)


def train(source, model, seed, options):
    done = stratagem.load_model(model).checkpoint if model.exists() else {}
    left = options.seconds - done.get("seconds", 0)
    if done.get("stopped") not in (Stop.CONVERGED, Stop.TIME_LIMIT, Stop.MAX_UPDATES) and left > 0:
        flags = ["--recipe", options.recipe, "--seed", seed, "--time-limit", left, *["--resume"] * bool(done)]
        flags += [f"--set={change}" for change in options.set]
        run("learn", source / "domain.pddl", source / "training", "-o", model, *flags)


def costs_of(planner, source, model, options):
    """For each problem, the cost of the planner's plan or None."""
    problems = sorted((source / "testing").glob(f"{options.problems}.pddl"))
    results = options.folder / f"{source.name if planner in ('none', 'lama') else model.stem}-{planner}.jsonl"
    if planner == "lama":
        run_lama(source / "domain.pddl", problems, results)
    else:
        flags = [] if planner == "none" else ["--model", model, "--search", planner]
        flags += ["--time-limit", SECONDS, "--memory-limit", MEBIBYTES, "--threads", 1, "-o", results]
        run("evaluate", source / "domain.pddl", *problems, *flags, "--workers", options.workers)
    records = read(results)
    return {problem: records[problem].get("cost") for problem in problems}


def run_lama(domain, problems, results):
    for problem in sorted(set(problems) - read(results).keys()):
        record = classical.measure(classical.command("lama", domain, problem), SECONDS, MEBIBYTES)
        with results.open("a") as file:
            print(json.dumps({"problem": str(problem), **record}), file=file)


def read(results):
    records = map(json.loads, results.read_text().splitlines() if results.exists() else ())
    return {Path(record["problem"]): record for record in records}


def cell(costs, references):
    ratios = [cost / references[problem] for problem, cost in costs.items() if cost is not None]
    return f"{len(ratios)} ({fmean(ratios):.2f})" if ratios else "0"


def summarise(costs):
    for planner, own in costs.items():
        print(f"{planner} solves {sum(cost is not None for cost in own.values())} of {len(own)}")
        if planner != "lama" and "lama" in costs:
            both = [(a, b) for a, b in zip(own.values(), costs["lama"].values(), strict=True) if a and b]
            ours, theirs = (sum(pair[side] for pair in both) for side in range(2))
            print(f"  {ours:,.0f} steps against LAMA's {theirs:,.0f}, on the {len(both)} that both solve")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=lambda path: Path(path).resolve())
    parser.add_argument("folder", type=Path)
    parser.add_argument("--domains", nargs="+", default=DOMAINS.split())
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seconds", type=float, default=300, help="the most training for each model")
    parser.add_argument("--committed", action="store_true", help="test benchmarks/models, and train nothing")
    parser.add_argument("--planners", nargs="*", default=["auto"])
    parser.add_argument("--problems", default="*/*", help="a pattern under testing, such as easy/* or */p?3")
    parser.add_argument("--workers", type=int, default=2, help="problems at a time")
    return parser.parse_args()


def main():
    options = parse_options()
    options.folder.mkdir(parents=True, exist_ok=True)
    bounds = json.loads((options.suite / "solutions/upper_bounds.json").read_text())
    references = {options.suite / name: cost for name, cost in bounds.items()}
    rows = [
        ["Domain", "Seed", "Training, s", "Updates", *options.planners],
        ["---"] * (4 + len(options.planners)),
    ]
    totals = {planner: {} for planner in options.planners}
    for seed, domain in itertools.product(options.seeds, options.domains):
        source, name = options.suite / domain, "-".join([domain, options.recipe, *options.set, str(seed)])
        if options.committed:
            model = Path(__file__).parent / f"models/ipc2023-{domain}.safetensors"
        else:
            train(source, model := options.folder / f"{name}.safetensors", seed, options)
        training = stratagem.load_model(model).checkpoint
        rows.append([domain, seed, f"{training['seconds']:.0f}", f"{training['updates']:,}"])
        for planner in options.planners:
            costs = costs_of(planner, source, model, options)
            rows[-1].append(cell(costs, references))
            totals[planner] |= {(seed, problem): cost for problem, cost in costs.items()}
    print("Problems solved, and in brackets the mean ratio of their cost to the reference\n")
    print(*(f"| {' | '.join(map(str, row))} |" for row in rows), "", sep="\n")
    summarise(totals)


if __name__ == "__main__":
    main()
