"""Condensed scattering and boxes, beside the walk that stops at every scattering and every face."""

import numpy as np
import pytest
from scipy.special import eval_legendre
from statistics_helpers import assert_agree

import mcfmt
from mcfmt import Box, Cylinder, Detector, Gates, Medium, Pencil, Sphere, Volume
from mcfmt.scene.region import integrate
from mcfmt.transport.condensed import two_angles

TISSUE = Medium(mua=0.1, mus=8, g=0.9, n=1.37)
GLASS = Medium(mua=0, mus=0, g=0, n=1.52)
BODY = Volume.from_shapes(
    [
        (Box((0, 0, 0), (6, 12, 12)), TISSUE),
        (Sphere((2, 4, 5), 1.7), Medium(mua=0.3, mus=5, g=0.8, n=1.37)),
        (Cylinder((3, 7.5, 0), (3, 7.5, 12), 1.2), GLASS),
    ],
    voxel=0.25,
)
BEAM = Pencil((0, 6.1, 6.1), (1, 0.1, 0))


@pytest.mark.parametrize("g", [0.65, 0.8, 0.9, 0.99])
def test_two_angles_keep_four_moments(g):
    found, orders = two_angles(Medium(mua=0, mus=100, g=g, n=1)), np.arange(1, 5)
    kept = found.wide_share * eval_legendre(orders, found.wide_cosine)
    kept += (1 - found.wide_share) * eval_legendre(orders, found.narrow_cosine)
    np.testing.assert_allclose(found.events * (1 - kept), 1 - g**orders, rtol=1e-7)
    assert found.events < 0.7


def test_condensed_scattering_changes_no_mean(simulate):
    detectors = [
        Detector(BEAM.position, (1, 0, 0), radius=2, inner_radius=0.5),
        Detector((6, 6, 6), (-1, 0, 0), radius=5),
    ]
    scene = {
        "detectors": detectors,
        "region": mcfmt.region(BODY, Box((0, 3, 3), (6, 9, 9)), binning=12),
    }
    ours, exact = (
        simulate(BODY, BEAM, photons=150_000, scattering=kind, seed=seed, **scene)
        for seed, kind in enumerate(("condensed", "exact"))
    )
    for name, precision in (("fluence", 0.04), ("detected", 0.12)):
        both = [getattr(run, key) for run in (ours, exact) for key in (name, f"{name}_stderr")]
        assert_agree(*both, their_dof=31, precision=precision, scale=both[2].max())
    energies = [each.absorbed for run in (ours, exact) for each in (run.energy, run.energy_stderr)]
    assert_agree(*energies, their_dof=31, precision=0.015)


@pytest.mark.parametrize(("mua", "mus", "g"), [(0.01, 0.5, 0.9), (2, 8, 0.9), (0.1, 2, 0.5)])
def test_clear_dark_and_widely_scattering_tissues_stay_exact(simulate, mua, mus, g):
    body = Volume.box((30, 12, 12), voxel=1, medium=Medium(mua=mua, mus=mus, g=g, n=1.37))
    ours, exact = (simulate(body, BEAM, photons=500, scattering=k) for k in ("condensed", "exact"))
    np.testing.assert_allclose(ours.fluence, exact.fluence, rtol=1e-5)


@pytest.mark.parametrize(
    ("gates", "is_exact"),
    [(Gates(5, 2), True), (Gates(5, start=0.3), True), (Gates(0.05), True), (Gates(5), False)],
)
def test_gates_that_resolve_time_get_exact_scattering(simulate, gates, is_exact):
    ours, exact = (
        simulate(BODY, BEAM, photons=300, scattering=kind, gates=gates).fluence
        for kind in ("condensed", "exact")
    )
    assert exact.any()
    assert np.allclose(ours, exact, rtol=1e-5, atol=0) == is_exact


@pytest.mark.parametrize("binning", [3, 5, 7])
def test_boxes_change_no_photons_path(device, binning):
    """Only rounding parts them, so the two runs lie far closer than two seeds would."""
    part, options = Box((0.5, 1.25, 2), (5.75, 11.75, 12)), {"photons": 3000, "device": device}
    coarse = mcfmt.region(BODY, part, binning=binning)
    boxed, plain = (mcfmt.simulate(BODY, BEAM, region=r, **options) for r in (coarse, None))
    expected = integrate(plain.fluence, BODY.grid, coarse)
    apart = np.linalg.norm(boxed.fluence * boxed.tissue - expected)
    assert apart < 0.2 * np.linalg.norm(boxed.fluence_stderr * boxed.tissue)


def test_another_kind_of_scattering_is_refused():
    with pytest.raises(mcfmt.InputError, match="scattering is 'fast'; give exact or condensed"):
        mcfmt.simulate(BODY, BEAM, photons=10, scattering="fast")
