"""Checks a timed trajectory. It shares the model with the samplers, and none of their checks or results.

It takes no pose from the plan: a body moves only with a hand that is seen to hold it.
"""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import mujoco
import numpy as np

from stratagem.errors import StratagemError
from stratagem.robots.poses import Array, inverse, quaternion, rigid, tilt
from stratagem.robots.trajectory import Event, Trajectory
from stratagem.robots.world import World

STEP = 0.002
"""The most that any joint moves between two checks, in radians or metres."""
_OVERLAP, _TOUCH, _PRESS = 1e-4, 1e-3, 3e-3
_SPILLS = 0.1
"""The tilt at which a body is no longer upright."""
_ROUNDING = 1e-6


class ReplayError(StratagemError):
    """A plan fails the replay."""


class Happening(NamedTuple):
    event: Event
    held: Mapping[str, str]
    """What each arm held just before."""
    supports: Mapping[str, str]
    """What each standing movable body stood on."""


class Replay:
    """The scene as a trajectory unfolds. A task's own events and its goal are judged from this."""

    def __init__(self, world: World) -> None:
        self.world, self.model = world, copy.copy(world.model)
        for mask in ("geom_contype", "geom_conaffinity", "body_contype", "body_conaffinity"):
            getattr(self.model, mask)[:] = 1
        self.model.opt.o_margin = 0
        self.data = mujoco.MjData(self.model)
        self.history: list[Happening] = []
        self.held: dict[str, str] = {}
        self._mounts: dict[str, tuple[Array, ...]] = {}
        self._time = 0.0
        self.move_to(world.home)

    def frame(self, body: str) -> Array:
        return self.link_frame(self.world.body_link(body))

    def link_frame(self, link: int) -> Array:
        return rigid(self.data.xmat[link], self.data.xpos[link])

    def stands_on(self, name: str, support: str) -> bool:
        """Flat, with its whole footprint, and in no hand."""
        relative, bodies = inverse(self.frame(support)) @ self.frame(name), self.world.bodies
        return name not in self.held.values() and bodies[support].bears(bodies[name], relative)

    def support(self, name: str) -> str | None:
        """The smallest body on which this one stands."""
        bearing = [body for body in self.world.bodies.values() if self.stands_on(name, body.name)]
        return min(bearing, key=lambda body: body.size[0] * body.size[1]).name if bearing else None

    def require(self, condition: object, fault: str) -> None:
        if not condition:
            raise ReplayError(f"at {self._time:.2f} s, {fault}")

    def move_to(self, configuration: Array) -> None:
        self.data.qpos[: len(configuration)] = configuration
        mujoco.mj_kinematics(self.model, self.data)
        if self._mounts:
            for mount in self._mounts.values():
                mujoco.mju_mulPose(*mount)
            mujoco.mj_kinematics(self.model, self.data)

    def attach(self, event: Event) -> None:
        """Follow a grasp or a release, unchecked."""
        if event.kind == "grasp":
            tool, slot = self.world.limb(event.actor).tool, self.data.qpos[self.world.slot(event.body)]
            held = inverse(self.link_frame(tool)) @ self.frame(event.body)
            own = self.data.xpos[tool], self.data.xquat[tool], held[:3, 3].copy(), quaternion(held)
            self.held[event.actor], self._mounts[event.actor] = event.body, (slot[:3], slot[3:], *own)
        elif event.kind == "release":
            del self.held[event.actor], self._mounts[event.actor]

    def run(self, trajectory: Trajectory, judges: Mapping[str, Callable[[Replay, Event], None]]) -> None:
        """Raises `ReplayError` at the first fault. `judges` check the kinds of event that a task adds."""
        own = {
            "grasp": Replay._grasp,
            "release": Replay._release,
            "pour": Replay._pour,
            "press": Replay._press,
        }
        self._check_form(trajectory)
        last = self.world.home
        for row, (time, configuration) in enumerate(zip(trajectory.times, trajectory.positions, strict=True)):
            self._check_joints(last, configuration, time - self._time)
            for _ in self._steps(last, configuration, time):
                self._check_contacts()
                self._check_upright()
            for event in (event for at, event in trajectory.events if at == row):
                supports = {name: s for name in self.world.movables if (s := self.support(name))}
                self.history.append(Happening(event, dict(self.held), supports))
                self.require(event.kind in own or event.kind in judges, f"{event.kind} is no known event")
                {**own, **judges}[event.kind](self, event)
                self.attach(event)
            last = configuration

    def _check_form(self, trajectory: Trajectory) -> None:
        joints, n_rows = self.world.joints, len(trajectory.times)
        self.require(list(trajectory.joints) == joints, "the joints are not the world's, in its order")
        self.require(
            np.shape(trajectory.positions) == (n_rows, len(joints)), "a joint or a time has no value"
        )
        is_finite = np.isfinite(trajectory.times).all() and np.isfinite(trajectory.positions).all()
        self.require(is_finite, "a time or a position is not finite")
        for row, event in trajectory.events:
            self.require(row in range(n_rows), f"the {event.kind} of {event.body} is at no row")

    def _steps(self, start: Array, end: Array, time: float) -> Iterator[None]:
        n_steps = max(1, math.ceil(abs(end - start).max() / STEP))
        times = np.linspace(self._time, time, n_steps + 1)[1:].tolist()
        for self._time, configuration in zip(times, np.linspace(start, end, n_steps + 1)[1:], strict=True):
            self.move_to(configuration)
            yield

    def _check_joints(self, start: Array, end: Array, seconds: float) -> None:
        world, change = self.world, abs(end - start)
        faults = {
            "passes its limit": ~((world.lower - _ROUNDING <= end) & (end <= world.upper + _ROUNDING)),
            "is too fast" if seconds > 0 else "jumps": change > world.velocities * seconds + _ROUNDING,
        }
        for fault, joints in faults.items():
            self.require(not joints.any(), f"{world.joints[joints.argmax()]} {fault}")
        for arm, limb in world.limbs.items():
            in_step = world.finger_values(limb, end[limb.fingers[0]])
            self.require(
                abs(end[limb.fingers] - in_step).max() < _ROUNDING, f"the fingers of {arm} part ways"
            )
            self.require(arm not in self.held or change[limb.fingers[0]] < _ROUNDING, f"{arm} loses its grip")
        for joint, leader, factor, offset in world.mimics:
            is_in_step = abs(factor * end[leader] + offset - end[joint]) < _ROUNDING
            self.require(is_in_step, f"{world.joints[joint]} fails to mimic {world.joints[leader]}")

    def _check_contacts(self) -> None:
        mujoco.mj_collision(self.model, self.data)
        if self.data.ncon and (gaps := self.data.contact.dist).min() < -_OVERLAP:
            first, second = map(self.world.owner, self.data.contact.geom[gaps.argmin()])
            self.require(False, f"{first} and {second} overlap by {-1000 * gaps.min():.1f} mm")

    def _check_upright(self) -> None:
        for name in self.held.values():
            if self.world.bodies[name].upright and tilt(self.frame(name)) > _SPILLS:
                self.require(self._beneath_lip(name), f"{name} is tilted, and not over a vessel")

    def _beneath_lip(self, name: str) -> str | None:
        """The highest movable body under the lowest point of a tilted cup's rim."""
        frame, (diameter, _, height) = self.frame(name), self.world.bodies[name].size
        down = -frame[2, :2] / np.linalg.norm(frame[2, :2])
        lip = frame[:3] @ (*(down * diameter / 2), height, 1)
        tops = {}
        for other in set(self.world.movables) - {name}:
            centre, size = self.frame(other)[:3, 3], self.world.bodies[other].size
            if math.dist(lip[:2], centre[:2]) < min(size[:2]) / 2 and centre[2] + size[2] < lip[2]:
                tops[other] = centre[2] + size[2]
        return max(tops, key=tops.__getitem__, default=None)

    def _touches(self, event: Event, within: float) -> list[float]:
        """Where the hand touches the body, along the axis on which the fingers close."""
        limb, line, places = self.world.limb(event.actor), np.zeros(6), []
        tool = inverse(self.link_frame(limb.tool))
        for own in self.world.geoms(limb.hand):
            for other in self.world.geoms(self.world.body_link(event.body)):
                if mujoco.mj_geomDistance(self.model, self.data, own, other, 1.0, line) < within:
                    places.append(float(tool[:3] @ (*line[:3], 1) @ limb.arm.closing))
        return places

    def _grasp(self, event: Event) -> None:
        _, arm, name = event
        self.require(arm not in self.held, f"{arm} is not empty")
        self.require(
            name in self.world.movables and name not in self.held.values(), f"{name} cannot be taken"
        )
        self.require(name not in self.history[-1].supports.values(), f"something stands on {name}")
        places = self._touches(event, _TOUCH)
        self.require(places and min(places) < 0 < max(places), f"{arm} does not pinch {name}")

    def _release(self, event: Event) -> None:
        _, arm, name = event
        self.require(self.held.get(arm) == name, f"{arm} does not hold {name}")
        del self.held[arm]
        self.require(self.support(name), f"{name} is let go with nothing to stand on")
        self.held[arm] = name

    def _pour(self, event: Event) -> None:
        cup = self.held.get(event.actor, "")
        self.require(cup and tilt(self.frame(cup)) > math.pi / 2, f"{event.actor} tips nothing over")
        self.require(self._beneath_lip(cup) == event.body, f"{cup} misses {event.body}")

    def _press(self, event: Event) -> None:
        self.require(self._touches(event, _PRESS), f"{event.actor} does not touch {event.body}")
