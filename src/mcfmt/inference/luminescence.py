"""Bioluminescence as a `Scan`: fluorescence without the excitation's factor.

A row's band takes the place of its source. The detectors' functions are traced at one wavelength,
and diffusion's ratios carry them to each band, as they do to a fitted body.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mcfmt.data.emission import Emission
from mcfmt.data.greens import Factors
from mcfmt.data.measurements import Measurements
from mcfmt.fem.bands import BandResponse
from mcfmt.fem.response import cell_of
from mcfmt.inference import priors
from mcfmt.inference.denoise import denoised
from mcfmt.inference.neighbours import shared_variance
from mcfmt.inference.roles import Role
from mcfmt.inference.scan import Physics
from mcfmt.operators.jacobian import Jacobian
from mcfmt.scene.optodes import Detector, names_of
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import Volume

_CELLS = 3000  # each line needs a factorisation


class Luminescence(Physics):
    """Of the `factors`, only the detectors' count. They are those of `volume`."""

    emission: Emission

    def __init__(
        self,
        factors: Factors,
        data: Measurements,
        volume: Volume,
        detectors: Sequence[Detector],
        emission: Emission,
    ) -> None:
        self.factors, self.volumes, self.optodes = factors, (volume, volume), (detectors,)
        self.emission = emission
        numbers = [{n: k for k, n in enumerate(x)} for x in (emission.bands, names_of(detectors))]
        bands, seen = (np.array([own[p[k]] for p in data.pairs]) for k, own in enumerate(numbers))
        self.pairs = bands, seen
        self.roles = (Role("detector", np.array([each.position for each in detectors]), seen),)
        # Bands differ as the patterns of one projector do.
        colours = Role("band", np.zeros((len(emission.bands), 3)), bands)
        self.shared_variance = shared_variance((colours, *self.roles), detectors)
        self.jacobian = Jacobian(*self.response.stated.applied_to(self.denoised), data.pairs)

    @cached_property
    def response(self) -> BandResponse:
        volume, grid, known = self.volumes[1], self.factors.emission.grid, self.emission.optics
        cell = known.cell if known else cell_of(volume, _CELLS)
        return BandResponse(volume, self.optodes[0], grid, self.emission, cell)

    @cached_property
    def denoised(self) -> Factors:
        return self.factors._replace(emission=denoised(self.factors.emission, self.response.traced))


def tilts(tissues: int) -> Floats:
    """The root of the covariance of each tissue's saturation and of its slope of μs′."""
    shared = np.tile([priors.SHARED_SATURATION, 0], tissues)
    own = np.tile([priors.SATURATION, priors.SCATTERING_SLOPE], tissues)
    return np.linalg.cholesky(np.diag(own**2) + np.outer(shared, shared))
