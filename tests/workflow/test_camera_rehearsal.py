"""A rehearsal with a camera, which needs no frames."""

import copy

import numpy as np
import pandas as pd
import pytest
from commands import mcfmt, write_study

from mcfmt import InputError
from mcfmt.launch.start import validated

TISSUE = {"mua": 0.03, "musp": 0.8, "g": 0.5, "n": 1.37}
VIEW = {"centre": [0, 0, 0], "right": [1, 0, 0], "down": [0, 1, 0], "pixel": 0.5, "binning": 4}
STUDY = {
    "name": "rig",
    "photons": 5000,
    "methods": ["mc_blind"],
    "inclusions": ["bead"],
    "anatomy": {
        "voxel": 1,
        "shapes": [
            {"tissue": "slab", "box": {"low": [-7, -7, -5], "high": [7, 7, 5]}},
            {"tissue": "bead", "sphere": {"centre": [1, 0, -2], "radius": 1.5}},
        ],
    },
    "tissues": {"slab": TISSUE, "bead": TISSUE | {"concentration": 0.2}},
    "dye": {"absorption": 0.03, "quantum_yield": 0.1},
    "sources": [
        {
            "type": "pencil",
            "positions": [[x, y, -9] for x in (-3, 3) for y in (-3, 3)],
            "direction": [0, 0, 1],
        }
    ],
    "measurements": {
        "simulated": {"background": 1e-5, "photons": 20_000},
        "cameras": [VIEW | {"frame": [32, 32]}],
    },
    "uncertain": {"background": True},
    "amounts": {"bead": {"sphere": {"centre": [1, 0, -2], "radius": 3}}},
}


def planned(folder, camera=None, cases=None, **scan):
    study = copy.deepcopy(STUDY) | ({"cases": cases} if cases else {})
    study["measurements"] |= scan | ({"cameras": [camera]} if camera else {})
    write_study(folder / "study.yaml", study)
    return validated(folder / "study.yaml")


def test_only_the_pairs_in_view_are_simulated(tmp_path):
    assert planned(tmp_path).pairs == 4 * 6 * 6  # the bins that lie wholly on the slab
    stage = {"axis": [0, 1, 0], "centre": [0, 0, 0], "count": 2}
    plan = planned(tmp_path, stage=stage, patch="bins")
    assert {(s[:4], d[:2]) for s, d in plan.rehearsed_pairs} == {("a000", "v1"), ("a180", "v2")}


def test_cases_may_try_other_cameras_or_other_noise(tmp_path):
    cases = {
        "narrow": {"measurements": {"cameras": [VIEW | {"frame": [16, 16]}]}},
        "noisy": {"measurements": {"simulated": {"noise": 0.1}}},
    }
    plans = planned(tmp_path, cases=cases, patch="bins").each()
    assert [own.pairs for own in plans] == [4 * 16, 4 * 36]


@pytest.mark.parametrize(
    ("camera", "scan", "message"),
    [
        ({}, {}, r"cameras\[0\]: frame: missing"),
        ({"emission": {"file": "a.tif"}}, {}, "emission is only for measured frames"),
        ({"frame": [8, 8]}, {"simulated": None}, "emission: missing"),
    ],
)
def test_a_camera_has_files_or_else_a_size(tmp_path, camera, scan, message):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, VIEW | camera, **scan)


@pytest.mark.long
def test_it_finds_the_dye_and_tells_the_least_at_each_depth(tmp_path):
    write_study(tmp_path / "study.yaml", STUDY)
    mcfmt("check", cwd=tmp_path)
    mcfmt("run", cwd=tmp_path)
    (bead,) = pd.read_csv(tmp_path / "results/rig/tables/amounts.csv").itertuples()
    assert bead.low < bead.true_amount < bead.high
    assert bead.amount == pytest.approx(bead.true_amount, rel=0.25)
    drawn = pd.read_csv(tmp_path / "results/rig/figures/detection_limit.csv")
    curve = drawn[drawn.series == "median"]
    assert np.all(np.diff(curve.y) > 0)
    # The region spans the depths of 1 to 6 mm.
    assert np.interp(1, curve.x, curve.y) < bead.pmol_least < np.interp(6, curve.x, curve.y)
    assert "detection_limit" in (tmp_path / "results/rig/report.html").read_text()
