"""From frames to the values of detectors: patches, stages, flats, masks, and the check of poses."""

import nibabel
import numpy as np
import pytest
import rendering
import tifffile
from commands import write_study

from mcfmt import Detector, InputError, Medium, Volume, monte_carlo
from mcfmt.analysis.checks.geometry import check_geometry
from mcfmt.analysis.checks.outline import check_outline
from mcfmt.launch.start import plan_study, validated
from mcfmt.pipeline import preview
from mcfmt.pipeline.settings import pose_checks
from mcfmt.scene.cameras.camera import Camera
from mcfmt.scene.cameras.patches import Patches, size_for
from mcfmt.scene.cameras.readout import View
from mcfmt.scene.cameras.tiling import SmoothSkin
from mcfmt.scene.vectors import transverse_axes
from mcfmt.study.checks.layout import lit_layout

ANGLES = range(0, 360, 60)
CAMERA = {
    "centre": [0, 0, 0],
    "right": [1, 0, 0],
    "down": [0, 0, -1],
    "pixel": 0.45,
    "distance": 40,
    "binning": 2,
    "emission": {"file": "at_{angle:03}.tif"},
}
STAGE = {"axis": [0, 0, 1], "centre": [0, 0, 0], "count": 6}
LASER = {"type": "pencil", "positions": [[0, 20, -2], [0, 20, 2]], "direction": [0, -1, 0]}


def save(path, frames):
    tifffile.imwrite(path, frames, photometric="minisblack")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (labels, corner) = tmp_path_factory.mktemp("rod"), rendering.labels(0.5)
    affine = nibabel.affines.from_matvec(np.eye(3) / 2, corner + 0.25)
    nibabel.save(nibabel.Nifti1Image(labels, affine), folder / "rod.nii")
    for angle in range(0, 360, 30):
        save(folder / f"at_{angle:03}.tif", rendering.frames(angle))
    return folder


def study(camera=(), stage=(), sources=LASER, **keys):
    scan = {"cameras": [CAMERA | dict(camera)], "stage": STAGE | dict(stage), "patch": 2.5}
    return {
        "anatomy": {"volume": {"file": "rod.nii", "labels": {1: "rod"}}},
        "tissues": {"rod": {"mua": 0.02, "musp": 1, "g": 0, "n": rendering.INDEX}},
        "sources": [sources],
        "measurements": scan | keys,
    }


def plan(folder, *changes, **keys):
    content = study(*changes, **keys)
    return plan_study(content, [write_study(folder / "s.yaml", content)], {})


def values(plan):
    data = plan.scan("measurements")
    return dict(zip(data.pairs, data.values, strict=True))


@pytest.fixture(scope="module")
def plain(folder):
    return plan(folder)


def errors_against_the_glow(plan, area_of):
    detectors, found = {d.name: d for d in plan.optodes["detector"]}, []
    for (source, name), value in values(plan).items():
        detector = detectors[name]
        points = detector.position + detector.profile.points(0.3) @ transverse_axes(detector.axis)
        light = rendering.glow(points, source.endswith("2")).mean()
        found.append(value / (light * area_of(detector) / 0.45**2) - 1)
    return np.array(found)


def test_from_every_angle_a_patch_reads_the_light_over_its_aperture(plain):
    errors = errors_against_the_glow(plain, lambda detector: detector.area)
    assert len(errors) > 150
    assert abs(np.median(errors)) < 0.015
    assert np.quantile(np.abs(errors), 0.8) < 0.04


def test_a_pinholes_bins_read_the_light_of_the_skin_that_they_cover(folder):
    own = plan(folder, {}, {"count": 1}, patch="bins", max_angle=25)
    assert max(detector.side for detector in own.optodes["detector"]) < 0.9 * 37 / 40
    assert np.abs(errors_against_the_glow(own, lambda detector: detector.area)).max() < 0.05


def test_an_oblique_view_gives_what_monte_carlo_sends_to_the_patch():
    body = Volume.box((30, 30, 4), voxel=1, medium=Medium(mua=0.02, mus=1.5, g=0, n=1.37))
    top, slant = (15.5, 15.5, 4), (np.sin(np.radians(65)), 0, -np.cos(np.radians(65)))
    pixels = [Detector(top, way, side=0.1, na=0.1) for way in ((0, 0, -1), slant)]
    # What each reads of a layer of dye at the bottom.
    sent = monte_carlo(body, pixels, photons=100_000).values[..., 0].sum(axis=(1, 2))
    cameras = [Camera(top, np.cross((0, -1, 0), d.axis), (0, -1, 0), 0.5) for d in pixels]
    views = [View(camera, (16, 16), 1) for camera in cameras]
    patches = Patches(SmoothSkin(body), 3, views, least_facing=0.3)
    square, oblique = (
        np.median(patches.readout(view).read(np.full((16, 16), value)))
        for view, value in zip(views, sent, strict=True)
    )
    assert sent[1] < 0.86 * sent[0]
    assert oblique == pytest.approx(square, rel=0.03)
    assert square == pytest.approx(sent[0] * 3**2 / 0.5**2, rel=1e-3)


