"""The least amount that a scan's instrument would detect: in a region, and against depth."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial import KDTree
from scipy.special import ndtr, ndtri

from mcfmt.inference.dye.sampler import from_prior
from mcfmt.inference.fit import ScanFit
from mcfmt.inference.linear import Covariance
from mcfmt.inference.state import Region

_SHAPES = 1000  # drawn from the prior, for a region
_DETECTORS = 60  # under which specks are tried
_DEVIATIONS = ndtri(0.995) + ndtri(0.95)  # as for a region's limit


class Limit(NamedTuple):
    """Of a speck of dye: the median over the places at this depth, and the 10% and 90% points."""

    depth: float
    least: float
    low: float
    high: float


def blank_errors(fit: ScanFit, regions: Sequence[Region]) -> Covariance:
    """The errors that there would be without these regions' light."""
    light = fit.linear.part(*(region.lump for region in regions))
    rest = np.clip(1 - light / fit.linear.noise.sizes, 0.01, 1)
    dimmed = sparse.diags_array(rest)
    terms = {
        name: term
        if fit.model.effect_of[name].adds_light
        else replace(term, columns=dimmed @ term.columns)
        for name, term in fit.linear.terms.items()
        if not any(name in (region.lump, region.texture) for region in regions)
    }
    noise = replace(fit.linear.noise, sizes=fit.linear.noise.sizes * rest)
    return Covariance(terms, noise.inflated)


def detection_limit(fit: ScanFit, region: Region, further: float) -> float:
    """A region's, with a `further` error of the amount."""
    columns, shapes = fit.columns(region), from_prior(region.cells.lump, fit.random, _SHAPES)
    normal = blank_errors(fit, [region]).gram(columns)
    errors = np.hypot(np.sum(shapes @ normal * shapes, axis=1).clip(1e-200) ** -0.5, further)

    def passing(share: float, offset: float) -> float:
        return brentq(
            lambda x: ndtr((x - offset) / errors).mean() - share, 0, offset + 9 * errors.max()
        )

    return passing(0.95, passing(0.995, 0))  # an interval leaves zero at about 2.6 deviations


def limits_by_depth(fit: ScanFit) -> list[Limit]:
    """Along the detectors' axes, until those leave the body or come near other detectors."""
    grid, tissue, detectors = fit.forward.grid, fit.forward.tissue, fit.scan.physics.optodes[-1]
    skin = KDTree([each.position for each in detectors])
    chosen = np.random.default_rng(0).permutation(len(detectors))[:_DETECTORS]
    starts, axes = skin.data[chosen], np.array([detectors[k].direction for k in chosen])
    errors, limits = blank_errors(fit, fit.regions), []
    step, body = max(grid.voxel, 1.0), fit.scan.volume.grid
    for depth in np.arange(step / 2, max(body.shape) * body.voxel, step):
        places = starts + depth * axes
        index = np.floor(grid.coordinates(places)).astype(int)
        kept = np.all((index >= 0) & (index < grid.shape), axis=1)
        bins = np.ravel_multi_index(index[kept & (skin.query(places)[0] > depth / 2)].T, grid.shape)
        if len(bins := bins[tissue.flat[bins] > 0]) <= len(chosen) / 10:
            continue
        signals = np.transpose([fit.forward @ np.eye(1, grid.size, k)[0] for k in bins])
        precisions = np.maximum(np.sum(signals * errors.solve(signals), axis=0), 1e-200)
        amounts = _DEVIATIONS * tissue.flat[bins] / precisions**0.5
        limits.append(Limit(float(depth), *np.quantile(amounts, [0.5, 0.1, 0.9]).tolist()))
    return limits
