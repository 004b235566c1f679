"""What each band of a luminescent scan has of its own: its share, and its absorption."""

import numpy as np

from mcfmt.data.emission import log_blood
from mcfmt.inference import priors
from mcfmt.inference.effects import Effect
from mcfmt.inference.linear import Term
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import State
from mcfmt.scene.presets import luciferases
from mcfmt.scene.vectors import Floats


class Spectrum(Effect):
    """The colour at the skin tells how much was absorbed, so these errors pass for depth."""

    name = "spectrum"
    in_data = "signal · (error of the band's log share + slope · error of its log μa)"
    in_scale = "a lump's mean of those, and the skin's loss"

    @staticmethod
    def applies(scan: Scan) -> bool:
        return scan.data.luminescent

    def __init__(self, scan: Scan) -> None:
        super().__init__(scan)
        emission = scan.luciferase
        at, logs, weights = emission.wavelengths, log_blood(emission.wavelengths), emission.weights
        self._shares = priors.BAND_SHARE * np.eye(len(weights))
        if emission.preset:
            slopes = luciferases.slopes(emission.preset, at).T * [priors.PEAK, priors.WIDTH]
            self._shares = np.hstack([self._shares, weights @ slopes])
        steep = (log_blood(at + priors.HALF_BAND) - log_blood(at - priors.HALF_BAND)) ** 2 / 4
        carried = priors.BAND_RATIO * (logs - log_blood(emission.traced))
        absorption = np.hypot(carried, steep * (not emission.knows_widths))
        self._absorption = np.diag(np.hypot(weights @ absorption, priors.BAND_ABSORPTION))

    def terms(self, state: State) -> dict[str, Term]:
        bands, by_absorption = self.scan.physics.pairs[0], state.slopes().optics[:, :, 0]
        by_absorption = by_absorption.sum(axis=(0, 1))[:, None] * self._absorption[bands]
        errors = np.hstack([self._shares[bands], by_absorption])
        columns, scales = errors * state.signal[:, None], np.zeros((0, errors.shape[1]))
        for region in state.regions:
            light = state.columns(region) @ region.shape
            scales = np.vstack([scales, _mean(errors, light**2 / state.noise.inflated)])
            columns -= np.outer(region.amount * light, scales[-1])
        return {self.name: Term(columns, 1.0, scales=scales)}

    def scale_error(self, state: State) -> float:
        return priors.LOSS_AT_THE_SKIN if self.scan.uncertain.optics else 0.0


def _mean(values: Floats, weights: Floats) -> Floats:
    return weights @ values / (weights.sum() or 1)
