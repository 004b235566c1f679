"""The Jacobian of the measurements with respect to the yield, kept as its two factors."""

import copy
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mcfmt.data.greens import Factors, Greens
from mcfmt.data.rows import STEADY, Row, name_pairs
from mcfmt.errors import InputError
from mcfmt.operators.blocks import MOST_CELLS_A_PAIR, Indices, blocks_of
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.vectors import Floats

_COLUMNS_AT_ONCE = 8192


class Jacobian(ForwardModel):
    """J[(s, d), v] = G_s(v) · G_d(v) · V(v), a SciPy LinearOperator that is never formed.

    Rows follow `pairs` of (source name, detector name); by default all, detectors varying fastest.
    Columns are the voxels of `grid` in C order, so `jacobian @ image.ravel()` predicts the data.
    Functions and vectors may be complex. The cost of a product follows the number of pairs.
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
        self._names, self._bands = (excitation.names, emission.names), emission._bands
        self._columns = np.flatnonzero(self.tissue)
        self._collected = excitation.collected, excitation.detectors
        self._sources = self._factor(excitation)
        self._sources *= self.tissue.ravel()[self._columns]
        self._detectors = self._factor(emission)
        self._select(
            itertools.product(*map(dict.fromkeys, self._names)) if pairs is None else pairs
        )

    def restricted_to(self, pairs: Iterable[tuple[object, object]]) -> "Jacobian":
        """The operator for other pairs of the same optodes. It shares this one's memory."""
        other = copy.copy(self)
        other._select(pairs)
        return other

    def _for_rows(self, rows: Sequence[Row]) -> "Jacobian":
        if other := next((row for row in rows if row.condition != STEADY), None):
            raise InputError(f"{other}: the Jacobian is of steady light; give steady data")
        return self.restricted_to(row[:2] for row in rows)

    def _factor(self, greens: Greens) -> np.ndarray:
        shape = len(greens.names), len(self._columns)
        factor = np.empty(shape, np.result_type(greens.values, float))
        for row, values in zip(factor, greens.values, strict=True):
            row[:] = values.ravel()[self._columns]
        return factor

    def _select(self, pairs: Iterable[tuple[object, object]]) -> None:
        self.pairs = name_pairs(pairs)
        self._source_of = _indices("source", [pair[0] for pair in self.pairs], self._names[0])
        self._detector_of = _indices("detector", [pair[1] for pair in self.pairs], self._names[1])
        if self._bands:  # the source is a band, in which each detector has a function of its own
            index = {
                pair: k for k, pair in enumerate(zip(self._bands, self._names[1], strict=True))
            }
            self._detector_of = np.array([index[pair] for pair in self.pairs], np.intp)
        self._blocks = blocks_of(self._source_of, self._detector_of)
        dtype = np.result_type(self._sources, self._detectors)
        super().__init__(dtype, [Row(*pair) for pair in self.pairs], self.grid, self.tissue)

    def _matvec(self, image: np.ndarray) -> np.ndarray:
        if self._bands:
            return self._matmat(image.reshape(-1, 1)).ravel()
        inside = image.ravel()[self._columns]
        data = np.empty(self.shape[0], np.result_type(self.dtype, inside))
        used = _used(inside)
        sources, detectors = self._sources[:, used] * inside[used], self._detectors[:, used]
        for block in self._blocks:
            table = sources[block.sources] @ detectors[block.detectors].T
            data[block.rows] = table.ravel()[block.cells]
        return data

    def _matmat(self, images: np.ndarray) -> np.ndarray:
        if not self._bands:
            return super()._matmat(images)
        # The first factor is the same in all bands.
        inside = self._sources[0, :, None] * images[self._columns]
        used = _used(inside.any(axis=1))
        return (self._detectors[:, used] @ inside[used])[self._detector_of]

    def _dense(self, rows: slice) -> Floats:
        products = self._sources[self._source_of[rows]] * self._detectors[self._detector_of[rows]]
        dense = np.zeros((self.grid.size, len(products)), products.dtype)
        dense[self._columns] = products.T
        return dense

    def _rmatvec(self, data: np.ndarray) -> np.ndarray:
        image = np.zeros(self.grid.size, np.result_type(self.dtype, data))
        if self._bands:
            by_function = np.bincount(self._detector_of, data.ravel(), len(self._detectors))
            image[self._columns] = by_function @ self._detectors * self._sources[0]
            return image
        for block in self._blocks:
            seen = block.table(data.ravel().conj()) @ self._detectors[block.detectors]
            image[self._columns] += np.einsum("sv,sv->v", self._sources[block.sources], seen)
        return image.conj()

    def _squared_column_norms(self, weights: Floats) -> Floats:
        squares = np.zeros(self.grid.size)
        for block in self._blocks:
            table = block.table(weights)
            for start in range(0, len(self._columns), _COLUMNS_AT_ONCE):
                part = slice(start, start + _COLUMNS_AT_ONCE)
                lit = np.abs(self._sources[block.sources, part]) ** 2
                seen = table @ np.abs(self._detectors[block.detectors, part]) ** 2
                squares[self._columns[part]] += (lit * seen).sum(axis=0)
        return squares

    def _table(self, data: Floats) -> Any:
        """Values by pair as a matrix [source, detector], which is sparse if most are missing."""
        shape = len(self._sources), len(self._detectors)
        table = sparse.csr_array((data, (self._source_of, self._detector_of)), shape)
        return table.toarray() if shape[0] * shape[1] <= MOST_CELLS_A_PAIR * len(data) else table

    @property
    def _has_excitation(self) -> bool:
        return self._collected[0] is not None

    def _excitation(self) -> np.ndarray:
        collected, names = self._collected
        if collected is None:
            raise InputError(
                "the Born ratio needs the modelled excitation; "
                "compute the sources' Green's functions with detectors="
            )
        columns = _indices("detector", [detector for _, detector in self.pairs], names)
        return collected[self._source_of, columns]


def _used(inside: np.ndarray) -> Indices | slice:
    """A region's cell or a bump of the background covers few voxels."""
    return np.flatnonzero(inside) if 4 * np.count_nonzero(inside) < len(inside) else slice(None)


def effects_of_noise(factors: Factors, table: Floats, image: Floats) -> Floats:
    """For each optode, how its error sample changes Σ table[s, d] · (J image)[s, d]."""
    weights = (image * factors[0].tissue).ravel()
    effects = []
    for own, other, pairs in ((*factors, table), (*factors[::-1], table.T)):
        if own._noise is None:
            effects.append(np.zeros(len(own.names)))
            continue
        partners = pairs.astype(np.float32) @ other.values.reshape(len(other.names), -1)
        each = (partners * own._noise.reshape(partners.shape)) @ weights
        # An optode's functions in all bands come from the same photons.
        effects.append(each.reshape(len(set(own._bands)) or 1, -1).sum(axis=0))
    return np.concatenate(effects)


def _indices(role: str, wanted: Sequence[str], names: Sequence[str]) -> Indices:
    index = {name: place for place, name in enumerate(names)}
    try:
        return np.array([index[name] for name in wanted], np.intp)
    except KeyError as error:
        raise InputError(
            f"a pair names {role} {error.args[0]!r}, which does not exist; "
            f"the {role}s are {names[0]!r} to {names[-1]!r}"
        ) from None
