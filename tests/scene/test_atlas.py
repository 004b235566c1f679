"""Placing an atlas, and its check, with a mouse of plain shapes."""

import numpy as np
import pytest
import toy_mouse
from cts import dice
from scipy.io import savemat
from scipy.spatial.transform import Rotation
from toy_mouse import NAMES, SEEN, posed, seen

from mcfmt import Grid, InputError
from mcfmt.analysis.checks.atlas import check_atlas
from mcfmt.io.formats.digimouse import read_digimouse
from mcfmt.scene.atlas import strain
from mcfmt.scene.atlas.features import Field
from mcfmt.scene.atlas.fit import Fit
from mcfmt.scene.atlas.organs import place_organs


def placed(truth, grid, names=SEEN):
    return place_organs(seen(truth, names), grid, names, toy_mouse.atlas())


def organ(placement, name):
    return placement.labels == placement.names.index(name) + 1


def overlap(placement, truth, name):
    return dice(organ(placement, name), truth == NAMES.index(name) + 1)


def test_a_whole_animal_that_is_turned_curled_and_flattened_gets_its_organs():
    truth, grid = posed((50, -110, 30), scale=(1.15, 1.05, 0.8), curl=1 / 45)
    found = placed(truth, grid)
    assert overlap(found, truth, "liver") > 0.85
    assert min(overlap(found, truth, name) for name in ("kidney", "spleen", "brain")) > 0.7
    kept = np.isin(truth, (0, 2, 3))
    assert np.array_equal(found.labels[kept], truth[kept])
    assert not np.isin(found.labels[~kept], (0, 2, 3)).any()
    assert found.fit.size == pytest.approx(np.cbrt(1.15 * 1.05 * 0.8), abs=0.04)
    assert not found.fit.mirrored
    assert check_atlas(found.fit).verdict == "ok"


def test_the_lungs_show_that_a_trunk_is_mirrored():
    truth, grid = posed((0, 120, 60), part=(-14, 14), scale=(-1, 1, 1))
    found = placed(truth, grid)
    assert overlap(found, truth, "spleen") > 0.7
    assert not organ(found, "brain").any()
    assert check_atlas(found.fit).verdict == "ok"
    assert "mirrored" in check_atlas(found.fit).detail


@pytest.mark.slow
def test_an_abdomen_without_lungs_is_placed_on_fine_voxels():
    truth, grid = posed((90, 0, 0), part=(0, 24), voxel=0.35)
    found = placed(truth, grid)
    assert min(overlap(found, truth, name) for name in ("kidney", "spleen")) > 0.7
    assert found.fit.lung is None


@pytest.mark.slow
def test_a_skin_alone_places_them_and_a_given_organ_stays():
    truth, grid = posed((-100, 20, 70))
    given = np.where(truth == NAMES.index("spleen") + 1, 2, truth > 0).astype(np.uint8)
    found = place_organs(given, grid, ("body", "spleen"), toy_mouse.atlas())
    assert overlap(found, truth, "liver") > 0.8
    assert np.array_equal(organ(found, "spleen"), given == 2)
    assert check_atlas(found.fit).verdict == "ok"


@pytest.mark.slow
def test_an_outline_is_taken_to_lie_on_its_belly_and_says_that_it_may_not():
    truth, grid = posed()
    plates = np.repeat(truth.any(axis=2, keepdims=True), 17, axis=2).astype(np.uint8)
    found = placed(plates, Grid(plates.shape, grid.voxel), ("body",))
    liver, kidney = (np.argwhere(organ(found, name)).mean(axis=0) for name in ("liver", "kidney"))
    assert (kidney[1:] > liver[1:]).all()
    assert check_atlas(found.fit).verdict == "warn"
    assert "back and belly" in check_atlas(found.fit).detail


@pytest.mark.parametrize("names", [SEEN, SEEN[:1]])
def test_a_cylinder_is_no_mouse_even_with_a_rod_for_a_spine(names):
    grid = Grid.covering((-10, -10, 0), (10, 10, 25), 0.7)
    x, y, _ = np.broadcast_arrays(*grid.centres())
    labels = np.select([np.hypot(x, y - 6) < 1.3, np.hypot(x, y) < 9], [2, 1])
    assert check_atlas(placed(labels, grid, names).fit).verdict == "fail"


