"""A slab that makes its own light, seen from above in bands."""

from functools import cache

import numpy as np

import mcfmt
from mcfmt.data.emission import Emission, Line
from mcfmt.data.greens import Factors

SPECTRUM = {"600": 0.17, "620": 0.185, "660": 0.1}
FLUX, CENTRE = 2e9, (7.5, 6.5, 3.5)
DETECTORS = [
    mcfmt.Detector((x, y, 0), (0, 0, 1), radius=1.0, name=f"{x}_{y}")
    for x in range(1, 14, 3)
    for y in range(1, 14, 3)
]


def body(wavelength, blood=1.0, scattering=1.0):
    usual = mcfmt.Medium.preset("body", wavelength)
    medium = mcfmt.Medium.reduced(
        mua=usual.mua * blood, musp=usual.musp * scattering, g=0.9, n=1.37
    )
    return mcfmt.Volume(np.ones((14, 14, 8), np.uint8), {1: medium}, voxel=1.0)


def emission(bands=tuple(SPECTRUM)):
    return Emission(
        lines=tuple(Line(band, float(band), SPECTRUM[band]) for band in bands),
        media=tuple(body(float(band)).media for band in bands),
        traced=620.0,
    )


@cache
def factors():
    greens = mcfmt.monte_carlo(body(620), DETECTORS, photons=6000, seed=1, scattering="condensed")
    return Factors(greens._none(), greens)


@cache
def light(band):
    """Traced forward, in a slab with more blood and less scattering than the stated one."""
    true, lesion = body(float(band), 1.7, 0.85), [mcfmt.Isotropic(CENTRE)]
    run = mcfmt.monte_carlo(true, lesion, detectors=DETECTORS, photons=40_000, seed=int(band))
    return FLUX * SPECTRUM[band] * run.collected[0]


def scan(bands=tuple(SPECTRUM)):
    values = np.concatenate([light(band) for band in bands])
    values = np.random.default_rng(0).normal(values, np.hypot(0.02 * values, 1e-3 * values.max()))
    pairs = [(band, detector.name) for band in bands for detector in DETECTORS]
    return mcfmt.Measurements(pairs, values, calibrated=True, luminescent=True)
