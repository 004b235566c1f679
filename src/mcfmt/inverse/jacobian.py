"""The Jacobian of the measurements with respect to the yield, kept as its two factors."""

import copy
import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator

from mcfmt.errors import InputError
from mcfmt.greens import Greens
from mcfmt.measurements import name_pairs
from mcfmt.scene.vectors import Floats

_COLUMNS_AT_ONCE = 8192


class Jacobian(LinearOperator):
    """J[(s, d), v] = G_s(v) · G_d(v) · V(v), a SciPy LinearOperator that is never formed.

    Rows follow `pairs` of (source name, detector name); by default all, detectors varying fastest.
    Columns are the voxels of `grid` in C order, so `jacobian @ image.ravel()` predicts the data.
    """

    def __init__(
        self,
        excitation: Greens,
        emission: Greens,
        pairs: Iterable[tuple[object, object]] | None = None,
    ) -> None:
        if excitation.grid != emission.grid or not np.allclose(excitation.tissue, emission.tissue):
            raise InputError(
                "the excitation and emission functions lie on different grids or bodies; "
                "compute both on the same region"
            )
        self.grid, self.tissue = excitation.grid, excitation.tissue
        self._names = excitation.names, emission.names
        self._columns = np.flatnonzero(self.tissue)
        self._collected = excitation.collected, excitation.detectors
        self._sources = self._factor(excitation)
        self._sources *= self.tissue.ravel()[self._columns]
        self._detectors = self._factor(emission)
        self._select(itertools.product(*self._names) if pairs is None else pairs)

    def restricted_to(self, pairs: Iterable[tuple[object, object]]) -> "Jacobian":
        """The operator for other pairs of the same optodes. It shares this one's memory."""
        other = copy.copy(self)
        other._select(pairs)
        return other

    def _factor(self, greens: Greens) -> Floats:
        factor = np.empty((len(greens.names), len(self._columns)))
        for row, values in zip(factor, greens.values, strict=True):
            row[:] = values.ravel()[self._columns]
        return factor

    def _select(self, pairs: Iterable[tuple[object, object]]) -> None:
        self.pairs = name_pairs(pairs)
        sources = _indices("source", [pair[0] for pair in self.pairs], self._names[0])
        detectors = _indices("detector", [pair[1] for pair in self.pairs], self._names[1])
        self._rows = sources * len(self._detectors) + detectors
        super().__init__(np.float64, (len(self.pairs), self.grid.size))

    def _matvec(self, image: Floats) -> Floats:
        emitted = self._sources * image.ravel()[self._columns]
        return (emitted @ self._detectors.T).ravel()[self._rows]

    def _table(self, data: Floats) -> Floats:
        """Values by pair as [source, detector], zero where there is no pair."""
        shape = len(self._sources), len(self._detectors)
        sums = np.bincount(self._rows, data.ravel(), shape[0] * shape[1])
        return np.asarray(sums, float).reshape(shape)

    def _rmatvec(self, data: Floats) -> Floats:
        table = self._table(data)
        image = np.zeros(self.grid.size)
        image[self._columns] = np.einsum("sv,sv->v", self._sources, table @ self._detectors)
        return image

    def _column_norms(self, weights: Floats) -> Floats:
        """With each row scaled by its weight."""
        table, norms = self._table(weights**2), np.zeros(self.grid.size)
        for start in range(0, len(self._columns), _COLUMNS_AT_ONCE):
            part = slice(start, start + _COLUMNS_AT_ONCE)
            squares = self._sources[:, part] ** 2 * (table @ self._detectors[:, part] ** 2)
            norms[self._columns[part]] = np.sqrt(squares.sum(axis=0))
        return norms

    def _excitation(self) -> Floats:
        """What each pair's detector collects of its source's own light."""
        collected, names = self._collected
        if collected is None:
            raise InputError(
                "the Born ratio needs the modelled excitation; "
                "compute the sources' Green's functions with detectors="
            )
        columns = _indices("detector", [detector for _, detector in self.pairs], names)
        return collected[self._rows // len(self._detectors), columns]


def _indices(role: str, wanted: Sequence[str], names: Sequence[str]) -> NDArray[np.intp]:
    index = {name: place for place, name in enumerate(names)}
    try:
        return np.array([index[name] for name in wanted], np.intp)
    except KeyError as error:
        raise InputError(
            f"a pair names {role} {error.args[0]!r}, which does not exist; "
            f"the {role}s are {names[0]!r} to {names[-1]!r}"
        ) from None
