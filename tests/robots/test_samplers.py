import re
from itertools import islice, pairwise

import mujoco
import numpy as np
import pytest

from stratagem import robots
from stratagem.robots import Checker, Pose, Solver, State, World, box, cylinder, rearrangement
from tests.robots.samples import HEIGHT, bench, brick, on_bench


def gap(world, links, name):
    """By brute force, as the world was last shown."""
    pairs = ((a, b) for a in world.geoms(links) for b in world.geoms(world.body_link(name)))
    return min(mujoco.mj_geomDistance(world.model, world.data, *pair, 1.0, None) for pair in pairs)


def test_the_checker_keeps_its_clearance():
    world = bench(box("post", (0.1, 0.1, 0.8), on_bench(0.35, 0)))
    limb, near = world.limb("arm"), 0
    solver, checker = Solver(world, limb, world.initial), Checker(world, limb, world.initial, 0.03)
    for _ in range(400):
        cause = checker.hit(solver.random())
        distance = gap(world, limb.links, "post")
        near += 0 < distance < 0.029
        assert cause if distance < 0.029 else distance < 0.031 or "post" not in (cause or "")
    assert near > 5


def test_a_sweep_agrees_with_a_check_of_every_step():
    posts = [box(f"post{at}", (0.01, 0.01, 0.8), on_bench(0.2 * at, 0.5, at)) for at in range(4)]
    world, verdicts = bench(brick(size=(0.04, 0.2, 0.1)), *posts), []
    limb, state = world.limb("arm"), State(world.home, {}, (robots.grasps(world, "arm", "brick")[0],))
    solver, checker = Solver(world, limb, state), Checker(world, limb, state, 0.005)
    for _ in range(200):
        end = (start := solver.random()) + world.rng.normal(0, 0.1, 7)
        steps = np.linspace(start, end, 2 + int(abs(end - start) @ checker.levers / 0.01))
        verdicts.append(checker.first_hit(steps) is None)
        assert (checker.sweep([start, end]) is None) == verdicts[-1]
    assert 20 < sum(verdicts) < 180


def test_no_point_moves_further_than_the_levers_say():
    world = robots.packed(1).world
    for _ in range(50):
        start = world.rng.uniform(np.maximum(world.lower, -3), np.minimum(world.upper, 3))
        step = np.zeros_like(start)
        step[world.rng.integers(len(start))] = 0.01
        ends = []
        for configuration in (start, start + step):
            world.show(State(configuration))
            tips = world.data.geom_xmat.reshape(-1, 3, 3)[:, :, 0] * world.model.geom_rbound[:, None]
            ends.append(world.data.geom_xpos + tips)
        assert np.linalg.norm(ends[1] - ends[0], axis=1).max() <= step @ world.levers + 1e-9


def test_a_path_goes_round_a_wall_as_thin_as_foil():
    rover = robots.rover("rover", base=(-1, 0, 0), area=(-2, 2, -2, 2))
    world = World([rover], [box("foil", (1e-4, 2, 1), Pose.at())])
    checker = Checker(world, world.base("rover"), world.initial, 0.02)
    path = robots.plan_path(checker, np.array([-1.0, 0, 0]), np.array([1.0, 0, 0]))
    assert (path[0].tolist(), path[-1].tolist()) == ([-1, 0, 0], [1, 0, 0])
    assert abs(path[:, 1]).max() > 1.18
    walled = World([rover], [box("foil", (1e-4, 5, 1), Pose.at())])
    start, end = robots.Base("rover", -1, 0, 0), robots.Base("rover", 1, 0, 0)
    assert next(robots.drives(walled, walled.initial, start, end)) is None
    assert "no way round where chassis hits foil" in str(walled.failures)
    assert [robots.is_connected(own, end) for own in (world, walled)] == [True, False]


@pytest.mark.parametrize("seed", range(5))
def test_an_arm_finds_a_short_free_path_over_a_wall_and_the_seed_fixes_it(seed):
    def plan():
        world = bench(box("wall", (0.5, 0.02, 0.7), on_bench(0.5, 0)), seed=seed)
        limb = world.limb("arm")
        checker, swing = Checker(world, limb, world.initial, 0.005), np.eye(7)[0]
        ends = [world.home[limb.joints] + side * swing for side in (-1.2, 1.2)]
        assert "hits wall" in checker.sweep(ends)
        return world, limb, checker, ends, robots.plan_path(checker, *ends)

    world, limb, checker, ends, path = plan()
    assert np.array_equal(path[[0, -1]], ends)
    assert np.array_equal(path, plan()[-1])
    assert ((world.lower[limb.joints] <= path) & (path <= world.upper[limb.joints])).all()
    assert all(checker.sweep(pair) for pair in zip(path, path[2:], strict=False))
    for values in np.concatenate([np.linspace(*pair, 100) for pair in pairwise(path)]):
        world.show(world.initial.moved(limb.joints, values))
        assert gap(world, limb.links, "wall") > 0


