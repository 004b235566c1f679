"""The Monte Carlo noise of the Green's functions."""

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

    def error_of(self, state: State, weights: Floats, image: Floats) -> float:
        """The standard deviation that the noise gives to `weights` · the light of `image`."""
        weights = weights * state.forward.factors
        size = np.abs(weights).max() or 1  # so that float32 holds it
        table = self.scan.physics.jacobian._table(weights / size)
        image = image.reshape(state.forward.grid.shape)
        return float(size * np.linalg.norm(effects_of_noise(Factors(*state.greens), table, image)))


def _relative_errors(dye: Floats, values: Floats, stderr: Floats, noise: Floats) -> Floats:
    """Of each function's mean over the dye. The samples of noise tell how far its bins agree."""
    bins = np.flatnonzero(dye)
    mean, most, drawn = (
        each.reshape(len(each), -1)[:, bins] @ dye[bins] for each in (values, stderr, noise)
    )
    reached = (mean > 0) & (most > 0)
    agreement = np.sqrt(np.mean((drawn[reached] / most[reached]) ** 2)) if reached.any() else 0
    return np.divide(agreement * most, mean, out=np.zeros(len(mean)), where=reached)
