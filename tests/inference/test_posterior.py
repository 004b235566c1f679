import numpy as np
import pytest
import slab

import mcfmt
from mcfmt.report.inspection import picture

LEFT, RIGHT = mcfmt.Sphere((4.5, 4, 5.5), 2.1), mcfmt.Sphere((4.5, 11, 5.5), 2.1)


@pytest.fixture(scope="module")
def found():
    """Two bright beads, whose amounts are as 2 to 1."""
    left, right = (shape.contains(*slab.BODY.grid.centres()) for shape in (LEFT, RIGHT))
    data = slab.scan(0.2 * left / left.sum() + 0.1 * right / right.sum() + 1e-5)
    regions = {"left": LEFT, "right": RIGHT, "around": mcfmt.Box((1, 0, 2), (8, 8, 9))}
    return mcfmt.quantify(*slab.greens(), data, regions, **slab.RIG)


def width(values):
    return np.ptp(np.quantile(values, [0.025, 0.975]))


def test_each_regions_draws_give_its_amount_and_interval(found):
    for name, amount in found.regions.items():
        expected = amount.amount, amount.low, amount.high
        assert found.posterior[name].interval() == pytest.approx(expected, rel=1e-9)


def test_a_shared_error_cancels_in_a_ratio(found):
    around, right = found.posterior["around"], found.posterior["right"]
    ratio = around / right
    np.testing.assert_allclose(ratio.values, around.values / right.values)
    independent = around.values / np.random.default_rng(0).permutation(right.values)
    assert width(ratio.values) < 0.7 * width(independent)
    _, low, high = ratio.interval()
    assert low < 2 < high
    assert abs(ratio.shares()["model"]) < right.shares()["model"] / 4


def test_a_region_and_one_around_it_keep_the_samplers_dependence(found):
    left, around = found.posterior["left"], found.posterior["around"]
    np.testing.assert_allclose((around - left).values, around.values - left.values, atol=1e-12)
    np.testing.assert_allclose((around + left).values, around.values + left.values)
    assert np.corrcoef(left.values, around.values)[0, 1] > 0.5


def test_the_causes_add_up(found):
    right = found.posterior["right"]
    for draws in right, found.posterior["left"] - right, found.posterior["left"] / right:
        assert sum(draws.shares().values()) == pytest.approx(1)
    expected = {"shape", "noise", "background", "leakage", "gains", "optics", "optode shifts"}
    assert set(right.by_cause) == expected | {"model"}
    # The one cause whose size is known beforehand: 2% of the amount.
    assert (right.shares()["model"] * right.values.var()) ** 0.5 == pytest.approx(0.002, rel=0.2)


def test_an_empty_regions_interval_is_the_backgrounds_and_a_bright_ones_is_not(found):
    assert next(iter(slab.usual()[1].posterior["empty"].shares())) == "background"
    assert found.posterior["right"].shares()["background"] < 0.1


def test_it_is_stored_whole(found, tmp_path):
    empty = mcfmt.Posterior({}, (), "")
    for posterior in empty, found.posterior:
        mcfmt.save(tmp_path / "posterior.h5", posterior)
        stored = mcfmt.load(tmp_path / "posterior.h5")
        assert (stored.convergence, stored.model) == (posterior.convergence, posterior.model)
        assert list(stored.regions) == list(posterior.regions)
        assert len(picture(tmp_path / "posterior.h5").axes[0].lines) == len(stored.regions)
    ratio = found.posterior["left"] / found.posterior["right"]
    assert (stored["left"] / stored["right"]).shares() == pytest.approx(ratio.shares())


def test_an_unknown_region_and_another_scans_draws_are_refused(found):
    with pytest.raises(mcfmt.InputError, match="no region 'lef'"):
        found.posterior["lef"]
    with pytest.raises(mcfmt.InputError, match="only draws of one posterior"):
        found.posterior["left"] / slab.usual()[1].posterior["tumour"]


def test_two_names_for_one_region_have_the_same_draws():
    regions = dict.fromkeys("ab", mcfmt.Sphere((4.5, 4.5, 5.5), 0.5))
    posterior = mcfmt.quantify(*slab.greens(), slab.usual()[0], regions, **slab.RIG).posterior
    assert np.corrcoef(posterior["a"].values, posterior["b"].values)[0, 1] > 0.99
    assert all(-0.01 < share < 1 for share in posterior["a"].shares().values())
