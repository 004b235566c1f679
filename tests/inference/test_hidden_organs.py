"""A body whose dark organ is not stated, or is stated in the wrong place."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import rod

import mcfmt
from mcfmt.analysis import rehearsal
from mcfmt.data.greens import Factors
from mcfmt.inference import priors, retrace, totals
from mcfmt.inference.amounts import amounts_in, posed
from mcfmt.inference.excitation import fit_excitation
from mcfmt.inference.model import Model
from mcfmt.inference.state import Region
from mcfmt.inference.strays import of_misplaced_organs

LIVER = mcfmt.Medium.reduced(mua=0.1, musp=0.8, g=0.5, n=1.37)
TRUE_PLACE, LESION = np.array([2.2, 0, 0]), mcfmt.Sphere((3, 0.3, 0.4), 1.3)


def body(centre):
    organ = mcfmt.Sphere(tuple(centre), 3.8), LIVER
    return mcfmt.Volume.from_shapes([(rod.SHAPE, rod.STATED), organ], voxel=0.5)


@cache
def scan():
    """By Monte Carlo. The organ holds five times the background."""
    true = body(TRUE_PLACE)
    jacobian = mcfmt.Jacobian(*rod.greens(true, rod.SOURCES, rod.DETECTORS, 40_000, 2))
    places = jacobian.grid.centres()
    lesion = LESION.contains(*places)
    dye = 2e-5 * (1 + 4 * mcfmt.Sphere(tuple(TRUE_PLACE), 3.8).contains(*places))
    dye += 0.03 * lesion / np.sum(lesion * jacobian.tissue)
    light = [jacobian @ dye.ravel(), jacobian._excitation()]
    instrument = rehearsal.Instrument(relative=0.03, gains=0.15)
    values, excitation = instrument.measure(light, (16, 20), np.random.default_rng(0))
    return mcfmt.Measurements(jacobian.pairs, values, excitation=excitation, calibrated=True)


def holds(found):
    lesion, empty = found.regions.values()
    width = (lesion.high - lesion.low) / 3.92
    return abs(lesion.amount - 0.03) < 3 * width < 0.024 and empty.low - 0.001 < 0 < empty.high


def mean_mua(found, centre, radius):
    return found.mua[mcfmt.Sphere(centre, radius).contains(*found.greens[0].grid.centres())].mean()


def test_an_organ_that_is_not_stated_shows_in_the_map_and_does_not_dim_the_dye():
    found = rod.quantify(scan())
    assert holds(found)
    # Two rings of optodes blur the true contrast of 3.3, and take some of it for scattering.
    assert mean_mua(found, (3, 0, 0), 2) > 1.3 * mean_mua(found, (-4, 0, 0), 2)


@pytest.mark.slow
def test_an_organ_that_is_stated_beside_its_place_is_moved_there():
    stated = body(TRUE_PLACE - (1.2, 1.2, 0))
    greens = rod.greens(stated, rod.SOURCES, rod.DETECTORS, 20_000, 1)
    rig = {"volume": stated, "sources": rod.SOURCES, "detectors": rod.DETECTORS}
    posed_scan = posed(Factors(*greens), scan(), **rig, uncertain=mcfmt.Uncertain(organs=1.25))
    result = amounts_in(posed_scan, scan(), rod.REGIONS, 0)
    found, fit = result.amounts, result.fit
    assert holds(found)
    # A stray beside the organ must outshine it; one far from it need not.
    for x, share in (-2.8, 1), (-5.5, 0):
        ball = mcfmt.Sphere((x, 0, 0), 1).contains(*stated.grid.centres()) & (fit.labels == 1)
        region = Region(0, replace(fit.regions[0].cells, mask=ball))
        organs = share * np.ptp(fit.levels) * region.cells.volumes.sum()
        assert of_misplaced_organs(fit, region) == pytest.approx(organs, abs=1e-12)
    # Only the whole of an organ that may move has the further error of a total.
    fit.regions += [totals.broad_region(fit, 9, m) for m in (fit.labels == 2, fit.labels > 0)]
    *_, of_organ, of_body = fit.model.region_errors(fit)["optics"][:, -2:].max(axis=1)
    assert of_body < priors.ORGAN_TOTAL <= of_organ
    dark = found.mua > 0.065
    centre = [np.average(axis + 0 * dark, weights=dark) for axis in found.greens[0].grid.centres()]
    assert np.linalg.norm(centre - TRUE_PLACE) < 0.85


@pytest.mark.slow
def test_the_excitation_is_traced_again_only_after_a_large_change(monkeypatch):
    """Diffusion's ratios alone take part of a rise in μs′ for absorption."""

    def fitted(medium, earlier=None, seed=3, optics=0.5):
        true = mcfmt.Volume.from_shapes([(rod.SHAPE, medium)], voxel=0.5)
        traced = mcfmt.monte_carlo(
            true, rod.SOURCES, detectors=rod.DETECTORS, photons=40_000, seed=seed
        )
        light, pairs = traced.collected.ravel(), mcfmt.Jacobian(*rod.model()).pairs
        data = mcfmt.Measurements(pairs, 1e-3 * light, excitation=light)
        rig = {"volume": rod.BODY, "sources": rod.SOURCES, "detectors": rod.DETECTORS}
        uncertain = mcfmt.Uncertain(optics=optics, optodes=0, uneven=0, skin=False)
        posed_scan = posed(Factors(*rod.model()), data, **rig, uncertain=uncertain, traced=earlier)
        optical = fit_excitation(Model(posed_scan), posed_scan.physics.response.stated)
        return optical.retraced, optical.optics, np.linalg.norm(optical.root, axis=1)

    assert fitted(rod.STATED)[0] is None
    dark = mcfmt.Medium.reduced(mua=0.05, musp=1.3, g=0.5, n=1.37)
    first = fitted(dark)
    photons = first[0].body
    again = fitted(dark, photons, seed=4)
    assert again[0].body is photons
    for _, logs, spread in first, again:
        assert np.all(np.abs(logs - np.log([0.05 / 0.03, 1.3 / 0.8])) < 3 * spread)
        assert spread.max() < 0.08

    # Those of a body that is far from this one do not serve, and nor do those of another setting.
    retraced, logs, spread = fitted(
        mcfmt.Medium.reduced(mua=0.02, musp=0.6, g=0.5, n=1.37), photons
    )
    assert np.abs(logs - retraced.body.optics).max() < 0.2
    assert np.all(np.abs(logs - np.log([0.02 / 0.03, 0.6 / 0.8])) < 3 * spread)
    assert not fitted(dark, photons, optics=0)[1].any(), "optics that are known stay as stated"
    monkeypatch.setattr(retrace, "_collected", lambda *_: photons.collected)
    assert fitted(dark, replace(photons, setting=""))[0].body.setting == photons.setting
