"""Checks that PushWorld's published solutions are valid plans in our encoding.

    python benchmarks/pushworld_solutions.py CLONE

CLONE is a copy of github.com/google-deepmind/pushworld.
"""

import re
import sys
from pathlib import Path

from stratagem.pddl import validate_plan
from stratagem.puzzles import read_puzzles

WAYS = {"U": "up", "D": "down", "L": "left", "R": "right"}


def main():
    folder, valid = Path(sys.argv[1], "benchmark"), []
    for path in sorted(folder.glob("puzzles/level[1-4]/*.pwp")):
        solution = folder / "solutions" / path.parent.name / f"{path.stem}.yaml"
        moves = re.search(r"^plan:\s*([UDLR]+)", solution.read_text(), re.MULTILINE)[1]
        [problem] = read_puzzles("pushworld", path)
        validation = validate_plan(problem, [("move", WAYS[move]) for move in moves])
        valid.append(validation.valid)
        if not validation:
            print(f"{path}: {validation.message}", flush=True)
    print(f"{sum(valid)} of {len(valid)} solutions are valid.")
    return not (valid and all(valid))


if __name__ == "__main__":
    sys.exit(main())
