"""All that a solver knows of the physics."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from mcfmt.data.rows import Row
from mcfmt.scene.grid import Grid
from mcfmt.scene.vectors import Floats

_AT_ONCE = 32


class ForwardModel(LinearOperator, ABC):
    """y = A x, where x is a yield on `grid`, flattened, and y has a value for each row.

    `tissue` holds each voxel's mm³.
    A and x may be complex, and the adjoint conjugates.
    """

    def __init__(self, dtype: DTypeLike, rows: Sequence[Row], grid: Grid, tissue: Floats) -> None:
        super().__init__(dtype, (len(rows), tissue.size))
        self._rows, self.grid, self.tissue = tuple(rows), grid, tissue

    def _of_each(self, images: Iterable[Floats]) -> Floats:
        """[row, image]. A model that can takes several at once."""
        rest, found = iter(images), []
        while some := list(itertools.islice(rest, _AT_ONCE)):
            found.append(self.matmat(np.transpose(some)))
        return np.hstack(found)

    def _of_sums(self, sums: Callable[[Floats], Floats]) -> Floats:
        """[row, image], for images whose `sums` take rows [bin, row] to [image, row]."""
        starts = range(0, self.shape[0], _AT_ONCE)
        return np.hstack([sums(self._dense(slice(k, k + _AT_ONCE))) for k in starts]).T

    def _dense(self, rows: slice) -> Floats:
        """[bin, row]."""
        return self.rmatmat(sparse.eye_array(self.shape[0], format="csc")[:, rows].toarray())

    @abstractmethod
    def _for_rows(self, rows: Sequence[Row]) -> "ForwardModel":
        """The model of these rows, in this order. It shares this one's memory."""

    @abstractmethod
    def _squared_column_norms(self, weights: Floats) -> Floats:
        """Σᵢ weightsᵢ |Aᵢⱼ|² for each unknown j."""

    @property
    @abstractmethod
    def _has_excitation(self) -> bool:
        """Whether `_excitation` is known."""

    @abstractmethod
    def _excitation(self) -> np.ndarray:
        """What each row's detector collects of its source's own light."""
