"""Time gates."""

import numpy as np
import pytest
from statistics_helpers import assert_agree

import mcfmt
from mcfmt import Box, Detector, Gates, Medium, Pencil, Sensor, Sphere, Volume

LIGHT = 299.792458
BODY = Volume.from_shapes(
    [
        (Box((0, 0, 0), (4, 5, 6)), Medium(mua=0.1, mus=2, g=0.5, n=1.3)),
        (Sphere((2, 2, 3), 1.5), Medium(mua=0.05, mus=1, g=0, n=1.7)),
    ],
    voxel=1,
)
BEAM, BELOW = Pencil((2.2, 2.1, 0), (0, 0, 1)), Detector((2, 2.5, 6), (0, 0, -1), side=4)


def test_gates_sum_to_the_ungated_result_of_other_photons(simulate):
    scene = {"photons": 200_000, "detectors": [BELOW], "sensors": [Sensor(at=(2, 2, 3))]}
    whole, gated = (
        simulate(BODY, BEAM, **scene),
        simulate(BODY, BEAM, seed=1, gates=Gates(5, 500), **scene),
    )
    assert_agree(
        gated.fluence[2, 2, 3].sum(),
        gated.sensed_stderr,
        whole.sensed,
        whole.sensed_stderr,
        precision=0.08,
    )
    assert_agree(
        gated.detected.sum(),
        whole.detected_stderr,
        whole.detected,
        whole.detected_stderr,
        precision=0.12,
    )


def test_gates_sum_to_the_ungated_result(device):
    whole, gated = (
        mcfmt.simulate(BODY, BEAM, photons=20_000, detectors=[BELOW], gates=gates, device=device)
        for gates in (None, Gates(5, 500))
    )
    assert gated.fluence.shape == (4, 5, 6, 500)
    assert np.count_nonzero(gated.detected) > 10
    # The same photons: rounding at a gate's end sends only a few on another way.
    assert np.all(np.abs(gated.fluence.sum(axis=-1) - whole.fluence) < 0.3 * whole.fluence_stderr)
    assert abs(gated.detected.sum() - whole.detected[0]) < 0.3 * whole.detected_stderr[0]


def test_a_late_start_leaves_out_the_early_light(simulate):
    sensors = [Sensor(detector="1"), Sensor(at=(2, 2, 3))]
    early, late = (
        simulate(BODY, BEAM, photons=20_000, detectors=[BELOW], gates=gates, sensors=sensors)
        for gates in (Gates(0.12, 3), Gates(0.12, 2, start=0.04))
    )
    np.testing.assert_allclose(late.fluence, early.fluence[..., 1:], rtol=1e-4)
    np.testing.assert_allclose(late.detected, early.detected[:, 1:], rtol=1e-4)
    np.testing.assert_allclose(
        late.sensed, [late.detected.sum(), late.fluence[2, 2, 3].sum()], rtol=1e-4
    )


def test_a_pulse_arrives_when_each_layers_speed_says(simulate):
    media = {1: Medium(mua=0, mus=0, g=0, n=1.5), 2: Medium(mua=0, mus=0, g=0, n=2.1)}
    volume = Volume(np.array([[[1] * 4 + [2] * 6]]), media, voxel=1)
    beam, detector = Pencil((0.5, 0.5, 0), (0, 0, 1)), Detector((0.5, 0.5, 10), (0, 0, -1), side=1)
    gates = Gates(30 / LIGHT, 30)
    result = simulate(volume, beam, photons=2, detectors=[detector], gates=gates, fresnel=False)
    assert result.detected[0].tolist() == np.eye(30)[int(4 * 1.5 + 6 * 2.1)].tolist()


def test_late_transmission_through_a_slab_follows_diffusion(simulate):
    # Patterson, Chance and Wilson's series, with the extrapolation length of Milne's problem.
    mua, mus, thickness = 0.002, 2.0, 12
    medium = Medium(mua=mua, mus=mus, g=0, n=1)
    slab = Volume.box((240, 240, thickness), voxel=12, medium=medium)
    gates = Gates(0.8, 6, start=0.2)
    result = simulate(
        slab,
        Pencil((120, 120, 0), (0, 0, 1)),
        photons=400_000,
        detectors=[Detector((120, 120, thickness), (0, 0, -1), side=240)],
        gates=gates,
        region=mcfmt.region(slab, binning=20),
    )
    spread, beyond = 1 / (3 * mus), 0.7104 / mus
    width = thickness + 2 * beyond
    # Under a normal beam the effective depth is the exact half-space value H(1) / √3 = 1.679.
    wavenumbers, depth = np.pi * np.arange(1, 30)[:, None] / width, 1.6788 / mus
    rates = mua + spread * wavenumbers**2
    edges = LIGHT * np.linspace(gates.start, gates.end, gates.count + 1)
    shares = (
        2
        / width
        * np.sin(wavenumbers * depth)
        * spread
        * wavenumbers
        * -np.cos(wavenumbers * width)
    )
    expected = -np.diff((shares / rates * np.exp(-rates * edges)).sum(axis=0))
    # Diffusion itself is right only to the order of (transport length × wavenumber)², 1.5% here.
    theory_error = (np.pi / (width * mus)) ** 2 * expected
    assert_agree(
        result.detected[0], result.detected_stderr[0], expected, theory_error, precision=0.18
    )
    assert result.detected[0, 0] / result.detected[0, -1] == pytest.approx(
        expected[0] / expected[-1], rel=0.2
    )
