"""Surfaces of triangles: STL, OBJ and PLY."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError
from mcfmt.io.formats.images.quiet import quiet
from mcfmt.io.formats.volumes import World, is_kind
from mcfmt.scene.vectors import Floats
from mcfmt.text import parsing

ENDINGS = (".stl", ".obj", ".ply")


def read_surface(path: Path) -> tuple[Floats, NDArray[np.intp]]:
    """Return its vertices and triangles, each of them once."""
    import trimesh

    if not is_kind(path, ENDINGS):
        raise InputError(f"{path}: unknown ending; give .stl, .obj or .ply")
    with parsing(path, "a surface"), quiet("trimesh"):
        mesh = trimesh.load_mesh(path, process=False, skip_materials=True)
        corners = np.asarray(mesh.triangles).reshape(-1, 3)
    if not corners.size or not np.isfinite(corners).all():
        raise InputError(f"{path}: holds no sound triangles; save it again, as a closed surface")
    # STL, and the seams of a texture, repeat vertices.
    whole = trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3))
    faces = np.unique(np.sort(whole.faces, axis=1), axis=0).astype(np.intp)
    return np.array(whole.vertices), faces[np.diff(faces, axis=1).all(axis=1)]


def world_of_surface(path: Path) -> World | None:
    """Return the world that 3D Slicer notes at the start of the file, if any."""
    with parsing(path, "a surface"), path.open("rb") as file:
        noted = re.search(rb"SPACE=(LPS|RAS)", file.read(1000))
    return None if noted is None else "LPS" if noted[1] == b"LPS" else "RAS"
