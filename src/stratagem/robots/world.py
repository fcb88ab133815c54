"""Robots and bodies, compiled into one MuJoCo model that serves for kinematics and collisions only.

A *configuration* has a value for each of `World.joints`. A world is scratch space too: one to a thread.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from stratagem.errors import InputError
from stratagem.pddl.messages import unknown
from stratagem.robots.assembly import assemble
from stratagem.robots.bodies import Body
from stratagem.robots.failures import Failures
from stratagem.robots.poses import Array, Pose, inverse, quaternion, rigid, transform
from stratagem.robots.robot import BASE_JOINTS, Arm, Robot

Indices = NDArray[np.intp]
_NEIGHBOURLY = 0.01
"""Links that are nearer than this at home may touch, unless more than `_WRIST` joints of arms part them."""
_WRIST = 3


@dataclass(frozen=True, eq=False)
class Group:
    """Joints that move together: a base, or an arm."""

    robot: Robot
    joints: Indices
    links: Indices
    """MuJoCo's bodies that they carry."""


@dataclass(frozen=True, eq=False)
class Limb(Group):
    arm: Arm
    tool: int
    hand: Indices
    """The links beyond the last joint."""
    fingers: Indices
    """The first finger joint, and then those that follow it."""
    closed: float
    opened: float


class Grasp(NamedTuple):
    arm: str
    body: str
    tool: Pose
    """The tool's frame in the body's."""
    grip: float
    """The finger joint's value when it holds the body."""
    opening: float
    """Its value on the way in and out."""

    def __repr__(self) -> str:
        return "grasp({:.3f},{:.3f},{:.3f})".format(*self.tool.position)


@dataclass(frozen=True, eq=False)
class State:
    configuration: Array
    poses: Mapping[str, Pose] = field(default_factory=dict)
    """A movable body that is neither here nor held is left out of all checks."""
    grasps: tuple[Grasp, ...] = ()

    def moved(self, joints: Indices, values: ArrayLike) -> State:
        configuration = self.configuration.copy()
        configuration[joints] = values
        return replace(self, configuration=configuration)


