"""Cases with a closed-form answer."""

import itertools
import logging
import math

import numpy as np
import pytest
from scipy import special
from statistics_helpers import assert_agree

import mcfmt
from mcfmt import Detector, Disk, Fibre, Gaussian, Isotropic, Medium, Pencil, Volume

VACUUM = Medium(mua=0, mus=0, g=0, n=1)
LIGHT_MM_PER_NS = 299.792458


@pytest.mark.parametrize("mua", [0, 1e-7, 0.3, 8])
@pytest.mark.parametrize(("axis", "sign"), list(itertools.product(range(3), (1, -1))))
def test_beer_lambert_from_every_face(simulate, mua, axis, sign):
    shape, voxel, origin = (5, 7, 9), 0.3, np.array([-1.0, 2.0, 0.7])
    medium = Medium(mua=mua, mus=0, g=0, n=1)
    volume = Volume(np.ones(shape, int), {1: medium}, voxel=voxel, origin=tuple(origin))
    start = np.array([1.5, 2.5, 3.5])
    start[axis] = 0 if sign > 0 else shape[axis]
    beam = Pencil(origin + voxel * start, sign * np.eye(3)[axis])
    result = simulate(volume, beam, photons=2, roulette=0)

    column = [1, 2, 3]
    column[axis] = slice(None, None, sign)
    expected = np.zeros(shape)
    entering = np.exp(-mua * voxel * np.arange(shape[axis]))
    expected[tuple(column)] = entering * special.exprel(-mua * voxel) / voxel**2
    np.testing.assert_allclose(result.fluence, expected, rtol=2e-4)


def test_a_glass_plate_reflects_and_refracts_by_fresnel_and_snell(simulate):
    n, incidence, thickness = 1.5, math.radians(60), 4
    refraction = math.asin(math.sin(incidence) / n)
    s = math.sin(incidence - refraction) / math.sin(incidence + refraction)
    p = math.tan(incidence - refraction) / math.tan(incidence + refraction)
    reflectance = (s**2 + p**2) / 2
    plate = Volume.box((60, 3, thickness), voxel=1, medium=Medium(mua=0, mus=0, g=0, n=n))
    direction = (math.sin(incidence), 0, math.cos(incidence))
    exit_point = (2 + thickness * math.tan(refraction), 1.5, thickness)
    detectors = [
        Detector(exit_point, np.negative(direction), radius=0.01, na=0.01),
        Detector((30, 1.5, thickness), (0, 0, -1), side=60),
    ]
    result = simulate(plate, Pencil((2, 1.5, 0), direction), detectors=detectors, photons=100_000)
    assert result.energy.specular == pytest.approx(reflectance, rel=1e-5)
    first_pass, all_passes = (1 - reflectance) ** 2, (1 - reflectance) / (1 + reflectance)
    assert_agree(result.detected, result.detected_stderr, [first_pass, all_passes], precision=0.006)


@pytest.mark.parametrize("mus", [0.2, 5])
def test_one_face_of_a_lossless_cube_collects_a_sixth_of_light_born_in_it(monte_carlo, mus):
    side, n = 3, 1.4
    cube = Volume.box((side,) * 3, voxel=0.5, medium=Medium(mua=0, mus=mus, g=0.6, n=n))
    face = Detector((1.5, 1.5, 0), (0, 0, 1), side=side)
    whole = mcfmt.region(cube, binning=6)
    greens = monte_carlo(cube, [face], photons=100_000, region=whole)
    assert_agree(greens.values.ravel(), greens.stderr.ravel(), 1 / 6, precision=0.02)


def test_the_time_limit_cuts_a_path_at_each_mediums_own_speed(simulate):
    media = {1: Medium(mua=0, mus=0, g=0, n=1.5), 2: Medium(mua=0, mus=0, g=0, n=2)}
    volume = Volume(np.array([[[1] * 4 + [2] * 6]]), media, voxel=1)
    limit = (4 * 1.5 + 2.25 * 2) / LIGHT_MM_PER_NS
    result = simulate(
        volume, Pencil((0.5, 0.5, 0), (0, 0, 1)), photons=2, gates=mcfmt.Gates(limit), fresnel=False
    )
    np.testing.assert_allclose(result.fluence.ravel(), [1] * 6 + [0.25, 0, 0, 0], atol=1e-5)
    assert result.energy.expired == 1


CENTRE, DOWN = (10, 10, 0), (0, 0, 1)


@pytest.mark.parametrize(
    ("source", "detector", "expected"),
    [
        (Disk(CENTRE, DOWN, radius=2), {"radius": 1}, 1 / 4),
        (Disk(CENTRE, DOWN, radius=2), {"side": 2}, 1 / math.pi),
        (Disk(CENTRE, DOWN, radius=2), {"radius": 1.5, "inner_radius": 1}, 1.25 / 4),
        (Gaussian(CENTRE, DOWN, waist=2), {"radius": 1}, 1 - math.exp(-0.5)),
        (Fibre(CENTRE, DOWN, radius=1, na=0.5), {"side": 20, "na": 0.2}, (0.2 / 0.5) ** 2),
        (Isotropic((10, 10, 1)), {"side": 2}, 1 / 6),
    ],
)
def test_source_profiles(simulate, source, detector, expected):
    volume = Volume.box((20, 20, 2), voxel=1, medium=VACUUM)
    below = Detector((10, 10, 2), (0, 0, -1), **detector)
    result = simulate(volume, source, detectors=[below], photons=100_000)
    assert_agree(result.detected, result.detected_stderr, expected, precision=0.05)


def test_light_that_passes_the_body_by_is_counted_as_missed(simulate):
    volume = Volume.box((2, 2, 2), voxel=1, medium=VACUUM)
    result = simulate(volume, Disk((1, 1, 0), DOWN, radius=2), photons=50_000)
    assert_agree(
        result.energy.missed, result.energy_stderr.missed, 1 - 1 / math.pi, precision=0.025
    )


def test_light_trapped_in_clear_glass_is_counted_and_reported(simulate, caplog):
    n = 1.6
    cube = Volume.box((1, 1, 1), voxel=1, medium=Medium(mua=0, mus=0, g=0, n=n))
    with caplog.at_level(logging.WARNING):
        result = simulate(cube, Isotropic((0.3, 0.4, 0.5)), photons=2000)
    outside_six_escape_cones = 1 - 3 * (1 - math.sqrt(1 - 1 / n**2))
    assert_agree(
        result.energy.lost, result.energy_stderr.lost, outside_six_escape_cones, precision=0.22
    )
    assert result.lost_photons == round(result.energy.lost * 2000)
    assert "trapped" in caplog.text


@pytest.mark.parametrize("side", [0, 1])
def test_a_beam_along_the_wall_of_a_step_enters(simulate, side):
    labels = np.ones((2, 2, 4), np.uint8)
    labels[side, :, :2] = 0
    steps = Volume(labels, {1: Medium(mua=1, mus=0, g=0, n=1.5)}, voxel=1)
    result = simulate(steps, Pencil((1, 1, -1), DOWN), photons=100)
    assert result.energy.specular == pytest.approx(0.04)
