"""How the data change with what is still uncertain of the optics and the organs' places."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mcfmt.inference import priors
from mcfmt.inference.modes import ORGANS
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import Region, State
from mcfmt.scene.vectors import Floats

if TYPE_CHECKING:
    from mcfmt.fem.response import Glow


def between_bands(scan: Scan) -> Floats:
    """The root of the covariance of the tissues' log optics at emission, given the excitation's."""
    shared = np.tile([priors.SHARED_BETWEEN_BANDS, 0], len(scan.labels))
    covariance = priors.BETWEEN_BANDS**2 * np.eye(len(shared)) + np.outer(shared, shared)
    return scan.uncertain.optics * np.linalg.cholesky(covariance)


class DataSlopes:
    """Slopes by standard normal errors: of the `optics`, then of the emission's against them.

    `of_signal` is [row, error], of the signal's logarithm.
    """

    def __init__(self, state: State) -> None:
        self._state, self._pairs, self.glow = state, state.scan.physics.pairs, state.glow
        self._lumps: dict[Region, tuple[Floats, Floats]] = {}
        modes = len(state.optical.optics) - state.optical.perturbation.optics[0].size
        self._direct: Floats = np.zeros((len(self.glow.light), modes))
        if state.scan.born:
            self._direct = state.optical.plain.excitation_by_field(self._pairs)
        # The field's slopes are costly, and can wait for the shapes if an excitation has fitted it.
        self.is_rough = bool(state.scan.has_excitation and state.regions and not state.draws)
        by_field = 0 * self._direct if self.is_rough else self.glow.by_field() - self._direct
        self.of_signal = self._by_errors(self._by_tissues(self.glow), by_field)

    def _by_tissues(self, glow: "Glow") -> Floats:
        return self._state.slopes(glow).optics.reshape(-1, len(glow.light)).T

    def _by_errors(self, by_tissues: Floats, by_field: Floats) -> Floats:
        excitation, emission = np.split(by_tissues, 2, axis=-1)
        both = np.concatenate([excitation + emission, by_field], axis=-1) @ self._state.optical.root
        return np.concatenate([both, emission @ between_bands(self._state.scan)], axis=-1)

    def of_lump(self, region: Region) -> Floats:
        """Of the logarithm of this region's light, as a mean over the rows that show it best."""
        return self._by_errors(*self._of_lump(region))

    def corrections(self, region: Region, optics: Floats) -> Floats:
        """What these `optics` do to that mean: each tissue's two, and each kind of field."""
        by_tissues, by_field = self._of_lump(region)
        tissues, weights = np.split(optics, [len(by_tissues) // 2])
        fields = [by_field[own] @ weights[own] for own in self._state.scan.modes.kinds.values()]
        return np.append(by_tissues.reshape(2, -1).sum(axis=0) * tissues, fields)

    def by_moves(self, region: Region) -> float:
        """The deviation of that mean, if the organs moved by 1 mm along each axis."""
        own = self._state.scan.modes.kinds.get(ORGANS, slice(0))
        return float(np.linalg.norm(self._of_lump(region)[1][own]))

    def _of_lump(self, region: Region) -> tuple[Floats, Floats]:
        if region not in self._lumps:
            state = self._state
            weights = (state.columns(region) @ region.shape) ** 2 / state.noise.inflated
            weights /= weights.sum() or 1
            image = region.cells.image(region.shape, state.forward.tissue)
            glow = state.optical.plain.glow(image, self._pairs)
            by_field = glow.summed_by_field(weights) - weights @ self._direct
            by_field *= not self.is_rough
            self._lumps[region] = weights @ self._by_tissues(glow), by_field
        return self._lumps[region]

    @cached_property
    def of_moved_dye(self) -> Floats:
        """[row, error]: the light that the organs' own dye adds as they move, before any gains."""
        state, scan = self._state, self._state.scan
        # Medians, since a lesion in an organ is placed by its own lump.
        levels = [
            np.quantile(state.image, 0.5, weights=each**2 + 1e-12, method="inverted_cdf")
            for each in state.tissue_shares
        ]
        moves = scan.modes.by_moves(np.array(levels), state.labels)
        images = np.ascontiguousarray((scan.physics.response.node_means @ moves).T)
        by_field = np.zeros(self._direct.shape)
        by_field[:, scan.modes.kinds[ORGANS]] = np.transpose(
            [state.forward.model @ x for x in images]
        )
        by_tissues = np.zeros((len(by_field), state.optical.perturbation.optics.size))
        return self._by_errors(by_tissues, by_field)
