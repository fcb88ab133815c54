"""Mesh files, read by trimesh and handed to MuJoCo as plain triangles."""

import os
from pathlib import Path
from typing import Any

import mujoco
import trimesh

from stratagem.errors import InputError
from stratagem.files import FilePath

_FORMATS = (".stl", ".obj", ".dae", ".ply")


def read_mesh(file: FilePath) -> Any:
    """All of the file as one `Trimesh`. A DAE file states its unit, and is brought to metres."""
    source, kind = os.fspath(file), Path(file).suffix.lower()
    if kind not in _FORMATS:
        raise InputError(f"{source}: a mesh's name must end in {', '.join(_FORMATS)}")
    if not Path(file).is_file():
        raise InputError(f"{source}: the mesh is missing")
    try:
        scene = trimesh.load_scene(source, skip_materials=True)
        shape = (scene.convert_units("m") if kind == ".dae" else scene).to_mesh()
    except Exception as error:  # each format's reader has errors of its own
        raise InputError(f"{source}: cannot read the mesh: {error}") from None
    if len(shape.vertices) < 4:
        raise InputError(f"{source}: the mesh has no solid shape")
    return shape


def fill_mesh(asset: Any, shape: Any) -> None:
    """For a mesh of an `MjSpec`. As a shell, it need not be watertight."""
    asset.file, asset.inertia = "", mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    asset.uservert, asset.userface = shape.vertices.ravel().tolist(), shape.faces.ravel().tolist()
