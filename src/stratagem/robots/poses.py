"""Rigid transforms, as 4 by 4 matrices. Lengths are metres, angles are radians, and z points up."""

import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def are_finite(values: Any, *shape: int) -> bool:
    """Whether a user's value is finite numbers in this shape."""
    try:
        return np.shape(values) == shape and bool(np.isfinite(values).all())
    except TypeError, ValueError:
        return False


def is_rigid(matrix: Any) -> bool:
    """Whether it only turns and shifts, give or take the rounding of numbers that were typed in."""
    if not (isinstance(matrix, np.ndarray) and are_finite(matrix, 4, 4)):
        return False
    turn = matrix[:3, :3]
    is_turn = np.allclose(turn @ turn.T, np.eye(3), atol=2e-3) and np.linalg.det(turn) > 0
    return bool(is_turn and np.allclose(matrix[3], (0, 0, 0, 1)))


def transform(x: float = 0.0, y: float = 0.0, z: float = 0.0, yaw: float = 0.0) -> Array:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1.0]])


def rigid(rotation: ArrayLike, position: ArrayLike = (0, 0, 0)) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.reshape(rotation, (3, 3)), position
    return matrix


def inverse(matrix: Array) -> Array:
    return rigid(matrix[:3, :3].T, -matrix[:3, 3] @ matrix[:3, :3])


def shifted(matrix: Array, offset: ArrayLike) -> Array:
    return rigid(matrix[:3, :3], matrix[:3, 3] + np.asarray(offset))


def quaternion(matrix: Array) -> Array:
    result = np.empty(4)
    mujoco.mju_mat2Quat(result, matrix[:3, :3].ravel())
    return result


def tilt(matrix: Array) -> float:
    """The angle between the frame's z axis and the vertical."""
    return math.acos(min(1.0, max(-1.0, matrix[2, 2])))


def nearest_turn(angle: Array | float, to: Array | float) -> Array:
    """The angle, give or take whole turns, that is nearest `to` another."""
    return angle + math.tau * np.round((np.asarray(to) - angle) / math.tau)


@dataclass(frozen=True, eq=False, repr=False)
class Pose:
    """Where a body stands: the frame at the centre of its underside."""

    matrix: Array

    @classmethod
    def at(cls, x: float = 0.0, y: float = 0.0, z: float = 0.0, yaw: float = 0.0) -> Pose:
        return cls(transform(x, y, z, yaw))

    @property
    def position(self) -> Array:
        return self.matrix[:3, 3]

    def __repr__(self) -> str:
        yaw = math.atan2(self.matrix[1, 0], self.matrix[0, 0])
        return "pose({:.3f},{:.3f},{:.3f},{:.2f})".format(*self.position, yaw)
