"""The equations to be fitted: the model's rows and the data, normalised and weighted alike."""

import logging

import numpy as np
from scipy.sparse.linalg import LinearOperator

from mcfmt.data.measurements import Measurements
from mcfmt.errors import InputError
from mcfmt.operators.composed import Scaled, real_and_imaginary, split
from mcfmt.operators.model import ForwardModel
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)


class System:
    """`operator` x ≈ `data`, both real. With the measurements' sigma, errors are of size one.

    The Born ratio divides each measured value by the measured excitation, and each row by the
    modelled one. Gains of sources and detectors cancel, and so does much of the model's error.
    """

    def __init__(self, model: ForwardModel, measurements: Measurements, born: bool = False) -> None:
        if not measurements.values.any():
            raise InputError("every measurement is zero; check the data")
        self.model, self.measurements = model._for_rows(measurements._rows), measurements
        self.born = born
        measured = per_model = np.ones(self.model.shape[0])
        if born:
            if measurements.excitation is None:
                raise InputError("the Born ratio needs the measured excitation; add it to the data")
            measured, modelled = measurements.excitation, self.model._excitation()
            lit = modelled != 0 if np.iscomplexobj(modelled) else modelled > 0
            per_model = lit / np.where(lit, modelled, 1)
            if dark := int(np.sum(~lit)):
                logger.warning(
                    "%d pairs are left out: the model's excitation does not reach them; "
                    "use more photons",
                    dark,
                )
        self.observed = measurements.values / measured
        sigma = measurements.sigma
        weights = (per_model != 0) * (1 if sigma is None else np.abs(measured) / sigma)
        self._normalised = Scaled(self.model, per_model)
        self.weighted = Scaled(self.model, weights * per_model)
        self.operator: LinearOperator = self.weighted
        self.data, self.equations = weights * self.observed, int(np.count_nonzero(weights))
        if np.result_type(self.operator.dtype, self.data).kind == "c":
            self.operator, self.data = real_and_imaginary(self.weighted), split(self.data)
            self.equations *= 2

    def predict(self, image: Floats) -> np.ndarray:
        """On the scale of `observed`."""
        return self._normalised @ image.ravel()

    def sensitivity(self) -> Floats:
        """How strongly the data respond to a unit of dye in each voxel, relative to the best."""
        tissue, factors = self.model.tissue, np.abs(self.weighted.factors)
        squares = self.model._squared_column_norms((factors / factors.max()) ** 2)
        norms = np.sqrt(squares).reshape(tissue.shape)
        np.divide(norms, tissue, norms, where=tissue > 0)
        return norms / (norms.max() or 1)
