"""The slopes of each pair's light by the optics at each node: −adjoint · ∂K · forward."""

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mcfmt.caching import cached
from mcfmt.scene.vectors import Floats


class NodeSlopes:
    """For the lumped `mass` and the `stiffness` of these nodes of the mesh."""

    def __init__(self, nodes: NDArray[np.intp], mass: Floats, stiffness: sparse.csr_array) -> None:
        ties = sparse.triu(stiffness, 1, "csr")
        self._nodes, self._mass = nodes, mass.astype("f4")
        self._ties = ties.indptr, ties.indices, ties.data.astype("f4") / 2

    def at_nodes(self, fields: Floats) -> Floats:
        """From [optode, node of the mesh] to [node, optode]."""
        return fields.T[self._nodes].astype("f4", order="C")

    def between(self, forward: Floats, adjoint: Floats, out: Floats | None = None) -> Floats:
        """[2, node, k]: by log μa and log 1/3D, for the fields [node, k]. They are added to
        `out`, if that is given."""
        out = np.zeros((2, *adjoint.shape), "f4") if out is None else out
        _add_slopes(self._mass, *self._ties, forward, adjoint, *out)
        return out


@cached
@numba.njit(nogil=True, fastmath={"contract"})
def _add_slopes(
    mass: Floats,
    starts: NDArray,
    others: NDArray,
    ties: Floats,
    f: Floats,
    a: Floats,
    absorbed: Floats,
    spread: Floats,
) -> None:
    for i in range(len(mass)):
        own = mass[i]
        for k in range(f.shape[1]):
            absorbed[i, k] -= own * f[i, k] * a[i, k]
        for entry in range(starts[i], starts[i + 1]):
            j, tie = np.uint32(others[entry]), ties[entry]
            for k in range(f.shape[1]):
                flow = tie * (f[i, k] - f[j, k]) * (a[i, k] - a[j, k])
                spread[i, k] -= flow
                spread[j, k] -= flow
