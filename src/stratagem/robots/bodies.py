"""The things in a scene. Each is one or more convex parts, in a frame at the centre of its underside."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import mujoco
import numpy as np

from stratagem.errors import InputError
from stratagem.files import FilePath
from stratagem.robots.meshes import fill_mesh, read_mesh
from stratagem.robots.poses import Array, Pose, are_finite, is_rigid, tilt

Triple = tuple[float, float, float]
_RESTING = 1e-3
"""A body rests on another if the gap between them, and its overhang, are no more than this."""


class Part(NamedTuple):
    kind: str
    """`box`, `cylinder`, or `mesh`."""
    size: Triple
    """Whole extents. For a mesh, its scale."""
    centre: Triple
    shape: Any = None
    """A mesh's triangles."""


@dataclass(frozen=True, eq=False)
class Body:
    name: str
    parts: tuple[Part, ...]
    size: Triple
    """Of the box around it, whose top is where other bodies may stand."""
    pose: Pose
    movable: bool = False
    upright: bool = False
    """Whether it must be carried upright, as a full cup is."""
    colour: Triple = (0.6, 0.6, 0.6)

    def __post_init__(self) -> None:
        _lengths(self.name, self.size)
        if not isinstance(self.pose, Pose) or not is_rigid(self.pose.matrix):
            raise InputError(
                f"{self.name}: the pose must be a finite Pose, such as Pose.at(x, y, z), "
                "or one of a 4 by 4 array that only turns and shifts"
            )
        if not are_finite(self.colour, 3):
            raise InputError(f"{self.name}: the colour must be red, green and blue, each from 0 to 1")

    @property
    def is_round(self) -> bool:
        return len(self.parts) == 1 and self.parts[0].kind == "cylinder"

    @property
    def is_floor(self) -> bool:
        top = self.pose.position[2] + self.size[2]
        return not self.movable and top <= _RESTING and tilt(self.pose.matrix) < _RESTING

    def half_extents(self, yaw: float) -> Array:
        """Of its footprint, along axes against which it is turned by `yaw`."""
        cos, sin = (1.0, 0.0) if self.is_round else (abs(math.cos(yaw)), abs(math.sin(yaw)))
        return np.array([[cos, sin], [sin, cos]]) @ self.size[:2] / 2

    def bears(self, body: Body, relative: Array) -> bool:
        """Whether a body with this pose in our frame stands flat and wholly on our top."""
        if abs(relative[2, 3] - self.size[2]) > _RESTING or relative[2, 2] < 1 - _RESTING**2:
            return False
        if self.is_round:
            radius = body.size[0] / 2 if body.is_round else math.hypot(*body.size[:2]) / 2
            return math.hypot(*relative[:2, 3]) + radius <= self.size[0] / 2 + _RESTING
        half = body.half_extents(math.atan2(relative[1, 0], relative[0, 0]))
        return bool((abs(relative[:2, 3]) + half <= self.half_extents(0) + _RESTING).all())


def _lengths(name: str, size: Triple) -> Triple:
    """As a tuple, even from a list or an array, since parts are keys of the world's memo."""
    if not are_finite(size, 3) or min(size) <= 0:
        raise InputError(f"{name}: the size must be three positive lengths, not {size}")
    return float(size[0]), float(size[1]), float(size[2])


def box(name: str, size: Triple, pose: Pose, **options: Any) -> Body:
    """The options are `movable`, `upright` and `colour`."""
    size = _lengths(name, size)
    return Body(name, (Part("box", size, (0, 0, size[-1] / 2)),), size, pose, **options)


def cylinder(name: str, diameter: float, height: float, pose: Pose, **options: Any) -> Body:
    size = _lengths(name, (diameter, diameter, height))
    return Body(name, (Part("cylinder", size, (0, 0, height / 2)),), size, pose, **options)


def table(name: str, size: Triple, pose: Pose, colour: Triple = (0.72, 0.56, 0.38)) -> Body:
    """A top on four legs."""
    size = _lengths(name, size)
    (x, y, z), thickness = size, min(0.04, min(size) / 2)
    top = Part("box", (x, y, thickness), (0, 0, z - thickness / 2))
    leg = (thickness, thickness, z - thickness)
    corners = [
        (a * (x - thickness) / 2, b * (y - thickness) / 2, leg[2] / 2) for a in (-1, 1) for b in (-1, 1)
    ]
    return Body(name, (top, *(Part("box", leg, corner) for corner in corners)), size, pose, colour=colour)


def mesh(name: str, file: FilePath, pose: Pose, scale: float = 1.0, **options: Any) -> Body:
    """The convex hull of an STL, OBJ, DAE or PLY file, with its z axis up."""
    shape = read_mesh(file)
    (x0, y0, z0), (x1, y1, z1) = (scale * shape.bounds).tolist()
    part = Part("mesh", (scale, scale, scale), (-(x0 + x1) / 2, -(y0 + y1) / 2, -z0), shape)
    return Body(name, (part,), (x1 - x0, y1 - y0, z1 - z0), pose, **options)


def add_part(spec: Any, parent: Any, part: Part) -> Any:
    """Returns MuJoCo's new geom."""
    kinds, (x, y, z) = mujoco.mjtGeom, part.size
    if part.kind == "box":
        return parent.add_geom(type=kinds.mjGEOM_BOX, size=(x / 2, y / 2, z / 2), pos=part.centre)
    if part.kind == "cylinder":
        return parent.add_geom(type=kinds.mjGEOM_CYLINDER, size=(x / 2, z / 2, 0), pos=part.centre)
    name = f"part {len(spec.meshes)}"
    fill_mesh(spec.add_mesh(name=name, scale=part.size), part.shape)
    return parent.add_geom(type=kinds.mjGEOM_MESH, meshname=name, pos=part.centre)
