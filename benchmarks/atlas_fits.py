"""How well Digimouse is placed, and what its check says: python benchmarks/atlas_fits.py [MICE]

The mice are those of `animals.py`, each from its CT and from its skin alone. They are the atlas
itself, bent, so a real mouse will fit worse. Then come bodies that are no mouse.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from animals import LABEL, Mouse
from scipy import ndimage
from scipy.io import loadmat

import mcfmt
from mcfmt.analysis.checks.atlas import check_atlas

ATLASES = Path(os.environ.get("MCFMT_DATA", "data")) / "atlases"
ATLAS, FIRST_SEED = ATLASES / "digimouse.mat", 1
ORGANS = ("liver", "kidney", "heart", "spleen", "stomach")


def agreement(found: np.ndarray, true: np.ndarray, voxel: float) -> dict[str, float]:
    """Dice, and the rms distance from each boundary to the other."""
    edges = [mask & ~ndimage.binary_erosion(mask, border_value=1) for mask in (found, true)]
    apart = [ndimage.distance_transform_edt(~a, voxel)[b] for a, b in (edges, edges[::-1])]
    dice = 2 * np.sum(found & true) / (found.sum() + true.sum())
    return {"dice": dice, "rms_mm": np.sqrt(np.mean(np.concatenate(apart) ** 2))}


def rows_of_mouse(seed: int, file: Path) -> Iterator[dict]:
    mouse = Mouse.drawn(random := np.random.default_rng(seed))
    nibabel.save(nibabel.Nifti1Image(np.int16(mouse.ct(random)), mouse.grid.affine()), file)
    ct = mcfmt.read_ct(file)
    centres = np.stack(np.broadcast_arrays(*ct.grid.centres()), axis=-1)
    cells = np.moveaxis(mouse.grid.coordinates(centres) - 0.5, -1, 0)
    truth = ndimage.map_coordinates(mouse.labels, cells, order=0, mode="nearest") * (ct.labels > 0)
    skin = mcfmt.Segmentation(ct.labels.clip(0, 1), ct.grid, ("body",))
    for told, body in ("CT", ct), ("skin", skin):
        start = time.process_time()
        placed = body.with_organs(ATLAS)
        seconds, check = time.process_time() - start, check_atlas(placed.fit)
        print(f"mouse {seed}, {told}: {seconds:.1f} CPU-s; {check.verdict}, {check.detail}")
        for organ in ORGANS:
            found, true = placed.mask(organ), truth == LABEL[organ]
            if true.sum() * ct.grid.voxel**3 > 20:
                yield {"told": told, "organ": organ, **agreement(found, true, ct.grid.voxel)}


def others() -> Iterator[tuple[str, np.ndarray, float]]:
    """Their names, their labels (body, bone, lung) and their voxel."""
    x, y, z = np.broadcast_arrays(*mcfmt.Grid((70, 70, 70), 0.6, (-21, -21, -21)).centres())
    cylinder = np.hypot(x, z) < 12
    yield "cylinder", cylinder, 0.6
    yield "slab", (abs(x) < 15) & (abs(z) < 7.5), 0.6
    yield "cone", np.hypot(x, z) < 10 + y / 5, 0.6
    yield "cylinder with a rod", cylinder + 1 * (np.hypot(x, z - 8) < 1.7), 0.6
    yield "cylinder with two rods", cylinder + 1 * (np.hypot(abs(x) - 5, z) < 2), 0.6
    head = np.array([0, 1, 2, 1, 1, 1, 1])[loadmat(ATLASES / "colin27_v3.mat")["colin27"]]
    for scale in (0.07, 0.09, 0.11, 0.15, 1):
        yield f"human head × {scale}", head[::3, ::3, ::3], 3 * scale
        yield f"its skin × {scale}", head[::3, ::3, ::3] > 0, 3 * scale


def main(mice: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        seeds = range(FIRST_SEED, FIRST_SEED + mice)
        rows = [row for seed in seeds for row in rows_of_mouse(seed, Path(folder, "ct.nii"))]
    if rows:
        table = pd.DataFrame(rows).groupby(["told", "organ"], sort=False)
        print(table.agg(["median", "min", "max"]).round(2))
    for name, labels, voxel in others():
        tissues = ("body", "bone", "lung") if labels.max() > 1 else ("body",)
        body = mcfmt.Segmentation(np.uint8(labels), mcfmt.Grid(labels.shape, voxel), tissues)
        fit = body.with_organs(ATLAS).fit
        print(f"{name}: {check_atlas(fit).verdict}, {fit}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9)
