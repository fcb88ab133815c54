"""Quick tests between two rigid things, with no arm attached. Each returns None, or says what hits what."""

import math
from collections.abc import Iterator

import mujoco
import numpy as np

from stratagem.robots.collisions import TIGHT_CLEARANCE
from stratagem.robots.poses import Array, Pose, inverse, shifted
from stratagem.robots.world import Grasp, Indices, Limb, State, World

GAP = 2 * TIGHT_CLEARANCE
"""Between bodies that stand side by side, and between a hand and them."""
_LEVEL = 1e-4


class Shape:
    """A rigid set of geoms that can be tried anywhere."""

    def __init__(self, world: World, geoms: Indices, frame: Array) -> None:
        """They keep the places in this frame that they have now."""
        self._world, self.geoms, back = world, geoms, inverse(frame)
        self.centres = world.data.geom_xpos[geoms] @ back[:3, :3].T + back[:3, 3]
        self._turns = back[:3, :3] @ world.data.geom_xmat[geoms].reshape(-1, 3, 3)
        ends = np.linalg.norm(self.centres, axis=1) + world.model.geom_rbound[geoms]
        self.radius = float(ends.max(initial=0))

    def extent(self, direction: Array) -> float:
        """How far it reaches from its origin. A geom that is no mesh counts as the box around it."""
        model, ends = self._world.model, []
        for geom, centre, own in zip(self.geoms, self.centres, direction @ self._turns, strict=True):
            beyond = abs(own) @ model.geom_aabb[geom, 3:]
            if (mesh := model.geom_dataid[geom]) >= 0:
                beyond = (model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]] @ own).max()
            ends.append(centre @ direction + beyond)
        return float(max(ends))

    def put(self, frame: Array) -> Shape:
        data, turn = self._world.data, frame[:3, :3]
        data.geom_xpos[self.geoms] = self.centres @ turn.T + frame[:3, 3]
        data.geom_xmat[self.geoms] = (turn @ self._turns).reshape(-1, 9)
        self._world.user = None
        return self

    def gaps(self, other: Shape, most: float) -> Iterator[float]:
        """From each of our geoms to the other, as both were last put."""
        model, data, others = self._world.model, self._world.data, other.geoms.tolist()
        for mine in self.geoms.tolist():
            yield min([mujoco.mj_geomDistance(model, data, mine, theirs, most, None) for theirs in others])

    def hit(self, other: Shape) -> str | None:
        for at, gap in enumerate(self.gaps(other, 2 * GAP)):
            if gap < GAP:
                return f"{self._world.owner(self.geoms[at])} hits {self._world.owner(other.geoms[0])}"
        return None


def body_shape(world: World, name: str) -> Shape:
    if name not in world.memo:
        link = world.body_link(name)
        world.show(world.initial)
        world.memo[name] = Shape(world, world.geoms(link), world.frame(link))
    return world.memo[name]


def hand_shape(world: World, limb: Limb, opening: float) -> Shape:
    """In the tool's frame."""
    if (limb, opening) not in world.memo:
        world.show(State(world.home).moved(limb.fingers, world.finger_values(limb, opening)))
        world.memo[limb, opening] = Shape(world, world.geoms(limb.hand), world.frame(limb.tool))
    return world.memo[limb, opening]


def is_below(world: World, name: str, pose: Pose, other: Pose) -> bool:
    """Whether a body's top is no higher than the other's underside, so that the other may rest on it."""
    top = pose.matrix[2, 3] + world.body(name).size[2]
    return bool(top <= other.matrix[2, 3] + _LEVEL and pose.matrix[2, 2] > 1 - _LEVEL**2)


def body_hit(world: World, name: str, pose: Pose, other: str, other_pose: Pose) -> str | None:
    """Whether two standing bodies are too close. One may rest on the other."""
    first, second = body_shape(world, name), body_shape(world, other)
    if math.dist(pose.position.tolist(), other_pose.position.tolist()) > first.radius + second.radius + GAP:
        return None
    if is_below(world, name, pose, other_pose) or is_below(world, other, other_pose, pose):
        return None
    return first.put(pose.matrix).hit(second.put(other_pose.matrix))


def hand_hit(world: World, grasp: Grasp, pose: Pose, other: str, other_pose: Pose) -> str | None:
    """Whether another body is in the way of the open hand, at the grasp or at two points on the way there."""
    limb = world.limb(grasp.arm)
    hand, obstacle = hand_shape(world, limb, grasp.opening), body_shape(world, other)
    contact = pose.matrix @ grasp.tool.matrix
    if math.dist(contact[:3, 3], other_pose.position) > hand.radius + obstacle.radius + limb.arm.standoff:
        return None
    obstacle.put(other_pose.matrix)
    back = -limb.arm.standoff * contact[:3, :3] @ limb.arm.approach
    for share in (0, 0.5, 1):
        if cause := hand.put(shifted(contact, share * back) if share else contact).hit(obstacle):
            return cause
    return None
