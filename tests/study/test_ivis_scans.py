"""A study whose measurements are Living Image's folders."""

import re

import ivis
import numpy as np
import pytest
from commands import ROOT, write_study

from mcfmt import InputError
from mcfmt.launch.start import plan_study, validated
from mcfmt.pipeline.settings import pose_checks, surface_fluxes
from mcfmt.study.checks.calibrations import settings_of
from mcfmt.study.checks.comparable import shared_scans

LAMP = {
    "type": "pattern",
    "positions": [[0, 0, 20]],
    "size": [30, 46],
    "direction": [0, 0, -1],
    "right": [1, 0, 0],
}
SPOTS = {"type": "pencil", "positions": [[0, -5, -1], [0, 5, -1]], "direction": [0, 0, 1]}
SHARE = 1e-9  # of the lamp's photons, that 1 mm² of the first mouse sends to the camera


def click(filters, factor=1.0, size=96, level="High", from_above=True, **keywords):
    """The second mouse is three times as bright, and each one is brighter towards the top."""
    right, down = ivis.places(size)
    rising = np.where(
        right < 0, 1 + (ivis.MICE[0][1] - down) / 80, 3 + (ivis.MICE[1][1] - down) / 80 * 3
    )
    shares = factor * SHARE * rising * (ivis.lamp(size) if from_above else 1)
    radiance = ivis.radiance_of(shares, 1, filters, level)
    return {"radiance": radiance, "filters": filters, "level": level, "exposure": 0.02} | keywords


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ivis")
    ivis.write_click(folder / "lamp", **click("745/800"))
    ivis.write_click(folder / "later", **click("745/800", 2, 48, "Low", stop=2))
    ivis.write_click(folder / "before", **click("745/800", 0.25))
    ivis.write_click(folder / "glow", click("745/800")["radiance"], exposure=0.02)
    ivis.write_sequence(folder / "bands", [click("745/800"), click("745/820", 0.5, 48, stop=2)])
    raster = [("745/800", 1), ("745/740", 4), ("745/800", 2), ("745/740", 3)]
    ivis.write_sequence(folder / "raster", [click(*own, from_above=False) for own in raster])
    return folder


def study(living_image, measurements=(), **keys):
    return {
        "anatomy": {"outline": {"thickness": 12}, "voxel": 1},
        "tissues": {"body": {"mua": 0.02, "musp": 1, "g": 0, "n": 1.37}},
        "sources": [LAMP],
        "measurements": {"living_image": living_image, "patch": 4, **dict(measurements)},
        "amounts": {"tumour": {"box": {"low": [-4, 2, 3], "high": [4, 8, 9]}}},
    } | keys


def plan(folder, *parts, **keys):
    content = study(*parts, **keys)
    return plan_study(content, [write_study(folder / "s.yaml", content)], {})


def over_truth(plan, data, column="values"):
    """Each row's, over what its patch collects of the first mouse's light, for a unit of power
    from below or of irradiance from above."""
    detectors = {detector.name: detector for detector in plan.optodes["detector"]}
    patches = [detectors[name] for _, name in data.pairs]
    truth = [SHARE * patch.area * (1 + patch.position[1] / 80) for patch in patches]
    (source, *others) = plan.optodes["source"]
    return getattr(data, column) / truth * (1 if others else np.prod(source.size))


def test_each_case_has_its_own_mouse_on_one_scale_with_its_surface_flux(folder, caplog):
    rows = ["case,measurements,position,animal", "a,lamp,1,A", "b,lamp,2,B", "c,later,1,C"]
    (folder / "cohort.csv").write_text("\n".join(rows))
    whole = plan(folder, {}, cohort="cohort.csv")
    assert not shared_scans(whole)
    fluxes = surface_fluxes(whole)
    for own, factor in zip(whole.each(), (1, 3, 2), strict=True):
        ratios = over_truth(own, own.scan("measurements"))
        assert len(ratios) > 20
        assert np.median(ratios) == pytest.approx(factor, rel=0.02)
        assert np.std(ratios) < 0.03 * factor
        volume = own.first_anatomy.labels.astype(bool).sum()
        assert volume == pytest.approx(np.pi * 13 * 20 * 12, rel=0.04)
    radiance = ivis.radiance_of(SHARE * (1 + 5 / 80), 1, "745/800") * (1 - 0.006 * 24)
    assert fluxes["a"]["tumour"][""] == pytest.approx(4 * np.pi * radiance * 0.8 * 0.6, rel=0.02)
    outlines = [check for check in pose_checks(whole)["a"] if check[0] == "outline"]
    assert [check.verdict for check in outlines] == ["ok"]
    assert not caplog.text


def test_one_mouse_is_not_two_animals(folder):
    (folder / "twice.csv").write_text("case,measurements,position,animal\na,lamp,1,A\nb,lamp,1,B")
    assert set(shared_scans(plan(folder, {}, cohort="twice.csv"))) == {"a", "b"}


def test_a_baseline_is_of_the_same_mouse(folder):
    own = plan(folder, {"folder": "lamp", "mouse": 2}, {"baseline": "before"})
    assert np.median(over_truth(own, own.scan("measurements"))) == pytest.approx(2.25, rel=0.02)


