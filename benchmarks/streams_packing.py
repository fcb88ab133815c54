"""Times the default algorithm on line packing: N blocks of width 2 into a tray of width 2N + 1.

    python benchmarks/streams_packing.py [--sizes N...] [--seeds N] [--limit SECONDS]

The times are CPU seconds of `solve`, warm and with the samplers. An unsolved seed counts as infinite.
"""

import argparse
import math
import statistics
import sys
import time
from pathlib import Path

from stratagem.streams import solve, warm_up

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import packing


def measure(size, seed, limit):
    start = time.process_time()
    plan = solve(packing.problem(size, seed), max_time=limit).plan
    return math.inf if plan is None else time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[3, 4, 5, 6, 7, 8])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--limit", type=float, default=60)
    arguments = parser.parse_args()
    warm_up()
    for size in arguments.sizes:
        times = [measure(size, seed, arguments.limit) for seed in range(arguments.seeds)]
        each = " ".join(f"{seconds:.2f}" for seconds in times)
        print(f"{size} blocks: median {statistics.median(times):.3f} s ({each})", flush=True)


if __name__ == "__main__":
    main()
