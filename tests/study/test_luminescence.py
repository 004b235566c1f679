"""A study of bioluminescence, up to what its fit is given."""

import shutil

import ivis
import numpy as np
import pytest
from commands import ROOT, write_study

from mcfmt import InputError, Medium
from mcfmt.data.emission import lines_of
from mcfmt.data.fitted_optics import FittedOptics
from mcfmt.digest import digest_of
from mcfmt.io.store import kinds
from mcfmt.launch.start import validated
from mcfmt.pipeline.settings import surface_fluxes
from mcfmt.scene.presets import luciferases

SPECTRUM = {600: 0.17, 620: 0.185, 660: 0.1}
NAMES = [str(number) for number in range(1, 10)]


def rows(bands=("600", "620"), header="detector,band,light", line="{0},{1},{2}"):
    each = (
        (name, band, (k + 1) * 100 + int(name)) for k, band in enumerate(bands) for name in NAMES
    )
    return "\n".join([header, *(line.format(*row) for row in each)])


def plan(folder, table=None, **keys):
    (folder / "glow.csv").write_text(table or rows())
    places = [[x, y, 0] for x in (2, 6, 10) for y in (2, 6, 10)]
    box = {"box": {"low": [0, 0, 0], "high": [12, 12, 6]}, "tissue": "body"}
    study = {
        "anatomy": {"voxel": 1, "shapes": [box]},
        "luminescence": {"spectrum": SPECTRUM},
        "detectors": [{"positions": places, "direction": [0, 0, 1], "radius": 1}],
        "measurements": {"file": "glow.csv", "calibrated": True},
        "amounts": {"tumour": {"sphere": {"centre": [6, 6, 3], "radius": 2}}},
    }
    given = {key: value for key, value in (study | keys).items() if value is not None}
    return validated(write_study(folder / "glow.yaml", given))


@pytest.mark.parametrize(
    "table",
    [
        rows(),
        rows() + "\nTotal,,2790",
        rows(("600 nm", "620.0"), "Filter;Light (photons/s);Detector", "{1};{2};{0}"),
        rows(header="detector,band (nm),light (photons),exposure (ms)", line="{0},{1},{2},1000"),
        "detector,620,600\n" + "\n".join(f"{name},20{name},10{name}" for name in NAMES),
    ],
)
def test_a_table_gives_each_bands_light(tmp_path, table):
    data = plan(tmp_path, table).scan("measurements")
    assert data.luminescent
    assert data.pairs == tuple((band, name) for band in ("600", "620") for name in NAMES)
    assert data.values.tolist() == [*range(101, 110), *range(201, 210)]


def test_each_band_has_its_share_and_the_presets_at_its_wavelength(tmp_path):
    found = plan(tmp_path, bands={600: {"tissues": {"body": {"mua": 0.3}}}})
    assert found.emission.lines == (("600", 600, 0.17), ("620", 620, 0.185))
    assert [media[1].mua for media in found.emission.media] == [0.3, Medium.preset("body", 620).mua]
    assert found.first_anatomy.tissues[0].emission == Medium.preset("body", found.emission.traced)
    assert not found.study.uncertainty.leakage


def test_a_preset_fills_a_filter_and_an_open_one_passes_all(tmp_path):
    found = plan(tmp_path, rows(("620", "Open")), luminescence={"preset": "FLuc"}).emission
    assert found.bands == ["620", "open"]
    # A Gaussian that is 82 nm wide has 1.15% of its light in each nm at its peak.
    assert found.shares.sum(axis=1) == pytest.approx([20 * 0.0115 * 0.94, 1], rel=0.03)


@pytest.mark.parametrize("edges", [(590, 610), (610, 630), (500, 800)])
def test_a_few_lines_cross_tissue_as_the_whole_band_does(edges):
    def crossing(wavelengths, shares):
        media = [Medium.preset("body", each) for each in wavelengths]
        return np.exp([-5 * (3 * m.mua * (m.mua + m.musp)) ** 0.5 for m in media]) @ shares

    wavelengths = np.arange(*edges) + 0.5
    _, at, shares = zip(
        *lines_of("", wavelengths, own := luciferases.shares("firefly", wavelengths)), strict=True
    )
    assert len(at) <= 8
    assert crossing(at, shares) == pytest.approx(crossing(wavelengths, own), rel=0.05)


