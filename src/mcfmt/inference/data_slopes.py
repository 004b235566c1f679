"""How the data change with what is still uncertain of the optics and the organs' places."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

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
    if scan.data.luminescent:
        from mcfmt.inference.luminescence import tilts

        return tilts(len(scan.labels))
    count = len(scan.labels)
    tissues = priors.BETWEEN_BANDS**2 * np.eye(count) + priors.SHARED_BETWEEN_BANDS**2
    covariance = np.kron(tissues, np.diag([1, priors.SCATTERING_BETWEEN_BANDS**2]))
    return scan.uncertain.optics * np.linalg.cholesky(covariance)


def scattering_errors(state: State, optics: Floats) -> Floats:
    """[tissue, independent error]: of log μs′ at the same μa·μs′, beyond those of its fit.

    Steady light tells the two apart only at borders, where the model is weakest. So the fit is too
    sure, and its change since photons were last traced is wrong. Delays tell them apart far better.
    In organs that may move, the excitation's fit allows for more.
    """
    scan, optical, count = state.scan, state.optical, 2 * len(state.scan.labels)
    traced = optical.retraced.body.optics[1:count:2] if optical.retraced else 0
    errors = ((1 - priors.SCATTERING_TOLD) * (optics[1:count:2] - traced))[:, None]
    if scan.has_excitation:
        root = optical.root[1:count:2, :count]
        told = 1 - np.minimum(np.sum(root**2, axis=1) / scan.uncertain.optics**2, 1)
        lost = (1 - priors.SCATTERING_TOLD**2) * told  # as a share of the precision
        errors = np.hstack([errors, np.sqrt(lost / (1 - lost))[:, None] * root])
        errors[scan.modes.is_organ] = 0
    return errors * (scan.delays is None)


class _LumpSlopes(NamedTuple):
    """Diffusion's `light` of a unit amount. The slopes are of its logarithm, as a mean over the
    rows that show it best."""

    light: Floats
    by_tissues: Floats
    by_field: Floats
    by_nodes: Floats


class DataSlopes:
    """Slopes by standard normal errors: of the `optics`, then of the emission's against them.

    Part of an error only scales the light of a lump or of a tissue's dye, by exp(`of_lumps` or
    `of_tissues` · error). `of_pattern` is [row, error]: the rest, of the signal's logarithm. The
    parts are split in diffusion's own light. In any other they would not cancel, and what was left
    would seem to measure a scale that no data can show.
    """

    def __init__(self, state: State) -> None:
        self._state, self._pairs, self.glow = state, state.scan.physics.pairs, state.glow
        modes = len(state.optical.optics) - state.optical.perturbation.optics[0].size
        self._direct: Floats = np.zeros((len(self.glow.light), modes))
        if state.scan.born:
            self._direct = state.optical.plain.excitation_by_field(self._pairs)
        # The field's slopes are costly, and can wait for the shapes if an excitation has fitted it.
        self.is_rough = bool(state.scan.has_excitation and state.regions and not state.draws)
        by_field = 0 * self._direct if self.is_rough else self.glow.by_field() - self._direct
        rest = self._by_errors(self._by_tissues(self.glow), by_field)
        self._lumps = {region: self._of_lump(region) for region in state.regions}
        self.of_lumps = np.zeros((len(state.regions), rest.shape[1]))
        whole = np.where(self.glow.light > 0, self.glow.light, np.inf)
        for scale, (region, lump) in zip(self.of_lumps, self._lumps.items(), strict=True):
            scale[:] = self._by_errors(lump.by_tissues, lump.by_field)
            rest -= np.outer(region.amount * lump.light / whole, scale)
        images, plain = state.levels[:, None] * state.tissue_shares, state.optical.plain
        shares = np.array([plain.fluorescence(image, self._pairs) for image in images]) / whole
        weighted = shares * state.signal**2 / state.noise.inflated
        # A tissue whose light is lost in the noise has no scale to tell.
        normal = weighted @ shares.T + np.eye(len(shares))
        self.of_tissues = np.linalg.solve(normal, weighted @ rest)
        self.of_pattern = rest - shares.T @ self.of_tissues

    def _by_tissues(self, glow: "Glow") -> Floats:
        return self._state.slopes(glow).optics.reshape(-1, len(glow.light)).T

    def _by_errors(self, by_tissues: Floats, by_field: Floats) -> Floats:
        excitation, emission = np.split(by_tissues, 2, axis=-1)
        both = np.concatenate([excitation + emission, by_field], axis=-1) @ self._state.optical.root
        return np.concatenate([both, emission @ between_bands(self._state.scan)], axis=-1)

    def of_ratios(self, region: Region, optics: Floats) -> Floats:
        """The errors of a lump's light by diffusion's ratios. They are shares of what these
        `optics` do to it, for each tissue's two and each kind of field, and then those of μs′."""
        _, by_tissues, by_field, _ = self._lump(region)
        tissues, weights = np.split(optics, [len(by_tissues) // 2])
        fields = [by_field[own] @ weights[own] for own in self._state.scan.modes.kinds.values()]
        both = by_tissues.reshape(2, -1).sum(axis=0)
        scattering = (both[1::2] - both[::2]) @ scattering_errors(self._state, optics)
        return np.append(priors.RATIO_ERROR * np.append(both * tissues, fields), scattering)

    def of_detail(self, region: Region) -> dict[str, float]:
        """The deviation of its logarithm by detail that is finer than a field of unit width."""
        state, logs = self._state, self._state.optical.perturbation.optics[0]
        return state.scan.modes.of_detail(self._lump(region).by_nodes, logs, state.labels)

    def _lump(self, region: Region) -> _LumpSlopes:
        """Also of a region that has no lump in the fit."""
        if region not in self._lumps:
            self._lumps[region] = self._of_lump(region)
        return self._lumps[region]

    def _of_lump(self, region: Region) -> _LumpSlopes:
        state, field = self._state, self._state.optical.plain.perturbation.field
        weights = (state.columns(region) @ region.shape) ** 2 / state.noise.inflated
        weights /= weights.sum() or 1
        image = region.cells.image(region.shape, state.forward.tissue)
        glow = state.optical.plain.glow(image, self._pairs)
        by_nodes, by_field = glow.summed_by_nodes(weights), np.zeros(self._direct.shape[1])
        if field and not self.is_rough:
            by_field = field.modes.sums(by_nodes[..., None])[:, 0] - weights @ self._direct
        return _LumpSlopes(glow.light, weights @ self._by_tissues(glow), by_field, by_nodes)

    @cached_property
    def of_moved_dye(self) -> Floats:
        """[row, error]: the light that the organs' own dye adds as they move, before any gains."""
        state, scan = self._state, self._state.scan
        gradient = scan.modes.gradient(state.levels, state.labels)[None]
        to_nodes, by_field = scan.physics.response.node_means.T, np.zeros(self._direct.shape)
        by_field[:, scan.modes.kinds[ORGANS]] = state.forward.model._of_sums(
            lambda rows: scan.modes.by_moves(gradient, (to_nodes @ rows)[None])
        )
        by_tissues = np.zeros((len(by_field), state.optical.perturbation.optics.size))
        return self._by_errors(by_tissues, by_field)
