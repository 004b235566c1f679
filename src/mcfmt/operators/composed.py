"""Models made of models: weights and ratios, gates and bands, several dyes."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse.linalg import LinearOperator

from mcfmt.data.rows import Condition, Row
from mcfmt.errors import InputError
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.vectors import Floats


class Scaled(ForwardModel):
    """y = diag(factors) A x. Weights, Born ratios, and a dye's brightness or decay are such."""

    def __init__(self, model: ForwardModel, factors: np.ndarray) -> None:
        dtype = np.result_type(model.dtype, factors)
        super().__init__(dtype, model._rows, model.grid, model.tissue)
        self.model, self.factors = model, factors

    def _matvec(self, image: np.ndarray) -> np.ndarray:
        return self.factors * self.model.matvec(image.ravel())

    def _rmatvec(self, data: np.ndarray) -> np.ndarray:
        return self.model.rmatvec(self.factors.conj() * data.ravel())

    def _for_rows(self, rows: Sequence[Row]) -> "Scaled":
        known = dict(zip(self._rows, self.factors, strict=True))
        if unknown := [row for row in rows if row not in known]:
            raise InputError(f"the model has no {unknown[0]}; leave it out")
        return Scaled(self.model._for_rows(rows), np.array([known[row] for row in rows]))

    def _squared_column_norms(self, weights: Floats) -> Floats:
        return self.model._squared_column_norms(weights * np.abs(self.factors) ** 2)

    def _excitation(self) -> np.ndarray:
        return self.model._excitation()


class Stacked(ForwardModel):
    """y = [A₁; A₂; …] x: a model for each gate, frequency or band, all of the same unknowns."""

    def __init__(
        self, models: Mapping[Condition, ForwardModel], rows: Sequence[Row] | None = None
    ) -> None:
        if rows is None:
            rows = [Row(*row[:2], key) for key, model in models.items() for row in model._rows]
        places: dict[Condition, list[int]] = {}
        for place, row in enumerate(rows):
            if row.condition not in models:
                raise InputError(f"the model has no {row}; leave it out")
            places.setdefault(row.condition, []).append(place)
        self._models = models
        self._parts = [
            (np.array(own), models[key]._for_rows([Row(*rows[k][:2]) for k in own]))
            for key, own in places.items()
        ]
        first = _alike(list(models.values()))
        dtype = np.result_type(*(model.dtype for model in models.values()))
        super().__init__(dtype, rows, first.grid, first.tissue)

    def _in_order(self, parts: list[np.ndarray]) -> np.ndarray:
        values = np.empty(self.shape[0], np.result_type(*parts))
        for (places, _), part in zip(self._parts, parts, strict=True):
            values[places] = part
        return values

    def _matvec(self, image: np.ndarray) -> np.ndarray:
        return self._in_order([model.matvec(image.ravel()) for _, model in self._parts])

    def _rmatvec(self, data: np.ndarray) -> np.ndarray:
        return np.sum([model.rmatvec(data.ravel()[own]) for own, model in self._parts], axis=0)

    def _for_rows(self, rows: Sequence[Row]) -> "Stacked":
        return Stacked(self._models, rows)

    def _squared_column_norms(self, weights: Floats) -> Floats:
        return np.sum([m._squared_column_norms(weights[own]) for own, m in self._parts], axis=0)

    def _excitation(self) -> np.ndarray:
        return self._in_order([model._excitation() for _, model in self._parts])


class SideBySide(ForwardModel):
    """y = A₁ x₁ + A₂ x₂ + …: a model for each dye, all of the same rows."""

    def __init__(self, models: Sequence[ForwardModel]) -> None:
        first = _alike(models)
        self._models = [model._for_rows(first._rows) for model in models]
        dtype = np.result_type(*(model.dtype for model in models))
        super().__init__(dtype, first._rows, first.grid, np.stack([m.tissue for m in models]))

    def _matvec(self, images: np.ndarray) -> np.ndarray:
        each = zip(self._models, images.reshape(len(self._models), -1), strict=True)
        return np.sum([model.matvec(image) for model, image in each], axis=0)

    def _rmatvec(self, data: np.ndarray) -> np.ndarray:
        return np.concatenate([model.rmatvec(data.ravel()) for model in self._models])

    def _for_rows(self, rows: Sequence[Row]) -> "SideBySide":
        return SideBySide([model._for_rows(rows) for model in self._models])

    def _squared_column_norms(self, weights: Floats) -> Floats:
        return np.concatenate([model._squared_column_norms(weights) for model in self._models])

    def _excitation(self) -> np.ndarray:
        return self._models[0]._excitation()


def _alike(models: Sequence[ForwardModel]) -> ForwardModel:
    if any((m.grid, m.tissue.shape) != (models[0].grid, models[0].tissue.shape) for m in models):
        raise InputError("the models lie on different grids; compute all on the same region")
    return models[0]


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