def test_more_views_or_pixels_need_no_more_detectors(folder):
    for angle in ANGLES:
        save(folder / f"fine_{angle}.tif", rendering.frames(angle, pixels=96, pixel=0.225))
    fine = {"pixel": 0.225, "emission": {"file": "fine_{angle}.tif"}}
    few, many, sharp = (
        set(plan(folder, *each, patch="auto").optodes["detector"])
        for each in (({},), ({}, {"count": 12}), (fine,))
    )
    assert few <= many
    assert 150 < len(few) <= len(many) < 1.1 * len(few)
    assert len(sharp) < 1.1 * len(few)


def test_twice_the_laser_spots_give_no_more_pairs_once_those_are_many(plain):
    skin, views = SmoothSkin(plain.rig.body), plain.rig.views
    few, many, twice = (
        size_for(skin, views, [[f"{k} {j}" for j in range(spots)] for k in range(6)], 0.5)
        for spots in (2, 18, 36)
    )
    assert few <= many
    assert (twice / many) ** 2 == pytest.approx(2, rel=0.25)


def test_a_stage_is_the_same_as_its_cameras_and_sources_listed(folder, plain):
    rows, cameras = ["name,x,y,z,dx,dy,dz"], []
    for angle in ANGLES:
        right, down = rendering.pose(angle)
        names, axis = [f"a{angle:03}_{k}" for k in (1, 2)], np.cross(right, down)
        for name, height in zip(names, (-2, 2), strict=True):
            rows.append(",".join(map(str, [name, *(20 * axis - height * down), *-axis])))
        frames = {"file": f"at_{angle:03}.tif"}
        cameras.append(CAMERA | {"right": right.tolist(), "sources": names, "emission": frames})
    (folder / "spots.csv").write_text("\n".join(rows))
    table = {"type": "pencil", "file": "spots.csv"}
    content = study(sources=table) | {"measurements": {"cameras": cameras, "patch": 2.5}}
    listed = validated(write_study(folder / "listed.yaml", content))
    by_name = plan(folder, {"sources": ["a{angle}_1", "a{angle}_2"]}, {"sources": "body"}, table)
    assert values(listed) == pytest.approx(values(plain))
    assert values(by_name) == pytest.approx(values(plain))
    for ours, theirs in zip(plain.optodes["source"], listed.optodes["source"], strict=True):
        assert ours.name == theirs.name
        assert (*ours.position, *ours.axis) == pytest.approx((*theirs.position, *theirs.axis))


def test_frames_may_lie_in_one_stack_or_in_a_file_each(folder, plain):
    stack = np.array([rendering.frames(angle) for angle in ANGLES])
    save(folder / "all.tif", stack.reshape(-1, 48, 48))
    for step, source in np.ndindex(6, 2):
        save(folder / f"{source + 1}_{60 * step}.tif", stack[step, source])
    for name in ("all.tif", "{source}_{angle}.tif"):
        assert values(plan(folder, {"emission": {"file": name}})) == values(plain)


def test_views_of_one_source_are_averaged_and_a_saturated_one_is_left_out(folder, plain):
    frames = np.array([rendering.frames(angle) for angle in ANGLES])
    frames[0] += 1e6
    save(folder / "burnt.tif", frames.reshape(-1, 48, 48))
    burnt = {"emission": {"file": "burnt.tif"}}
    mounted = plan(folder, burnt, {"sources": "body"}, saturation=1e6)
    others = {}
    for (source, patch), value in values(plain).items():
        if not source.startswith("a000"):
            others.setdefault((source[-1], patch), []).append(value)
    assert values(mounted).keys() == others.keys()
    for pair, value in values(mounted).items():
        assert min(others[pair]) * (1 - 1e-9) <= value <= max(others[pair]) * (1 + 1e-9)
    assert {reason for _, reason in mounted.scan("measurements").left_out} == {"saturated"}