def test_inverse_kinematics_inverts_forward_kinematics():
    world = bench()
    limb, n_solved = world.limb("arm"), 0
    solver = Solver(world, limb, world.initial)

    def tool(values):
        world.show(world.initial.moved(limb.joints, values))
        return world.frame(limb.tool)

    for _ in range(40):
        target = tool(wanted := solver.random())
        if (values := solver.solve(target, solver.clipped(wanted + world.rng.normal(0, 0.3, 7)))) is not None:
            n_solved += 1
            assert tool(values) == pytest.approx(target, abs=1e-4)
            assert (solver.clipped(values) == values).all()
    assert n_solved >= 30


@pytest.mark.parametrize("tidy", [True, False])
def test_placements_stay_on_the_support_and_ignore_movable_bodies(tidy):
    world = bench(
        brick(), cylinder("disc", 0.12, 0.01, on_bench(0.7, 0)), brick("other", 1.5, 0, (0.5, 0.5, 0.1))
    )
    corners = np.array([(x, y, 0, 1) for x in (-0.025, 0.025) for y in (-0.025, 0.025)])
    for pose in islice(robots.placements(world, "brick", "disc", tidy=tidy), 30):
        points = corners @ pose.matrix[:3].T
        assert np.linalg.norm(points[:, :2] - (0.7, 0), axis=1).max() <= 0.061
        assert points[:, 2] == pytest.approx(HEIGHT + 0.01)
    poses = list(filter(None, islice(robots.placements(world, "brick", "bench", tidy=tidy), 300)))
    assert not any(robots.body_hit(world, "brick", pose, "tray", world.body("tray").pose) for pose in poses)
    assert any(robots.body_hit(world, "brick", pose, "other", world.body("other").pose) for pose in poses)


def test_the_fingers_close_to_the_width_of_the_body():
    world = bench(brick(size=(0.04, 0.12, 0.05)))
    found = robots.grasps(world, "arm", "brick", ["top"])
    assert [grasp.grip for grasp in found] == pytest.approx([0.02, 0.02], abs=1e-3)
    assert all(grasp.opening > grasp.grip for grasp in found)


def test_sight_is_blocked_by_what_stands_between():
    bodies = [box("target", (0.2, 0.2, 0.8), Pose.at(1.5)), box("screen", (0.1, 0.5, 1), Pose.at(0.8))]
    world = World([robots.rover("rover", area=(-3, 3, -3, 3))], bodies)
    assert robots.sight_hit(world, world.initial, "rover", "target", 2) == "screen hides target"
    assert robots.sight_hit(world, world.initial, "rover", "target", 1) == "out of range"
    for base in islice(robots.viewpoints(world, "rover", "target", 1.2), 20):
        assert np.hypot(base.x - 1.5, base.y) < 1.3
        assert not (base.x < 0.75 and abs(base.y) < 0.2)


@pytest.mark.parametrize(
    ("bodies", "cause"),
    [
        ([brick(x=1.8)], "arm reaching brick failed .* out of reach"),
        ([brick(size=(0.1, 0.1, 0.1))], "the gripper does not open wide enough"),
        ([brick(size=(0.05, 0.3, 0.05))], "placing brick on tray failed .* it does not fit"),
        ([brick(), box("lid", (0.3, 0.3, 0.01), Pose.at(0.45, -0.25, HEIGHT + 0.06))], "panda_.* hits lid"),
    ],
)
def test_a_task_without_a_plan_says_why(bodies, cause):
    outcome = rearrangement(bench(*bodies), {"brick": "tray"}, sides=["top"]).solve(max_time=0.5)
    assert outcome.trajectory is None
    assert re.search(cause, outcome.why)


def test_a_body_on_top_is_taken_off_first():
    top = box("top", (0.04, 0.04, 0.04), Pose.at(0.45, -0.25, HEIGHT + 0.05), movable=True)
    plan = (
        rearrangement(bench(brick(), top), {"brick": "tray"}, ["tray"], sides=["top"]).solve().solution.plan
    )
    assert [args[1] for name, args in plan if name == "pick"][:2] == ["top", "brick"]
