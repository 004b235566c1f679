"""A dilution series, and the studies that name its calibration."""

import json

import pytest
from cohorts import STUDY, write_cohort, write_scan
from commands import mcfmt as command
from commands import table, write_study

import mcfmt
from mcfmt.data.scale import Scale
from mcfmt.io.formats.calibration import calibration_text
from mcfmt.launch.start import validated
from mcfmt.pipeline.settings import dilution, stated_scale
from mcfmt.study.checks.calibrations import settings_of

RAW = {"measurements": {}, "wavelengths": {"excitation": 750, "emission": 780}}
SERIES = RAW | {"dilution": {"region": "bead", "microlitres": 14}}
SETTINGS = "exposure,excitation_exposure,gain"


def study_of(folder, keys, titles, *cells):
    write_cohort(folder)
    rows = [f"{case},{case}.csv,thin.nii.gz,{own}" for case, own in zip("abc", cells, strict=False)]
    for case in "abc":
        write_scan(folder / f"{case}.csv", 0.01)
    (folder / "cohort.csv").write_text("\n".join([f"case,measurements,anatomy,{titles}", *rows]))
    return write_study(folder / "study.yaml", STUDY | keys)


@pytest.fixture
def saved(tmp_path):
    cells = (f"{level},0.1,0.01,2" for level in (0, 500, 2000))
    plan = validated(study_of(tmp_path, SERIES, f"concentration (nM),{SETTINGS}", *cells))
    text = calibration_text(Scale(4.0, 0.2, (0.03, 0.01)), settings_of(plan.of("a")))
    (tmp_path / "saved.json").write_text(text)
    return plan


def test_a_series_has_each_scans_concentration(saved):
    assert [dilution(each).concentration for each in saved.each()] == [0, 0.5, 2]


@pytest.mark.parametrize("named", ["saved.json", {"file": "saved.json"}, {"saved": "saved.json"}])
def test_a_study_takes_the_saved_scale_and_divides_its_own_exposure_out(saved, tmp_path, named):
    before = saved.of("a").scan("measurements").values
    plan = validated(study_of(tmp_path, RAW | {"calibration": named}, SETTINGS, "0.2,0.01,2.0"))
    assert stated_scale(plan.of("a")) == Scale(4.0, 0.2, (0.03, 0.01))
    assert plan.of("a").scan("measurements").values == pytest.approx(before / 2)


@pytest.mark.parametrize(
    ("keys", "titles", "cells", "message"),
    [
        ({}, SETTINGS, "0.1,0.01,4", "instrument.gain is 4 here, and 2 there"),
        ({}, "notes", "", "the exposure is not stated here, and divided out there"),
        ({"reconstruction": {"born": False}}, SETTINGS, "1,1,2", "born is false here, and true"),
        ({"wavelengths": {"excitation": 680}}, SETTINGS, "1,1,2", "excitation is 680.0 here"),
        ({"calibration": "a.csv"}, SETTINGS, "1,1,2", "a.csv: is no calibration"),
        ({"calibration": "gone.json"}, SETTINGS, "1,1,2", "gone.json: No such file"),
    ],
)
def test_other_settings_refuse_it(saved, tmp_path, keys, titles, cells, message):
    with pytest.raises(mcfmt.InputError, match=message):
        validated(study_of(tmp_path, RAW | {"calibration": "saved.json"} | keys, titles, cells))


@pytest.mark.parametrize(
    ("keys", "title", "cells", "message"),
    [
        ({}, "concentration", ("1", "2", "2"), "needs 3 concentrations"),
        ({}, "concentration_uM", ("1", "", "2"), "b has no concentration"),
        ({}, "concentration (mg/ml)", "123", "concentration is in mg/ml"),
        ({"dilution": {"region": "tube"}}, "concentration", "123", "dilution.region: is tube"),
        ({"calibration": {"factor": 2}}, "concentration", "123", "not go with calibration"),
    ],
)
def test_a_series_that_can_give_no_line_is_refused_first(tmp_path, keys, title, cells, message):
    with pytest.raises(mcfmt.InputError, match=message):
        validated(study_of(tmp_path, SERIES | keys, title, *cells))


@pytest.mark.long
def test_a_series_calibrates_another_study(tmp_path):
    dye = {"dye": {"absorption": 1e-4, "quantum_yield": 0.1}}  # too weak to cast a shadow
    series = study_of(tmp_path, SERIES | dye, "concentration", "0", "1", "4")
    for case, level in zip("abc", (0, 1, 4), strict=True):
        write_scan(tmp_path / f"{case}.csv", 0.001 * 14 * level, background=2e-5)
    command("run", series, "--until", "dilution", cwd=tmp_path)
    saved = json.loads((tmp_path / "results/mice/calibration.json").read_text())
    assert saved["factor"] == pytest.approx(0.001, abs=2 * saved["stderr"])
    keys = RAW | dye | {"name": "animal", "calibration": "results/mice/calibration.json"}
    animal = study_of(tmp_path, keys, "dose_nmol", "2")
    command("run", animal, "--until", "amount_tables", cwd=tmp_path)
    (row,) = table(tmp_path / "results/animal/tables/amounts.csv")
    assert float(row["pmol"]) == pytest.approx(10, rel=0.15)
    per_gram = 100 * float(row["total_pmol"]) / 2000 / (float(row["volume_mm3"]) / 1000)
    assert float(row["percent_id_per_g"]) == pytest.approx(per_gram, rel=1e-4)
