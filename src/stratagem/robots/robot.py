"""What the samplers need to know of a robot, beyond its URDF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stratagem.errors import InputError
from stratagem.files import FilePath
from stratagem.robots.bodies import Triple
from stratagem.robots.poses import are_finite

BASE_JOINTS = ("base_x", "base_y", "base_yaw")


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    home: Mapping[str, float]
    """The arm's joints from the shoulder out, with the values at which it rests and carries."""
    tool: str
    """The link whose origin lies between the finger tips, unless `tip` says where that is."""
    finger: str | Mapping[str, tuple[float, float]]
    """The joint that opens the gripper as it grows. Or one or more, each with its values closed and open."""
    approach: Triple = (0, 0, 1)
    """Where the fingers point, in the tool's frame."""
    closing: Triple = (0, 1, 0)
    """The axis along which they close."""
    tip: Triple = (0, 0, 0)
    """The point between the finger tips, in that link's frame. It becomes the origin of the tool's."""
    standoff: float = 0.1
    """How far the empty hand comes straight in, along its fingers."""
    lift: float = 0.12
    """How far a body is lifted straight up."""

    def __post_init__(self) -> None:
        if not isinstance(self.home, Mapping) or not all(map(are_finite, self.home.values())):
            raise InputError(f"{self.name}: home must map the name of each joint to a number")
        axes = self.approach, self.closing
        if not are_finite((*axes, self.tip), 3, 3):
            raise InputError(f"{self.name}: approach, closing and tip must each be three numbers")
        if not np.allclose(np.inner(axes, axes), np.eye(2), atol=1e-6):
            raise InputError(f"{self.name}: approach and closing must be unit vectors at a right angle")
        if not (self.fingers and self.standoff > 0 and self.lift > 0):
            raise InputError(f"{self.name}: it needs a finger joint, and a standoff and a lift above 0")

    @property
    def fingers(self) -> list[str]:
        return [self.finger] if isinstance(self.finger, str) else list(self.finger)


@dataclass(frozen=True, eq=False)
class Robot:
    name: str
    urdf: FilePath
    arms: Sequence[Arm] = ()
    base: Triple = (0, 0, 0)
    """Where it starts: x, y and yaw."""
    height: float = 0.0
    """Of its root link above the floor."""
    area: tuple[float, float, float, float] | None = None
    """The least and greatest x, then y, of a holonomic base. Without it the robot is bolted down."""
    speeds: tuple[float, float] = (0.5, 1.0)
    """The base's limits, in m/s and rad/s."""
    posture: Mapping[str, float] = field(default_factory=dict)
    """Values for joints outside the arms, such as a torso. They never move, and the default is 0."""
    camera: str | None = None
    """A link that looks along its x axis."""
    srdf: FilePath | None = None
    """Its `disable_collisions` name links that may touch."""
    packages: Mapping[str, FilePath] = field(default_factory=dict)
    """The folders for `package://` paths. By default, the nearest of that name above or beside the URDF."""

    def __post_init__(self) -> None:
        faults = {
            "arms must be a list of Arm": isinstance(self.arms, Arm),
            "base must be x, y and yaw": not are_finite(self.base, 3),
            "height must be a number": not are_finite(self.height),
            "area must be a tuple of the least and greatest x, then y": self.area is not None
            and not (isinstance(self.area, Sequence) and are_finite(self.area, 4)),
            "speeds must be two numbers above 0": not are_finite(self.speeds, 2) or min(self.speeds) <= 0,
        }
        for fault, is_found in faults.items():
            if is_found:
                raise InputError(f"{self.name}: {fault}")
