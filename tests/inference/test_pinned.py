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
        0.0099838, 0.0085394, 0.011661, 0.0015262, 0.00028618,
        0.019587, 0.0011247, 0.90265, 0.040063, 4.4926e-05, 2.8409e-06,
    ],
    "no excitation": [
        0.0089093, 0.0064943, 0.012025, 0.002899, 0.00040092,
        0.017949, 0.0033608, 0.94644, 0.090928, 4.1789e-05, 2.9166e-06,
    ],
    "self-absorption": [
        0.012574, 0.011066, 0.014248, 0.0018583, 0.00029519,
        0.018001, 0.0011936, 0.89959, 0.034346, 4.3772e-05, 2.7892e-06,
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
