"""Tight packing: N blocks of width 2 go into a tray of width 2N + 1. The sampler knows nothing of the others.

python examples/packing.py [N [PICTURE]]
"""

import sys

from line import WIDTH, draw, line_problem

from stratagem.streams import And, print_solution, solve


def scene(n_blocks):
    blocks = {f"b{number}": -1.5 * WIDTH * (number + 1) for number in range(n_blocks)}
    return blocks, {"tray": (0.0, WIDTH * n_blocks + 1)}


def problem(n_blocks=3, seed=0):
    blocks, regions = scene(n_blocks)
    fits = [(block, "tray") for block in blocks]
    return line_problem(blocks, regions, fits, And(*(("In", *pair) for pair in fits)), seed)


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    solution = solve(problem(size), max_time=60)
    print_solution(solution)
    for picture in sys.argv[2:]:
        draw(*scene(size), solution.plan, picture)
