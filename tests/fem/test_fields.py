"""Slopes by a field's weights against differences, and the field against other tissues."""

import numpy as np
import pytest
import slab

import mcfmt
from mcfmt.fem.response import Response
from mcfmt.inference.modes import ORGANS, UNEVEN, Modes

PAIRS = tuple(np.indices((12, 12)).reshape(2, -1))
DARK = mcfmt.Medium.reduced(mua=0.08, musp=1.3, g=0.5, n=1.37)


def body(centre=7.5):
    organ = mcfmt.Sphere((4.5, centre, 5.5), 3), DARK
    return mcfmt.Volume.from_shapes(
        [(mcfmt.Box((0, 0, 0), (9, 15, 11)), slab.TISSUE), organ], voxel=0.5
    )


def response_of(volume):
    return Response(volume, volume, slab.SOURCES, slab.DETECTORS, mcfmt.region(volume, binning=2))


@pytest.fixture(scope="module")
def fields():
    volume = body()
    response = response_of(volume)
    modes = Modes(response.nodes, volume, [1, 2], mcfmt.Uncertain(organs=1))

    def at(weights):
        return response.stated.perturbed(field=modes.field(np.zeros((2, 2)), weights))

    return modes, at, np.zeros(modes.kinds[ORGANS].stop)


@pytest.mark.parametrize(("kind", "size", "allowed"), [(UNEVEN, 0.1, 0.05), (ORGANS, 0.6, 0.35)])
def test_the_slopes_by_a_field_match_differences(fields, kind, size, allowed):
    """Organs move by whole voxels, so their differences are rough."""
    modes, at, none = fields
    weights, image = none.copy(), 1.0 * slab.BEAD
    weights[modes.kinds[kind]] = np.random.default_rng(0).normal(0, size, len(none))[
        modes.kinds[kind]
    ]
    more, less, middle = at(weights), at(-weights), at(none)
    glow = middle.glow(image, PAIRS)
    for light, slopes in (
        (lambda x: x.collected[PAIRS], middle.excitation_by_field(PAIRS)),
        (lambda x: x.glow(image, PAIRS).light, glow.by_field()),
    ):
        change = np.log(light(more) / light(less)) / 2
        assert np.linalg.norm(change - slopes @ weights) < allowed * np.linalg.norm(change)
    shares = np.random.default_rng(1).random(144)
    assert glow.summed_by_field(shares) == pytest.approx(shares @ glow.by_field(), abs=1e-3)


def test_a_moved_organ_gives_the_light_of_a_body_that_has_it_there(fields):
    modes, at, weights = fields
    own, weights = modes.kinds[ORGANS], weights.copy()
    along_y = np.linalg.lstsq(modes._moves, np.full(len(modes._moves), 1.5), rcond=1e-4)[0]
    weights[own] = np.concatenate([0 * along_y, along_y, 0 * along_y])
    there = response_of(body(9)).stated.collected
    assert np.abs(np.log(at(0 * weights).collected / there)).max() > 0.2
    assert np.abs(np.log(at(weights).collected / there)).max() < 0.03
