"""Each region's dye with its background, whole organs, and ratios between regions."""

from functools import cache

import numpy as np
import pytest
import slab

import mcfmt
from mcfmt.inference.posterior import Draws, Posterior

LIVER = mcfmt.Box((0, 0, 0), (9, 8, 8)).contains(*slab.BODY.grid.centres())
BODY = mcfmt.Volume(1 + LIVER, {1: slab.TISSUE, 2: slab.TISSUE}, voxel=1)
DYE = 0.02 * slab.BEAD / slab.BEAD.sum() + np.where(LIVER, 1.5e-4, 3e-5)
BROAD = {"liver": LIVER, "all": BODY.labels > 0}


@cache
def found(*names):
    regions = {name: (slab.REGIONS | BROAD)[name] for name in names}
    data = slab.scan(DYE, leakage=1e-4)
    return mcfmt.quantify(*slab.greens(), data, regions, **slab.RIG | {"volume": BODY}, organs=[2])


def mask_of(name):
    return BROAD[name] if name in BROAD else slab.REGIONS[name].contains(*BODY.grid.centres())


@pytest.mark.parametrize("name", ["tumour", "empty", "liver", "all"])
def test_a_total_holds_the_background_and_the_lumps_in_it(name):
    amount, true = found("tumour", "empty", *BROAD).regions[name], DYE[mask_of(name)].sum()
    total, low, high = amount.total
    assert amount.volume == pytest.approx(mask_of(name).sum())
    assert 0 < low < true < high
    assert total == pytest.approx(true, rel=0.25)


def test_organs_and_the_whole_body_leave_the_tumour_as_it_is():
    alone, beside = (found("tumour", "empty", *more).regions["tumour"] for more in ((), BROAD))
    assert (beside.amount, beside.low, beside.high) == (alone.amount, alone.low, alone.high)


def test_an_organ_alone_counts_a_lesion_that_nobody_asked_about():
    amounts = found("liver")
    assert amounts.regions["liver"].total[0] == pytest.approx(DYE[LIVER].sum(), rel=0.2)
    assert amounts.regions["liver"].low < (DYE - 3e-5).sum() < amounts.regions["liver"].high
    assert not amounts.strays


def test_an_even_organ_needs_no_lump_and_stays_in_the_image():
    data, rig = slab.scan(np.where(LIVER, 1.5e-4, 3e-5)), slab.RIG | {"volume": BODY}
    exact = mcfmt.Uncertain(optics=0, optodes=0, leakage=False)
    amounts = mcfmt.quantify(*slab.greens(), data, BROAD, **rig, organs=[2], uncertain=exact)
    assert amounts.regions["liver"].total[0] == pytest.approx(1.5e-4 * LIVER.sum(), rel=0.05)
    excess = slab.scan(1.2e-4 * LIVER).values.sum()
    assert amounts.measurements.values.sum() == pytest.approx(excess, rel=0.1)


@pytest.mark.slow
def test_without_a_background_the_whole_body_has_the_rest_of_the_dye():
    far = ~mask_of("tumour")
    data = slab.scan(0.01 * slab.BEAD / slab.BEAD.sum() + 0.02 * far / far.sum())
    regions = {"tumour": slab.REGIONS["tumour"], "all": BROAD["all"]}
    exact = mcfmt.Uncertain(optics=0, optodes=0, background=False, leakage=False)
    amounts = mcfmt.quantify(*slab.greens(), data, regions, **slab.RIG, uncertain=exact)
    assert [x.total[0] for x in amounts.regions.values()] == pytest.approx([0.01, 0.03], rel=0.1)


def test_a_ratio_to_an_empty_region_is_that_of_the_concentrations():
    ratio, low, high = found("tumour", "empty", *BROAD).posterior.ratio("tumour", "empty")
    true = DYE[mask_of("tumour")].mean() / DYE[mask_of("empty")].mean()
    assert low < true < high
    assert ratio == pytest.approx(true, rel=0.3)


def test_an_error_that_two_totals_share_cancels_in_their_ratio():
    posterior = found("tumour", "empty", *BROAD).posterior
    for names in ("tumour", "liver"), ("liver", "all"):
        above, below = (posterior.totals[name].values for name in names)
        apart = np.quantile(above / np.random.default_rng(0).permutation(below), [0.025, 0.975])
        _, low, high = posterior.ratio(*names)
        assert np.log(high / low) < 0.9 * np.log(apart[1] / apart[0])


def test_a_ratio_to_what_may_be_nothing_has_no_upper_end():
    errors = {"noise": np.linspace(-1, 1, 101)}
    totals = {"a": Draws(10, errors), "b": Draws(0.5, errors)}
    posterior = Posterior({}, (), "", totals, {"a": 2, "b": 1})
    assert posterior.ratio("a", "b") == (10, pytest.approx(3.77, abs=0.03), np.inf)
    assert posterior.ratio("b", "a")[1] == 0
    with pytest.raises(mcfmt.InputError, match="no total of 'c'"):
        posterior.ratio("a", "c")


def test_the_totals_are_stored(tmp_path):
    posterior = found("tumour", "empty", *BROAD).posterior
    mcfmt.save(tmp_path / "posterior.h5", posterior)
    again = mcfmt.load(tmp_path / "posterior.h5")
    assert again.ratio("liver", "empty") == pytest.approx(posterior.ratio("liver", "empty"))
