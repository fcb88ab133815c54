import importlib
import itertools
import math
import re
from pathlib import Path

import pytest

from stratagem.streams import solve
from tests.streams.samples import ALGORITHMS

ROOT = Path(__file__).parents[2]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module


def replay(plan, poses):
    """The blocks' last poses, after a check that none ever overlap."""
    poses = dict(poses)
    for name, args in plan:
        if name == "pick":
            assert poses.pop(args[0]) == args[1]
        elif name == "place":
            assert all(abs(args[1] - other) >= 2 for other in poses.values())
            poses[args[0]] = args[1]
    return poses


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_solves_every_example(example, algorithm):
    line, packing, obstruction, motion = map(example, ["line", "packing", "obstruction", "motion"])
    poses = replay(solve(line.problem(), algorithm, max_time=60).plan, line.BLOCKS)
    assert poses["b"] < 0 < poses["a"]
    poses = replay(solve(packing.problem(2), algorithm, max_time=60).plan, packing.scene(2)[0])
    assert all(1 <= pose <= 4 for pose in poses.values())
    assert replay(solve(obstruction.problem(), algorithm, max_time=60).plan, obstruction.BLOCKS)["a"] > 3
    plan, cost, _ = solve(motion.problem(), algorithm, max_time=60)
    points = [motion.START, *(step.args[1] for step in plan)]
    assert points[-1] == motion.GOAL
    assert cost == pytest.approx(sum(itertools.starmap(math.dist, itertools.pairwise(points))))
    assert all(motion.clearance(c, *step.args) > radius for step in plan for c, radius in motion.DISCS)


def test_adaptive_packs_five_blocks(example):
    packing = example("packing")
    poses = replay(solve(packing.problem(5), max_time=60).plan, packing.scene(5)[0])
    assert all(1 <= pose <= 10 for pose in poses.values())


def test_the_cheapest_plan_moves_the_obstruction(example):
    obstruction = example("obstruction")
    solution = solve(obstruction.problem(), success_cost=1.01 * obstruction.BEST_COST, max_time=60)
    assert obstruction.BEST_COST <= solution.cost <= 1.01 * obstruction.BEST_COST
    assert replay(solution.plan, obstruction.BLOCKS)["b"] < 0


def test_the_code_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/streams.md").read_text("utf-8"), re.DOTALL):
        exec(code, names)
    assert names["plan"]
    assert names["solution"].diagnosis.unreachable
