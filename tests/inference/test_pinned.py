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
        0.0099859, 0.0080128, 0.012262, 0.0015725, 0.00027664,
        0.019586, 0.0018798, 0.9018, 0.08018, 4.4963e-05, 2.8409e-06,
    ],
    "no excitation": [
        0.0088991, 0.0065014, 0.012078, 0.002899, 0.00040855,
        0.017949, 0.0033802, 0.94644, 0.092901, 4.1789e-05, 2.9166e-06,
    ],
    "self-absorption": [
        0.012583, 0.010471, 0.015155, 0.0018867, 0.00029375,
        0.018007, 0.0018441, 0.89975, 0.078407, 4.3784e-05, 2.7898e-06,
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
    """To within three times the sampler's own error."""
    assert slab.usual()[1].regions["tumour"].amount == pytest.approx(0.00794, rel=0.04)
