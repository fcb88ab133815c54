from dataclasses import replace

import numpy as np
import pytest
import trimesh

from stratagem.errors import InputError
from stratagem.robots import Pose, World, box, grasps, mesh, pr2, rearrangement
from tests.robots.samples import HEIGHT, HOME, URDF, bench, brick, on_bench, panda

PACKAGES = {"example-robot-data": URDF.parents[3]}
FOLDED = {"panda_joint2": 0.3, "panda_joint4": -3.05, "panda_joint6": 0.5}
PAD = '<link name="pad"><collision><geometry><sphere radius="0.002"/></geometry></collision></link>'
TEXT = URDF.read_text("utf-8")


def load(tmp_path, text, **options):
    (tmp_path / "my robot.urdf").write_bytes(text.encode())
    return World([panda(tmp_path / "my robot.urdf", **options)])


def test_a_joint_that_mimics_a_mimic_moves_with_the_fingers(tmp_path):
    joint = """<joint name="pad" type="prismatic"><parent link="panda_hand"/><child link="pad"/>
        <mimic joint="panda_finger_joint2" multiplier="3" offset="0.1"/></joint></robot>"""
    text = TEXT.replace(
        'mimic joint="panda_finger_joint1"', 'mimic joint="panda_finger_joint1" offset="0.01"'
    )
    world = load(tmp_path, text.replace("</robot>", PAD + joint), packages=PACKAGES)
    assert sorted(world.finger_values(world.limb("arm"), 0.02)) == pytest.approx([0.02, 0.03, 0.19])


def test_a_urdf_saved_on_windows_loads_alike(tmp_path):
    world = load(tmp_path, "\ufeff" + TEXT.replace("\n", "\r\n"), packages=PACKAGES)
    assert world.levers == pytest.approx(World([panda()]).levers)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", r"robot.urdf:\d+: no element found"),
        ("</robot>", '<x:a xmlns:x="http://ros.org/wiki/xacro"/></robot>', "expand them first"),
        ("collision/link1.stl", "collision/link1.step", "link1.step: .* must end in .stl"),
        ("collision/link1.stl", "collision/lost.stl", "lost.stl: the mesh is missing"),
        ("package://example-robot-data", "package://other", "the package other is not found"),
        ('"revolute"', '"floating"', "panda_joint1 is floating"),
        ('<parent link="panda_link3"/>', "", "has no parent"),
        ('velocity="2.175"', 'velocity="-1"', "panda_joint1 has a velocity limit of -1"),
        ('velocity="2.175"', 'velocity="nan"', "panda_joint1 has a velocity limit of nan"),
        ('mimic joint="panda_finger_joint1"', 'mimic joint="lost"', "unknown joint to mimic 'lost'"),
        ('mimic joint="panda_finger_joint1"', 'mimic joint="panda_joint1"', "cannot be coupled"),
        ('mimic joint="panda_finger_joint1"', 'mimic joint="panda_finger_joint2"', "mimic each other"),
        ("</robot>", PAD + "</robot>", "no joint connects the links pad and panda_link0"),
        ('version="1.0" ?>', 'version="1.0" encoding="Shift_JIS"?>', "save the file as UTF-8"),
        ('lower="-2.8973"', 'lower="low"', "robot.urdf: .*low"),
    ],
)
def test_a_bad_urdf_is_explained(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, TEXT.replace(old, new), packages=PACKAGES)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: World([panda("nowhere.urdf")]), "nowhere.urdf: cannot read"),
        (lambda: World([panda(tool="panda_hand_tpc")]), "unknown link .*panda_hand_tcp"),
        (lambda: World([panda(home=HOME | {"panda_joint4": 0})]), "panda_joint4 is 0, outside its limits"),
        (lambda: World([panda(home=dict(reversed(HOME.items())))]), "from the shoulder out"),
        (lambda: World([panda(home=HOME | FOLDED)]), "at home, .* is within 10 mm of"),
        (lambda: World([panda(finger="panda_finger_joint2")]), "mimics panda_finger_joint1"),
        (lambda: World([panda(finger={"panda_finger_joint1": (0, 1)})]), "values from 0.0 to 0.04"),
        (lambda: World([panda(finger="panda_joint7")]), "no joint of the hand"),
        (lambda: panda(closing=(0, 0, 1)), "right angle"),
        (lambda: rearrangement(bench(brick()), {"brick": "brick"}), "on itself"),
        (lambda: bench(brick(), brick()), "'brick' is used twice"),
        (lambda: brick(size=(1, 0, 1)), "three positive lengths"),
        (lambda: box("a", (1, 1, 1), (0, 0, 0)), "must be a finite Pose"),
        (lambda: box("a", (1, 1, 1), Pose(np.diag([2.0, 2, 2, 1]))), "only turns and shifts"),
        (lambda: box("a", 0.1, Pose.at()), "three positive lengths"),
        (lambda: brick(colour="red"), "red, green and blue"),
        (lambda: panda(home=list(HOME.values())), "home must map"),
        (lambda: replace(panda(), base=(0, 0)), "x, y and yaw"),
        (lambda: replace(panda(), area=(-1, 1)), "least and greatest"),
        (lambda: replace(panda(), speeds=(0, 1)), "above 0"),
        (lambda: World(panda()), "a list of robots"),
        (lambda: bench(seed=-1), "the seed"),
        (lambda: pr2("levle"), "level"),
        (lambda: mesh("a", "nowhere.stl", Pose.at()), "nowhere.stl"),
        (lambda: rearrangement(bench(brick()), {"brik": "tray"}), "unknown body .*brick"),
        (lambda: rearrangement(bench(), {"tray": "bench"}), "needs movable=True"),
        (lambda: rearrangement(bench(brick(), brick("twin")), {}), "brick and twin overlap"),
        (lambda: rearrangement(bench(box("a", (0.1,) * 3, Pose.at(1, 0, 1), movable=True)), {}), "not stand"),
    ],
)
def test_a_bad_scene_is_explained(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply", "dae"])
def test_each_mesh_format_loads_and_a_broken_file_is_explained(tmp_path, kind):
    file, content = (
        tmp_path / f"part.{kind[:3].upper()}",
        trimesh.creation.box((1, 2, 3)).export(file_type=kind),
    )
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    assert mesh("part", file, Pose.at()).size == pytest.approx((1, 2, 3))
    file.write_text("nothing")
    with pytest.raises(InputError, match=file.name):
        mesh("part", file, Pose.at())


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_size_need_not_be_a_tuple(kind):
    assert grasps(bench(brick(size=kind([0.05] * 3))), "arm", "brick")


def test_a_mesh_is_measured_and_carried(tmp_path):
    corners = [f"v {x} {y} {z}" for x in (100, 140) for y in (0, 60) for z in (-10, 40)]
    faces = ["1 2 4 3", "5 7 8 6", "1 5 6 2", "3 4 8 7", "1 3 7 5", "2 6 8 4"]
    (tmp_path / "part.obj").write_text("\n".join([*corners, *(f"f {face}" for face in faces), ""]))
    part = mesh("part", tmp_path / "part.obj", on_bench(0.45, -0.25), scale=0.001, movable=True)
    assert part.size == pytest.approx((0.04, 0.06, 0.05), abs=1e-6)
    task = rearrangement(bench(part), {"part": "tray"})
    assert task.replay(task.solve().trajectory).frame("part")[2, 3] == pytest.approx(HEIGHT + 0.01, abs=1e-4)