class World:
    def __init__(self, robots: Sequence[Robot], bodies: Iterable[Body] = (), seed: int = 0) -> None:
        """With several robots, the names of joints and links start with the robot's and a slash."""
        if isinstance(robots, Robot):
            raise InputError(f"a world takes a list of robots, so put {robots.name} in one")
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        bodies = list(bodies)
        names = Counter([body.name for body in bodies] + [robot.name for robot in robots])
        names.update(arm.name for robot in robots for arm in robot.arms)
        if not robots or max(names.values()) > 1:
            cause = (
                f"the name {names.most_common(1)[0][0]!r} is used twice" if robots else "there is no robot"
            )
            raise InputError(cause)
        self.robots = {robot.name: robot for robot in robots}
        self.bodies = {body.name: body for body in bodies}
        self.movables = [body.name for body in bodies if body.movable]
        self.rng = np.random.default_rng(seed)
        self.failures = Failures()
        self.user: object = None
        """The checker for which the model and data are set up."""
        self.memo: dict[object, Any] = {}
        """What samplers have worked out about shapes."""
        spec, self._limits = assemble(robots, bodies)
        self._compile(spec)
        for pair in sorted(self._neighbours() | self._floor_contacts()):
            spec.add_exclude(bodyname1=pair[0], bodyname2=pair[1])
        self._compile(spec)

    @property
    def initial(self) -> State:
        return State(self.home, {name: self.bodies[name].pose for name in self.movables})

    def body(self, name: str) -> Body:
        return _look_up("body", name, self.bodies)

    def limb(self, arm: str) -> Limb:
        return _look_up("arm", arm, self.limbs)

    def base(self, robot: str) -> Group:
        return _look_up("mobile robot", robot, self.bases)

    def link(self, robot: Robot, name: str) -> int:
        return self.model.body(f"{robot.name}/{name}").id

    def body_link(self, name: str) -> int:
        return self.model.body(f"body {self.body(name).name}").id

    def geoms(self, links: ArrayLike) -> Indices:
        return np.flatnonzero(np.isin(self.model.geom_bodyid, links))

    def owner(self, geom: int) -> str:
        """The name of its link or body."""
        return self._owners[geom]

    def finger_values(self, limb: Limb, opening: float) -> Array:
        follows = (self._limits[self.joints[joint]].mimics or ("", 1, 0) for joint in limb.fingers)
        return np.array([factor * opening + offset for _, factor, offset in follows])

    def frame(self, link: int) -> Array:
        """As of the last `show`."""
        return rigid(self.data.xmat[link], self.data.xpos[link])

    def show(self, state: State) -> None:
        """Put everything where the state has it. Bodies that it leaves out go far below the floor."""
        self.user, data = None, self.data
        data.qpos[: len(self.joints)] = state.configuration
        for at, name in enumerate(self.movables):
            self._put(name, state.poses[name].matrix if name in state.poses else transform(z=-50 - at))
        for grasp in state.grasps:
            limb = self.limbs[grasp.arm]
            data.qpos[limb.fingers] = self.finger_values(limb, grasp.grip)
            mujoco.mj_kinematics(self.model, data)
            self._put(grasp.body, self.frame(limb.tool) @ inverse(grasp.tool.matrix))
        mujoco.mj_kinematics(self.model, data)

    def slot(self, movable: str) -> slice:
        """Of its position and quaternion in `qpos`."""
        start = len(self.joints) + 7 * self.movables.index(movable)
        return slice(start, start + 7)

    def _put(self, name: str, matrix: Array) -> None:
        slot = self.data.qpos[self.slot(name)]
        slot[:3], slot[3:] = matrix[:3, 3], quaternion(matrix)

    def _prefix(self, robot: Robot) -> str:
        return f"{robot.name}/" if len(self.robots) > 1 else ""

    def _compile(self, spec: Any) -> None:
        try:
            self.model = model = spec.compile()
        except ValueError as error:
            raise InputError(f"the scene cannot be built: {str(error).splitlines()[0]}") from None
        self.data = mujoco.MjData(model)
        only = f"{next(iter(self.robots))}/" if len(self.robots) == 1 else ""
        self._owners = [
            model.body(link).name.removeprefix(only).removeprefix("body ") for link in model.geom_bodyid
        ]
        self.joints = [model.joint(at).name.removeprefix(only) for at in range(len(self._limits))]
        limits = np.array([self._limits[name][:3] for name in self.joints]).reshape(-1, 3)
        self.lower, self.upper, self.velocities = limits.T.copy()
        self.turns = model.jnt_type[: len(self.joints)] == mujoco.mjtJoint.mjJNT_HINGE.value
        self.mimics = [
            (joint, self.joints.index(follows[0]), follows[1], follows[2])
            for joint, name in enumerate(self.joints)
            if (follows := self._limits[name].mimics) and follows[0] in self.joints
        ]
        """A joint, the one that it follows, the multiplier and the offset."""
        self.home = self._home()
        self.limbs = {
            arm.name: self._limb(robot, arm) for robot in self.robots.values() for arm in robot.arms
        }
        self.bases = {
            name: Group(robot, self._indices(robot, BASE_JOINTS), self._below(model.body(f"robot {name}").id))
            for name, robot in self.robots.items()
            if robot.area
        }
        self.levers = np.array([self._lever(joint) for joint in range(len(self.joints))])
        """No point of a link moves further than this for one unit of the joint."""

    def _indices(self, robot: Robot, names: Iterable[str]) -> Indices:
        return np.array([self.joints.index(self._prefix(robot) + name) for name in names], np.intp)

    def _home(self) -> Array:
        home = np.clip(0.0, self.lower, self.upper)
        for robot in self.robots.values():
            values = dict(zip(BASE_JOINTS, robot.base, strict=True)) if robot.area else {}
            values |= {**robot.posture, **{k: v for arm in robot.arms for k, v in arm.home.items()}}
            values |= {name: self._travel(robot, arm)[0] for arm in robot.arms for name in arm.fingers[:1]}
            for joint, (name, value) in zip(self._indices(robot, values), values.items(), strict=True):
                low, high = self.lower[joint], self.upper[joint]
                if not low <= value <= high:
                    raise InputError(f"{robot.name}: {name} is {value}, outside its limits {low} to {high}")
                home[joint] = value
        for joint, leader, factor, offset in self.mimics:
            home[joint], *ends = (factor * own[leader] + offset for own in (home, self.lower, self.upper))
            self.lower[joint], self.upper[joint] = sorted(ends)
        return home

    def _below(self, link: int) -> Indices:
        links = [link]
        for child in range(link + 1, self.model.nbody):
            if self.model.body_parentid[child] in links:
                links.append(child)
        return np.array(links, np.intp)

    def _limb(self, robot: Robot, arm: Arm) -> Limb:
        joints, (finger,) = self._indices(robot, arm.home), self._indices(robot, arm.fingers[:1])
        leaders = [(self._limits[name].mimics or ("",))[0] for name in self.joints]
        fingers = [finger, *(at for at, leader in enumerate(leaders) if leader == self.joints[finger])]
        links = [self._below(int(link)) for link in self.model.jnt_bodyid[joints]]
        tool = self.link(robot, f"tip of {arm.name}")
        if not links or any(tool not in own for own in links) or (np.diff(joints) < 0).any():
            raise InputError(f"{arm.name}: home must list the joints from the shoulder out to {arm.tool}")
        if self.model.jnt_bodyid[finger] not in links[-1][1:]:
            raise InputError(f"{arm.name}: {arm.fingers[0]} is no joint of the hand")
        return Limb(
            robot, joints, links[0], arm, tool, links[-1], np.array(fingers), *self._travel(robot, arm)
        )

    def _travel(self, robot: Robot, arm: Arm) -> tuple[float, float]:
        """The first finger joint's values, closed and open."""
        joint = self._limits[self._prefix(robot) + arm.fingers[0]]
        return (joint.lower, joint.upper) if isinstance(arm.finger, str) else arm.finger[arm.fingers[0]]

    def _lever(self, joint: int) -> float:
        model = self.model
        if not self.turns[joint]:
            return 1.0
        links = self._below(int(model.jnt_bodyid[joint]))
        away = np.zeros(model.nbody)
        for link in links[1:]:
            own = model.body_jntadr[link]
            slides = own >= 0 and not self.turns[own]
            travel = max(-self.lower[own], self.upper[own]) if slides else 0
            away[link] = away[model.body_parentid[link]] + np.linalg.norm(model.body_pos[link]) + travel
        geoms = self.geoms(links)
        ends = away[model.geom_bodyid[geoms]] + np.linalg.norm(model.geom_pos[geoms], axis=1)
        return float(max([*(ends + model.geom_rbound[geoms]), away.max()]))

    def _neighbours(self) -> set[tuple[str, str]]:
        """Pairs of one robot's links that are in one hand, or all but touch at home."""
        model, self.model.opt.o_margin = self.model, _NEIGHBOURLY
        self.show(State(self.home))
        mujoco.mj_collision(model, self.data)
        pairs = [model.geom_bodyid[pair] for pair in self.data.contact.geom]
        pairs += [pair for limb in self.limbs.values() for pair in combinations(limb.hand, 2)]
        own = (sorted(pair) for pair in pairs if model.body_rootid[pair[0]] == model.body_rootid[pair[1]])
        known = set(model.exclude_signature)
        found = [(a, b) for a, b in own if (a << 16) + b not in known]
        joints = [joint for limb in self.limbs.values() for joint in limb.joints]
        carried = [set(self._below(int(link))) for link in model.jnt_bodyid[joints]]
        for a, b in found:
            if sum((a in links) != (b in links) for links in carried) > _WRIST:
                raise InputError(
                    f"at home, {model.body(a).name} is within {1000 * _NEIGHBOURLY:.0f} mm of "
                    f"{model.body(b).name}; choose another home, or let them touch in an SRDF"
                )
        return {(model.body(a).name, model.body(b).name) for a, b in found}

    def _floor_contacts(self) -> set[tuple[str, str]]:
        """A mobile robot's links outside its arms, each with the fixed bodies that reach no higher than 0."""
        arms = {link for limb in self.limbs.values() for link in limb.links}
        links = [link for base in self.bases.values() for link in base.links if link not in arms]
        floors = [name for name, body in self.bodies.items() if body.is_floor]
        return {(self.model.body(link).name, f"body {name}") for link in links for name in floors}


def _look_up(kind: str, name: str, known: Mapping[str, Any]) -> Any:
    if name not in known:
        raise InputError(unknown(kind, str(name), known))
    return known[name]
