"""What the samplers need to know of a robot, beyond its URDF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from stratagem.files import FilePath
from stratagem.robots.bodies import Triple

BASE_JOINTS = ("base_x", "base_y", "base_yaw")


@dataclass(frozen=True, eq=False)
class Arm:
    name: str
    home: Mapping[str, float]
    """The arm's joints from the shoulder out, with the values at which it rests and carries."""
    tool: str
    """The link whose origin lies between the finger tips."""
    finger: str
    """The joint that opens the gripper as it grows. The other finger joints must mimic it."""
    approach: Triple = (0, 0, 1)
    """Where the fingers point, in the tool's frame."""
    closing: Triple = (0, 1, 0)
    """The axis along which they close."""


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
    """The folders for `package://` paths. By default, a folder of that name above the URDF."""
