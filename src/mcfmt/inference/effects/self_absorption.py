"""Dense dye absorbs its own light, so that more of it is needed for the same signal."""

import numpy as np

from mcfmt.inference import priors
from mcfmt.inference.effects import Effect
from mcfmt.inference.scan import Scan
from mcfmt.inference.shadow import shadow_of_both, uncollided_shadow
from mcfmt.inference.state import OpticalFit, State
from mcfmt.scene.vectors import Floats

_LEAST_SHADOW, _SETTLED = 0.03, 0.02  # of the light; of the total amount
_SHAPES = 16


class SelfAbsorption(Effect):
    """A known absorption goes into the body. One that is only typical widens the intervals."""

    name = "self-absorption"
    in_scale = "N(0, shadow²), or once it is in A, its error and its spread over the shapes"
    _total = 0.0  # the amount whose absorption the body holds

    @staticmethod
    def applies(scan: Scan) -> bool:
        return scan.absorption is not None

    def next_body(self, state: State) -> OpticalFit | None:
        absorption, forward = self.scan.absorption, self.scan.forward
        assert absorption
        image = state.lump_image().reshape(forward.grid.shape)
        state.shadow = self._shadow(image)
        total = float(np.sum(image * forward.tissue))
        is_settled = abs(total - self._total) < _SETTLED * total
        if is_settled or not absorption.is_known or state.shadow < _LEAST_SHADOW:
            return None
        self._total = total
        return state.refitted(state.optical.fields.perturbed(absorption=absorption.of(image)))

    def _shadow(self, image: Floats) -> float:
        absorption, forward = self.scan.absorption, self.scan.forward
        assert absorption
        mua = absorption.of(image.reshape(forward.grid.shape))
        return shadow_of_both(mua, forward.tissue, forward.grid, self.scan.physics.volumes)

    def region_errors(self, state: State) -> Floats:
        """Until it is in the body, each region's own shadow."""
        is_open, tissue = state.optical.perturbation.absorption is None, self.scan.forward.tissue
        images = (r.cells.image(r.amount * r.shape, tissue) for r in state.regions)
        return np.array([[self._shadow(image) if is_open else 0] for image in images])

    def log_factors(self, state: State) -> Floats:
        """The body's shadow is diffuse, and so leaves out that on light that has not scattered."""
        bands, forward = state.optical.perturbation.absorption, self.scan.forward
        if bands is None:
            return np.zeros(len(state.regions))
        given = forward.tissue, forward.grid, self.scan.physics.volumes
        within = (region.cells.in_bins.reshape(forward.grid.shape) > 0 for region in state.regions)
        return np.array([uncollided_shadow(bands * own, *given) for own in within])

    def scale_error(self, state: State) -> float:
        """A small lump shadows itself more than a wide one, and the data barely tell its size. The
        shadow of a given lump errs too."""
        if state.optical.perturbation.absorption is None or not (draws := state.draws):
            return 0.0
        tissue, shadows = self.scan.forward.tissue, []
        for k in np.linspace(0, len(draws.amounts) - 1, _SHAPES).astype(int):
            each = zip(state.regions, draws.amounts[k].clip(0), draws.shares, strict=True)
            image = np.sum([r.cells.image(a * shares[k], tissue) for r, a, shares in each], axis=0)
            shadows.append(self._shadow(image))
        solved = np.log1p(-self._shadow(state.lump_image()))
        of_shapes = np.mean((np.log1p(-np.array(shadows)) - solved) ** 2)
        return float(np.sqrt(of_shapes + (priors.SHADOW_ERROR * solved) ** 2))
