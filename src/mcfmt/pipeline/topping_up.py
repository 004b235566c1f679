"""More photons for a scan whose amounts lack them, most where they count.

They are the scan's own, and change no stored function. So no result depends on an earlier run.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from mcfmt.data.greens import Factors
from mcfmt.data.simulation import Simulation
from mcfmt.io.store import kinds
from mcfmt.jobs.machine import Machine
from mcfmt.pipeline import tracing
from mcfmt.pipeline.factors import stack_functions
from mcfmt.pipeline.greens import Function
from mcfmt.pipeline.quantifying import Fitted
from mcfmt.scene.anatomy import Anatomy, Optodes
from mcfmt.scene.vectors import Floats
from mcfmt.study.photons import MOST_GROWTH, MOST_SHARE, MOST_TOP_UPS

logger = logging.getLogger(__name__)

# A top-up aims lower, since the intervals narrow with the noise, and photons cost less than a fit.
_AIM = MOST_SHARE / 2


def growths(shares: Floats, photons: Floats) -> Floats:
    """Return the factor by which each function's `photons` should grow.

    `shares[region, function]` is the noise that it gives to an amount, over that interval's width.
    Photons in proportion to noise × √photons are the fewest that reach the aim (Neyman).
    """
    lacking = shares[np.linalg.norm(shares, axis=1) > _AIM] ** 2
    worth = np.sqrt(lacking.sum(axis=0) / photons)

    def at(price: float) -> Floats:
        return np.clip(worth / price, 1, MOST_GROWTH)

    def excess(price: float) -> float:
        return float((lacking @ (1 / at(price))).max() - _AIM**2)

    # Where the aim is out of reach, the functions that hardly count still get few.
    least = np.average(worth, weights=photons) / MOST_GROWTH
    return at(least if excess(least) > 0 else brentq(excess, least, worth.max(), xtol=1e-6 * least))


def fit_with_enough(
    fit: Callable[[Factors], Fitted],
    factors: Factors,
    anatomy: Anatomy,
    optodes: Optodes,
    functions: Mapping[str, Sequence[Function]] | None,
    machine: Machine,
) -> Fitted:
    """`factors` are those of the stored `functions`, which are None for a set count."""
    if not functions:
        return fit(factors)
    fitted, exits = fit(factors), factors.excitation.collected is not None
    own = [each for role in functions.values() for each in role]
    runs, sources = list[Simulation](), len(functions["source"])
    for _ in range(MOST_TOP_UPS):
        if (share := np.linalg.norm(fitted.noise, axis=1).max(initial=0)) <= MOST_SHARE:
            break
        runs = runs or [kinds.read(each.path) for each in own]
        before = np.array([run.photons for run in runs])
        wanted = np.ceil(before * growths(fitted.noise[:, -len(own) :], before)).astype(int)
        logger.info(
            "Monte Carlo noise is %.0f%% of an interval, so %d functions get %s more photons",
            100 * share,
            np.sum(wanted > before),
            f"{np.sum(wanted - before):,}",
        )
        del fitted
        grown = np.flatnonzero(wanted > before)
        tasks = [replace(own[k].task, photons=int(wanted[k]), cube_error=None) for k in grown]
        traced = tracing.trace_each(
            anatomy, zip(tasks, (runs[k] for k in grown), strict=True), machine
        )
        for k, each in zip(grown, traced, strict=True):
            runs[k] = each.result
        by_role = {"source": runs[:sources], "detector": runs[sources:]}
        fitted = fit(stack_functions(anatomy, optodes, by_role, exits, None))
    return fitted
