"""Seeded results, which a change that only moves code must keep.

The sampler magnifies rounding until it is as good as another seed, so what it draws is held to its
standard error. A region of one voxel leaves it no shape to choose, so all the rest of the model
repeats closely on any processor.
"""

import numpy as np
import pytest
import slab

import mcfmt

VOXELS = {"bead": mcfmt.Sphere((4.5, 4.5, 5.5), 0.5), "empty": mcfmt.Sphere((4.5, 11.5, 5.5), 0.5)}
# The bead's amount, low, high and least; the empty region's high; μa and μs′ with their errors;
# and the sums of the cleaned values and of their sigmas.
# fmt: off
PINS = {
    "born": [
        0.009978, 0.0080254, 0.012279, 0.0015689, 0.00028173,
        0.019582, 0.001871, 0.90161, 0.078826, 4.4974e-05, 2.8405e-06,
    ],
    "no excitation": [
        0.0088933, 0.00643, 0.012256, 0.0028883, 0.00041045,
        0.017953, 0.0034017, 0.94452, 0.090191, 4.1814e-05, 2.916e-06,
    ],
    "self-absorption": [
        0.012552, 0.010464, 0.015171, 0.0018854, 0.00030253,
        0.018008, 0.0018388, 0.89862, 0.077056, 4.377e-05, 2.7896e-06,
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
    (*bead, least, empty), rest = np.split(numbers(case), [5])
    (*pinned, pinned_least, pinned_empty), pinned_rest = np.split(PINS[case], [5])
    assert [least, *rest] == pytest.approx([pinned_least, *pinned_rest], rel=2e-3)
    # Of 4,096 draws, an interval's end errs by 2.1% of the half-width, and two seeds differ by 3%.
    assert bead == pytest.approx(pinned, abs=4 * 0.03 * (pinned[2] - pinned[1]) / 2)
    assert empty == pytest.approx(pinned_empty, rel=4 * 0.03)


def test_a_sampled_lump_is_as_pinned():
    """To within three times the sampler's own error."""
    assert slab.usual()[1].regions["tumour"].amount == pytest.approx(0.00794, rel=0.04)