def test_a_presets_slopes_match_differences(monkeypatch):
    at = np.array([560.0, 600, 680])
    before, slopes = np.log(luciferases.shares("firefly", at)), luciferases.slopes("firefly", at)
    monkeypatch.setitem(luciferases.PEAKS, "firefly", (612.01, ""))
    assert np.log(luciferases.shares("firefly", at)) - before == pytest.approx(
        0.01 * slopes[0], 0.01
    )


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (
            rows(("480",)),
            {"luminescence": {"spectrum": {480: 0.3}}},
            "480 lies outside .* 500 to 900",
        ),
        (rows(("480",)), {"luminescence": {"preset": "CBR"}}, "band 480: .* from 500 to 900 nm"),
        (None, {"luminescence": {"spectrum": {600: 17, 620: 18}}}, "shares sum to 35, .* over one"),
        (
            rows(("600", "640")),
            {},
            r"glow\.csv: it has the band 640, which luminescence.spectrum lacks",
        ),
        (rows(("600", "red")), {}, "the band 'red' is no wavelength"),
        (
            rows(header="detector,colour,light"),
            {},
            "has the column band; .*: band, detector, light",
        ),
        (
            rows(header="detector,band,light (p/s/cm2/sr)"),
            {},
            "give the photons/s that each detector",
        ),
        (None, {"luminescence": {"preset": "renilla"}}, "no preset 'renilla'"),
        (
            None,
            {"wavelengths": {"excitation": 750}},
            "wavelengths: it does not go with luminescence",
        ),
        (
            None,
            {"luminescence": {"spectrum": SPECTRUM, "optics_from": "dye"}},
            "run that study first",
        ),
        (None, {"luminescence": None}, "sources: missing; add it, or luminescence"),
    ],
)
def test_a_fault_is_named(tmp_path, table, keys, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, table, **keys)


def test_fitted_optics_are_taken_as_changes_from_this_studys_tissues(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    anatomy, usual = plan(tmp_path).first_anatomy, Medium.preset("body", 750)
    known = {
        "mean": np.array([0.1, -0.2, 0.5]),
        "root": np.eye(3),
        "stated": np.array([[2 * usual.mua, usual.musp]]),
        "wavelength": 750,
        "body": digest_of(anatomy.labels, anatomy.grid),
        "kinds": ("uneven optics",),
        "cell": 1.0,
    }
    (path := tmp_path / "results/dye/main/mc/optics.h5").parent.mkdir(parents=True)
    keys = {"luminescence": {"spectrum": SPECTRUM, "optics_from": "dye"}}
    kinds.write(path, FittedOptics(**known))
    assert plan(tmp_path, **keys).emission.optics.mean == pytest.approx(
        [0.1 + np.log(2), -0.2, 0.5]
    )
    kinds.write(path, FittedOptics(**known | {"body": "other"}))
    with pytest.raises(InputError, match="is of another anatomy"):
        plan(tmp_path, **keys)


def test_a_sequence_gives_the_photons_that_each_patch_collects(tmp_path):
    glow = np.full((96, 96), 1e6)
    clicks = [("800", 1), ("745/800", 5), ("820", 3)]
    clicks = [{"radiance": k * glow, "filters": filters} for filters, k in clicks]
    ivis.write_sequence(tmp_path / "scan_SEQ", clicks)
    found = plan(
        tmp_path,
        anatomy={"outline": {"thickness": 12}, "voxel": 1},
        luminescence={"spectrum": {800: 0.1, 820: 0.1}},
        detectors=None,
        measurements={
            "living_image": {"folder": "scan_SEQ", "mouse": 1},
            "patch": 4,
            "calibrated": True,
        },
        amounts={"tumour": {"box": {"low": [-4, 2, 3], "high": [4, 8, 9]}}},
    )
    data, patch = found.scan("measurements"), found.optodes["detector"][0]
    etendue = np.pi * patch.na**2 * patch.area / 100
    for band, radiance in ("800", 1e6), ("820", 3e6):
        light = [
            value for pair, value in zip(data.pairs, data.values, strict=True) if pair[0] == band
        ]
        assert np.median(light) == pytest.approx(
            radiance * etendue / ivis.EFFICIENCY[band], rel=0.03
        )
    assert found.emission.knows_widths
    flux = surface_fluxes(found)["main"]["tumour"][""]
    assert flux == pytest.approx(4 * np.pi * 4e6 * 0.8 * 0.6, rel=0.05)


def test_the_surface_flux_of_a_stage_is_four_times_the_light_that_leaves(tmp_path):
    shutil.copytree(ROOT / "config/luciferase", tmp_path, dirs_exist_ok=True)
    found = validated(tmp_path / "study.yaml")
    data, patches = found.scan("measurements"), {x.name: x for x in found.optodes["detector"]}
    assert {band for band, _ in data.pairs} == {"600", "620", "660"}
    assert len({tuple(np.round(x.direction[:2])) for x in patches.values()}) >= 4
    # The patches tile the skin, and collect the share na² of the light that leaves them.
    total = sum(flux[""] for flux in surface_fluxes(found)["main"].values())
    assert total == pytest.approx(4 * data.values.sum() / 0.1**2, rel=0.15)
