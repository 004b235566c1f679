"""Three slabs from the MCML manual (Wang and Jacques), per unit of incident energy."""

import numpy as np
from statistics_helpers import assert_agree

from mcfmt import Detector, Medium, Pencil, Volume

PHOTONS = 300_000


def slab(simulate, labels, media, voxel):
    """Diffuse reflectance and transmittance of a stack, wide enough to have no edges."""
    width = 120
    volume = Volume(np.tile(labels, (width, width, 1)), media, voxel=voxel)
    middle, side = voxel * width / 2, voxel * width
    faces = [
        Detector((middle, middle, 0), (0, 0, 1), side=side),
        Detector((middle, middle, voxel * len(labels)), (0, 0, -1), side=side),
    ]
    beam = Pencil((middle, middle, 0), (0, 0, 1))
    return simulate(volume, beam, detectors=faces, photons=PHOTONS, seed=1)


def test_van_de_hulst_thin_slab(simulate):
    result = slab(simulate, [1], {1: Medium(mua=1, mus=9, g=0.75, n=1)}, 0.2)
    assert_agree(
        result.detected, result.detected_stderr, [0.09739, 0.66096], precision=[0.04, 0.008]
    )


def test_giovanelli_half_space(simulate):
    result = slab(simulate, [1] * 20, {1: Medium(mua=1, mus=9, g=0, n=1.5)}, 0.5)
    total = result.detected[0] + result.energy.specular
    assert_agree(total, result.detected_stderr[0], 0.2600, precision=0.015)


def test_three_layers(simulate):
    media = {
        1: Medium(mua=0.1, mus=10, g=0.9, n=1.37),
        2: Medium(mua=0.1, mus=1, g=0, n=1.37),
        3: Medium(mua=0.2, mus=1, g=0.7, n=1.37),
    }
    result = slab(simulate, [1, 2, 3, 3], media, 1.0)
    # MCML's values carry the same noise as ours would with its million photons.
    their_se = result.detected_stderr * np.sqrt(PHOTONS / 1e6)
    assert_agree(
        result.detected, result.detected_stderr, [0.2375, 0.0965], their_se, precision=0.025
    )
