"""Studies of timed light and of several dyes."""

import nibabel
import numpy as np
import pytest
from commands import ROOT, mcfmt, small_study, table, tiny_study, write_study

from mcfmt import InputError, load
from mcfmt.launch.start import validated

TIMED = {"reconstruction": {"lifetime": True}}
BY_TIME = {"a": {"lifetime": 0.5}, "b": {"lifetime": 1.5}}
BY_BAND = {"a": {"spectrum": {"x": 1, "y": 0.2}}, "b": {"spectrum": {"x": 0.2, "y": 1}}}
YIELDS = {"simulated": {"yields": {"a": {"strong": 0.002}, "b": {"medium": 0.001}}}}
BEADS = {name: {"tissues": name} for name in ("strong", "medium")}


def of_dyes(study, dyes, **changes):
    study = {key: own for key, own in study.items() if key not in ("dye", "targets")}
    study["tissues"] = {
        name: {key: value for key, value in own.items() if key != "concentration"}
        for name, own in study["tissues"].items()
    }
    return study | {"dyes": dyes, "measurements": YIELDS} | changes


@pytest.mark.parametrize("name", ["pulsed", "two_lifetimes", "two_colours"])
def test_the_bundled_studies_are_sound(name):
    plan = validated(ROOT / f"config/{name}.yaml", [])
    assert plan.frequencies == (None if name == "two_colours" else (80, 160, 320))


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (tiny_study(**TIMED), "lifetimes: strong glows"),
        (tiny_study(measurements={"simulated": {}, "period": 10}), "period: has no effect"),
        (of_dyes(tiny_study(), BY_TIME, **TIMED), "does not go with dyes"),
        (of_dyes(tiny_study(), BY_TIME | {"b": {"lifetime": 0.51}}), "cannot tell a and b"),
        (of_dyes(tiny_study(), BY_BAND | {"b": {"spectrum": {"x": 1}}}), "lacks the band y"),
        (of_dyes(tiny_study(), BY_BAND, bands={"z": {}}), "bands.z"),
        (of_dyes(tiny_study(), {"a": BY_TIME["a"], "../b": BY_TIME["b"]}), "dyes"),
    ],
)
def test_bad_keys_are_named_before_any_photon(tmp_path, study, message):
    with pytest.raises(InputError, match=message):
        validated(write_study(tmp_path / "s.yaml", study), [])


def cheap():
    study = small_study(name="s", photons=4000, methods=["mc"], amounts=BEADS)
    study["sources"][0]["grid"]["count"] = study["detectors"][0]["grid"]["count"] = [1, 3, 2]
    return study


@pytest.mark.long
def test_a_pulsed_study_maps_lifetime_only_where_there_is_dye(tmp_path):
    lifetimes = {"strong": 0.6, "medium": 1.4, "weak": 1.0}
    study = cheap() | TIMED | {"amounts": {name: {"tissues": name} for name in lifetimes}}
    study |= {"measurements": {"simulated": {"lifetimes": lifetimes}}}
    mcfmt("run", write_study(tmp_path / "s.yaml", study), cwd=tmp_path)
    for row in table(tmp_path / "results/s/tables/amounts.csv"):
        assert float(row["lifetime_ns"]) == pytest.approx(lifetimes[row["region"]], rel=0.1)
    image, dye = (
        nibabel.load(tmp_path / f"results/s/main/mc/{name}.nii.gz").get_fdata()
        for name in ("lifetime", "yield")
    )
    assert np.isnan(image[dye < 0.1 * dye.max()]).all()
    assert image.flat[dye.argmax()] == pytest.approx(0.6, abs=0.2)


@pytest.mark.slow
def test_each_dye_gets_its_image_and_its_amounts(tmp_path):
    bands = {"y": {"tissues": {name: {"mua": 0.015} for name in cheap()["tissues"]}}}
    study = of_dyes(cheap(), BY_BAND, bands=bands)
    mcfmt("run", write_study(tmp_path / "s.yaml", study), cwd=tmp_path)
    rows = table(tmp_path / "results/s/tables/amounts.csv")
    assert [row["dye"] for row in rows] == list("abab")
    found, true = np.array([[row["amount"], row["true_amount"]] for row in rows], float).T
    np.testing.assert_allclose(found, true, rtol=0.2, atol=0.1 * true[true > 0].min())
    draws = load(tmp_path / "results/s/main/mc/posterior.h5")[f"b/{rows[1]['region']}"]
    assert draws.interval()[0] == pytest.approx(found[1], rel=1e-4)
    first, second = (
        nibabel.load(tmp_path / f"results/s/main/mc/dyes/{dye}.nii.gz").get_fdata() for dye in "ab"
    )
    assert second.flat[first.argmax()] < 0.3 * second.max()


def test_a_tables_bands_are_matched_to_the_spectra_in_any_case_and_order(tmp_path):
    rows = [f"{s},{d},{band},{k}" for k, band in enumerate("Yx", 1) for s in "123" for d in "321"]
    study = of_dyes(tiny_study(), BY_BAND, measurements={"file": "scan.csv"})
    path = write_study(tmp_path / "s.yaml", study)
    (tmp_path / "scan.csv").write_text(
        "\n".join(["source,detector,Filter,fluorescence", *rows[1:]])
    )
    data = validated(path, []).scan("measurements")
    assert set(zip(data.band, data.values, strict=True)) == {("y", 1), ("x", 2)}
    assert [pair for pair, _ in data.left_out] == [("1", "3")]
    (tmp_path / "scan.csv").write_text(
        "\n".join(["source,detector,band,fluorescence", *rows, "1,1,z,1"])
    )
    with pytest.raises(InputError, match=r"scan\.csv.*give both the same"):
        validated(path, [])
