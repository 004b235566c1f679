"""What a lab gets that states nothing but its files. The light is diffusion's, with 2% of noise."""

from dataclasses import replace

import numpy as np
import pytest
from cohorts import write_cohort
from commands import tiny_study, write_study
from slab import BEAD, REGIONS, RIG, greens, scan, usual

import mcfmt
from mcfmt.data.greens import Factors
from mcfmt.data.uncertain import EXACT
from mcfmt.inference.amounts import posed
from mcfmt.inference.reference import fit_known, scale_of
from mcfmt.launch.start import validated


def test_background_and_leakage_are_not_taken_for_dye():
    data, found = usual()[0], usual()[1].regions
    tumour = found["tumour"]
    assert abs(tumour.amount - 0.01) < 3 * (tumour.high - tumour.low) / 3.92 < 0.005
    assert found["empty"].low < 0 < found["empty"].high
    trusting = mcfmt.quantify(*greens(), data, REGIONS, **RIG, uncertain=EXACT).regions
    assert trusting["empty"].low > 0


def test_the_channels_units_change_no_relative_interval():
    data, found = usual()[0], usual()[1].regions
    counts = data._with(values=2.0**40 * data.values, excitation=data.excitation / 2**10)
    other = mcfmt.quantify(*greens(), counts, REGIONS, **RIG).regions["tumour"]
    expected = found["tumour"].low, found["tumour"].high
    # From seed to seed, the sampler moves an interval's end by up to 5%.
    assert np.divide((other.low, other.high), 2.0**50) == pytest.approx(expected, rel=0.15)


def test_without_any_excitation_leakage_follows_diffusions():
    data, (lit, seen) = usual()[0]._with(excitation=None), greens()
    unsure = replace(EXACT, background=True, leakage=True)
    blind = replace(lit, collected=None, detectors=())
    found = mcfmt.quantify(blind, seen, data, REGIONS, **RIG, uncertain=unsure)
    assert abs(found.leakage[0] - 1e-4) < 3 * found.leakage[1] < 1e-4
    assert found.regions["empty"].low < 0 < found.regions["empty"].high


def test_counts_give_the_born_ratio_and_are_refused_as_a_share_of_the_incident_light():
    data, jacobian = scan(1e-4 * BEAD, calibrated=True), mcfmt.Jacobian(*greens())
    counts = data._with(values=1e9 * data.values, excitation=1e9 * data.excitation)
    ((found, _),) = mcfmt.fit_regions(jacobian, counts, {"bead": BEAD}).values()
    assert found == pytest.approx(1e-4, rel=0.02)
    with pytest.raises(mcfmt.InputError, match="times the incident light"):
        mcfmt.reconstruct(jacobian, counts._with(excitation=None))
    with pytest.raises(mcfmt.InputError, match="not on one scale"):
        mcfmt.reconstruct(jacobian, counts._with(excitation=data.excitation))


@pytest.mark.parametrize(
    ("true", "told"), [((0.05, 0.02), True), ((0.05, 0.02), False), ((0.0, 0.0), False)]
)
def test_a_reference_that_shadows_itself_gives_the_true_factor(true, told):
    data = scan(0.5 * 3 * BEAD + 0.003, more_mua=tuple(3 * each for each in true))
    problem, inserts = posed(Factors(*greens()), data, **RIG), {"bead": (BEAD, 3)}
    scale = scale_of(fit_known(problem, inserts, 0 * BEAD, true if told else None, 0))
    assert abs(scale.factor - 0.5) < 3 * scale.stderr < 0.3
    assert scale.absorption[0] == pytest.approx(true[0], abs=0.015)


def test_a_measured_study_doubts_all_that_it_does_not_state(tmp_path):
    study = write_cohort(tmp_path, reconstruction={}, uncertain={"optodes": 0})
    plan = validated(study).of("a0")
    assert plan.study.uncertainty == mcfmt.Uncertain(optics=0.25, optodes=0)
    assert plan.study.uncertainty.background
    assert (plan.born, plan.lam) == (True, "discrepancy")
    imaged = validated(write_cohort(tmp_path, amounts={}, uncertain={"optodes": 0})).of("a0")
    assert not imaged.study.uncertainty.background
    rehearsal = validated(write_study(study, tiny_study(uncertain={"optodes": 0.1})))
    assert rehearsal.study.uncertainty == replace(EXACT, optodes=0.1)
    assert (rehearsal.born, rehearsal.lam) == (True, "discrepancy")
    assert validated(write_study(study, tiny_study())).lam == "lcurve"  # nine pairs


def test_scales_that_cannot_be_compared_are_refused(tmp_path):
    study = write_cohort(tmp_path, reconstruction={}, measurements={"calibrated": False})
    with pytest.raises(mcfmt.InputError, match=r"calibration\.factor: .*set reconstruction\.born"):
        validated(study, ["calibration={factor: 2}"])
    lines = (tmp_path / "a7.csv").read_text().splitlines()
    (tmp_path / "a7.csv").write_text("\n".join(line.rpartition(",")[0] for line in lines))
    with pytest.raises(mcfmt.InputError, match="case a7: measurements: it lacks the excitation"):
        validated(study)
    assert not validated(study, ["reconstruction={born: false}"]).of("a0").born
