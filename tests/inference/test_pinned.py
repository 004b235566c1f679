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
        0.010091, 0.0082677, 0.012289, 0.0014208, 0.00029018,
        0.019549, 0.001495, 0.89547, 0.043581, 4.5657e-05, 2.8505e-06,
    ],
    "no excitation": [
        0.009643, 0.0062865, 0.014857, 0.0019966, 0.00063827,
        0.02, 0.0045473, 0.9, 0.15401, 4.3007e-05, 2.91e-06,
    ],
    "self-absorption": [
        0.01077, 0.0086902, 0.013233, 0.0015547, 0.00032114,
        0.018242, 0.0015405, 0.91161, 0.047893, 4.495e-05, 2.7882e-06,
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
