"""Dye that is no single lump, lies across a border, or is the baseline's."""

from dataclasses import replace

import numpy as np
import pytest
import slab

import mcfmt
from mcfmt.analysis.checks.fits import Unit, check_region
from mcfmt.data.greens import Factors
from mcfmt.inference.amounts import amounts_in, posed
from mcfmt.inference.summary import summary
from mcfmt.study.scans.baseline import above

WIDE = {"all": mcfmt.Sphere((4.5, 7.5, 5.5), 5.5)}
SLOW, LONG = pytest.mark.slow, pytest.mark.long


def ball(centre, amount, radius=1.1):
    inside = mcfmt.Sphere(centre, radius).contains(*slab.BODY.grid.centres())
    return amount * inside / inside.sum()


def fitted(data, regions):
    return amounts_in(posed(Factors(*slab.greens()), data, **slab.RIG), data, regions, 0)


@pytest.mark.parametrize(
    "lesions",
    [
        {(4.5, 3.5, 5.5): 0.01, (4.5, 11.5, 5.5): 0.01},
        pytest.param({(4.5, 3.5, 5.5): 0.016, (4.5, 11.5, 5.5): 0.005}, marks=SLOW),
        pytest.param(
            {(4.5, 4.5, 3.5): 0.01, (4.5, 10.5, 3.5): 0.01, (3.5, 7.5, 8.5): 0.01}, marks=LONG
        ),
        pytest.param({(1.5, 5.5, 5.5): 0.01, (4.5, 10.5, 5.5): 0.01}, marks=LONG),
    ],
    ids=["two", "unequal", "three", "shallow and deep"],
)
def test_a_region_holds_any_dye(lesions):
    result = fitted(slab.scan(sum(ball(*each) for each in lesions.items()) + 2e-5), WIDE)
    found, total = result.amounts.regions["all"], sum(lesions.values())
    assert found.low < total < found.high
    assert found.amount == pytest.approx(total, rel=0.25)
    assert not result.amounts.strays
    assert not result.estimates["all"].at_border
    assert result.amounts.posterior.converged
    estimate = result.estimates["all"]
    for share, reported in (0.1, 1), (0.001, 0):
        stray = replace(estimate, sensitivity=share * estimate.sensitivity)
        assert len(summary(result.fit, ["all"], [estimate, stray]).amounts.strays) == reported


@pytest.mark.parametrize("y", [7.5, pytest.param(8.5, marks=SLOW)])
def test_dye_across_the_border_is_told_of(y):
    data = slab.scan(ball((4.5, y, 5.5), 0.01, 1.6) + 2e-5)
    result = fitted(data, {"tumour": slab.REGIONS["tumour"]})
    check = check_region("tumour", result.estimates["tumour"], Unit("mm²"))
    assert result.amounts.strays or "against its border" in check.detail
    found = [result.amounts.regions["tumour"], *result.amounts.strays]
    assert sum(each.amount for each in found) == pytest.approx(0.01, rel=0.25)


def above_baseline(organ):
    now = slab.scan(ball((4.5, 4.5, 5.5), 0.01) + ball((4.5, 9.5, 5.5), 0.05, 2.3) + 2e-5)
    before = slab.scan(ball(organ, 0.05, 2.3) + 2e-5)
    noise = np.random.default_rng(1).normal(1, 0.02, len(before.values))
    return fitted(above(now, before._with(values=before.values * noise)), slab.REGIONS)


def test_a_baseline_in_another_pose_invents_no_dye():
    tumour, empty = above_baseline((4.5, 8.5, 5.5)).amounts.regions.values()
    assert tumour.low < 0.01 < tumour.high
    assert empty.low < 0 < empty.high
    assert abs(empty.amount) < 0.05 * 0.05


def test_a_baseline_in_the_same_pose_costs_no_precision():
    posterior = above_baseline((4.5, 9.5, 5.5)).amounts.posterior
    assert posterior["tumour"].centre == pytest.approx(0.01, rel=0.15)
    for name in slab.REGIONS:
        assert posterior[name].shares()["baseline's pose"] < 0.1


def test_a_region_that_covers_all_that_is_seen_takes_none_of_the_background():
    """The dye is a square sheet, which no ellipsoid fits, and the region has a margin around it."""
    body = mcfmt.Volume.box((6, 24, 24), voxel=1.0, medium=slab.TISSUE)
    spots = [(y, z) for y in range(4, 21, 4) for z in range(4, 21, 4)]
    sources = [mcfmt.Pencil((0, y, z), (1, 0, 0)) for y, z in spots]
    detectors = [mcfmt.Detector((6, y, z), (-1, 0, 0), radius=1) for y, z in spots]
    greens = mcfmt.diffusion(body, sources, detectors=detectors), mcfmt.diffusion(body, detectors)
    jacobian, sheet = mcfmt.Jacobian(*greens), mcfmt.Box((2, 4, 4), (4, 20, 20))
    dye = 0.1 / 512 * sheet.contains(*body.grid.centres()) + 2e-5
    light = jacobian @ dye.ravel(), jacobian._excitation()
    values, excitation = light * np.random.default_rng(0).normal(1, 0.02, (2, 625))
    found = mcfmt.quantify(
        *greens,
        mcfmt.Measurements(jacobian.pairs, values, excitation=excitation),
        {"sheet": mcfmt.Box((0, 2, 2), (6, 22, 22))},
        volume=body,
        sources=sources,
        detectors=detectors,
        uncertain=mcfmt.Uncertain(optics=0, optodes=0),
    ).regions["sheet"]
    assert found.low < 0.1 < found.high
    assert found.amount == pytest.approx(0.1, rel=0.2)
