"""How well an atlas fits a body."""

from dataclasses import dataclass

import numpy as np

from mcfmt.scene.atlas.search import Maps
from mcfmt.scene.atlas.strain import log_stretches
from mcfmt.scene.atlas.warp import AFFINE, Match
from mcfmt.scene.vectors import Floats

# Less bone or lung than this many mm³, in body and atlas together, tells nothing.
_TRACE = 60.0
# A pose is another if it is turned by 45° or lies 10 mm further along.
_ALIKE, _ALONG = 0.7, 10.0


@dataclass(frozen=True)
class Fit:
    """The defaults are those of a body that is too large or too small to try."""

    size: float  # the body's lengths over the atlas's
    strain: float | None = None  # the rms of the log of the stretches, beyond `size`
    skin_mm: float | None = None  # the rms distance between the two skins
    # How alike the blurred tissue is, as a cosine, if there is any to compare.
    bone: float | None = None
    lung: float | None = None
    mirrored: bool = False
    # Over the best pose's cost: that of the same with back and belly exchanged, and of any other.
    overturned: float | None = None
    rival: float | None = None


def _likeness(match: Match, weights: Floats) -> list[float | None]:
    placed = match.densities.at(match.within @ weights)[0]
    own, seen = np.sum(placed**2, axis=0), np.sum(match.seen**2, axis=0)
    cosines = np.sum(placed * match.seen, axis=0) / np.sqrt(own * seen).clip(1e-6)
    told = match.shown * (own + seen) * match.samples.volume > _TRACE
    return [float(cosine) if has else None for cosine, has in zip(cosines, told, strict=True)]


def _rivals(maps: Maps) -> list[float | None]:
    axes = maps.weights[:, 1:AFFINE] / np.linalg.norm(maps.weights[:, 1:AFFINE], axis=1)[:, None]
    _, tails, backs = np.sum(axes * axes[0], axis=1).T
    along = (tails > _ALIKE) & (np.abs(maps.weights[:, 0, 1] - maps.weights[0, 0, 1]) < _ALONG)
    kinds = along & (backs < -_ALIKE), ~along | (np.abs(backs) <= _ALIKE)
    return [float(maps.costs[kind].min() / maps.costs[0]) if kind.any() else None for kind in kinds]


def measure(candidates: Maps, match: Match, weights: Floats) -> Fit:
    logs = log_stretches(match.slopes, weights[None])
    heights = match.height.at(match.on_skin @ weights)[0][:, 0]
    heights = heights[~match.cuts(weights[None])[0] | (heights > 0)]
    (bone, lung), (overturned, rival) = _likeness(match, weights), _rivals(candidates)
    return Fit(
        size=float(np.exp(-logs.mean())),
        strain=float(logs.std()),
        skin_mm=float(np.sqrt(np.mean(heights**2))),
        bone=bone,
        lung=lung,
        mirrored=bool(np.linalg.det(weights[1:AFFINE]) < 0),
        overturned=overturned,
        rival=rival,
    )
