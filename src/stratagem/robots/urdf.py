"""Makes a URDF fit for MuJoCo, which knows nothing of `package://`, mimic joints or velocity limits."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco

from stratagem.errors import InputError
from stratagem.files import FilePath
from stratagem.pddl.messages import unknown
from stratagem.robots.meshes import fill_mesh, read_mesh
from stratagem.robots.robot import Arm, Robot

DEFAULT_VELOCITY = 1.0
"""For a joint whose URDF gives no limit."""


class Joint(NamedTuple):
    lower: float
    upper: float
    velocity: float
    mimics: tuple[str, float, float] | None = None
    """The joint that it follows, the multiplier and the offset."""


class Description(NamedTuple):
    spec: Any
    joints: dict[str, Joint]
    touching: list[tuple[str, str]]
    """Pairs of links that the SRDF lets touch."""


def read_robot(robot: Robot) -> Description:
    source = os.fspath(robot.urdf)
    root = _parse(source)
    if any("xacro" in element.tag for element in root.iter()):
        raise InputError(f"{source}: the file has xacro macros; expand them first")
    try:
        _check_names(root, robot)
        _prune(root, robot)
        joints = {j.attrib["name"]: _joint(j) for j in root.findall("joint") if j.get("type") != "fixed"}
        for arm in robot.arms:
            joints |= _coupled(arm, joints)
        joints = {name: _led_directly(name, joints) for name in joints}
        _check_followers(robot, joints)
        files: dict[Path, int] = {}
        for element in root.iterfind("link/collision/geometry/mesh"):
            number = files.setdefault(_locate(element.attrib["filename"], robot), len(files))
            element.set("filename", f"{number}_.stl")
        options = {"fusestatic": "false", "strippath": "false", "boundmass": "1", "boundinertia": "1"}
        ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", options)
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"))
        shapes = list(map(read_mesh, files))
        for asset in spec.meshes:
            fill_mesh(asset, shapes[int(asset.file.partition("_")[0])])
    except KeyError as error:
        raise InputError(f"{source}: an element lacks its attribute {error}") from None
    except ValueError as error:
        raise InputError(f"{source}: {str(error).splitlines()[0]}") from None
    pairs = _parse(robot.srdf).findall("disable_collisions") if robot.srdf else []
    return Description(spec, joints, [(pair.get("link1", ""), pair.get("link2", "")) for pair in pairs])


def _parse(file: FilePath) -> Element:
    try:
        return ElementTree.parse(file).getroot()
    except OSError as error:
        raise InputError(f"{os.fspath(file)}: cannot read the file: {error.strerror}") from None
    except ElementTree.ParseError as error:
        raise InputError(f"{os.fspath(file)}:{error.position[0]}: {str(error).split(':')[0]}") from None
    except (LookupError, ValueError) as error:
        raise InputError(f"{os.fspath(file)}: {error}; save the file as UTF-8") from None


def _frames(robot: Robot) -> list[str]:
    return [arm.tool for arm in robot.arms] + ([robot.camera] if robot.camera else [])


def _check_names(root: Element, robot: Robot) -> None:
    links = [link.attrib["name"] for link in root.findall("link")]
    joints = [joint.attrib["name"] for joint in root.findall("joint") if joint.get("type") != "fixed"]
    if root.tag != "robot" or not links:
        raise ValueError("this is no URDF: it needs a <robot> with a <link>")
    moved = [name for arm in robot.arms for name in (*arm.home, *arm.fingers)]
    leaders = [mimic.attrib["joint"] for mimic in root.iterfind("joint/mimic")]
    for kind, names, known in (
        ("link", _frames(robot), links),
        ("joint", [*moved, *robot.posture], joints),
        ("joint to mimic", leaders, [joint.attrib["name"] for joint in root.findall("joint")]),
    ):
        for name in names:
            if name not in known:
                raise ValueError(unknown(kind, name, known))


def _prune(root: Element, robot: Robot) -> None:
    """Keep only kinematics and collision shapes, and no branch that has neither a shape nor a use."""
    links = {link.attrib["name"]: link for link in root.findall("link")}
    above = {_end(joint, "child"): joint for joint in root.findall("joint")}
    needed = _frames(robot) + [name for name, link in links.items() if link.find("collision") is not None]
    needed += [name for name, joint in above.items() if joint.get("name") in robot.posture]
    for name in needed:
        if name not in links:
            raise ValueError(unknown("link", name, links))
        if name in above and _end(above[name], "parent") not in needed:
            needed.append(_end(above[name], "parent"))
    if len(roots := sorted(set(needed) - set(above))) > 1:
        raise ValueError(f"no joint connects the links {roots[0]} and {roots[1]}")
    for link in links.values():
        link[:] = link.findall("collision")
    root[:] = [links[name] for name in links if name in needed] + [above[n] for n in above if n in needed]


def _end(joint: Element, side: str) -> str:
    if (end := joint.find(side)) is None:
        raise ValueError(f"the joint {joint.get('name')} has no {side}")
    return end.attrib["link"]


def _joint(joint: Element) -> Joint:
    kind, limit, mimic = joint.get("type"), joint.find("limit"), joint.find("mimic")
    if kind not in ("revolute", "continuous", "prismatic"):
        raise ValueError(f"the joint {joint.get('name')} is {kind}; a mobile base needs only Robot(area=...)")
    limits = {} if limit is None else limit.attrib
    lower, upper = float(limits.get("lower", 0)), float(limits.get("upper", 0))
    if kind == "continuous":
        lower, upper = -math.inf, math.inf
    follows = None
    if mimic is not None:
        follows = mimic.attrib["joint"], float(mimic.get("multiplier", 1)), float(mimic.get("offset", 0))
    joint[:] = [child for child in joint if child.tag not in ("limit", "mimic")]
    if not (velocity := float(limits.get("velocity", 0))) >= 0:
        raise ValueError(f"the joint {joint.get('name')} has a velocity limit of {velocity}")
    return Joint(lower, upper, velocity if 0 < velocity < math.inf else DEFAULT_VELOCITY, follows)


def _led_directly(name: str, joints: dict[str, Joint]) -> Joint:
    """A joint that mimics a mimic is made to follow the head of that chain."""
    leader, factor, offset = name, 1.0, 0.0
    for _ in joints:
        if leader not in joints or (follows := joints[leader].mimics) is None:
            return joints[name]._replace(mimics=None if leader == name else (leader, factor, offset))
        leader, factor, offset = follows[0], factor * follows[1], factor * follows[2] + offset
    raise ValueError(f"the joint {name} mimics joints that mimic each other")


def _check_followers(robot: Robot, joints: dict[str, Joint]) -> None:
    """The samplers move each joint of an arm alone, so a linkage would be left behind."""
    free = {name for arm in robot.arms for name in arm.home}
    for name, joint in joints.items():
        if joint.mimics and (name in free or joint.mimics[0] in free):
            raise ValueError(f"{name} mimics {joint.mimics[0]}, but the joints of an arm cannot be coupled")


def _coupled(arm: Arm, joints: dict[str, Joint]) -> dict[str, Joint]:
    """The arm's further finger joints, made to mimic its first."""
    for name in arm.fingers:
        if name not in joints:
            raise ValueError(f"the finger joint {name} moves no collision shape")
    if follows := joints[arm.fingers[0]].mimics:
        raise ValueError(f"the finger joint {arm.fingers[0]} mimics {follows[0]}, so name that one")
    if isinstance(arm.finger, str):
        return {}
    (leader, (start, end)), *_ = arm.finger.items()
    coupled = {}
    for name, (closed, opened) in arm.finger.items():
        low, high, *_ = joints[name]
        if not low <= min(closed, opened) < max(closed, opened) <= high:
            raise ValueError(f"the finger joint {name} needs two different values from {low} to {high}")
        factor = (opened - closed) / (end - start)
        coupled[name] = joints[name]._replace(mimics=(leader, factor, closed - factor * start))
    return {name: joint for name, joint in coupled.items() if name != leader}


def _locate(name: str, robot: Robot) -> Path:
    folder = Path(robot.urdf).resolve().parent
    if not name.startswith("package://"):
        return folder / name.removeprefix("file://")
    package, _, rest = name.removeprefix("package://").partition("/")
    near = (own / package for own in (folder, *folder.parents) if (own / package / rest).parent.is_dir())
    if (home := robot.packages.get(package) or next(near, None)) is None:
        raise ValueError(f"the package {package} is not found; give its folder in Robot(packages=...)")
    return Path(home) / rest
