"""The equations to be fitted: the Jacobian's rows and the data, normalised and weighted alike."""

import logging

import numpy as np

from mcfmt.errors import InputError
from mcfmt.inverse.jacobian import Jacobian
from mcfmt.measurements import Measurements
from mcfmt.scene.vectors import Floats

logger = logging.getLogger(__name__)


class System:
    """`rows` · (J x) ≈ `data`. With the measurements' sigma, the data's errors are of size one.

    The Born ratio divides each measured value by the measured excitation, and each row by the
    modelled one. Gains of sources and detectors cancel, and so does much of the model's error.
    """

    def __init__(self, jacobian: Jacobian, measurements: Measurements, born: bool = False) -> None:
        if not measurements.values.any():
            raise InputError("every measurement is zero; check the data")
        self.jacobian, self.measurements = jacobian.restricted_to(measurements.pairs), measurements
        self.born = born
        measured: Floats = np.ones(len(measurements.pairs))
        self._per_model = measured
        if born:
            if measurements.excitation is None:
                raise InputError("the Born ratio needs the measured excitation; add it to the data")
            measured, modelled = measurements.excitation, self.jacobian._excitation()
            self._per_model = np.divide(1, modelled, np.zeros(len(modelled)), where=modelled > 0)
            if dark := int(np.sum(modelled <= 0)):
                logger.warning(
                    "%d pairs are left out: the model's excitation does not reach them; "
                    "use more photons",
                    dark,
                )
        self.observed = measurements.values / measured
        sigma = measurements.sigma
        weights = (self._per_model > 0) * (1 if sigma is None else measured / sigma)
        self.rows, self.data = weights * self._per_model, weights * self.observed

    def predict(self, image: Floats) -> Floats:
        """On the scale of `observed`."""
        return self._per_model * (self.jacobian @ image.ravel())

    def sensitivity(self) -> Floats:
        """How strongly the data respond to a unit of dye in each voxel, relative to the best."""
        tissue = self.jacobian.tissue
        norms = self.jacobian._column_norms(self.rows / self.rows.max()).reshape(tissue.shape)
        np.divide(norms, tissue, norms, where=tissue > 0)
        return norms / (norms.max() or 1)
