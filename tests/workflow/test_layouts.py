"""Rings of optodes, several cameras, and a backdrop."""

import nibabel
import numpy as np
import pytest
import tifffile
from commands import mcfmt, tiny_study, write_study

from mcfmt import InputError
from mcfmt.launch.start import validated
from mcfmt.study.checks.validation import place_optodes

ROD = {
    "anatomy": {
        "voxel": 0.25,
        "shapes": [
            {"tissue": "rod", "cylinder": {"start": [0, 0, -4], "end": [0, 0, 4], "radius": 3}}
        ],
    },
    "tissues": {"rod": {"mua": 0.1, "musp": 1, "g": 0, "n": 1.4}},
    "sources": [{"type": "pencil", "positions": [[0, -3, 0], [0, -3, 1]], "direction": [0, 1, 0]}],
}


def test_rings_close_in_on_the_body_at_even_angles(tmp_path):
    rings = {"start": [0, 0, -2], "end": [0, 0, 2], "rows": 3, "count": 5, "radius": 9, "angle": 10}
    (tmp_path / "scan.csv").write_text("source,detector,value\n1,1,5\n")
    study = {"detectors": [{"rings": rings, "radius": 0.5}], "measurements": {"file": "scan.csv"}}
    plan = validated(write_study(tmp_path / "s.yaml", ROD | study))
    rows = place_optodes(plan.first_anatomy, plan.optodes)[2:]
    x, y, z, dx, dy = np.transpose(
        [[r[k] for k in ("x_mm", "y_mm", "z_mm", "dx", "dy")] for r in rows]
    )
    np.testing.assert_allclose(z, np.repeat([-2, 0, 2], 5))
    np.testing.assert_allclose(np.hypot(x, y), 3, atol=0.25)
    np.testing.assert_allclose(
        np.degrees(np.arctan2(y, x)) % 360, np.tile(10 + 72 * np.arange(5), 3)
    )
    np.testing.assert_allclose(x * dx + y * dy, -np.hypot(x, y))


def test_each_of_several_cameras_gives_its_own_pixels_to_its_own_sources(tmp_path):
    frames = {"left": 1 + np.arange(2 * 4).reshape(2, 2, 2), "right": [[[50, 60], [70, 80]]]}
    for name, values in frames.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", np.uint16(values), photometric="minisblack")
    common = {"centre": [0, 0, 0], "down": [0, 0, -1], "pixel": 1, "binning": 1}
    cameras = [
        common | {"right": [0, -1, 0], "emission": {"file": "left.tif"}},
        common | {"right": [0, 1, 0], "emission": {"file": "right.tif"}, "sources": ["2"]},
    ]
    plan = validated(write_study(tmp_path / "s.yaml", ROD | {"measurements": {"cameras": cameras}}))
    places = {detector.name: detector.position for detector in plan.optodes["detector"]}
    assert places["v1r1c2"] == pytest.approx((-3, -0.5, 0.5), abs=0.01)
    assert places["v2r2c2"] == pytest.approx((3, 0.5, -0.5), abs=0.01)
    data = plan.scan("measurements")
    values = dict(zip(data.pairs, data.values, strict=True))
    assert len(values) == 12
    assert [values["1", "v1r1c2"], values["2", "v1r2c1"], values["2", "v2r2c2"]] == [2, 7, 80]


@pytest.mark.long
def test_the_overlay_follows_its_backdrop(tmp_path):
    def draw(values):
        nibabel.save(nibabel.Nifti1Image(np.float32(values), np.eye(4)), tmp_path / "mri.nii")
        mcfmt("run", path, figure, cwd=tmp_path)
        return (tmp_path / figure).read_bytes()

    path = write_study(tmp_path / "s.yaml", tiny_study(backdrop="mri.nii"))
    with pytest.raises(InputError, match=r"backdrop: .*mri\.nii"):
        validated(path)
    figure = "results/tiny/figures/overlay_main_mc.png"
    x, y, _ = np.indices((9, 23, 13))
    assert draw(x) != draw(y)
