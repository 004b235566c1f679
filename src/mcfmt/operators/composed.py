"""Models made of models: weights and ratios, and complex equations as real ones."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator

from mcfmt.data.rows import Row
from mcfmt.errors import InputError
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.vectors import Floats


class Scaled(ForwardModel):
    """y = diag(factors) A x. Weights and Born ratios are such."""

    def __init__(self, model: ForwardModel, factors: np.ndarray) -> None:
        dtype = np.result_type(model.dtype, factors)
        super().__init__(dtype, model._rows, model.grid, model.tissue)
        self.model, self.factors = model, factors

    def _matvec(self, image: np.ndarray) -> np.ndarray:
        return self.factors * self.model.matvec(image.ravel())

    def _matmat(self, images: np.ndarray) -> np.ndarray:
        return self.factors[:, None] * self.model.matmat(images)

    def _rmatvec(self, data: np.ndarray) -> np.ndarray:
        return self.model.rmatvec(self.factors.conj() * data.ravel())

    def _for_rows(self, rows: Sequence[Row]) -> "Scaled":
        known = dict(zip(self._rows, self.factors, strict=True))
        if unknown := [row for row in rows if row not in known]:
            raise InputError(f"the model has no {unknown[0]}; leave it out")
        return Scaled(self.model._for_rows(rows), np.array([known[row] for row in rows]))

    def _squared_column_norms(self, weights: Floats) -> Floats:
        return self.model._squared_column_norms(weights * np.abs(self.factors) ** 2)

    @property
    def _has_excitation(self) -> bool:
        return self.model._has_excitation

    def _excitation(self) -> np.ndarray:
        return self.model._excitation()


def real_and_imaginary(model: LinearOperator) -> LinearOperator:
    """[Re A; Im A]: each complex equation in real unknowns as two real ones."""
    rows = model.shape[0]
    return LinearOperator(
        (2 * rows, model.shape[1]),
        matvec=lambda image: split(model.matvec(image)),
        rmatvec=lambda data: model.rmatvec(data[:rows] + 1j * data[rows:]).real,
        dtype=float,
    )


def split(data: np.ndarray) -> Floats:
    return np.concatenate([data.real, data.imag])
