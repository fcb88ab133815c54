"""Animates a trajectory with MuJoCo's ray casting, which needs no display, OpenGL or system library."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image

from stratagem.errors import InputError
from stratagem.files import FilePath, check_writable, write_atomically
from stratagem.robots.poses import Array
from stratagem.robots.replay import Replay
from stratagem.robots.trajectory import Trajectory
from stratagem.robots.world import Indices, World

_FORMATS = {".gif": "GIF", ".png": "PNG", ".webp": "WEBP"}
_VIEW, _LIGHT = np.array([0.45, -0.62, 0.64]), np.array([0.25, -0.45, 0.86])
"""From the scene towards the eye, and towards the light."""
_ROBOT, _TILES, _TILE = (0.82, 0.84, 0.9), np.array([0.96, 0.91]), 0.5
_MILLISECONDS_PER_FRAME = 80


def check_picture(file: FilePath) -> None:
    if Path(file).suffix.lower() not in _FORMATS:
        raise InputError(f"{os.fspath(file)}: an animation's name must end in {', '.join(_FORMATS)}")
    check_writable(file)


def render(
    world: World,
    trajectory: Trajectory,
    file: FilePath,
    size: tuple[int, int] = (480, 360),
    n_frames: int = 100,
) -> None:
    """The frames are evenly spaced in time. The camera stands still, and takes in all that happens."""
    check_picture(file)
    if min(*size, n_frames) < 1:
        raise InputError(f"{os.fspath(file)}: an animation needs at least one frame and one pixel")
    moments = np.linspace(0, trajectory.times[-1], n_frames)
    points = np.concatenate([own.data.geom_xpos.copy() for own in _unfold(world, trajectory, moments)])
    camera = _Camera(points, size)
    first, *others = (camera.picture(replay) for replay in _unfold(world, trajectory, moments))
    content, kind = io.BytesIO(), _FORMATS[Path(file).suffix.lower()]
    first.save(content, kind, save_all=True, append_images=others, duration=_MILLISECONDS_PER_FRAME, loop=0)
    write_atomically(file, content.getvalue())


def _unfold(world: World, trajectory: Trajectory, moments: Array) -> Iterator[Replay]:
    replay, events = Replay(world), list(trajectory.events)
    for moment in moments:
        while events and trajectory.times[events[0][0]] <= moment:
            row, event = events.pop(0)
            replay.move_to(trajectory.positions[row])
            replay.attach(event)
        replay.move_to(trajectory.at(moment))
        yield replay


class _Camera:
    def __init__(self, points: Array, size: tuple[int, int]) -> None:
        right = np.cross((0, 0, 1), _VIEW)
        axes = np.array([right, np.cross(_VIEW, right), _VIEW])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        low, high = (points @ axes.T).min(0), (points @ axes.T).max(0)
        pixel = ((high - low)[:2] * 1.1 + 0.6) / size
        distance = 3 * float(np.linalg.norm(high - low)) + 1
        self._eye = (low + high) / 2 @ axes + distance * axes[2]
        across, down = (pixel.max() * (np.arange(n) - n / 2) for n in size)
        rays = across[None, :, None] * axes[0] - down[:, None, None] * axes[1] - distance * axes[2]
        self._rays, self._size = rays.reshape(-1, 3) / np.linalg.norm(rays, axis=2).reshape(-1, 1), size
        ground = self._eye[:2] - self._rays[:, :2] * self._eye[2] / self._rays[:, 2:]
        self._floor = _TILES[(ground // _TILE).sum(1).astype(int) % 2, None].repeat(3, 1)
        self._colours = self._floor.copy()
        self._last: Array | None = None

    def picture(self, replay: Replay) -> Image.Image:
        model, stale = replay.model, self._stale(replay)
        geoms, distances, normals = (
            np.empty(len(stale), np.int32),
            np.empty(len(stale)),
            np.empty(3 * len(stale)),
        )
        rays = self._rays[stale].ravel()
        mujoco.mj_multiRay(
            model, replay.data, self._eye, rays, None, True, -1, geoms, distances, normals, len(stale), 1e9
        )
        paints = np.tile(_ROBOT, (model.ngeom, 1))
        for name, body in replay.world.bodies.items():
            paints[model.geom_bodyid == replay.world.body_link(name)] = body.colour
        lit = paints[geoms] * (0.62 + 0.38 * normals.reshape(-1, 3) @ _LIGHT)[:, None]
        self._colours[stale] = np.where(geoms[:, None] < 0, self._floor[stale], lit)
        return Image.frombytes(
            "RGB", self._size, (255 * self._colours).clip(0, 255).astype(np.uint8).tobytes()
        )

    def _stale(self, replay: Replay) -> Indices:
        """The pixels that see the sphere around a geom that has moved, where it was or where it is."""
        now, last = np.hstack([replay.data.geom_xpos, replay.data.geom_xmat]), self._last
        self._last, is_stale = now, np.full(len(self._rays), last is None)
        if last is not None:
            for geom in np.flatnonzero((now != last).any(1)):
                step = np.linalg.norm(now[geom, :3] - last[geom, :3])
                centre, radius = (
                    (now[geom, :3] + last[geom, :3]) / 2 - self._eye,
                    replay.model.geom_rbound[geom] + step / 2,
                )
                is_stale |= self._rays @ centre > np.sqrt(max(0, centre @ centre - radius**2))
        return np.flatnonzero(is_stale)
