"""The figure for a paper."""

from types import SimpleNamespace

import numpy as np
import pytest
from cohorts import write_cohort
from reports import MEDIUM, check, table

import mcfmt
from mcfmt.io.formats.volumes import write_nifti
from mcfmt.io.store import kinds
from mcfmt.jobs.settings import InputFile
from mcfmt.launch.start import validated
from mcfmt.pipeline.drawing import Backdrop
from mcfmt.pipeline.gallery import Slicer, Subject, at_one_lambda, draw_gallery, layout
from mcfmt.pipeline.imaging import Constraints, Posing
from mcfmt.report.dye_image import read_map
from mcfmt.scene.anatomy import Anatomy, Tissue
from mcfmt.study.schema.amounts import Place
from mcfmt.study.schema.gallery import Gallery

FINE, COARSE = mcfmt.Grid((24, 40, 16), 0.5, (-6, 0, 2)), mcfmt.Grid((12, 20, 8), 1, (-6, 0, 2))
BODY = Anatomy(np.ones(FINE.shape, np.uint8), FINE, (Tissue("body", MEDIUM, MEDIUM),), 1.0)
CENTRE = (2, 12, 5)


def lump(x, y, z):
    return np.exp(-((x - CENTRE[0]) ** 2 + (y - CENTRE[1]) ** 2 + (z - CENTRE[2]) ** 2) / 8)


@pytest.fixture
def subject(tmp_path):
    """Its CT is bone where x is below −3, and water elsewhere."""
    x = np.broadcast_to(FINE.centres()[0], FINE.shape)
    write_nifti(ct := tmp_path / "ct.nii.gz", 1000.0 * (x < -3), FINE, "HU")
    places = {"tumour": Place(sphere={"centre": CENTRE, "radius": 2})}
    return Subject(COARSE, places, Backdrop(InputFile(ct), None), (-1000, 1000))


def test_a_slice_is_smooth_between_voxels_and_lies_on_its_ct(subject):
    slicer = Slicer(lump(*COARSE.centres()), BODY, subject)
    greys, dye, pixel = slicer.panel(slicer.longest)
    z, x = (np.indices(dye.shape) + 0.5) * pixel + np.reshape([1, -7], (2, 1, 1))
    inside = (abs(x) < 4.5) & (abs(z - 6) < 2.5)  # at the edge, a spline lacks neighbours
    np.testing.assert_allclose(dye[inside], lump(x, CENTRE[1], z)[inside], atol=0.02)
    assert np.isnan(dye[abs(x) > 6.1]).all()
    np.testing.assert_allclose(greys[inside & (x < -3.3)], 1, atol=1e-3)
    np.testing.assert_allclose(greys[inside & (x > -2.7)], 0.5, atol=1e-3)


def test_days_share_one_scale_in_which_a_failed_scan_has_no_part(tmp_path, subject):
    peaks = {"d7": 0.4, "d3": 0.2, "d9": 50}
    for case, peak in peaks.items():
        values = peak * lump(*COARSE.centres())
        write_nifti(tmp_path / f"{case}.nii.gz", values, COARSE, "dye in umol/L")
    kinds.write(anatomy := str(tmp_path / "anatomy.h5"), BODY)
    files = [read_map(tmp_path / f"{case}.nii.gz") for case in peaks], [anatomy] * 3
    checks = table(tmp_path, "checks", [check("d9", "geometry", "fail")])
    labels = {case: {"animal": "m1", "day": float(case[1:])} for case in (*peaks, "d14")}

    def drawn(keys):
        return draw_gallery(*files, checks, dict.fromkeys(peaks, subject), labels, keys, False).axes

    *panels, bar = drawn(None)
    assert [axes.get_title() for axes in panels] == ["day 3", "day 7", "day 9", "day 14"]
    assert [axes.texts[0].get_text() for axes in panels[2:]] == ["failed its checks", "left out"]
    assert bar.get_ylim() == pytest.approx((0.04, 0.4), rel=0.01)
    assert bar.get_ylabel() == "dye (µmol/L)"
    (line,) = panels[1].lines
    assert panels[1].texts[-1].get_text() == f"{np.ptp(line.get_xdata()):g} mm" == "2 mm"
    assert drawn(Gallery(window=(0, 1), across="x"))[-1].get_ylim() == (0, 1)


def test_peaks_are_as_the_dye_is_whatever_lambda_each_scan_took(tmp_path):
    random, grid = np.random.default_rng(0), mcfmt.Grid((4, 4, 4), 1, (0, 0, 0))
    shown = {"names": tuple("abcde"), "grid": grid, "tissue": np.ones(grid.shape)}
    greens = [mcfmt.Greens(values=random.random((5, *grid.shape)), **shown) for _ in range(2)]
    jacobian, scans = (
        mcfmt.Jacobian(*greens),
        {"bright": (3, 1e-4), "dim": (1, 0.1), "x": (9, 1e-8)},
    )
    light = jacobian @ np.eye(grid.size)[21]
    data = [mcfmt.Measurements(jacobian.pairs, dye * light) for dye, _ in scans.values()]
    lambdas = (lam for _, lam in scans.values())
    images = [mcfmt.reconstruct(jacobian, y, lam=lam) for y, lam in zip(data, lambdas, strict=True)]
    maps = [tmp_path / f"{case}.nii.gz" for case in scans]
    for path, each in zip(maps, images, strict=True):
        write_nifti(path, 7 * each.image, grid, "dye in umol/L")
    posings, free = 3 * [Posing(False, "identity", 0)], Constraints(False, 0)
    job = SimpleNamespace(
        settings=SimpleNamespace(subjects=scans, posings=posings, constraints=free),
        load=lambda *_: table(tmp_path, "checks", [check("x", "geometry", "fail")]),
        load_each={"images": images, "jacobians": 3 * [greens], "data": data}.get,
        paths=lambda _: maps,
    )
    (bright, _), (dim, _), _ = at_one_lambda(job)
    assert images[1].image.max() < images[0].image.max() / 6
    np.testing.assert_allclose(bright, 7 * images[0].image, rtol=1e-5)
    np.testing.assert_allclose(3 * dim, bright, atol=0.01 * bright.max())


def test_without_days_a_group_has_rows_of_its_own():
    labels = {f"m{k}": {"group": "treated" if k == 1 else "control"} for k in range(10)}
    places, rows, columns = layout(labels)
    assert (rows, len(columns)) == (["control", "control", "treated"], 8)
    assert (places["m2"], places["m9"], places["m1"]) == ((0, 1, "m2"), (1, 0, "m9"), (2, 0, "m1"))


@pytest.mark.parametrize(
    ("keys", "said"),
    [({"region": "liver"}, "gallery.region: there is no liver"), ({"window": [2, 1]}, "low end")],
)
def test_bad_keys_are_refused(tmp_path, keys, said):
    with pytest.raises(mcfmt.InputError, match=said):
        validated(write_cohort(tmp_path, gallery=keys))
