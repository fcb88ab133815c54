"""Collision checks for the samplers. Each returns None if all is clear, and else says what hits what.

A path is checked at steps over which no point moves further than twice the clearance. So nothing can touch
between two steps, however thin it is.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

import mujoco
import numpy as np

from stratagem.robots.poses import Array, inverse, quaternion
from stratagem.robots.world import Group, Limb, State, World

BASE_CLEARANCE, ARM_CLEARANCE, TIGHT_CLEARANCE = 0.02, 0.005, 0.001
"""While the base drives, while an arm swings, and on the straight way in and out."""
_FLANK = 3
"""A step with room to spare vouches for so many on each side. It goes first, as most collisions are long."""


class Checker:
    """Checks values for a group's joints. The rest of the world stays as in the state."""

    def __init__(
        self, world: World, group: Group, state: State, clearance: float, below: Collection[str] = ()
    ) -> None:
        """What the group carries may touch the bodies `below`."""
        self.world, self.group, self.clearance, self._state, self._below = (
            world,
            group,
            clearance,
            state,
            below,
        )
        self.n_checks = 0
        self._carried = [grasp for grasp in state.grasps if world.limbs[grasp.arm].tool in group.links]
        sizes = [np.linalg.norm(world.bodies[grasp.body].size) for grasp in self._carried]
        turns = world.turns[group.joints]
        self.levers = world.levers[group.joints] + turns * max(sizes, default=0)
        self._mounts: list[tuple[Array, ...]] = []

    def hit(self, values: Array) -> str | None:
        return self._check(values, self.clearance)

    def sweep(self, path: Sequence[Array] | Array) -> str | None:
        """Along straight lines between the waypoints."""
        pieces = [path[0][None]]
        for start, end in pairwise(path):
            n_steps = 1 + int(abs(end - start) @ self.levers / (2 * self.clearance))
            pieces.append(start + np.arange(1, n_steps + 1)[:, None] / n_steps * (end - start))
        steps = np.concatenate(pieces)[::-1]
        doubtful = []
        for start in range(0, len(steps), 2 * _FLANK + 1):
            run = steps[start : start + 2 * _FLANK + 1]
            if self._check(middle := run[len(run) // 2], (2 * _FLANK + 1) * self.clearance):
                if cause := self._check(middle, self.clearance):
                    return cause
                doubtful += [*run[: len(run) // 2], *run[len(run) // 2 + 1 :]]
        return self.first_hit(doubtful)

    def first_hit(self, steps: Sequence[Array] | Array) -> str | None:
        return next(filter(None, (self._check(values, self.clearance) for values in steps)), None)

    def _check(self, values: Array, margin: float) -> str | None:
        if self.world.user is not self:
            self._set_up()
        model, data = self.world.model, self.world.data
        self.n_checks += 1
        data.qpos[self.group.joints], model.opt.o_margin = values, margin
        mujoco.mj_kinematics(model, data)
        if self._mounts:
            for mount in self._mounts:
                mujoco.mju_mulPose(*mount)
            mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        return self._forbidden() if data.ncon else None

    def _forbidden(self) -> str | None:
        carried = [grasp.body for grasp in self._carried]
        for geoms in self.world.data.contact.geom.tolist():
            mover, other = map(self.world.owner, geoms if self._moves[geoms[0]] else geoms[::-1])
            if mover not in carried or other not in self._below:
                return f"{mover} hits {other}"
        return None

    def _set_up(self) -> None:
        """MuJoCo checks a pair if one's `contype` meets the other's `conaffinity`."""
        world, model, data, group = self.world, self.world.model, self.world.data, self.group
        world.show(self._state)
        moves = np.zeros(model.nbody, np.int32)
        moves[group.links] = moves[[world.body_link(grasp.body) for grasp in self._carried]] = 1
        stands = 1 - moves
        if isinstance(group, Limb):
            stands[group.links] = 1
            stands[group.hand] = 0
        model.body_contype[:], model.body_conaffinity[:] = moves, stands
        model.geom_contype[:] = self._moves = moves[model.geom_bodyid]
        model.geom_conaffinity[:] = stands[model.geom_bodyid]
        self._mounts = []
        for grasp in self._carried:
            slot, tool = data.qpos[world.slot(grasp.body)], world.limbs[grasp.arm].tool
            held = inverse(grasp.tool.matrix)
            mount = (
                slot[:3],
                slot[3:],
                data.xpos[tool],
                data.xquat[tool],
                held[:3, 3].copy(),
                quaternion(held),
            )
            self._mounts.append(mount)
        world.user = self
