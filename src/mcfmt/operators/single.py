"""A weighted Jacobian in single precision, for solvers that take a thousand rough products."""

import numpy as np
from scipy.sparse.linalg import LinearOperator

from mcfmt.operators.jacobian import Jacobian
from mcfmt.scene.vectors import Floats

# Each function's largest value, and one over its least. So no product is subnormal, and slow.
_PEAK = 1e9


class SingleJacobian(LinearOperator):
    """diag(`rows`) J diag(`columns`), on the voxels that hold tissue. J is of steady dye."""

    def __init__(self, jacobian: Jacobian, rows: Floats, columns: Floats) -> None:
        super().__init__(float, (len(rows), len(columns)))
        self._sources, of_sources = _scaled(jacobian._sources * columns)
        self._detectors, of_detectors = _scaled(jacobian._detectors)
        self._rows = rows * of_sources[jacobian._source_of] * of_detectors[jacobian._detector_of]
        self._blocks = jacobian._blocks

    def _matvec(self, unknowns: Floats) -> Floats:
        size, data = np.abs(unknowns).max() or 1, np.empty(self.shape[0])
        sources = self._sources * (unknowns.ravel() / size).astype(np.float32)
        for block in self._blocks:
            table = sources[block.sources] @ self._detectors[block.detectors].T
            data[block.rows] = table.ravel()[block.cells]
        return size * self._rows * data

    def _rmatvec(self, data: Floats) -> Floats:
        weighted, unknowns = self._rows * data.ravel(), np.zeros(self.shape[1])
        size = np.abs(weighted).max() or 1
        for block in self._blocks:
            table = block.table(weighted / size).astype(np.float32)
            seen = table @ self._detectors[block.detectors]
            unknowns += np.einsum("sv,sv->v", self._sources[block.sources], seen)
        return size * unknowns


def _scaled(functions: Floats) -> tuple[Floats, Floats]:
    """The functions in single precision, and the unit of each."""
    units = np.maximum(functions.max(axis=1), 1e-200) / _PEAK
    scaled = (functions / units[:, None]).astype(np.float32)
    scaled[np.abs(scaled) < 1 / _PEAK] = 0
    return scaled, units
