"""The Monte Carlo noise of the Green's functions."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from mcfmt.data.greens import Factors
from mcfmt.inference.effects import Effect
from mcfmt.inference.linear import Term
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import State
from mcfmt.operators.jacobian import effects_of_noise
from mcfmt.scene.vectors import Floats

_BRIGHTEST = 4  # lumps


class Photons(Effect):
    """Each function errs by a factor of its own at each lump, in all of its rows."""

    name = "photons"
    in_data = "Σ lump's light · error of each optode's function there, at least its stderr"

    @staticmethod
    def applies(scan: Scan) -> bool:
        factors = scan.light.factors if scan.light else ()
        return any(greens._noise is not None for greens in factors)

    def terms(self, state: State) -> dict[str, Term]:
        signals = [state.light_of(region) for region in state.regions]
        strengths = [np.sum(signal**2 / state.linear.noise.variance) for signal in signals]
        tissue, columns = state.forward.tissue, []
        roles, jacobian = self.scan.roles, self.scan.physics.jacobian
        of_rows = jacobian._source_of, jacobian._detector_of
        factors = list(zip(state.greens, of_rows, strict=True))[-len(roles) :]
        for k in np.argsort(strengths)[-_BRIGHTEST:]:
            region = state.regions[k]
            dye = region.cells.image(region.shape, tissue) * tissue.ravel()
            for role, (greens, of_row) in zip(roles, factors, strict=True):
                if greens.stderr is not None and greens._noise is not None:
                    errors = _relative_errors(dye, greens.values, greens.stderr, greens._noise)
                    columns.append(role.columns((signals[k] * errors[of_row])[None]))
        return {"photons": Term(sparse.hstack(columns, "csr"), 1.0, least=1.0)} if columns else {}

    def errors_of(self, state: State, weights: Floats, image: Floats) -> Floats:
        """The standard deviation that each function gives to `weights` · the light of `image`.

        The samples of noise tell the whole. One sample says little of its own function, so half
        of the variance is shared out by the functions' standard errors.
        """
        weights = weights * state.forward.factors
        size = np.abs(weights).max() or 1  # so that float32 holds it
        table = self.scan.physics.jacobian._table(weights / size)
        image, factors = image.reshape(state.forward.grid.shape), Factors(*state.greens)
        drawn = effects_of_noise(factors, table, image).astype(float) ** 2
        aligned = Factors(*(replace(each, _noise=each.stderr) for each in factors))
        most = effects_of_noise(aligned, abs(table), np.abs(image)).astype(float) ** 2
        return size * np.sqrt((drawn + most * (drawn.sum() / (most.sum() or 1))) / 2)


def _relative_errors(dye: Floats, values: Floats, stderr: Floats, noise: Floats) -> Floats:
    """Of each function's mean over the dye. The samples of noise tell how far its bins agree."""
    bins = np.flatnonzero(dye)
    mean, most, drawn = (
        each.reshape(len(each), -1)[:, bins] @ dye[bins] for each in (values, stderr, noise)
    )
    reached = (mean > 0) & (most > 0)
    agreement = np.sqrt(np.mean((drawn[reached] / most[reached]) ** 2)) if reached.any() else 0
    return np.divide(agreement * most, mean, out=np.zeros(len(mean)), where=reached)
