"""Single scans. benchmarks/coverage_of_dyes.py measures the intervals' coverage."""

from dataclasses import replace

import numpy as np
import pytest
import rod

import mcfmt
from mcfmt.analysis.checks.fits import check_misfit
from mcfmt.data.greens import Factors
from mcfmt.data.signature import Signature
from mcfmt.data.waves import Waves
from mcfmt.inference.amounts import posed
from mcfmt.inference.delays import prior_of_optics
from mcfmt.inference.timing.modulation import Modulation
from mcfmt.inference.unmixing import quantify_each
from mcfmt.scene.region import integrate, per_tissue
from mcfmt.study.scans.baseline import above

OTHER = mcfmt.Sphere((-2.6, 1.2, -0.3), 1.2)
OPTODES = {"volume": rod.BODY, "sources": rod.SOURCES, "detectors": rod.DETECTORS, "born": True}
UNCERTAIN = mcfmt.Uncertain(optics=0.25, optodes=0.2)


def scan(glows, frequencies, bands=None, seed=0):
    """`glows` are (shape, amount, lifetime), and `bands` has each one's brightness."""
    body, greens = rod.truth()
    random, rows = np.random.default_rng(seed), []
    gains, delays = (
        np.add.outer(*(random.normal(0, sd, count) for count in (16, 20))).ravel()
        for sd in (0.15, 0.02)
    )
    for band, brightness in (bands or {"": [1] * len(glows)}).items():
        for frequency in frequencies:
            model, rate = (
                mcfmt.Jacobian(*(own.at(frequency) for own in greens)),
                frequency / 159.155,
            )
            light = 0
            for (shape, amount, lifetime), share in zip(glows, brightness, strict=True):
                inside = shape.contains(*body.grid.centres()) * 1.0
                dye = integrate(inside * amount / inside.sum() / 0.5**3, body.grid, model.grid)
                steady = model @ per_tissue(dye, model.tissue).ravel()
                light = light + share * steady / (1 + 1j * rate * lifetime)
            noise = random.normal(0, 0.01, (2, 320, 2)) @ (1, 1j if frequency else 0)
            both = [light, model._excitation()] * np.exp(gains - 1j * rate * (delays + 2) + noise)
            rows += zip(model.pairs, *both, [frequency] * 320, [band] * 320, strict=True)
    pairs, values, excitation, frequency, band = zip(*rows, strict=True)
    given = {"excitation": excitation, "frequency": frequency, "band": band if bands else None}
    return mcfmt.Measurements(pairs, values, calibrated=True, **given)


@pytest.mark.parametrize(
    "frequencies", [(0, *rod.FREQUENCIES), pytest.param((160,), marks=pytest.mark.long)]
)
def test_each_bead_gets_its_lifetime_and_its_amount(frequencies):
    data = scan([(rod.LESION, 0.01, 0.4), (OTHER, 0.006, 1.6)], frequencies)
    amounts = rod.quantify(data, uncertain=UNCERTAIN)
    assert amounts.posterior.converged
    assert "lifetimes" in [record.fit for record in amounts.posterior.convergence]
    found = amounts.regions.values()
    for own, amount, lifetime in zip(found, (0.01, 0.006), (0.4, 1.6), strict=True):
        value, low, high = own.lifetime
        assert abs(value - lifetime) < 3 * (high - low) / 3.92 < 0.2 * lifetime
        assert abs(own.amount - amount) < 3 * (own.high - own.low) / 3.92 < 0.3 * amount


@pytest.mark.long
@pytest.mark.parametrize(
    ("frequencies", "lifetimes", "background"),
    [
        ((160,), (0.3, 3), []),
        ((320,), (2.5, 0.5), []),
        ((160, 320), (0.5, 4), []),
        ((160,), (0.3, 3), [(rod.SHAPE, 0.1, 0.5)]),
        ((160,), (0.3, 1), [(rod.SHAPE, 0.1, 3)]),
    ],
)
def test_lifetimes_far_apart_are_found_without_steady_light(frequencies, lifetimes, background):
    beads = list(zip((rod.LESION, OTHER), (0.01, 0.006), lifetimes, strict=True))
    amounts = rod.quantify(scan(beads + background, frequencies), uncertain=UNCERTAIN)
    assert all(each.converged for each in amounts.posterior.convergence if each.ess is None)
    for own, (_, amount, lifetime) in zip(amounts.regions.values(), beads, strict=True):
        value, low, high = own.lifetime
        assert abs(value - lifetime) < 3 * (high - low) / 3.92 < 1.5 * lifetime
        assert abs(own.amount - amount) < 3 * (own.high - own.low) / 3.92 < 1.5 * amount


