"""Sizes and optics in another unit draw one warning, and real ones none."""

from pathlib import Path

import numpy as np
import pytest

from mcfmt import InputError
from mcfmt.study import bodies
from mcfmt.study.schema.body import Body, Dye

ANATOMY = {"voxel": 1, "shapes": [{"tissue": "a", "sphere": {"centre": [0, 0, 0], "radius": 5}}]}


@pytest.mark.parametrize(
    ("optics", "unit"),
    [
        ({"mua": 0.1, "mus": 100}, "1/cm"),
        ({"mua": 0.3, "musp": 8}, "1/cm"),
        ({"mua": 0.01, "musp": 1, "emission": {"mua": 0.1, "musp": 11}}, "1/cm"),
        ({"mua": 10, "musp": 1000}, "1/m"),
        ({"mua": 0.14, "mus": 42, "g": 0.78}, None),  # white matter, in blue light
        ({"mua": 1.2, "musp": 1.5}, None),  # liver
        ({"mua": 0.8, "musp": 3}, None),  # lung
        ({"mua": 25, "mus": 300, "g": 0.98}, None),  # blood
        ({"mua": 0.6, "musp": 5.5}, None),  # skin
        ({"mua": 0.002, "musp": 22}, None),  # Intralipid
        ({"mua": 0.1, "musp": 8, "concentration": 30}, None),
    ],
)
def test_optics(optics, unit, caplog):
    body = Body(anatomy=ANATOMY, tissues={"a": {"g": 0.9, "n": 1.4, **optics}})
    bodies.tissues(body, Path(), dye=Dye(absorption=0.04, quantum_yield=0.1))
    assert [f"look like {unit};" in text for text in caplog.messages] == [True] * bool(unit)


def build(folder, values, voxel):
    np.save(folder / "a.npy", values)
    anatomy = {"voxel": voxel, "volume": {"file": "a.npy", "labels": {1: "a", 2: "b"}}}
    return bodies.geometry(Body(anatomy=anatomy), folder)[0]


@pytest.mark.parametrize(
    ("voxel", "unit"),
    [(0.25, None), (5, None), (0.025, "cm"), (2.5e-4, "metres"), (250, "microns")],
)
def test_a_mouses_size(tmp_path, voxel, unit, caplog):
    build(tmp_path, np.pad(np.ones((8, 360, 6), np.uint8), 9), voxel)
    assert [f"like {unit} taken" in text for text in caplog.messages] == [True] * bool(unit)


def test_float_labels_may_be_off_by_their_rounding_only(tmp_path):
    values = np.array([[[1e-7, 0.9999999, 1.00002, 2]]])
    assert build(tmp_path, values, 1).ravel().tolist() == [0, 1, 1, 2]
    for odd in (1.5, np.nan, np.inf):
        values[0, 0, 0] = odd
        with pytest.raises(InputError, match=f"not whole, such as {odd}"):
            build(tmp_path, values, 1)
