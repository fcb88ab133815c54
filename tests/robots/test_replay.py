"""A good plan is spoilt in one way at a time, and the replay must name the fault."""

import json
from dataclasses import replace

import numpy as np
import pytest

from stratagem.robots import (
    Event,
    Move,
    Pose,
    ReplayError,
    Trajectory,
    World,
    box,
    kitchen,
    pr2,
    rearrangement,
    rovers,
)
from tests.robots.samples import HEIGHT, bench, brick


def posed(*bodies, goal="tray"):
    return rearrangement(bench(brick(), *bodies), {"brick": goal}, sides=["top"])


@pytest.fixture(scope="module")
def steps():
    task = posed()
    return [step for action in task.solve().solution.plan for step in task.steps(action)]


def refuse(task, steps, fault):
    with pytest.raises(ReplayError, match=fault):
        task.replay(Trajectory.of(task.world, steps))


def test_a_pick_opens_approaches_closes_and_retreats(steps):
    opening, way_in, closing, event, way_out = steps[:5]
    assert opening.path[0, 0] < closing.path[1, 0] < opening.path[1, 0] == closing.path[0, 0]
    assert event == Event("grasp", "arm", "brick")
    assert way_in.path[0] == pytest.approx(way_out.path[-1])


def test_the_export_keeps_to_the_velocity_limits_of_the_urdf(steps, tmp_path):
    Trajectory.of(posed().world, steps).save(tmp_path / "plan.json")
    saved = json.loads((tmp_path / "plan.json").read_text())
    speeds = abs(np.diff(saved["positions"], axis=0)) / np.diff(saved["times"])[:, None]
    shares = speeds / ([2.175] * 4 + [2.61] * 3 + [0.2] * 2)
    assert shares.max(axis=1) == pytest.approx(1)
    assert [event["kind"] for event in saved["events"]] == ["grasp", "release"]


def test_a_speck_in_the_way_is_found(steps):
    speck = box("speck", (0.004, 0.004, 0.004), Pose.at(0.45, -0.25, HEIGHT + 0.1))
    refuse(posed(speck), steps, "speck.* overlap")


def test_faults_of_motion_are_found(steps):
    task, arm = posed(), steps[1].joints
    refuse(task, [*steps[:1], Move(arm, steps[1].path[1:]), *steps[2:]], "jumps")
    refuse(task, [Move(arm[:1], np.array([[0.0], [3.0]]))], "panda_joint1 passes its limit")
    refuse(task, [Move(steps[0].joints[:1], np.array([[0.0], [0.02]]))], "fingers of arm part ways")
    good = Trajectory.of(task.world, steps)
    task.replay(good)
    with pytest.raises(ReplayError, match="too fast"):
        task.replay(replace(good, times=0.9 * good.times))


def test_a_malformed_trajectory_is_refused(steps):
    task = posed()
    good = Trajectory.of(task.world, steps)
    for fault, change in {
        "not finite": {"times": good.times * np.nan},
        "not the world's": {"joints": good.joints[::-1]},
        "has no value": {"positions": good.positions[:, :7]},
        "at no row": {"events": [*good.events, (len(good.times), steps[3])]},
    }.items():
        with pytest.raises(ReplayError, match=fault):
            task.replay(replace(good, **change))


def test_a_joint_of_an_idle_hand_must_mimic():
    robot = pr2()
    world = World([replace(robot, arms=robot.arms[:1])])
    joint = np.array([world.joints.index("r_gripper_r_finger_joint")])
    refuse(rearrangement(world, {}), [Move(joint, np.array([[0.0], [0.1]]))], "fails to mimic")


def test_faults_of_grasping_are_found(steps):
    task, release = posed(), Event("release", "arm", "brick")
    refuse(task, [*steps[:2], steps[3]], "does not pinch")
    refuse(task, [*steps[:5], release], "nothing to stand on")
    refuse(task, [*steps[:4], Move(steps[2].joints, steps[2].path[::-1])], "loses its grip")
    refuse(task, [release], "does not hold")
    refuse(task, steps[:5], "brick is not on tray")
    refuse(posed(goal="bench"), steps, "brick is not on bench")


def test_a_cup_must_stay_upright(steps):
    task = rearrangement(bench(brick(upright=True)), {"brick": "tray"})
    tipping = np.array([steps[4].path[-1], steps[4].path[-1] + 0.3 * np.eye(7)[5]])
    refuse(task, [*steps[:5], Move(steps[4].joints, tipping)], "brick is tilted")


def test_events_at_a_distance_are_refused():
    refuse(kitchen("cook"), [Event("press", "left", "button")], "does not touch")
    refuse(kitchen("serve"), [Event("pour", "left", "bowl")], "tips nothing over")
    refuse(kitchen("cook"), [], "Cooked cabbage")
    task = rovers(1)
    refuse(task, [Event("sample", "west", "rock1")], "misses rock1")
    refuse(task, [Event("report", "west", "rock1")], "hides lander")
    turn = Move(task.world.base("west").joints[2:], np.array([[0.0], [3.0]]))
    refuse(task, [turn, Event("report", "west", "rock1")], "knows nothing of rock1")
    refuse(task, [Event("calibrate", "east", "objective1")], "out of range|hides|looks away")
    refuse(task, [], "nothing of objective1")
