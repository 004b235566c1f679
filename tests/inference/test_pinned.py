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
        0.010004, 0.0083956, 0.01197, 0.0015359, 0.00029886,
        0.019615, 0.0011208, 0.90249, 0.029185, 4.509e-05, 2.844e-06,
    ],
    "no excitation": [
        0.0089051, 0.0061345, 0.012962, 0.002899, 0.00040381,
        0.017965, 0.0033546, 0.94694, 0.091299, 4.1848e-05, 2.9168e-06,
    ],
    "self-absorption": [
        0.010567, 0.009212, 0.01204, 0.001796, 0.00029118,
        0.018131, 0.0011856, 0.91165, 0.029419, 4.4134e-05, 2.792e-06,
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
