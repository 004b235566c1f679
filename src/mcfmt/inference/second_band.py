"""How far a scan's bands tell depth, and what a further one would gain."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mcfmt.data.emission import Line, log_blood
from mcfmt.inference.amounts import amounts_in
from mcfmt.inference.luminescence import Luminescence
from mcfmt.inference.summary import Amount, Result
from mcfmt.operators.jacobian import Jacobian

_STANDS_OUT = 5.0  # a band's light, in standard errors
_REDDER, _BLUER, _SHARE = 660.0, 610.0, 0.1  # the further band: its nm, and its most light
_SECOND = "second"


class Rehearsal(NamedTuple):
    wavelength: float
    regions: dict[str, Amount]


def contrast(result: Result) -> float:
    """Among the bands whose light stands out, the greatest ratio of the main tissue's μa."""
    fit, scan = result.fit, result.fit.scan
    emission, main = scan.luciferase, scan.labels[int(fit.tissue_shares.sum(axis=1).argmax())]
    light = fit.linear.part(*fit.linear.terms)
    squares = np.bincount(scan.physics.pairs[0], light**2 / fit.linear.noise.variance)
    logs = emission.weights @ np.log([max(media[main].mua, 1e-6) for media in emission.media])
    seen = logs[squares > _STANDS_OUT**2]
    return float(np.exp(np.ptp(seen))) if len(seen) else 1.0


def with_a_second_band(result: Result) -> Rehearsal:
    """Fit the scan again, with the light that its own fit predicts in a band where blood absorbs
    otherwise. That has the same detectors, and the same law of noise."""
    fit, scan = result.fit, result.fit.scan
    emission, data, physics = scan.luciferase, scan.data, scan.physics
    brightest = np.bincount(physics.pairs[0], fit.signal).argmax()
    line = int(emission.weights[brightest].argmax())
    known = emission.lines[line].wavelength
    second = _REDDER if known < (_REDDER + _BLUER) / 2 else _BLUER
    factor = float(np.exp(log_blood(second) - log_blood(known)))
    media = {
        k: replace(medium, mua=factor * medium.mua) for k, medium in emission.media[line].items()
    }
    share = min(emission.shares[brightest].sum(), _SHARE)
    emission = replace(
        emission,
        lines=(*emission.lines, Line(_SECOND, second, share)),
        media=(*emission.media, media),
    )
    rows = np.flatnonzero(physics.pairs[0] == brightest)
    pairs = [(_SECOND, data.pairs[row][1]) for row in rows]
    both = data._with(
        pairs=[*data.pairs, *pairs],
        values=np.append(data.values, np.zeros(len(rows))),
        sigma=None,
        baseline=None,
    )
    wider = Luminescence(physics.factors, both, scan.volume, physics.optodes[-1], emission)
    body = wider.response.at(fit.optical.perturbation).applied_to(wider.denoised)
    light = Jacobian(*body, pairs) @ fit.image * fit.gains[rows]
    light = fit.random.normal(light, np.sqrt(result.misfit.noise._variance(light)))
    both = both._with(values=np.append(data.values, light))
    again = replace(scan, forward=wider.jacobian, data=both, roles=wider.roles, light=wider)
    regions = dict(zip(result.amounts.regions, scan.masks, strict=True))
    return Rehearsal(second, amounts_in(again, both, regions, scan.seed).amounts.regions)
