"""Puts robots and bodies into one specification, for MuJoCo to compile."""

import math
from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np

from stratagem.robots.bodies import Body, add_part
from stratagem.robots.poses import quaternion, transform
from stratagem.robots.robot import BASE_JOINTS, Robot
from stratagem.robots.urdf import Joint, read_robot


def assemble(robots: Collection[Robot], bodies: Collection[Body]) -> tuple[Any, dict[str, Joint]]:
    """An `MjSpec`, and the robots' joints. Their names start with the robot's only if there are several."""
    spec, joints = mujoco.MjSpec(), {}
    spec.compiler.boundmass = spec.compiler.boundinertia = 1
    spec.compiler.usethread = False
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_MULTICCD
    spec.option.enableflags = mujoco.mjtEnableBit.mjENBL_OVERRIDE  # one margin for all pairs
    for robot in robots:
        prefix = f"{robot.name}/" if len(robots) > 1 else ""
        for name, joint in _add_robot(spec, robot).items():
            follows = joint.mimics and (prefix + joint.mimics[0], *joint.mimics[1:])
            joints[prefix + name] = joint._replace(mimics=follows)
    for body in bodies:
        link = spec.worldbody.add_body(
            name=f"body {body.name}", pos=body.pose.position, quat=quaternion(body.pose.matrix)
        )
        if body.movable:
            link.add_freejoint()
        for part in body.parts:
            add_part(spec, link, part).rgba = (*body.colour, 1)
    return spec, joints


def _add_robot(spec: Any, robot: Robot) -> dict[str, Joint]:
    x, y, yaw = (0, 0, 0) if robot.area else robot.base
    root = spec.worldbody.add_body(
        name=f"robot {robot.name}", pos=(x, y, robot.height), quat=quaternion(transform(yaw=yaw))
    )
    base: dict[str, Joint] = {}
    if area := robot.area:
        along, turning = robot.speeds[0] / math.sqrt(2), robot.speeds[1]  # so that no diagonal is too fast
        limits = Joint(*area[:2], along), Joint(*area[2:], along), Joint(-math.inf, math.inf, turning)
        base = dict(zip(BASE_JOINTS, limits, strict=True))
        for name, axis in zip(BASE_JOINTS, np.eye(3), strict=True):
            kind = mujoco.mjtJoint.mjJNT_HINGE if axis[2] else mujoco.mjtJoint.mjJNT_SLIDE
            root.add_joint(name=f"{robot.name}/{name}", type=kind, axis=axis)
    description = read_robot(robot)
    links = {link.name for link in description.spec.bodies}
    for first, second in description.touching:
        if first in links and second in links:
            spec.add_exclude(bodyname1=f"{robot.name}/{first}", bodyname2=f"{robot.name}/{second}")
    for arm in robot.arms:
        description.spec.body(arm.tool).add_body(name=f"tip of {arm.name}", pos=arm.tip)
    spec.attach(description.spec, frame=root.add_frame(), prefix=f"{robot.name}/")
    return base | description.joints
