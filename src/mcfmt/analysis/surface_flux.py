"""The plain flux at the skin, which labs report for want of the light's depth."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial import KDTree

from mcfmt.data.emission import OPEN
from mcfmt.data.measurements import Measurements
from mcfmt.scene.cameras.tiling import SmoothSkin
from mcfmt.scene.optodes import Detector, names_of
from mcfmt.scene.shapes import Mask
from mcfmt.scene.volume import Volume


def surface_flux(
    data: Measurements, body: Volume, detectors: Sequence[Detector], regions: Mapping[str, Mask]
) -> dict[str, float]:
    """As Living Image's total flux, 4π times the radiance over an area: four times the light that
    leaves. It is that of the open filter, or else the bands' sum.

    Each detector stands for the skin around it, and counts for the region that is nearest.
    """
    numbers = {name: k for k, name in enumerate(names_of(detectors))}
    bands, seen = (
        np.array([b for b, _ in data.pairs]),
        np.array([numbers[d] for _, d in data.pairs]),
    )
    counted = bands == OPEN if OPEN in bands else slice(None)
    light = np.bincount(seen[counted], data.values[counted], len(detectors))
    skin, places = SmoothSkin(body), KDTree([each.position for each in detectors])
    spacing = np.median(places.query(places.data, k=2)[0][:, 1])
    nearest = places.query(skin.points, distance_upper_bound=spacing)[1]
    areas = np.bincount(nearest, skin.areas, len(detectors) + 1)[:-1]
    fluxes = 4 * light * areas / [x.area * x.max_sine(body.n_outside) ** 2 for x in detectors]
    voxels = body.grid.coordinates(places.data) - 0.5
    distances = [KDTree(np.argwhere(mask)).query(voxels)[0] for mask in regions.values()]
    sums = np.bincount(np.argmin(distances, axis=0), fluxes, len(regions))
    return dict(zip(regions, sums.tolist(), strict=True))