def test_a_spot_that_the_body_turns_away_from_is_left_out(folder, caplog):
    beside = LASER | {"positions": [[1.5, 6, 0], [6.5, 20, 0]]}
    own = plan(folder, {}, {}, beside)
    lit = {source for source, _ in values(own)}
    assert {name for name in lit if name.endswith("2")} == {"a000_2", "a300_2"}
    assert len(lit) == 8
    assert own.listed("source").beside == ["a060_2", "a120_2", "a180_2", "a240_2"]
    assert not caplog.text
    list(own.first_anatomy.placed(own.optodes))  # the first was given on the skin


def test_a_flat_and_a_mask_undo_uneven_and_broken_pixels(folder, plain):
    gains = np.random.default_rng(0).uniform(0.5, 1.5, (48, 48))
    gains /= np.median(gains)
    mask = np.ones((48, 48), np.uint8)
    mask[5::9, 3::11] = mask[:20, :24] = 0
    stack = np.concatenate([rendering.frames(angle) for angle in ANGLES])
    save(folder / "uneven.tif", np.where(mask, 100 + gains * stack, 9e9))
    save(folder / "flat.tif", 90 + 3000 * gains)
    save(folder / "mask.tif", mask)
    for level in (90, 100):
        save(folder / f"dark{level}.tif", np.full((48, 48), level, np.uint16))
    flat = {"file": "flat.tif", "dark": "dark90.tif"}
    frames = {"file": "uneven.tif", "dark": "dark100.tif", "flat": flat}
    own = plan(folder, {"emission": frames, "mask": "mask.tif"})
    found, masked = values(own), dict(own.scan("measurements").left_out)
    assert set(masked.values()) == {"masked"}
    assert 0.15 < len(masked) / len(values(plain)) < 0.45
    assert found == pytest.approx({k: v for k, v in values(plain).items() if k not in masked}, 0.05)


def test_one_channels_flat_serves_both(folder):
    gains = np.linspace(0.5, 1.5, 48) * np.ones((48, 1))
    save(folder / "slope.tif", gains)
    for name, size in ("dim", 1), ("bright", 8):
        save(folder / f"{name}.tif", size * gains * rendering.frames(0))
    emission = {"file": "dim.tif", "flat": {"file": "slope.tif"}}
    own = plan(folder, {"emission": emission, "excitation": {"file": "bright.tif"}}, {"count": 1})
    data = own.scan("measurements", excitation=True)
    assert data.excitation == pytest.approx(8 * data.values)


def test_skin_behind_a_limb_is_not_seen():
    labels = np.zeros((24, 24, 20), np.uint8)
    labels[:, :, 14:] = labels[8:16, :, :4] = 1
    body = Volume(labels, {1: Medium(mua=0.02, mus=1, g=0, n=1.4)}, voxel=0.5)
    view = View(Camera((6, 6, 7), (1, 0, 0), (0, 1, 0), 0.25), (56, 56), 1)
    seen = Patches(SmoothSkin(body), 1.5, [view], least_facing=0.5).readout(view).detectors
    across = np.array([abs(d.position[0] - 6) for d in seen if d.position[2] > 6])
    assert 2.4 < across.min() < 4


@pytest.mark.parametrize(
    ("camera", "stage", "verdict", "words"),
    [
        ({}, {}, "ok", "ends at the body's outline"),
        ({}, {"axis": [0, 0, -1]}, "fail", "reverse `axis`"),
        ({"centre": [0, 0, 2]}, {}, "ok", "ends at the body's outline"),  # it is moved back
        ({"centre": [0, 0, 7]}, {}, "fail", "further down; correct `centre`"),
        ({"pixel": 0.6}, {}, "fail", "pixels were about 0.7"),
        ({"right": [0, 0, 1], "down": [1, 0, 0]}, {}, "fail", "`right` and `down`"),
    ],
)
def test_a_wrong_pose_is_named(folder, camera, stage, verdict, words):
    found = check_outline(plan(folder, camera, stage).sightings)
    assert found.verdict == verdict
    assert words in found.detail


def test_a_spot_that_fades_within_the_body_is_no_wrong_pose_but_stray_light_is_told(folder):
    rows, columns = np.indices((48, 48)) - 24
    spot = 1000 * np.exp(-np.hypot(rows, columns - 3) / 2)
    for extra, verdict in (0, "ok"), (300 * (columns < -19), "warn"):
        save(folder / "spot.tif", np.random.default_rng(0).normal(spot + extra, 3, (2, 48, 48)))
        own = plan(folder, {"emission": {"file": "spot.tif"}}, {"count": 1})
        assert check_outline(own.sightings).verdict == verdict


