"""Weight windows: the same means, less noise at depth, and no trace of who ran which branch."""

from dataclasses import replace

import numpy as np
import pytest
from statistics_helpers import assert_agree

import mcfmt
from mcfmt import Box, Cylinder, Detector, Disk, Gates, Isotropic, Medium, Pencil, Sensor, Volume
from mcfmt.transport.backends.devices import acquire
from mcfmt.transport.experiment import Experiment
from mcfmt.transport.packing import Domain

DARK = Medium(mua=0.25, mus=1.5, g=0.5, n=1.37)
GLASS = Medium(mua=0, mus=0, g=0, n=1.52)
BODY = Volume.from_shapes(
    [(Box((0, 0, 0), (12, 9, 9)), DARK), (Cylinder((5, 4.5, 0), (5, 4.5, 9), 1.5), GLASS)], voxel=1
)
BEAM = Pencil((0, 4.5, 4.5), (1, 0, 0))
FAR = Detector((12, 4.5, 4.5), (-1, 0, 0), side=9)
SOURCES = {
    "pencil": BEAM,
    "wide and oblique": Disk((-3, 2, 4.5), (3, 1, 0), radius=6),
    "inside": Isotropic((1.2, 4, 4)),
}


@pytest.mark.parametrize("name", SOURCES)
def test_windows_keep_every_mean(device, name):
    scene = {"region": mcfmt.region(BODY, binning=3), "detectors": [FAR], "device": device}
    plain = mcfmt.simulate(BODY, SOURCES[name], photons=600_000, seed=1, **scene)
    split = mcfmt.simulate(BODY, SOURCES[name], photons=150_000, variance_reduction=True, **scene)
    for key, precision in (("fluence", 0.3), ("detected", 0.2)):
        values = [getattr(run, k) for run in (split, plain) for k in (key, f"{key}_stderr")]
        assert_agree(*values, their_dof=31, precision=precision)


def test_windows_cut_the_noise_at_depth(device):
    slab = Volume.box((14, 21, 21), voxel=1, medium=DARK)
    plain, split = (
        mcfmt.simulate(
            slab,
            Pencil((0, 10.5, 10.5), (1, 0, 0)),
            photons=100_000,
            variance_reduction=on,
            device=device,
        )
        for on in (False, True)
    )
    assert (
        split.fluence_stderr[-1, 7:14, 7:14].mean()
        < plain.fluence_stderr[-1, 7:14, 7:14].mean() / 2
    )


def test_a_region_away_from_the_source_keeps_its_mean(device):
    scene = {"region": mcfmt.region(BODY, Box((6, 6, 0), (9, 9, 6)), binning=3), "device": device}
    plain, split = (
        mcfmt.simulate(BODY, BEAM, photons=200_000, seed=on, variance_reduction=on, **scene)
        for on in (0, 1)
    )
    assert_agree(
        split.fluence,
        split.fluence_stderr,
        plain.fluence,
        plain.fluence_stderr,
        their_dof=31,
        precision=0.13,
    )


def test_a_sensors_error_is_that_of_whole_histories(device):
    # Were branches counted as histories, the error would be several times too small.
    scene = {"detectors": [FAR], "sensors": [Sensor(detector="1")], "device": device}
    runs = [
        mcfmt.simulate(BODY, BEAM, photons=2000, seed=seed, variance_reduction=True, **scene)
        for seed in range(200)
    ]
    spread = np.var([run.sensed[0] for run in runs], ddof=1)
    claimed = np.mean([run.sensed_stderr[0] ** 2 for run in runs])
    assert_agree(np.log(spread / claimed), np.sqrt(2 / 199), 0, our_dof=199, precision=0.4, scale=1)


def test_sharing_branches_between_lanes_changes_no_history(device):
    # In batches of 31 photons idle lanes take nearly every branch, and in batches of 1,000 few.
    domain = Domain.of(BODY, gates=Gates(0.2, 2), sensors=[Sensor(at=(10, 4, 4))])
    experiment = Experiment(domain, BEAM, variance_reduction=True)
    with acquire(device, 1) as chosen:
        whole = experiment.trace(chosen, range(32_000))
        parts = [experiment.trace(chosen, range(k, k + 1000)) for k in range(0, 32_000, 1000)]
    assert sum(part.sensed_hits[0] for part in parts) == whole.sensed_hits[0] > 100
    np.testing.assert_allclose(np.mean([p.fluence for p in parts], 0), whole.fluence, rtol=1e-5)


def test_without_absorption_windows_do_nothing(device):
    body = Volume.box((4, 9, 9), voxel=1, medium=replace(DARK, mua=0))
    plain, split = (
        mcfmt.simulate(body, BEAM, photons=3000, variance_reduction=on, device=device)
        for on in (False, True)
    )
    np.testing.assert_allclose(split.fluence, plain.fluence, rtol=1e-6)
