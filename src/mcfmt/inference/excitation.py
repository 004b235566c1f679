"""Fit the effects that change the body to the measured excitation, by Gauss–Newton steps.

The residual is against the study's own model, in logarithms. Diffusion gives only its change.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from mcfmt.inference import linear, priors
from mcfmt.inference.model import Model
from mcfmt.inference.noise import excitation_noise
from mcfmt.inference.posterior import Convergence
from mcfmt.inference.retrace import Retracing
from mcfmt.inference.state import ExcitationStep, OpticalFit
from mcfmt.scene.vectors import Floats

if TYPE_CHECKING:
    from mcfmt.fem.response import Fields

_MOST_STEPS, _SETTLED = 12, 0.03  # the latter in the log of the optics and of the skin's loss


def fit_excitation(model: Model, start: "Fields", earlier: OpticalFit | None = None) -> OpticalFit:
    """Without a measured excitation, the body stays at `start`, with the errors of the priors.

    The slopes of an `earlier` fit may still serve, and so do the photons that it traced again.
    A first fit starts in the body in which an earlier scan's photons were traced, if there is one.
    """
    scan, physics, uncertain = model.scan, model.scan.physics, model.scan.uncertain
    photons = Retracing(scan, earlier)
    start = photons.known_body or start
    errors = [np.full(shifts.shape, uncertain.optodes) for shifts in start.perturbation.shifts]
    no_errors = np.zeros((start.perturbation.optics[0].size, 0))
    optical = OpticalFit(start, earlier.plain if earlier else start.plain(), no_errors, errors)
    optical = _started(model, optical)
    if (measured := scan.data.excitation) is None or not scan.has_excitation:
        return optical
    stated = physics.excitation
    dark = stated <= 0
    gap = np.log(measured / np.where(dark, measured, stated))
    gap -= np.median(gap)
    known = physics.near_variance
    noise = excitation_noise(measured, physics.distances, known, 0.1, dark)
    noise = replace(noise, shared=lambda _: physics.shared_variance)
    fit, steps = None, 0

    def residual() -> Floats:
        modelled = np.log(optical.fields.excitation_ratio()[physics.pairs])
        return gap - modelled - (photons.last.error if photons.last else 0)

    while photons.age < _MOST_STEPS:
        steps, before, optical = steps + 1, optical.perturbation, optical.relinearised()
        # The logarithm of noisy light is low on average, which would pass for absorption.
        low = np.minimum(noise.variance - known, 0.25) / 2 if fit else 0
        step = ExcitationStep(optical.fields, optical.plain, residual() + low, noise, fit)
        step.add("scale", linear.Term(np.ones((len(gap), 1)), priors.EXCITATION_SCALE))
        if photons.last:
            step.add("photons", photons.last.noise)
        for effect in model.effects:
            effect.add_to_excitation(step)
        fit = linear.fit(step.data, step.terms, noise, 1 if fit else 4, fit.terms if fit else {})
        noise = fit.noise
        if photons.inherit(fit):
            continue
        for effect in model.effects:
            optical = effect.after_excitation(optical, fit)
        moved = max(optical.moved_from(before), abs(optical.perturbation.skin - before.skin))
        if photons.follow(optical, fit, moved):
            optical = _started(model, optical)  # the steps now have another goal
        elif moved < _SETTLED and (steps > 1 or not uncertain.optics):
            break
    assert fit
    names = [name for name in step.terms if name not in step.modelled]
    return replace(
        optical,
        fit=fit,
        retraced=photons.last,
        residual=np.where(dark, 0, residual() - fit.part(*names)),
        convergence=(Convergence("excitation", bool(moved < _SETTLED), steps),),
    )


def _started(model: Model, optical: OpticalFit) -> OpticalFit:
    for effect in model.effects:
        optical = effect.before_excitation(optical)
    return optical.relinearised()


def wild_excitation(optical: OpticalFit) -> NDArray[np.bool_]:
    """The rows whose excitation cannot serve for a Born ratio."""
    assert optical.fit
    assert optical.residual is not None
    is_far = np.abs(optical.residual) > np.log(priors.WILD_EXCITATION)
    return optical.fit.noise.excluded | (optical.fit.noise.wild & is_far)