def test_the_check_tells_of_the_patches_and_draws_the_frames(folder, tmp_path):
    own = plan(folder, {}, {"count": 2})
    assert "cameras: 2 views; the detectors are patches of skin, 2.5 mm apart" in preview.describe(
        own
    )
    preview.draw(own, tmp_path / "check.svg")
    assert "180°" in (tmp_path / "check.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (study({"distance": 0.15}), r"cameras\[0\] at 0°: distance .* in mm"),
        (study({"centre": [0, 0, 50]}), r"cameras\[0\]: no patch .* check centre"),
        (study({"emission": {"file": "at_000.tif"}}), "give 12 of .* each source and angle"),
        (study({"emission": {"file": "{angle:x.}.tif"}}), "cannot write the angle"),
        (study({"pixel": 0.00045}, patch="auto"), "no patch .* and pixel"),
        (study({"mask": "at_000.tif"}), "has 2 frames; give one"),
        (study({"sources": ["a{angle}_1"]}), "set stage.sources to body"),
        (study({"sources": ["1", "01"]}), "listed twice"),
        (study({}, {"angles": [0, 10]}), "exactly one of angles, count"),
        (study({}, {"axis": [0, 0, 0]}), "axis is"),
        (study({}, {}, LASER | {"embedded": True}), "set stage.sources to body"),
        (study(patch="fine"), "patch: is 'fine'; give a length in mm, auto or bins"),
        (study(patch=0.002), "patch is 0.002; give at least"),
        (study() | {"measurements": {"cameras": [CAMERA]}}, "angles of a stage"),
        (study() | {"measurements": {"file": "a.csv", "stage": STAGE}}, "without cameras"),
    ],
)
def test_bad_keys_are_refused_with_their_cure(folder, content, words):
    with pytest.raises(InputError, match=words):
        validated(write_study(folder / "bad.yaml", content))


def test_a_run_lists_the_checks_of_the_poses(folder):
    (checks,) = pose_checks(plan(folder, {}, {"count": 1})).values()
    assert [each.check for each in checks] == ["pose", "geometry", "outline"]


def test_wide_light_turns_with_the_lab_and_need_not_fade_from_its_middle(folder):
    wide = {"type": "pattern", "positions": [[0, 0, -1], [0, 0, 1]], "size": [12, 12]}
    save(folder / "wide.tif", 9 * np.concatenate([rendering.frames(angle) for angle in ANGLES]))
    own = plan(folder, {"excitation": {"file": "wide.tif"}}, {}, wide | {"direction": [0, -1, 0]})
    assert own.optodes["source"][2].right == pytest.approx(rendering.pose(60)[0])
    assert check_geometry(*lit_layout(own)).verdict == "untested"


def test_a_gated_camera_gives_each_patch_its_harmonics(folder, tmp_path):
    times, steady = 0.25 * np.arange(32), rendering.frames(0)[:, None]
    pulse = np.exp(-((times - 1) ** 2) / 0.2)
    for name, shift in ("glow", 2), ("light", 0):
        stack = steady * np.roll(pulse / pulse.sum(), shift)[:, None, None]
        save(tmp_path / f"{name}.tif", stack.reshape(-1, *stack.shape[2:]).astype("f4"))
    files = {"emission": "glow", "excitation": "light"}
    camera = {key: {"file": str(tmp_path / f"{name}.tif")} for key, name in files.items()}
    content = study(camera, {"count": 1}, gates={"count": 32, "step": 0.25})
    content["reconstruction"] = {"lifetime": True, "born": True}
    data = plan_study(content, [write_study(folder / "s.yaml", content)], {}).scan("measurements")
    assert sorted(set(data.frequency)) == [0, 125, 250]
    later = np.exp(-2e-3j * np.pi * data.frequency * 0.5)
    np.testing.assert_allclose(data.values / data.excitation, later, rtol=1e-4)
    summed = {
        p: v for p, v, f in zip(data.pairs, data.values.real, data.frequency, strict=True) if not f
    }
    expected = values(plan(folder, {}, {"count": 1}))
    assert summed == pytest.approx({pair: expected[pair] for pair in summed}, rel=1e-4)


def test_a_cameras_pixels_and_skin_are_as_stated_by_default(folder):
    uncertain = plan(folder, {}, {"count": 1}).study.uncertainty
    assert (uncertain.optics, uncertain.optodes, uncertain.skin) == (0.25, 0, False)
