"""Solve a small mesh's equation slice by slice, by block-tridiagonal elimination.

A node is tied only to the slices beside its own. The blocks are dense, so for ten thousand nodes
and many optodes this is several times faster than a general sparse factorisation.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import cholesky, get_lapack_funcs

from mcfmt.scene.vectors import Floats


def _slices(matrix: sparse.csr_array, shape: tuple[int, ...]) -> tuple[NDArray, NDArray]:
    """The nodes that touch tissue, and the slice of each, along the cheapest axis."""
    diagonal = matrix.diagonal()
    nodes = np.flatnonzero(diagonal > 1e-12 * diagonal.max())
    axes = np.unravel_index(nodes, shape)
    return nodes, min(axes, key=lambda own: np.sum(np.bincount(own) ** 3.0))


def bytes_of_slabs(matrix: sparse.csr_array, shape: tuple[int, ...]) -> float:
    return 8 * float(np.sum(np.bincount(_slices(matrix, shape)[1]) ** 2.0))


class Slabs:
    def __init__(self, matrix: sparse.csr_array, shape: tuple[int, ...]) -> None:
        """`shape` is that of the mesh's nodes. Those that touch no tissue stay at zero. It works in
        the matrix's precision."""
        nodes, slices = _slices(matrix, shape)
        self._nodes = nodes[np.argsort(slices, kind="stable")]
        ends = np.unique(slices, return_counts=True)[1].cumsum()
        self._slices = [*map(slice, [0, *ends], ends)]
        matrix = matrix[self._nodes][:, self._nodes]
        potri = get_lapack_funcs("potri", dtype=matrix.dtype)
        self._inverses: list[Floats] = []  # of each slice's Schur complement
        self._ties: list[sparse.csr_array] = []  # of each slice with the one before
        for own, before in zip(self._slices, [slice(0), *self._slices], strict=False):
            rows = matrix[own]
            block, tie = rows[:, own].toarray(), rows[:, before]
            if self._inverses:
                block -= tie @ (tie @ self._inverses[-1]).T
            root = cholesky(block.T, overwrite_a=True, check_finite=False)
            half, _ = potri(root, overwrite_c=True)  # the inverse's upper triangle
            inverse = half.T + half
            np.fill_diagonal(inverse, half.diagonal())
            self._inverses.append(np.ascontiguousarray(inverse))
            self._ties.append(tie)

    def solve(self, loads: Floats) -> Floats:
        """Both are [optode, node]."""
        found = loads.T[self._nodes].astype(self._inverses[0].dtype, order="C")
        steps, last = list(zip(self._slices, self._inverses, self._ties, strict=True)), found[:0]
        for own, inverse, tie in steps:
            last = found[own] = inverse @ (found[own] - tie @ last)
        for (own, inverse, _), (after, _, tie) in reversed(list(pairwise(steps))):
            found[own] -= inverse @ (tie.T @ found[after])
        whole = np.zeros(loads.shape[::-1])
        whole[self._nodes] = found
        return whole.T
