"""Costs: the near shelf is taken by another block, and the far one free. Clearing the near one is cheaper.

python examples/obstruction.py [PICTURE]
"""

import sys

from line import draw, line_problem

from stratagem.streams import Or, print_solution, solve

REGIONS = {"table": (-16.0, 1.0), "near": (3.0, 6.0), "far": (36.0, 40.0)}
BLOCKS = {"a": -6.0, "b": 4.5}
BEST_COST = 4.0 + 4.5 + 4.5 + 6.0 + 10.0
"""Two picks and places, and the gripper's way: to b, to the table's edge, to a, to the near shelf."""


def problem(seed=0):
    fits = [("a", "near"), ("a", "far"), ("b", "table")]
    return line_problem(BLOCKS, REGIONS, fits, Or(("In", "a", "near"), ("In", "a", "far")), seed)


if __name__ == "__main__":
    solution = solve(problem(), success_cost=0, max_time=1)
    for _, cost, seconds in solution.improvements:
        print(f"cost {cost:.3f} after {seconds:.3f} s")
    print_solution(solution)
    for picture in sys.argv[1:]:
        draw(BLOCKS, REGIONS, solution.plan, picture)
