"""A smooth random field, as a sum of Gaussian bumps on a lattice.

A bump is a product of three profiles, so sums over all bumps are taken one axis at a time.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from mcfmt.caching import cached
from mcfmt.scene.grid import Grid
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats


class Bumps:
    """Those that exceed `least` somewhere `inside`, at the `places`: flat indices of the grid, in
    order. With standard normal weights, they sum to a field of unit variance whose correlation
    falls to 0.6 over `spacing`."""

    def __init__(
        self, grid: Grid, places: NDArray[np.intp], inside: Mask, spacing: float, least: float = 0.3
    ) -> None:
        self._profiles = tuple(_profiles(axis.ravel(), spacing) for axis in grid.centres())
        self._places, heights = np.array(np.unravel_index(places, grid.shape)), 1.0 * inside
        for own in self._profiles:
            heights = np.max(heights[..., None] * own[:, None, None], axis=0)
        self._kept = heights > least

    def __len__(self) -> int:
        return int(self._kept.sum())

    def field(self, weights: Floats) -> Floats:
        """At each place."""
        values = np.zeros(self._kept.shape)
        values[self._kept] = weights
        for own in self._profiles:
            values = np.tensordot(values, own, (0, 1))
        return values[*self._places]

    def sums(self, values: Floats, factors: Floats) -> Floats:
        """[bump, k]: of each one's product with `values` [map, place, k], weighted by `factors`
        [map, place], over the maps and the places."""
        found = np.zeros((*self._kept.shape, values.shape[2]), values.dtype)
        both = (np.ascontiguousarray(each, values.dtype) for each in (values, factors))
        _add_sums(self._profiles, self._places, *both, found)
        return found[self._kept]


def _profiles(axis: Floats, spacing: float) -> Floats:
    """[place, bump]."""
    count = int(np.ptp(axis) / spacing) + 2
    nodes = axis.mean() + spacing * (np.arange(count) - (count - 1) / 2)
    bells = np.exp(-(((axis[:, None] - nodes) / spacing) ** 2))
    return (bells * (bells > 0.01) / np.linalg.norm(bells, axis=1, keepdims=True)).astype("f4")


@numba.njit(fastmath={"contract"}, _nrt=False)
def _pour(values: Floats, heights: Floats, into: Floats) -> None:
    """Add `values` to each row, times its height, and then clear them."""
    for row in range(len(heights)):
        height = heights[row]
        for k in range(len(values) if height else 0):
            into[row, k] += height * values[k]
    for k in range(len(values)):
        values[k] = 0


@cached
@numba.njit(nogil=True, fastmath={"contract"})
def _add_sums(
    profiles: tuple[Floats, ...], places: NDArray, values: Floats, factors: Floats, found: Floats
) -> None:
    """Each place is poured into its line, each line into its plane, and that into the whole."""
    (across, down, along, count), last = found.shape, places.shape[1] - 1
    whole, plane = found.reshape(across, -1), np.zeros((down, along * count), found.dtype)
    line, here = np.zeros((along, count), found.dtype), np.zeros(count, found.dtype)
    for place in range(last + 1):
        for number in range(len(factors)):
            factor = factors[number, place]
            for k in range(count if factor else 0):
                here[k] += factor * values[number, place, k]
        x, y, z = places[0, place], places[1, place], places[2, place]
        _pour(here, profiles[2][z], line)
        ends_plane = place == last or places[0, place + 1] != x
        if ends_plane or places[1, place + 1] != y:
            _pour(line.reshape(-1), profiles[1][y], plane)
        if ends_plane:
            _pour(plane.reshape(-1), profiles[0][x], whole)
