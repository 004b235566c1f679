"""Points and directions in the world frame."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcfmt.errors import InputError, number

Vector = tuple[float, float, float]
Floats = NDArray[np.floating[Any]]


def point(name: str, value: Iterable[float]) -> Vector:
    try:
        x, y, z = value
    except (TypeError, ValueError):
        raise InputError(f"{name} is {value!r}; give three numbers, [x, y, z]") from None
    return number(name, x), number(name, y), number(name, z)


def unit_vector(name: str, value: Iterable[float]) -> Vector:
    x, y, z = point(name, value)
    length = math.hypot(x, y, z)
    if length == 0:
        raise InputError(f"{name} is [0, 0, 0]; give a vector with a length")
    if math.isclose(length, 1, rel_tol=1e-14):
        length = 1  # normalising twice must not change the last digit
    # Adding zero turns -0.0 into 0.0, whose sign would pick a side of a voxel face.
    return x / length + 0.0, y / length + 0.0, z / length + 0.0


def transverse_axes(direction: Vector) -> tuple[Floats, Floats]:
    """Two unit vectors across `direction`; the first follows the most transverse world axis."""
    axis = np.array(direction)
    nearest = np.eye(3)[np.argmin(np.abs(axis))]
    first = nearest - (nearest @ axis) * axis
    first /= np.linalg.norm(first)
    return first, np.cross(axis, first)


def show(vector: Iterable[float]) -> str:
    return "(" + ", ".join(f"{round(value, 3) + 0.0:g}" for value in vector) + ")"
