"""Single scans. benchmarks/coverage_of_amounts.py measures the intervals' coverage."""

from dataclasses import replace

import numpy as np
import pytest
import rod

import mcfmt
from mcfmt.analysis.checks.fits import check_wild
from mcfmt.data.uncertain import EXACT


def deviations(found, true):
    return abs(found.amount - true) / ((found.high - found.low) / 3.92)


@pytest.fixture(scope="module")
def sound():
    return rod.result(rod.scan())


@pytest.fixture
def clean(sound):
    return sound.amounts


def test_it_finds_the_lesion_the_optics_and_the_leakage_of_a_body_that_is_not_as_stated(clean):
    lesion, empty = clean.regions.values()
    assert lesion.high - lesion.low < 0.007
    assert deviations(lesion, 0.01) < 3
    assert empty.high - empty.low < 0.003
    assert deviations(empty, 0) < 3
    assert np.linalg.norm(np.subtract(lesion.centroid, rod.LESION.centre)) < 0.5
    assert not clean.strays
    assert clean.posterior.converged
    assert 0 < clean.posterior["lesion"].shares()["photons"] < 0.1
    (mua, mua_error), (musp, musp_error) = clean.optics[1].values()
    assert abs(mua - 0.04) < 3 * mua_error < 0.025
    assert abs(musp - 1.0) < 3 * musp_error < 0.45
    assert clean.leakage[0] == pytest.approx(1e-4, rel=0.3)
    assert clean.background[1][0] == pytest.approx(2e-5, rel=0.4)

    jacobian = mcfmt.Jacobian(*clean.greens)
    image = mcfmt.reconstruct(
        jacobian, clean.measurements, lam="discrepancy", born=True, nonnegative=True
    )
    # The background alone would be 0.04.
    assert np.sum(image.image * image.tissue) == pytest.approx(0.01, rel=0.5)


def test_wild_pairs_of_either_channel_are_listed_and_move_no_amount(clean):
    data, spoilt = rod.scan(), np.random.default_rng(1).choice(320, 8, replace=False)
    values, excitation = data.values.copy(), data.excitation.copy()
    values[spoilt[:4]] /= 40
    excitation[spoilt[4:]] /= 40
    found = rod.quantify(data._with(values=values, excitation=excitation))
    assert {pair for pair, _ in found.measurements.left_out} == {data.pairs[k] for k in spoilt}
    for name, amount in found.regions.items():
        assert amount.amount == pytest.approx(clean.regions[name].amount, abs=0.001)


@pytest.mark.slow
def test_dye_outside_the_regions_is_found_and_not_counted():
    found = rod.quantify(rod.scan(), {"empty": rod.REGIONS["empty"]})
    assert deviations(found.regions["empty"], 0) < 3
    assert np.linalg.norm(np.subtract(found.strays[0].centroid, rod.LESION.centre)) < 1


@pytest.mark.slow
def test_a_region_counts_the_dye_of_one_that_it_holds():
    found = rod.quantify(rod.scan(), rod.REGIONS | {"half": mcfmt.Box((-0.1, -4, -4), (6, 4, 4))})
    assert found.regions["half"].amount == pytest.approx(0.01, rel=0.35)
    assert deviations(found.regions["lesion"], 0.01) < 3


@pytest.mark.slow
def test_without_excitation_the_interval_widens(clean):
    found = rod.quantify(rod.scan()._with(excitation=None), born=False).regions["lesion"]
    assert deviations(found, 0.01) < 3
    before = clean.regions["lesion"]
    assert found.high / found.low > 1.2 * before.high / before.low


@pytest.mark.long
def test_dye_that_shadows_itself_is_solved_for():
    amount = 0.1 * 0.2 * np.sum(rod.truth(0.2)[0].labels == 2) * 0.5**3
    data = rod.scan(amount, dye_mua=0.2)
    linear, solved = (
        rod.quantify(data, dye_absorption=k).regions["lesion"] for k in (None, (10, 10))
    )
    # Both fits share the scan's errors, so their ratio is far surer than either.
    assert solved.amount > 1.1 * linear.amount
    assert solved.amount == pytest.approx(amount, rel=0.2)
    assert solved.low < amount < solved.high


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"regions": {"air": mcfmt.Sphere((30, 0, 0), 2)}}, "region air: holds no voxel"),
        ({"regions": {"odd": np.ones((2, 2, 2), bool)}}, "region odd: give a shape, or a boolean"),
        ({"sources": rod.SOURCES[1:]}, "sources are not those"),
        ({"dye_absorption": (-1, 1)}, "dye_absorption is -1"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(mcfmt.InputError, match=message):
        rod.quantify(rod.scan(), **change)


def test_a_skin_that_is_leakier_than_stated_is_fitted_and_not_taken_for_scattering(sound):
    """The faces of voxels stand in for a rough skin. The optics are as stated."""
    rough = rod.BODY._with(surface="voxels")
    jacobian = mcfmt.Jacobian(*rod.greens(rough, rod.SOURCES, rod.DETECTORS, 20_000, 2))
    dye = rod.LESION.contains(*jacobian.grid.centres())
    values = jacobian @ (0.01 * dye / np.sum(dye * jacobian.tissue)).ravel()
    data = mcfmt.Measurements(
        jacobian.pairs, values, excitation=jacobian._excitation(), calibrated=True
    )
    result = rod.result(data, replace(EXACT, optics=0.1))
    assert result.fit.optical.perturbation.skin > 0.15
    smooth = sound.fit.optical
    assert abs(smooth.perturbation.skin) < 3 * smooth.fit.errors("skin")[0]
    found = result.amounts
    assert deviations(found.regions["lesion"], 0.01) < 3
    assert found.regions["lesion"].amount == pytest.approx(0.01, rel=0.15)


@pytest.mark.slow
def test_what_remains_of_the_pose_is_among_the_causes_of_an_interval(clean):
    loose = rod.quantify(rod.scan(), uncertain=replace(rod.UNCERTAIN, pose=1.0))
    assert "pose" not in clean.posterior["lesion"].shares()
    assert loose.posterior["lesion"].shares()["pose"] > 0
    assert deviations(loose.regions["lesion"], 0.01) < 3


def test_a_few_wild_pairs_among_many_are_left_out_without_a_warning(sound):
    def verdict(wild, among):
        pairs = {("S1", f"D{k}"): 3.0 for k in range(wild)}
        return check_wild(replace(sound.misfit, wild=pairs, pairs=among)).verdict

    assert [verdict(2, 2000), verdict(2, 300), verdict(8, 2000)] == ["ok", "warn", "warn"]


def test_a_faint_region_does_not_bear_the_shadow_of_a_bright_one(sound):
    lesion, empty = sound.fit.model.region_errors(sound.fit)["self-absorption"][:, 0]
    assert lesion == pytest.approx(sound.fit.shadow, rel=0.2)
    assert empty < 0.1 * lesion
