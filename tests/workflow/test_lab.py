"""A lab's afternoon: its own files in, and a calibrated image out."""

import os
import signal
import subprocess
import time

import nibabel
import numpy as np
import pytest
import tifffile
from commands import MCFMT, dataset, forked, mcfmt, table, tiny_study, write_study

import mcfmt as api
from mcfmt.io.store.forward import read_factors
from mcfmt.launch.start import validated
from mcfmt.report.inspection import picture, summary

CORNER = np.array([10.0, -20, 5])
LABELS = np.ones((12, 20, 16), np.uint8)
LABELS[4:8, 11:15, 4:8] = 2
LESION = CORNER + 0.5 * np.array([6, 13, 6])
SPOTS = {f"S{k}": (y, z) for k, (y, z) in enumerate(np.mgrid[2:9:2, 2:7:2].reshape(2, -1).T)}
MEDIUM = api.Medium.reduced(mua=0.03, musp=1, g=0.5, n=1.37)


@pytest.fixture
def lab(tmp_path):
    """A body saved with its axes permuted and flipped, and tables as a spreadsheet saves them."""
    affine = nibabel.affines.from_matvec(np.eye(3) / 2, CORNER + 0.25)
    image = nibabel.Nifti1Image(LABELS, affine).as_reoriented([[2, -1], [0, 1], [1, -1]])
    nibabel.save(image, tmp_path / "ct.nii.gz")
    (tmp_path / "tissues.csv").write_text(
        "Label;Tissue;mua (1/cm);musp (1/cm);g;n\n"
        "1;muscle;0,3;10;0,5;1,37\n2;lesion;0,3;10;0,5;1,37\n"
    )
    rows = [
        f"{name},1,{(CORNER[1] + y) / 10},{(CORNER[2] + z) / 10}" for name, (y, z) in SPOTS.items()
    ]
    (tmp_path / "spots.csv").write_text(
        "\n".join(["Laser spots", "name,x (cm),y (cm),z (cm)", *rows])
    )
    return {
        "photons": 20_000,
        "anatomy": {"volume": {"file": "ct.nii.gz"}},
        "tissue_table": "tissues.csv",
        "sources": [{"file": "spots.csv", "type": "pencil", "direction": [1, 0, 0]}],
        "region": {"binning": 2},
        "targets": {"lesion": {"tissues": ["lesion"]}},
    }


def camera(scan):
    """It looks along −x at the far face; its frame of 12 × 14 mm overhangs the body by a bin."""
    return {
        "centre": (CORNER + np.array([0, 5, 4])).tolist(),
        "right": [0, 1, 0],
        "down": [0, 0, -1],
        "pixel": 0.5,
        "binning": 4,
        "leakage": 0.002,
        "emission": {"file": f"{scan}.tif", "dark": "dark.tif", "exposure": 20},
        "excitation": {"file": "laser/{source}.tif", "dark": "dark.tif"},
    }


def take_pictures(folder, concentrations):
    """By the library, from the array itself, with other photons and uneven gains."""
    body = api.Volume(LABELS, {1: MEDIUM, 2: MEDIUM}, voxel=0.5, origin=CORNER)
    sources = [api.Pencil(CORNER + np.array([0, *at]), (1, 0, 0)) for at in SPOTS.values()]
    bins = [(6, 1 + 2 * column, 7 - 2 * row) for row, column in np.ndindex(4, 5)]
    pixels = [api.Detector(CORNER + at, (-1, 0, 0), side=2, na=0.1) for at in np.array(bins)]
    excitation = api.monte_carlo(body, sources, detectors=pixels, photons=40_000, seed=99)
    jacobian = api.Jacobian(excitation, api.monte_carlo(body, pixels, photons=40_000, seed=99))
    gains = np.random.default_rng(1).uniform(0.5, 1, (12, 1)) * 2e4 / excitation.collected.max()

    def frames(values):
        binned = np.pad(
            (gains * values.reshape(12, -1)).reshape(12, 4, 5), [(0, 0), (1, 1), (1, 1)]
        )
        return np.round(100 + binned.repeat(4, axis=1).repeat(4, axis=2)).astype(np.uint16)

    (folder / "laser").mkdir()
    tifffile.imwrite(folder / "dark.tif", np.full((2, 24, 28), 100, np.uint16))
    for name, frame in zip(SPOTS, frames(excitation.collected), strict=True):
        tifffile.imwrite(folder / f"laser/{name}.tif", frame)
    for name, level in concentrations.items():
        light = jacobian @ (0.03 * level * (LABELS == 2)).ravel()
        stack = frames(20 * (light + 0.002 * excitation.collected.ravel()))
        stack[3, 5, 9] = 65535
        tifffile.imwrite(folder / f"{name}.tif", stack)