@pytest.mark.parametrize(
    ("shape", "voxel", "fault"),
    [
        ((20, 20, 20), 8, "times as large"),
        ((9, 9, 9), 0.1, "times as large"),
        ((60, 60, 3), 1, "thin"),
    ],
)
def test_a_body_of_another_size_is_not_tried(shape, voxel, fault):
    found = placed(np.ones(shape, np.uint8), Grid(shape, voxel))
    assert (found.labels == 1).all()
    assert check_atlas(found.fit).verdict == "fail"
    assert fault in check_atlas(found.fit).detail


@pytest.mark.parametrize(
    ("keys", "verdict", "words"),
    [
        ({}, "ok", "bone is 80% alike"),
        ({"skin_mm": 2.0}, "fail", "2.0 mm off"),
        ({"strain": 0.5}, "fail", "strained by 50%"),
        ({"bone": 0.0}, "fail", "skeletons"),
        ({"lung": 0.1}, "warn", "lungs are found"),
    ],
)
def test_the_check_names_what_does_not_fit(keys, verdict, words):
    sound = {"size": 1.1, "strain": 0.2, "skin_mm": 0.6, "bone": 0.8, "lung": 0.8, "rival": 1.5}
    check = check_atlas(Fit(**sound | keys))
    assert check.verdict == verdict
    assert words in check.detail


def test_a_field_is_exact_where_it_is_linear():
    grid, slopes = Grid((5, 6, 7), 0.5, (1, -2, 3)), np.array([[1.0, -2, 0.5], [0, 3, 1]])
    centres = np.stack(np.broadcast_arrays(*grid.centres()), axis=-1)
    points = grid.origin + np.random.default_rng(0).uniform(0.25, 2.2, (4, 9, 3))
    values, gradients = Field(np.float32(centres @ slopes.T), grid).at(points)
    assert values == pytest.approx(points @ slopes.T, abs=1e-4)
    assert gradients == pytest.approx(np.broadcast_to(slopes, gradients.shape), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_strain_ignores_a_turn_or_a_mirror_and_has_the_slopes_that_it_states(seed):
    random = np.random.default_rng(seed)
    slopes = np.concatenate([np.tile(np.eye(3), (7, 1, 1)), random.normal(0, 0.1, (7, 3, 2))], 2)
    weights = np.vstack([np.diag(random.uniform(0.6, 1.5, 3)), random.normal(size=(2, 3))])[None]
    turned = -weights @ Rotation.random(random_state=seed).as_matrix()
    assert strain.strains(slopes, turned) == pytest.approx(strain.strains(slopes, weights))
    step = random.normal(0, 1e-7, weights.shape)
    (values,), (rows,) = strain.linearised(slopes, turned)
    rise = np.sum(strain.strains(slopes, turned + step) ** 2) - values @ values
    assert 2 * values @ rows @ step.ravel() == pytest.approx(rise, rel=1e-3)


def test_another_file_is_not_taken_for_digimouse(tmp_path):
    savemat(tmp_path / "digimouse.mat", {"digimouse": np.ones((4, 5, 6), np.uint8)})
    with pytest.raises(InputError, match=r"digimouse\.mat: is not the Digimouse .* download"):
        read_digimouse(tmp_path / "digimouse.mat")


def test_digimouse_is_right_handed(public_data):
    atlas = read_digimouse(public_data / "atlases/digimouse.mat")
    at = {name: np.argwhere(organ(atlas, name)).mean(axis=0) for name in atlas.names[1:]}
    forward, up = at["brain"] - at["kidney"], at["kidney"] - at["bladder"]
    assert np.cross(up, forward) @ (at["spleen"] - at["liver"]) > 0  # to its left
    assert organ(atlas, "liver").sum() * atlas.grid.voxel**3 == pytest.approx(2008, abs=1)
