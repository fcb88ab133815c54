"""Trains on IPC 2023 learning-track domains, and solves their test problems with the model alone.

    python benchmarks/learning.py SUITE FOLDER [--domains ...] [--seeds ...]

SUITE has DOMAIN/domain.pddl, DOMAIN/training and DOMAIN/testing/{easy,medium,hard}. Models and results go to
FOLDER. Run it again to go on where it stopped, or to print the table.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import stratagem
from stratagem.training.progress import Stop


def run(*args):
    subprocess.run([sys.executable, "-m", "stratagem", *map(str, args)], check=True)


def train(source, model, seed, options):
    done = stratagem.load_model(model).checkpoint if model.exists() else {}
    left = options.seconds - done.get("seconds", 0)
    if done.get("stopped") not in (Stop.CONVERGED, Stop.TIME_LIMIT) and left > 0:
        flags = ["--recipe", options.recipe, "--seed", seed, "--time-limit", left, *["--resume"] * bool(done)]
        run("learn", source / "domain.pddl", source / "training", "-o", model, *flags)


def test(source, model, results, options):
    problems = sorted((source / "testing").glob(f"{options.problems}.pddl"))
    flags = ["--search", options.search, "--time-limit", 60, "--memory-limit", 2048, "--threads", 1]
    run("evaluate", source / "domain.pddl", *problems, "--model", model, *flags, "-o", results)
    records = map(json.loads, results.read_text().splitlines())
    return [record for record in records if Path(record["problem"]) in problems]


def row(domain, seed, model, records):
    training, solved = stratagem.load_model(model).checkpoint, [r for r in records if r["plan"] is not None]
    cells = [
        domain,
        seed,
        f"{training['seconds']:.0f} s",
        f"{training['updates']:,}",
        f"{len(solved)} of {len(records)}",
        f"{sum(len(record['plan']) for record in solved):,}",
        f"{max((record['seconds'] for record in solved), default=0):.1f} s",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--domains", nargs="+", default=["blocksworld", "ferry", "miconic", "spanner"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--seconds", type=float, default=300, help="the most training for each model")
    parser.add_argument("--search", default="policy")
    parser.add_argument("--problems", default="*/*", help="a pattern under testing, such as easy/* or */p?3")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    rows = ["| Domain | Seed | Training | Updates | Solved | Steps in all | Slowest |", "|---" * 7 + "|"]
    for seed in options.seeds:
        for domain in options.domains:
            source, name = options.suite.resolve() / domain, f"{domain}-{options.recipe}-{seed}"
            model = options.folder / f"{name}.safetensors"
            train(source, model, seed, options)
            records = test(source, model, options.folder / f"{name}-{options.search}.jsonl", options)
            rows.append(row(domain, seed, model, records))
    print("\n".join(rows))


if __name__ == "__main__":
    main()
