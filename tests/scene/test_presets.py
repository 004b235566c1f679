"""Tissues and dyes by name."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
from commands import small_study, write_study

from mcfmt import Dye, InputError, Medium, Volume
from mcfmt.analysis.predict import Sample
from mcfmt.launch.start import validated
from mcfmt.pipeline.quantifying import absorption_of
from mcfmt.pipeline.settings import stated_scale
from mcfmt.scene.presets import absorbers, dyes, organs
from mcfmt.study.geometry import bodies
from mcfmt.study.schema.body import Wavelengths

BAND = {"excitation": 750, "emission": 780}
BEAD = {"preset": "liver", "concentration": 1}
AMOUNTS = {"bead": {"tissues": "bead"}}
LASERS = 633, 635, 640, 650, 660, 670, 675, 680, 690, 710, 730, 745, 750, 760, 780, 785, 808
# a, b, blood, saturation and water of Alexandrakis et al. 2005; the brain's are from Jacques 2013.
ALEXANDRAKIS = {
    "skin": (2850, 1.1, 0.06, 0.75, 0.5),
    "bone": (35_600, 1.47, 0.049, 0.8, 0.15),
    "brain": (2.14 * 500**1.2, 1.2, 0.03, 0.6, 0.75),
    "heart": (10_600, 1.43, 0.05, 0.75, 0.5),
    "muscle": (4e7, 2.82, 0.07, 0.8, 0.5),
    "stomach": (792, 0.97, 0.01, 0.7, 0.8),
    "liver": (629, 1.05, 0.3, 0.75, 0.7),
    "kidney": (41_700, 1.51, 0.056, 0.75, 0.8),
    "lung": (68.4, 0.53, 0.15, 0.85, 0.85),
}
# μa and μs′ near 830 nm in MCX's Digimouse, from Cheong et al. 1990 and Strangman et al. 2003.
DIGIMOUSE = {
    "skin": (0.0191, 0.66),
    "bone": (0.0136, 0.86),
    "brain": (0.0186, 1.11),
    "heart": (0.024, 0.89),
    "muscle": (0.024, 0.89),
    "stomach": (0.024, 0.89),
    "liver": (0.072, 0.56),
    "kidney": (0.05, 0.54),
    "lung": (0.076, 1.09),
}


@pytest.fixture
def plan_with(tmp_path):
    def plan(**changes):
        plain = small_study(targets={})
        slab, bead = plain["anatomy"]["shapes"][:2]
        plain["anatomy"]["shapes"] = [slab, bead | {"tissue": "bead"}]
        keys = {"tissues": {"slab": {"preset": "muscle"}, "bead": BEAD}, "wavelengths": BAND}
        return validated(write_study(tmp_path / "s.yaml", plain | keys | changes))

    return plan


@pytest.fixture
def measured(plan_with, tmp_path):
    plan = plan_with()
    names = ([optode.name for optode in plan.optodes[role]] for role in ("source", "detector"))
    rows = [f"{s},{d},{k + 1}e-9,{k + 1}e-6" for k, (s, d) in enumerate(product(*names))]
    (tmp_path / "scan.csv").write_text(
        "\n".join(["source,detector,fluorescence,excitation", *rows])
    )
    return partial(plan_with, measurements={"file": "scan.csv", "calibrated": True})


def test_blood_and_water_agree_with_published_values():
    # Prahl's own values between ours, at 150 g/L; and Hale and Querry's μa as SIMPA lists it.
    per_extinction = 0.0005355
    for at, oxy, deoxy in (650, 368, 3750.12), (750, 518, 1405.24), (830, 974, 693.04):
        assert absorbers.blood(at, 1) == pytest.approx(oxy * per_extinction, rel=0.02)
        assert absorbers.blood(at, 0) == pytest.approx(deoxy * per_extinction, rel=0.02)
    water = [absorbers.water(at) for at in (600, 700, 750, 800, 900)]
    assert water == pytest.approx([0.00023, 0.0006, 0.0026, 0.002, 0.0068], rel=0.02)


def alexandrakis(name, at):
    a, b, blood, saturation, water = ALEXANDRAKIS[name]
    return blood * absorbers.blood(at, saturation) + water * absorbers.water(at), a * at**-b


def test_each_organ_lies_midway_between_two_tables():
    for name in ALEXANDRAKIS.keys() - {"muscle"}:
        own = Medium.preset(name, 830)
        mean = np.sqrt(np.multiply(alexandrakis(name, 830), DIGIMOUSE[name]))
        assert own.musp == pytest.approx(mean[1], rel=0.05), name
        # Blood and water are averaged apart, which is not quite the mean of their sum.
        assert own.mua == pytest.approx(mean[0], rel=0.2), name


@pytest.mark.parametrize("name", ["body", "muscle"])
def test_what_fills_a_mouse_is_within_the_range_of_digimouses_soft_tissues(name):
    own = Medium.preset(name, 830)
    assert 0.018 < own.mua < 0.03
    assert 0.66 <= own.musp <= 0.89
    assert 0.66 <= Medium.preset(name, 750).musp <= 0.89


def test_the_default_uncertainty_is_the_spread_of_the_tables():
    logs = np.log([(alexandrakis(name, 830), DIGIMOUSE[name]) for name in ALEXANDRAKIS])
    assert np.sqrt(logs.var(axis=1, ddof=1).mean()) == pytest.approx(organs.UNCERTAINTY, abs=0.05)


def test_dyes_absorb_as_published_and_less_off_their_peaks():
    assert Dye.preset("ICG").absorption == pytest.approx(0.0409, rel=0.1)  # QUEL's ICG equivalent
    peak, off = Dye.preset("AF750"), Dye.preset("AF750", 706, 900)
    assert off.absorption / peak.absorption == pytest.approx(0.486, abs=0.02)  # FPbase, at 706 nm
    assert off.at_emission < 1e-5
    assert Dye.preset("800CW", absorption=0.05, quantum_yield=0.1).quantum_yield == 0.1


@pytest.mark.parametrize("name", dyes.DYES)
def test_each_dye_peaks_where_it_should_and_works_at_its_lasers(name):
    dye, nm = dyes.DYES[name], np.arange(550, 900)
    peak = Dye.preset(name).absorption
    assert peak == pytest.approx(np.log(10) * dye.extinction * 1e-7, rel=0.02)
    if dye.emits:
        assert nm[dye.emits.at(nm, 25).argmax()] == pytest.approx(dye.emission, abs=5)
    lasers = [at for at in LASERS if dye.excitation - 50 < at < dye.excitation + 15]
    assert len(lasers) >= 3
    for laser in lasers:
        own = Dye.preset(name, laser, dye.emission + 60)
        assert 0.25 * peak < own.absorption < 1.02 * peak
        assert own.at_emission < 0.02 * peak


def test_a_filter_passes_its_part_of_the_spectrum():
    # By the trapezium rule on Life Technologies' spectrum at every nm.
    assert Dye.preset("AF750", 745, filter=(770, 800)).detected_share == pytest.approx(0.47, 0.05)
    random = np.random.default_rng(0)
    for name, dye in dyes.DYES.items():
        for cut in dye.emission + random.uniform(-10, 40, 5) if dye.emits else ():
            low, high, whole = (
                Dye.preset(name, 600, filter=band)
                for band in [(601, cut), (cut, 1200), (601, 1200)]
            )
            assert low.detected_share + high.detected_share == pytest.approx(1)
            assert low.at_emission > whole.at_emission > high.at_emission


def test_predicted_light_is_dimmed_by_the_filter():
    medium = Medium.preset("body", 750)
    body = Volume(np.ones((2, 2, 2), np.uint8), voxel=1, media={1: medium})
    dye = Dye(absorption=0.04, quantum_yield=0.1, detected_share=0.25)
    assert Sample.of(body, body, dye, np.full((2, 2, 2), 2.0)).yields == pytest.approx(0.002)


def test_names_are_taken_as_people_type_them():
    assert [organs.find(name) for name in (" Kidneys", "FAT", "heart_wall")] == [
        "kidney",
        "adipose",
        "heart",
    ]
    assert [dyes.find(name) for name in ("cy 5.5", "AlexaFluor-750", "Indocyanine Green")] == [
        "Cy5.5",
        "Alexa Fluor 750",
        "ICG",
    ]


def test_keys_override_presets_and_a_cases_preset_replaces_them(plan_with):
    slab = {"preset": "muscle", "mua": 0.02, "g": 0.8, "emission": {"n": 1.4}}
    cases = {"a": {}, "b": {"tissues": {"slab": {"preset": "lung"}}}}
    plan = plan_with(tissues={"slab": slab, "bead": BEAD}, cases=cases)
    own, musp = plan.anatomy("a").tissues[0].emission, Medium.preset("muscle", 780).musp
    assert (own.mua, own.musp, own.g, own.n) == pytest.approx((0.02, musp, 0.8, 1.4))
    other = plan.anatomy("b").tissues[0]
    assert other.excitation == Medium.preset("lung", 750)
    assert other.emission == Medium.preset("lung", 780)


def test_an_anatomy_and_its_dye_move_to_other_wavelengths(plan_with):
    plan = plan_with(dye={"preset": "Cy7", "quantum_yield": 0.1, "lifetime": 0.6})
    study, band = plan.study, Wavelengths(excitation=700, emission=800)
    assert study.dye.stated() == Dye.preset("Cy7", 750, 780, quantum_yield=0.1, lifetime=0.6)
    tissues = bodies.tissues(study, plan.data_dir, dye=study.dye, wavelengths=band)
    moved = replace(plan.anatomy("main"), tissues=tissues)
    expected = Medium.preset("liver", 700).mua + Dye.preset("Cy7", 700).absorption
    assert moved.tissues[1].excitation.mua == pytest.approx(expected)


def test_simulated_light_needs_neither_wavelengths_nor_a_filter(plan_with, caplog):
    plan = plan_with(dye={"preset": "ICG"}, wavelengths={"excitation": 785})
    assert plan.anatomy("main").tissues[0].emission == Medium.preset("muscle", 830)
    assert stated_scale(plan).factor == plan.study.dye.yield_per_concentration
    assert "ICG" not in caplog.text


def test_a_filter_gives_the_emissions_wavelength(plan_with):
    plan = plan_with(dye={"preset": "Cy7", "filter": [790, 810]}, wavelengths={"excitation": 750})
    assert plan.anatomy("main").tissues[0].emission == Medium.preset("muscle", 799)


@pytest.mark.parametrize(
    ("dye", "detected"),
    [
        ({"preset": "AF750", "filter": [770, 800]}, 0.12 * 0.47),
        ({"preset": "AF750", "filter": [770, 800], "detected_share": None}, 0.12 * 0.47),
        ({"preset": "AF750", "detected_share": 0.3}, 0.12 * 0.3),
        ({"preset": "ICG", "detected_share": 0.3, "quantum_yield": 0.05}, 0.05 * 0.3),
        ({"absorption": 0.03, "quantum_yield": 0.1}, 0.1),
        ({"absorption": 0.03, "quantum_yield": 0.1, "detected_share": 0.5}, 0.05),
    ],
)
def test_pmol_and_self_absorption_count_only_the_detected_light(measured, capsys, dye, detected):
    plan = measured(dye=dye)
    keys, scale = plan.study.dye, stated_scale(plan)
    assert scale[0] == pytest.approx(detected * keys.absorption, rel=0.05)
    assert absorption_of(scale, True)[0] == pytest.approx(1 / detected, rel=0.05)
    assert "pmol" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("dye", "cure"),
    [
        ({"preset": "AF750"}, "add dye.filter"),
        ({"preset": "AF750", "absorption": 0.05, "quantum_yield": 0.1}, "add dye.filter"),
        ({"preset": "800CW", "quantum_yield": 0.1}, "add dye.detected_share"),
        ({"preset": "ICG", "detected_share": 0.3}, "add dye.quantum_yield"),
    ],
)
def test_a_preset_alone_gives_no_pmol_and_one_plain_line(measured, capsys, caplog, dye, cure):
    assert stated_scale(measured(dye=dye)) is None
    assert capsys.readouterr().err.count(cure) == 1
    assert cure not in caplog.text
    assert stated_scale(measured(dye=dye, calibration={"factor": 0.002})).factor == 0.002
    assert "pmol" not in capsys.readouterr().err


@pytest.mark.parametrize(("given", "missing"), [(None, "excitation"), ({"excitation": 750}, "emi")])
def test_a_peak_does_not_stand_in_for_a_real_instrument(measured, given, missing):
    with pytest.raises(InputError, match=f"wavelengths: .* instrument's {missing}"):
        measured(dye={"preset": "Cy7"}, wavelengths=given)


@pytest.mark.parametrize(
    ("stated", "optics"),
    [(None, organs.UNCERTAINTY), ({"optodes": 0.1}, organs.UNCERTAINTY), ({"optics": 0}, 0)],
)
def test_amounts_doubt_presets_unless_told_otherwise(plan_with, stated, optics):
    uncertain = plan_with(amounts=AMOUNTS, uncertain=stated).study.uncertainty
    assert (uncertain.optics, uncertain.optodes) == (optics, (stated or {}).get("optodes", 0))


def test_a_study_without_presets_gains_nothing_in_its_digests(plan_with):
    plain = small_study()
    tissues = {"slab": plain["tissues"]["slab"], "bead": plain["tissues"]["strong"]}
    study = plan_with(tissues=tissues, wavelengths=None, amounts=AMOUNTS).study
    assert study.uncertain is None
    assert {key: value for key, value in study.dye if value is not None} == plain["dye"]


@pytest.mark.parametrize(
    "text",
    [
        "name,preset\nslab,Muscle\nbead,lungs\n",
        "name  preset\nslab  muscle\nbead  lung\n",
        "Tissue;Preset;mua;musp;g;n\nslab;muscle;;;;\nbead;-;0,1;1;0,9;1,4\n",
    ],
)
def test_a_table_names_presets_and_the_studys_own_replaces_a_row(plan_with, tmp_path, text):
    (tmp_path / "tissues.txt").write_text(text)
    slab, bead = (
        plan_with(tissue_table="tissues.txt", tissues={"bead": BEAD}).anatomy("main").tissues
    )
    assert slab.emission == Medium.preset("muscle", 780)
    assert bead.emission.mus == Medium.preset("liver", 780).mus


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tissues": {"slab": {"preset": "livr"}}}, r"tissues\.slab\.preset: .* mean liver\?"),
        ({"dye": {"preset": "fluorescein"}}, r"dye\.preset: .* use one of Alexa"),
        ({"dye": {"preset": "Cy5"}}, "dye: Cy5 peaks at 644 nm, .* no absorption at 750 nm"),
        ({"dye": {"preset": "ICG"}, "wavelengths": {"excitation": 850}}, "give both wavelengths"),
        ({"dye": {"preset": "Cy5.5"}}, "no absorption at 750 nm"),
        ({"dye": {"preset": "ICG", "filter": [770, 850]}}, "no emission spectrum; give detected_"),
        ({"dye": {"preset": "Cy7", "filter": [780, 20]}}, "not its centre and width"),
        ({"dye": {"preset": "Cy7", "filter": "780/20"}}, r"dye\.filter: give the band's lower"),
        ({"dye": {"preset": "Cy7", "filter": [740, 800]}}, "above the excitation at 750"),
        ({"dye": {"preset": "Cy7", "filter": [800, 840]}}, "hold the emission at 780"),
        ({"dye": {"preset": "Cy7", "filter": [0.77, 0.8]}}, "under 2% of that"),
        ({"dye": {"preset": "Cy7", "filter": [770, 800], "detected_share": 0.5}}, "only one"),
        ({"dye": {"preset": "Cy7", "detected_share": 40}}, "detected_share"),
        ({"dye": {"absorption": 1, "quantum_yield": 1, "filter": [770, 800]}}, "needs a preset"),
        ({"dye": {"absorption": 0.01}}, "dye: quantum_yield missing"),
        ({"wavelengths": None}, r"tissues\.slab: a preset needs both wavelengths"),
        ({"wavelengths": {"excitation": 488, "emission": 520}}, "500 to 900 nm, not at 488"),
        ({"wavelengths": {"excitation": 780, "emission": 750}}, "wavelengths: .* swap them"),
    ],
)
def test_what_presets_cannot_give_is_refused(plan_with, changes, message):
    with pytest.raises(InputError, match=message):
        plan_with(**changes)
