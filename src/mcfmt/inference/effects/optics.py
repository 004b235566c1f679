"""Each tissue's log μa and log μs′, and their fields: unevenness, and the organs' places."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import solve_triangular

from mcfmt.inference import priors
from mcfmt.inference.data_slopes import DataSlopes, between_bands, scattering_errors
from mcfmt.inference.delays import prior_of_optics
from mcfmt.inference.effects import Effect
from mcfmt.inference.linear import Fit, Term
from mcfmt.inference.modes import ORGANS, UNEVEN
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import ExcitationStep, OpticalFit, State, is_whole
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats

if TYPE_CHECKING:
    from mcfmt.fem.response import Fields

OPTICS, _DETAIL, _BORDERS = "optics", "optics' detail", "organs' borders"
_LONGEST_STEP, _SETTLED = 0.5, 0.08  # in log μ; a field may step three times as far
_LEAST_SEEN = 0.02  # variance over the noise's, below which the data do not see a direction


class Optics(Effect):
    """They are fitted to the excitation. The data then correct them, tell those at the
    emission's wavelength, and bear what stays uncertain."""

    name = "optics"
    in_excitation = (
        "slopes · Δlog(μa, μs′), Δ = each tissue's + uneven field + organs' moves, borders"
    )
    in_data = "Σ light · (slopes − a lump's mean slopes) · (error of Δ + detail)"
    in_scale = f"the lump's mean slopes · (error of Δ + {priors.RATIO_ERROR:.0%} of Δ), detail"

    @staticmethod
    def applies(scan: Scan) -> bool:
        return bool(scan.uncertain.optics)

    def __init__(self, scan: Scan) -> None:
        super().__init__(scan)
        self._widths = {UNEVEN: scan.uncertain.uneven, ORGANS: scan.uncertain.organs}
        self._kinds, self._bands = scan.modes.kinds, between_bands(scan)
        self._slopes: DataSlopes | None = None
        self._last_change: Floats = np.zeros(1)
        self._damping = 1.0

    def before_excitation(self, optical: OpticalFit) -> OpticalFit:
        self._last_change, self._damping = np.zeros(1), 1.0
        logs = optical.perturbation.optics[0]
        widths = [np.full(logs.size, self.scan.uncertain.optics)]
        widths += [np.full(own.stop - own.start, self._widths[k]) for k, own in self._kinds.items()]
        if self._kinds and not optical.perturbation.field:
            weights = 0 * np.concatenate(widths[1:])
            optical = optical.perturbed(field=self.scan.modes.field(logs, weights))
        return replace(optical, root=np.diag(np.concatenate(widths)))

    def add_to_excitation(self, step: ExcitationStep) -> None:
        """The tissues' log optics are `_mean` + `_root` · their coefficients."""
        fields, pairs = step.fields, self.scan.physics.pairs
        self._mean, self._root = prior_of_optics(self.scan, fields)
        columns = step.plain.excitation(pairs).optics[0].reshape(-1, len(step.residual)).T
        modelled = columns @ (fields.perturbation.optics[0].ravel() - self._mean)
        step.add(OPTICS, Term(columns @ self._root, 1.0), modelled)
        if (organs := self.scan.modes.is_organ).any():
            # An organ's μs′ shows only at its border, and any flaw there passes for it.
            ridge = (columns[:, 1::2] - columns[:, ::2])[:, organs]
            step.add(_BORDERS, Term(ridge, priors.ORGAN_SCATTERING))
        if field := fields.perturbation.field:
            for name, own in self._kinds.items():
                columns, sd = step.plain.excitation_by_field(pairs)[:, own], self._widths[name]
                least = sd * priors.LEAST_UNEVEN_OPTICS if name == UNEVEN else None
                # A wider field follows the model's errors into optics that no tissue has.
                term = Term(columns, sd, least, most=priors.FARTHEST * sd)
                step.add(name, term, columns @ field.weights[own])

    def after_excitation(self, optical: OpticalFit, fit: Fit) -> OpticalFit:
        tissues = self._mean + self._root @ fit.coefficients[OPTICS]
        wanted = np.concatenate([tissues, *(fit.coefficients[name] for name in self._kinds)])
        root = np.linalg.cholesky(fit.covariance.posterior(OPTICS, *self._kinds))
        root[: len(tissues)] = self._root @ root[: len(tissues)]
        moved = replace(optical, fields=self._towards(optical, wanted), root=root)
        return replace(moved, mean=moved.optics)

    def _towards(self, optical: OpticalFit, wanted: Floats) -> "Fields":
        """The body after a step that is too short to overshoot, and shorter each time it turns."""
        now, bound = optical.perturbation, priors.FARTHEST * self.scan.uncertain.optics
        tissues, weights = np.split(wanted - optical.optics, [now.optics[0].size])
        tissues = np.clip(now.optics[0] + tissues.reshape(-1, 2), -bound, bound) - now.optics[0]
        change = optical.change_by(tissues, weights)
        if np.sum(change * self._last_change) < 0:
            self._damping /= 2
        longest = max(np.abs(tissues).max(), np.quantile(np.abs(change), 0.99) / 3)
        share, self._last_change = min(_LONGEST_STEP / (longest or 1), self._damping), change
        logs, field = now.optics + share * tissues, now.field
        field = field and self.scan.modes.field(logs[0], field.weights + share * weights)
        return optical.fields.perturbed(optics=logs, field=field)

    def terms(self, state: State) -> dict[str, Term]:
        """What only scales a lump is kept out of the columns. There it would be the last fit's own
        light, and so explain the data more cheaply than the lump that made it."""
        if not self._slopes:
            self._last_change, self._damping = np.zeros(1), 1.0
        if not self._slopes or self._slopes.glow is not state.glow:
            self._slopes = DataSlopes(state)
        optical, slopes = state.optical, self._slopes
        columns, scales = slopes.of_pattern * state.signal[:, None], slopes.of_lumps
        columns += state.tissue_lights * state.levels @ slopes.of_tissues
        if ORGANS in self._kinds and not slopes.is_rough:
            columns += slopes.of_moved_dye * state.forward.factors[:, None]
        # The data may have moved the body already.
        moves = (optical.root, optical.optics - optical.mean), (self._bands, _apart(optical))
        mean = -np.concatenate([solve_triangular(*each, lower=True) for each in moves])
        axes = self._axes = _seen(columns / np.sqrt(state.noise.inflated)[:, None], scales, mean)
        terms = {OPTICS: Term(columns @ axes, 1.0, mean=mean @ axes, scales=scales @ axes)}
        if self.scan.has_excitation and self._kinds and not slopes.is_rough:
            # Without it, what no bump resolves would be taken for other optics, or for dye.
            shared = slice(len(optical.root))
            terms[_DETAIL] = Term(columns[:, shared] @ axes[shared], 1.0, least=0)
        return terms

    def region_errors(self, state: State) -> Floats:
        """Diffusion's ratios err by a share of each change that they make in a region's light. That
        light also depends on detail at the dye, which is each region's own."""
        slopes, optics, fit = self._slopes, self.corrected(state), state.optical.fit
        assert slopes
        widths = {kind: fit.terms[kind].sd for kind in self._kinds} if fit else self._widths
        ratios = [slopes.of_ratios(each, optics) for each in state.regions]
        details = [
            np.linalg.norm([widths[kind] * size for kind, size in slopes.of_detail(each).items()])
            for each in state.regions
        ]
        totals = [priors.ORGAN_TOTAL * _is_organ(state, each.cells.mask) for each in state.regions]
        return np.hstack([ratios, np.diag(np.hypot(details, totals))])

    def moved_dye(self, state: State, levels: Floats, within: Floats) -> Floats:
        """What a unit of each coefficient of the data's term adds `within` these mm³ of each bin,
        by moving tissues that have these `levels`."""
        if ORGANS not in self._kinds:
            return np.zeros(self._axes.shape[1])
        modes, root = self.scan.modes, self._root_in(state.optical)
        at_nodes = within @ self.scan.physics.response.node_means
        by_moves = modes.by_moves(
            modes.gradient(levels, state.labels)[None], at_nodes[None, :, None]
        )
        return by_moves[:, 0] @ root[2 * len(levels) :][self._kinds[ORGANS]]

    def _root_in(self, optical: OpticalFit) -> Floats:
        """From the coefficients of the data's term to the `optics`."""
        return optical.root @ self._axes[: optical.root.shape[1]]

    def corrected(self, state: State) -> Floats:
        """The `optics`, with what the data add."""
        optical, coefficients = state.optical, state.linear.coefficients[OPTICS]
        return optical.optics + self._root_in(optical) @ coefficients

    def absorption_map(self, state: State) -> Floats:
        """μa at excitation, as a mean over each bin's tissue."""
        scan, forward = self.scan, state.forward
        logs, field = scan.modes.split(self.corrected(state))
        table: Floats = np.zeros(max(scan.labels) + 1)
        table[scan.labels] = [scan.volume.media[k].mua for k in scan.labels] * np.exp(logs[:, 0])
        totals = integrate(table[(field or scan.volume).labels], scan.volume.grid, forward.grid)
        mua = per_tissue(totals, forward.tissue)
        means = scan.physics.response.node_means
        return mua * np.exp(means @ field.logs[0]).reshape(mua.shape) if field else mua

    def next_body(self, state: State) -> OpticalFit | None:
        """What the data add to an excitation's fit is small, and stays a linear correction."""
        optical, coefficients = state.optical, state.linear.coefficients[OPTICS]
        fields = optical.fields
        if not self.scan.has_excitation:
            fields = self._towards(optical, self.corrected(state))
        apart = (self._bands @ self._axes[len(optical.root) :] @ coefficients).reshape(-1, 2)
        fields = fields.perturbed(optics=fields.perturbation.optics + np.stack([0 * apart, apart]))
        wanted = replace(optical, fields=fields)  # its prior still holds what the excitation said
        # The light depends far more on how the wavelengths differ than on what they share.
        differ = np.average(apart**2, axis=0, weights=fields.shares.sum(axis=1)).max() ** 0.5
        moved = max(wanted.moved_from(optical.perturbation), 2 * differ)
        return wanted.relinearised() if moved > _SETTLED else None

    def errors(self, state: State) -> Floats:
        """The standard errors of each tissue's log μa and log μs′."""
        variances = state.optical.covariance.diagonal()
        root = self._root_in(state.optical)[: len(variances)]
        after = state.linear.covariance.posterior(OPTICS)
        learnt = np.sum(root @ (np.eye(len(after)) - after) * root, axis=1)
        further = np.sum(scattering_errors(state, self.corrected(state)) ** 2, axis=1)
        further += priors.ORGAN_SCATTERING**2 * self.scan.modes.is_organ
        return np.sqrt(np.maximum(variances - learnt, 0) + further.repeat(2))


def _is_organ(state: State, mask: Mask) -> bool:
    """Whether it is all of some tissues that may move."""
    organs = np.array(state.scan.labels)[state.scan.modes.is_organ]
    return is_whole(mask, state.labels) and bool(np.isin(state.labels[mask], organs).all())


def _apart(optical: OpticalFit) -> Floats:
    """The tissues' changes of the log optics at emission, less those at excitation."""
    return np.diff(optical.perturbation.optics, axis=0).ravel()


def _seen(whitened: Floats, *others: Floats) -> Floats:
    """Orthonormal columns that span what the data see, and the rows of the `others`."""
    variances, axes = np.linalg.eigh(whitened.T @ whitened)
    seen, unseen = axes[:, variances > _LEAST_SEEN], axes[:, variances <= _LEAST_SEEN]
    return np.hstack([seen, unseen @ np.linalg.qr((np.vstack(others) @ unseen).T)[0]])
