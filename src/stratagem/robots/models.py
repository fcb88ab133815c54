"""Robots that are ready to use. The PR2 and the Panda load from the package `example-robot-data`."""

from importlib import metadata
from pathlib import Path
from typing import Any

from stratagem.errors import InputError, needing_extra
from stratagem.pddl.messages import unknown
from stratagem.robots.robot import Arm, Robot

_PR2_JOINTS = "shoulder_pan shoulder_lift upper_arm_roll elbow_flex forearm_roll wrist_flex wrist_roll"
_MIRROR = (-1, 1, -1, 1, -1, 1, -1)
_PR2_HOMES = {
    "down": (1.0, -0.3, 1.32, -2.07, 1.19, -1.64, 2.0),
    "level": (1.4, 0.007, 1.604, -2.119, 3.192, -0.737, 1.534),
}


def model_file(path: str) -> Path:
    """A file of `example-robot-data`, such as `panda_description/urdf/panda.urdf`."""
    with needing_extra("robots"):
        package = metadata.distribution("example-robot-data")
    return Path(str(package.locate_file(f"cmeel.prefix/share/example-robot-data/robots/{path}")))


def pr2(hands: str = "down", **options: Any) -> Robot:
    """Its arms are `left` and `right`. At home the hands point `down`, or are `level` and can carry a cup."""
    if hands not in _PR2_HOMES:
        raise InputError(unknown("way to hold the hands", hands, _PR2_HOMES))
    arms = []
    for name, signs in (("left", (1,) * 7), ("right", _MIRROR)):
        side, values = name[0], zip(_PR2_JOINTS.split(), signs, _PR2_HOMES[hands], strict=True)
        home = {f"{side}_{joint}_joint": sign * value for joint, sign, value in values}
        arms.append(
            Arm(name, home, f"{side}_gripper_tool_frame", f"{side}_gripper_l_finger_joint", (1, 0, 0))
        )
    urdf, srdf = (model_file(f"pr2_description/{kind}/pr2.{kind}") for kind in ("urdf", "srdf"))
    return Robot("pr2", urdf, arms, posture={"torso_lift_joint": 0.3}, srdf=srdf, **options)


def rover(name: str, **options: Any) -> Robot:
    """A small round vehicle with a camera on a mast."""
    return Robot(name, Path(__file__).with_name("rover.urdf"), camera="camera", **options)
