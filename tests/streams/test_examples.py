import itertools
import math
import re
from pathlib import Path

import pytest

from stratagem import streams
from stratagem.streams import StreamInfo, solve
from stratagem.streams.settings import Settings
from tests.streams.samples import ALGORITHMS

ROOT = Path(__file__).parents[2]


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


def test_rebinding_alone_lowers_the_cost(example):
    """The placements are sampled before the one search, so that only rebinding can draw others."""
    hints = {"placement": StreamInfo(eager=True)}

    def posed():
        return example("obstruction").problem()._replace(goal=("In", "a", "far"))

    options = {"stream_info": hints, "success_cost": 0, "max_iterations": 1, "search_sample_ratio": 20}
    fixed, rebound = (solve(posed(), rebind=rebind, **options) for rebind in (False, True))
    assert rebound.cost < rebound.improvements[0].cost == fixed.cost


def test_the_code_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/streams.md").read_text("utf-8"), re.DOTALL):
        exec(code, names)
    assert names["plan"]
    assert [goal.missing for goal in names["solution"].diagnosis.unreachable] == ["(jar 'honey')"]


def test_the_reference_has_every_name_and_option():
    page = (ROOT / "docs/streams-reference.md").read_text("utf-8")
    assert [
        name for name in (*streams.__all__, *vars(Settings())) if not re.search(rf"`{name}\b", page)
    ] == []
