"""What the viewer draws around a case's images."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mcfmt.report.viewer.blocks import Block
from mcfmt.scene.anatomy import Anatomy
from mcfmt.scene.grid import Grid
from mcfmt.study.schema.amounts import Places

_MOST_VOXELS, _MOST_OF_A_SURFACE = 3_000_000, 30_000


@dataclass(frozen=True, kw_only=True)
class Scenery:
    """The images lie on `grid`. `fill` is the share of body in coarse voxels, for its surface."""

    case: str
    grid: Grid
    labels: Block
    tissues: list[str]
    fill: Block
    regions: dict[str, Block]
    scan: Block | None


def _step(block: Block, most: int) -> int:
    return math.ceil((block.grid.size / most) ** (1 / 3))


def scenery_of(
    case: str, anatomy: Anatomy, grid: Grid, regions: Places, scan: Block | None
) -> Scenery:
    labels = Block(anatomy.labels, anatomy.grid)
    labels = labels.sampled(_step(labels, _MOST_VOXELS))
    anatomy = replace(anatomy, labels=labels.values, grid=labels.grid)
    inside = Block(labels.values > 0, labels.grid)
    step = _step(inside, _MOST_OF_A_SURFACE)
    masks = {name: place.mask(anatomy) & inside.values for name, place in regions.items()}
    return Scenery(
        case=case,
        grid=grid,
        labels=labels,
        tissues=[tissue.name for tissue in anatomy.tissues],
        fill=inside.padded(2 * step).averaged(step),
        regions={name: Block(mask, labels.grid).cropped() for name, mask in masks.items()},
        scan=scan and _in_greys(scan.sampled(_step(scan, _MOST_VOXELS))),
    )


def _in_greys(scan: Block) -> Block:
    black, white = np.nanmin(scan.values), np.nanpercentile(scan.values, 99.9)
    shares = np.clip(np.nan_to_num((scan.values - black) / ((white - black) or 1)), 0, 1)
    return Block(shares, scan.grid)
