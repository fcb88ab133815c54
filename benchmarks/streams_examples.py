"""Measures Adaptive on two of our examples, warm and with the samplers, one process for all seeds.

    python benchmarks/streams_examples.py packing [--sizes N...] [--seeds N] [--limit SECONDS]
    python benchmarks/streams_examples.py rebinding [--seeds N]

`packing` puts N blocks of width 2 into a tray of width 2N + 1, and gives CPU seconds. An unsolved seed counts
as infinite. `rebinding` gives the cost that the obstruction example reaches in half a second.
"""

import argparse
import math
import statistics
import sys
import time
from pathlib import Path

from stratagem.streams import solve, warm_up

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import obstruction
import packing


def packing_time(size, seed, limit):
    start = time.process_time()
    plan = solve(packing.problem(size, seed), max_time=limit).plan
    return math.inf if plan is None else time.process_time() - start


def show(title, figures):
    each = " ".join(f"{figure:.2f}" for figure in figures)
    print(f"{title}: median {statistics.median(figures):.3f} ({each})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("example", choices=["packing", "rebinding"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[4, 5, 6, 7, 8])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--limit", type=float, default=60)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    warm_up()
    if arguments.example == "packing":
        for size in arguments.sizes:
            show(f"{size} blocks", [packing_time(size, seed, arguments.limit) for seed in seeds])
        return
    for rebind in (False, True):
        runs = [solve(obstruction.problem(s), success_cost=0, max_time=0.5, rebind=rebind) for s in seeds]
        show(f"rebind={rebind}, first plan", [run.improvements[0].cost for run in runs])
        show(f"rebind={rebind}, last plan", [run.cost for run in runs])


if __name__ == "__main__":
    main()
