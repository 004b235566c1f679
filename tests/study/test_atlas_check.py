"""The atlas's verdict reaches `mcfmt check` and the table of checks."""

import pytest
import toy_mouse
import yaml

from mcfmt.launch.start import validated
from mcfmt.pipeline import preview, settings


@pytest.mark.usefixtures("own_cache")
def test_a_block_that_is_given_an_atlas_fails_the_check(tmp_path, monkeypatch):
    monkeypatch.setattr("mcfmt.io.formats.digimouse.read_digimouse", lambda _: toy_mouse.atlas())
    (tmp_path / "atlases").mkdir()
    (tmp_path / "atlases/digimouse.mat").touch()
    outline = {"polygon": [[0, 0], [20, 0], [20, 24], [0, 24]], "thickness": 12}
    study = {
        "anatomy": {"outline": outline, "atlas": "digimouse"},
        "dye": {"preset": "Cy7"},
        "tissues": {"body": {"preset": "body", "concentration": 0.01}},
        "wavelengths": {"excitation": 750, "emission": 780},
        "sources": [{"type": "pencil", "positions": [[10, 12, 0]], "direction": [0, 0, 1]}],
        "detectors": [{"radius": 1, "positions": [[10, 12, 12]], "direction": [0, 0, -1]}],
        "measurements": {"simulated": {}},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    plan = validated(tmp_path / "study.yaml")
    check = settings.pose_checks(plan)["main"][0]
    assert check[:2] == ("atlas", "fail")
    assert "not recognised as a mouse" in check.detail
    assert f"atlas: fail, {check.detail}" in preview.describe(plan)
