"""The background within each region, and the broad regions whose dye is little else.

A broad region is an organ or most of the body. The fit already has its level, the field around
that, and whatever lumps lie in it. A further lump would only compete with those, so it has none.
"""

import copy
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy import ndimage

from mcfmt.inference import priors
from mcfmt.inference.dye.cells import Cells
from mcfmt.inference.dye.sampler import LumpDraws
from mcfmt.inference.effects.background import MAIN_LEVEL
from mcfmt.inference.effects.optics import OPTICS, Optics
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.linear import normal_draws
from mcfmt.inference.scales import given_dye
from mcfmt.inference.scan import Scan
from mcfmt.inference.state import Region, is_whole
from mcfmt.scene.shapes import Mask
from mcfmt.scene.vectors import Floats

_CELLS = 80  # they only weight its errors
_SHIFTS = 512  # of an organ's border; each run of the sampler has them all
_SMALLER = 4  # times, for a region that lies in a broad one


def broad_ones(scan: Scan, organs: Collection[int]) -> list[bool]:
    """For each of the scan's masks. `organs` are labels of tissues."""
    labels, half = scan.volume.labels, int(np.count_nonzero(scan.volume.labels)) / 2
    whole, sizes = np.bincount(labels.ravel()), [int(mask.sum()) for mask in scan.masks]

    def is_broad(mask: Mask, size: int) -> bool:
        if size > half:
            return min(sizes) <= half
        held = np.bincount(labels[mask], minlength=len(whole))
        if is_whole(mask, labels) and set(np.flatnonzero(held)) <= set(organs):
            return scan.uncertain.background or has_another(mask, size)
        return held[held > whole / 2].sum() > size / 2 and has_another(mask, size)

    def has_another(mask: Mask, size: int) -> bool:
        each = zip(scan.masks, sizes, strict=True)
        return any(_SMALLER * own <= size and np.any(mask & other) for other, own in each)

    return list(map(is_broad, scan.masks, sizes))


def remainders(drawn: Sequence[Mask], broad: Sequence[Mask]) -> list[Mask]:
    """What each broad region has beyond smaller ones. Without a background, that needs a lump."""
    taken, found = np.any(drawn, axis=0), []
    for mask in sorted(broad, key=np.count_nonzero):
        found.append(mask & ~taken)
        taken = taken | mask
    return [mask for mask in found if mask.any()]


def broad_region(fit: ScanFit, number: int, mask: Mask) -> Region:
    """Its shape is that of the tissues' levels."""
    volume = fit.scan.volume
    cells = Cells(
        fit.with_its_organs(mask), volume.labels > 0, volume.grid, fit.forward.grid, _CELLS
    )
    region = Region(number, cells)
    if (dye := fit.levels @ fit.tissues_in(region)).any():
        region.shape = dye / dye.sum()
    return region


def levels_within(fit: ScanFit, mask: Mask) -> Floats:
    """Each tissue's yield above the main one's; zero unless most of it lies in the mask."""
    tissues = (fit.labels == label for label in fit.scan.labels)
    is_held = [2 * mask[own].sum() > own.sum() for own in tissues]
    return (fit.levels - fit.levels[fit.background.main if fit.background else 0]) * is_held


def shares_inside(
    fit: ScanFit, draws: LumpDraws, region: Region, random: np.random.Generator
) -> Floats:
    """[draw, lump]: each one's share in a broad region. An organ's border may lie elsewhere."""
    scan, grid, cells, found = fit.scan, fit.forward.grid, region.cells, []
    is_soft = np.setdiff1d(fit.labels[cells.mask], scan.fixed).size > 0
    moves = scan.uncertain.optics and is_soft and is_whole(cells.mask, fit.labels)
    spread = priors.BORDER_LEFT * scan.uncertain.organs if moves else 0
    for shares, lump in zip(draws.shares, fit.regions, strict=True):
        within = np.tile(lump.cells.within(cells), (_SHIFTS, 1))
        if spread:
            places = lump.cells.centres + random.normal(0, spread, (_SHIFTS, 1, 3))
            index = np.moveaxis((places - grid.origin) / grid.voxel - 0.5, -1, 0)
            own, body = (
                ndimage.map_coordinates(each.reshape(grid.shape), index, order=1)
                for each in (cells.in_bins, fit.forward.tissue)
            )
            np.divide(own, body, out=within, where=body > 0)
        found.append(np.sum(shares * within[np.arange(len(shares)) % _SHIFTS], axis=1))
    return np.transpose(found)


def _moved_into(fit: ScanFit, region: Region) -> dict[str, Floats]:
    """As `Background.dye_in`, for the organs' places. A region of whole tissues moves with them."""
    if not (optics := fit.model.find(Optics)):
        return {}
    mask, levels, within = region.cells.mask, fit.levels, region.cells.in_bins
    if is_whole(mask, fit.labels):
        levels = levels * np.isin(fit.scan.labels, fit.labels[mask])
        within = fit.forward.tissue.ravel()
    return {OPTICS: optics.moved_dye(fit, levels, within)}


def backgrounds(
    fit: ScanFit,
    regions: Sequence[Region],
    scales: Mapping[str, Floats],
    count: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Draws of the background in each region, [draw, region], and of the main tissue's level.

    Each goes with that draw of the lumps, and of the `scales` that the terms gave their light.
    """
    if not (fit.background and fit.scan.uncertain.background):
        return np.zeros((count, len(regions))), np.zeros(count)
    each = [fit.background.dye_in(fit, region) | _moved_into(fit, region) for region in regions]
    main = {name: 0 * own + (name == MAIN_LEVEL) for name, own in each[0].items()}
    wanted = {name: np.array([own[name] for own in (*each, main)]) for name in main}
    known = [{name: np.asarray(fit.errors.terms[name].scales)} for name in scales]
    means, covariance = given_dye(fit, [wanted, *known])
    own, rest = slice(len(each) + 1), slice(len(each) + 1, None)
    slopes = np.linalg.pinv(covariance[rest, rest], hermitian=True) @ covariance[rest, own]
    left = covariance[own, own] - covariance[own, rest] @ slopes
    drawn = np.hstack([np.zeros((count, 0)), *scales.values()])
    values = means[:, own] + (drawn - means[:, rest]) @ slopes + normal_draws(left, count, random)
    return values[:, :-1], values[:, -1]


def local_factors(
    fit: ScanFit,
    broad: Sequence[Region],
    of_lumps: Mapping[str, Floats],
    count: int,
    random: np.random.Generator,
) -> dict[str, Floats]:
    """[draw, broad region] by cause: as `scales.of_regions`, and given its draws `of_lumps`."""
    both, lumps, found = copy.copy(fit), len(fit.regions), dict[str, Floats]()
    both.regions = [*fit.regions, *broad]
    for cause, errors in fit.model.region_errors(both).items() if broad else ():
        normals, known = random.standard_normal((count, errors.shape[1])), errors[:lumps]
        if cause in of_lumps:
            normals += (of_lumps[cause] - normals @ known.T) @ np.linalg.pinv(known).T
        found[cause] = normals @ errors[lumps:].T
    return found
