"""A real mouse's organs, and how near to them its skeleton and lungs place Digimouse's.

    uv run --with pygff benchmarks/real_mouse.py CT280_organs.segff

The labels are those that Rosenhain et al. drew in a micro-CT (doi:10.6084/m9.figshare.c.4224377),
as in the folder `examples` of github.com/nicholasbook/slicevis. They hold no skin, so one is made
up: it is drawn taut around all that is labelled. Digimouse must lie below MCFMT_DATA.
"""

import argparse
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from animals import LABEL, Original
from atlas_fits import ATLAS, agreement
from scipy import ndimage

import mcfmt
from mcfmt.analysis.checks.atlas import check_atlas

_IN_FILE = {"heart": 1, "bone": 3, "lung": 4, "kidney": 10, "liver": 11}
_VOXEL = 0.28
_TAUT = 30.0  # mm: the skin's least radius where it is hollow
_PARTS = {"tail to neck": slice(None), "belly to neck": slice(55, None), "trunk": slice(40, 105)}


def _body(labelled: np.ndarray, margin: float) -> np.ndarray:
    """Found on voxels of twice the size, which keeps the padding small."""
    voxel = 2 * _VOXEL
    pad = int(_TAUT / voxel) + 8
    # The scan's ends cut the animal, so it goes on beyond them.
    padded = np.pad(labelled[::2, ::2, ::2], [(0, 0), (pad, pad), (0, 0)], "edge")
    padded = np.pad(padded, [(pad, pad), (0, 0), (pad, pad)])
    near = ndimage.distance_transform_edt(~padded, voxel) <= _TAUT
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(near, voxel), 1)
    return ndimage.affine_transform(depth, [0.5] * 3, pad, labelled.shape, order=1) > _TAUT - margin


def read(file: str, margin: float = 1.5) -> Original:
    """With a skin `margin` mm beyond the labels."""
    import pygff  # only this file needs it

    drawn = np.asarray(pygff.load(file)).squeeze().transpose(2, 0, 1)
    masks = [*(drawn == label for label in _IN_FILE.values()), _body(drawn > 0, margin)]
    labels = np.select(masks, [LABEL[name] for name in (*_IN_FILE, "body")]).astype(np.uint8)
    x, y, z = np.argwhere(np.isin(labels, [LABEL["liver"], LABEL["kidney"]])).mean(axis=0) * _VOXEL
    return Original(labels, _VOXEL, (x, y, z), slip=0.0)


def _rows(file: str) -> Iterator[dict]:
    tissues = "body", "bone", "lung"
    bodies = [read(file, margin).labels[::2, ::2, ::2] for margin in (1.5, 2.5)]
    for labels, (name, part) in product(bodies, _PARTS.items()):
        truth = labels[:, part]
        told = np.where(truth > len(tissues), LABEL["body"], truth)
        grid = mcfmt.Grid(told.shape, 2 * _VOXEL)
        placed = mcfmt.Segmentation(told, grid, tissues).with_organs(ATLAS)
        check = check_atlas(placed.fit)
        print(f"{name}: {check.verdict}, {check.detail}; strained by {placed.fit.strain:.0%}")
        for organ in ("liver", "kidney", "heart"):
            yield {
                "organ": organ,
                **agreement(placed.mask(organ), truth == LABEL[organ], grid.voxel),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="CT280_organs.segff")
    table = pd.DataFrame(_rows(parser.parse_args().file)).groupby("organ", sort=False)
    print(table.agg(["median", "min", "max"]).round(2))
