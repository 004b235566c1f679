import numpy as np
import pytest
import rod
from commands import ROOT, mcfmt, table, tiny_study, write_study
from PIL import Image

from mcfmt import InputError, load
from mcfmt.launch.start import validated


def places(optodes):
    return [{"positions": [list(o.position)], "direction": list(o.direction)} for o in optodes]


def write_scan(path, data, renamed=lambda detector: detector):
    rows = zip(data.pairs, data.values, data.excitation, strict=True)
    lines = (f"{s},{renamed(d)},{value},{light}\n" for (s, d), value, light in rows)
    path.write_text("source,detector,fluorescence,excitation\n" + "".join(lines))


def is_marked(figure):
    """Whether it has a red frame."""
    with Image.open(figure) as picture:
        red, _, blue = picture.convert("RGB").getpixel((1, picture.height // 2))
    return red > blue + 100


@pytest.fixture
def study(tmp_path):
    write_scan(tmp_path / "scan.csv", rod.scan())
    cylinder = {"start": [0, 0, -7], "end": [0, 0, 7], "radius": 6.5}
    return {
        "name": "rod",
        "photons": 10_000,
        "anatomy": {"voxel": 0.5, "shapes": [{"tissue": "rod", "cylinder": cylinder}]},
        "tissues": {"rod": {"mua": 0.03, "musp": 0.8, "g": 0.5, "n": 1.37}},
        "sources": [each | {"type": "pencil"} for each in places(rod.SOURCES)],
        "detectors": [each | {"radius": 1} for each in places(rod.DETECTORS)],
        "region": {"binning": 2},
        "measurements": {"file": "scan.csv", "calibrated": True},
        "reconstruction": {"born": True, "nonnegative": True},
        "uncertain": {"optics": 0.25, "optodes": 0.2, "background": True, "leakage": True},
        "amounts": {"=lesion": {"sphere": {"centre": [2.5, 0, 0], "radius": 2.5}}},
    }


@pytest.mark.slow
def test_a_scan_gives_amounts_and_a_mirrored_one_fails_its_check(study, tmp_path):
    study["calibration"] = {"factor": 0.004, "factor_stderr": 0.0008}
    path, results = write_study(tmp_path / "rod.yaml", study), tmp_path / "results/rod"
    assert "ok    geometry" in mcfmt("run", path, cwd=tmp_path)
    (row,) = table(results / "tables/amounts.csv")
    assert list(row)[:9] == [
        "case",
        "method",
        "region",
        "amount",
        "low",
        "high",
        "x_mm",
        "y_mm",
        "z_mm",
    ]
    assert row["region"] == "'=lesion"
    amount, low, high, pmol_low, pmol_high = (
        float(row[key]) for key in ("amount", "low", "high", "pmol_low", "pmol_high")
    )
    assert amount == pytest.approx(0.01, rel=0.3)
    assert float(row["pmol"]) == pytest.approx(amount / 0.004, rel=1e-4)
    widths = np.log([pmol_high / pmol_low, high / low]) / 3.92
    assert widths[0] == pytest.approx(np.hypot(widths[1], 0.2), rel=0.15)
    assert {each["verdict"] for each in table(results / "tables/checks.csv")} == {"ok"}
    assert (results / "main/mc/yield_sd.nii.gz").exists()
    draws = load(results / "main/mc/posterior.h5")["=lesion"]
    assert draws.interval() == pytest.approx((amount, low, high), rel=1e-4)
    assert "<td>error of the model</td><td>0.02</td>" in (results / "report.html").read_text()

    write_scan(tmp_path / "scan.csv", rod.scan(), lambda name: (int(name) + 9) % 20 + 1)
    assert "geometry: fail" in mcfmt("check", path, cwd=tmp_path)
    figure = results / "figures/fitted_absorption_main_mc.png"
    assert not is_marked(figure)
    printed = mcfmt(
        "run", path, figure.relative_to(tmp_path), "results/rod/tables/amounts.csv", cwd=tmp_path
    )
    assert is_marked(figure)
    assert "mirrored in z" in printed
    assert "the scan failed its checks, so do not use" in printed
    assert [row["verdict"], table(results / "tables/amounts.csv")[0]["verdict"]] == ["ok", "fail"]


@pytest.mark.long
def test_a_rehearsal_cannot_see_what_gives_no_photon(tmp_path):
    study = tiny_study(amounts={"bead": {"tissues": "strong"}}, targets={})
    study["measurements"]["simulated"] |= {"power": 1e-3, "exposure": 0.1}
    for name in ("strong", "medium", "weak"):
        study["tissues"][name] = study["tissues"][name] | {"concentration": 1e-12}
    tables = (f"results/tiny/tables/{name}.csv" for name in ("amounts", "checks"))
    mcfmt("run", write_study(tmp_path / "s.yaml", study), *tables, cwd=tmp_path)
    (row,) = table(tmp_path / "results/tiny/tables/amounts.csv")
    assert float(row["high"]) - float(row["low"]) > 100 * float(row["true_amount"])
    assert float(row["least"]) > 100 * float(row["true_amount"])
    verdicts = {
        x["check"]: x["verdict"] for x in table(tmp_path / "results/tiny/tables/checks.csv")
    }
    assert verdicts["photons"] == "ok"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"amounts": {"a": {"sphere": {"centre": [99, 0, 0], "radius": 1}}}},
            "amounts.a: holds no",
        ),
        ({"amounts": {"a": {"tissues": ["livre"]}}}, "amounts.a.tissues"),
        ({"amounts": {"a": {}}}, "amounts.a: give exactly one"),
        ({"uncertain": {"optics": 25}}, "uncertain.optics"),
        ({"measurements": {"simulated": {"exposure": 2}}}, "no effect without power"),
    ],
)
def test_bad_keys_are_named_before_any_photon(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        validated(write_study(tmp_path / "s.yaml", tiny_study(**change)), [])


def test_the_bundled_rehearsal_hides_its_tumours_and_draws_its_body():
    plan = validated(ROOT / "config/amounts.yaml", [])
    anatomy, draw = plan.first_anatomy, plan.study.draw
    assert anatomy.without(plan.study.inclusions).dye_bounds() is None
    assert draw.body(anatomy).tissues == draw.body(anatomy).tissues != anatomy.tissues
