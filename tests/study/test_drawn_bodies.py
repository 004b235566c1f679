"""What `mcfmt check` draws and writes of a body, and the way back for corrected labels."""

import shlex

import cohorts
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from commands import write_study
from segments import save_segments

import mcfmt
from mcfmt import InputError
from mcfmt.cli import studies
from mcfmt.launch.start import validated
from mcfmt.pipeline import drawing, preview, settings
from mcfmt.report.figures import numbers

GRID = mcfmt.Grid((56, 52, 44), 0.5, (-4, 2, -11))
TRUNK = mcfmt.Sphere((10, 15, 0), 9.5)
BONE, LUNG = mcfmt.Sphere((14, 18, 1), 2), mcfmt.Sphere((8, 13, 0), 3.5)
RING = [[10 + 9.5 * np.cos(a), 15 + 9.5 * np.sin(a), 0] for a in np.arange(6)]
STUDY = {
    "anatomy": {"ct": {"file": "ct.mha"}},
    "wavelengths": {"excitation": 750, "emission": 780},
    "sources": [{"type": "pencil", "file": "optodes.csv"}],
    "detectors": [{"radius": 1, "file": "optodes.csv"}],
    "measurements": {"simulated": {"background": 1e-4}},
    "amounts": {"spot": {"sphere": {"centre": [12, 11, -2], "radius": 2.5}}},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With a CT in LPS, far from the origin, and the labels that were written of it."""
    folder = tmp_path_factory.mktemp("ct")
    values = np.full(GRID.shape, -1000, np.int16)
    for solid, level in (TRUNK, 40), (BONE, 1200), (LUNG, -600):
        values[solid.contains(*GRID.centres())] = level
    image = sitk.GetImageFromArray(values.T)
    image.SetSpacing((0.5,) * 3)
    image.SetOrigin(GRID.affine()[:3, 3])
    sitk.WriteImage(image, folder / "ct.mha")
    rows = (f"{k},{x},{y},{z}\n" for k, (x, y, z) in enumerate(RING))
    (folder / "optodes.csv").write_text("name,x,y,z\n" + "".join(rows))
    preview.write_labels(plan_of(folder), folder / "labels")
    return folder


def plan_of(folder, **corrected):
    anatomy = STUDY["anatomy"] | ({"corrected": corrected} if corrected else {})
    return validated(write_study(folder / "s.yaml", STUDY | {"anatomy": anatomy}))


@pytest.fixture(scope="module")
def plan(folder):
    return plan_of(folder)


def figure_of(plan):
    given = plan.first_anatomy, plan.optodes, plan.region, plan.amounts, settings.backdrop(plan)
    return drawing.draw_body(*given, "title")


def test_the_outlines_lie_on_the_ct(plan):
    figure = figure_of(plan)
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert legend == ["sources", "detectors", "regions", "skin", "2 bone", "3 lung"]
    across = figure.axes[4]  # the tissues, along z
    lines = {line.get_label(): line.get_xydata() for line in across.lines}
    for name, solid in ("skin", TRUNK), ("bone", BONE), ("lung", LUNG):
        low, high = np.nanmin(lines[name], axis=0), np.nanmax(lines[name], axis=0)
        middle = (low + high)[:: 1 if across.get_xlabel()[0] == "x" else -1] / 2
        assert middle == pytest.approx(solid.centre[:2], abs=0.3)
        assert high - low == pytest.approx([2 * solid.radius] * 2, abs=1.1)
    (image,) = across.images
    rows_and_columns = np.argwhere(image.get_array() == 1200).mean(axis=0)
    in_bone = image.get_extent()[::2] + 0.5 * (rows_and_columns[::-1] + 0.5)
    assert in_bone == pytest.approx(np.nanmean(lines["bone"], axis=0), abs=0.15)
    assert {"spot", "sources", "lung"} <= {row["series"] for row in numbers.plotted(figure)}


def test_the_fitted_absorption_is_drawn_beside_the_stated(plan):
    anatomy, grid = plan.first_anatomy, plan.region
    body, _, lung = (tissue.excitation.mua for tissue in anatomy.tissues)
    fitted = np.broadcast_to(body * np.where(grid.centres()[0] > 10, 2, 1), grid.shape)
    rows = list(numbers.plotted(drawing.draw_absorption(anatomy, fitted, grid, "title", None)))

    def shown(name, x, y):
        own = [row for row in rows if f": {name}, z" in row["panel"] and not row["series"]]
        at = (x, y) if own[0]["x_axis"][0] == "x" else (y, x)
        return min(own, key=lambda row: np.hypot(row["x"] - at[0], row["y"] - at[1]))["value"]

    assert [shown("stated", 8, 13), shown("stated", 15, 11)] == pytest.approx([lung, body])
    assert shown("fitted", 15, 11) == pytest.approx(2 * body)
    assert shown("fitted / stated", 8, 13) == pytest.approx(body / lung)
    assert {"skin", "bone", "lung"} <= {row["series"] for row in rows}


def test_the_labels_lie_on_the_ct_as_itk_reads_them(folder):
    labels = sitk.ReadImage(folder / "labels.nii.gz")
    assert labels.GetPixelID() == sitk.sitkUInt8
    places = (10, 15, -7), BONE.centre, LUNG.centre
    assert [labels[labels.TransformPhysicalPointToIndex(at)] for at in places] == [1, 2, 3]
    for name, column in ("labels.txt", 7), ("labels.ctbl", 1):
        rows = map(shlex.split, (folder / name).read_text().splitlines()[2:])
        assert {row[0]: row[column] for row in rows} == {"1": "body", "2": "bone", "3": "lung"}


def test_labels_that_are_given_back_unchanged_make_the_same_study(folder, plan):
    back = plan_of(folder, file="labels.nii.gz")
    assert back.first_anatomy.digest == plan.first_anatomy.digest
    assert (back.region, back.optodes, back.world) == (plan.region, plan.optodes, "LPS")
    assert settings.backdrop(back).file.path == folder / "ct.mha"


def test_a_correction_on_finer_voxels_with_a_new_tissue_takes_effect(folder, plan):
    image, own = nibabel.load(folder / "labels.nii.gz"), plan.first_anatomy
    values = np.where(own.labels == 2, 9, own.labels).astype(np.uint8)
    halves = nibabel.affines.from_matvec(np.eye(3) / 2, [-0.25] * 3)
    fine = nibabel.Nifti1Image(np.kron(values, np.ones((2, 2, 2), np.uint8)), image.affine @ halves)
    nibabel.save(fine, folder / "fine.nii.gz")
    back = plan_of(folder, file="fine.nii.gz", labels={9: "liver"}).first_anatomy
    assert back.grid == own.grid
    assert np.array_equal(back.mask(["liver"]), own.mask(["bone"]))
    assert back.tissues[3].excitation == mcfmt.Medium.preset("liver", 750)
    with pytest.raises(InputError, match=r"corrected: .*fine.nii.gz: its segments \[9\] are no"):
        plan_of(folder, file="fine.nii.gz")


def test_slicers_segments_go_by_their_names_and_organs_cover_the_body(folder, plan):
    labels, affine = plan.first_anatomy.labels, nibabel.load(folder / "labels.nii.gz").affine
    layers = [(labels == 3) + 2 * (labels == 2), labels > 0]
    segments = ("Lung", 0, 1), ("bone", 0, 2), ("body", 1, 1)
    save_segments(folder / "mended.seg.nrrd", layers, affine, *segments)
    assert plan_of(folder, file="mended.seg.nrrd").first_anatomy.digest == plan.first_anatomy.digest


def test_an_organ_that_is_erased_becomes_body(folder, plan):
    labels, affine = plan.first_anatomy.labels, nibabel.load(folder / "labels.nii.gz").affine
    nibabel.save(nibabel.Nifti1Image(labels * (labels != 3), affine), folder / "erased.nii")
    back = plan_of(folder, file="erased.nii").first_anatomy
    assert np.array_equal(back.labels, np.where(labels == 3, 1, labels))


def test_shapes_in_a_backdrops_world_come_back_to_their_place(folder, tmp_path):
    ball = {"tissue": "body", "sphere": {"centre": list(TRUNK.centre), "radius": TRUNK.radius}}
    keys = STUDY | {"data_dir": str(folder), "backdrop": "ct.mha"}

    def planned(**corrected):
        anatomy = {"voxel": 1, "shapes": [ball], **corrected}
        return validated(write_study(tmp_path / "s.yaml", keys | {"anatomy": anatomy}))

    preview.write_labels(first := planned(), tmp_path / "ball")
    back = planned(corrected={"file": str(tmp_path / "ball.nii.gz")})
    assert back.first_anatomy.digest == first.first_anatomy.digest


def test_labels_that_were_corrected_in_place_are_not_written_over(plan, tmp_path):
    for _ in range(2):
        assert preview.write_labels(plan, tmp_path / "a").startswith("wrote")
    image = nibabel.load(path := tmp_path / "a.nii.gz")
    mended = np.minimum(np.asarray(image.dataobj), 2)
    nibabel.save(nibabel.Nifti1Image(mended, image.affine, image.header), path)
    assert preview.write_labels(plan, tmp_path / "a").startswith("kept")
    assert np.array_equal(nibabel.load(path).dataobj, mended)


def test_one_bodys_corrections_do_not_serve_a_cohort(tmp_path):
    anatomy = cohorts.STUDY["anatomy"] | {"corrected": {"file": "thin.nii.gz"}}
    with pytest.raises(InputError, match="corrected: it is of one body"):
        validated(cohorts.write_cohort(tmp_path, anatomy=anatomy))


def test_check_draws_each_body_of_a_cohort_once(tmp_path, capsys):
    studies.check(cohorts.write_cohort(tmp_path), tmp_path / "out/c.svg")
    assert "amounts.bead: 32 mm³ around (3, 5, 4)" in capsys.readouterr().out
    assert {path.name for path in tmp_path.glob("out/*.svg")} == {"c.svg", "c_b7.svg"}
    shapes = [nibabel.load(tmp_path / f"out/c_{case}_labels.nii.gz").shape for case in ("a0", "b7")]
    assert shapes == [(6, 10, 8), (7, 10, 8)]