def test_a_reference_is_on_the_scans_scale(folder):
    reference = {"living_image": {"folder": "later", "mouse": 2}, "concentrations": {"body": 1}}
    own = plan(folder, {"folder": "lamp", "mouse": 1}, calibration=reference)
    assert settings_of(own, "calibration") == settings_of(own)
    assert "the IVIS's filter" in settings_of(own)
    assert np.median(over_truth(own, own.scan("calibration"))) == pytest.approx(6, rel=0.02)


def test_a_sequences_filters_are_bands(folder):
    spectra = {"a": {"745/800": 1, "745/820": 0.2}, "b": {"745/800": 0.2, "745/820": 1}}
    dyes = {name: {"spectrum": spectrum} for name, spectrum in spectra.items()}
    own = plan(folder, {"folder": "bands", "mouse": 1}, dyes=dyes)
    ratios = over_truth(own, data := own.scan("measurements"))
    for band, factor in ("745/800", 1), ("745/820", 0.5):
        assert np.median(ratios[data.band == band]) == pytest.approx(factor, rel=0.02)
    first, second = surface_fluxes(own)["main"]["tumour"].values()
    assert second / first == pytest.approx(0.5 * 0.99 * 0.7 / (0.98 * 0.8), rel=0.01)


def test_a_rasters_clicks_go_to_the_sources_in_order(folder):
    own = plan(folder, {"folder": "raster", "mouse": 1, "excitation": "745/740"}, sources=[SPOTS])
    data = own.scan("measurements")
    of_first = np.array([source == "1" for source, _ in data.pairs])
    for column, factors in ("values", (1, 2)), ("excitation", (4, 3)):
        ratios = over_truth(own, data, column)
        medians = [np.median(ratios[rows]) for rows in (of_first, ~of_first)]
        assert medians == pytest.approx(factors, rel=0.02)


def test_a_body_of_ones_own_lies_under_the_box(folder):
    corners = [[-10, -15], [10, -15], [10, 15], [-10, 15]]
    anatomy = {"outline": {"polygon": corners, "thickness": 12}, "voxel": 1}
    keys = {"folder": "lamp", "box": [9, 31, 39, 71], "centre": [0, 0, 12]}
    own = plan(folder, keys, anatomy=anatomy)
    assert over_truth(own, own.scan("measurements")) == pytest.approx(1, rel=0.03)


def test_a_centre_that_is_told_wrong_is_fitted_to_the_photograph(folder):
    turns = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    corners = ivis.HALF_AXES * np.transpose([np.cos(turns), np.sin(turns)])
    anatomy = {"outline": {"polygon": corners.tolist(), "thickness": 12}, "voxel": 1}
    own = plan(folder, {"folder": "lamp", "mouse": 1, "centre": [1.5, -3, 12]}, anatomy=anatomy)
    assert own.rig.shots[0].pose.centre[:2] == pytest.approx((0, 0), abs=0.5)
    assert np.median(over_truth(own, own.scan("measurements"))) == pytest.approx(1, rel=0.01)


def test_the_manuals_example_is_sound(folder):
    example = re.search(r"```yml\n(.*?)```", (ROOT / "docs/ivis.md").read_text(), re.S)[1]
    (folder / "manual.yaml").write_text(example.replace("AB20240105114235", "lamp"))
    assert validated(folder / "manual.yaml").pairs > 100


FIRST = {"folder": "lamp", "mouse": 1}
SHAPES = {"outline": {"polygon": [[0, 0], [9, 0], [0, 9]], "thickness": 9}}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (
            study({"folder": "lamp"}),
            "living_image: .*lamp: the photograph shows 2 mice; give mouse",
        ),
        (study(FIRST | {"mouse": 3}), "shows 2 mice"),
        (study(FIRST | {"mous": 1}), "mous: unknown key; did you mean mouse"),
        (study({"folder": "."}), "name the folder of one click"),
        (study({"folder": "lamp", "box": [9, 31, 39, 71]}), "a box has no outline"),
        (study(FIRST, anatomy=SHAPES), "centre: missing"),
        (study(FIRST | {"folder": "glow"}), "only clicks through Open, and no fluorescence"),
        (study(FIRST | {"folder": "bands"}), "has the bands 745/800, 745/820"),
        (study(FIRST | {"bands": [820]}), "no click through 820; give one of 745/800"),
        (study(FIRST | {"folder": "raster"}), "2 clicks through 745/800, and the study 1 sources"),
        (study(FIRST, {"calibrated": True}), "does not state the lamp's irradiance"),
        (study(FIRST, sources=[SPOTS | {"positions": [[0, 0, -1]]}]), "as a wide pattern"),
        (study(FIRST, {"exposure": 2}), "exposure does not go with living_image"),
        (study(FIRST, {"file": "a.csv"}), "takes the place of file"),
    ],
)
def test_what_does_not_fit_the_folder_is_refused(folder, content, words):
    with pytest.raises(InputError, match=words):
        validated(write_study(folder / "bad.yaml", content))
