"""Seeded results, which a change that only moves code must keep.

The sampler magnifies rounding until it is as good as another seed. A region of one voxel leaves it
no shape to choose, so all the rest of the model repeats closely on any processor.
"""

import pytest
import slab

import mcfmt

VOXELS = {"bead": mcfmt.Sphere((4.5, 4.5, 5.5), 0.5), "empty": mcfmt.Sphere((4.5, 11.5, 5.5), 0.5)}
# The bead's amount, low, high and least; the empty region's high; μa and μs′ with their errors;
# and the sums of the cleaned values and of their sigmas.
# fmt: off
PINS = {
    "born": [
        0.010108, 0.0083147, 0.012288, 0.0014199, 0.00030328,
        0.019549, 0.001495, 0.89547, 0.043581, 4.5648e-05, 2.846e-06,
    ],
    "no excitation": [
        0.0096685, 0.0062822, 0.014798, 0.0020089, 0.00062785,
        0.02, 0.004548, 0.9, 0.15459, 4.3113e-05, 2.911e-06,
    ],
    "self-absorption": [
        0.010766, 0.0087316, 0.013307, 0.0015546, 0.0003376,
        0.018241, 0.0015405, 0.91161, 0.047894, 4.4952e-05, 2.7874e-06,
    ],
}
# fmt: on


def numbers(case):
    dye = 0.01 * VOXELS["bead"].contains(*slab.BODY.grid.centres()) + 3e-5
    data, options = slab.scan(dye, leakage=1e-4, calibrated=True), {}
    if case == "no excitation":
        data = data._with(excitation=None)
    elif case == "self-absorption":
        options = {"dye_absorption": (40, 20), "born": False}
    found = mcfmt.quantify(*slab.greens(), data, VOXELS, **slab.RIG, **options)
    (bead, empty), (mua, musp) = found.regions.values(), found.optics[1].values()
    cleaned = found.measurements.values.sum(), found.measurements.sigma.sum()
    return [bead.amount, bead.low, bead.high, bead.least, empty.high, *mua, *musp, *cleaned]


@pytest.mark.parametrize("case", PINS)
def test_amounts_optics_and_cleaned_data_are_as_pinned(case):
    assert numbers(case) == pytest.approx(PINS[case], rel=2e-3)


def test_a_sampled_lump_is_as_pinned():
    """Among twelve seeds, the amount moved by up to 3%."""
    assert slab.usual()[1].regions["tumour"].amount == pytest.approx(0.00783, rel=0.08)
