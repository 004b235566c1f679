"""The optics that a fluorescence scan has fitted, as the prior of a luminescent one."""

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


class KnownOptics(Effect):
    """They hold at the excitation's wavelength, about which the spectra then tilt."""

    name = "optics"
    in_data = "with Δ about what a fluorescence scan fitted"

    @staticmethod
    def applies(scan: Scan) -> bool:
        return scan.data.luminescent and bool(scan.luciferase.optics)

    def before_excitation(self, optical: OpticalFit) -> OpticalFit:
        known, modes = self.scan.luciferase.optics, self.scan.modes
        assert known
        if known.kinds != tuple(modes.kinds) or len(known.mean) != len(optical.root):
            raise InputError(
                "luminescence.optics_from: that study has other `uncertain` optics, uneven or "
                "organs; give both the same"
            )
        tissues, weights = np.split(known.mean, [known.stated.size])
        logs, further = tissues.reshape(-1, 2), np.zeros(known.root.shape)
        ridge = np.tile([-1, 1], len(logs)) * priors.CARRIED_RIDGE
        own = priors.CARRIED_OPTICS**2 * np.eye(len(ridge)) + np.outer(ridge, ridge)
        further[: len(ridge), : len(ridge)] = own
        field = modes.field(logs, weights) if modes.kinds else None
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
    )
