"""The compact tables say of each voxel what plain arrays would."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcfmt
from mcfmt.scene.surface.normals import faces_of
from mcfmt.transport.kernel import boxes, surfaces
from mcfmt.transport.kernel.records import Divisor
from mcfmt.transport.packing import Domain

MEDIUM = mcfmt.Medium(mua=0.1, mus=1, g=0, n=1.4)


@given(st.integers(0, 2**31 - 1), st.integers(1, 2**31 - 1))
def test_a_divisor_divides_exactly(number, value):
    factor, shift = map(int, Divisor.of(value))
    for each in (number, number // value * value, max(number // value * value - 1, 0)):
        assert each * factor >> shift == each // value


@numba.njit
def find_all(table, firsts, probes):
    return [boxes.find_box(table, firsts[k], probes[k]) for k in range(len(firsts))]


@pytest.mark.parametrize(("binning", "kinds"), [(3, 2), (5, 3), (7, 2), (5, 255)])
def test_each_voxel_finds_a_box_of_its_own_label_and_bin(binning, kinds):
    """With 255 labels nearly every voxel is a box, so that lists are long."""
    labels = np.random.default_rng(binning).integers(0, kinds + 1, (11, 8, 13), np.uint8)
    labels[2:9, :, 4:] = kinds
    body = mcfmt.Volume(labels, dict.fromkeys(np.unique(labels)[1:].tolist(), MEDIUM), voxel=0.2)
    domain = Domain.of(body, mcfmt.region(body, binning=binning))
    tables, padded = domain.partition.boxes, np.pad(labels, 1)
    both = (tables.x[:, None, None] + tables.y[:, None] + tables.z).ravel()
    blocks, probes = tables.blocks[both >> np.uint64(32)], both.astype(np.uint32)
    numbers = find_all(tables.table, blocks["first"], probes)
    seen, slots = probes - tables.table[numbers], domain._all_slots.reshape(padded.shape)
    assert np.array_equal(seen >> boxes.LABEL_SHIFT, padded.ravel())
    for cell in np.flatnonzero(padded):
        digits = seen[cell] >> 4 * np.arange(6) & 7
        index = np.array(np.unravel_index(cell, padded.shape))
        box = tuple(map(slice, index - digits[3:], index + digits[:3] + 1))
        assert np.all(padded[box] == padded.flat[cell])
        assert np.all(slots[box] == blocks["slot"][cell])
    with np.errstate(over="ignore"):  # the GPU's search
        assert (
            list(map(boxes.find_box, [tables.table] * 400, blocks["first"], probes))
            == numbers[:400]
        )


def test_each_face_finds_its_own_plane():
    ball = mcfmt.Volume.from_shapes([(mcfmt.Sphere((0, 0, 0), 2), MEDIUM)], voxel=0.5)
    source, faces = mcfmt.Isotropic((0, 0, 0)), faces_of(ball).curved()
    world = Domain.of(ball).world(source, [], stream=np.uint64(0), roulette=0, fresnel=True)
    world = world._replace(facets=world.facets.view(np.recarray))
    expected = np.zeros((len(world.labels), 3), np.float32)
    expected[faces.cells, faces.axes] = faces.normals[:, 0]
    with np.errstate(over="ignore"):
        found = [
            surfaces.plane_number(world, np.uint32(c), a) for c, a in np.ndindex(expected.shape)
        ]
    assert np.array_equal(world.planes["x"][found], expected.ravel())
