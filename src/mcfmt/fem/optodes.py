"""Optodes as loads of the diffusion equation, and their slopes by the optodes' places."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mcfmt.fem.loads import transport_coefficient, weighted_points
from mcfmt.fem.tissues import Pairs, Tissues
from mcfmt.scene.optodes import Optode
from mcfmt.scene.vectors import Floats, transverse_axes

_DEPTH_STEP = 0.3  # in log μs′


class Optodes:
    """Points one transport length inside, which follow the shifts and the scattering."""

    def __init__(self, body: Tissues, optodes: Sequence[Optode]) -> None:
        volume, self._body, self.count = body.volume, body, len(optodes)
        self._step = body.mesh.factor * volume.grid.voxel / 2
        points = [
            (number, *each)
            for number, optode in enumerate(optodes)
            for each in weighted_points(volume, optode, 2 * self._step, as_beam=True)
        ]
        self._optode, self._points, self._weights = map(np.array, zip(*points, strict=True))
        frames = [
            [o.axis, *transverse_axes(o.axis)] if o.axis else np.zeros((3, 3)) for o in optodes
        ]
        self._frames = np.array(frames)[self._optode]
        labels = volume._labels_at(volume.grid.coordinates(self._points))
        self._tissue = np.searchsorted(body.labels, labels)
        # In a clear tissue light has no depth at which it turns diffuse.
        turbid = volume._per_voxel(transport_coefficient).max(initial=0) / 10
        self._sinks = (labels > 0) & (body.stated.sum(axis=1)[self._tissue] > turbid)

    def loads(self, logs: Floats, shifts: Floats) -> sparse.csr_array:
        return self._sums(True) @ self._rows(logs, shifts)

    def _sums(self, only: NDArray[np.bool_] | bool) -> sparse.csr_array:
        """[optode, point]."""
        count = len(self._optode)
        entries = self._weights * only, (self._optode, np.arange(count))
        return sparse.csr_array(entries, (self.count, count))

    def _rows(self, logs: Floats, shifts: Floats) -> sparse.csr_array:
        """[point, node]."""
        body = self._body
        sunk = (1 / body.transport(logs) - 1 / body.transport(0 * logs))[self._tissue] * self._sinks
        moves = np.column_stack([sunk, shifts[self._optode]])
        points = self._points + np.einsum("pk,pkx->px", moves, self._frames)
        return body.mesh.at_points(body.volume.grid.coordinates(points))

    def slopes(
        self, logs: Floats, shifts: Floats, partners: Floats, pairs: Pairs
    ) -> tuple[Floats, Floats]:
        """Of loads · partners, for pairs (optode, partner): by the optics and the shifts."""

        def read(change: sparse.csr_array) -> Floats:
            return (change @ partners.T)[pairs]

        by_optics, step = np.zeros((*logs.shape, len(pairs[0]))), np.array([0, _DEPTH_STEP])
        sinking = (self._rows(logs + step, shifts) - self._rows(logs - step, shifts)) / _DEPTH_STEP
        for tissue in np.unique(self._tissue):
            by_optics[tissue, 1] = read(self._sums(self._tissue == tissue) @ sinking) / 2
        by_shifts = [
            read(self.loads(logs, shifts + way) - self.loads(logs, shifts - way)) / (2 * self._step)
            for way in self._step * np.eye(2)
        ]
        return by_optics, np.array(by_shifts)