@pytest.mark.slow
def test_camera_frames_become_a_calibrated_image_and_a_second_scan_traces_nothing(lab, tmp_path):
    take_pictures(tmp_path, {"reference": 2.0, "first": 1.2, "second": 0.6})
    study = lab | {
        "measurements": {"cameras": [camera("first")], "calibrated": True},
        "reconstruction": {"born": True, "nonnegative": True, "lambda": 1e-4},
        "region_fit": {"regions": {"lesion": ["lesion"], "rest": ["muscle"]}},
        "calibration": {"cameras": [camera("reference")], "concentrations": {"lesion": 2}},
    }
    path = write_study(tmp_path / "first.yaml", study)
    assert "12 sources, 20 detectors" in mcfmt("check", path, cwd=tmp_path)
    assert (tmp_path / "first_check.png").exists()
    tables = ("left_out_main", "region_fit_main_mc", "concentration_main_mc")
    mcfmt("run", path, *(f"results/first/tables/{name}.csv" for name in tables), cwd=tmp_path)
    results = tmp_path / "results/first"
    assert table(results / "tables/left_out_main.csv") == [
        {"source": "S3", "detector": "r2c3", "reason": "saturated"}
    ]
    lesion, rest = (float(row["yield"]) for row in table(results / "tables/region_fit_main_mc.csv"))
    assert lesion == pytest.approx(0.03 * 1.2, rel=0.1)
    assert rest < lesion / 200
    (scale,) = table(results / "tables/concentration_main_mc.csv")
    assert abs(float(scale["factor"]) - 0.03) < 3 * float(scale["factor_stderr"]) < 0.02
    image = nibabel.load(results / "main/mc/concentration.nii.gz")
    values = image.get_fdata()
    assert 0.75 < values.sum() / (1.2 * 8) < 1.3
    index = np.average(np.argwhere(values > -1), axis=0, weights=values.ravel())
    assert np.linalg.norm(nibabel.affines.apply_affine(image.affine, index) - LESION) < 0.5

    asked = {"reuse": "first", "amounts": {"lesion": {"tissues": ["lesion"]}}}
    path = write_study(tmp_path / "third.yaml", study | asked)
    mcfmt("run", path, "results/third/tables/amounts.csv", cwd=tmp_path)
    (found,) = table(tmp_path / "results/third/tables/amounts.csv")
    assert (
        0.6 < float(found["pmol_low"]) / (1.2 * 8) < 1 < float(found["pmol_high"]) / (1.2 * 8) < 1.7
    )

    study |= {"reuse": "first", "measurements": {"cameras": [camera("second")]}}
    path, target = (
        write_study(tmp_path / "second.yaml", study),
        "results/second/main/mc/yield.nii.gz",
    )
    mcfmt("run", path, target, cwd=tmp_path)
    assert not list(tmp_path.glob("results/second/*/*/greens"))
    first = dataset(results / "main/mc/reconstruction.h5", "yield").sum()
    assert nibabel.load(tmp_path / target).get_fdata().sum() == pytest.approx(first / 2, rel=0.02)
    assert "reuse: " in mcfmt("run", path, "--config", "seed=5", cwd=tmp_path, status=2)

    files = [
        *results.glob("main/*.h5"),
        *results.glob("main/mc/*.h5"),
        results / "main/mc/greens/detector_0001.h5",
    ]
    assert len(files) == 11
    for file in files:
        assert "format_version: 1" in summary(file)
        assert any(axes.images or axes.lines or axes.texts for axes in picture(file).axes)
    assert "yield: 6 × 10 × 8 values" in mcfmt(
        "show", results / "main/mc/reconstruction.h5", cwd=tmp_path
    )


def test_pairs_are_matched_by_name_and_directions_come_from_the_surface(lab, tmp_path):
    (tmp_path / "d.csv").write_text("id,x,y,z,active\n02,16.2,-15,9,1\n1,13,-15,13,1\n3,16,-14,9,0")
    (tmp_path / "scan.csv").write_text("detector,source,value\n2,s1,5\n1,S1,4\n3,S0,1\n1,s0,3\n")
    lab |= {"detectors": [{"file": "d.csv", "radius": 1}], "measurements": {"file": "scan.csv"}}
    plan = validated(write_study(tmp_path / "s.yaml", lab), [])
    assert [d.direction for d in plan.optodes["detector"]] == [(0, 0, -1), (-1, 0, 0)]
    data = plan.scan("measurements")
    assert (data.pairs, data.values.tolist()) == (
        (("S0", "1"), ("S1", "1"), ("S1", "02")),
        [3, 4, 5],
    )
    assert data.left_out[:2] == ((("S0", "3"), "switched off"), (("S0", "02"), "missing"))
    assert plan.numbers("detector") == ["0001", "0002"]

    # A study in a Windows code page, and then a scan that an older file replaces.
    path, target = tmp_path / "s.yaml", "results/s/main/measurements.h5"
    path.write_bytes("# 5 µL\n".encode("cp1252") + path.read_bytes())
    mcfmt("run", "--verbose", "s.yaml", target, cwd=tmp_path)
    (tmp_path / "scan.csv").write_text("detector,source,value\n1,S01,7\n")
    os.utime(tmp_path / "scan.csv", (1e9, 1e9))
    mcfmt("run", path, target, cwd=tmp_path)
    assert api.load(tmp_path / target).values.tolist() == [7]

    (tmp_path / "scan.csv").write_text("detector,source,value\n4,S1,5\n")
    with pytest.raises(api.InputError, match=r"scan\.csv: names the detector '4'"):
        validated(path)


