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

# Fluorescence can outshine the excitation where the dye blocks that, but not in most pairs.
_LARGEST_USUAL_RATIO = 100.0


def takes_born(model: ForwardModel, data: Measurements, born: bool | None) -> bool:
    """Unless `born` says, the ratio is taken where the data and the model have the excitation."""
    if born is None and data.excitation is not None and model._has_excitation:
        check_excitation(data)
        return True
    return bool(born)


def check_excitation(data: Measurements) -> None:
    """A column of that name may hold the laser's power, or 1 beside ratios."""
    assert data.excitation is not None
    sources = [source for source, _ in data.pairs]
    levels = set(zip(sources, data.excitation.tolist(), strict=True))
    if len(levels) == len(set(sources)) <= len(set(data.pairs)) / 5:
        raise InputError(
            "the excitation is the same at every detector, so it is not light that crossed the "
            "body; call it power if it is the laser's, or set born to say whether "
            "to divide by it"
        )


def check_scale(data: Measurements, born: bool) -> None:
    """Refuse calibrated data that no body could give."""
    if not data.calibrated or data.luminescent:
        return
    if born and data.excitation is not None:
        if (ratio := np.median(np.abs(data.values / data.excitation))) > _LARGEST_USUAL_RATIO:
            raise InputError(
                f"calibrated: the fluorescence is {ratio:.2g} times the excitation, so they are "
                "not on one scale; give both in one unit, or remove calibrated"
            )
    elif (largest := np.abs(data.values).max()) > 1:
        raise InputError(
            f"calibrated: a detector cannot collect {largest:.2g} times the incident light; "
            "divide by that light, use the Born ratio with the excitation, or remove calibrated"
        )


class System:
    """`operator` x ≈ `data`, both real. With the measurements' sigma, errors are of size one.

    The Born ratio divides each measured value by the measured excitation, and each row by the
    modelled one. Gains of sources and detectors cancel, and so does much of the model's error.
    """

    def __init__(
        self, model: ForwardModel, measurements: Measurements, born: bool | None = None
    ) -> None:
        if not measurements.values.any():
            raise InputError("every measurement is zero; check the data")
        self.model, self.measurements = model._for_rows(measurements._rows), measurements
        self.born = born = takes_born(model, measurements, born)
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
        check_scale(measurements, born)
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


def in_data_units(model: ForwardModel, data: Measurements, born: bool) -> Scaled:
    """For the Born ratio, each row is scaled by the measured over the modelled excitation."""
    if np.iscomplexobj(data.values):
        raise InputError("these data are complex; give steady or gated light")
    system = System(model, data._with(sigma=None), born)
    return Scaled(system.model, system.weighted.factors * (data.excitation if born else 1))
