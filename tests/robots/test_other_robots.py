"""Robots and scenes as users bring them. `Task.solve` replays each plan."""

import shutil

import pytest

from stratagem.robots import Arm, Pose, Robot, World, box, model_file, rearrangement, table
from tests.robots.samples import HEIGHT, URDF, bench, brick, on_bench, panda


def room(robot):
    bodies = [
        box("floor", (10, 10, 0.1), Pose.at(z=-0.1)),
        table("table", (0.6, 1.2, HEIGHT), Pose.at(0.8, 0.1)),
        box("tray", (0.2, 0.2, 0.01), on_bench(0.7, 0.5)),
        brick(x=0.7, y=0.1, size=(0.04, 0.04, 0.06)),
    ]
    return World([robot], bodies)


def actions(world, **options):
    return [name for name, _ in rearrangement(world, {"brick": "tray"}, **options).solve().solution.plan]


def test_baxter_has_collision_meshes_in_dae():
    joints = [f"left_{name}" for name in ("s0", "s1", "e0", "e1", "w0", "w1", "w2")]
    home = dict(zip(joints, [-0.08, -1, -1.19, 1.94, 0.67, 1.03, -0.5], strict=True))
    arm = Arm("left", home, "left_gripper", "l_gripper_l_finger_joint")
    baxter = Robot("baxter", model_file("baxter_description/urdf/baxter.urdf"), [arm], height=0.93)
    assert actions(room(baxter)) == ["pick", "place"]


def test_tiago_drives_on_a_floor_and_closes_its_hand_as_the_joint_grows():
    def tucked(side, sign):
        values = [sign * 0.36, -1.83, sign * 0.47, -2.35, 0, -1.2, 0]
        return {f"arm_{side}_{at}_joint": value for at, value in enumerate(values, 1)}

    finger = {"gripper_left_finger_joint": (0.8, 0)}
    arm = Arm("left", tucked("left", 1), "gripper_left_base_link", finger, tip=(0, 0, 0.16))
    urdf = model_file("tiago_pro_description/robots/tiago_pro.urdf")
    posture = {"torso_lift_joint": 0.3, **tucked("right", -1)}
    tiago = Robot("tiago", urdf, [arm], base=(-1, 0, 0), area=(-2, 2, -2, 2), posture=posture)
    assert actions(room(tiago)) == ["move", "pick", "move", "place"]


def test_each_finger_has_its_own_joint_and_the_meshes_are_in_a_package_beside(tmp_path):
    shutil.copytree(URDF.parents[1] / "meshes/collision", tmp_path / "parts/meshes/collision")
    text = URDF.read_text("utf-8").replace("example-robot-data/robots/panda_description", "parts")
    (file := tmp_path / "cell/cell.urdf").parent.mkdir()
    file.write_text(text.replace("<mimic", "<unused"), "utf-8")
    robot = panda(file, finger={f"panda_finger_joint{at}": (0, 0.04) for at in (1, 2)})
    positions = rearrangement(bench(brick(), robot=robot), {"brick": "tray"}).solve().trajectory.positions
    assert positions[:, -1] == pytest.approx(positions[:, -2])
    assert positions[:, -1].max() > 0.025


def test_a_short_lift_takes_a_body_off_a_shelf():
    bodies = [
        box("shelf", (0.3, 0.3, 0.15), on_bench(0.75, -0.25)),
        box("board", (0.3, 0.3, 0.01), Pose.at(0.75, -0.25, HEIGHT + 0.33)),
        box("brick", (0.04, 0.04, 0.12), Pose.at(0.66, -0.25, HEIGHT + 0.15), movable=True),
    ]
    assert actions(bench(*bodies, robot=panda(lift=0.02))) == ["pick", "place"]


def test_the_finger_tips_stay_above_the_bench_for_a_flat_body():
    world = bench(brick(size=(0.05, 0.05, 0.012)))
    assert actions(world, spare="bench", arms="arm", sides="top") == ["pick", "place"]
