"""How well an atlas fits a body."""

from dataclasses import dataclass

import numpy as np

from mcfmt.scene.atlas.search import Maps
from mcfmt.scene.atlas.warp import AFFINE, Match, tailward
from mcfmt.scene.vectors import Floats

# Less bone or lung than this many mm³, in body and atlas together, tells nothing.
_TRACE = 60.0


@dataclass(frozen=True)
class Fit:
    """The defaults are those of a body that is too large or too small to try."""

    size: float  # the body's lengths over the atlas's
    stretch: float = 1.0  # the largest such ratio of an axis, over the smallest
    skin_mm: float | None = None  # the rms distance between the two skins
    # The overlap of the blurred tissue, from 0 to 1, if there is any to compare.
    bone: float | None = None
    lung: float | None = None
    mirrored: bool = False
    # The cost of the next best pose over that of the best: of any, and of one heading elsewhere.
    rival: float | None = None
    reversed: float | None = None


def _overlaps(match: Match, weights: Floats) -> list[float | None]:
    placed = match.densities.at(match.within @ weights)[0]
    common, both = np.sum(placed * match.seen, axis=0), np.sum(placed**2 + match.seen**2, axis=0)
    told = match.shown * both * match.samples.volume > _TRACE
    return [float(2 * a / b) if has else None for a, b, has in zip(common, both, told, strict=True)]


def measure(candidates: Maps, match: Match, weights: Floats) -> Fit:
    stretches = np.linalg.svd(weights[1:AFFINE], compute_uv=False).clip(1e-3)
    heights = match.height.at(match.on_skin @ weights)[0][:, 0]
    heights = heights[~match.cuts(weights[None])[0] | (heights > 0)]
    bone, lung = _overlaps(match, weights)
    headings, ratios = tailward(candidates.weights), candidates.costs / candidates.costs[0]
    turned = ratios[headings @ headings[0] < 0.5]
    return Fit(
        size=float(1 / np.cbrt(stretches.prod())),
        stretch=float(stretches[0] / stretches[-1]),
        skin_mm=float(np.sqrt(np.mean(heights**2))),
        bone=bone,
        lung=lung,
        mirrored=bool(np.linalg.det(weights[1:AFFINE]) < 0),
        rival=float(ratios[1]) if len(ratios) > 1 else None,
        reversed=float(turned[0]) if len(turned) else None,
    )
