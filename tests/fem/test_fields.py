"""Slopes by a field's weights against differences, and the field against other tissues."""

import numpy as np
import pytest
import slab

import mcfmt
from mcfmt.fem.response import Response
from mcfmt.inference.bumps import Bumps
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


@pytest.mark.parametrize(("kind", "size", "allowed"), [(UNEVEN, 0.1, 0.05), (ORGANS, 0.3, 0.3)])
def test_the_slopes_by_a_field_match_differences(fields, kind, size, allowed):
    """Organs are made of voxels, so their differences are rough."""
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
    summed = middle.perturbation.field.modes.sums(glow.summed_by_nodes(shares)[..., None])[:, 0]
    assert summed == pytest.approx(shares @ glow.by_field(), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_sums_with_the_modes_are_the_transpose_of_their_combination(fields, seed):
    _, at, none = fields
    random = np.random.default_rng(seed)
    modes, weights = at(none).perturbation.field.modes, random.standard_normal(len(none))
    change = modes.combined(weights)
    values = random.standard_normal((*change.shape, 3))
    assert weights @ modes.sums(values) == pytest.approx(np.tensordot(change, values, 2), rel=1e-4)


def test_a_moved_organ_gives_the_light_of_a_body_that_has_it_there(fields):
    modes, at, weights = fields
    own, weights = modes.kinds[ORGANS], weights.copy()
    moves = np.transpose([modes.moves(unit).ravel() for unit in np.eye(len(weights))[own]])
    weights[own] = np.linalg.lstsq(moves, np.repeat([0, 1.5, 0], len(moves) // 3), rcond=1e-4)[0]
    there = response_of(body(9)).stated.collected
    assert np.abs(np.log(at(0 * weights).collected / there)).max() > 0.2
    assert np.abs(np.log(at(weights).collected / there)).max() < 0.03


def test_the_slopes_of_an_organs_volume_match_its_growth(fields):
    modes, _, none = fields
    own, nodes, weights = modes.kinds[ORGANS], modes._nodes, none.copy()
    gradient = modes.gradient(np.array([0, 1]), body().labels)
    slopes = modes.by_moves(gradient[None], nodes.shares.sum(axis=0)[None, :, None])[:, 0]
    weights[own] = 1.2 * slopes / np.linalg.norm(slopes)
    more, less = (
        nodes.shares_of(modes.field(np.zeros((2, 2)), each).labels)[1].sum()
        for each in (weights, -weights)
    )
    assert slopes @ weights[own] == pytest.approx((more - less) / 2, rel=0.25)


def test_detail_changes_a_value_as_a_drawn_field_of_the_next_scale_does(fields):
    modes, at, none = fields
    slopes = at(none).glow(1.0 * slab.BEAD, PAIRS).summed_by_nodes(np.full(144, 1 / 144))
    nodes = modes._nodes
    bumps = Bumps(nodes.grid, nodes.numbers, np.ones(nodes.grid.shape, bool), 3 / 2.2)
    finer = np.array([bumps.field(unit) for unit in np.eye(len(bumps))])
    expected = np.linalg.norm(slopes * [[1], [0.5]] @ finer.T) * (0.5 / 2.2) ** 0.5
    found = modes.of_detail(slopes, np.zeros((2, 2)), body().labels)
    assert found[UNEVEN] == pytest.approx(expected, rel=0.1)
    # Where the tissues are alike, their border does not matter.
    alike = np.log([[1, 1], [0.02 / 0.08, 0.9 / 1.3]])
    assert modes.of_detail(slopes, alike, body().labels)[ORGANS] < 1e-3 * found[ORGANS]
