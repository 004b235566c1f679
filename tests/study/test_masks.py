"""A mask gives the region that was drawn, or is refused for its true fault."""

import shutil

import cohorts
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from commands import write_study
from scipy.spatial.transform import Rotation
from segments import TURN, save_segments

import mcfmt
from mcfmt import InputError
from mcfmt.digest import digest_of
from mcfmt.io.formats.volumes import write_nifti
from mcfmt.launch.start import validated
from mcfmt.pipeline import greens

TISSUE = mcfmt.Medium(mua=0.01, mus=10, g=0.9, n=1.37)
# About the origin, so that a region with the wrong signs would still lie inside.
BODY = mcfmt.Volume.from_shapes([(mcfmt.Box((-8, -7, 0), (8, 7, 10)), TISSUE)], voxel=0.5)
TUMOUR, NODE = mcfmt.Sphere((3.1, -2.2, 4.3), 2.4), mcfmt.Sphere((1.5, -1, 5), 1.6)


def frame(spacing, shape, centre=TUMOUR.centre, turn=np.eye(3)):  # noqa: B008
    matrix = turn * spacing
    return shape, nibabel.affines.from_matvec(matrix, centre - matrix @ np.subtract(shape, 1) / 2)


def painted(solid, shape, affine):
    index = np.moveaxis(np.indices(shape), 0, -1)
    return solid.contains(*np.moveaxis(nibabel.affines.apply_affine(affine, index), -1, 0))


def save_nifti(path, values, affine):
    nibabel.save(nibabel.Nifti1Image(np.asarray(values, np.float32), affine), path)
    return path


@pytest.fixture
def anatomy(tmp_path):
    write_nifti(path := tmp_path / "body.nii.gz", BODY.labels, BODY.grid, "")
    return path


def dice(mask, solid):
    truth = solid.contains(*BODY.grid.centres())
    return 2 * np.sum(mask & truth) / (mask.sum() + truth.sum())


def centroid(mask):
    return [np.broadcast_to(axis, mask.shape)[mask].mean() for axis in BODY.grid.centres()]


@pytest.mark.parametrize("seed", range(12))
def test_a_mask_on_any_grid_keeps_its_place_and_its_volume(anatomy, tmp_path, seed):
    random = np.random.default_rng(seed)
    spacing = np.exp(random.uniform(np.log(0.08), np.log(0.9), 3))
    turn = Rotation.random(rng=random).as_matrix() * random.choice([-1, 1], 3)
    grid = frame(spacing, np.ceil(5.2 / spacing).astype(int), turn=turn)
    values = painted(TUMOUR, *grid)
    path = (
        save_nifti(tmp_path / "m.nii", values, grid[1])
        if seed % 2
        else save_segments(tmp_path / "m.seg.nrrd", [values], grid[1], ("Tumour", 0, 1))
    )
    mask = mcfmt.read_mask(path, BODY, frame_of=anatomy)
    drawn = values.sum() * spacing.prod()
    assert mask.sum() * 0.5**3 == pytest.approx(drawn, rel=0.04)
    assert centroid(mask) == pytest.approx(TUMOUR.centre, abs=0.1)


@pytest.mark.parametrize("factor", [1, 2, 3])
def test_a_mask_whose_faces_are_the_bodys_comes_back_exactly(anatomy, tmp_path, factor):
    coarse = np.random.default_rng(factor).random((5, 4, 3)) < 0.4
    grid = mcfmt.Grid(coarse.shape, 0.5 * factor, (-3, -2, 1))
    write_nifti(path := tmp_path / "m.nii", coarse, grid, "")
    fine = np.kron(coarse, np.ones((factor,) * 3, bool))
    mask = mcfmt.read_mask(path, BODY, frame_of=anatomy)
    assert mask.sum() == fine.sum()
    assert np.array_equal(mask[10:, 10:, 2:][tuple(map(slice, fine.shape))], fine)


def test_a_nifti_mask_is_turned_onto_an_anatomy_in_lps(tmp_path):
    image = sitk.GetImageFromArray(BODY.labels.T)
    image.SetSpacing((0.5,) * 3)
    image.SetOrigin(BODY.grid.affine()[:3, 3])
    sitk.WriteImage(image, anatomy := tmp_path / "body.mha")
    shape, affine = frame(0.2, (30, 30, 30))
    path = save_nifti(tmp_path / "m.nii.gz", 255 * painted(TUMOUR, shape, affine), TURN @ affine)
    body = mcfmt.read_anatomy(anatomy, {1: TISSUE})
    assert dice(mcfmt.read_mask(path, body, frame_of=anatomy), TUMOUR) > 0.97


