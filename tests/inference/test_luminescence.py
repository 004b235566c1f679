import re
from dataclasses import replace

import glowing_slab as slab
import numpy as np
import pytest

import mcfmt
from mcfmt.analysis.checks.depth import check_depth
from mcfmt.inference.amounts import amounts_in, posed
from mcfmt.inference.effects.blood import fitted_optics
from mcfmt.inference.effects.optics import Optics

REGIONS = {"lesion": mcfmt.Sphere((7, 7, 4), 3)}


def scan_of(bands=tuple(slab.SPECTRUM), optics=None):
    return posed(
        slab.factors(),
        slab.scan(bands),
        volume=slab.body(620),
        sources=[],
        detectors=slab.DETECTORS,
        uncertain=mcfmt.Uncertain(optics=0.5, leakage=False),
        luciferase=replace(slab.emission(bands), optics=optics),
    )


@pytest.fixture(scope="module")
def scan():
    return scan_of()


@pytest.fixture(scope="module")
def result(scan):
    return amounts_in(scan, scan.data, REGIONS, 0)


def speck(scan):
    image = np.zeros(scan.forward.grid.shape)
    image[7, 6, 3] = 1
    return image.ravel()


def test_one_wavelengths_functions_give_each_bands_light_in_another_body(scan):
    response = scan.physics.response
    fields = response.stated.perturbed(optics=response.none.optics + np.log([1.7, 0.85]))
    model = mcfmt.Jacobian(*fields.applied_to(scan.physics.denoised), scan.data.pairs)
    found = (slab.FLUX * (model @ speck(scan))).reshape(3, -1).sum(axis=1)
    traced = [slab.light(band).sum() for band in slab.SPECTRUM]
    assert traced[2] / slab.SPECTRUM["660"] > 4 * traced[0] / slab.SPECTRUM["600"]
    assert found == pytest.approx(traced, rel=0.1)


def test_the_slopes_match_differences(scan):
    response, pairs, image = scan.physics.response, scan.physics.pairs, speck(scan)
    field = scan.modes.field(np.zeros((1, 2)), np.zeros(scan.modes.kinds["uneven optics"].stop))
    plain = response.stated.perturbed(field=field)
    glow, random = plain.glow(image, pairs), np.random.default_rng(0)

    def change(**perturbation):
        return np.log(plain.perturbed(**perturbation).fluorescence(image, pairs) / glow.light)

    step = 0.01 * random.standard_normal((2, 1, 2))
    expected = np.tensordot(step, glow.slopes.optics, 3)
    assert change(optics=step) == pytest.approx(expected, abs=0.03 * np.abs(expected).max())
    weights = 0.02 * random.standard_normal(len(field.weights))
    expected = glow.by_field() @ weights
    moved = change(field=scan.modes.field(np.zeros((1, 2)), weights))
    assert moved == pytest.approx(expected, abs=0.15 * np.abs(expected).max())


def test_the_colours_give_the_emission_and_its_depth_in_a_darker_body(result):
    found = result.amounts.regions["lesion"]
    assert found.low < slab.FLUX < found.high < 3 * found.low
    assert found.amount == pytest.approx(slab.FLUX, rel=0.25)
    assert np.linalg.norm(np.subtract(found.centroid, slab.CENTRE)) < 0.8
    assert "[spectrum]" in result.amounts.posterior.model


def test_several_images_at_once_give_what_each_does(scan):
    images = np.random.default_rng(0).random((3, scan.forward.grid.size))
    each = np.transpose([scan.forward @ image for image in images])
    assert scan.forward._of_each(images) == pytest.approx(each)
    assert scan.forward._of_sums(images.__matmul__) == pytest.approx(each)


@pytest.mark.slow
def test_one_band_has_a_wider_interval_and_is_told_what_a_second_would_gain(result):
    one = scan_of(("620",))
    alone = amounts_in(one, one.data, REGIONS, 0)
    found, several = (each.amounts.regions["lesion"] for each in (alone, result))
    assert found.low < slab.FLUX < found.high
    assert found.high / found.low > 1.5 * several.high / several.low
    assert check_depth(result).verdict == "ok"
    _, verdict, detail = check_depth(alone)
    now, then = map(int, re.search(r"660 nm.* from ±(\d+)% to ±(\d+)%", detail).groups())
    assert verdict == "warn"
    assert then < 0.75 * now


def test_another_scans_optics_narrow_what_one_band_leaves_open(result):
    known = fitted_optics(result.fit, result.fit.model.find(Optics), 750)
    mean = np.append(np.log([1.7, 0.85]), np.zeros(len(known.mean) - 2))
    known = replace(known, mean=mean, root=0.03 * np.eye(len(mean)))
    informed = scan_of(("620",), optics=known)
    found = amounts_in(informed, informed.data, REGIONS, 0).amounts.regions["lesion"]
    assert found.amount == pytest.approx(slab.FLUX, rel=0.2)
    assert found.low < slab.FLUX < found.high < 3 * found.low