def test_delays_alone_tell_absorption_from_scattering_where_their_product_is_as_stated():
    medium = mcfmt.Medium.reduced(mua=0.03 / 1.3, musp=0.8 * 1.3, g=0.5, n=1.37)
    body = mcfmt.Volume.from_shapes([(rod.SHAPE, medium)], voxel=0.5)
    true = mcfmt.Jacobian(
        *(own.at(160) for own in rod.greens(body, rod.SOURCES, rod.DETECTORS, 5000, 3))
    )
    light = true._excitation() * np.exp(-0.7j)
    data = mcfmt.Measurements(true.pairs, light, excitation=light, frequency=[160] * 320)
    steady = posed(Factors(*rod.model()), data, **OPTODES, uncertain=UNCERTAIN)
    timed = replace(steady, delays=Modulation(steady, Waves.of(data), {}).delays)
    logs, root = prior_of_optics(timed, steady.physics.response.stated)
    # Steady light fixes the sum of the logarithms, here at zero.
    way = np.array([-1, 1])
    precision = way @ np.linalg.inv(root @ root.T)
    change, error = precision @ logs / (precision @ way), (precision @ way) ** -0.5
    assert error < 0.05
    assert change == pytest.approx(np.log(1.3), abs=3 * error + 0.15 * np.log(1.3))


@pytest.mark.parametrize(
    "by",
    [
        pytest.param("lifetime", marks=pytest.mark.slow),
        pytest.param("spectrum", marks=pytest.mark.long),
    ],
)
def test_two_dyes_in_one_place_are_told_apart(by):
    glows = [(rod.LESION, 0.01, 0.5), (rod.LESION, 0.005, 1.3), (OTHER, 0.008, 1.3)]
    if by == "lifetime":
        data = scan(glows, (0, *rod.FREQUENCIES))
        dyes = {"a": Signature(lifetime=0.5), "b": Signature(lifetime=1.3)}
    else:
        data = scan(glows, (0,), {"x": [1, 0.3, 0.3], "y": [0.4, 1, 1]})
        dyes = {"a": Signature(0, {"x": 1, "y": 0.4}), "b": Signature(0, {"x": 0.3, "y": 1})}
    found = mcfmt.unmix(*rod.model(), data, rod.REGIONS, dyes, **OPTODES, uncertain=UNCERTAIN)
    (both_a, none), (both_b, alone) = (own.regions.values() for own in found.values())
    assert abs(none.amount) < 0.1 * alone.amount
    for own, true in (both_a, 0.01), (both_b, 0.005), (alone, 0.008):
        assert abs(own.amount - true) < 3 * (own.high - own.low) / 3.92 < 0.45 * true


@pytest.mark.long
@pytest.mark.parametrize("by", ["lifetime", "spectrum"])
def test_faint_dye_above_a_bright_baseline_is_judged_against_the_light_of_both_scans(by):
    tissue, bead = (rod.SHAPE, 1.5, 2.5), (rod.LESION, 0.015, 0.5)
    frequencies = (0, *rod.FREQUENCIES) if by == "lifetime" else (0,)
    bands = None if by == "lifetime" else {"x": [1, 1], "y": [1, 0.4]}
    before = scan([tissue, (rod.LESION, 0, 0.5)], frequencies, bands, seed=1)
    data = above(scan([tissue, bead], frequencies, bands), before)
    if bands:
        steady = posed(Factors(*rod.model()), data, **OPTODES, uncertain=UNCERTAIN)
        dyes = {"a": Signature(0, {"x": 1, "y": 0.4}), "b": Signature(0, {"x": 0.3, "y": 1})}
        found = quantify_each(Modulation(steady, Waves.of(data), {}), rod.REGIONS, dyes, 0)["a"]
    else:
        found = rod.result(data, UNCERTAIN)
    own, _ = found.amounts.regions.values()
    assert check_misfit(found.misfit, uncertain=True).verdict == "ok"
    # Each of two scans has 1% of noise in each channel.
    assert found.misfit.relative == pytest.approx(0.02, rel=0.25)
    assert abs(own.amount - 0.015) < 3 * (own.high - own.low) / 3.92 < 0.015
    if not bands:
        value, low, high = own.lifetime
        assert abs(value - 0.5) < 3 * (high - low) / 3.92 < 0.25


def test_functions_without_the_scans_frequency_are_refused():
    data = mcfmt.Measurements([(1, 1)], [1j], frequency=[100])
    with pytest.raises(mcfmt.InputError, match="lack 100 MHz"):
        rod.quantify(data, born=False)


@pytest.mark.parametrize(
    ("other", "bands", "words"),
    [
        (None, {}, "there are 1 dyes"),
        ({"x": 1, "y": 0.41}, {}, "cannot tell a and b apart"),
        ({"x": 1}, {}, "b: its spectrum has the bands x, and the scan x, y"),
        ({"x": 0, "y": 1}, {"x": rod.TRUE, "y": rod.TRUE}, "and not all"),
        ({"x": 0, "y": 1}, {"y": replace(rod.TRUE, n=1.5)}, "bands: y: label 1 .* keep n"),
    ],
)
def test_dyes_and_bands_that_do_not_suit_the_scan_are_refused(other, bands, words):
    data = mcfmt.Measurements([(1, 1)] * 2, [1, 2], band=["x", "y"])
    dyes = {"a": {"x": 1, "y": 0.4}} | ({"b": other} if other else {})
    dyes = {name: Signature(spectrum=spectrum) for name, spectrum in dyes.items()}
    bands = {k: [rod.BODY._with(media={1: medium})] * 2 for k, medium in bands.items()}
    with pytest.raises(mcfmt.InputError, match=words):
        mcfmt.unmix(None, None, data, {}, dyes, bands=bands, **OPTODES)