def test_specks_and_a_rim_that_are_thinner_than_a_voxel_are_kept(anatomy, tmp_path):
    shape, affine = frame(0.1, (90, 60, 60))
    speck, inner = mcfmt.Sphere((7.2, -2.2, 4.3), 0.1), mcfmt.Sphere(TUMOUR.centre, 2.25)
    alone = painted(speck, shape, affine)
    mask = mcfmt.read_mask(save_nifti(tmp_path / "a.nii", alone, affine), BODY, frame_of=anatomy)
    assert np.argwhere(mask).tolist() == [[30, 9, 8]]
    rim = painted(TUMOUR, shape, affine) & ~painted(inner, shape, affine)
    path = save_nifti(tmp_path / "b.nii", rim | alone, affine)
    mask = mcfmt.read_mask(path, BODY, frame_of=anatomy)
    assert mask[30, 9, 8]
    assert mask.sum() * 0.5**2 == pytest.approx(4 * np.pi * 2.3**2, rel=0.25)  # one voxel thick


def test_overlapping_segments_are_chosen_by_name_and_each_is_whole(anatomy, tmp_path):
    shape, affine = frame(0.25, (32, 32, 32))
    layers = [painted(TUMOUR, shape, affine), painted(NODE, shape, affine)]
    segments = ("Tümor", 0, 1), ("lymph node", 1, 1), ("spare", 1, 2)
    path = save_segments(tmp_path / "m.seg.nrrd", layers, affine, *segments)

    def read(segment):
        return mcfmt.read_mask(path, BODY, frame_of=anatomy, segment=segment)

    assert dice(read("tümor"), TUMOUR) > 0.95
    assert dice(read("lymph node"), NODE) > 0.95
    assert np.all(read(["Tümor", "lymph node"]) >= read("Tümor") | read("lymph node"))
    for segment, message in [
        (None, "several regions; give segment as one of 'Tümor', 'lymph node'$"),
        (1, "'1' may be any of 'Tümor', 'lymph node'"),
        ("liver", "has no segment 'liver'; give one of 'Tümor'"),
        ("spare", "'spare' is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            read(segment)


def test_labels_are_chosen_by_number(anatomy, tmp_path):
    shape, affine = frame(0.25, (32, 32, 32))
    labels = np.where(painted(NODE, shape, affine), 7, 2 * painted(TUMOUR, shape, affine))
    path = save_nifti(tmp_path / "snap.nii.gz", labels, affine)
    assert dice(mcfmt.read_mask(path, BODY, frame_of=anatomy, segment=7), NODE) > 0.95
    with pytest.raises(InputError, match=r"snap.nii.gz: holds several .* one of 2, 7$"):
        mcfmt.read_mask(path, BODY, frame_of=anatomy)


ONES = np.ones((4, 4, 4))


@pytest.mark.parametrize(
    ("values", "affine", "message"),
    [
        (0 * ONES, frame(0.5, ONES.shape)[1], "is empty"),
        (0.4 * ONES, frame(0.5, ONES.shape)[1], "is no mask"),
        (np.nan * ONES, frame(0.5, ONES.shape)[1], "is no mask"),
        (-1000 * ONES, frame(0.5, ONES.shape)[1], "is no mask"),
        (ONES, frame(0.5, ONES.shape, (0, 0, 50))[1], r"100% of it lies outside .* \(-1, -1, 49\)"),
        (ONES, frame(1, ONES.shape, (0, 0, 11.5))[1], "88% of it lies outside"),
        (BODY.labels, np.eye(4), "save it with the anatomy's header"),
    ],
)
def test_what_is_no_mask_of_this_body_is_refused(anatomy, tmp_path, values, affine, message):
    with pytest.raises(InputError, match=message):
        mcfmt.read_mask(save_nifti(tmp_path / "m.nii", values, affine), BODY, frame_of=anatomy)


def test_a_mask_may_reach_into_the_air(anatomy, tmp_path):
    for grid, voxels in [(frame(1, ONES.shape, (0, 0, 10)), 256), (frame(20, ONES.shape), 17920)]:
        path = save_nifti(tmp_path / "m.nii", ONES, grid[1])
        assert mcfmt.read_mask(path, BODY, frame_of=anatomy).sum() == voxels


def test_an_array_needs_a_body_without_a_frame(anatomy, tmp_path):
    np.save(path := tmp_path / "m.npy", truth := TUMOUR.contains(*BODY.grid.centres()))
    assert np.array_equal(mcfmt.read_mask(path, BODY, frame_of=None), truth)
    with pytest.raises(InputError, match="does not say where it lies"):
        mcfmt.read_mask(path, BODY, frame_of=anatomy)
    np.save(path, truth[1:])
    with pytest.raises(InputError, match="31 × 28 × 20 voxels where the anatomy has 32 ×"):
        mcfmt.read_mask(path, BODY, frame_of=None)


def test_lps_on_a_body_without_a_frame_must_fit_in_one_way(tmp_path):
    body, affine = cohorts.slab(6)[0], frame(0.5, ONES.shape, (3, 5, 4))[1]
    for own in (affine, TURN @ affine):
        path = save_segments(tmp_path / "m.nrrd", [ONES], own)
        assert mcfmt.read_mask(path, body, frame_of=None)[2:4, 4:6, 3:5].all()
    with pytest.raises(InputError, match="does not say which way x and y point"):
        mcfmt.read_mask(path, BODY, frame_of=None)


def cube(path, *corners):
    """Labels 1, 2, … on cubes of 2 mm in the cohort's slabs."""
    labels = np.zeros((12, 20, 16))
    for label, corner in enumerate(corners, 1):
        labels[tuple(slice(2 * low, 2 * low + 4) for low in corner)] = label
    write_nifti(path, labels, mcfmt.Grid(labels.shape, 0.5), "")


def corners(plan):
    return {
        case: {
            name: tuple(np.argwhere(place.mask(plan.anatomy(case)))[0].tolist())
            for name, place in plan.of(case).amounts.items()
        }
        for case in plan.cases
    }


def with_columns(folder, titles, *cells):
    lines = zip([cohorts.HEADER, *cohorts.ROWS.values()], [titles, *cells], strict=True)
    (folder / "cohort.csv").write_text("".join(f"{row.strip()},{more}\n" for row, more in lines))


@pytest.mark.parametrize("title", ["tumour mask", "Tumour_mask", "Mask (tumour)", "mask"])
def test_a_table_gives_each_case_its_mask(tmp_path, title, caplog):
    study = cohorts.write_cohort(tmp_path, amounts={"tumour": {"segment": 2}})
    cube(tmp_path / "a.nii", (0, 0, 0), (1, 2, 3))
    cube(tmp_path / "b.nii", (0, 0, 0), (3, 4, 5))
    cube(tmp_path / "c.nii", (2, 7, 1))
    with_columns(tmp_path, f"{title},node mask", ",c.nii", "a.nii,", "b.nii,c.nii")
    assert corners(validated(study)) == {
        "a0": {"node": (2, 7, 1)},
        "a7": {"tumour": (1, 2, 3)},
        "b7": {"tumour": (3, 4, 5), "node": (2, 7, 1)},
    }
    assert not caplog.text


def test_a_cases_mask_keeps_the_studys_segment_and_a_shape_replaces_it(tmp_path):
    box = {"box": {"low": [1, 1, 1], "high": [3, 3, 3]}}
    cases = {"a7": {"amounts": {"t": {"file": "b.nii"}}}, "b7": {"amounts": {"t": box}}}
    amounts = {"t": {"file": "a.nii", "segment": 2}}
    study = cohorts.write_cohort(tmp_path, amounts=amounts, cases=cases)
    cube(tmp_path / "a.nii", (0, 0, 0), (1, 2, 3))
    cube(tmp_path / "b.nii", (0, 0, 0), (3, 4, 5))
    found = corners(validated(study))
    assert [each["t"] for each in found.values()] == [(1, 2, 3), (3, 4, 5), (1, 1, 1)]
    with_columns(tmp_path, "mask", "", "a.nii", "b.nii")
    with pytest.raises(InputError, match=r"a0: its mask of t is empty, and the study's may be"):
        validated(study)


def test_a_mask_with_the_wrong_signs_is_refused_before_any_photon(tmp_path):
    study = cohorts.write_cohort(tmp_path, amounts={"t": {"file": "m.nii"}})
    save_nifti(tmp_path / "m.nii", ONES, frame(0.5, ONES.shape, (-3, -5, 4))[1])
    with pytest.raises(InputError, match=r"amounts.t: .*m.nii: 100% .* LPS may have been taken"):
        validated(study)


def test_a_mask_of_a_scaled_anatomy_states_its_own_scale(tmp_path):
    cohorts.write_cohort(tmp_path)
    save_nifti(tmp_path / "big.nii", np.ones((6, 10, 8)), mcfmt.Grid((6, 10, 8), 10).affine())
    save_nifti(tmp_path / "m.nii", ONES, frame(5, ONES.shape, (30, 50, 40))[1])
    keys = {key: value for key, value in cohorts.STUDY.items() if key != "cohort"}
    keys["anatomy"] = {"volume": {"file": "big.nii", "labels": {1: "slab"}, "scale": 0.1}}
    keys["measurements"] = {"file": "a0.csv"}

    def plan(**place):
        return validated(write_study(tmp_path / "s.yaml", keys | {"amounts": {"t": place}}))

    assert corners(plan(file="m.nii", scale=0.1)) == {"main": {"t": (2, 4, 3)}}
    with pytest.raises(InputError, match=r"scaled by 0\.1"):
        plan(file="m.nii")


def test_an_edited_mask_counts_for_the_fit_and_not_for_the_photons(tmp_path):
    def digests(folder):
        plan = validated(folder / "study.yaml").of("a0")
        functions = greens.functions(plan, "mc").values()
        return digest_of(plan.amounts), [each.digest for role in functions for each in role]

    cohorts.write_cohort(first := tmp_path, amounts={"t": {"file": "m.nii"}})
    cube(first / "m.nii", (1, 2, 3))
    shutil.copytree(first, copy := tmp_path / "copy")
    assert digests(copy) == (before := digests(first))
    cube(copy / "m.nii", (2, 2, 3))
    regions, photons = digests(copy)
    assert regions != before[0]
    assert photons == before[1]