def test_mc2_files_are_turned_as_the_segmentation_is(lab, tmp_path):
    stored = np.asarray(nibabel.load(tmp_path / "ct.nii.gz").dataobj, "<f4")
    for name in (*SPOTS, "1"):
        (tmp_path / f"{name}.mc2").write_bytes(stored.tobytes(order="F"))
    lab |= {
        "mc2": {"sources": "{name}.mc2", "detectors": "{name}.mc2", "gate_width": "fluence"},
        "detectors": [{"positions": [[16, -15, 9]], "direction": [-1, 0, 0], "side": 1}],
        "region": {},
        "measurements": {"file": "scan.csv"},
    }
    (tmp_path / "scan.csv").write_text("source,detector,value\nS1,1,5\n")
    target = "results/s/main/mc/jacobian.h5"
    mcfmt("run", write_study(tmp_path / "s.yaml", lab), target, cwd=tmp_path)
    np.testing.assert_allclose(api.load(tmp_path / target)[0].values[0], LABELS)


def test_greens_functions_from_mc2_files(tmp_path):
    mc2 = {"sources": "s{name}.mc2", "detectors": "d{name}.mc2", "gate_width": 2.5}
    study = tiny_study(mc2=mc2, region={"binning": 1})
    rates = np.random.default_rng(1).random((6, 16, 44, 24, 2), np.float32)
    for name, rate in zip(("s1", "s2", "s3", "d1", "d2", "d3"), rates, strict=True):
        (tmp_path / f"{name}.mc2").write_bytes(rate.tobytes(order="F"))
    path, target = write_study(tmp_path / "s.yaml", study), "results/tiny/main/mc/jacobian.h5"
    mcfmt("run", path, target, cwd=tmp_path)
    excitation, emission = read_factors(tmp_path / target)
    np.testing.assert_allclose(excitation.values, 2.5e-9 * rates[:3].sum(axis=-1), rtol=1e-5)
    np.testing.assert_allclose(
        emission.values, 2.5e-9 * rates[3:].sum(axis=-1) / (4 * 1.37**2), rtol=1e-5
    )
    (tmp_path / "d2.mc2").write_bytes(b"short")
    with pytest.raises(api.InputError, match=r"d2\.mc2: its 5 bytes"):
        validated(path, [])


@pytest.mark.parametrize(
    ("count", "voxel", "message"),
    [
        ([1, 400, 400], 0.5, "exceed the limit"),
        ([1, 300, 300], 0.05, "GB of memory"),
        ([1, 3, 1], 1e-3, "beyond the limit"),
    ],
)
def test_a_study_beyond_the_limits_or_the_memory_is_refused(tmp_path, count, voxel, message):
    study = tiny_study()
    study["detectors"][0]["grid"]["count"], study["anatomy"]["voxel"] = count, voxel
    with pytest.raises(api.InputError, match=message):
        validated(write_study(tmp_path / "s.yaml", study), [])


@pytest.mark.slow
def test_a_full_disk_and_ctrl_c_say_so_and_keep_finished_work(tmp_path):
    path = write_study(tmp_path / "s.yaml", tiny_study(photons=100_000))
    command = [*MCFMT, "run", path, "results/tiny/main/mc/jacobian.h5"]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    functions = tmp_path / "results/tiny/main/mc/greens"
    running = subprocess.Popen([*command, "--cores", "1"], **options)
    while len(list(functions.glob("*.h5"))) < 2:
        assert running.poll() is None
        time.sleep(0.01)
    running.send_signal(signal.SIGINT)
    printed = running.communicate()[1]
    assert "run the same command again" in printed
    assert "Traceback" not in printed
    kept = {file: file.read_bytes() for file in functions.glob("*.h5")}

    # Only the Jacobian is larger.
    _, printed = forked(*command[3:], cwd=tmp_path, largest_file=120_000)
    assert "jacobian.h5: cannot be written" in printed
    assert "Traceback" not in printed
    assert not list(tmp_path.rglob("*.partial"))
    assert all(file.read_bytes() == content for file, content in kept.items())

    truncated = functions / "source_0002.h5"
    whole = dataset(truncated, "fluence")
    truncated.write_bytes(truncated.read_bytes()[:9000])
    assert "source_0002.h5: truncated" in mcfmt(*command[3:], cwd=tmp_path)
    np.testing.assert_array_equal(dataset(truncated, "fluence"), whole)
