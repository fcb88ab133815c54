"""Inverse kinematics by damped least squares, on MuJoCo's Jacobians."""

from collections.abc import Sequence

import mujoco
import numpy as np

from stratagem.robots.poses import Array, nearest_turn, quaternion
from stratagem.robots.world import Limb, State, World

_TOLERANCE = 1e-5
"""In metres and radians."""
_MOST_STEPS, _LONGEST_STEP = 40, 0.6
_STALLED = 0.98
"""A step that leaves more of the squared error than this has gained nothing."""
_LARGEST_JUMP = 0.5
"""Of a joint between neighbouring targets. More means that the arm has flipped."""


class Solver:
    """For one arm, with the rest of the robot as in the state."""

    def __init__(self, world: World, limb: Limb, state: State) -> None:
        self._world, self._limb, self._configuration = world, limb, state.configuration
        self._lower, self._upper = world.lower[limb.joints], world.upper[limb.joints]
        self._home = world.home[limb.joints]
        self._jacobian = np.zeros((6, world.model.nv))

    def random(self) -> Array:
        """Values within the limits, and within half a turn of home."""
        low, high = np.maximum(self._lower, self._home - np.pi), np.minimum(self._upper, self._home + np.pi)
        return self._world.rng.uniform(low, high)

    def solve(self, target: Array, guess: Array) -> Array | None:
        """Values that put the tool's frame at the target."""
        data, tool = self._world.data, self._limb.tool
        position, wanted, error, back, turn = (
            target[:3, 3],
            quaternion(target),
            np.empty(6),
            *np.empty((2, 4)),
        )
        values, last, n_stalls = guess, np.inf, 0
        for _ in range(_MOST_STEPS):
            self._move(values)
            error[:3] = position - data.xpos[tool]
            mujoco.mju_negQuat(back, data.xquat[tool])
            mujoco.mju_mulQuat(turn, wanted, back)
            mujoco.mju_quat2Vel(error[3:], turn, 1.0)
            size = error.dot(error)
            if size < _TOLERANCE**2:
                return values
            n_stalls, last = n_stalls + (size > _STALLED * last), size
            if n_stalls > 2:
                break
            values = self._step(values, error, slice(None))
        return None

    def follow(self, targets: Sequence[Array], start: Array) -> Array | None:
        """A path from `start` on, through targets that lie close together."""
        path = [start]
        for target in targets:
            values = self.solve(target, path[-1])
            if values is None or abs(values - path[-1]).max() > _LARGEST_JUMP:
                return None
            path.append(values)
        return np.array(path)

    def clipped(self, values: Array) -> Array:
        return np.minimum(np.maximum(values, self._lower), self._upper)

    def unwound(self, values: Array) -> Array:
        """The same posture, with each endless joint as near home as it can be."""
        return np.where(np.isinf(self._lower), nearest_turn(values, self._home), values)

    def level(self, axis: Array, guess: Array) -> Array | None:
        """Values near the guess at which this axis of the tool points up."""
        values = guess
        for _ in range(_MOST_STEPS):
            x, y, z = self.direction(axis, values)
            if z > 0 and x * x + y * y < 1e-6:
                return values
            values = self._step(values, np.array([y, -x]), slice(3, 5))
        return None

    def direction(self, axis: Array, values: Array) -> Array:
        """Of an axis of the tool, in the world."""
        self._move(values)
        return self._world.data.xmat[self._limb.tool].reshape(3, 3) @ axis

    def _move(self, values: Array) -> None:
        world = self._world
        if world.user is not self:
            world.data.qpos[: len(world.joints)], world.user = self._configuration, self
        world.data.qpos[self._limb.joints] = values
        mujoco.mj_kinematics(world.model, world.data)

    def _step(self, values: Array, error: Array, rows: slice) -> Array:
        model, data = self._world.model, self._world.data
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacBody(model, data, self._jacobian[:3], self._jacobian[3:], self._limb.tool)
        jacobian = self._jacobian[rows, self._limb.joints]
        damping, pull = 1e-6 + 0.02 * error.dot(error), np.empty(len(error))
        for _ in range(2):  # the second time, without the joints that push against a limit
            square = jacobian.dot(jacobian.T)
            square.flat[:: len(error) + 1] += damping
            mujoco.mju_cholFactor(square, 0.0)
            mujoco.mju_cholSolve(pull, square, error)
            step = pull.dot(jacobian)
            moved = self.clipped(
                values + step * (_LONGEST_STEP / max(_LONGEST_STEP, *map(abs, step.tolist())))
            )
            if not np.count_nonzero(stuck := moved == values):
                break
            jacobian[:, stuck] = 0
        return moved
