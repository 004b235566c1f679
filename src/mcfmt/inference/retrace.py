"""Trace the excitation again in a fitted body, for the error of diffusion's ratios there.

That error is a few percent and smooth. But so is all that tells μs′ from μa, on which amounts rest.
"""

from typing import TYPE_CHECKING

import numpy as np

from mcfmt.data.fitted_optics import TracedBody
from mcfmt.digest import digest_of
from mcfmt.fem.loads import transport
from mcfmt.inference.effects.optics import OPTICS
from mcfmt.inference.linear import Covariance, Fit, Term
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import OpticalFit, Retraced
from mcfmt.scene.medium import Medium
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import LARGEST_LABEL, Volume
from mcfmt.transport.simulate import monte_carlo

if TYPE_CHECKING:
    from mcfmt.fem.response import Fields

_PHOTONS, _FEWEST = 3_000_000, 5_000  # for all sources, and for each
_LARGE_CHANGE, _NEARLY = 0.2, 0.1  # rms, of the log optics: in all, and in a step
_MOST_RETRACES, _STEPS_TO_A_RETRACE = 3, 6
_FINEST = 0.1  # the step between levels of the log optics


def fitted_volume(scan: Scan, fields: "Fields") -> Volume:
    """The body at excitation, with its optics in as many levels as a volume can have."""
    volume, at = scan.volume, fields.perturbation
    media, inside = [volume.media[label] for label in scan.labels], volume.labels > 0
    tissue = np.searchsorted(scan.labels, (at.field.labels if at.field else volume.labels)[inside])
    mua, musp = (np.exp(at.optics[0]) * [(m.mua, m.musp) for m in media])[tissue].T
    if at.field:
        total = transport(mua, musp, np.array([m.g for m in media])[tissue])
        absorbs, spreads = np.exp(scan.physics.response.nodes.to_voxels @ at.field.logs.T).T
        mua, musp = mua * absorbs, (total * spreads - (total - musp) * absorbs).clip(0)
    kinds, kind = np.unique([(m.g, m.n) for m in media], axis=0, return_inverse=True)
    step, levels = _FINEST, np.log(np.column_stack([mua, musp]).clip(1e-4))
    while True:
        keys = np.column_stack([kind[tissue], levels // step]) @ [1e6, 1e3, 1]
        _, first, label = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) <= LARGEST_LABEL:
            break
        step *= 1.25
    means = (np.bincount(label, each) / np.bincount(label) for each in (mua, musp))
    labels = np.zeros_like(volume.labels)
    labels[inside] = label + 1
    each = zip(*means, kinds[kind[tissue[first]]], strict=True)
    fitted = (Medium.reduced(mua=a, musp=s, g=g, n=n) for a, s, (g, n) in each)
    return volume._with(labels=labels, media=dict(enumerate(fitted, 1)))


class Retracing:
    """The photons of one fit of the excitation: the `last`, and their `age` in its steps.

    Those of an `earlier` fit serve all of a scan. A first fit starts in the `known_body` of an
    earlier scan's photons, if both fit the optics, with the same anatomy, optodes and fields.
    """

    def __init__(self, scan: Scan, earlier: OpticalFit | None) -> None:
        self._scan, self.last, self.age = scan, earlier.retraced if earlier else None, 0
        fits, traced = scan.has_excitation and scan.uncertain.optics, scan.traced
        self.known_body = None
        if fits and traced and not earlier and traced.setting == _setting(scan):
            self.known_body = body_of(scan, traced.optics)
        is_ours = scan.physics.factors.excitation._noise is not None  # not imported, or diffusion's
        self._left = _MOST_RETRACES if fits and is_ours and not self.last else 0

    def inherit(self, fit: Fit) -> bool:
        """Take the known body's photons after the first step, and return whether it was that."""
        if not (self.known_body and self._scan.traced):
            return False
        self.last = ratio_error(self._scan, self.known_body, self._scan.traced, fit)
        self.known_body = None
        return True

    def follow(self, optical: OpticalFit, fit: Fit, moved: float) -> bool:
        """Trace again if the steps have slowed far from the last photons' body, and return whether
        they had. The last step `moved` the log optics by so much."""
        scan, optics, last = self._scan, optical.optics, self.last
        self.age += 1
        if not self._left or (moved >= _NEARLY and self.age != _STEPS_TO_A_RETRACE):
            return False
        before = body_of(scan, last.body.optics if last else 0 * optics).perturbation
        # Diffusion errs alike in bodies that differ only in their unevenness.
        if optical.moved_from(before, even=bool(last)) <= _LARGE_CHANGE:
            return False
        body = body_of(scan, optics)
        photons = TracedBody(_setting(scan), optics, _collected(scan, body))
        self.last, self.age, self._left = ratio_error(scan, body, photons, fit), 0, self._left - 1
        return True


def body_of(scan: Scan, optics: Floats) -> "Fields":
    logs, field = scan.modes.split(optics)
    return scan.physics.response.stated.perturbed(optics=np.stack([logs, logs]), field=field)


def _setting(scan: Scan) -> str:
    return digest_of(scan.volume, scan.physics.optodes, list(scan.modes.kinds), scan.fixed)


def _collected(scan: Scan, body: "Fields") -> Floats:
    sources, detectors = scan.physics.optodes
    greens = monte_carlo(
        fitted_volume(scan, body),
        sources,
        detectors=detectors,
        photons=max(_PHOTONS // len(sources), _FEWEST),
        seed=scan.seed,
        region=scan.forward.grid,
        scattering="condensed",
        device="cpu",
        threads=1,
    )
    assert greens.collected is not None
    return greens.collected


def ratio_error(scan: Scan, body: "Fields", photons: TracedBody, fit: Fit) -> Retraced:
    """Each row's log of Monte Carlo's excitation in this body, over what diffusion's ratio gives.

    It is smoothed by regression on the distance, the optodes, and the slopes by the optics. What
    tells μs′ from μa is too fine for that, so it also keeps all that the terms of this `fit` of the
    measured excitation would take up.
    """
    physics, slopes = scan.physics, fit.terms[OPTICS].columns
    carried = physics.excitation * body.excitation_ratio()[physics.pairs]
    traced = photons.collected[physics.pairs]
    # The search by evidence starts wide, since it grows too slowly to reach a large error.
    smooth, variance, is_apart = physics.trend.fit(traced, carried, {OPTICS: Term(slopes, 1.0, 0)})
    rest = (
        np.divide(traced, carried * np.exp(smooth), out=np.ones(len(traced)), where=~is_apart) - 1
    )
    errors = Covariance(fit.terms, fit.noise.inflated + variance)
    noise = np.linalg.qr(np.sqrt(variance)[:, None] * errors.solve(slopes)).R.T
    kept = rest - errors.variance * errors.solve(rest)
    return Retraced(photons, smooth + kept, Term(slopes @ noise, 1.0))
