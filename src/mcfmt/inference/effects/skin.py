"""How much light leaves through the surface.

A leakier skin looks much like more scattering, which would scale every amount. Left free in every
scan, it would cost the precision of those whose skin is as stated. So its prior has a width only if
its Bayes factor is over one. That width grows from zero, so that no amount jumps with the noise.
"""

import numpy as np

from mcfmt.inference import linear, priors
from mcfmt.inference.effects import Effect
from mcfmt.inference.linear import Fit, Term
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import ExcitationStep, OpticalFit

_SKIN = "skin"


class Skin(Effect):
    name = "skin"
    in_excitation = f"slope · Δlog loss, Δ ~ N(0, {priors.SKIN:g}²), if the evidence favours it"

    @staticmethod
    def applies(scan: Scan) -> bool:
        return scan.has_excitation and bool(scan.uncertain.optics) and scan.uncertain.skin

    def add_to_excitation(self, step: ExcitationStep) -> None:
        now = step.fields.perturbation.skin
        if not (now or step.earlier):
            return
        slope = step.plain.excitation_by_skin(self.scan.physics.pairs)
        term = Term(slope[:, None], priors.SKIN)
        terms, data = step.terms | {_SKIN: term}, step.data + slope * now
        trial = linear.fit(data, terms, step.noise, 0, step.earlier.terms if step.earlier else {})
        (change,), (error,) = trial.coefficients[_SKIN], trial.errors(_SKIN)
        # The Savage–Dickey ratio is over one where this is positive.
        excess = change**2 - 2 * np.log(priors.SKIN / error) * error**2
        if now or excess > 0:
            sd = float(np.sqrt(np.clip(excess, 1e-12, priors.SKIN**2)))
            step.add(_SKIN, Term(term.columns, sd), slope * now)

    def after_excitation(self, optical: OpticalFit, fit: Fit) -> OpticalFit:
        if _SKIN not in fit.terms:
            return optical
        (change,) = fit.coefficients[_SKIN].clip(-priors.MOST_SKIN, priors.MOST_SKIN)
        return optical.perturbed(skin=round(float(change), 3))
