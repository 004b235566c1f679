"""The prior of the optics in a luminescent scan, which has no excitation to fit them to."""

from dataclasses import replace

import numpy as np

from mcfmt.data.fitted_optics import FittedOptics
from mcfmt.digest import digest_of
from mcfmt.errors import InputError
from mcfmt.inference import priors
from mcfmt.inference.effects import Effect
from mcfmt.inference.effects.optics import Optics
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import OpticalFit, State


class Blood(Effect):
    """All tissues may have more blood than stated. Or a fluorescence scan has fitted the optics, at
    its excitation's wavelength, about which the spectra then tilt."""

    name = "optics"

    @staticmethod
    def applies(scan: Scan) -> bool:
        return scan.data.luminescent and Optics.applies(scan)

    def before_excitation(self, optical: OpticalFit) -> OpticalFit:
        if known := self.scan.luciferase.optics:
            return self._as_fitted(optical, known)
        shared = np.zeros(len(optical.root))
        shared[: 2 * len(self.scan.labels) : 2] = priors.SHARED_BLOOD * self.scan.uncertain.optics
        covariance = optical.root @ optical.root.T + np.outer(shared, shared)
        return replace(optical, root=np.linalg.cholesky(covariance))

    def _as_fitted(self, optical: OpticalFit, known: FittedOptics) -> OpticalFit:
        modes = self.scan.modes
        if known.kinds != tuple(modes.kinds) or len(known.mean) != len(optical.root):
            raise InputError(
                "luminescence.optics_from: that study has other `uncertain` optics, uneven or "
                "organs; give both the same"
            )
        (logs, field), further = modes.split(known.mean), np.zeros(known.root.shape)
        ridge = np.tile([-1, 1], len(logs)) * priors.CARRIED_RIDGE
        own = priors.CARRIED_OPTICS**2 * np.eye(len(ridge)) + np.outer(ridge, ridge)
        further[: len(ridge), : len(ridge)] = own
        return replace(
            optical.perturbed(optics=np.stack([logs, logs]), field=field),
            root=np.linalg.cholesky(known.root @ known.root.T + further),
            mean=known.mean,
        )


def fitted_optics(state: State, effect: Optics, wavelength: float | None) -> FittedOptics:
    scan = state.scan
    return FittedOptics(
        mean=effect.corrected(state),
        root=state.optical.root,
        stated=np.array([(m.mua, m.musp) for m in map(scan.volume.media.__getitem__, scan.labels)]),
        wavelength=wavelength,
        body=digest_of(scan.volume.labels, scan.volume.grid),
        kinds=tuple(scan.modes.kinds),
        cell=scan.physics.response.nodes.grid.voxel,
        traced=retraced.body if (retraced := state.optical.retraced) else None,
    )
